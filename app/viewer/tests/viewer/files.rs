//! Opening files, and saving screenshots.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Key, Modifiers};
use hotpixel_overlays::{Capture, Selection, write_outputs};
use hotpixel_viewer::{Request, Status, Update};

use crate::captures::garage;
use crate::session::Session;

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        Err("the window must not read files".into())
    }
}

#[test]
fn a_dropped_file_is_opened_and_the_view_starts_afresh_only_once_it_has_loaded() {
    let mut session = Session::of(garage());
    let fitted_zoom = session.zoom();
    session.click("nan at shade.cu:6");
    session.pinch([10, 10], 4.0);
    session.harness.input_mut().dropped_files.push(Arc::new(Dropped("my scene.GLB".into())));
    session.settle();
    assert_eq!(session.requests(), [Request::Open("my scene.GLB".into())]);
    assert_eq!(session.view().selection, Selection::Fault(0));

    session.send(Update::Opened);
    session.show(garage());
    assert_eq!((session.view().selection, session.zoom()), (Selection::All, fitted_zoom));
}

#[test]
fn before_the_first_picture_the_window_says_what_it_waits_for_and_takes_every_key() {
    let mut session = Session::empty(None);
    session.send(Update::Status(Status::Busy { stage: "Loading garage.gltf".into(), progress: None }));
    for &key in Key::ALL {
        session.press(key);
    }
    assert!(session.says("Loading garage.gltf…"));
}

#[test]
fn screenshots_and_crop_sheets_never_overwrite() {
    let mut session = Session::of(garage());
    for modifiers in [Modifiers::NONE, Modifiers::NONE, Modifiers::SHIFT, Modifiers::SHIFT] {
        session.press_with(modifiers, Key::S);
    }
    let saved = fs::read_dir(session.folder.path().join("out")).unwrap();
    let files: Vec<_> = saved.map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect();
    assert_eq!(files.len(), 4);
    assert!(files.iter().all(|bytes| bytes.starts_with(b"\x89PNG")));
    assert_eq!(files.iter().filter(|bytes| **bytes == files[0]).count(), 2);
    assert!(session.says("Saved"));
}

#[test]
fn a_screenshot_that_cannot_be_written_says_why() {
    let mut session = Session::of(garage());
    let in_the_way = session.folder.path().join("out");
    fs::write(&in_the_way, "a file").unwrap();
    session.click("Screenshot");
    assert!(session.says(in_the_way.to_str().unwrap()) && !session.says("Saved"));
    assert_eq!(fs::read_to_string(in_the_way).unwrap(), "a file");
}

#[test]
fn a_reopened_capture_has_its_overlays_tooltips_and_source() {
    let mut session = Session::empty(None);
    write_outputs(&garage(), session.folder.path()).unwrap();
    session.show(Capture::open(&session.folder.path().join("capture.exr")).unwrap());
    session.hover([62, 40]);
    assert_eq!(session.drawn(), ["nan", "inf", "out_of_bounds"]);
    assert!(session.says("Wheel, primitive 12, sample 2") && session.says("float angle = acosf(cosine);"));
}

#[test]
fn holding_s_saves_one_screenshot() {
    let mut session = Session::of(garage());
    (0..5).for_each(|_| session.harness.key_down(Key::S));
    session.settle();
    assert_eq!(fs::read_dir(session.folder.path().join("out")).unwrap().count(), 1);
}
