//! The checks that are glTF's own. They cover the whole file, drawn or not.

use std::fmt::from_fn;

use glam::{Vec3, Vec4};
use hotpixel_tracer::scene::{Accessor, AccessorId};

use super::layout::Component;
use super::primitives::Primitive;
use super::{Loader, name_or};
use crate::Cause;
use crate::audit::{first_flaw, floats_of, zero_normals};

/// Wide enough for vectors quantised to bytes.
const UNIT_TOLERANCE: f32 = 0.02;

impl Loader<'_> {
    pub(super) fn audit_layouts(&mut self) {
        let document = self.document;
        for (index, view) in document.buffer_views.iter().enumerate() {
            let (stride, flaw) = match view.byte_stride {
                Some(stride) if !stride.is_multiple_of(4) => {
                    (stride, "is not a multiple of 4, so elements are not aligned")
                }
                Some(stride @ 253..) => (stride, "is over glTF's limit of 252"),
                _ => continue,
            };
            self.builder.problem(format!("buffer view {index}: its byte stride, {stride}, {flaw}"));
        }
        for (index, accessor) in document.accessors.iter().enumerate() {
            if let Some(view) = accessor.buffer_view {
                let label = self.describe(index);
                self.layouts[index].audit(&label, accessor, &document.buffer_views[view], self.builder);
            }
        }
    }

    /// Checks the lists that must be as long as others.
    pub(super) fn audit_lengths(&mut self) {
        let document = self.document;
        for (index, skin) in document.skins.iter().enumerate() {
            let matrices = skin.inverse_bind_matrices.and_then(|accessor| self.layouts.get(accessor));
            if let Some(count) =
                matrices.map(|layout| layout.count).filter(|&count| count < skin.joints.len())
            {
                let joints = skin.joints.len();
                self.builder.problem(format!(
                    "skin {index}: it has {joints} joints, but {count} inverse bind matrices"
                ));
            }
        }
        let of_nodes = document.nodes.iter().filter_map(|node| Some((node.mesh?, &node.weights)));
        for (index, weights) in document.meshes.iter().map(|mesh| &mesh.weights).enumerate().chain(of_nodes) {
            let Some(mesh) = document.meshes.get(index).filter(|_| !weights.is_empty()) else { continue };
            let mut target_counts = mesh.primitives.iter().map(|primitive| primitive.targets.len());
            if let Some(targets) = target_counts.find(|&targets| targets != weights.len()) {
                let (name, weights) = (name_or(&mesh.name, index), weights.len());
                self.builder.problem(format!(
                    "mesh {name}: it has {targets} morph targets, but is given {weights} weights"
                ));
            }
        }
    }

    /// Reads every stored accessor but those of indices, to find values that are not finite or are outside the
    /// declared bounds.
    pub(super) fn audit_values(&mut self) -> Result<(), Cause> {
        for (index, json) in self.document.accessors.iter().enumerate() {
            let layout = self.layouts[index];
            let has_bounds = !json.min.is_empty() && !json.max.is_empty();
            let can_be_wrong = layout.component == Component::F32 || has_bounds || json.sparse.is_some();
            let is_stored = json.buffer_view.is_some_and(|view| self.views.has_data(view));
            if !is_stored || !can_be_wrong || self.index_ids.contains_key(&index) {
                continue;
            }
            let id = self.floats(index);
            // The columns of small matrices are padded, which a `Layout` does not know.
            if let Some(id) = self.tolerate(id)?.filter(|_| has_bounds && !json.shape.starts_with("MAT")) {
                let [min, max] = [&json.min, &json.max]
                    .map(|bounds| bounds.iter().map(|&bound| layout.value(bound)).collect::<Vec<_>>());
                let flaw = outside_declared_bounds(&self.builder.scene[id], &min, &max);
                self.report(flaw);
            }
        }
        Ok(())
    }

    /// Checks that a primitive's attributes agree in length and start on four-byte boundaries.
    pub(super) fn audit_attribute_layouts(
        &mut self,
        name: &str,
        json: &super::schema::Primitive,
    ) -> Result<(), Cause> {
        let vertices = json.attributes.get("POSITION").map(|&index| self.layout(index)).transpose()?;
        for (semantic, &index) in json.attributes.iter().chain(json.targets.iter().flatten()) {
            let layout = self.layout(index)?;
            if let Some(vertices) = vertices.filter(|vertices| vertices.count != layout.count) {
                self.builder.problem(format!(
                    "mesh {name}, {semantic}: unequal lengths: its count is {}, but that of POSITION is {}",
                    layout.count, vertices.count
                ));
            }
            let is_stored = self.document.accessors[index].buffer_view.is_some();
            if is_stored && layout.is_aligned_to(layout.component.size_bytes()) && !layout.is_aligned_to(4) {
                self.builder.problem(format!(
                    "mesh {name}, {semantic}: its elements are not aligned to 4 bytes: the offset is {} and the stride {}",
                    layout.offset_bytes, layout.stride_bytes
                ));
            }
        }
        Ok(())
    }

    /// `joint_count` is that of the smallest skin that the mesh is used with.
    pub(super) fn audit_attribute_values(&mut self, primitive: &Primitive, joint_count: Option<usize>) {
        let mesh = &primitive.mesh;
        self.audit_once(mesh.normals, |normals| zero_normals(normals, |_| true));
        self.audit_once(mesh.normals, not_unit);
        self.audit_once(mesh.tangents, not_unit);
        self.audit_once(mesh.tangents, bad_sign);
        self.audit_once(mesh.colors, not_clamped);

        let scene = &self.builder.scene;
        let sets: Vec<_> = primitive.influences.iter().map(|set| set.map(|id| scene[id].clone())).collect();
        if primitive
            .influences
            .first()
            .is_some_and(|&[joints, _]| self.audited.insert((joints, "influences")))
        {
            for flaw in bad_influences(&sets, joint_count) {
                self.report(flaw);
            }
        }
    }

    fn audit_once<F: Fn(&Accessor) -> Option<String>>(&mut self, id: Option<AccessorId>, check: F) {
        if let Some(id) = id.filter(|&id| self.audited.insert((id, std::any::type_name::<F>()))) {
            let flaw = check(&self.builder.scene[id]);
            self.report(flaw);
        }
    }

    fn report(&mut self, flaw: Option<String>) {
        if let Some(message) = flaw {
            self.builder.problem(message);
        }
    }
}

fn outside_declared_bounds(accessor: &Accessor, min: &[f32], max: &[f32]) -> Option<String> {
    // Exporters print the bounds with as few as six digits.
    let slack = 1e-5 * min.iter().chain(max).fold(0.1, |largest, bound| bound.abs().max(largest));
    first_flaw(accessor, |index| {
        let is_outside = |(value, (min, max)): (f32, (&f32, &f32))| {
            value.is_finite() && !(min - slack..=max + slack).contains(&value)
        };
        floats_of(accessor, index).zip(min.iter().zip(max)).any(is_outside).then(|| {
            from_fn(move |out| {
                let values: Vec<_> = floats_of(accessor, index).collect();
                write!(out, "is {values:?}, outside the declared bounds, min {min:?} and max {max:?}")
            })
        })
    })
}

/// Normals of zero length, and values that are not finite, have messages of their own.
fn not_unit(vectors: &Accessor) -> Option<String> {
    first_flaw(vectors, |index| {
        let length = vectors.get::<Vec3>(index)?.length();
        let is_reported = !length.is_finite() || (length == 0.0 && vectors.components == 3);
        (!is_reported && (length - 1.0).abs() > UNIT_TOLERANCE)
            .then(|| from_fn(move |out| write!(out, "is not of unit length: its length is {length}")))
    })
}

fn bad_sign(tangents: &Accessor) -> Option<String> {
    first_flaw(tangents, |index| {
        let sign = tangents.get::<Vec4>(index)?.w;
        (sign.abs() != 1.0).then(|| from_fn(move |out| write!(out, "has the sign {sign} in w, not 1 or -1")))
    })
}

fn not_clamped(colors: &Accessor) -> Option<String> {
    first_flaw(colors, |index| {
        let value = floats_of(colors, index)
            .find(|value| value.is_finite() && !(-1e-6..=1.000_001).contains(value))?;
        Some(from_fn(move |out| write!(out, "holds {value}, which is not clamped to the range 0 to 1")))
    })
}

/// `sets` pairs each `JOINTS_n` with its `WEIGHTS_n`.
fn bad_influences(sets: &[[Accessor; 2]], joint_count: Option<usize>) -> [Option<String>; 4] {
    let of_vertex = |vertex| {
        let quad = move |accessor: &Accessor| accessor.get::<[f32; 4]>(vertex).unwrap_or_default();
        sets.iter().flat_map(move |[joints, weights]| quad(joints).into_iter().zip(quad(weights)))
    };
    let [joints, weights] = &sets[0];
    let out_of_bounds = first_flaw(joints, |vertex| {
        let count = joint_count?;
        let (joint, _) = of_vertex(vertex).find(|&(joint, _)| joint as usize >= count)?;
        Some(from_fn(move |out| {
            write!(out, "has joint index {joint}, out of bounds for a skin of {count} joints")
        }))
    });
    let duplicate = first_flaw(joints, |vertex| {
        let used = of_vertex(vertex).filter(|&(_, weight)| weight != 0.0).map(|(joint, _)| joint);
        let (_, joint) =
            used.clone().enumerate().find(|&(i, joint)| used.clone().take(i).any(|j| j == joint))?;
        Some(from_fn(move |out| write!(out, "has a duplicate joint index, {joint}")))
    });
    let negative = first_flaw(weights, |vertex| {
        let (_, weight) = of_vertex(vertex).find(|&(_, weight)| weight < 0.0)?;
        Some(from_fn(move |out| write!(out, "has a negative weight, {weight}")))
    });
    let not_normalized = first_flaw(weights, |vertex| {
        let sum: f32 = of_vertex(vertex).map(|(_, weight)| weight.max(0.0)).sum();
        ((sum - 1.0).abs() > UNIT_TOLERANCE)
            .then(|| from_fn(move |out| write!(out, "has weights that sum to {sum}, not 1")))
    });
    [out_of_bounds, duplicate, negative, not_normalized]
}
