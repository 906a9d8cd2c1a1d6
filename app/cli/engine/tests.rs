//! The engine, driven as the window drives it.

use std::fs;
use std::path::Path;
use std::thread::JoinHandle;

use clap::Parser;
use hotpixel_overlays::Kind;
use hotpixel_viewer::{CameraMove, Problem};
use tempfile::TempDir;

use super::*;

/// Only so that a broken engine fails its test instead of hanging it.
const GIVE_UP: Duration = Duration::from_secs(120);

const HEALTHY_SHADER: &str = "#include \"hotpixel.cuh\"
__device__ void shade(const Hit& hit, Surface& surface) {
    surface.emission = make_float3(hit.uv.x, hit.uv.y, 0.5f);
}";

fn bug(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/bugs").join(name)
}

fn options(words: impl IntoIterator<Item = String>) -> Render {
    let arguments = crate::Arguments::parse_from(words);
    match arguments.command {
        Some(crate::Command::Render(render)) => render.options,
        _ => arguments.view.options,
    }
}

/// Stands where the window would. Its scene and shader are copies, for tests to save over.
struct Window {
    folder: TempDir,
    requests: Sender<Request>,
    updates: Receiver<Update>,
    engine: JoinHandle<Result<Option<Arc<Capture>>>>,
}

impl Window {
    fn open(scene: &str, shader: Option<&str>, samples: u32) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut options = options(["hotpixel", "--size", "32x32", "--backend", "cpu"].map(String::from));
        fs::copy(bug(scene), options.scene.insert(folder.path().join("scene.gltf"))).unwrap();
        if let Some(source) = shader {
            fs::write(options.shader.insert(folder.path().join("shader.cu")), source).unwrap();
        }
        options.spp = Some(samples);
        let ((requests, requested), (send, updates)) = (channel(), channel());
        let engine = Engine::new(options, requested, move |update| drop(send.send(update)));
        Self { folder, requests, updates, engine: std::thread::spawn(move || engine.run()) }
    }

    fn ask(&self, request: Request) {
        self.requests.send(request).unwrap();
    }

    /// As editors do it: by renaming a new file over the old.
    fn save(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join("new"), contents).unwrap();
        fs::rename(self.folder.path().join("new"), self.folder.path().join(name)).unwrap();
    }

    fn wait<T>(&self, mut pick: impl FnMut(Update) -> Option<T>) -> T {
        loop {
            if let Some(found) = pick(self.updates.recv_timeout(GIVE_UP).unwrap()) {
                return found;
            }
        }
    }

    fn capture(&self, is_wanted: impl Fn(&Capture) -> bool) -> Arc<Capture> {
        self.wait(|update| match update {
            Update::Capture(capture) => is_wanted(&capture).then_some(capture),
            Update::Problem(Some(problem)) => panic!("{problem:?}"),
            _ => None,
        })
    }

    fn problem(&self) -> Option<Problem> {
        self.wait(|update| if let Update::Problem(problem) = update { Some(problem) } else { None })
    }

    fn status(&self, wanted: Status) {
        self.wait(|update| matches!(update, Update::Status(status) if status == wanted).then_some(()));
    }

    fn close(self) -> Result<Option<Arc<Capture>>> {
        drop(self.requests);
        self.engine.join().unwrap()
    }
}

#[test]
fn a_saved_scene_reloads_and_a_bad_one_leaves_the_picture() {
    let window = Window::open("quad.gltf", None, 2);
    assert!(window.capture(|capture| capture.run.samples == 2).findings.faults.is_empty());

    window.save("scene.gltf", "{");
    assert!(window.problem().unwrap().detail.contains("scene.gltf"));
    window.save("scene.gltf", fs::read(bug("zero_normals.gltf")).unwrap());
    assert_eq!(window.problem(), None);
    window.capture(|capture| capture.found(Kind::Nan));

    window.ask(Request::Open("absent.glb".into()));
    assert!(window.problem().unwrap().title.contains("absent.glb"));
    assert_eq!(window.close().unwrap().unwrap().run.subject, "scene.gltf");
}

#[test]
fn a_reload_forgets_hidden_objects_that_are_gone() {
    let window = Window::open("../../../assets/demo.glb", None, 1);
    let last = window.capture(|_| true).objects.len() as u32 - 1;
    window.ask(Request::Hide([last].into()));
    window.capture(|capture| capture.run.command.contains(&"--hide".into()));
    window.save("scene.gltf", fs::read(bug("quad.gltf")).unwrap());
    assert!(!window.capture(|capture| capture.run.triangles == 2).run.command.contains(&"--hide".into()));
}

#[test]
fn a_lost_device_keeps_the_picture_and_resuming_starts_afresh() {
    let (send, updates) = channel();
    let (requests, requested) = channel();
    let words = ["hotpixel", "--size", "16x16", "--spp", "1", "--backend", "cpu"].map(String::from);
    let mut engine = Engine::new(options(words), requested, move |update| drop(send.send(update)));
    while engine.shown.is_none() {
        let event = engine.events.recv_timeout(GIVE_UP).unwrap();
        engine.take(event);
        engine.work().unwrap();
    }
    engine.fail(
        hotpixel_tracer::Error::from(hotpixel_devices::Error::Lost("it fell off the bus".into())).into(),
    );
    assert!(engine.renderer.is_none() && engine.shown.is_some());

    let engine = std::thread::spawn(move || engine.run());
    let window = Window { folder: tempfile::tempdir().unwrap(), requests, updates, engine };
    assert!(window.problem().unwrap().detail.contains("it fell off the bus"));
    window.ask(Request::Resume);
    assert_eq!(window.problem(), None);
    assert_eq!(window.capture(|_| true).run.samples, 1);
}

#[test]
fn a_window_that_never_had_a_picture_ends_in_the_error() {
    let window = Window::open("table.bin", None, 1);
    assert!(window.problem().is_some());
    assert!(window.close().unwrap_err().to_string().contains("scene.gltf"));
}

#[test]
fn a_captures_command_repeats_what_was_done_in_the_window() {
    let window = Window::open("misaligned_normals.gltf", None, 2);
    let first = window.capture(|capture| capture.run.samples == 2);
    for _ in 0..50 {
        window.ask(Request::Camera(CameraMove::Orbit { yaw_radians: -0.01, pitch_radians: 0.005 }));
    }
    window.ask(Request::Region(Some([4, 4, 24, 24])));
    let moved = window
        .capture(|capture| capture.run.samples == 2 && capture.run.command.contains(&"--region".into()));
    assert!(moved.beauty != first.beauty);

    let mut renderer = options(moved.run.command.clone()).renderer().unwrap();
    while renderer.samples() < 2 {
        renderer.render(2, hotpixel_tracer::Pace::Interactive).unwrap();
    }
    assert!(renderer.capture().unwrap().beauty == moved.beauty);

    window.ask(Request::Hide((0..first.objects.len() as u32).collect()));
    window.capture(|capture| capture.findings.faults.is_empty());
}

#[test]
fn a_render_can_be_paused_resumed_and_cancelled() {
    let window = Window::open("quad.gltf", None, u32::MAX);
    window.capture(|_| true);
    window.ask(Request::Pause);
    window.status(Status::Paused);
    window.ask(Request::Resume);
    window.wait(|update| {
        matches!(update, Update::Status(Status::Busy { progress: Some(_), .. })).then_some(())
    });
    window.ask(Request::Cancel);
    window.status(Status::Cancelled);
    assert!(window.close().unwrap().is_some());
}

#[test]
fn a_pause_or_a_cancel_holds_during_a_load() {
    for (request, status) in [(Request::Pause, Status::Paused), (Request::Cancel, Status::Cancelled)] {
        let window = Window::open("quad.gltf", None, u32::MAX);
        window.ask(request);
        window.status(status);
        window.ask(Request::Resume);
        assert_eq!(window.capture(|_| true).run.triangles, 2);
        window.close().unwrap();
    }
}

#[test]
fn an_image_opens_in_place_of_a_scene_and_cannot_be_edited() {
    let window = Window::open("quad.gltf", None, 1);
    window.ask(Request::Open(bug("../reference/cornell_mitsuba.exr")));
    window.wait(|update| matches!(update, Update::Opened).then_some(()));
    let abilities =
        window.wait(|update| if let Update::Abilities(abilities) = update { Some(abilities) } else { None });
    assert!(abilities.open && !abilities.edit_scene && !abilities.trace);
    assert!(window.capture(|_| true).is_image());
}

#[test]
fn a_failing_pixel_is_replayed() {
    let window = Window::open("zero_normals.gltf", None, 1);
    let pixel = window.capture(|_| true).telling_pixel().unwrap();
    window.ask(Request::Trace { pixel, sample: None });
    let trace =
        window.wait(|update| if let Update::Trace(trace) = update { Some(trace) } else { None }).unwrap();
    assert_eq!((trace.pixel, trace.faults[0].kind), (pixel, Kind::Nan));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_compile_error_shows_its_line_and_saving_an_included_file_mends_it() {
    let window = Window::open("quad.gltf", Some(HEALTHY_SHADER), 1);
    window.capture(|_| true);

    window.save("tint.cuh", "// Not finished.\n__device__ float tint(float u) { return u + ; }");
    window.save(
        "shader.cu",
        format!("#include \"tint.cuh\"\n{}", HEALTHY_SHADER.replace("0.5f", "tint(hit.uv.x)")),
    );
    let problem = window.problem().unwrap();
    let excerpt = problem.excerpt.unwrap();
    assert_eq!(problem.title, "shader.cu does not compile");
    assert!(excerpt.file.ends_with("tint.cuh") && excerpt.lines[&excerpt.line].contains("u + ;"));

    window.save("tint.cuh", "__device__ float tint(float u) { return sqrtf(u - 0.5f); }");
    assert_eq!(window.problem(), None);
    assert_eq!(
        window.capture(|capture| capture.found(Kind::Nan)).findings.faults[0].place.short(),
        "tint.cuh:1"
    );
}
