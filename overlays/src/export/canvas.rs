//! Text and simple shapes on an image. One monospaced font makes every layout a matter of counting.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, point};
use image::{Rgb, RgbImage};

use crate::{Hatch, printable};

pub type Colour = [u8; 3];

const PAPER: Colour = [22, 23, 27];
pub const INK: Colour = [232, 233, 237];
pub const MUTED: Colour = [150, 154, 165];

/// In points, which are pixels at scale 1.
pub const COLUMN: u32 = 8;
pub const ROW: u32 = 19;
pub const MARGIN: u32 = 16;
/// The size at which the font's glyphs are one column wide.
const FONT_SIZE: f32 = 15.4;
const BASELINE: u32 = 14;

static FONT: LazyLock<FontRef> = LazyLock::new(|| {
    FontRef::try_from_slice(epaint_default_fonts::HACK_REGULAR).expect("the embedded font is valid")
});

/// Positions are in points. What falls outside the image is dropped.
pub struct Canvas {
    pub image: RgbImage,
    /// Pixels to a point.
    scale: u32,
}

impl Canvas {
    /// The size is in pixels.
    pub fn new([width, height]: [u32; 2], scale: u32) -> Self {
        let paper = PAPER.repeat(width as usize * height as usize);
        Self::over(RgbImage::from_raw(width, height, paper).expect("there are bytes for each pixel"), scale)
    }

    pub fn over(image: RgbImage, scale: u32) -> Self {
        Self { image, scale }
    }

    fn blend(&mut self, [x, y]: [i64; 2], colour: Colour, alpha: f32) {
        if let Some(Rgb(pixel)) = self.image.get_pixel_mut_checked(x as u32, y as u32) {
            let mix = |under: u8, over: u8| {
                f32::from(under) + (f32::from(over) - f32::from(under)) * alpha.min(1.0)
            };
            *pixel = [0, 1, 2].map(|index| mix(pixel[index], colour[index]).round() as u8);
        }
    }

    pub fn paste(&mut self, [x, y]: [u32; 2], image: &RgbImage) {
        image::imageops::replace(&mut self.image, image, (x * self.scale).into(), (y * self.scale).into());
    }

    /// `picture` with this canvas, which is at least as wide, below it.
    pub fn below(self, picture: RgbImage) -> RgbImage {
        let (width, height) = (self.image.width(), picture.height());
        let mut bytes = if picture.width() == width {
            picture.into_raw()
        } else {
            let mut widened = Self::new([width, height], 1);
            widened.paste([0, 0], &picture);
            widened.image.into_raw()
        };
        bytes.reserve_exact(self.image.len());
        bytes.extend_from_slice(&self.image);
        RgbImage::from_raw(width, height + self.image.height(), bytes)
            .expect("there are bytes for each pixel")
    }

    /// A box that runs through `colours` from left to right.
    pub fn ramp(&mut self, corner: [u32; 2], size: [u32; 2], colours: &[Colour], hatch: Hatch) {
        let [width, height] = size.map(|side| side * self.scale);
        let ramp = RgbImage::from_fn(width, height, |x, y| {
            Rgb(hatch.shade(colours[x as usize * colours.len() / width as usize], x, y))
        });
        self.paste(corner, &ramp);
    }

    /// Edged with black, so that it shows on anything. Here `centre` and `radius` are in pixels.
    pub fn ring(&mut self, centre: [f32; 2], radius: f32, colour: Colour) {
        let half_width = self.scale as f32;
        let reach = (radius + 3.0 * half_width) as i64;
        for y in centre[1] as i64 - reach..=centre[1] as i64 + reach {
            for x in centre[0] as i64 - reach..=centre[0] as i64 + reach {
                let distance =
                    ((x as f32 + 0.5 - centre[0]).hypot(y as f32 + 0.5 - centre[1]) - radius).abs();
                let edging = 2.0 * half_width + 0.5 - distance;
                if edging > 0.0 {
                    self.blend([x, y], [0; 3], 0.7 * edging.min(1.0));
                    self.blend([x, y], colour, (half_width + 0.3 - distance).max(0.0));
                }
            }
        }
    }

    /// Returns where the text ends.
    pub fn text(&mut self, [mut x, y]: [u32; 2], text: &str, colour: Colour) -> u32 {
        let scale = self.scale as f32;
        for character in printable(text).chars().take((self.image.width() / COLUMN) as usize) {
            let origin = point(x as f32 * scale, (y + BASELINE) as f32 * scale);
            let glyph = FONT.glyph_id(character).with_scale_and_position(FONT_SIZE * scale, origin);
            if let Some(outline) = FONT.outline_glyph(glyph) {
                let corner = outline.px_bounds().min;
                outline.draw(|right, down, coverage| {
                    let at = [corner.x as i64 + i64::from(right), corner.y as i64 + i64::from(down)];
                    // Light text on a dark ground looks thin when blended in sRGB.
                    self.blend(at, colour, coverage.max(0.0).powf(0.8));
                });
            }
            x += COLUMN;
        }
        x
    }

    pub fn lines(&mut self, [x, y]: [u32; 2], lines: &[Line]) {
        for (row, line) in (0..).zip(lines) {
            line.iter().fold(x, |x, (text, colour)| self.text([x, y + row * ROW], text, *colour));
        }
    }
}

/// Runs of text, each in its colour.
pub type Line = Vec<(String, Colour)>;

pub fn text_width(text: &str) -> u32 {
    text.chars().count() as u32 * COLUMN
}

/// Breaks runs of text at spaces where it can, into at most `max_lines` lines of `width` points.
pub fn wrap(runs: &[(&str, Colour)], width: u32, max_lines: usize) -> Vec<Line> {
    let columns = (width / COLUMN).max(2) as usize;
    let coloured =
        |&(text, colour): &(&str, Colour)| printable(text).chars().map(|c| (c, colour)).collect::<Vec<_>>();
    let characters: Vec<_> = runs.iter().flat_map(coloured).collect();
    let mut rest = characters.as_slice();
    let mut lines = Vec::new();
    while !rest.is_empty() && lines.len() < max_lines {
        let is_cut = rest.len() > columns && lines.len() + 1 == max_lines;
        let length = match rest.get(..=columns) {
            None => rest.len(),
            Some(_) if is_cut => columns - 1,
            Some(fitting) => fitting.iter().rposition(|(c, _)| *c == ' ').map_or(columns, |space| space + 1),
        };
        let runs = rest[..length]
            .chunk_by(|a, b| a.1 == b.1)
            .map(|run| (run.iter().map(|(c, _)| c).collect(), run[0].1));
        lines.push(runs.chain(is_cut.then(|| ("…".to_owned(), MUTED))).collect());
        rest = &rest[length..];
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, max_lines: usize) -> Vec<String> {
        let lines = wrap(&[(text, INK)], 8 * COLUMN, max_lines);
        lines.into_iter().map(|line| line.into_iter().map(|(text, _)| text).collect()).collect()
    }

    #[test]
    fn text_breaks_at_spaces_and_inside_long_words() {
        assert_eq!(wrapped("one two three", 9), ["one two ", "three"]);
        assert_eq!(wrapped("0x7f0000001234", 9), ["0x7f0000", "001234"]);
    }

    #[test]
    fn text_that_is_cut_says_so() {
        assert_eq!(wrapped("one two three four five", 2), ["one two ", "three f…"]);
    }
}
