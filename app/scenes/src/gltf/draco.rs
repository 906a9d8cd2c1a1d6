//! `KHR_draco_mesh_compression`: one stream holds a primitive's triangles and attributes.

use draco_core::{DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};
use hotpixel_tracer::scene::Accessor;

use super::accessors::packed;
use super::primitives::Decoded;
use super::{Loader, schema};
use crate::error::malformed;
use crate::{Cause, limits};

impl Loader<'_> {
    pub(super) fn decode_draco(
        &mut self,
        name: &str,
        json: &schema::Primitive,
        draco: &schema::Draco,
    ) -> Result<Decoded, Cause> {
        let in_mesh = |cause: Cause| cause.at(format!("mesh {name}"));
        let stream = self.views.get(draco.buffer_view).map_err(in_mesh)?;
        let limits = DecodeLimits::default().with_max_faces(limits::TRIANGLES.most);
        let mut mesh = Mesh::new();
        MeshDecoder::new()
            .decode(&mut DecoderBuffer::new(&stream).with_limits(limits), &mut mesh)
            .map_err(|error| in_mesh(malformed!("its Draco data is damaged: {error}")))?;

        let indices: Vec<u32> = mesh.faces().iter().flatten().map(|point| point.0).collect();
        self.views.held_bytes += size_of_val(&indices[..]) as u64;
        let indices =
            self.builder.scene.add_accessor(Accessor::packed(format!("mesh {name}, indices"), indices));
        let mut decoded = Decoded { indices: Some(indices), ..Decoded::default() };
        for (semantic, &unique_id) in &draco.attributes {
            let Some(&accessor) = json.attributes.get(semantic) else { continue };
            let layout = self.layout(accessor)?;
            let attribute = u32::try_from(unique_id).ok().and_then(|id| mesh.attribute_by_unique_id(id));
            let attribute =
                attribute.ok_or_else(|| in_mesh(malformed!("its Draco data has no {semantic}")))?;
            self.spend(4 * mesh.num_points() * layout.components)?;
            let mut values = attribute.read_f32s(mesh.num_points(), layout.components);
            for value in &mut values {
                *value = layout.value((*value).into());
            }
            let accessor = packed(format!("mesh {name}, {semantic}"), values, layout.components);
            decoded.attributes.insert(semantic.clone(), self.builder.add_floats(accessor));
        }
        Ok(decoded)
    }
}
