//! Uploads the environment with a table for sampling it, and paints the default sky.

use std::f32::consts::{PI, TAU};

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::alias::Distribution;
use super::{Store, layout};
use crate::Result;
use crate::scene::Environment;

/// Returns the record, whose `cells` are null if there is nothing to sample.
pub fn upload(environment: &Environment, store: &mut Store) -> Result<layout::Environment> {
    let Environment { width, height, ref texels, .. } = *environment;
    let grid = [width.clamp(64, 1024), height.clamp(32, 512)];
    let cells = (0..grid[0] * grid[1]).into_par_iter();
    let brightness: Vec<f64> =
        cells.map(|cell| mean_in_reach(environment, grid, [cell % grid[0], cell / grid[0]])).collect();
    let distribution = Distribution::new(weigh(&brightness, grid));
    let count = distribution.probabilities.len() as f64;
    let densities: Vec<f32> =
        distribution.probabilities.iter().map(|chance| (chance * count) as f32).collect();
    Ok(layout::Environment {
        texels: store.add_image("environment", texels, width)?,
        cells: if distribution.is_empty() {
            0
        } else {
            store.add("environment sampling table", &distribution.table())?
        },
        cell_densities: store.add("environment densities", &densities)?,
        size: [width, height],
        grid,
    })
}

/// The BSDF's rays find the even part of a sky well enough, so light sampling takes only what is brighter than
/// the mean (Karlík et al., "MIS Compensation", 2019).
fn weigh(brightness: &[f64], [columns, rows]: [u32; 2]) -> impl Iterator<Item = f64> {
    let solid_angle = move |cell: u32| f64::from((PI * ((cell / columns) as f32 + 0.5) / rows as f32).sin());
    let cells = (0..).map(solid_angle).zip(brightness);
    let healthy = cells.clone().filter(|(_, value)| value.is_finite());
    let (power, area) =
        healthy.fold((0.0, 0.0), |(power, area), (angle, value)| (power + angle * value, area + angle));
    // The margin keeps rounding from making lights of an even sky.
    cells.map(move |(angle, value)| angle * (value - 1.001 * power / area))
}

/// The mean of the texels that filtering can reach from a cell. One bad texel spoils it, so light sampling never
/// goes there, and the fault stays with the rays that look that way.
fn mean_in_reach(environment: &Environment, [columns, rows]: [u32; 2], [column, row]: [u32; 2]) -> f64 {
    let reach = |cell: u32, cells: u32, texels: u32| {
        let [start, end] =
            [cell, cell + 1].map(|edge| f64::from(edge) * f64::from(texels) / f64::from(cells) - 0.5);
        start.floor() as i64..end.ceil() as i64 + 1
    };
    let (width, height) = (i64::from(environment.width), i64::from(environment.height));
    let (mut sum, mut count) = (DVec3::ZERO, 0.0);
    for y in reach(row, rows, environment.height) {
        for x in reach(column, columns, environment.width) {
            let index = y.clamp(0, height - 1) * width + x.rem_euclid(width);
            sum += Vec3::from(environment.texels[index as usize]).as_dvec3();
            count += 1.0;
        }
    }
    sum.element_sum() / count
}

/// A pale sky over grey ground, with a soft sun high on the left behind the default camera.
pub fn default_sky() -> Environment {
    const WIDTH: u32 = 128;
    const HEIGHT: u32 = 64;

    let texel = |index: u32| {
        let around = TAU * (((index % WIDTH) as f32 + 0.5) / WIDTH as f32 - 0.5);
        let down = PI * ((index / WIDTH) as f32 + 0.5) / HEIGHT as f32;
        let direction = Vec3::new(down.sin() * around.sin(), down.cos(), -down.sin() * around.cos());
        let pole = if direction.y > 0.0 { Vec3::new(0.2, 0.28, 0.45) } else { Vec3::new(0.14, 0.135, 0.13) };
        let sky = Vec3::new(0.42, 0.44, 0.47).lerp(pole, 1.0 - (-3.0 * direction.y.abs()).exp());
        let sun = (60.0 * (direction.dot(Vec3::new(-0.33, 0.8, 0.5).normalize()) - 1.0)).exp();
        (sky + sun * Vec3::new(25.0, 23.0, 20.0)).to_array()
    };
    Environment {
        width: WIDTH,
        height: HEIGHT,
        texels: (0..WIDTH * HEIGHT).map(texel).collect(),
        ..Default::default()
    }
}
