//! The checks on mesh data that hold for every format. Each gives at most one message: the first offender,
//! and how many there are.

use std::fmt::Display;

use glam::Vec3;
use hotpixel_tracer::scene::{Accessor, Mesh, Scene};

/// "LABEL: element 3 FLAW (and 7 more)", for the elements that `flaw_of` finds a flaw in.
pub fn first_flaw<F: Display>(accessor: &Accessor, flaw_of: impl Fn(usize) -> Option<F>) -> Option<String> {
    let mut flaws = (0..accessor.count()).filter_map(|index| Some((index, flaw_of(index)?)));
    let (index, flaw) = flaws.next()?;
    Some(format!("{}: element {index} {flaw}{}", accessor.label, and_more(flaws.count())))
}

pub fn and_more(count: usize) -> String {
    if count == 0 { String::new() } else { format!(" (and {count} more)") }
}

/// The components of an element that the accessor holds.
#[inline]
pub fn floats_of(accessor: &Accessor, index: usize) -> impl Iterator<Item = f32> + Clone {
    let element =
        &accessor.bytes[index * accessor.stride_bytes as usize..][..4 * accessor.components as usize];
    element.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes))
}

pub fn non_finite(accessor: &Accessor) -> Option<String> {
    first_flaw(accessor, |index| {
        let is_finite = floats_of(accessor, index).all(f32::is_finite);
        (!is_finite).then(|| {
            std::fmt::from_fn(move |out| {
                write!(out, "is not finite: {:?}", floats_of(accessor, index).collect::<Vec<_>>())
            })
        })
    })
}

pub fn zero_normals(normals: &Accessor, matters: impl Fn(usize) -> bool) -> Option<String> {
    first_flaw(normals, |index| {
        let is_zero = normals.get::<Vec3>(index)?.length_squared() == 0.0;
        (is_zero && matters(index)).then_some("is a normal of zero length, not of unit length")
    })
}

/// Leaves out the normals that no triangle with an area uses: exporters write zero where a face has none.
pub fn visible_zero_normals(scene: &Scene, mesh: &Mesh) -> Option<String> {
    let (normals, positions) = (&scene[mesh.normals?], scene[mesh.positions].elements::<Vec3>());
    zero_normals(normals, |_| !positions.is_empty())?;
    let mut is_visible = vec![false; positions.len()];
    for triangle in scene.clamped_triangles(mesh).iter() {
        let [a, b, c] = triangle.map(|vertex| positions[vertex as usize]);
        for &vertex in triangle {
            is_visible[vertex as usize] |= (b - a).cross(c - a) != Vec3::ZERO;
        }
    }
    zero_normals(normals, |vertex| is_visible.get(vertex) == Some(&true))
}

/// Holds the indices against the shortest attribute.
pub fn indices_out_of_bounds(scene: &Scene, mesh: &Mesh) -> Option<String> {
    let attributes =
        [Some(mesh.positions), mesh.normals, mesh.tangents, mesh.uvs[0], mesh.uvs[1], mesh.colors];
    let shortest =
        attributes.into_iter().flatten().map(|id| &scene[id]).min_by_key(|accessor| accessor.count())?;
    let (count, label) = (shortest.count(), &shortest.label);
    let Some(indices) = mesh.indices.map(|id| &scene[id]) else {
        let needed = 3 * mesh.triangle_count as usize;
        return (count < needed).then(|| {
            format!("{label}: it holds {count} elements, so {needed} vertices reach out of bounds")
        });
    };
    let values = indices.elements::<u32>();
    if (values.iter().copied().max()? as usize) < count {
        return None;
    }
    first_flaw(indices, |element| {
        let index = values[element];
        (index as usize >= count).then(|| {
            std::fmt::from_fn(move |out| {
                write!(out, "is index {index}, out of bounds for the {count} elements of {label}")
            })
        })
    })
}

pub fn repeats_corner(scene: &Scene, mesh: &Mesh) -> bool {
    mesh.indices.is_some_and(|indices| {
        scene[indices].elements::<u32>().as_chunks().0.iter().any(|[a, b, c]| a == b || b == c || c == a)
    })
}
