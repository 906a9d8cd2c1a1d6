//! The rays of a trace, and where they fall in the image.

use serde::{Deserialize, Serialize};

use super::{Trace, Value};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ray {
    /// The step that traced it or, if that was dropped, the last one kept before it.
    pub step: u32,
    pub origin: Value,
    pub direction: Value,
    /// It asks only whether something is in the way.
    pub is_shadow: bool,
    pub outcome: RayOutcome,
    /// In world space, from the origin to the hit or to `tmax`; `None` if any of that is not finite.
    pub segment: Option<[[f32; 3]; 2]>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RayOutcome {
    Hit {
        object: String,
        primitive: u32,
        distance: Value,
    },
    /// It hit something, and no program ran to say what.
    Blocked,
    Miss,
    /// No recorded program ran.
    Unknown,
}

impl Ray {
    /// "hit Wheel, primitive 12, at distance 3.5"
    pub fn describe_outcome(&self) -> String {
        match &self.outcome {
            RayOutcome::Hit { object, primitive, distance } => {
                format!("hit {object}, primitive {primitive}, at distance {}", distance.text)
            }
            RayOutcome::Blocked => "blocked".to_owned(),
            RayOutcome::Miss if self.is_shadow => "clear".to_owned(),
            RayOutcome::Miss => "missed".to_owned(),
            RayOutcome::Unknown => "ran no recorded program".to_owned(),
        }
    }
}

impl Trace {
    /// The last ray traced at or before a step.
    pub fn ray_at(&self, step: usize) -> Option<usize> {
        self.rays.iter().rposition(|ray| ray.step as usize <= step)
    }

    /// For each ray, how many segments the path has up to it. Shadow rays add none.
    pub fn segment_numbers(&self) -> Vec<usize> {
        let count = |segments: &mut usize, ray: &Ray| {
            *segments += usize::from(!ray.is_shadow);
            Some(*segments)
        };
        self.rays.iter().scan(0, count).collect()
    }

    /// Where a ray hit, if that is within an image of `size`.
    pub fn project_hit(&self, ray: &Ray, size: [u32; 2]) -> Option<[f32; 2]> {
        let [_, hit] = ray.segment.filter(|_| matches!(ray.outcome, RayOutcome::Hit { .. }))?;
        Some(self.project_segment([hit, hit], size)?[0])
    }

    /// The part of a ray that is in front of the camera and within an image of `size`, in pixels.
    pub fn project(&self, ray: &Ray, size: [u32; 2]) -> Option<[[f32; 2]; 2]> {
        self.project_segment(ray.segment?, size)
    }

    fn project_segment(&self, segment: [[f32; 3]; 2], size: [u32; 2]) -> Option<[[f32; 2]; 2]> {
        let rows = self.pixel_from_world?.map(|row| row.map(f64::from));
        let [from, to] = segment.map(|point| {
            let [x, y, z] = point.map(f64::from);
            rows.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3])
        });

        // Clipping before the division handles points behind the camera, and rays that never end.
        let [width, height] = size.map(f64::from);
        let margins = |[x, y, w]: [f64; 3]| [x, y, width * w - x, height * w - y];
        let (mut enter, mut leave) = (0.0_f64, 1.0_f64);
        for (at_start, at_end) in margins(from).into_iter().zip(margins(to)) {
            let crossing = at_start / (at_start - at_end);
            match (at_start < 0.0, at_end < 0.0) {
                (true, true) => return None,
                (true, false) => enter = enter.max(crossing),
                (false, true) => leave = leave.min(crossing),
                (false, false) => {}
            }
        }
        let ends = [enter, leave].map(|t| {
            let [x, y, w] = std::array::from_fn(|axis| from[axis] + t * (to[axis] - from[axis]));
            [(x / w) as f32, (y / w) as f32]
        });
        (enter <= leave && ends.as_flattened().iter().all(|value| value.is_finite())).then_some(ends)
    }
}
