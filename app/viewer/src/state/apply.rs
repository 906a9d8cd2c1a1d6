//! The one place where state changes.

use std::collections::BTreeSet;

use egui::{Rect, vec2};
use hotpixel_overlays::{Overlay, View};

use super::{Command, Effect, MAX_EXPOSURE_STOPS, Replay, State, Toast};
use crate::debugger::Debugger;
use crate::prepare::{Focus, Prepared};
use crate::viewport::{rect_of_cluster, rect_of_pixel};
use crate::{Abilities, CameraMove, Request, Status, Update};

const TOAST_SECONDS: f64 = 5.0;
const ERROR_TOAST_SECONDS: f64 = 12.0;

impl State {
    pub fn apply(&mut self, command: Command) -> Option<Effect> {
        match command {
            Command::Tick(now_seconds) => self.tick(now_seconds),
            Command::Receive(update) => self.receive(update),
            Command::Show(prepared) => self.show(prepared),
            Command::Tell(message) => self.tell(message),
            Command::Do(Effect::Request(request)) => return self.request(request),
            Command::Do(effect) => return Some(effect),

            Command::Toggle(overlay) => {
                let is_on = self.is_on(&overlay) && !self.overlays_off;
                self.switch(overlay, !is_on);
            }
            Command::Solo(overlay) => self.solo(&overlay),
            Command::ToggleOverlays => self.overlays_off ^= true,
            Command::SetScale(scale) => self.look.scale = scale,
            Command::SetOpacity(opacity) => self.look.opacity = opacity,
            Command::SetExposure(stops) => {
                self.look.exposure_stops = stops.clamp(-MAX_EXPOSURE_STOPS, MAX_EXPOSURE_STOPS);
            }
            Command::Focus(focus) => self.set_focus(focus),
            Command::GroupBy(group_by) => self.group_by = group_by,
            Command::StackFrame(index) => self.stack_frame = index,

            Command::Layout { canvas, pixels_per_point } => self.lay_out(canvas, pixels_per_point),
            Command::Pan(on_screen) => self.viewport.pan(on_screen),
            Command::Zoom { anchor, factor } => self.viewport.zoom_about(anchor, factor),
            Command::Fit => self.viewport.fit(),
            Command::ActualSize => self.viewport.show_actual_size(),
            Command::NextCluster => {
                self.fly_to_cluster(|current, count| current.map_or(0, |index| index + 1) % count)
            }
            Command::PreviousCluster => {
                self.fly_to_cluster(|current, count| (current.unwrap_or(0) + count - 1) % count)
            }
            Command::Hover(pixel) => self.hovered = pixel,
            Command::Pin(pixel) => self.pin(pixel),
            Command::Nudge(step) => self.nudge(step),
            Command::GoTo(pixel) => self.go_to(pixel, rect_of_pixel(pixel)),

            Command::ToggleRegionTool => self.region_tool = !self.region_tool && self.abilities.edit_scene,
            Command::DragRegion(on_screen) => self.dragged_region = Some(on_screen),
            Command::DropRegion => {
                self.region_tool = false;
                let region = self.viewport.pixels_in(self.dragged_region.take()?)?;
                return self.request(Request::Region(Some(region)));
            }
            Command::ClearRegion => return self.request(Request::Region(None)),
            Command::SetVisible(objects, is_visible) => {
                let objects = BTreeSet::from_iter(objects);
                let hidden = if is_visible { &self.hidden - &objects } else { &self.hidden | &objects };
                return self.request(Request::Hide(hidden));
            }
            Command::ShowAlone(objects) => {
                let all = BTreeSet::from_iter(0..self.capture()?.objects.len() as u32);
                return self.request(Request::Hide(&all - &BTreeSet::from_iter(objects)));
            }
            Command::ShowAllObjects => return self.request(Request::Hide(BTreeSet::new())),
            Command::TogglePause => match self.status {
                Status::Busy { .. } => return self.request(Request::Pause),
                Status::Paused | Status::Cancelled => return self.request(Request::Resume),
                Status::Idle => {}
            },

            Command::Debug(pixel) => return self.debug(pixel),
            Command::Step(step) => {
                if let Some(Replay::Open(debugger)) = &mut self.replay {
                    debugger.apply(step);
                }
            }
            Command::CloseDebugger => self.replay = None,
            Command::Tab(tab) => self.tab = tab,
            Command::TogglePanels => self.panels_off ^= true,
            Command::Dialog(dialog) => self.dialog = dialog,
            Command::DismissProblem => self.problem = None,
            Command::Escape => self.escape(),
        }
        None
    }

    fn tick(&mut self, now_seconds: f64) {
        self.viewport.advance((now_seconds - self.now_seconds) as f32);
        self.now_seconds = now_seconds;
        self.toast.take_if(|toast| toast.until_seconds <= now_seconds);
    }

    /// A pin that was in view stays in view when the debugger, or a smaller window, takes room from the picture.
    fn lay_out(&mut self, canvas: Rect, pixels_per_point: f32) {
        let viewport = &mut self.viewport;
        let may_lose_pin = viewport.canvas != canvas && !viewport.is_flying();
        let is_in_view = |pin: &Rect| viewport.canvas.intersects(viewport.screen_from_image() * *pin);
        let pin = self.pinned.map(rect_of_pixel).filter(|pin| may_lose_pin && is_in_view(pin));
        (viewport.canvas, viewport.pixels_per_point) = (canvas, pixels_per_point);
        if let Some(pin) = pin {
            viewport.reveal(pin);
        }
    }

    fn tell(&mut self, message: Result<String, String>) {
        let seconds = if message.is_ok() { TOAST_SECONDS } else { ERROR_TOAST_SECONDS };
        self.toast = Some(Toast { message, until_seconds: self.now_seconds + seconds });
    }

    fn receive(&mut self, update: Update) {
        match update {
            Update::Opened => self.forget_file(),
            Update::Abilities(abilities) => self.set_abilities(abilities),
            Update::Capture(capture) => {
                if self.focus.selection(&capture).is_none() {
                    self.set_focus(Focus::All);
                }
                self.has_had_source |= !capture.findings.faults.is_empty() && !capture.is_image();
                self.newest = Some(capture);
            }
            Update::Status(status) => self.status = status,
            Update::Problem(problem) => self.problem = problem,
            Update::Trace(answer) => {
                // The user may have closed the debugger, or asked for another pixel, in the meantime.
                let Some(Replay::Waiting(pixel)) = self.replay else { return };
                match answer {
                    Ok(trace) if trace.pixel == pixel => {
                        self.replay = Some(Replay::Open(Debugger::new(trace)))
                    }
                    Ok(_) => {}
                    Err(message) => self.replay = Some(Replay::Failed(message)),
                }
            }
        }
    }

    /// A reload repeats how things stood at the start, which must not undo what the user has done since.
    fn set_abilities(&mut self, new: Abilities) {
        let old = &self.abilities;
        if (&new.cameras, new.camera) != (&old.cameras, old.camera) {
            self.camera = Some(new.camera);
        }
        if new.region != old.region {
            self.region = new.region;
        }
        if new.hidden != old.hidden {
            self.hidden.clone_from(&new.hidden);
        }
        self.abilities = new;
    }

    /// Keeps the picture until the next one comes, and the user's taste in scale and layout.
    fn forget_file(&mut self) {
        let old = std::mem::take(self);
        *self = Self {
            shown: old.shown,
            newest: old.newest,
            status: old.status,
            abilities: Abilities { open: old.abilities.open, ..Default::default() },
            look: View { exposure_stops: 0.0, ..old.look },
            group_by: old.group_by,
            panels_off: old.panels_off,
            viewport: old.viewport,
            now_seconds: old.now_seconds,
            ..Self::default()
        };
        self.viewport.reset();
    }

    fn show(&mut self, prepared: Prepared) {
        let capture = &prepared.order.capture;
        let size = vec2(capture.width as f32, capture.height as f32);
        if size != self.viewport.image_size {
            self.viewport.image_size = size;
            self.viewport.reset();
            self.pinned.take_if(|pixel| !capture.contains(*pixel));
        }
        self.cluster.take_if(|index| *index >= prepared.places.clusters.len());

        self.shown = Some(prepared);
    }

    /// Notes what the request will change, and passes it on if the source can answer it.
    fn request(&mut self, request: Request) -> Option<Effect> {
        let is_answered = match request {
            Request::Open(_) => self.abilities.open,
            Request::Camera(_) | Request::Region(_) | Request::Hide(_) => self.abilities.edit_scene,
            Request::Pause | Request::Resume | Request::Cancel => self.abilities.pause,
            Request::Trace { .. } => self.abilities.trace,
            Request::Picture(index) => index < self.abilities.pictures.len(),
        };
        match &request {
            Request::Open(_) if !is_answered => {
                self.tell(Err("This window is busy with its application. Open the file in another.".into()));
            }
            _ if !is_answered => {}
            Request::Camera(movement) => {
                self.camera = if let CameraMove::Choose(index) = movement { Some(*index) } else { None };
                self.replay = None;
            }
            Request::Region(region) => self.region = *region,
            Request::Hide(hidden) => self.hidden.clone_from(hidden),
            Request::Trace { pixel, .. } => self.replay = Some(Replay::Waiting(*pixel)),
            Request::Picture(index) => self.abilities.picture = *index,
            Request::Open(_) | Request::Pause | Request::Resume | Request::Cancel => {}
        }
        is_answered.then_some(Effect::Request(request))
    }

    fn switch(&mut self, overlay: Overlay, is_on: bool) {
        self.switched.insert(overlay, is_on);
        self.overlays_off = false;
    }

    fn solo(&mut self, chosen: &Overlay) {
        let alone = self.overlays().iter().map(|overlay| (overlay.clone(), overlay == chosen));
        let was_alone = alone.clone().all(|(overlay, is_on)| self.is_on(&overlay) == is_on);
        self.switched = if was_alone { Default::default() } else { alone.collect() };
        self.overlays_off = false;
    }

    fn set_focus(&mut self, focus: Focus) {
        if let Focus::Fault(kind, _) = focus {
            self.switch(Overlay::Fault(kind), true);
        }
        (self.focus, self.cluster, self.stack_frame) = (focus, None, 0);
    }

    fn pin(&mut self, pixel: Option<[u32; 2]>) {
        let explained = self.explained_fault();
        self.pinned = pixel;
        if self.explained_fault() != explained {
            self.stack_frame = 0;
        }
    }

    fn nudge(&mut self, [right, down]: [i32; 2]) {
        let Some([x, y]) = self.pinned.or(self.hovered) else { return };
        let pixel = [x.saturating_add_signed(right), y.saturating_add_signed(down)];
        if self.capture().is_some_and(|capture| capture.contains(pixel)) {
            self.pin(Some(pixel));
            self.viewport.reveal(rect_of_pixel(pixel));
        }
    }

    fn go_to(&mut self, pixel: [u32; 2], surroundings: Rect) {
        self.pin(Some(pixel));
        self.viewport.fly_to(surroundings);
        self.dialog = None;
    }

    /// Steps on, by `next` of the present index and the count, to a cluster whose overlay is on.
    fn fly_to_cluster(&mut self, next: fn(Option<usize>, usize) -> usize) {
        let Some(shown) = &self.shown else { return };
        let (clusters, mut current) = (&shown.places.clusters, self.cluster);
        let mut candidates = clusters.iter().map(|_| {
            let index = next(current, clusters.len());
            current = Some(index);
            (index, clusters[index])
        });
        match candidates.find(|(_, cluster)| self.is_on(&shown.order.capture.overlay_of(cluster))) {
            Some((index, cluster)) => {
                (self.cluster, self.stack_frame) = (Some(index), 0);
                self.go_to(cluster.hottest, rect_of_cluster(&cluster));
            }
            None => self.tell(Ok("No failing pixels are shown".into())),
        }
    }

    /// With a fault selected, the sample to replay is the one in which that fault struck.
    fn debug(&mut self, pixel: [u32; 2]) -> Option<Effect> {
        self.pin(Some(pixel));
        if !self.abilities.trace {
            match self.saved_trace(pixel).cloned() {
                Some(trace) => self.replay = Some(Replay::Open(Debugger::new(trace))),
                None => self
                    .tell(Err("No trace of this pixel was recorded, and it can't be replayed here".into())),
            }
            return None;
        }
        let capture = self.capture()?;
        let faults = capture.pixel(pixel)?.faults;
        let selected =
            faults.iter().find(|here| self.focus.is_on(&capture.findings.faults[here.fault as usize]));
        self.request(Request::Trace { pixel, sample: selected.and_then(|here| here.sample) })
    }

    fn escape(&mut self) {
        let closed_something = self.dialog.take().is_some()
            || self.dragged_region.take().is_some()
            || std::mem::take(&mut self.region_tool)
            || self.problem.take().is_some()
            || self.replay.take().is_some()
            || self.pinned.take().is_some();
        if !closed_something {
            self.set_focus(Focus::All);
        }
    }
}
