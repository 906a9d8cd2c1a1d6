//! OpenEXR and Radiance panoramas that light a scene.

use std::path::Path;

use hotpixel_overlays::Capture;
use hotpixel_tracer::scene::{Environment, Problem};

use crate::{Cause, Error, Result, audit, files};

/// Reads a latitude-longitude panorama. Non-finite texels are kept and listed. Negative ones, which lossy
/// compression leaves beside bright spots, become zero.
pub fn load_environment(path: &Path) -> Result<Environment> {
    let read = || Capture::decode(&files::read_rest(files::open(path)?)?, path).map_err(Cause::Image);
    let Capture { width, height, beauty: mut texels, .. } =
        read().map_err(|cause| Error::new(path, cause))?;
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
