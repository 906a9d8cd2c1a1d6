//! The toolbar and the status bar.

use egui::{Align, ComboBox, Layout, ProgressBar, Response, RichText, Ui};
use hotpixel_overlays::{Capture, counted, grouped, printable};

use crate::state::{Command, Dialog, Effect, State};
use crate::theme::{self, Colors};
use crate::widgets::{self, Icon, caption, icon_button, logo, quiet_button};
use crate::{CameraMove, Request, Status};

pub fn toolbar_ui(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    ui.spacing_mut().interact_size.y = 24.0;
    let subject = state.capture().map_or(String::new(), |capture| printable(&capture.run.subject));
    widgets::row(
        ui,
        |ui| actions_ui(ui, state, commands),
        |ui| {
            logo::ui(ui, 6.0);
            ui.label(RichText::new("hotpixel").font(theme::bold(15.0)));
            ui.add_space(6.0);
            ui.weak(subject);
        },
    );
}

/// From right to left.
fn actions_ui(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let abilities = &state.abilities;
    let mut on_click =
        |response: Response, command: Command| commands.extend(response.clicked().then_some(command));
    on_click(icon_button(ui, Icon::Theme, "Light or dark (T)"), Effect::SwitchTheme.into());
    on_click(
        quiet_button(ui, "Keys", false).on_hover_text("List the keys (?)"),
        Command::Dialog(Some(Dialog::Keys)),
    );
    ui.separator();
    ui.add_enabled_ui(state.shown.is_some(), |ui| {
        let hint = "Save magnified crops of the failing clusters, with captions (Shift+S)";
        on_click(quiet_button(ui, "Crop sheet", false).on_hover_text(hint), Effect::SaveCrops.into());
        let hint = "Save the frame with its overlays and legend (S)";
        on_click(quiet_button(ui, "Screenshot", false).on_hover_text(hint), Effect::SaveScreenshot.into());
    });
    if abilities.open {
        let hint = "Open a scene, a capture or an image (Ctrl+O)";
        on_click(quiet_button(ui, "Open…", false).on_hover_text(hint), Effect::ChooseFile.into());
    }
    if abilities.edit_scene {
        ui.separator();
        let hint = "Drag a box to render only that (R, or Shift+drag)";
        on_click(
            quiet_button(ui, "Region", state.region_tool).on_hover_text(hint),
            Command::ToggleRegionTool,
        );
        let camera = chooser(ui, "Camera", &abilities.cameras, state.camera);
        commands.extend(camera.map(|index| Request::Camera(CameraMove::Choose(index)).into()));
    }
    let picture = chooser(ui, "Picture buffer", &abilities.pictures, Some(abilities.picture));
    commands.extend(picture.map(|index| Request::Picture(index).into()));
}

fn chooser(ui: &mut Ui, title: &str, names: &[String], current: Option<usize>) -> Option<usize> {
    if names.is_empty() {
        return None;
    }
    let name = current.and_then(|index| names.get(index)).map_or("moved".into(), |name| printable(name));
    let list = ComboBox::from_id_salt(title).selected_text(name).width(130.0).show_ui(ui, |ui| {
        let entries = names.iter().enumerate();
        entries
            .filter(|&(index, name)| ui.selectable_label(Some(index) == current, printable(name)).clicked())
            .last()
    });
    list.response.labelled_by(ui.weak(title).id);
    list.inner.flatten().map(|(index, _)| index)
}

pub fn status_ui(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    ui.spacing_mut().interact_size.y = 20.0;
    ui.spacing_mut().button_padding = egui::vec2(6.0, 1.0);
    let mut from_right = Vec::new();
    widgets::row(
        ui,
        |ui| navigation_ui(ui, state, &mut from_right),
        |ui| {
            progress_ui(ui, state, commands);
            if let Some(capture) = state.capture() {
                ui.label(caption(printable(&facts(capture).join("  ·  "))));
            }
        },
    );
    commands.append(&mut from_right);
}

fn progress_ui(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let (stage, progress) = match &state.status {
        Status::Idle => return,
        Status::Busy { stage, progress } => (printable(stage), *progress),
        Status::Paused => ("Paused".to_owned(), None),
        Status::Cancelled => ("Cancelled".to_owned(), None),
    };
    if state.abilities.pause {
        let is_busy = matches!(state.status, Status::Busy { .. });
        let (icon, name) = if is_busy { (Icon::Pause, "Pause") } else { (Icon::Play, "Resume") };
        commands.extend(icon_button(ui, icon, name).clicked().then_some(Command::TogglePause));
        if state.status != Status::Cancelled && icon_button(ui, Icon::Stop, "Cancel").clicked() {
            commands.push(Request::Cancel.into());
        }
    }
    ui.label(RichText::new(stage).small());
    if let Some([done, total]) = progress {
        let bar =
            ProgressBar::new(done as f32 / total.max(1) as f32).desired_width(110.0).desired_height(5.0);
        ui.add(bar.fill(Colors::of(ui).accent));
        ui.label(RichText::new(format!("{} / {}", grouped(done.into()), grouped(total.into()))).small());
    }
    ui.separator();
}

fn facts(capture: &Capture) -> Vec<String> {
    let run = &capture.run;
    let amount = |count: u64, noun| (count > 0).then(|| counted(count, noun));
    let launches =
        (run.samples == 0 && run.launches > 0).then(|| format!("launch {}", grouped(run.launches.into())));
    let facts = [
        (capture.pixel_count() > 0).then(|| format!("{} × {}", capture.width, capture.height)),
        amount(run.samples.into(), "sample"),
        launches,
        amount(run.triangles, "triangle"),
        (run.render_seconds > 0.0).then(|| format!("{:.2} s", run.render_seconds)),
        Some(run.backend.clone()).filter(|backend| !backend.is_empty()),
    ];
    facts.into_iter().flatten().collect()
}

/// From right to left.
fn navigation_ui(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let Some(shown) = state.shown.as_ref().filter(|shown| shown.order.capture.pixel_count() > 0) else {
        return;
    };
    for (text, hint, command) in
        [("1:1", "Actual size (Ctrl+0)", Command::ActualSize), ("Fit", "Fit (F)", Command::Fit)]
    {
        let button = quiet_button(ui, RichText::new(text).small(), false);
        commands.extend(button.on_hover_text(hint).clicked().then_some(command));
    }
    ui.allocate_ui_with_layout(egui::vec2(48.0, 20.0), Layout::right_to_left(Align::Center), |ui| {
        ui.take_available_width();
        ui.label(caption(format!("{:.0}%", 100.0 * state.viewport.magnification())));
    });

    let clusters = &shown.places.clusters;
    let count = clusters.len() as u64;
    let faint = count - clusters.partition_point(|cluster| !cluster.is_faint) as u64;
    if count > 0 {
        ui.separator();
        commands.extend(
            icon_button(ui, Icon::Next, "Next cluster (N)").clicked().then_some(Command::NextCluster),
        );
        let previous = icon_button(ui, Icon::Previous, "Previous cluster (Shift+N)");
        commands.extend(previous.clicked().then_some(Command::PreviousCluster));
        ui.label(caption(match state.cluster {
            Some(index) => format!("cluster {} of {}", index + 1, grouped(count)),
            None if faint > 0 => {
                format!("{} and {} faint", counted(count - faint, "cluster"), grouped(faint))
            }
            None => counted(count, "cluster"),
        }));
    }
}
