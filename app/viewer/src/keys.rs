//! The keyboard. One table both answers the keys and lists them.

use egui::text_selection::LabelSelectionState;
use egui::{Context, Event, Key, Modifiers};
use hotpixel_overlays::Scale;
use hotpixel_overlays::trace::Direction::{self, Backward, Forward};
use hotpixel_overlays::trace::Motion;

use crate::debugger::Step;
use crate::state::{Command, Dialog, Effect, State};

const EXPOSURE_STEP_STOPS: f32 = 0.5;
const DIGITS: [Key; 10] = [
    Key::Num1,
    Key::Num2,
    Key::Num3,
    Key::Num4,
    Key::Num5,
    Key::Num6,
    Key::Num7,
    Key::Num8,
    Key::Num9,
    Key::Num0,
];

const PLAIN: Modifiers = Modifiers::NONE;
const SHIFT: Modifiers = Modifiers::SHIFT;
const CTRL: Modifiers = Modifiers::COMMAND;

type Action = fn(&State) -> Option<Command>;

pub struct Binding {
    /// As the list shows them, alternatives apart by " / ".
    pub keys: &'static str,
    pub meaning: &'static str,
    /// Empty for the mouse, and for the keys that [`take_next`] answers itself.
    actions: &'static [(Modifiers, Key, Action)],
}

const fn bind(
    keys: &'static str,
    meaning: &'static str,
    actions: &'static [(Modifiers, Key, Action)],
) -> Binding {
    Binding { keys, meaning, actions }
}

pub const SECTIONS: [(&str, &[Binding]); 6] = [
    ("Overlays", OVERLAYS),
    ("Pixels", PIXELS),
    ("View", VIEW),
    ("Scene", SCENE),
    ("Files", FILES),
    ("Debugger", DEBUGGER),
];

const OVERLAYS: &[Binding] = &[
    bind("1 … 9 / 0", "Toggle an overlay; Alt for the next ten", &[]),
    bind("Shift+1 …", "Show one overlay alone", &[]),
    bind("O", "Overlays off and on", &[(PLAIN, Key::O, |_| Some(Command::ToggleOverlays))]),
    bind("L", "Linear or log scale", &[(PLAIN, Key::L, switch_scale)]),
];

const PIXELS: &[Binding] = &[
    bind("Click", "Pin a pixel", &[]),
    bind(
        "Arrows",
        "Nudge the pin",
        &[
            (PLAIN, Key::ArrowLeft, |_| Some(Command::Nudge([-1, 0]))),
            (PLAIN, Key::ArrowRight, |_| Some(Command::Nudge([1, 0]))),
            (PLAIN, Key::ArrowUp, |_| Some(Command::Nudge([0, -1]))),
            (PLAIN, Key::ArrowDown, |_| Some(Command::Nudge([0, 1]))),
        ],
    ),
    bind(
        "N / Shift+N",
        "Next and previous cluster",
        &[
            (PLAIN, Key::N, |_| Some(Command::NextCluster)),
            (SHIFT, Key::N, |_| Some(Command::PreviousCluster)),
        ],
    ),
    bind(
        "Ctrl+G",
        "Go to a pixel",
        &[(CTRL, Key::G, |_| Some(Command::Dialog(Some(Dialog::GoTo(String::new())))))],
    ),
    bind(
        "Enter / Double-click",
        "Debug the pixel",
        &[(PLAIN, Key::Enter, |state| state.pinned.map(Command::Debug))],
    ),
    bind("Ctrl+C", "Copy the pixel's values", &[]),
    bind("Esc", "Close, unpin, deselect", &[(PLAIN, Key::Escape, |_| Some(Command::Escape))]),
];

const VIEW: &[Binding] = &[
    bind("Wheel / Drag", "Zoom and pan", &[]),
    bind("F", "Fit", &[(PLAIN, Key::F, |_| Some(Command::Fit))]),
    bind("Ctrl+0", "Actual size", &[(CTRL, Key::Num0, |_| Some(Command::ActualSize))]),
    bind(
        "E / Shift+E",
        "Exposure up and down",
        &[
            (PLAIN, Key::E, |state| {
                Some(Command::SetExposure(state.look.exposure_stops + EXPOSURE_STEP_STOPS))
            }),
            (SHIFT, Key::E, |state| {
                Some(Command::SetExposure(state.look.exposure_stops - EXPOSURE_STEP_STOPS))
            }),
        ],
    ),
    bind("P", "Hide and show the panels", &[(PLAIN, Key::P, |_| Some(Command::TogglePanels))]),
    bind("T", "Light or dark", &[(PLAIN, Key::T, |_| Some(Effect::SwitchTheme.into()))]),
    bind("?", "This list", &[(PLAIN, Key::Questionmark, list_keys), (SHIFT, Key::Questionmark, list_keys)]),
];

const SCENE: &[Binding] = &[
    bind("Right-drag", "Orbit", &[]),
    bind("Shift+Right-drag", "Slide the camera", &[]),
    bind("Ctrl+Right-drag", "Move it closer or further", &[]),
    bind("Shift+Drag / R", "Render only a region", &[(PLAIN, Key::R, |_| Some(Command::ToggleRegionTool))]),
    bind(
        "Shift+R",
        "Render the whole frame",
        &[(SHIFT, Key::R, |state| state.region.and(Some(Command::ClearRegion)))],
    ),
    bind("Space", "Pause and resume", &[(PLAIN, Key::Space, |_| Some(Command::TogglePause))]),
];

const FILES: &[Binding] = &[
    bind(
        "Ctrl+O",
        "Open; or drop a file",
        &[(CTRL, Key::O, |state| state.abilities.open.then(|| Effect::ChooseFile.into()))],
    ),
    bind("S", "Save the annotated frame", &[(PLAIN, Key::S, |_| Some(Effect::SaveScreenshot.into()))]),
    bind("Shift+S", "Save a sheet of crops", &[(SHIFT, Key::S, |_| Some(Effect::SaveCrops.into()))]),
    bind("Ctrl+Q", "Quit", &[(CTRL, Key::Q, |_| Some(Effect::Quit.into()))]),
];

const DEBUGGER: &[Binding] = &[
    bind(
        "F10 / .",
        "Step over",
        &[
            (PLAIN, Key::F10, |_| step(Motion::Over, Forward)),
            (PLAIN, Key::Period, |_| step(Motion::Over, Forward)),
        ],
    ),
    bind(
        "F11 / Shift+F11",
        "Step into and out",
        &[
            (PLAIN, Key::F11, |_| step(Motion::Into, Forward)),
            (SHIFT, Key::F11, |_| step(Motion::Out, Forward)),
        ],
    ),
    bind(
        "Ctrl+F10 / ,",
        "Step back, over",
        &[
            (CTRL, Key::F10, |_| step(Motion::Over, Backward)),
            (PLAIN, Key::Comma, |_| step(Motion::Over, Backward)),
        ],
    ),
    bind(
        "Ctrl+F11",
        "Step back, into; with Shift, out",
        &[
            (CTRL, Key::F11, |_| step(Motion::Into, Backward)),
            (CTRL.plus(SHIFT), Key::F11, |_| step(Motion::Out, Backward)),
        ],
    ),
    bind("F5", "To the fault", &[(PLAIN, Key::F5, |_| Some(Command::Step(Step::Seek(Motion::ToFault))))]),
    bind("F9", "To where a bad value was made", &[(PLAIN, Key::F9, |_| Some(Command::Step(Step::ToOrigin)))]),
    bind(
        "F6",
        "To your own code",
        &[(PLAIN, Key::F6, |_| Some(Command::Step(Step::Seek(Motion::ToUsersCode))))],
    ),
];

fn step(motion: Motion, direction: Direction) -> Option<Command> {
    Some(Command::Step(Step::Move(motion, direction)))
}

fn switch_scale(state: &State) -> Option<Command> {
    Some(Command::SetScale(if state.look.scale == Scale::Log { Scale::Linear } else { Scale::Log }))
}

fn list_keys(state: &State) -> Option<Command> {
    Some(Command::Dialog(state.dialog.is_none().then_some(Dialog::Keys)))
}

/// The key of the overlay at `index` in key order.
pub fn overlay_key(index: usize) -> Option<String> {
    let prefix = ["", "Alt+"].get(index / DIGITS.len())?;
    Some(format!("{prefix}{}", DIGITS[index % DIGITS.len()].symbol_or_name()))
}

/// Takes the first event that means something out of the input. Keys are answered one at a time, since
/// each must see the state that the one before it left.
pub fn take_next(ctx: &Context, state: &State) -> Option<Command> {
    let is_typing = matches!(state.dialog, Some(Dialog::GoTo(_))) || ctx.egui_wants_keyboard_input();
    if is_typing || egui::Popup::is_any_open(ctx) {
        return None;
    }
    let is_text_selected = ctx.plugin::<LabelSelectionState>().lock().has_selection();
    let answer = |event: &Event| match event {
        Event::Copy if !is_text_selected => copy_pixel(state),
        Event::Key { repeat: true, .. } => answer_key(event, state).filter(repeats),
        event => answer_key(event, state),
    };
    ctx.input_mut(|input| {
        let mut events = input.events.iter().enumerate();
        let (index, command) = events.find_map(|(index, event)| Some((index, answer(event)?)))?;
        input.events.remove(index);
        Some(command)
    })
}

/// A key that is held down must not save a hundred screenshots.
fn repeats(command: &Command) -> bool {
    matches!(
        command,
        Command::Nudge(_)
            | Command::SetExposure(_)
            | Command::NextCluster
            | Command::PreviousCluster
            | Command::Step(_)
    )
}

fn answer_key(event: &Event, state: &State) -> Option<Command> {
    let &Event::Key { key, physical_key, modifiers, pressed: true, .. } = event else {
        return None;
    };
    let mut actions = SECTIONS.iter().flat_map(|(_, bindings)| *bindings).flat_map(|binding| binding.actions);
    if let Some((.., action)) =
        actions.find(|(wanted, bound, _)| *bound == key && modifiers.matches_exact(*wanted))
    {
        return action(state);
    }
    // By position, since Shift makes other characters of the digits, and on some layouts is needed for them.
    let digit = DIGITS
        .iter()
        .position(|&digit| digit == physical_key.unwrap_or(key))
        .filter(|_| !modifiers.command)?;
    let overlay = state.overlays().get(digit + if modifiers.alt { DIGITS.len() } else { 0 })?.clone();
    Some(if modifiers.shift { Command::Solo(overlay) } else { Command::Toggle(overlay) })
}

fn copy_pixel(state: &State) -> Option<Command> {
    let pixel = state.pinned.or(state.hovered)?;
    Some(Effect::Copy(state.capture()?.pixel(pixel)?.to_string()).into())
}
