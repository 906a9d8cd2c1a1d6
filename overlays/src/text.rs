//! Numbers and users' text, as people read them.

use std::fmt::Write;

/// The shortest text that names the value exactly, so that 1.0000001 never reads as 1. Most values were
/// single precision on the device, and are printed as such.
pub fn number(value: f64) -> String {
    let single = value as f32;
    let is_plain = value == 0.0 || !value.is_finite() || (1e-4..1e9).contains(&value.abs());
    match (f64::from(single) == value, is_plain) {
        (true, true) => format!("{single}"),
        (true, false) => format!("{single:e}"),
        (false, true) => format!("{value}"),
        (false, false) => format!("{value:e}"),
    }
}

/// Four significant digits, for legends and colours.
pub fn rounded(value: f32) -> String {
    number(format!("{value:.3e}").parse::<f32>().unwrap_or(value).into())
}

/// "1,048,576".
pub fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let mut text = String::new();
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// "1 pixel", "1,024 pixels".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Escapes whatever would drive a terminal or reorder a line instead of being shown.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            let _ = write!(shown, "{}", character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// A path without its folders, of whichever system wrote it.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

/// The lines of a source file, numbered from 1.
pub(crate) fn numbered_lines(source: &str) -> impl Iterator<Item = (u32, &str)> {
    (1..).zip(source.trim_start_matches('\u{feff}').lines())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_the_digit_that_matters() {
        assert_eq!(number(1.000_000_1_f32.into()), "1.0000001");
        assert_eq!(number(1.000_000_000_1), "1.0000000001");
        assert_eq!(number(3e38_f32.into()), "3e38");
        assert_eq!(number((-1e-30_f32).into()), "-1e-30");
        assert_eq!([f64::NAN, f64::NEG_INFINITY, -0.0].map(number), ["NaN", "-inf", "-0"]);
        assert_eq!(rounded(0.123_456), "0.1235");
    }

    #[test]
    fn counts_are_grouped_and_take_plurals() {
        assert_eq!(
            [1, 999, 1_048_576].map(|count| counted(count, "pixel")),
            ["1 pixel", "999 pixels", "1,048,576 pixels"]
        );
    }

    #[test]
    fn control_characters_are_shown_not_obeyed() {
        assert_eq!(printable("Räder\u{1b}[2J\n\u{202e}"), "Räder\\u{1b}[2J\\n\\u{202e}");
    }
}
