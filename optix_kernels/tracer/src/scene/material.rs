//! glTF's metallic-roughness material, to which the other formats are converted.

use glam::{Affine2, Vec3, Vec4};

super::id!(MaterialId, Material, materials, add_material);
super::id!(ImageId, Image, images, add_image);

/// Each texture multiplies the factor before it. Factors are finite and within glTF's ranges.
#[derive(Debug, Clone, PartialEq)]
pub struct Material {
    pub name: String,
    /// With alpha.
    pub base_color: Vec4,
    /// sRGB, with linear alpha.
    pub base_color_texture: Option<Texture>,
    pub metallic: f32,
    /// Perceptual: the square root of GGX's alpha.
    pub roughness: f32,
    /// Roughness in green, metallic in blue.
    pub metallic_roughness_texture: Option<Texture>,
    /// The strength of a dielectric's reflection. At 0, it is Lambertian.
    pub specular: f32,
    /// In alpha.
    pub specular_texture: Option<Texture>,
    /// Tints a dielectric's reflection at normal incidence.
    pub specular_color: Vec3,
    pub transmission: f32,
    /// In red.
    pub transmission_texture: Option<Texture>,
    /// At least 1.
    pub ior: f32,
    /// Whether the surface bounds a volume, and so refracts. If not, it is a thin wall that light passes straight.
    pub has_volume: bool,
    /// Inside the volume, transmittance is `exp(-absorption * distance)`, with distances in world space.
    pub absorption: Vec3,
    /// Radiance.
    pub emission: Vec3,
    /// sRGB.
    pub emission_texture: Option<Texture>,
    /// In tangent space, with +Y toward the top of the image.
    pub normal_texture: Option<Texture>,
    /// Multiplies the normal texture's X and Y.
    pub normal_scale: f32,
    pub alpha: Alpha,
    /// Whether the back emits too.
    pub double_sided: bool,
}

impl Material {
    pub fn emits(&self) -> bool {
        self.emission.max_element() > 0.0
    }
}

/// glTF's default: white, rough metal.
impl Default for Material {
    fn default() -> Self {
        Self {
            name: "default".to_owned(),
            base_color: Vec4::ONE,
            base_color_texture: None,
            metallic: 1.0,
            roughness: 1.0,
            metallic_roughness_texture: None,
            specular: 1.0,
            specular_texture: None,
            specular_color: Vec3::ONE,
            transmission: 0.0,
            transmission_texture: None,
            ior: 1.5,
            has_volume: false,
            absorption: Vec3::ZERO,
            emission: Vec3::ZERO,
            emission_texture: None,
            normal_texture: None,
            normal_scale: 1.0,
            alpha: Alpha::Opaque,
            double_sided: false,
        }
    }
}

/// What the product of the base colour's, its texture's and the vertex colour's alpha means.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Alpha {
    Opaque,
    /// The surface exists where alpha is at least `cutoff`.
    Mask {
        cutoff: f32,
    },
    /// Alpha is the chance that a ray meets the surface.
    Blend,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Texture {
    pub image: ImageId,
    /// 0 or 1. A mesh that lacks the set has UV 0,0.
    pub uv_set: u32,
    pub image_from_uv: Affine2,
    /// Along U and V.
    pub wrap: [Wrap; 2],
    pub filter: Filter,
}

impl Texture {
    pub fn repeating(image: ImageId) -> Self {
        Self {
            image,
            uv_set: 0,
            image_from_uv: Affine2::IDENTITY,
            wrap: [Wrap::Repeat; 2],
            filter: Filter::Linear,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wrap {
    Repeat,
    MirroredRepeat,
    ClampToEdge,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    Nearest,
    Linear,
}

/// Never empty. Whether it is sRGB depends on the slot that uses it.
#[derive(Debug, Clone, PartialEq)]
pub struct Image {
    /// For people: "image wood.png".
    pub label: String,
    pub width: u32,
    pub height: u32,
    /// RGBA, row by row from the top left.
    pub texels: Vec<[u8; 4]>,
}

impl Image {
    /// Whether the mean of each texel's brightest channel is under a quarter, judged by a few thousand of them.
    pub(super) fn is_mostly_black(&self) -> bool {
        let texels = self.texels.iter().step_by((self.texels.len() / 4099) | 1);
        let count = texels.len();
        texels.map(|&[red, green, blue, _]| usize::from(red.max(green).max(blue))).sum::<usize>() < 64 * count
    }
}
