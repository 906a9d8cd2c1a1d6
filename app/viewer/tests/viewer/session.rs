//! A window, its source, and a user's hands.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::{
    Event, Key, Modifiers, MouseWheelSource, MouseWheelUnit, OutputCommand, PointerButton, Pos2, Rect,
    TouchPhase, pos2, vec2,
};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use egui_wgpu::RenderState;
use hotpixel_overlays::{Capture, View};
use hotpixel_viewer::{Abilities, Request, SourceEnd, Update, Viewer, connect};
use tempfile::TempDir;

pub const WINDOW_SIZE: [u32; 2] = [1280, 720];
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Session {
    pub harness: Harness<'static>,
    pub viewer: Rc<RefCell<Option<Viewer>>>,
    pub source: SourceEnd,
    pub folder: TempDir,
}

/// What a renderer can do.
pub fn renderer() -> Abilities {
    let cameras = vec!["Front".into(), "Top".into()];
    Abilities { open: true, edit_scene: true, pause: true, trace: true, cameras, ..Default::default() }
}

impl Session {
    pub fn empty(graphics: Option<RenderState>) -> Self {
        let (link, source) = connect();
        let folder = tempfile::tempdir().unwrap();
        let viewer = Rc::new(RefCell::new(None));
        let (to_make, to_draw, output) = (viewer.clone(), viewer.clone(), folder.path().join("out"));
        let harness = Harness::builder()
            .with_size(WINDOW_SIZE.map(|side| side as f32))
            .with_step_dt(0.05)
            .with_max_steps(40)
            .with_context_setup(move |ctx| {
                *to_make.borrow_mut() = Some(Viewer::new(ctx, graphics.as_ref(), link, output))
            })
            .build_ui(move |ui| to_draw.borrow_mut().as_mut().unwrap().ui(ui));
        Self { harness, viewer, source, folder }
    }

    pub fn of(capture: Capture) -> Self {
        let mut session = Self::empty(None);
        session.send(Update::Abilities(renderer()));
        session.show(capture);
        session
    }

    pub fn send(&mut self, update: Update) {
        self.source.updates.send(update);
        self.settle();
    }

    pub fn show(&mut self, capture: Capture) {
        self.send(Update::Capture(Arc::new(capture)));
    }

    /// Runs frames until the window and its threads have nothing left to do.
    pub fn settle(&mut self) {
        let deadline = Instant::now() + PATIENCE;
        self.harness.step();
        while !self.with_viewer(Viewer::is_settled) {
            assert!(Instant::now() < deadline, "the window never settled");
            std::thread::sleep(Duration::from_millis(2));
            self.harness.step();
        }
        self.harness.run();
    }

    fn with_viewer<T>(&self, read: fn(&Viewer) -> T) -> T {
        read(self.viewer.borrow().as_ref().unwrap())
    }

    pub fn view(&self) -> View {
        self.with_viewer(Viewer::view)
    }

    /// The names of the overlays that are drawn.
    pub fn drawn(&self) -> Vec<String> {
        self.view().overlays.iter().map(|overlay| overlay.name().to_owned()).collect()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.source.requests.try_iter().collect()
    }

    pub fn zoom(&self) -> f32 {
        self.with_viewer(Viewer::screen_from_image).scaling
    }

    /// Where the centre of a pixel is on screen.
    pub fn at(&self, [x, y]: [u32; 2]) -> Pos2 {
        self.with_viewer(Viewer::screen_from_image) * pos2(x as f32 + 0.5, y as f32 + 0.5)
    }

    pub fn canvas(&self) -> Rect {
        self.harness.get_by_label("Picture").rect()
    }

    /// Whether any text on screen contains this.
    pub fn says(&self, text: &str) -> bool {
        self.harness.query_all_by_label_contains(text).next().is_some()
    }

    pub fn press(&mut self, key: Key) {
        self.press_with(Modifiers::NONE, key);
    }

    pub fn press_with(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.settle();
    }

    pub fn click(&mut self, label: &str) {
        self.harness.get_by_label(label).click();
        self.settle();
    }

    pub fn set_opacity_to_half(&mut self) {
        self.harness.get_by_role_and_label(egui::Role::Slider, "Opacity").click();
        self.settle();
    }

    pub fn hover(&mut self, pixel: [u32; 2]) {
        self.harness.hover_at(self.at(pixel));
        self.settle();
    }

    /// Takes the pointer away afterwards, so that there is no tooltip.
    pub fn click_pixel(&mut self, pixel: [u32; 2]) {
        self.drag(PointerButton::Primary, Modifiers::NONE, [self.at(pixel); 2]);
    }

    pub fn drag(&mut self, button: PointerButton, modifiers: Modifiers, [from, to]: [Pos2; 2]) {
        let button = |pos, pressed| Event::PointerButton { pos, button, pressed, modifiers };
        let events = [
            Event::ModifiersChanged(modifiers),
            Event::PointerMoved(from),
            button(from, true),
            Event::PointerMoved(from.lerp(to, 0.5)),
            Event::PointerMoved(to),
            button(to, false),
            Event::ModifiersChanged(Modifiers::NONE),
            Event::PointerGone,
        ];
        events.into_iter().for_each(|event| self.harness.event(event));
        self.settle();
    }

    /// Positive is upward.
    pub fn turn_wheel(&mut self, at: Pos2, notches: f32) {
        self.harness.hover_at(at);
        self.harness.event(Event::MouseWheel {
            unit: MouseWheelUnit::Line,
            delta: vec2(0.0, notches),
            phase: TouchPhase::Move,
            source: MouseWheelSource::Wheel,
            modifiers: Modifiers::NONE,
        });
        self.settle();
    }

    /// Runs frames until one puts text on the clipboard.
    pub fn next_copy(&mut self) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            self.harness.step();
            if let [OutputCommand::CopyText(text)] = self.harness.output().platform_output.commands.as_slice()
            {
                return text.clone();
            }
            assert!(Instant::now() < deadline, "nothing was copied");
        }
    }

    /// Multiplies the zoom, about a pixel.
    pub fn pinch(&mut self, pixel: [u32; 2], factor: f32) {
        self.harness.hover_at(self.at(pixel));
        self.harness.event(Event::Zoom(factor));
        self.harness.event(Event::PointerGone);
        self.settle();
    }
}
