//! All that can happen to the window, and all that it can do to the world.

use egui::{Pos2, Rect, Vec2};
use hotpixel_overlays::{GroupBy, Overlay, Scale};

use super::{Dialog, Tab};
use crate::debugger::Step;
use crate::prepare::{Focus, Prepared};
use crate::{Request, Update};

#[derive(Clone)]
pub enum Command {
    /// A frame begins, at this time in seconds.
    Tick(f64),
    Receive(Update),
    Show(Prepared),
    Tell(Result<String, String>),
    Do(Effect),

    Toggle(Overlay),
    /// Shows this overlay alone or, if it already is alone, the overlays that were on at first.
    Solo(Overlay),
    ToggleOverlays,
    SetScale(Scale),
    SetOpacity(f32),
    SetExposure(f32),
    Focus(Focus),
    GroupBy(Option<GroupBy>),
    /// Shows the source of a frame of the fault's stack.
    StackFrame(usize),

    Layout {
        canvas: Rect,
        pixels_per_point: f32,
    },
    Pan(Vec2),
    Zoom {
        anchor: Pos2,
        factor: f32,
    },
    Fit,
    ActualSize,
    NextCluster,
    PreviousCluster,
    Hover(Option<[u32; 2]>),
    Pin(Option<[u32; 2]>),
    Nudge([i32; 2]),
    GoTo([u32; 2]),

    ToggleRegionTool,
    /// The screen rectangle of a region that is being dragged.
    DragRegion(Rect),
    DropRegion,
    ClearRegion,
    SetVisible(Vec<u32>, bool),
    ShowAlone(Vec<u32>),
    ShowAllObjects,
    TogglePause,

    Debug([u32; 2]),
    Step(Step),
    CloseDebugger,
    Tab(Tab),
    TogglePanels,
    Dialog(Option<Dialog>),
    DismissProblem,
    /// Backs out of the innermost thing that is open.
    Escape,
}

#[derive(Debug, Clone)]
pub enum Effect {
    Request(Request),
    ChooseFile,
    SaveScreenshot,
    SaveCrops,
    Copy(String),
    CopyReport,
    SwitchTheme,
    Quit,
}

impl From<Effect> for Command {
    fn from(effect: Effect) -> Self {
        Self::Do(effect)
    }
}

impl From<Request> for Command {
    fn from(request: Request) -> Self {
        Self::Do(Effect::Request(request))
    }
}
