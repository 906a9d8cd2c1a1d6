//! Sightings and evidence as runs of unsigned LEB128 integers. There can be millions of each, and floats
//! must keep their bits, so JSON will not do.
//!
//! ```text
//! sighting   pixel - previous pixel, fault, events, evidence?
//! evidence   site, launch, thread, sample?, object?, primitive?, tag, then by tag:
//!              0 nothing
//!              1 computed   result, 3 operands, inf site?      f64 bits, bytes reversed
//!              2 loaded     value, access
//!              3 access     access
//!              4 ray        origin, direction, tmin, tmax      f32 bits
//!              5 limit      limit
//! access     start, address - start, pointer - start, size, extent, allocation?
//! ```
//!
//! `?` is 0 for none, else the index plus 1. Differences wrap. Reversing a double's bytes puts its zeros,
//! which a widened float has many of, where LEB128 drops them.

use crate::{Access, Evidence, NO_ID, Observed, Sighting};

pub fn pack_sightings(sightings: &[Sighting]) -> Vec<u8> {
    let mut out = Packer(Vec::with_capacity(sightings.len() * 6));
    let mut previous = 0;
    for sighting in sightings {
        out.words([sighting.pixel.wrapping_sub(previous), sighting.fault, sighting.events]);
        out.index(sighting.evidence);
        previous = sighting.pixel;
    }
    out.0
}

pub fn unpack_sightings(bytes: &[u8]) -> Option<Vec<Sighting>> {
    let mut pixel = 0_u32;
    Unpacker(bytes).all(|input| {
        let [step, fault, events] = input.words()?;
        pixel = pixel.wrapping_add(step);
        Some(Sighting { pixel, fault, events, evidence: input.index()? })
    })
}

pub fn pack_evidence(evidence: &[Evidence]) -> Vec<u8> {
    let mut out = Packer(Vec::new());
    for &Evidence { site, launch, thread, sample, object, primitive, observed } in evidence {
        out.words([site, launch, thread]);
        [sample, object, primitive].into_iter().for_each(|id| out.index(Some(id)));
        out.observed(observed);
    }
    out.0
}

pub fn unpack_evidence(bytes: &[u8]) -> Option<Vec<Evidence>> {
    Unpacker(bytes).all(|input| {
        let [site, launch, thread] = input.words()?;
        let [sample, object, primitive] =
            [input.index()?, input.index()?, input.index()?].map(|id| id.unwrap_or(NO_ID));
        Some(Evidence { site, launch, thread, sample, object, primitive, observed: input.observed()? })
    })
}

struct Packer(Vec<u8>);

impl Packer {
    fn integer(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    fn words<const N: usize>(&mut self, words: [u32; N]) {
        words.into_iter().for_each(|word| self.integer(word.into()));
    }

    fn index(&mut self, index: Option<u32>) {
        self.words([index.unwrap_or(NO_ID).wrapping_add(1)]);
    }

    fn double(&mut self, value: f64) {
        self.integer(value.to_bits().swap_bytes());
    }

    fn access(&mut self, Access { address, size_bytes, pointer, start, extent_bytes, allocation }: Access) {
        let integers = [
            start,
            address.wrapping_sub(start),
            pointer.wrapping_sub(start),
            size_bytes.into(),
            extent_bytes,
        ];
        integers.into_iter().for_each(|integer| self.integer(integer));
        self.index(allocation);
    }

    fn observed(&mut self, observed: Observed) {
        match observed {
            Observed::Nothing => self.integer(0),
            Observed::Computed { result, operands: [a, b, c], inf_site } => {
                self.integer(1);
                [result, a, b, c].into_iter().for_each(|value| self.double(value));
                self.index(inf_site);
            }
            Observed::Loaded { value, access } => {
                self.integer(2);
                self.double(value);
                self.access(access);
            }
            Observed::Access(access) => {
                self.integer(3);
                self.access(access);
            }
            Observed::Ray { origin: [x, y, z], direction: [u, v, w], tmin, tmax } => {
                self.integer(4);
                self.words([x, y, z, u, v, w, tmin, tmax].map(f32::to_bits));
            }
            Observed::Limit(limit) => {
                self.integer(5);
                self.integer(limit);
            }
        }
    }
}

/// Every method gives `None` for bytes that end early or make no sense.
struct Unpacker<'a>(&'a [u8]);

impl Unpacker<'_> {
    fn all<T>(mut self, mut record: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        std::iter::from_fn(|| (!self.0.is_empty()).then(|| record(&mut self))).collect()
    }

    fn integer(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.0.split_off_first()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn words<const N: usize>(&mut self) -> Option<[u32; N]> {
        let mut words = [0; N];
        for word in &mut words {
            *word = self.integer()?.try_into().ok()?;
        }
        Some(words)
    }

    fn index(&mut self) -> Option<Option<u32>> {
        self.words().map(|[word]| word.checked_sub(1))
    }

    fn double(&mut self) -> Option<f64> {
        self.integer().map(|bits| f64::from_bits(bits.swap_bytes()))
    }

    fn access(&mut self) -> Option<Access> {
        let start = self.integer()?;
        let [address, pointer] = [self.integer()?, self.integer()?].map(|offset| start.wrapping_add(offset));
        let [size_bytes] = self.words()?;
        Some(Access {
            address,
            size_bytes,
            pointer,
            start,
            extent_bytes: self.integer()?,
            allocation: self.index()?,
        })
    }

    fn observed(&mut self) -> Option<Observed> {
        Some(match self.integer()? {
            0 => Observed::Nothing,
            1 => Observed::Computed {
                result: self.double()?,
                operands: [self.double()?, self.double()?, self.double()?],
                inf_site: self.index()?,
            },
            2 => Observed::Loaded { value: self.double()?, access: self.access()? },
            3 => Observed::Access(self.access()?),
            4 => {
                let [x, y, z, u, v, w, tmin, tmax] = self.words()?.map(f32::from_bits);
                Observed::Ray { origin: [x, y, z], direction: [u, v, w], tmin, tmax }
            }
            5 => Observed::Limit(self.integer()?),
            _ => return None,
        })
    }
}
