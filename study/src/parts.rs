//! Validation of a device's parts: each lies in r ≥ 0, has an area, and overlaps no other.

use std::ops::ControlFlow::{Break, Continue};

use inducta_common::device::{Conductor, Device};
use inducta_common::geometry::{Bounds, Outline, Point, Shape};
use inducta_common::intersection::visit_intersecting_boxes;
use inducta_common::region::Region;

use crate::coils::find_turn_row;
use crate::error::{InputError, Span};
use crate::file::StudyFile;
use crate::outlines::RawShape;
use crate::scope::Scope;

/// A body, a turn or a winding.
#[derive(Clone, Copy)]
pub enum Part {
    Body(usize),
    Coil { coil_index: usize, turn_index: usize },
}

/// A device under validation, with the source and scope that error messages need.
pub struct DeviceValidator<'a> {
    pub file: &'a StudyFile,
    pub scope: &'a Scope<'a>,
    pub device: &'a Device,
    pub tolerance: f64,
    /// The bodies come first.
    pub parts: Vec<Part>,
    /// The bounding box of each part, expanded by `tolerance`.
    pub part_bounds: Vec<Bounds>,
    /// One region per body.
    pub regions: Vec<Region<'a>>,
}

pub fn collect_parts(device: &Device, raw_shapes: &[RawShape]) -> (Vec<Part>, Vec<Bounds>) {
    let mut parts: Vec<_> =
        raw_shapes.iter().enumerate().map(|(index, raw_shape)| (Part::Body(index), raw_shape.bounds())).collect();
    for (coil_index, conductor) in device.coils.iter().map(|coil| &coil.conductor).enumerate() {
        match conductor {
            Conductor::Solid { section, turns } => {
                let half_size = Point::new(section.width, section.height) * 0.5;
                let turn_bounds =
                    turns.iter().map(|turn| Bounds { min: turn.centre - half_size, max: turn.centre + half_size });
                parts.extend(
                    turn_bounds.enumerate().map(|(turn_index, bounds)| (Part::Coil { coil_index, turn_index }, bounds)),
                );
            }
            Conductor::Stranded { bounds, .. } => parts.push((Part::Coil { coil_index, turn_index: 0 }, *bounds)),
        }
    }
    parts.into_iter().unzip()
}

impl DeviceValidator<'_> {
    /// Returns the part's name for error messages, and its source span.
    pub fn describe_part(&self, part_index: usize) -> (String, &Span) {
        match self.parts[part_index] {
            Part::Body(body_index) => {
                (format!("body `{}`", self.file.bodies[body_index].name), &self.file.bodies[body_index].name.span)
            }
            Part::Coil { coil_index, turn_index } => {
                let entry = &self.file.coils[coil_index];
                match find_turn_row(entry, turn_index, self.scope) {
                    Some(row) => (format!("turn {} of coil `{}`", turn_index + 1, entry.name), &row.span),
                    None => (
                        format!("coil `{}`", entry.name),
                        entry.winding.as_ref().map_or(&entry.name.span, |winding| &winding.span),
                    ),
                }
            }
        }
    }

    /// Calls `callback` with the part's region. Coil regions are built on demand, since few turns have a neighbour.
    /// A tube's bore is treated as solid.
    pub fn with_region<T>(&self, part_index: usize, callback: impl FnOnce(&Region) -> T) -> T {
        let outline = match self.parts[part_index] {
            Part::Body(body_index) => return callback(&self.regions[body_index]),
            Part::Coil { coil_index, turn_index } => match &self.device.coils[coil_index].conductor {
                Conductor::Solid { section, turns } => section.build_outline(turns[turn_index].centre, 0.0),
                Conductor::Stranded { bounds, .. } => Outline::rectangle(*bounds),
            },
        };
        callback(&Region::new(&Shape::from_outline(outline), self.tolerance))
    }

    pub fn check_coils(&self) -> Result<(), InputError> {
        for (index, (part, expanded_bounds)) in self.parts.iter().zip(&self.part_bounds).enumerate() {
            let Part::Coil { coil_index, .. } = part else { continue };
            let Bounds { min, max } = expanded_bounds.expanded(-self.tolerance);
            let build_error = |cause: &str, hint: &str| {
                let (part_name, span) = self.describe_part(index);
                Err(InputError::new(format!("{part_name} {cause}")).with_span(span).with_hint(hint).mark_collision())
            };
            let section = match &self.device.coils[*coil_index].conductor {
                Conductor::Solid { section, .. } => Some(section),
                Conductor::Stranded { .. } => None,
            };
            if min.r < -self.tolerance {
                let cause = format!("reaches a negative radius, r = {}", self.scope.format_length(min.r));
                return build_error(
                    &cause,
                    if section.is_some() { "increase `r`: a row is centred on its `r`" } else { "increase `r`" },
                );
            }
            if section.is_some() && min.r <= self.tolerance {
                return build_error("touches the axis, which short-circuits it", "increase `r`");
            }
            let wall_thickness = section.and_then(|section| section.wall_thickness).unwrap_or(f64::INFINITY);
            if (max.r - min.r).min(max.z - min.z).min(wall_thickness) <= 4.0 * self.tolerance {
                return build_error("has no area", "check its dimensions");
            }
        }
        Ok(())
    }

    /// Fails if two parts overlap. Returns, for each part, the indices of the parts whose bounding boxes touch it.
    pub fn check_overlaps(&self) -> Result<Vec<Vec<usize>>, InputError> {
        let mut neighbours = vec![Vec::new(); self.parts.len()];
        let overlap = visit_intersecting_boxes(&self.part_bounds, |first, second| {
            neighbours[first].push(second);
            neighbours[second].push(first);
            let overlap_point = self.with_region(first, |first_region| {
                self.with_region(second, |second_region| second_region.find_overlap(first_region))
            });
            overlap_point.map_or(Continue(()), |point| Break((first, second, point)))
        });
        let Break((first, second, point)) = overlap else { return Ok(neighbours) };
        let ((part_name, span), (other_name, other_span)) = (self.describe_part(second), self.describe_part(first));
        let hint = match self.parts[first] {
            Part::Body(_) => "parts may touch but not overlap: move one, or cut it out of the other with `holes`",
            Part::Coil { .. } => "turns may touch but not overlap: check the pitch and the section",
        };
        let cause = format!("{part_name} overlaps {other_name} near {}", self.scope.format_point(point));
        Err(InputError::new(cause).with_span(span).with_span(other_span).with_hint(hint).mark_collision())
    }
}
