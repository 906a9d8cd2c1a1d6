//! The real window, on the X display that `xvfb-run -s -noreset` gives. xdotool works it and ImageMagick reads it.

mod common;

use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use common::{BUG_OPTIONS, Finished, Scratch, bug};

/// Parts of the 1280×720 window, as ImageMagick geometries: the picture, and the place of a tooltip.
const PICTURE: &str = "400x380+400+70";
const BESIDE_POINTER: &str = "120x60+640+280";
const POINTER: [&str; 2] = ["600", "240"];

/// There is one pointer and one keyboard.
fn take_display() -> MutexGuard<'static, ()> {
    static DISPLAY: Mutex<()> = Mutex::new(());
    DISPLAY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn viewer_of_nans(scratch: &Scratch) -> Command {
    let mut command =
        scratch.command(&[&[&bug("zero_normals.gltf"), "--backend", "cpu"], &BUG_OPTIONS[..]].concat());
    command
        .env("DISPLAY", std::env::var("DISPLAY").expect("an X display"))
        .env("WINIT_X11_SCALE_FACTOR", "1");
    command
}

fn output_of(program: &str, arguments: &[&str]) -> Vec<u8> {
    Command::new(program).args(arguments).output().unwrap_or_else(|error| panic!("{program}: {error}")).stdout
}

#[track_caller]
fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

struct Window {
    process: Child,
    id: String,
}

impl Window {
    fn open(mut command: Command) -> Self {
        let mut window = Self { process: command.spawn().unwrap(), id: String::new() };
        let pid = window.process.id().to_string();
        wait_until("a window titled hotpixel is open", || {
            assert_eq!(window.process.try_wait().unwrap(), None, "hotpixel ended without a window");
            let found = output_of(
                "xdotool",
                &["search", "--all", "--onlyvisible", "--pid", &pid, "--name", "hotpixel"],
            );
            window.id = String::from_utf8(found).unwrap().trim().to_owned();
            !window.id.is_empty()
        });
        output_of("xdotool", &["windowfocus", &window.id]);
        window
    }

    fn press(&self, key: &str) {
        output_of("xdotool", &["key", key]);
    }

    fn point_at(&self, [x, y]: [&str; 2]) {
        output_of("xdotool", &["mousemove", "--window", &self.id, x, y]);
    }

    fn pixels(&self, part: &str) -> Vec<[u8; 3]> {
        let bytes =
            output_of("import", &["-silent", "-window", &self.id, "-crop", part, "-depth", "8", "rgb:-"]);
        assert!(!bytes.is_empty(), "the window has gone");
        bytes.as_chunks().0.to_vec()
    }

    fn red_pixels(&self) -> usize {
        self.pixels(PICTURE).iter().filter(|&&[red, green, blue]| red > 200 && green.max(blue) < 80).count()
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
#[ignore = "needs a display, xdotool and ImageMagick"]
fn a_real_window_toggles_hovers_and_saves() {
    let (_display, scratch) = (take_display(), Scratch::new());
    let mut window = Window::open(viewer_of_nans(&scratch));
    window.point_at(["2", "2"]);
    wait_until("NaNs are painted red", || window.red_pixels() > 10_000);
    window.press("1");
    wait_until("key 1 hides them", || window.red_pixels() == 0);

    let without_tooltip = window.pixels(BESIDE_POINTER);
    window.point_at(POINTER);
    wait_until("a tooltip covers the picture", || {
        let changed = window
            .pixels(BESIDE_POINTER)
            .into_iter()
            .zip(&without_tooltip)
            .filter(|(now, before)| now != *before);
        changed.count() > without_tooltip.len() / 2
    });
    window.point_at(["2", "2"]);
    window.press("1");
    wait_until("key 1 shows them again", || window.red_pixels() > 10_000);

    window.press("s");
    window.press("shift+s");
    window.press("ctrl+q");
    wait_until("the window has closed", || window.process.try_wait().unwrap().is_some());
    assert!(window.process.wait().unwrap().success());
    assert_eq!(scratch.outputs(), "crops-1.png screenshot-1.png");
}

/// The viewer says `cause`, and then does what `render` does.
#[track_caller]
fn expect_render_instead(scratch: &Scratch, command: &mut Command, cause: &str) {
    let stderr = Finished::from(command.output().unwrap()).expect(0).stderr;
    assert!(stderr.contains(cause) && !stderr.contains("panicked"), "{stderr}");
    assert_eq!(scratch.report()["faults"][0]["kind"], "nan");
}

#[test]
#[ignore = "needs a display"]
fn with_no_graphics_adapter_the_overlays_are_written_to_files() {
    let (_display, scratch) = (take_display(), Scratch::new());
    let mut command = viewer_of_nans(&scratch);
    command.env("WGPU_BACKEND", "vulkan").env("VK_ICD_FILENAMES", scratch.path("no-driver.json"));
    expect_render_instead(&scratch, command.env_remove("VK_DRIVER_FILES"), "no graphics adapter");
}

#[test]
#[ignore = "needs a display"]
fn with_a_system_library_unusable_the_overlays_are_written_to_files() {
    let (_display, scratch) = (take_display(), Scratch::new());
    for name in ["libxkbcommon-x11.so", "libxkbcommon-x11.so.0"] {
        scratch.write(name, "");
    }
    let mut command = viewer_of_nans(&scratch);
    expect_render_instead(&scratch, command.env("LD_LIBRARY_PATH", scratch.path("")), "libxkbcommon-x11");
}
