//! Hiding objects and materials, and showing them alone.

use std::borrow::Cow;

use egui::{Checkbox, ScrollArea, Ui};
use hotpixel_overlays::printable;

use crate::prepare::Prepared;
use crate::state::{Command, State};
use crate::widgets::{self, caption, quiet_button};

pub fn objects_ui(ui: &mut Ui, state: &State, shown: &Prepared, commands: &mut Vec<Command>) {
    let capture = &shown.order.capture;
    list_ui(ui, state, capture.objects.len(), |id| (capture.object_name(id), vec![id].into()), commands);
}

pub fn materials_ui(ui: &mut Ui, state: &State, shown: &Prepared, commands: &mut Vec<Command>) {
    let objects = &shown.digest.material_objects;
    let entry = |id: u32| (shown.order.capture.material_name(id), objects[id as usize].as_slice().into());
    list_ui(ui, state, objects.len(), entry, commands);
}

/// `entry` gives the name and the objects of a row. Only the rows in view are asked for.
fn list_ui<'a>(
    ui: &mut Ui,
    state: &State,
    count: usize,
    entry: impl Fn(u32) -> (String, Cow<'a, [u32]>),
    commands: &mut Vec<Command>,
) {
    ui.spacing_mut().item_spacing.y = 0.0;
    let list = ScrollArea::vertical().id_salt(state.tab as u8).auto_shrink(false);
    list.show_rows(ui, ui.spacing().interact_size.y, count, |ui, rows| {
        for id in rows {
            let (name, objects) = entry(id as u32);
            let name = printable(&name);
            let mut is_visible = !objects.iter().all(|object| state.hidden.contains(object));
            let is_mixed = is_visible
                && !state.hidden.is_empty()
                && objects.iter().any(|object| state.hidden.contains(object));
            let (mut solo, mut toggle) = (false, false);
            ui.add_enabled_ui(!objects.is_empty(), |ui| {
                widgets::row(
                    ui,
                    |ui| {
                        solo = quiet_button(ui, caption("alone"), false)
                            .accessible_name(format!("Show {name} alone"))
                            .clicked()
                    },
                    |ui| {
                        toggle =
                            ui.add(Checkbox::new(&mut is_visible, &name).indeterminate(is_mixed)).clicked()
                    },
                );
            });
            commands.extend(solo.then(|| Command::ShowAlone(objects.to_vec())));
            commands.extend(toggle.then(|| Command::SetVisible(objects.to_vec(), is_visible)));
        }
    });
}
