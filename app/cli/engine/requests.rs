//! What each of the window's requests changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Context;
use hotpixel_viewer::{CameraMove, Request, Status, Update};

use super::Engine;
use crate::options::{Framing, Pick};
use crate::pose;

impl Engine {
    pub(super) fn serve(&mut self, request: Request) {
        match request {
            Request::Open(path) => self.start_loading(Some(path)),
            Request::Camera(gesture) => self.move_camera(gesture).unwrap_or_default(),
            Request::Region(region) => {
                self.options.region = region;
                self.note_edit();
            }
            Request::Hide(objects) => self.hide(&objects),
            Request::Pause => self.halt = Some(Status::Paused),
            Request::Cancel => (self.loading, self.halt) = (None, Some(Status::Cancelled)),
            Request::Resume => self.resume(),
            Request::Trace { pixel, sample } => self.wanted_trace = Some((pixel, sample)),
            Request::Picture(_) => {}
        }
    }

    /// An edit asks for its picture, so it also ends a pause.
    fn note_edit(&mut self) {
        (self.are_settings_stale, self.halt) = (true, None);
    }

    /// After a cancel or a failure, what is on show may be older than its files.
    fn resume(&mut self) {
        let was_cancelled = self.halt.take() == Some(Status::Cancelled);
        if was_cancelled && self.loading.is_none() {
            self.start_loading(None);
        }
    }

    /// `None` if the camera stays where it is.
    fn move_camera(&mut self, gesture: CameraMove) -> Option<()> {
        let renderer = self.renderer.as_ref()?;
        let scene = renderer.scene();
        if self.options.region.is_some() {
            // Another camera may ask for another shape of frame, which the region could fall outside.
            self.options.size = Some(renderer.settings().size);
        }
        let (camera, eye, target) = if let CameraMove::Choose(index) = gesture {
            ((1..scene.cameras.len()).contains(&index).then_some(Pick::Id(index as u32)), None, None)
        } else {
            let (_, camera) = self.options.frame(scene).ok()?;
            let (eye, target) = pose::after(&pose::moved(camera, &self.options.framing).ok()?, gesture)?;
            (self.options.framing.camera.clone(), Some(eye.into()), Some(target.into()))
        };
        self.options.framing = Framing { camera, eye, target, ..std::mem::take(&mut self.options.framing) };
        self.note_edit();
        Some(())
    }

    /// As `--hide` or as `--solo`, whichever makes the shorter command.
    fn hide(&mut self, hidden: &BTreeSet<u32>) {
        let Some(renderer) = &self.renderer else { return };
        let objects = 0..renderer.scene().instances.len() as u32;
        let (hide, solo): (Vec<_>, Vec<_>) = objects.partition(|id| hidden.contains(id));
        let picks = |ids: Vec<u32>| ids.into_iter().map(Pick::Id).collect();
        let (hide, solo) = if (1..hide.len()).contains(&solo.len()) {
            (Vec::new(), picks(solo))
        } else {
            (picks(hide), Vec::new())
        };
        let Framing { camera, eye, target, .. } = std::mem::take(&mut self.options.framing);
        self.options.framing = Framing { camera, eye, target, hide, solo, ..Framing::default() };
        self.note_edit();
    }

    pub(super) fn trace(&mut self, pixel: [u32; 2], sample: Option<u32>) {
        let frame = self.renderer.as_mut().zip(self.shown.as_ref()).context("there is no scene to replay");
        let trace = frame.and_then(|(renderer, capture)| self.tracer.trace(renderer, capture, pixel, sample));
        (self.send)(Update::Trace(trace.map(Arc::new).map_err(|error| format!("{error:#}"))));
    }
}
