//! Vertices as OBJ and PLY give them, and their way into the scene.

use glam::{DAffine3, DVec3, Vec2, Vec3};
use hotpixel_overlays::linear_from_srgb;
use hotpixel_tracer::scene::{Accessor, AccessorId, Material, MaterialId, Mesh};

use crate::builder::Builder;
use crate::polygons::Polygons;
use crate::{Cause, audit, placement};

/// Nearer to the origin than this, a mesh keeps the coordinates of its file.
const FAR: f64 = 1000.0;

/// The base colour of a surface that is given none.
pub const PLAIN_GREY: f32 = 0.7;

/// The attributes of a mesh. One that is too short is read out of bounds.
#[derive(Default)]
pub struct Vertices {
    /// In double precision, which files of sites and scans need until they are centred.
    pub positions: Vec<DVec3>,
    pub normals: Option<Vec<Vec3>>,
    /// With 0,0 at the bottom left.
    pub uvs: Option<Vec<Vec2>>,
    /// sRGB.
    pub colors: Option<Vec<Vec3>>,
}

impl Vertices {
    /// Adds one mesh and its instance.
    pub fn add_to(
        self,
        builder: &mut Builder,
        name: String,
        polygons: Polygons,
        material: MaterialId,
    ) -> Result<(), Cause> {
        let Self { positions, normals, mut uvs, mut colors } = self;
        let indices =
            polygons.triangulate(|vertex| positions.get(vertex as usize).copied().unwrap_or(DVec3::NAN));
        let origin = placement::far_center(positions.iter().copied()).filter(|center| center.length() > FAR);
        let origin = origin.unwrap_or_default();
        let narrowed: Vec<Vec3> = positions.iter().map(|&position| (position - origin).as_vec3()).collect();
        drop(positions);
        for uv in uvs.iter_mut().flatten() {
            uv.y = 1.0 - uv.y;
        }
        for color in colors.iter_mut().flatten() {
            // A value that is not finite is a fault of the file's, and stays one.
            *color = color
                .map(|value| if value.is_finite() { linear_from_srgb(value.clamp(0.0, 1.0)) } else { value });
        }

        let label = |role: &str| format!("mesh {name}, {role}");
        let mut add = |accessor| -> AccessorId { builder.add_floats(accessor) };
        let mut mesh = Mesh {
            material,
            triangle_count: (indices.len() / 3) as u32,
            positions: add(Accessor::packed(label("POSITION"), narrowed)),
            normals: normals.map(|normals| add(Accessor::packed(label("NORMAL"), normals))),
            uvs: [uvs.map(|uvs| add(Accessor::packed(label("TEXCOORD_0"), uvs))), None],
            colors: colors.map(|colors| add(Accessor::packed(label("COLOR_0"), colors))),
            name: name.clone(),
            ..Mesh::default()
        };
        mesh.indices = Some(builder.scene.add_accessor(Accessor::packed(label("indices"), indices)));
        if let Some(message) = audit::visible_zero_normals(&builder.scene, &mesh) {
            builder.problem(message);
        }
        match builder.add_mesh(mesh)? {
            Some(mesh) => builder.add_instance(name, mesh, DAffine3::from_translation(origin)),
            None => Ok(()),
        }
    }
}

/// For files that name no material: a light, matt dielectric. Vertex colours take it as white.
pub fn plain_material(has_colors: bool) -> Material {
    let base_color = Vec3::splat(if has_colors { 1.0 } else { PLAIN_GREY }).extend(1.0);
    Material { base_color, metallic: 0.0, roughness: 0.6, double_sided: true, ..Material::default() }
}
