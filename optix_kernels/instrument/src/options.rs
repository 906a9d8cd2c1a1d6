use hotpixel_overlays::Kind;

/// The kinds of fault to look for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Checks(u8);

impl Checks {
    pub const ALL: Self = Self(u8::MAX);
    pub const NONE: Self = Self(0);

    pub fn has(self, kind: Kind) -> bool {
        self.0 >> kind as u8 & 1 != 0
    }

    #[must_use]
    pub fn with(self, kind: Kind) -> Self {
        Self(self.0 | 1 << kind as u8)
    }

    pub fn kinds(self) -> Vec<Kind> {
        Kind::ALL.into_iter().filter(|&kind| self.has(kind)).collect()
    }

    /// Bit n stands for `Kind::ALL[n]`.
    pub(crate) fn bits(self) -> u32 {
        self.0.into()
    }
}

impl FromIterator<Kind> for Checks {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        kinds.into_iter().fold(Self::NONE, Self::with)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Options<'a> {
    /// Stands for the file where the module has no line table.
    pub module_name: &'a str,
    /// Markers are lowered even with [`Checks::NONE`].
    pub checks: Checks,
    /// The module is the whole pipeline, and declares `depth` and its samples through markers. Otherwise
    /// `depth` is the deepest nesting of traces, and rays are counted.
    pub whole_pipeline: bool,
    /// Without this the code only screens for NaN and Inf, at almost no cost: it reports every one that is
    /// stored, at the store, harmless ones included. A frame that passes has none; any other has to be
    /// rendered again with origins.
    pub trace_origins: bool,
}
