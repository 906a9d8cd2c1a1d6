//! Formats a `printf` on the host, from the values that the thread stored for it.
//!
//! `vprintf` takes a buffer in which each value is aligned to its own size: 4 bytes for an `int`, and 8 for a
//! `long`, a pointer or a `double`, which every float has become.

use std::sync::Arc;

use fish_printf::{Arg, ToArg, printf_c_locale};
use hotpixel_overlays::printable;
use rustc_hash::FxHashMap;

use super::datum::{sign_extend, truncate};
use super::machine::Machine;
use super::shadow::Shadow;
use crate::program::Carrier;

/// The longest string, width and precision.
const MAX_FIELD_BYTES: u64 = 4096;

impl Machine<'_> {
    pub fn printf(&mut self, parameters: [Carrier; 2]) {
        let Some(frame) = self.frames.last() else { return };
        let [format, values] =
            parameters.map(|it| frame.carried(it, &self.shadow, 0).map_or(0, |it| it.bits));
        let (texts, shadow) = (&self.texts, &self.shadow);
        let string_at = |address| {
            read_string(texts, shadow, address).unwrap_or_else(|| format!("<string at {address:#x}>"))
        };
        let value_at = |offset, size_bytes| Some(shadow.read(values.wrapping_add(offset), size_bytes)?.bits);
        self.timeline.print(|| escape(&Formatter { value_at, string_at, offset_bytes: 0 }.format(format)));
    }
}

/// A literal, a string that the thread wrote, or the tail of a literal.
fn read_string(texts: &FxHashMap<u64, Arc<[u8]>>, shadow: &Shadow, address: u64) -> Option<String> {
    let written = || {
        let bytes = (0..MAX_FIELD_BYTES).map(|offset| shadow.read(address.wrapping_add(offset), 1));
        let bytes = bytes.take_while(|byte| byte.is_none_or(|byte| byte.bits != 0));
        bytes.map(|byte| Some(byte?.bits as u8)).collect()
    };
    let tail = |(&start, text): (&u64, &Arc<[u8]>)| {
        let rest = text.get(usize::try_from(address.checked_sub(start)?).ok()?..)?;
        (!rest.is_empty()).then(|| rest.to_vec())
    };
    let literal = texts.get(&address).map(|text| text.to_vec());
    let bytes: Vec<u8> = literal.or_else(written).or_else(|| texts.iter().find_map(tail))?;
    Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
}

/// Keeps newlines and tabs.
fn escape(text: &str) -> String {
    let piece = |piece: &str| {
        let body = piece.trim_end_matches(['\n', '\t']);
        printable(body) + &piece[body.len()..]
    };
    text.split_inclusive(['\n', '\t']).map(piece).collect()
}

struct Formatter<V, S> {
    value_at: V,
    string_at: S,
    offset_bytes: u64,
}

impl<V: Fn(u64, u32) -> Option<u64>, S: Fn(u64) -> String> Formatter<V, S> {
    fn format(&mut self, address: u64) -> String {
        let format = (self.string_at)(address);
        let (mut text, mut rest) = (String::new(), format.as_str());
        while let Some((plain, after)) = rest.split_once('%') {
            let modifiers_end = after.find(|c| !"-+ #.*hlzjt".contains(c) && !char::is_ascii_digit(&c));
            let (modifiers, tail) = after.split_at(modifiers_end.unwrap_or(after.len()));
            let (conversion, tail) = tail.split_at(tail.chars().next().map_or(0, char::len_utf8));
            text += plain;
            text += &self.field(modifiers, conversion).unwrap_or_else(|| format!("%{modifiers}{conversion}"));
            rest = tail;
        }
        text + rest
    }

    /// `None` for a conversion that is unknown or has no value.
    fn field(&mut self, modifiers: &str, conversion: &str) -> Option<String> {
        let (layout, length) =
            modifiers.split_at(modifiers.find(char::is_alphabetic).unwrap_or(modifiers.len()));
        let mut layout = layout.to_owned();
        while layout.contains('*') {
            layout = layout.replacen('*', &(self.next(4)? as i32).to_string(), 1);
        }
        let mut numbers = layout.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
        if !numbers.all(|digits| digits.parse().is_ok_and(|number: u64| number <= MAX_FIELD_BYTES)) {
            return None;
        }
        let (passed_bytes, kept_bytes) = match length {
            "" => (4, 4),
            "h" => (4, 2),
            "hh" => (4, 1),
            _ => (8, 8),
        };
        let string;
        let argument = match conversion {
            "%" => return Some("%".to_owned()),
            "d" | "i" => sign_extend(self.next(passed_bytes)?, kept_bytes).to_arg(),
            "u" | "o" | "x" | "X" => truncate(self.next(passed_bytes)?, kept_bytes).to_arg(),
            "f" | "F" | "e" | "E" | "g" | "G" | "a" | "A" => f64::from_bits(self.next(8)?).to_arg(),
            "c" => char::from(self.next(4)? as u8).to_arg(),
            "p" => Arg::UInt(self.next(8)?),
            "s" => {
                let address = self.next(8)?;
                string = if address == 0 { "(null)".to_owned() } else { (self.string_at)(address) };
                string.as_str().to_arg()
            }
            _ => return None,
        };
        let mut text = String::new();
        printf_c_locale(&mut text, format!("%{layout}{conversion}").as_str(), &mut [argument]).ok()?;
        Some(text)
    }

    fn next(&mut self, size_bytes: u32) -> Option<u64> {
        let offset_bytes = self.offset_bytes.next_multiple_of(size_bytes.into());
        self.offset_bytes = offset_bytes + u64::from(size_bytes);
        (self.value_at)(offset_bytes, size_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each value fills the 8 bytes at its offset. The string at address 1 is the format.
    fn format(format: &str, values: &[(u64, u64)]) -> String {
        let value_at = |offset, size| values.iter().find(|it| it.0 == offset).map(|it| truncate(it.1, size));
        let string_at = |address| if address == 1 { format.to_owned() } else { "wheel".to_owned() };
        escape(&Formatter { value_at, string_at, offset_bytes: 0 }.format(1))
    }

    #[test]
    fn values_are_aligned_to_their_size() {
        let values = [(0, -3_i64 as u64), (8, 0.5_f64.to_bits()), (16, 255), (24, 1 << 40), (32, 2)];
        assert_eq!(
            format("%d %6.2f %#x %llu %.3s 100%%\n", &values),
            "-3   0.50 0xff 1099511627776 whe 100%\n"
        );
    }

    #[test]
    fn a_star_takes_its_width_from_the_values() {
        assert_eq!(format("[%*d|%g]", &[(0, 4), (4, 7), (8, f64::NAN.to_bits())]), "[   7|nan]");
    }

    #[test]
    fn a_field_that_cannot_be_filled_stays_as_written() {
        assert_eq!(format("%d %n %999999999d %é %", &[]), "%d %n %999999999d %é %");
    }

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(format("a\tb%c[2J\r\n", &[(0, 0x1b)]), "a\tb\\u{1b}[2J\\r\n");
    }
}
