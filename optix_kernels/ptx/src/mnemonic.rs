//! An opcode with its modifiers, taken apart once.
//!
//! Every pass asks what each instruction is, and splitting the text each time would take a quarter of their time.
//! A module has a few hundred distinct mnemonics, so each is kept for as long as the process runs.

use std::fmt;
use std::sync::{LazyLock, RwLock};

use rustc_hash::FxHashMap;

use crate::{Space, Type};

/// Such as `ld.global.nc.v4.f32`. It dereferences to that text.
#[derive(Clone, Copy)]
pub struct Mnemonic(pub(crate) &'static Parts);

pub(crate) struct Parts {
    text: &'static str,
    pub opcode: &'static str,
    pub modifiers: Vec<&'static str>,
    pub types: Vec<Type>,
    pub space: Option<Space>,
    pub lanes: u32,
    /// Whether a register that comes first among the operands is written.
    pub has_result: bool,
    pub ends_block: bool,
}

impl Parts {
    fn of(text: &'static str) -> Self {
        let mut words = text.split('.');
        let (opcode, modifiers) = (words.next().unwrap_or_default(), Vec::from_iter(words));
        let words = || modifiers.iter().copied();
        Self {
            text,
            opcode,
            types: words().filter_map(Type::from_name).collect(),
            space: words().find_map(Space::from_name),
            lanes: words().find_map(|word| word.strip_prefix('v')?.parse().ok()).unwrap_or(1),
            has_result: match opcode {
                "call" | "brx" | "marker" | "nanosleep" | "stackrestore" => false,
                "bar" | "barrier" => modifiers.contains(&"red"),
                _ => true,
            },
            ends_block: matches!(opcode, "bra" | "brx" | "ret" | "exit" | "trap"),
            modifiers,
        }
    }
}

impl Mnemonic {
    pub fn new(text: &str) -> Self {
        static KNOWN: LazyLock<RwLock<FxHashMap<&str, Mnemonic>>> = LazyLock::new(RwLock::default);
        let known = KNOWN.read().expect("nothing panics under this lock").get(text).copied();
        known.unwrap_or_else(|| {
            let new = Self(Box::leak(Box::new(Parts::of(text.to_owned().leak()))));
            *KNOWN.write().expect("nothing panics under this lock").entry(new.0.text).or_insert(new)
        })
    }

    pub fn as_str(self) -> &'static str {
        self.0.text
    }
}

impl std::ops::Deref for Mnemonic {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.0.text
    }
}

impl AsRef<str> for Mnemonic {
    fn as_ref(&self) -> &str {
        self
    }
}

impl<Text: AsRef<str>> PartialEq<Text> for Mnemonic {
    fn eq(&self, other: &Text) -> bool {
        self.as_str() == other.as_ref()
    }
}

impl fmt::Debug for Mnemonic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(out)
    }
}
