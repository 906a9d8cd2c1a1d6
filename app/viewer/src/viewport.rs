//! Which part of the image the canvas shows. Image coordinates are in pixels from the top left corner, so
//! the centre of pixel 0,0 is at 0.5,0.5; screen coordinates are egui's points.

use egui::emath::{GuiRounding, TSTransform, easing};
use egui::{Pos2, Rangef, Rect, Vec2, lerp};
use hotpixel_overlays::Cluster;

/// In points for each image pixel.
const ZOOM_RANGE: Rangef = Rangef { min: 1.0 / 128.0, max: 240.0 };
const FIT_MARGIN: f32 = 14.0;
/// Room for the arms of the pin. It is less than [`FIT_MARGIN`], so that a fitted picture never pans.
const REVEAL_MARGIN: f32 = 12.0;
const FLIGHT_SECONDS: f32 = 0.3;

#[derive(Debug, Clone, Copy, PartialEq)]
struct Pose {
    /// The image point in the middle of the canvas.
    center: Pos2,
    /// Points for each image pixel.
    zoom: f32,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Viewport {
    pub canvas: Rect,
    pub pixels_per_point: f32,
    pub image_size: Vec2,
    /// `None` keeps the whole image in view, however it and the canvas change.
    target: Option<Pose>,
    /// Where a flight to `target` began, and how much of it is done.
    flight: Option<(Pose, f32)>,
}

impl Default for Viewport {
    fn default() -> Self {
        let canvas = Rect::from_min_size(Pos2::ZERO, Vec2::splat(512.0));
        Self { canvas, pixels_per_point: 1.0, image_size: Vec2::ONE, target: None, flight: None }
    }
}

impl Viewport {
    /// The image's corner lies on a physical pixel, so that at 1:1 nothing is resampled.
    pub fn screen_from_image(&self) -> TSTransform {
        let Pose { center, zoom } = self.pose();
        let corner = self.canvas.center() - center.to_vec2() * zoom;
        TSTransform::new(corner.round_to_pixels(self.pixels_per_point).to_vec2(), zoom)
    }

    /// Physical pixels for each image pixel.
    pub fn magnification(&self) -> f32 {
        self.pose().zoom * self.pixels_per_point
    }

    pub fn image_rect(&self) -> Rect {
        Rect::from_min_size(Pos2::ZERO, self.image_size)
    }

    pub fn pixel_at(&self, on_screen: Pos2) -> Option<[u32; 2]> {
        let point = self.screen_from_image().inverse() * on_screen;
        let inside =
            (0.0..self.image_size.x).contains(&point.x) && (0.0..self.image_size.y).contains(&point.y);
        inside.then_some([point.x as u32, point.y as u32])
    }

    /// The whole pixels that a screen rectangle touches, as x, y, width and height.
    pub fn pixels_in(&self, on_screen: Rect) -> Option<[u32; 4]> {
        let rect = (self.screen_from_image().inverse() * on_screen).intersect(self.image_rect());
        let (min, max) = (rect.min.floor(), rect.max.ceil());
        rect.is_positive().then_some([min.x, min.y, max.x - min.x, max.y - min.y].map(|value| value as u32))
    }

    pub fn is_flying(&self) -> bool {
        self.flight.is_some()
    }

    pub fn advance(&mut self, seconds: f32) {
        self.flight = self
            .flight
            .map(|(from, done)| (from, done + seconds / FLIGHT_SECONDS))
            .filter(|&(_, done)| done < 1.0);
    }

    pub fn fit(&mut self) {
        self.fly(None);
    }

    /// Fits at once, for a new image.
    pub fn reset(&mut self) {
        (self.target, self.flight) = (None, None);
    }

    pub fn show_actual_size(&mut self) {
        self.fly(Some(Pose { zoom: 1.0 / self.pixels_per_point, ..self.pose() }));
    }

    pub fn pan(&mut self, on_screen: Vec2) {
        let Pose { center, zoom } = self.pose();
        self.jump(Pose { center: center - on_screen / zoom, zoom });
    }

    /// Keeps the image point under `anchor` where it is.
    pub fn zoom_about(&mut self, anchor: Pos2, factor: f32) {
        let before = self.pose();
        let zoom = ZOOM_RANGE.clamp(before.zoom * factor);
        let offset = anchor - self.canvas.center();
        self.jump(Pose { center: before.center + offset / before.zoom - offset / zoom, zoom });
    }

    /// Flies to a part of the image, leaving room around it and coming close enough to tell pixels apart.
    pub fn fly_to(&mut self, part: Rect) {
        let zoom = (self.canvas.size() / part.size()).min_elem() * 0.6;
        self.fly(Some(Pose { center: part.center(), zoom: zoom.min(24.0).max(self.fitted().zoom) }));
    }

    /// Pans no further than it takes to show a part of the image.
    pub fn reveal(&mut self, part: Rect) {
        let on_screen = self.screen_from_image() * part;
        let room = self.canvas.shrink(REVEAL_MARGIN);
        let shift = (room.min - on_screen.min).max(Vec2::ZERO) + (room.max - on_screen.max).min(Vec2::ZERO);
        if shift != Vec2::ZERO {
            self.pan(shift);
        }
    }

    fn fly(&mut self, target: Option<Pose>) {
        self.flight = Some((self.pose(), 0.0));
        self.target = target;
    }

    /// The middle of the canvas stays on the image, which therefore can't be lost.
    fn jump(&mut self, pose: Pose) {
        self.flight = None;
        self.target = Some(Pose { center: self.image_rect().clamp(pose.center), ..pose });
    }

    fn fitted(&self) -> Pose {
        let room = self.canvas.size() - Vec2::splat(2.0 * FIT_MARGIN);
        Pose {
            center: self.image_rect().center(),
            zoom: ZOOM_RANGE.clamp((room / self.image_size).min_elem()),
        }
    }

    fn pose(&self) -> Pose {
        let to = self.target.unwrap_or_else(|| self.fitted());
        let Some((from, done)) = self.flight else { return to };
        // Blending the extent shown, and not the zoom, keeps the destination in view all the way.
        let blend = easing::cubic_out(done);
        Pose {
            center: from.center.lerp(to.center, blend),
            zoom: 1.0 / lerp(1.0 / from.zoom..=1.0 / to.zoom, blend),
        }
    }
}

/// The image rectangle of x, y, width and height.
pub fn rect_of([x, y, width, height]: [u32; 4]) -> Rect {
    Rect::from_min_size(Pos2::new(x as f32, y as f32), Vec2::new(width as f32, height as f32))
}

pub fn rect_of_pixel([x, y]: [u32; 2]) -> Rect {
    rect_of([x, y, 1, 1])
}

pub fn rect_of_cluster(cluster: &Cluster) -> Rect {
    rect_of_pixel(cluster.min).union(rect_of_pixel(cluster.max))
}
