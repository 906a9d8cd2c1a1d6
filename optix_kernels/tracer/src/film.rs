//! The memory that a frame's launches write: the sums of samples, and the shader's data.

use std::sync::Arc;

use hotpixel_devices::Memory;
use rayon::prelude::*;

use crate::pacing::Batch;
use crate::upload::Store;
use crate::upload::layout::Params;
use crate::{Data, Region, Result};

pub struct Film {
    region: Region,
    /// The sums first.
    pub store: Store,
    sums: u64,
    data: u64,
    data_bytes: u64,
}

impl Film {
    pub fn new(memory: Arc<dyn Memory>, region: Region, data: Option<&Data>) -> Result<Self> {
        let mut store = Store::new(memory);
        let sums = store.add_zeroed::<[f32; 4]>("film", region.width as usize * region.height as usize)?;
        let (data, data_bytes) = match data {
            Some(data) => (store.add_bytes(&data.name, &data.bytes, 0, None)?, data.bytes.len() as u64),
            None => (0, 0),
        };
        Ok(Self { region, store, sums, data, data_bytes })
    }

    pub fn size(&self) -> [u32; 2] {
        [self.region.width, self.region.height]
    }

    /// Points a launch at a batch of this film's pixels.
    pub fn aim(&self, params: &mut Params, batch: &Batch) {
        let Region { x, y, width, .. } = self.region;
        (params.film, params.film_width, params.film_offset) = (self.sums, width, y * width + x);
        (params.data, params.data_bytes) = (self.data, self.data_bytes);
        params.first_pixel = [x, y + batch.rows.start];
        (params.first_sample, params.end_sample) = (batch.samples.start, batch.samples.end);
    }

    /// The region's mean radiance, drawn at `corner` of a black picture.
    pub fn develop(
        &self,
        [width, height]: [u32; 2],
        [x, y]: [u32; 2],
        samples_of_row: impl Fn(u32) -> u32 + Sync,
    ) -> Result<Vec<[f32; 3]>> {
        let columns = self.region.width as usize;
        let sums: Vec<[f32; 4]> = self.store.read_first(columns * self.region.height as usize)?;
        let mut picture = vec![[0.0; 3]; width as usize * height as usize];
        let rows = picture.par_chunks_mut(width as usize).skip(y as usize);
        rows.zip(sums.par_chunks(columns)).enumerate().for_each(|(row, (pixels, sums))| {
            let samples = samples_of_row(row as u32).max(1) as f32;
            for (pixel, [red, green, blue, _]) in pixels[x as usize..].iter_mut().zip(sums) {
                *pixel = [red / samples, green / samples, blue / samples];
            }
        });
        Ok(picture)
    }
}
