//! Mesh primitives in their rest pose, as triangle lists.

use std::collections::BTreeMap;

use hotpixel_tracer::scene::{Accessor, AccessorId, Mesh};

use super::accessors::aligned_like;
use super::{Loader, schema};
use crate::Cause;
use crate::error::malformed;

const TRIANGLES: u32 = 4;
const TRIANGLE_STRIP: u32 = 5;
const TRIANGLE_FAN: u32 = 6;

/// Sets of four joints that are read for each vertex.
const INFLUENCE_SETS: usize = 8;

pub struct Primitive {
    /// Points and lines have no triangles.
    pub mesh: Mesh,
    /// `JOINTS_n` and `WEIGHTS_n`.
    pub influences: Vec<[AccessorId; 2]>,
}

/// What a Draco stream supplies in place of a primitive's accessors.
#[derive(Default)]
pub struct Decoded {
    pub indices: Option<AccessorId>,
    pub attributes: BTreeMap<String, AccessorId>,
}

impl Loader<'_> {
    /// Reads and audits a primitive, all but its material. `None` if it has no positions, which glTF allows.
    pub(super) fn primitive(
        &mut self,
        name: String,
        json: &schema::Primitive,
        joint_count: Option<usize>,
    ) -> Result<Option<Primitive>, Cause> {
        self.audit_attribute_layouts(&name, json)?;
        let decoded = json.extensions.draco.as_ref().map(|draco| self.decode_draco(&name, json, draco));
        let decoded = decoded.transpose()?.unwrap_or_default();
        let mut attribute =
            |semantic: &str, components: &[usize]| self.attribute(json, &decoded, semantic, components);

        let Some(positions) = attribute("POSITION", &[3])? else {
            self.builder.problem(format!("mesh {name} was dropped: it has no POSITION"));
            return Ok(None);
        };
        let mut mesh = Mesh {
            name,
            positions,
            normals: attribute("NORMAL", &[3])?,
            tangents: attribute("TANGENT", &[4])?,
            uvs: [attribute("TEXCOORD_0", &[2])?, attribute("TEXCOORD_1", &[2])?],
            colors: attribute("COLOR_0", &[3, 4])?,
            ..Mesh::default()
        };
        let mut influences = Vec::new();
        for set in 0..INFLUENCE_SETS {
            match (attribute(&format!("JOINTS_{set}"), &[4])?, attribute(&format!("WEIGHTS_{set}"), &[4])?) {
                (Some(joints), Some(weights)) => influences.push([joints, weights]),
                _ => break,
            }
        }
        if decoded.indices.is_some() {
            self.connect(&mut mesh, TRIANGLES, decoded.indices, 0)?;
        } else {
            let indices = json.indices.map(|indices| self.indices(indices)).transpose()?;
            self.connect(&mut mesh, json.mode, indices, self.layout(json.attributes["POSITION"])?.count)?;
        }
        let primitive = Primitive { mesh, influences };
        self.audit_attribute_values(&primitive, joint_count);
        Ok(Some(primitive))
    }

    fn attribute(
        &mut self,
        json: &schema::Primitive,
        decoded: &Decoded,
        semantic: &str,
        components: &[usize],
    ) -> Result<Option<AccessorId>, Cause> {
        let Some(&index) = json.attributes.get(semantic) else { return Ok(None) };
        self.expect_components(index, components)?;
        decoded.attributes.get(semantic).map_or_else(|| self.floats(index), |&id| Ok(id)).map(Some)
    }

    /// Sets the mesh's triangles. Without `indices`, the corners are the first `vertex_count` vertices.
    fn connect(
        &mut self,
        mesh: &mut Mesh,
        mode: u32,
        indices: Option<AccessorId>,
        vertex_count: usize,
    ) -> Result<(), Cause> {
        let stored = indices.map(|id| self.builder.scene[id].clone());
        let corner_count = stored.as_ref().map_or(vertex_count, Accessor::count);
        let triangle_count = match mode {
            0..TRIANGLES => {
                self.builder.notice_points_and_lines();
                return Ok(());
            }
            TRIANGLES => corner_count / 3,
            TRIANGLE_STRIP | TRIANGLE_FAN => corner_count.saturating_sub(2),
            _ => return Err(malformed!("mesh {}: {mode} is not a primitive mode", mesh.name)),
        };
        (mesh.triangle_count, mesh.indices) = (triangle_count as u32, indices);
        if mode == TRIANGLES && corner_count.is_multiple_of(3) {
            return Ok(());
        }
        if mode == TRIANGLES || triangle_count == 0 {
            let name = &mesh.name;
            self.builder.problem(format!(
                "mesh {name}: its length, {corner_count} corners, makes no whole number of triangles"
            ));
        }

        self.spend(12 * triangle_count)?;
        let corners_of = |i: usize| match mode {
            TRIANGLE_STRIP => [i, i + 1 + i % 2, i + 2 - i % 2],
            TRIANGLE_FAN => [i + 1, i + 2, 0],
            _ => [3 * i, 3 * i + 1, 3 * i + 2],
        };
        let vertex_at =
            |corner| stored.as_ref().and_then(|stored| stored.get(corner)).unwrap_or(corner as u32);
        let list = (0..triangle_count).flat_map(corners_of).map(vertex_at).collect();
        let mut list = Accessor::packed::<u32>(format!("mesh {}, indices", mesh.name), list);
        if let Some(stored) = &stored {
            list = aligned_like(list, stored);
        }
        mesh.indices = Some(self.builder.scene.add_accessor(list));
        Ok(())
    }
}
