//! The arguments of `optixLaunch`.
//!
//! The layout of parameters and records is the application's secret, so they are searched for words that
//! equal a known handle or look like a pointer. Such a word may be stale and never used: a pointer is left
//! for the rewritten code to judge, and a handle is refused only if the launch has no live one to trace
//! against.

use std::ops::Range;

use hotpixel_overlays::Kind;

use super::layout::{RECORD_ALIGNMENT_BYTES, RECORD_HEADER_BYTES, Records, ShaderBindingTable};
use super::{Array, Checked, Inspector, Stop, number};

const POSSIBLE_POINTERS: Range<u64> = 1 << 32..1 << 47;
const MAX_STRAYS: usize = 1 << 16;
/// Constant memory holds no more parameters than this.
const MAX_PARAMETER_BYTES: u64 = 64 << 10;
/// A ray generation record does not tell its size.
const RAYGEN_RECORD_BYTES: u64 = 512;

#[derive(Debug, Default)]
pub struct LaunchArguments {
    /// The words of the parameters and of the ray generation record.
    pub words: Vec<u64>,
    /// In the largest structure that they name.
    pub triangles: u64,
    /// A freed structure that the launch may or may not use.
    pub doubt: Option<String>,
}

impl Inspector<'_> {
    pub fn launch(&mut self, parameters: u64, parameter_bytes: u64, sbt: u64) -> Checked<LaunchArguments> {
        let mut arguments = LaunchArguments::default();
        let Some(&table) = self.remote.read_host::<ShaderBindingTable>(sbt, 1)?.first() else {
            return Ok(arguments);
        };
        // OptiX ignores the parameters if no module uses them, and otherwise refuses a null itself.
        if parameters != 0 {
            self.check(&Array::of_bytes("pipelineParams", parameters, parameter_bytes))?;
            arguments.words.extend(words(
                &self.remote.read_bytes(parameters, parameter_bytes.min(MAX_PARAMETER_BYTES))?,
            ));
        }
        let in_parameters = arguments.words.len();
        arguments.words.extend(words(&self.raygen_data(table.raygen)?));
        self.record_arrays(table)?;
        arguments.words.iter().try_for_each(|&word| self.learn(word))?;
        self.structures(&mut arguments, |index| match index.checked_sub(in_parameters) {
            None => format!("the handle at byte {} of pipelineParams", 8 * index),
            Some(index) => format!("the handle at byte {} of the data of sbt.raygenRecord", 8 * index),
        })?;
        Ok(arguments)
    }

    fn raygen_data(&mut self, start: u64) -> Checked<Vec<u8>> {
        self.check(&records("sbt.raygenRecord", Records { base: start, stride_bytes: 0, count: 1 }))?;
        let mut header = self.read_at_most(start, RAYGEN_RECORD_BYTES)?;
        let data = header.split_off(RECORD_HEADER_BYTES as usize);
        if !self.known.packed_headers.contains(&header) {
            let message = "sbt.raygenRecord does not start with a header from optixSbtRecordPackHeader";
            return Err(Stop::Fault(Kind::OutOfBounds, message.to_owned()));
        }
        Ok(data)
    }

    /// Stops at the end of the allocation.
    fn read_at_most(&self, start: u64, size_bytes: u64) -> Checked<Vec<u8>> {
        let room_bytes = self.known.allocations.at(start).map_or(0, |entry| entry.end() - start);
        Ok(self.remote.read_bytes(start, room_bytes.min(size_bytes))?)
    }

    fn record_arrays(&mut self, table: ShaderBindingTable) -> Checked {
        if self.known.searched == Some((table, self.known.allocations.revision())) {
            return Ok(());
        }
        let mut pointers = Vec::new();
        for (name, list) in [
            ("sbt.exceptionRecord", Records { base: table.exception, stride_bytes: 0, count: 1 }),
            ("sbt.missRecordBase", table.miss),
            ("sbt.hitgroupRecordBase", table.hit_groups),
            ("sbt.callablesRecordBase", table.callables),
        ] {
            if list.base == 0 {
                continue;
            }
            let array = records(name, list);
            self.check(&array)?;
            // The last record may end with its data, short of the stride.
            let bytes = self.read_at_most(list.base, array.count * array.stride_bytes)?;
            let data = bytes
                .chunks(array.stride_bytes as usize)
                .filter_map(|record| record.get(RECORD_HEADER_BYTES as usize..));
            pointers.extend(data.flat_map(words));
        }
        pointers.into_iter().try_for_each(|word| self.learn(word))?;
        self.known.searched = Some((table, self.known.allocations.revision()));
        Ok(())
    }

    /// Memory that came by a way that no hook saw must not read as zero.
    fn learn(&mut self, word: u64) -> Checked {
        if POSSIBLE_POINTERS.contains(&word)
            && !self.known.strays.contains(&word)
            && self.entry_at(word)?.is_none()
        {
            if self.known.strays.len() == MAX_STRAYS {
                self.known.strays.clear();
            }
            self.known.strays.insert(word);
        }
        Ok(())
    }

    /// Looks for handles among the words. `place` names the word with an index, for messages.
    fn structures(&self, arguments: &mut LaunchArguments, place: impl Fn(usize) -> String) -> Checked {
        let (traversables, allocations) = (&self.known.traversables, &self.known.allocations);
        let mut any_is_whole = false;
        for (index, &word) in arguments.words.iter().enumerate() {
            let Some(contents) = traversables.contents(word) else { continue };
            let below = || {
                traversables.loss_below(word, allocations).map(|loss| format!("that instances one {loss}"))
            };
            if let Some(loss) = traversables.loss(word, allocations).or_else(below) {
                arguments.doubt.get_or_insert(format!("{} names a structure {loss}", place(index)));
            } else {
                any_is_whole = true;
                arguments.triangles = arguments.triangles.max(contents.triangles);
            }
        }
        arguments
            .doubt
            .take_if(|_| !any_is_whole)
            .map_or(Ok(()), |doubt| Err(Stop::Fault(Kind::OutOfBounds, doubt)))
    }
}

fn records(name: &str, list: Records) -> Array {
    Array::new(name, list.base, list.count, RECORD_HEADER_BYTES, list.stride_bytes)
        .aligned(RECORD_ALIGNMENT_BYTES)
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks_exact(8).map(number)
}
