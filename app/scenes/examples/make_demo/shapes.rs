//! Smooth surfaces, each a grid of vertices.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use glam::{Quat, Vec2, Vec3, vec2, vec3};

#[derive(Default)]
pub struct Shape {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub colors: Vec<Vec3>,
    pub indices: Vec<u16>,
}

impl Shape {
    /// `vertex_at(row, column)` gives a position and a normal. From the front, columns run right and rows up.
    fn grid(rows: usize, columns: usize, vertex_at: impl Fn(usize, usize) -> (Vec3, Vec3)) -> Self {
        let cells = (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column)));
        let (positions, normals) = cells.clone().map(|(row, column)| vertex_at(row, column)).unzip();
        let quad = |(row, column)| {
            [(0, 0), (0, 1), (1, 1), (0, 0), (1, 1), (1, 0)]
                .map(|(up, right)| ((row + up) * columns + column + right) as u16)
        };
        let indices =
            cells.filter(|&(row, column)| row + 1 < rows && column + 1 < columns).flat_map(quad).collect();
        Self { positions, normals, indices, ..Self::default() }
    }

    /// Renumbers the vertices so that those whose UV and normal are `chosen` come last. Returns how many are not.
    pub fn put_last(&mut self, chosen: impl Fn(Vec2, Vec3) -> bool) -> usize {
        let is_chosen = |vertex: &usize| chosen(self.uvs[*vertex], self.normals[*vertex]);
        let (last, first): (Vec<_>, Vec<_>) = (0..self.positions.len()).partition(is_chosen);
        let order = [&first[..], &last].concat();
        let mut new_numbers = vec![0; order.len()];
        for (new, &old) in (0..).zip(&order) {
            new_numbers[old] = new;
        }
        self.indices.iter_mut().for_each(|index| *index = new_numbers[usize::from(*index)]);
        self.positions = order.iter().map(|&old| self.positions[old]).collect();
        self.normals = order.iter().map(|&old| self.normals[old]).collect();
        self.uvs = order.iter().map(|&old| self.uvs[old]).collect();
        first.len()
    }
}

/// Turns a profile of radii and heights, from the bottom up, about the Y axis.
fn lathe(profile: &[Vec2], segments: usize) -> Shape {
    Shape::grid(profile.len(), segments + 1, |row, column| {
        let turn = Quat::from_rotation_y(TAU * (column % segments) as f32 / segments as f32);
        let along = profile[(row + 1).min(profile.len() - 1)] - profile[row.saturating_sub(1)];
        let normal = if profile[row].x < 1e-4 { vec2(0.0, -along.x) } else { -along.perp() };
        (turn * profile[row].extend(0.0), turn * normal.normalize().extend(0.0))
    })
}

fn arc(center: Vec2, radius: f32, [from, to]: [f32; 2], steps: usize) -> impl Iterator<Item = Vec2> {
    (0..=steps)
        .map(move |step| center + radius * Vec2::from_angle(from + (to - from) * step as f32 / steps as f32))
}

/// The part of the unit sphere between two latitudes.
pub fn zone(latitudes: [f32; 2]) -> Shape {
    let steps = (28.0 * (latitudes[1] - latitudes[0]) / PI).ceil() as usize;
    let mut shape = lathe(&arc(Vec2::ZERO, 1.0, latitudes, steps).collect::<Vec<_>>(), 56);
    shape.normals.clone_from(&shape.positions);
    shape
}

/// A cylinder with a rounded top edge.
pub fn plinth(radius: f32, height: f32) -> Shape {
    const EDGE: f32 = 0.035;
    let edge = arc(vec2(radius - EDGE, height - EDGE), EDGE, [0.0, FRAC_PI_2], 4);
    lathe(&[vec2(radius, 0.0)].into_iter().chain(edge).chain([vec2(0.0, height)]).collect::<Vec<_>>(), 64)
}

/// Its profile is a cubic B-spline, up the outside and a little way down the neck.
pub fn vase() -> Shape {
    let controls = [
        [0.26, -0.1],
        [0.3, 0.0],
        [0.42, 0.2],
        [0.64, 0.65],
        [0.68, 1.05],
        [0.5, 1.42],
        [0.17, 1.6],
        [0.14, 1.9],
        [0.2, 2.1],
        [0.3, 2.17],
        [0.22, 2.2],
        [0.11, 2.0],
        [0.1, 1.7],
        [0.1, 1.4],
    ]
    .map(Vec2::from);
    let span = |points: &[Vec2; 4], t: f32| {
        let s = 1.0 - t;
        let weights = [s * s * s, 4.0 - 3.0 * t * t * (1.0 + s), 4.0 - 3.0 * s * s * (1.0 + t), t * t * t];
        points.iter().zip(weights).map(|(point, weight)| *point * weight / 6.0).sum::<Vec2>()
    };
    let profile =
        controls.array_windows().flat_map(|points| (0..7).map(move |step| span(points, step as f32 / 7.0)));
    lathe(&profile.collect::<Vec<_>>(), 64)
}

/// A trefoil in the XY plane, with one lobe up.
pub fn knot() -> Shape {
    const RINGS: usize = 168;
    const SIDES: usize = 18;
    const THICKNESS: f32 = 0.15;

    let center = |t: f32| {
        vec3(t.sin() - 2.0 * (2.0 * t).sin(), t.cos() + 2.0 * (2.0 * t).cos(), -1.1 * (3.0 * t).sin()) * 0.27
    };
    let mut shape = Shape::grid(RINGS + 1, SIDES + 1, |ring, side| {
        let t = TAU * (ring % RINGS) as f32 / RINGS as f32;
        let along = (center(t + 0.01) - center(t - 0.01)).normalize();
        let normal = Quat::from_axis_angle(along, TAU * (side % SIDES) as f32 / SIDES as f32)
            * along.cross(Vec3::Z).normalize();
        (center(t) + THICKNESS * normal, normal)
    });
    let uv = |vertex: usize| {
        vec2((vertex % (SIDES + 1)) as f32 / SIDES as f32, (vertex / (SIDES + 1)) as f32 / RINGS as f32)
    };
    shape.uvs = (0..shape.positions.len()).map(uv).collect();
    shape
}

/// A studio's paper backdrop: a floor that curves up into a wall. Its colours are a pool of light about the origin.
pub fn sweep() -> Shape {
    const COLUMNS: usize = 25;

    let floor = (0..10).map(|step| vec2(-6.0 + 0.78 * step as f32, 0.0));
    let bend = arc(vec2(1.8, 2.2), 2.2, [-FRAC_PI_2, 0.0], 14);
    let profile: Vec<Vec2> = floor.chain(bend).chain([vec2(4.0, 3.0), vec2(4.0, 4.5)]).collect();
    let mut shape = Shape::grid(profile.len(), COLUMNS, |row, column| {
        let normal =
            (profile[(row + 1).min(profile.len() - 1)] - profile[row.saturating_sub(1)]).normalize().perp();
        let x = 18.0 * (column as f32 / (COLUMNS - 1) as f32 - 0.5);
        (vec3(x, profile[row].y, -profile[row].x), vec3(0.0, normal.y, -normal.x))
    });
    let pool = |position: &Vec3| {
        Vec3::splat(0.25 + 0.75 * (-(position / vec3(4.2, 2.4, 5.0)).length_squared()).exp())
    };
    shape.colors = shape.positions.iter().map(pool).collect();
    shape
}

/// The inside of a coarse unit sphere, with an octagonal opening toward +Z.
pub fn tent() -> Shape {
    let mut shape = lathe(&arc(Vec2::ZERO, 1.0, [1.03, -FRAC_PI_2], 5).collect::<Vec<_>>(), 8);
    let turn = Quat::from_rotation_x(FRAC_PI_2);
    shape.positions.iter_mut().for_each(|position| *position = turn * *position);
    shape.normals = shape.positions.iter().map(|position| -*position).collect();
    shape
}

/// An octagon of unit radius that faces -Z.
pub fn octagon() -> Shape {
    let positions: Vec<Vec3> =
        arc(Vec2::ZERO, 1.0, [TAU, TAU / 8.0], 7).map(|corner| corner.extend(0.0)).collect();
    let indices = (1..7).flat_map(|corner| [0, corner, corner + 1]).collect();
    Shape { normals: vec![Vec3::NEG_Z; positions.len()], positions, indices, ..Shape::default() }
}

/// A rectangle that faces -Z, as cameras do.
pub fn panel(width: f32, height: f32) -> Shape {
    Shape::grid(2, 2, |row, column| {
        (vec3((0.5 - column as f32) * width, (row as f32 - 0.5) * height, 0.0), Vec3::NEG_Z)
    })
}
