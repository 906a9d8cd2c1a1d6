//! How long the UI thread takes to answer a toggle, a hover and a pan on a 4K capture.
//!
//! A frame is timed from its input to its finished command buffer: layout, tessellation, uniforms and draw
//! calls. What the graphics adapter then does is left out, and is waited for between frames.

#[path = "../tests/viewer/captures.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod captures;
#[path = "../tests/viewer/screen.rs"]
mod screen;

use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::{Context, Event, Key, Modifiers, PointerButton, Pos2, RawInput, Rect, pos2, vec2};
use hotpixel_overlays::Kind;
use hotpixel_viewer::{Update, Viewer, connect};
use screen::Screen;

const WINDOW_SIZE: [u32; 2] = [1280, 720];
const FRAMES: usize = 200;

struct Bench {
    ctx: Context,
    screen: Screen,
    viewer: Viewer,
}

impl Bench {
    fn frame(&mut self, events: Vec<Event>) -> Duration {
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, WINDOW_SIZE.map(|side| side as f32).into()));
        let start = Instant::now();
        let mut output =
            self.ctx.run_ui(RawInput { screen_rect, events, ..Default::default() }, |ui| self.viewer.ui(ui));
        let graphics = &self.screen.graphics;
        for (id, deltas) in output.textures_delta.set.drain() {
            for delta in deltas {
                graphics.renderer.write().update_texture(&graphics.device, &graphics.queue, id, &delta);
            }
        }
        let commands = self.screen.record(&self.ctx.tessellate(output.shapes, 1.0), 1.0);
        let elapsed = start.elapsed();
        self.screen.submit_and_wait(commands);
        elapsed
    }

    /// Prints how long it takes until the result of the events is on screen.
    fn wait_for(&mut self, name: &str, events: Vec<Event>) {
        let start = Instant::now();
        self.frame(events);
        while !self.viewer.is_settled() {
            std::thread::sleep(Duration::from_millis(10));
            self.frame(Vec::new());
        }
        println!("{name:<22} on screen after {:.0?}", start.elapsed());
    }

    fn time(&mut self, name: &str, events: impl Fn(f32) -> Vec<Event>) {
        let mut times: Vec<_> = (0..FRAMES).map(|frame| self.frame(events(frame as f32))).collect();
        times.sort();
        println!(
            "{name:<22} median {:.2?}, 95th percentile {:.2?}",
            times[FRAMES / 2],
            times[FRAMES * 95 / 100]
        );
    }
}

fn keystroke(key: Key) -> Vec<Event> {
    let event =
        |pressed| Event::Key { key, pressed, physical_key: None, repeat: false, modifiers: Modifiers::NONE };
    vec![event(true), event(false)]
}

fn main() {
    let patches = [
        (Kind::Nan, [200, 200, 1600, 1200]),
        (Kind::OutOfBounds, [2200, 900, 1000, 800]),
        (Kind::Misaligned, [1000, 1000, 900, 700]),
        (Kind::Inf, [3000, 300, 1, 1]),
    ];
    let capture = captures::with_patches([3840, 2160], &patches);
    let (link, source) = connect();
    let (ctx, screen) = (Context::default(), Screen::new(WINDOW_SIZE));
    println!("3840 × 2160, {}, on {}", capture.verdict(), screen.graphics.adapter.get_info().name);
    let viewer = Viewer::new(&ctx, Some(&screen.graphics), link, std::env::temp_dir());
    let mut bench = Bench { ctx, screen, viewer };
    bench.frame(Vec::new());

    source.updates.send(Update::Capture(Arc::new(capture)));
    bench.wait_for("a new capture", Vec::new());
    bench.wait_for("first use of a channel", keystroke(Key::Num9));
    bench.time("toggle", |_| keystroke(Key::Num1));

    let start = bench.viewer.screen_from_image() * pos2(1000.0, 900.0);
    let wander = |frame: f32| {
        vec![Event::PointerMoved(start + 60.0 * vec2((0.11 * frame).sin(), (0.07 * frame).sin()))]
    };
    bench.time("hover", wander);
    let button = |pressed| Event::PointerButton {
        pos: start,
        button: PointerButton::Primary,
        pressed,
        modifiers: Modifiers::NONE,
    };
    bench.frame(vec![Event::PointerMoved(start), button(true)]);
    bench.time("pan", wander);
    bench.frame(vec![Event::Zoom(350.0)]);
    bench.time("pan, values in pixels", wander);

    bench.frame(vec![button(false)]);
    source.updates.send(Update::Opened);
    source.updates.send(Update::Capture(Arc::new(captures::crowded([3840, 2160]))));
    bench.wait_for("600 faults", Vec::new());
    bench.time("hover, 600 faults", wander);
}
