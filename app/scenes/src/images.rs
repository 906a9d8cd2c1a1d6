//! Texture images. Their headers are checked as they are named, and all are decoded together, in parallel.

use std::collections::HashMap;
use std::io::Cursor;

use bytes::Bytes;
use hotpixel_tracer::scene::{Image, ImageId, Material, Scene, Texture};
use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageFormat, ImageReader, RgbaImage};
use rayon::prelude::*;

use crate::error::malformed;
use crate::{Cause, limits};

#[derive(Default)]
pub struct Images {
    /// By [`ImageId`].
    sources: Vec<Source>,
    /// By the address and length of the colour's and the opacity's bytes, which `sources` keeps alive.
    ids: HashMap<[Option<(*const u8, usize)>; 2], ImageId>,
    pixels: u64,
}

struct Source {
    label: String,
    color: Option<Encoded>,
    /// A separate image of the opacity, as MTL has.
    alpha: Option<Encoded>,
}

/// An image file whose header is sound.
#[derive(Clone)]
pub struct Encoded {
    bytes: Bytes,
    format: ImageFormat,
    pixels: u64,
}

impl Encoded {
    /// `name` tells the format where the bytes do not, which is so for TGA.
    pub fn new(name: &str, bytes: Bytes) -> Result<Self, Cause> {
        let format = image::guess_format(&bytes).or_else(|_| ImageFormat::from_path(name));
        let format = format.ok().filter(ImageFormat::reading_enabled).ok_or(Cause::UnknownImageFormat)?;
        let mut encoded = Self { bytes, format, pixels: 0 };
        let (width, height) = encoded.reader().into_dimensions().map_err(|error| malformed!("{error}"))?;
        encoded.pixels = check_size(width.into(), height.into(), encoded.bytes.len())?;
        Ok(encoded)
    }

    fn reader(&self) -> ImageReader<Cursor<&[u8]>> {
        let mut reader = ImageReader::with_format(Cursor::new(&self.bytes[..]), self.format);
        let mut limits = image::Limits::no_limits();
        limits.max_alloc = Some(16 * limits::IMAGE_PIXELS.most);
        reader.limits(limits);
        reader
    }

    fn decode(&self) -> Result<DynamicImage, Cause> {
        self.reader().decode().map_err(|error| malformed!("{error}"))
    }
}

/// The number of pixels, if an image file of `file_bytes` may have this size.
fn check_size(width: u64, height: u64, file_bytes: usize) -> Result<u64, Cause> {
    limits::IMAGE_SIDE.check(width.max(height))?;
    let pixels = width * height;
    limits::IMAGE_PIXELS.check(pixels)?;
    limits::image_pixels_in(file_bytes).check(pixels)?;
    if pixels == 0 { Err(malformed!("the image has no pixels")) } else { Ok(pixels) }
}

impl Images {
    /// The same bytes give the same id. With no `color` the image is white.
    pub fn add(
        &mut self,
        name: &str,
        color: Option<Encoded>,
        alpha: Option<Encoded>,
    ) -> Result<ImageId, Cause> {
        let key =
            [&color, &alpha].map(|file| file.as_ref().map(|file| (file.bytes.as_ptr(), file.bytes.len())));
        if let Some(&id) = self.ids.get(&key) {
            return Ok(id);
        }
        self.pixels += color.iter().chain(&alpha).map(|file| file.pixels).sum::<u64>();
        limits::TEXTURE_PIXELS.check(self.pixels)?;
        let id = ImageId(self.sources.len() as u32);
        self.sources.push(Source { label: format!("image {name}"), color, alpha });
        self.ids.insert(key, id);
        Ok(id)
    }

    /// Fills the scene's images. One that is damaged is taken off its materials, and a problem is returned.
    pub fn decode_into(self, scene: &mut Scene) -> Vec<String> {
        let decoded: Vec<_> = self.sources.par_iter().map(Source::decode).collect();
        for slot in scene.materials.iter_mut().flat_map(texture_slots) {
            slot.take_if(|texture| decoded[texture.image.0 as usize].is_err());
        }
        let mut problems = Vec::new();
        for (Source { label, .. }, image) in self.sources.into_iter().zip(decoded) {
            let image = image.unwrap_or_else(|cause| {
                problems.push(format!("{label} was dropped: {cause}"));
                RgbaImage::new(1, 1)
            });
            let (width, height) = image.dimensions();
            let texels = bytemuck::try_cast_vec(image.into_raw())
                .unwrap_or_else(|(_, bytes)| bytemuck::pod_collect_to_vec(&bytes));
            scene.add_image(Image { label, width, height, texels });
        }
        problems
    }
}

impl Source {
    fn decode(&self) -> Result<RgbaImage, Cause> {
        let color = self.color.as_ref().map(Encoded::decode).transpose()?.map(DynamicImage::into_rgba8);
        let Some(alpha) = self.alpha.as_ref().map(Encoded::decode).transpose()? else {
            return Ok(color.unwrap_or_else(|| white(1, 1)));
        };
        let channel = usize::from(alpha.has_alpha());
        let mut color = color.unwrap_or_else(|| white(alpha.width(), alpha.height()));
        let alpha =
            imageops::resize(&alpha.into_luma_alpha8(), color.width(), color.height(), FilterType::Triangle);
        for (texel, opacity) in color.pixels_mut().zip(alpha.pixels()) {
            texel[3] = opacity[channel];
        }
        Ok(color)
    }
}

fn white(width: u32, height: u32) -> RgbaImage {
    RgbaImage::from_pixel(width, height, [u8::MAX; 4].into())
}

fn texture_slots(material: &mut Material) -> [&mut Option<Texture>; 6] {
    [
        &mut material.base_color_texture,
        &mut material.metallic_roughness_texture,
        &mut material.specular_texture,
        &mut material.transmission_texture,
        &mut material.emission_texture,
        &mut material.normal_texture,
    ]
}
