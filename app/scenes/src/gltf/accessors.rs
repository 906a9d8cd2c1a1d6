//! From glTF's accessors to the scene's, whose components are all `f32` or `u32`.
//!
//! Data that has that form already is not copied. Other data is widened, and keeps the two faults that a layout
//! can have: what was misaligned stays misaligned, and what ran past its buffer view comes out short.

use bytemuck::Pod;
use bytes::Bytes;
use hotpixel_tracer::scene::{Accessor, AccessorId};

use super::layout::{Component, Layout};
use super::{Loader, lookup, schema};
use crate::error::malformed;
use crate::{Cause, limits};

impl Loader<'_> {
    pub(super) fn layout(&self, index: usize) -> Result<Layout, Cause> {
        lookup(&self.layouts, "accessor", index).copied()
    }

    /// The accessor as floats, read and audited once.
    pub(super) fn floats(&mut self, index: usize) -> Result<AccessorId, Cause> {
        if let Some(&id) = self.float_ids.get(&index) {
            return Ok(id);
        }
        let layout = self.layout(index)?;
        let accessor = self.read(index, Component::F32, |stored| layout.value(stored))?;
        let id = self.builder.add_floats(accessor);
        self.float_ids.insert(index, id);
        Ok(id)
    }

    /// As [`Self::floats`], for a use that takes one of these numbers of components.
    pub(super) fn vectors(&mut self, index: usize, components: &[usize]) -> Result<Accessor, Cause> {
        self.expect_components(index, components)?;
        self.floats(index).map(|id| self.builder.scene[id].clone())
    }

    pub(super) fn expect_components(&self, index: usize, components: &[usize]) -> Result<(), Cause> {
        let found = self.layout(index)?.components;
        if !components.contains(&found) {
            return Err(malformed!(
                "{}: it has {found} components, not {}",
                self.describe(index),
                components[0]
            ));
        }
        Ok(())
    }

    pub(super) fn indices(&mut self, index: usize) -> Result<AccessorId, Cause> {
        if let Some(&id) = self.index_ids.get(&index) {
            return Ok(id);
        }
        let Layout { component, components, .. } = self.layout(index)?;
        if components != 1 || !matches!(component, Component::U8 | Component::U16 | Component::U32) {
            return Err(malformed!("{}: indices must be unsigned integer scalars", self.describe(index)));
        }
        let accessor = self.read(index, Component::U32, |stored| stored as u32)?;
        let (values, restart) = (accessor.elements::<u32>(), component.largest());
        if let Some(element) = values.iter().position(|&value| value == restart) {
            let label = &accessor.label;
            self.builder.problem(format!(
                "{label}: element {element} is index {restart}, the primitive restart value, which glTF forbids"
            ));
        }
        let id = self.builder.scene.add_accessor(accessor);
        self.index_ids.insert(index, id);
        Ok(id)
    }

    /// Counts bytes that are about to be made or scanned against what the buffers can justify.
    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), Cause> {
        self.spent_bytes += bytes as u64;
        limits::accessor_bytes_in(self.views.held_bytes).check(self.spent_bytes)
    }

    /// `widen` makes a `T`, which is the component type `native`, from a stored number.
    fn read<T: Pod + Send>(
        &mut self,
        index: usize,
        native: Component,
        widen: impl Fn(f64) -> T,
    ) -> Result<Accessor, Cause> {
        let (json, layout) = (&self.document.accessors[index], self.layouts[index]);
        let label = self.labels[index].clone();
        let (components, stride_bytes) = (layout.components as u32, layout.stride_bytes as u32);
        let offset_bytes = (layout.offset_bytes % 16) as u32;
        let read = || {
            let bytes = json.buffer_view.map(|view| self.stored_bytes(json, layout, view)).transpose()?;
            self.spend(layout.span_bytes().max(4 * layout.components * layout.count))?;
            let mut values = match bytes {
                Some(bytes) if layout.component == native && json.sparse.is_none() => {
                    return Ok(Accessor { label, bytes, offset_bytes, stride_bytes, components });
                }
                Some(bytes) => widened(&bytes, layout, &widen),
                None => vec![T::zeroed(); layout.count * layout.components],
            };
            if let Some(sparse) = &json.sparse {
                self.substitute(index, sparse, &mut values, &widen)?;
            }
            let accessor = packed(label, values, layout.components);
            let is_aligned = layout.is_aligned_to(layout.component.size_bytes());
            Ok(if is_aligned { accessor } else { misaligned(accessor, offset_bytes) })
        };
        read().map_err(|cause: Cause| cause.at(self.describe(index)))
    }

    /// The bytes that the accessor claims, as far as its view has them.
    fn stored_bytes(&self, json: &schema::Accessor, layout: Layout, view: usize) -> Result<Bytes, Cause> {
        let bytes = self.views.get(view)?;
        if layout.span_bytes() as u64 > self.views.held_bytes {
            return Err(malformed!(
                "too long: it claims {} elements, a length of {} bytes, but the file's buffers hold {}",
                layout.count,
                layout.span_bytes(),
                self.views.held_bytes
            ));
        }
        let start = (json.byte_offset as usize).min(bytes.len());
        Ok(bytes.slice(start..(start + layout.span_bytes()).min(bytes.len())))
    }

    /// Applies a sparse accessor's substitutions.
    fn substitute<T: Pod>(
        &mut self,
        index: usize,
        sparse: &schema::Sparse,
        values: &mut [T],
        widen: impl Fn(f64) -> T,
    ) -> Result<(), Cause> {
        let (layout, count) = (self.layouts[index], sparse.count as usize);
        let array = |array: &schema::SparseArray, layout: Layout| {
            let layout = Layout { count, stride_bytes: layout.element_bytes(), ..layout };
            let (bytes, start) = (self.views.get(array.buffer_view)?, array.byte_offset as usize);
            if start + layout.span_bytes() > bytes.len() {
                return Err(malformed!("its {count} sparse elements are too long for their buffer view"));
            }
            Ok((bytes.slice(start..start + layout.span_bytes()), layout))
        };
        let component = Component::from_code(sparse.indices.component_type)?;
        let (target_bytes, target_layout) =
            array(&sparse.indices, Layout { component, components: 1, ..layout })?;
        let (value_bytes, value_layout) = array(&sparse.values, layout)?;
        self.spend(target_bytes.len() + value_bytes.len())?;

        let targets = widened(&target_bytes, target_layout, |stored| stored as usize);
        let substitutes = widened(&value_bytes, value_layout, widen);
        for (&target, element) in targets.iter().zip(substitutes.chunks_exact(layout.components)) {
            if let Some(slot) = values.chunks_exact_mut(layout.components).nth(target) {
                slot.copy_from_slice(element);
            }
        }
        if let Some(target) = targets.iter().find(|&&target| target >= layout.count) {
            let (label, count) = (self.describe(index), layout.count);
            self.builder
                .problem(format!("{label}: sparse index {target} is out of bounds for its {count} elements"));
        }
        if !targets.is_sorted_by(|earlier, later| earlier < later) {
            self.builder.problem(format!("{}: its sparse indices do not increase", self.describe(index)));
        }
        Ok(())
    }
}

/// The components of every whole element in `bytes`.
fn widened<T>(bytes: &[u8], layout: Layout, widen: impl Fn(f64) -> T) -> Vec<T> {
    let mut values = Vec::with_capacity(bytes.len().div_ceil(layout.stride_bytes) * layout.components);
    for element in bytes.windows(layout.element_bytes()).step_by(layout.stride_bytes) {
        let components = element.chunks_exact(layout.component.size_bytes());
        values.extend(components.map(|component| widen(layout.component.read(component))));
    }
    values
}

/// An accessor of `values`, taken `components` at a time.
pub fn packed<T: Pod + Send>(label: String, values: Vec<T>, components: usize) -> Accessor {
    Accessor {
        stride_bytes: 4 * components as u32,
        components: components as u32,
        ..Accessor::packed(label, values)
    }
}

/// `derived`, as misaligned as the accessor that it was computed from.
pub fn aligned_like(derived: Accessor, original: &Accessor) -> Accessor {
    if original.is_aligned() { derived } else { misaligned(derived, original.offset_bytes) }
}

/// Packed data has no stride to be wrong, so the offset takes the blame where it was the stride's.
fn misaligned(accessor: Accessor, offset_bytes: u32) -> Accessor {
    Accessor {
        offset_bytes: if offset_bytes.is_multiple_of(4) { offset_bytes + 2 } else { offset_bytes },
        ..accessor
    }
}
