//! The files of a run, and screenshots.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use image::RgbImage;
use rayon::prelude::*;

use super::folder::{Folder, is_ours};
use super::{crops, frame, report};
use crate::file::SIGNATURE;
use crate::paint::Layers;
use crate::{Capture, Channel, Cluster, Error, Kind, Overlay, Result, Selection, View};

pub const CAPTURE_NAME: &str = "capture.exr";
const REPORT: &str = "report.json";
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
    Folder::claim(folder)?.stage(REPORT, |out| writeln!(out)).map(drop)
}

/// Whether some run has left its outputs there.
pub fn holds_outputs(folder: &Path) -> bool {
    is_ours(&folder.join(REPORT))
}

/// Everything that `render` and `run` write.
///
/// All files are finished before any takes its name, so a failure leaves earlier outputs whole. The old report
/// goes first and the new one comes last: while there is one, the outputs beside it are its own.
pub fn write_outputs(capture: &Capture, folder: &Path) -> Result<Written> {
    let clusters = capture.clusters(&Selection::All);
    let (present, absent): (Vec<_>, Vec<_>) =
        Output::all().partition(|output| output.exists_for(capture, &clusters));
    let names: Vec<_> = present.iter().map(Output::name).chain([REPORT.to_owned()]).collect();

    let mut view = View::failures(capture);
    view.overlays.push(Overlay::Channel(Channel::DEPTH.to_owned()));
    let layers = Layers::new(capture, view);

    let folder = Folder::claim(folder)?;
    let stage = |output: &Output| folder.stage(&output.name(), |out| output.write(&layers, &clusters, out));
    let (staged, report) = rayon::join(
        || present.par_iter().map(stage).collect::<Result<Vec<_>>>(),
        || folder.stage(REPORT, |out| report::write(capture, &names, out)),
    );
    let staged = staged?.into_iter().chain([report?]);

    folder.remove_if_ours(REPORT)?;
    absent.iter().try_for_each(|output| folder.remove_if_ours(&output.name()))?;
    let moved_aside = staged.filter_map(|file| file.replace().transpose()).collect::<Result<_>>()?;
    Ok(Written { names, moved_aside })
}

/// Saves the annotated frame as the next free `screenshot-N.png`.
pub fn save_screenshot(capture: &Capture, view: &View, folder: &Path) -> Result<PathBuf> {
    let zoom = (SCREENSHOT_SIDE / capture.width.max(capture.height).max(1)).max(1);
    let image =
        frame::annotated(&Layers::new(capture, view.clone()), &capture.clusters(&view.selection), zoom);
    save_numbered(&image, folder, "screenshot.png")
}

/// Saves the sheet of crops as the next free `crops-N.png`. If the view shows no faults, the sheet shows them all.
pub fn save_crops(capture: &Capture, view: &View, folder: &Path) -> Result<PathBuf> {
    let clusters = capture.clusters(&view.selection);
    let with_all = View { overlays: View::failures(capture).overlays, ..view.clone() };
    let sheet = [view.clone(), with_all]
        .into_iter()
        .find_map(|view| crops::sheet(&Layers::new(capture, view), &clusters));
    save_numbered(&sheet.ok_or(Error::NothingToCrop)?, folder, "crops.png")
}

fn save_numbered(image: &RgbImage, folder: &Path, name: &str) -> Result<PathBuf> {
    let folder = Folder::claim(folder)?;
    folder.stage(name, |out| write_png(image, out))?.add_numbered()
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
            Self::Capture => CAPTURE_NAME.to_owned(),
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
            Self::Crops => clusters.iter().any(|cluster| !cluster.is_faint),
        }
    }

    /// `layers` has the overlays of all outputs.
    fn write(&self, layers: &Layers, clusters: &[Cluster], out: &mut BufWriter<&File>) -> io::Result<()> {
        let image = match self {
            Self::Capture => return layers.capture.write_exr(out),
            Self::Beauty => View::default().backdrop().image(layers.capture),
            Self::AllFailures => frame::annotated(&layers.only(Overlay::marks_failures), clusters, 1),
            Self::Alone(alone) => frame::annotated(&layers.only(|overlay| overlay == alone), clusters, 1),
            Self::Crops => crops::sheet(layers, clusters).unwrap_or_default(),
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
