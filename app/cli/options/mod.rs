//! The options that several commands share.

mod values;
mod words;

use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, ValueEnum, ValueHint};
use hotpixel_instrument::Checks;
use hotpixel_overlays::CAPTURE_NAME;
pub use values::*;
pub use words::{checks_word, option_words, path_word};

/// Where the results go, and which of them are a failure.
#[derive(Debug, Clone, Args)]
pub struct Output {
    /// The folder for pictures, the capture and the report
    #[arg(short = 'o', long = "output", value_name = "DIR", default_value = "hotpixel-out")]
    #[arg(value_hint = ValueHint::DirPath)]
    pub folder: PathBuf,
    /// Exit with status 1 if any fault is found, or one of these kinds; or if a module ran unchecked
    #[arg(long, value_name = "any|LIST", value_parser = parse_fail_on)]
    pub fail_on: Option<FailOn>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum BackendChoice {
    /// OptiX where it works, else the CPU
    Auto,
    /// OptiX, or an error
    Optix,
    /// The same kernels, compiled for this processor
    Cpu,
}

/// Everything that decides what a sample of the built-in tracer computes.
#[derive(Debug, Clone, Args)]
pub struct Render {
    /// A glTF, GLB, OBJ or PLY scene; or a capture, EXR or HDR image [default: the demo]
    #[arg(value_hint = ValueHint::FilePath, value_parser = PathBufValueParser::new().map(capture_if_folder))]
    pub scene: Option<PathBuf>,

    /// The picture's size in pixels [default: 960x540, or the camera's shape]
    #[arg(long, value_name = "WxH", value_parser = parse_size, help_heading = "Rendering")]
    pub size: Option<[u32; 2]>,
    /// Samples per pixel [default: 128 with OptiX, 8 on the CPU; in the viewer, 16 times that]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Rendering")]
    pub spp: Option<u32>,
    /// The most segments in a path; 1 shows only directly visible emission
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_DEPTH, help_heading = "Rendering")]
    pub max_depth: u32,
    /// The same seed gives the same samples
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Rendering")]
    pub seed: u32,
    /// Render only this box; pixel 0,0 is top left
    #[arg(long, value_name = "X,Y,W,H", value_parser = parse_region, help_heading = "Rendering")]
    pub region: Option<[u32; 4]>,
    /// Where the kernels run
    #[arg(long, value_enum, default_value_t = BackendChoice::Auto, help_heading = "Rendering")]
    pub backend: BackendChoice,
    /// The kinds to look for: nan, inf, out_of_bounds, misaligned, invalid_ray, depth_exceeded, runaway, assert
    #[arg(long, value_name = "all|none|LIST", default_value = "all", value_parser = parse_checks)]
    #[arg(help_heading = "Rendering")]
    pub checks: Checks,

    /// CUDA C++ that defines shade(), which runs at every hit
    #[arg(long, value_name = "FILE.cu", value_hint = ValueHint::FilePath, help_heading = "Inputs")]
    pub shader: Option<PathBuf>,
    /// Bytes for the shader, as hit.data
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Inputs")]
    pub data: Option<PathBuf>,
    /// A latitude-longitude HDR or EXR image that lights the scene
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Inputs")]
    pub env: Option<PathBuf>,

    #[command(flatten)]
    pub framing: Framing,
}

const DEFAULT_MAX_DEPTH: u32 = 8;

/// What is seen, and from where. These name things in one scene, so they do not carry over to another.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Narrowing down")]
pub struct Framing {
    /// One of the scene's cameras, by name or as id:N [default: its first]
    #[arg(long, value_name = "NAME")]
    pub camera: Option<Pick>,
    /// Move the camera here
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_point, allow_hyphen_values = true)]
    pub eye: Option<[f32; 3]>,
    /// Turn the camera towards this point
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_point, allow_hyphen_values = true)]
    pub target: Option<[f32; 3]>,
    /// Leave out an object, by name or as id:N; may be repeated
    #[arg(long, value_name = "OBJECT")]
    pub hide: Vec<Pick>,
    /// Leave out all other objects; may be repeated
    #[arg(long, value_name = "OBJECT")]
    pub solo: Vec<Pick>,
    /// Leave out the objects of a material; may be repeated
    #[arg(long, value_name = "MATERIAL")]
    pub hide_material: Vec<Pick>,
    /// Leave out the objects of all other materials; may be repeated
    #[arg(long, value_name = "MATERIAL")]
    pub solo_material: Vec<Pick>,
}

/// An output folder stands for its capture.
fn capture_if_folder(path: PathBuf) -> PathBuf {
    Some(path.join(CAPTURE_NAME)).filter(|capture| capture.is_file()).unwrap_or(path)
}
