//! Writing files so that nobody loses one or is misled by one.
//!
//! - Every file is finished under a temporary name before any is renamed, so a failure leaves earlier outputs whole.
//! - `report.json` goes first and comes last: while one is there, the outputs beside it are its own.
//! - Only files that carry hotpixel's signature are replaced or removed. Anyone else's that is in the way is renamed.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use image::RgbImage;
use rayon::prelude::*;
use tempfile::TempPath;

use super::{crops, frame, report};
use crate::file::SIGNATURE;
use crate::{Capture, Channel, Cluster, Error, Kind, Overlay, Result, Selection, View, composite};

const REPORT: &str = "report.json";
/// How far into a file its signature can lie.
const SIGNATURE_REACH_BYTES: u64 = 1 << 16;
/// A screenshot of a smaller frame is magnified towards this many pixels.
const SCREENSHOT_SIDE: u32 = 768;

#[derive(Debug, Default)]
pub struct Written {
    /// The names of this run's files.
    pub names: Vec<String>,
    /// Files of the user's that had an output's name, and where they are now.
    pub moved_aside: Vec<(PathBuf, PathBuf)>,
}

/// Makes the folder and proves that it takes a file, so that a long run does not end in vain.
pub fn prepare_folder(folder: &Path) -> Result<()> {
    let proof =
        fs::create_dir_all(folder).and_then(|()| stage(folder, |out| out.write_all(SIGNATURE.as_bytes())));
    proof.map(drop).map_err(|cause| match cause.kind() {
        io::ErrorKind::AlreadyExists => failed(folder)(io::Error::other("it is a file, not a folder")),
        _ => failed(folder)(cause),
    })
}

/// Whether some run has left its outputs there.
pub fn holds_outputs(folder: &Path) -> bool {
    is_ours(&folder.join(REPORT))
}

/// Everything that `render` and `run` write.
pub fn write_outputs(capture: &Capture, folder: &Path) -> Result<Written> {
    prepare_folder(folder)?;
    let clusters = capture.clusters(&Selection::All);
    let (present, absent): (Vec<_>, Vec<_>) =
        Output::all().partition(|output| output.exists_for(capture, &clusters));
    let names: Vec<_> = present.iter().map(Output::name).chain([REPORT.to_owned()]).collect();

    let staged = present.par_iter().map(|output| {
        stage(folder, |out| output.write(capture, &clusters, out))
            .map_err(failed(&folder.join(output.name())))
    });
    let mut staged = staged.collect::<Result<Vec<_>>>()?;
    staged.push(
        stage(folder, |out| report::write(capture, &names, out)).map_err(failed(&folder.join(REPORT)))?,
    );

    for stale in
        [REPORT.to_owned()].into_iter().chain(absent.iter().map(Output::name)).map(|name| folder.join(name))
    {
        if is_ours(&stale) {
            fs::remove_file(&stale).map_err(failed(&stale))?;
        }
    }
    let mut moved_aside = Vec::new();
    for (file, path) in staged.into_iter().zip(names.iter().map(|name| folder.join(name))) {
        if path.symlink_metadata().is_ok() && !is_ours(&path) {
            moved_aside.push((path.clone(), move_aside(&path).map_err(failed(&path))?));
        }
        file.persist(&path).map_err(|error| failed(&path)(error.error))?;
    }
    Ok(Written { names, moved_aside })
}

/// Saves the annotated frame as the next free `screenshot-N.png`.
pub fn save_screenshot(capture: &Capture, view: &View, folder: &Path) -> Result<PathBuf> {
    let zoom = (SCREENSHOT_SIDE / capture.width.max(capture.height).max(1)).max(1);
    save_numbered(
        &frame::annotated(capture, view, &capture.clusters(&view.selection), zoom),
        folder,
        "screenshot",
    )
}

/// Saves the sheet of crops as the next free `crops-N.png`. If the view shows no faults, the sheet shows them all.
pub fn save_crops(capture: &Capture, view: &View, folder: &Path) -> Result<PathBuf> {
    let clusters = capture.clusters(&view.selection);
    let of_all = || {
        crops::sheet(capture, &View { overlays: View::failures(capture).overlays, ..view.clone() }, &clusters)
    };
    save_numbered(
        &crops::sheet(capture, view, &clusters).or_else(of_all).ok_or(Error::NothingToCrop)?,
        folder,
        "crops",
    )
}

enum Output {
    Capture,
    Beauty,
    AllFailures,
    Alone(Overlay),
    Crops,
}

impl Output {
    /// Whatever any run may write, but for the report.
    fn all() -> impl Iterator<Item = Self> {
        let channels = [Channel::DEPTH, Channel::NEGATIVE].map(|name| Overlay::Channel(name.to_owned()));
        let alone = Kind::ALL.map(Overlay::Fault).into_iter().chain(channels).map(Self::Alone);
        [Self::Capture, Self::Beauty, Self::AllFailures, Self::Crops].into_iter().chain(alone)
    }

    fn name(&self) -> String {
        match self {
            Self::Capture => "capture.exr".to_owned(),
            Self::Beauty => "beauty.png".to_owned(),
            Self::AllFailures => "overlay.png".to_owned(),
            Self::Alone(overlay) => format!("{}.png", overlay.name()),
            Self::Crops => "crops.png".to_owned(),
        }
    }

    fn exists_for(&self, capture: &Capture, clusters: &[Cluster]) -> bool {
        match self {
            Self::Capture | Self::AllFailures => true,
            Self::Beauty => capture.pixel_count() > 0,
            Self::Alone(Overlay::Fault(kind)) => capture.found(*kind),
            Self::Alone(Overlay::Channel(name)) => capture.channel(name).is_some(),
            Self::Crops => !clusters.is_empty(),
        }
    }

    fn write(&self, capture: &Capture, clusters: &[Cluster], out: &mut BufWriter<&File>) -> io::Result<()> {
        let image = match self {
            Self::Capture => return capture.write_exr(out),
            Self::Beauty => composite(capture, &View::default()),
            Self::AllFailures => frame::annotated(capture, &View::failures(capture), clusters, 1),
            Self::Alone(overlay) => frame::annotated(capture, &View::of(vec![overlay.clone()]), clusters, 1),
            Self::Crops => crops::sheet(capture, &View::failures(capture), clusters).unwrap_or_default(),
        };
        write_png(&image, out)
    }
}

fn write_png(image: &RgbImage, out: impl Write) -> io::Result<()> {
    let mut encoder = png::Encoder::new(out, image.width(), image.height());
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.add_text_chunk("Comment".to_owned(), SIGNATURE.to_owned())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(image)?;
    Ok(writer.finish()?)
}

/// A finished file under a hidden name, which is removed unless it is persisted.
fn stage(folder: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> io::Result<TempPath> {
    // Made by hand, so that it gets the permissions of any other new file.
    let file =
        tempfile::Builder::new().prefix(".hotpixel-").make_in(folder, |path| File::create_new(path))?;
    let mut out = BufWriter::new(file.as_file());
    write(&mut out)?;
    out.into_inner()?.sync_data()?;
    Ok(file.into_temp_path())
}

fn save_numbered(image: &RgbImage, folder: &Path, stem: &str) -> Result<PathBuf> {
    prepare_folder(folder)?;
    let mut file = stage(folder, |out| write_png(image, out)).map_err(failed(folder))?;
    let mut number = 1;
    loop {
        let path = folder.join(format!("{stem}-{number}.png"));
        match file.persist_noclobber(&path) {
            Ok(()) => return Ok(path),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => file = taken.path,
            Err(other) => return Err(failed(&path)(other.error)),
        }
        number += 1;
    }
}

fn is_ours(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(SIGNATURE_REACH_BYTES).read_to_end(&mut start)).is_ok()
        && start.windows(SIGNATURE.len()).any(|window| window == SIGNATURE.as_bytes())
}

/// Renames `depth.png` to the first free `depth.kept-N.png`.
fn move_aside(path: &Path) -> io::Result<PathBuf> {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let mut names = (1..).map(|number| path.with_extension(format!("kept-{number}.{extension}")));
    let free = names.find(|name| name.symlink_metadata().is_err()).expect("the names are endless");
    fs::rename(path, &free).map(|()| free)
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Write { path: path.to_owned(), cause }
}
