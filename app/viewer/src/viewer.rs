//! One frame of the window: take in news, answer keys, draw the panels, and carry out what they asked for.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, channel};

use egui::emath::TSTransform;
use egui::{CentralPanel, Context, Frame, Ui, ViewportCommand};
use egui_wgpu::RenderState;
use hotpixel_overlays::{View, printable};

use crate::effects::Effects;
use crate::gpu::Gpu;
use crate::prepare::Preparer;
use crate::state::{Command, State};
use crate::theme::{self, Colors};
use crate::{Request, Update, WindowEnd, canvas, keys, panels};

/// The contents of the window. [`show`](crate::show) gives it a native one; tests give it none.
pub struct Viewer {
    state: State,
    updates: Receiver<Update>,
    /// What the window's own threads have finished.
    results: Receiver<Command>,
    preparer: Preparer,
    effects: Effects,
    title: String,
}

impl Viewer {
    /// Call it before the first frame. With no `graphics`, all is drawn but the picture and its overlays.
    pub fn new(
        ctx: &Context,
        graphics: Option<&RenderState>,
        link: WindowEnd,
        output_folder: PathBuf,
    ) -> Self {
        theme::install(ctx);
        link.window.get_or_init(|| ctx.clone());
        let (sender, results) = channel();
        let effects = Effects::new(ctx.clone(), link.requests, sender, output_folder);
        let gpu = graphics.map(|graphics| {
            let courier = effects.courier();
            Gpu::new(graphics, Box::new(move |message| courier.send(Command::Tell(Err(message)))))
        });
        let courier = effects.courier();
        let preparer = Preparer::new(gpu, move |prepared| courier.send(Command::Show(prepared)));
        let (state, title) = Default::default();
        Self { state, updates: link.updates, results, preparer, effects, title }
    }

    pub fn ui(&mut self, ui: &mut Ui) {
        let ctx = &ui.ctx().clone();
        self.receive(ctx);
        while let Some(command) = keys::take_next(ctx, &self.state) {
            self.apply(command);
        }
        if let Some(path) =
            ctx.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned()))
        {
            self.apply(Request::Open(path).into());
        }

        let mut commands = Vec::new();
        panels::ui(ui, &self.state, &mut commands);
        CentralPanel::no_frame().frame(Frame::new().fill(Colors::of(ui).canvas)).show(ui, |ui| {
            // Pans and zooms take effect before the picture is drawn, so that it stays under the pointer.
            let mut gestures = Vec::new();
            let response = canvas::interact(ui, &self.state, &mut gestures);
            gestures.into_iter().for_each(|command| self.apply(command));
            let pointer = response.hover_pos().filter(|_| !response.dragged());
            let hovered = pointer.and_then(|pointer| canvas::pixel_under(&self.state, pointer));
            self.apply(Command::Hover(hovered));
            canvas::ui(ui, &self.state, &response, &mut commands);
        });
        panels::dialogs::ui(ctx, &self.state, &mut commands);

        if !commands.is_empty() || self.state.viewport.is_flying() {
            ctx.request_repaint();
        }
        commands.into_iter().for_each(|command| self.apply(command));
        if let Some(order) = self.state.order() {
            self.preparer.place(order);
        }
        self.set_title(ctx);
    }

    /// The overlays on screen, and how they are coloured.
    pub fn view(&self) -> View {
        self.state.view()
    }

    /// From image pixels to egui's points.
    pub fn screen_from_image(&self) -> TSTransform {
        self.state.viewport.screen_from_image()
    }

    /// Whether the screen has caught up with all that was asked, and no file is being written.
    pub fn is_settled(&self) -> bool {
        let shown = self.state.shown.as_ref().map(|shown| &shown.order);
        shown == self.state.order().as_ref() && !self.state.viewport.is_flying() && self.effects.is_idle()
    }

    pub(crate) fn receive(&mut self, ctx: &Context) {
        self.apply(Command::Tick(ctx.input(|input| input.time)));
        let news = self.results.try_iter().chain(self.updates.try_iter().map(Command::Receive));
        for command in news.collect::<Vec<_>>() {
            self.apply(command);
        }
    }

    fn apply(&mut self, command: Command) {
        if let Some(effect) = self.state.apply(command) {
            self.effects.carry_out(effect, &self.state);
        }
    }

    fn set_title(&mut self, ctx: &Context) {
        let title = match self.state.capture().map(|capture| printable(&capture.run.subject)) {
            Some(subject) if !subject.is_empty() => format!("{subject} - hotpixel"),
            _ => "hotpixel".to_owned(),
        };
        if title != self.title {
            ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}
