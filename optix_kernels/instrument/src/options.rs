use hotpixel_overlays::Kind;

/// The kinds of fault to look for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Checks(u8);

impl Checks {
    pub const ALL: Self = Self(u8::MAX);
    pub const NONE: Self = Self(0);
    pub const FLOATS: Self = Self::NONE.with(Kind::Nan).with(Kind::Inf);
    pub const MEMORY: Self = Self::NONE.with(Kind::OutOfBounds).with(Kind::Misaligned);

    pub fn has(self, kind: Kind) -> bool {
        self.0 >> kind as u8 & 1 != 0
    }

    #[must_use]
    pub const fn with(self, kind: Kind) -> Self {
        Self(self.0 | 1 << kind as u8)
    }

    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[must_use]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn has_any(self, other: Self) -> bool {
        self.0 & other.0 != 0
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
    /// The kinds that are only screened for, which takes far less code and time. A thread that may have such a
    /// fault records only the suspicion. A frame with no suspicion has no such fault; any other has to be rendered
    /// again, with [`Recorder::suspected`](crate::Recorder::suspected) checked in full.
    ///
    /// [`Checks::FLOATS`] and [`Checks::MEMORY`] can be screened for alone, the other kinds only along with all.
    pub screened: Checks,
    /// Picks source files by their path. A fault that starts in one is recorded in full, even if its kind is
    /// screened; so are all faults but those of floats and memory.
    pub focus: Option<fn(&str) -> bool>,
}

impl Options<'_> {
    pub(crate) fn screens_everything(&self) -> bool {
        let in_full = if self.focus.is_some() { self.checks } else { self.checks.without(self.screened) };
        in_full == Checks::NONE
    }
}
