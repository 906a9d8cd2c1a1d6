//! OpenEXR and Radiance images, to look at or to light a scene with.

use std::io::Cursor;
use std::path::Path;

use exr::image::read::image::ReadLayers;
use exr::image::read::layers::ReadChannels;
use exr::meta::MetaData;
use hotpixel_tracer::scene::{Environment, Problem};

use crate::error::malformed;
use crate::images::{self, Encoded};
use crate::{Cause, Error, Result, audit, files};

#[derive(Debug, Clone, PartialEq)]
pub struct HdrImage {
    pub width: u32,
    pub height: u32,
    /// Linear RGB as the file holds it, row by row from the top left.
    pub pixels: Vec<[f32; 3]>,
}

/// Reads an OpenEXR or a Radiance image.
///
/// Of an EXR's first layer it takes `R`, `G` and `B`, bare or else behind a prefix such as `Combined.`. Failing
/// those, it takes `Y` or the first channel as grey.
pub fn read_hdr_image(path: &Path) -> Result<HdrImage> {
    let read = || {
        let bytes = files::read_rest(files::open(path)?)?;
        match bytes[..] {
            [] => Err(Cause::Empty),
            [0x76, 0x2f, 0x31, 0x01, ..] => read_exr(&bytes),
            [b'#', b'?', ..] => {
                let image = Encoded::new("radiance.hdr", bytes)?.decode()?.into_rgb32f();
                let (width, height) = image.dimensions();
                Ok(HdrImage { width, height, pixels: image.as_chunks().0.to_vec() })
            }
            _ => Err(malformed!("it is neither an OpenEXR nor a Radiance (.hdr) image")),
        }
    };
    read().map_err(|cause| Error::new(path, cause))
}

/// Reads a latitude-longitude panorama. Non-finite texels are kept and listed. Negative ones, which lossy
/// compression leaves beside bright spots, become zero.
pub fn load_environment(path: &Path) -> Result<Environment> {
    let HdrImage { width, height, pixels: mut texels } = read_hdr_image(path)?;
    for value in texels.as_flattened_mut().iter_mut().filter(|value| value.is_finite()) {
        *value = value.max(0.0);
    }
    let problem_with = |flaw: &str, has_flaw: fn(f32) -> bool| {
        let mut flawed = (0..).zip(&texels).filter(|(_, texel)| texel.iter().copied().any(has_flaw));
        let (index, _): (u32, _) = flawed.next()?;
        let (x, y, more) = (index % width, index / width, audit::and_more(flawed.count()));
        Some(Problem {
            message: format!("environment texel {x},{y} is {flaw}{more}"),
            needs_memory_checks: false,
        })
    };
    let problems = [problem_with("NaN", f32::is_nan), problem_with("infinite", f32::is_infinite)];
    let problems = problems.into_iter().flatten().collect();
    Ok(Environment { width, height, texels, problems, file: Some(path.to_owned()) })
}

fn read_exr(bytes: &[u8]) -> Result<HdrImage, Cause> {
    let damaged = |error| malformed!("the OpenEXR image cannot be read: {error}");
    for header in MetaData::read_from_buffered(bytes, false).map_err(damaged)?.headers {
        let (width, height) = (header.layer_size.width() as u64, header.layer_size.height() as u64);
        let pixels = images::check_size(width, height, bytes.len())?;
        let colors = header.channels.list.len().div_ceil(4) as u64;
        crate::limits::image_pixels_in(bytes.len()).check(pixels * colors)?;
    }
    let reader = exr::image::read::read().no_deep_data().largest_resolution_level().all_channels();
    let image = reader.first_valid_layer().all_attributes().pedantic().from_buffered(Cursor::new(bytes));
    let layer = image.map_err(damaged)?.layer_data;

    let channels = &layer.channel_data.list;
    let names: Vec<String> = channels.iter().map(|channel| channel.name.to_string()).collect();
    let mut pixels = vec![[0.0; 3]; layer.size.area()];
    for (component, channel) in color_channels(&names).into_iter().enumerate() {
        let values = channel.and_then(|channel| channels.get(channel)).map(|channel| &channel.sample_data);
        for (pixel, value) in
            pixels.iter_mut().zip(values.into_iter().flat_map(|values| values.values_as_f32()))
        {
            pixel[component] = value;
        }
    }
    Ok(HdrImage { width: layer.size.width() as u32, height: layer.size.height() as u32, pixels })
}

/// The positions of red, green and blue among an EXR's channel names.
fn color_channels(names: &[String]) -> [Option<usize>; 3] {
    let find = |wanted: &str| names.iter().position(|name| name == wanted);
    let prefixes = names.iter().filter_map(|name| name.strip_suffix('R'));
    let prefixes = prefixes.filter(|prefix| prefix.is_empty() || prefix.ends_with('.'));
    match prefixes.min_by_key(|prefix| (!prefix.is_empty(), !prefix.ends_with("Combined."))) {
        Some(prefix) => ["R", "G", "B"].map(|color| find(&format!("{prefix}{color}"))),
        None => [find("Y").or(Some(0)); 3],
    }
}
