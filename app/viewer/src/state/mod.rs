//! What the window knows. Panels read it and push [`Command`]s; only [`State::apply`] changes it.

mod apply;
mod command;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub use command::{Command, Effect};
use egui::Rect;
use hotpixel_overlays::trace::Trace;
use hotpixel_overlays::{Capture, GroupBy, Overlay, Selection, View};

use crate::debugger::Debugger;
use crate::prepare::{Focus, Order, Prepared};
use crate::viewport::Viewport;
use crate::{Abilities, Problem, Status};

/// The picture is kept as half floats, which hold no more than this.
pub const MAX_EXPOSURE_STOPS: f32 = 16.0;

#[derive(Default)]
pub struct State {
    pub abilities: Abilities,
    pub status: Status,
    pub problem: Option<Problem>,
    /// The last capture received, which takes the place of the one in `shown` once it is prepared.
    newest: Option<Arc<Capture>>,
    pub shown: Option<Prepared>,

    /// The overlays that the user has switched. The others are on if they mark failures.
    switched: HashMap<Overlay, bool>,
    /// Shows the plain picture, and remembers the overlays.
    pub overlays_off: bool,
    /// Scale, opacity and exposure. [`Self::view`] adds the rest.
    pub look: View,
    pub focus: Focus,
    pub group_by: Option<GroupBy>,
    pub stack_frame: usize,
    /// The source panel stays once it has come, so that the picture holds still as faults move out of view.
    pub has_had_source: bool,

    pub viewport: Viewport,
    pub hovered: Option<[u32; 2]>,
    pub pinned: Option<[u32; 2]>,
    /// The cluster that was last flown to.
    pub cluster: Option<usize>,

    pub region_tool: bool,
    pub dragged_region: Option<Rect>,
    pub region: Option<[u32; 4]>,
    pub hidden: BTreeSet<u32>,
    /// `None` once the user has moved it.
    pub camera: Option<usize>,

    pub replay: Option<Replay>,
    pub tab: Tab,
    /// Leaves the room of the side and source panels to the picture.
    pub panels_off: bool,
    pub dialog: Option<Dialog>,
    pub toast: Option<Toast>,
    pub now_seconds: f64,
}

pub enum Replay {
    Waiting([u32; 2]),
    Failed(String),
    Open(Debugger),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Overlays,
    Objects,
    Materials,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Dialog {
    Keys,
    /// With what has been typed.
    GoTo(String),
}

pub struct Toast {
    /// What was done, or what failed.
    pub message: Result<String, String>,
    pub until_seconds: f64,
}

impl State {
    pub fn capture(&self) -> Option<&Capture> {
        self.shown.as_ref().map(|shown| &*shown.order.capture)
    }

    /// In key order.
    pub fn overlays(&self) -> &[Overlay] {
        self.shown.as_ref().map_or(&[], |shown| &shown.digest.overlays)
    }

    pub fn is_on(&self, overlay: &Overlay) -> bool {
        self.switched.get(overlay).copied().unwrap_or_else(|| overlay.marks_failures())
    }

    /// What is on screen. Overlays with no pixels are left out, so that a healthy picture is not dimmed.
    pub fn view(&self) -> View {
        let Some(shown) = &self.shown else { return self.look.clone() };
        let is_drawn = |overlay: &&Overlay| {
            !self.overlays_off
                && self.is_on(overlay)
                && shown.layers.get(overlay).is_some_and(|layer| layer.pixels() > 0)
        };
        View {
            overlays: self.overlays().iter().filter(is_drawn).cloned().collect(),
            selection: shown.order.selection.clone(),
            ..self.look.clone()
        }
    }

    /// What should be on screen.
    pub fn order(&self) -> Option<Order> {
        let capture = self.newest.clone()?;
        let channels = capture.channels.iter().map(|channel| Overlay::Channel(channel.name.clone()));
        Some(Order {
            selection: self.focus.selection(&capture).unwrap_or(Selection::All),
            group_by: self.group_by,
            channels: channels.filter(|overlay| self.is_on(overlay)).collect(),
            capture,
        })
    }

    /// The index of the fault whose source is shown: the selected one, else the pinned pixel's, else the worst.
    pub fn explained_fault(&self) -> Option<usize> {
        let shown = self.shown.as_ref()?;
        let capture = &shown.order.capture;
        let faults = &capture.findings.faults;
        let selected = faults.iter().position(|fault| self.focus.is_on(fault));
        let clusters = &shown.places.clusters;
        let flown_to =
            self.cluster.map(|index| clusters[index]).filter(|cluster| Some(cluster.hottest) == self.pinned);
        let here = self.pinned.map_or([].as_slice(), |pixel| capture.sightings_at(pixel));
        let pinned = here.iter().max_by_key(|sighting| sighting.events).map(|sighting| sighting.fault);
        let worst = clusters.first().and_then(|cluster| cluster.fault).or((!faults.is_empty()).then_some(0));
        let fallback = flown_to.and_then(|cluster| cluster.fault).or(pinned).or(worst);
        selected.or(fallback.map(|index| index as usize))
    }

    /// The trace of this pixel that came with the capture.
    pub fn saved_trace(&self, pixel: [u32; 2]) -> Option<&Arc<Trace>> {
        self.capture()?.traces.iter().find(|trace| trace.pixel == pixel)
    }

    pub fn can_debug(&self, pixel: [u32; 2]) -> bool {
        self.abilities.trace || self.saved_trace(pixel).is_some()
    }
}
