//! The messages between the window and the source of its captures: a renderer, an application or a file.
//!
//! ```text
//! window ── Request ──► source          neither side ever waits for the other
//! window ◄── Update ─── source          sending wakes the window
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};

use hotpixel_overlays::Capture;
use hotpixel_overlays::trace::Trace;

/// What the user wants of the source. A drag sends many, so take all that wait before rendering again.
#[derive(Debug, Clone, PartialEq)]
pub enum Request {
    /// A scene, capture or image, from the file dialog or a drop.
    Open(PathBuf),
    Camera(CameraMove),
    /// Launch only these pixels, as x, y, width and height; `None` is the whole frame.
    Region(Option<[u32; 4]>),
    /// Replaces the set of objects left out of the scene. Hiding a material, and showing something alone,
    /// come down to this. Ids index [`Capture::objects`], and must not change when objects are hidden.
    Hide(BTreeSet<u32>),
    Pause,
    /// Goes on after a pause, or starts again what was cancelled.
    Resume,
    /// Gives up the present load, compilation or render, and keeps the last capture.
    Cancel,
    /// Replays one sample of a pixel; `None` is its first failing sample, or else its first.
    Trace {
        pixel: [u32; 2],
        sample: Option<u32>,
    },
    /// Shows another of [`Abilities::pictures`] under the overlays.
    Picture(usize),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CameraMove {
    /// Carries the camera round its target: positive yaw to the camera's right, positive pitch upward.
    Orbit { yaw_radians: f32, pitch_radians: f32 },
    /// Multiplies the distance to the target.
    Dolly { factor: f32 },
    /// Moves camera and target, in heights of the frame at the target's distance.
    Slide { right: f32, up: f32 },
    /// Returns to one of [`Abilities::cameras`].
    Choose(usize),
}

#[derive(Debug, Clone)]
pub enum Update {
    /// Another file was opened: the window forgets its selection, region, hidden objects and zoom.
    /// A reload of the same file is no `Opened`.
    Opened,
    Abilities(Abilities),
    /// Send these as often as is convenient: the window skips those that it has no time for.
    Capture(Arc<Capture>),
    Status(Status),
    /// Shown over the last good picture, until `Problem(None)` says that it is mended.
    Problem(Option<Problem>),
    /// The answer to a [`Request::Trace`].
    Trace(Result<Arc<Trace>, String>),
}

/// The requests that the source answers. The window offers no others.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Abilities {
    pub open: bool,
    /// [`Request::Camera`], [`Request::Region`] and [`Request::Hide`].
    pub edit_scene: bool,
    /// [`Request::Pause`], [`Request::Resume`] and [`Request::Cancel`].
    pub pause: bool,
    pub trace: bool,
    /// The names of the cameras to choose from.
    pub cameras: Vec<String>,
    /// The index in `cameras` of the one in use at the start.
    pub camera: usize,
    /// The names of the application's buffers that could be its picture.
    pub pictures: Vec<String>,
    /// The index in `pictures` of the one shown.
    pub picture: usize,
    /// The region and the hidden objects at the start, which the command line may have given.
    pub region: Option<[u32; 4]>,
    pub hidden: BTreeSet<u32>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Status {
    /// Nothing is left to do.
    #[default]
    Idle,
    /// `stage` reads like "Loading ToyCar.gltf" or "Rendering"; `progress` is steps done and steps in all.
    Busy {
        stage: String,
        progress: Option<[u32; 2]>,
    },
    Paused,
    Cancelled,
}

/// A file that would not load, a shader that would not compile, a device that was lost.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Problem {
    /// One line, such as "wood.cu does not compile".
    pub title: String,
    /// The cause and the remedy, or the compiler's log.
    pub detail: String,
    pub excerpt: Option<Excerpt>,
}

/// The line that a [`Problem`] is about, among its neighbours.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Excerpt {
    pub file: String,
    pub line: u32,
    /// Text by line number.
    pub lines: BTreeMap<u32, String>,
}

/// The end of the link that goes to [`show`](crate::show).
pub struct WindowEnd {
    pub(crate) requests: Sender<Request>,
    pub(crate) updates: Receiver<Update>,
    pub(crate) window: Arc<OnceLock<egui::Context>>,
}

/// The end of the link that the source keeps.
pub struct SourceEnd {
    /// Disconnects when the window has closed, or could not open.
    pub requests: Receiver<Request>,
    pub updates: Updates,
}

/// Sends to the window, from any thread.
#[derive(Clone)]
pub struct Updates {
    sender: Sender<Update>,
    window: Arc<OnceLock<egui::Context>>,
}

impl Updates {
    /// Updates sent before the window opens wait for it; those sent after it closes are dropped.
    pub fn send(&self, update: Update) {
        if self.sender.send(update).is_ok()
            && let Some(window) = self.window.get()
        {
            window.request_repaint();
        }
    }
}

/// Makes a link. The source may start at once, so that it loads while the window opens.
pub fn connect() -> (WindowEnd, SourceEnd) {
    let (request_sender, requests) = channel();
    let (sender, updates) = channel();
    let window = Arc::new(OnceLock::new());
    (
        WindowEnd { requests: request_sender, updates, window: Arc::clone(&window) },
        SourceEnd { requests, updates: Updates { sender, window } },
    )
}
