//! The fraction of the surroundings' convection that reaches the faces behind narrow openings.
//!
//! Air takes heat out of a space only through its openings, so the fraction follows the opening ratio: the area of the
//! openings over that of the bodies' walls behind them. It depends on the outlines alone, and is continuous in them.
//!
//! [`walls`] bounds the air, [`throats`] finds its narrow cross-sections, [`chambers`] divides it there, and
//! [`airflow`] computes each chamber's opening ratio. Most devices have no throat, and stop at the second step.

mod airflow;
mod chambers;
#[cfg(test)]
mod tests;
mod throats;
mod walls;

use inducta_common::device::Device;
use inducta_common::geometry::{COINCIDENCE_TOLERANCE, Edge};

use self::airflow::compute_opening_ratios;
use self::chambers::Chambers;
use self::throats::Throats;
use self::walls::{Wall, collect_walls, compute_swept_area};
use crate::error::SolveError;
use crate::medium::{Media, Region};
use crate::mesh::Outlines;

/// The opening ratios up to which a space has no convection, and from which it has all. docs/model.md derives them.
const SEALED_RATIO: f64 = 2e-5;
const OPEN_RATIO: f64 = 2e-4;

#[derive(Default)]
pub struct Ventilation {
    /// Empty if no throat reduces the convection on any of them.
    walls: Vec<Wall>,
    /// The intervals of each wall that have less than the full convection.
    sheltered_intervals: Vec<Vec<ShelteredInterval>>,
}

#[derive(Clone)]
struct ShelteredInterval {
    /// Arc-length fractions of the wall, in ascending order.
    fractions: [f64; 2],
    convection_factor: f64,
}

impl Ventilation {
    pub fn new(device: &Device, media: &Media) -> Result<Self, SolveError> {
        if device.surroundings.is_none_or(|surroundings| surroundings.convection == 0.0) {
            return Ok(Self::default());
        }
        // The mesher's subdivision of arcs changes in steps, and its vertices would be ends of throats.
        let outlines = Outlines::from_device(device, |_| Ok(()))?;
        let walls = collect_walls(&outlines, media);
        // A larger throat ventilates all walls of the device, so omitting it changes no factor.
        let max_area = OPEN_RATIO * walls.iter().map(|wall| wall.compute_body_area([0.0, 1.0])).sum::<f64>();
        let throats =
            Throats::new(&walls, outlines.points.len(), max_area, COINCIDENCE_TOLERANCE * outlines.device_size);
        if throats.list.is_empty() {
            return Ok(Self::default());
        }
        let chambers = Chambers::new(&walls, &throats, outlines.device_size);
        let ratios = compute_opening_ratios(&chambers, OPEN_RATIO);
        let mut sheltered_intervals = vec![Vec::new(); walls.len()];
        for interval in chambers.intervals.iter().filter(|interval| ratios[interval.chamber_index] < OPEN_RATIO) {
            let position = ((ratios[interval.chamber_index] - SEALED_RATIO) / (OPEN_RATIO - SEALED_RATIO)).max(0.0);
            // Smoothstep, so that the derivatives that the optimiser needs are continuous at both limits.
            let convection_factor = position * position * (3.0 - 2.0 * position);
            sheltered_intervals[interval.wall_index]
                .push(ShelteredInterval { fractions: interval.fractions, convection_factor });
        }
        Ok(if sheltered_intervals.iter().all(Vec::is_empty) {
            Self::default()
        } else {
            Self { walls, sheltered_intervals }
        })
    }

    /// Returns the mean fraction of the convection on a free face of `region`. `build_edge` returns the face, with
    /// `region` on its left; it may be any part of an outline's segment.
    pub fn compute_convection_factor(&self, region: Region, build_edge: impl FnOnce() -> Edge) -> f64 {
        if self.walls.is_empty() {
            return 1.0;
        }
        let face = build_edge();
        let (midpoint, tangent) = (face.point_at(0.5), face.tangent_at(0.5));
        // The direction tells the two sides of a slit apart, however narrow it is.
        let is_opposed = |edge: &Edge| edge.tangent_at(edge.project_point(midpoint)).dot(tangent) < 0.0;
        let candidates = self.walls.iter().zip(&self.sheltered_intervals);
        let nearest = candidates
            .filter(|(wall, _)| wall.solid == region && is_opposed(&wall.edge))
            .min_by(|(a, _), (b, _)| a.edge.distance(midpoint).total_cmp(&b.edge.distance(midpoint)));
        let Some((wall, intervals)) = nearest else { return 1.0 };
        let [start, end] = [face.to, face.from].map(|point| wall.edge.project_point(point));
        let compute_deficit = |interval: &ShelteredInterval| {
            let overlap = [interval.fractions[0].max(start), interval.fractions[1].min(end)];
            (overlap[0] < overlap[1]).then(|| {
                (1.0 - interval.convection_factor) * compute_swept_area(&wall.edge, overlap)
                    / compute_swept_area(&wall.edge, [start, end])
            })
        };
        (1.0 - intervals.iter().filter_map(compute_deficit).sum::<f64>()).max(0.0)
    }
}
