//! The text of an option, as a value. Each error says what the option looks like.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use hotpixel_instrument::Checks;
use hotpixel_overlays::{Capture, Kind, grouped};
use hotpixel_tracer::{MAX_PIXELS, MAX_SIDE};

type Parsed<T> = Result<T, String>;

pub fn parse_size(text: &str) -> Parsed<[u32; 2]> {
    let [width, height] =
        numbers::<u64, 2>(text, &['x', 'X', '×']).ok_or("expected a width and a height, such as 1280x720")?;
    if width == 0 || height == 0 {
        Err("a picture has at least one pixel".to_owned())
    } else if width.max(height) > MAX_SIDE.into() || width * height > MAX_PIXELS {
        Err(format!("the limit is {MAX_SIDE} pixels a side, and {} in all", grouped(MAX_PIXELS)))
    } else {
        Ok([width as u32, height as u32])
    }
}

pub fn parse_pixel(text: &str) -> Parsed<[u32; 2]> {
    Ok(numbers(text, &[',']).ok_or("expected a column and a row from the top left, such as 412,230")?)
}

pub fn parse_region(text: &str) -> Parsed<[u32; 4]> {
    let region = numbers(text, &[',']).filter(|&[_, _, width, height]| width > 0 && height > 0);
    Ok(region.ok_or("expected a corner and a size of at least one pixel, such as 400,220,32,32")?)
}

pub fn parse_point(text: &str) -> Parsed<[f32; 3]> {
    let point =
        numbers::<f32, 3>(text, &[',']).filter(|point| point.iter().all(|coordinate| coordinate.is_finite()));
    Ok(point.ok_or("expected three finite coordinates, such as 0,1.5,-4")?)
}

fn numbers<T: FromStr, const N: usize>(text: &str, separators: &[char]) -> Option<[T; N]> {
    text.split(separators)
        .map(|number| number.trim().parse().ok())
        .collect::<Option<Vec<T>>>()?
        .try_into()
        .ok()
}

pub fn parse_checks(text: &str) -> Parsed<Checks> {
    match text.trim().to_lowercase().as_str() {
        "all" => Ok(Checks::ALL),
        "none" => Ok(Checks::NONE),
        _ => words(text).map(|word| kind(&word, "all, none")).collect(),
    }
}

/// What makes the exit status 1.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FailOn {
    any_fault: bool,
    kinds: Vec<Kind>,
    scene_problem: bool,
}

impl FailOn {
    /// `found` are the kinds of the capture's faults, or of one pixel's. A module that ran unchecked matches
    /// whatever was asked for, since it could hide any kind.
    pub fn matches(&self, capture: &Capture, mut found: impl Iterator<Item = Kind>) -> bool {
        found.any(|kind| self.any_fault || self.kinds.contains(&kind))
            || self.scene_problem && !capture.scene_problems.is_empty()
            || !capture.unchecked.is_empty()
    }

    /// What was asked for and could not have been found, as it was written.
    pub fn blind_spots(&self, checked: &[Kind]) -> Vec<&'static str> {
        let kinds = self.kinds.iter().filter(|kind| !checked.contains(kind)).map(|kind| kind.name());
        kinds.chain((self.any_fault && checked.is_empty()).then_some("any")).collect()
    }
}

pub fn parse_fail_on(text: &str) -> Parsed<FailOn> {
    let mut fail_on = FailOn::default();
    for word in words(text) {
        match word.as_str() {
            "any" => fail_on.any_fault = true,
            "scene_problem" => fail_on.scene_problem = true,
            _ => fail_on.kinds.push(kind(&word, "any, scene_problem")?),
        }
    }
    Ok(fail_on)
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(',').map(|word| word.trim().to_lowercase().replace('-', "_"))
}

fn kind(word: &str, alternatives: &str) -> Parsed<Kind> {
    Kind::ALL.into_iter().find(|kind| kind.name() == word).ok_or_else(|| {
        format!(
            "expected {alternatives}, or kinds joined by commas: {}",
            Kind::ALL.map(Kind::name).join(", ")
        )
    })
}

/// A camera, object or material. Files need not name them, nor name them apart, so an id will do too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pick {
    Name(String),
    Id(u32),
}

impl FromStr for Pick {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let id = text.strip_prefix("id:").and_then(|id| id.parse().ok());
        Ok(id.map_or_else(|| Self::Name(text.to_owned()), Self::Id))
    }
}

impl fmt::Display for Pick {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name(name) => out.write_str(name),
            Self::Id(id) => write!(out, "id:{id}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::iter::empty;

    use hotpixel_overlays::Unchecked;

    use super::*;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for text in ["640x480", "640X480", "640 × 480"] {
            assert_eq!(parse_size(text), Ok([640, 480]));
        }
        for text in ["", "640", "0x480", "-1x2", "1x2x3", "99999999999x99999999999", "100000x100000"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn kinds_are_read_in_any_case_and_with_hyphens() {
        assert_eq!(parse_checks("NaN, out-of-bounds").unwrap().kinds(), [Kind::Nan, Kind::OutOfBounds]);
        assert_eq!(parse_checks("ALL"), Ok(Checks::ALL));
        assert!(parse_checks("nan,").is_err());
        assert!(parse_fail_on("nans").unwrap_err().contains("out_of_bounds"));
    }

    #[test]
    fn an_unchecked_module_is_a_failure() {
        let mut capture = Capture::default();
        assert!(!parse_fail_on("any").unwrap().matches(&capture, empty()));
        capture.unchecked.push(Unchecked { module: "a".into(), reason: "b".into(), remedy: "c".into() });
        assert!(["any", "nan"].iter().all(|text| parse_fail_on(text).unwrap().matches(&capture, empty())));
    }
}
