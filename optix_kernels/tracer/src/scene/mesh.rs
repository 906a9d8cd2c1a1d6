//! Triangle meshes, and the arrays that hold their data.

use std::borrow::Cow;

use bytemuck::Pod;
use bytes::Bytes;

use super::{MaterialId, Scene};

super::id!(AccessorId, Accessor, accessors, add_accessor);
super::id!(MeshId, Mesh, meshes, add_mesh);

/// An array of vectors whose components take four bytes: `u32` for indices, `f32` for the rest.
///
/// Each becomes one allocation on the device, laid out as in the file, so that a kernel that trusts it fails as
/// the user's own renderer would:
///
/// ```text
/// multiple of 16    element 0         element 1         last element
/// │◄ offset_bytes ►│ x y z · · · · · │ x y z · · · · · │ x y z │ out of bounds
///                  │◄ stride_bytes  ►│
///                  │◄──────────────── bytes ──────────────────►│
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Accessor {
    /// For people: "mesh Wheel, NORMAL".
    pub label: String,
    /// On the host, interleaved accessors share their file's buffer.
    pub bytes: Bytes,
    /// Below 16. If this or the stride is not a multiple of 4, reads are misaligned.
    pub offset_bytes: u32,
    /// Never 0.
    pub stride_bytes: u32,
    pub components: u32,
}

impl Accessor {
    /// Packed and aligned. `T` is made of `f32` or `u32`, such as `[f32; 3]`.
    pub fn packed<T: Pod + Send>(label: impl Into<String>, elements: Vec<T>) -> Self {
        struct Owner<T>(Vec<T>);

        impl<T: Pod> AsRef<[u8]> for Owner<T> {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }

        let stride_bytes = size_of::<T>() as u32;
        let bytes = Bytes::from_owner(Owner(elements));
        Self { label: label.into(), bytes, offset_bytes: 0, stride_bytes, components: stride_bytes / 4 }
    }

    /// The number of whole elements held.
    pub fn count(&self) -> usize {
        let after_first = self.bytes.len().checked_sub(4 * self.components as usize);
        after_first.map_or(0, |bytes| bytes / self.stride_bytes as usize + 1)
    }

    pub fn is_aligned(&self) -> bool {
        self.offset_bytes.is_multiple_of(4) && self.stride_bytes.is_multiple_of(4)
    }

    /// An element, or its leading components; `None` past the end.
    #[inline]
    pub fn get<T: Pod>(&self, index: usize) -> Option<T> {
        let start = index * self.stride_bytes as usize;
        self.bytes.get(start..start + size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }

    /// Every element, or its leading components; borrowed where the layout allows.
    pub fn elements<T: Pod>(&self) -> Cow<'_, [T]> {
        match bytemuck::try_cast_slice(&self.bytes) {
            Ok(elements) if self.stride_bytes as usize == size_of::<T>() => Cow::Borrowed(elements),
            _ => (0..self.count()).map_while(|index| self.get(index)).collect(),
        }
    }
}

/// Triangles of one material. Any attribute may be shorter than the indices need.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mesh {
    pub name: String,
    pub material: MaterialId,
    /// At least 1.
    pub triangle_count: u32,
    /// One component; it holds exactly three elements for each triangle. Without it, triangle `i` has the
    /// vertices `3i`, `3i + 1` and `3i + 2`.
    pub indices: Option<AccessorId>,
    /// Three components; it holds at least one element.
    pub positions: AccessorId,
    /// Three components. Without them, shading is flat.
    pub normals: Option<AccessorId>,
    /// Four components, the last being the sign of the bitangent.
    pub tangents: Option<AccessorId>,
    /// Two components, with 0,0 at an image's top left.
    pub uvs: [Option<AccessorId>; 2],
    /// Three components, or four with alpha. They multiply the base colour.
    pub colors: Option<AccessorId>,
}

impl Scene {
    /// The mesh's triangles with every index clamped to the last position: the repaired copy that acceleration
    /// structures and light-sampling tables take. Healthy indices are borrowed.
    pub fn clamped_triangles(&self, mesh: &Mesh) -> Cow<'_, [[u32; 3]]> {
        let last = self[mesh.positions].count().saturating_sub(1) as u32;
        let clamped = |triangle: [u32; 3]| triangle.map(|index| index.min(last));
        let Some(indices) = mesh.indices else {
            return (0..mesh.triangle_count).map(|i| clamped([3 * i, 3 * i + 1, 3 * i + 2])).collect();
        };
        match self[indices].elements::<u32>() {
            Cow::Borrowed(indices) if indices.iter().copied().max() <= Some(last) => {
                Cow::Borrowed(indices.as_chunks().0)
            }
            indices => indices.as_chunks().0.iter().copied().map(clamped).collect(),
        }
    }
}
