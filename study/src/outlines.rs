//! Bodies' shapes at a point: rectangles, polygons and circles, with arcs, fillets and holes.

use std::f64::consts::{FRAC_PI_2, PI};

use crate::error::{InputError, Span};
use crate::file;
use crate::scope::{Scope, ValueRange};
use crate::syntax::{Either, Name, Number, Spanned, select_exactly_one};
use inducta_common::geometry::{Bounds, COINCIDENCE_TOLERANCE, Edge, Outline, Point, Shape};
use inducta_common::region::{SubtractionError, find_self_intersection, subtract_hole};

/// An arc with a smaller sweep (radians) is treated as straight, because its centre is ill-conditioned.
const MIN_ARC_SWEEP: f64 = 1e-6;

/// A body's unvalidated outlines, before the device's size has determined the coincidence tolerance.
pub struct RawShape<'a> {
    name: &'a Name,
    /// The outer outline, then the holes.
    pub outlines: Vec<(Outline, &'a Span)>,
}

impl<'a> RawShape<'a> {
    pub fn new(body: &'a file::Body, scope: &Scope) -> Result<Self, InputError> {
        let mut raw_shape = Self { name: &body.name, outlines: Vec::new() };
        raw_shape.add_outline(&body.name.span, &body.rectangle, &body.polygon, &body.circle, scope)?;
        for hole in &body.holes {
            raw_shape.add_outline(&hole.span, &hole.rectangle, &hole.polygon, &hole.circle, scope)?;
        }
        Ok(raw_shape)
    }

    fn add_outline(
        &mut self,
        owner_span: &Span,
        rectangle: &'a Option<Spanned<file::Rectangle>>,
        polygon: &'a Option<Spanned<Vec<file::Corner>>>,
        circle: &'a Option<Spanned<file::Circle>>,
        scope: &Scope,
    ) -> Result<(), InputError> {
        let is_hole = !self.outlines.is_empty();
        let shape_keys = [
            ("rectangle", rectangle.as_ref().map(|entry| (&entry.span, self::build_rectangle(entry, scope)))),
            ("polygon", polygon.as_ref().map(|entry| (&entry.span, self::build_polygon(entry, scope)))),
            ("circle", circle.as_ref().map(|entry| (&entry.span, self::build_circle(entry, &entry.radius, scope)))),
        ];
        let description = if is_hole { "a hole in body" } else { "body" };
        let (_, (span, outline)) =
            select_exactly_one(owner_span, format_args!("{description} `{}`", self.name), shape_keys)?;
        self.outlines.push((outline?, span));
        if let Some(entry) = circle
            && let Some(radius) = &entry.inner_radius
        {
            if is_hole {
                return Err(radius
                    .build_error("a hole cannot have an `inner_radius`")
                    .with_hint("define the inner region as a separate body"));
            }
            if scope.evaluate_length(radius, "the inner radius", ValueRange::NonNegative)? > 0.0 {
                self.outlines.push((self::build_circle(entry, radius, scope)?, &radius.span));
            }
        }
        Ok(())
    }

    pub fn bounds(&self) -> Bounds {
        self.outlines[0].0.bounds()
    }

    pub fn into_unchecked_shape(self) -> Shape {
        let mut outlines = self.outlines.into_iter().map(|(outline, _)| orient_counter_clockwise(outline));
        let outer = outlines.next().expect("a raw shape has an outer outline");
        Shape { outer, holes: outlines.map(|hole| hole.reversed()).collect() }
    }

    pub fn into_shape(self, tolerance: f64, scope: &Scope) -> Result<Shape, InputError> {
        let name = self.name;
        let mut outlines = self.outlines.into_iter().map(|(outline, span)| {
            normalise_outline(outline, name, tolerance, scope)
                .map(|outline| (outline, span))
                .map_err(|input_error| input_error.with_span(span).mark_collision())
        });
        let (outer, _) = outlines.next().expect("a raw shape has an outer outline")?;
        let mut shape = Shape::from_outline(outer);
        for hole in outlines {
            let (hole, span) = hole?;
            shape = subtract_hole(&shape, hole, tolerance)
                .map_err(|error| convert_hole_error(error, name, scope).with_span(span).mark_collision())?;
        }
        Ok(shape)
    }
}

fn convert_hole_error(error: SubtractionError, body_name: &Name, scope: &Scope) -> InputError {
    match error {
        SubtractionError::Outside(point) => {
            InputError::new(format!("a hole leaves body `{body_name}` near {}", scope.format_point(point)))
                .with_hint("a hole must lie inside its body and outside other holes; it may touch their edges")
        }
        SubtractionError::Disconnected => {
            InputError::new(format!("a hole cuts body `{body_name}` in two, or leaves nothing of it"))
                .with_hint("define each piece as a separate body")
        }
    }
}

fn orient_counter_clockwise(outline: Outline) -> Outline {
    if outline.area() < 0.0 { outline.reversed() } else { outline }
}

/// Checks that `outline` is simple, orients it counter-clockwise, and snaps vertices within `tolerance` to the axis.
fn normalise_outline(outline: Outline, name: &Name, tolerance: f64, scope: &Scope) -> Result<Outline, InputError> {
    let min_radius = outline.bounds().min.r;
    if min_radius < -tolerance {
        let cause = format!("body `{name}` reaches a negative radius, r = {}", scope.format_length(min_radius));
        return Err(InputError::new(cause).with_hint("describe only the half of the section with r ≥ 0"));
    }
    let mut edges = outline.edges;
    edges.retain(|edge| edge.from.distance(edge.to) > tolerance);
    let mut end = edges.last().map_or(Point::default(), |last| snap_point_to_axis(last.to, tolerance));
    for edge in &mut edges {
        (edge.from, edge.to) = (end, snap_point_to_axis(edge.to, tolerance));
        end = edge.to;
    }
    edges.retain(|edge| edge.from != edge.to);
    let outline = Outline { edges };
    let perimeter: f64 = outline.edges.iter().map(Edge::length).sum();
    let has_zero_area = outline.area().abs() <= 2.0 * tolerance * perimeter;
    // A self-intersecting outline can also have zero signed area, but its bounding box is not thin.
    let is_thin = |Bounds { min, max }| (max.r - min.r).min(max.z - min.z) <= 4.0 * tolerance;
    match find_self_intersection(&outline, tolerance) {
        Some(point) if !is_thin(outline.bounds()) => Err(InputError::new(format!(
            "the outline of body `{name}` crosses itself at {}",
            scope.format_point(point)
        ))
        .with_hint("list the corners in order, once round the outline; a cavity goes in `holes`")),
        _ if has_zero_area => {
            Err(InputError::new(format!("an outline of body `{name}` has no area")).with_hint("check its dimensions"))
        }
        _ => Ok(orient_counter_clockwise(outline)),
    }
}

pub fn snap_point_to_axis(point: Point, tolerance: f64) -> Point {
    if point.r.abs() <= tolerance { Point::new(0.0, point.z) } else { point }
}

struct Corner<'a> {
    position: Point,
    /// The sweep of the incoming edge.
    sweep: f64,
    fillet: Option<&'a Number>,
}

fn build_rectangle(entry: &file::Rectangle, scope: &Scope) -> Result<Outline, InputError> {
    let bounds = scope.evaluate_bounds(&entry.r, &entry.z)?;
    let outline = Outline::rectangle(bounds);
    if entry.fillet.is_none() {
        return Ok(outline);
    }
    let build_corner = |edge: &Edge| Corner {
        position: edge.from,
        sweep: 0.0,
        fillet: entry.fillet.as_ref().filter(|_| edge.from.r > COINCIDENCE_TOLERANCE * bounds.size()),
    };
    build_filleted_outline(outline.edges.iter().map(build_corner).collect(), scope)
}

fn build_circle(entry: &file::Circle, radius: &Number, scope: &Scope) -> Result<Outline, InputError> {
    let (centre, radius) =
        (scope.evaluate_point(&entry.centre)?, scope.evaluate_length(radius, "the radius", ValueRange::Positive)?);
    if centre.r.abs() > COINCIDENCE_TOLERANCE * radius {
        return Ok(Outline::circle(centre, radius));
    }
    let quarters = Outline::circle(Point::new(0.0, centre.z), radius).edges;
    Ok(Outline { edges: vec![quarters[3], quarters[0], Edge::line(quarters[0].to, quarters[3].from)] })
}

fn build_polygon(entries: &Spanned<Vec<file::Corner>>, scope: &Scope) -> Result<Outline, InputError> {
    let evaluate_position = |entry: &file::Corner| match entry {
        Either::Plain(pair) => scope.evaluate_point(pair),
        Either::Table(corner) => scope.evaluate_point(&corner.at),
    };
    let Some(last) = entries.last() else { return Err(entries.build_error("the polygon has no corners")) };
    let (mut previous, mut corners) = (evaluate_position(last)?, Vec::with_capacity(entries.len()));
    for entry in entries.iter() {
        let position = evaluate_position(entry)?;
        corners.push(match entry {
            Either::Plain(_) => Corner { position, sweep: 0.0, fillet: None },
            Either::Table(corner) => Corner {
                position,
                sweep: build_edge(previous, position, &corner.arc, scope)?.sweep,
                fillet: corner.fillet.as_ref(),
            },
        });
        previous = position;
    }
    build_filleted_outline(corners, scope)
}

/// Builds the edge from `from` to `to`: circular if `arc` is given, otherwise straight.
pub fn build_edge(from: Point, to: Point, arc: &Option<Spanned<file::Arc>>, scope: &Scope) -> Result<Edge, InputError> {
    let Some(arc) = arc else { return Ok(Edge::line(from, to)) };
    let chord = from.distance(to);
    let sweep_from_point =
        arc.through.as_ref().map(|pair| scope.evaluate_point(pair).map(|via| 2.0 * (via - from).angle_to(to - via)));
    let sweep_from_angle = arc
        .angle_deg
        .as_ref()
        .map(|number| scope.evaluate_number(number, "the angle", ValueRange::Any).map(f64::to_radians));
    let sweep_from_radius = arc.radius.as_ref().map(|number| {
        let sine = chord / 2.0 / scope.evaluate_length(number, "the radius", ValueRange::Any)?;
        if sine.abs() > 1.0 + 1e-9 {
            let cause =
                format!("the radius is too small for an arc between points {} apart", scope.format_length(chord));
            return Err(number.build_error(cause).mark_collision());
        }
        // `asin` is ill-conditioned near ±1, so snap to an exact semicircle.
        Ok(if sine.abs() > 1.0 - 1e-12 { PI.copysign(sine) } else { 2.0 * sine.asin() })
    });
    let sweep = select_exactly_one(
        &arc.span,
        "an arc",
        [("through", sweep_from_point), ("radius", sweep_from_radius), ("angle_deg", sweep_from_angle)],
    )?
    .1?;
    if chord == 0.0 || sweep.abs() > 359.0_f64.to_radians() {
        let hint = "an arc runs from the previous corner to this one; use `circle` for a full circle";
        return Err(arc.build_error("an arc needs distinct endpoints and an angle of at most 359°").with_hint(hint));
    }
    Ok(Edge { from, to, sweep: if sweep.abs() < MIN_ARC_SWEEP { 0.0 } else { sweep } })
}

/// Builds the outline through `corners` with their fillets, splitting arcs into segments of at most 90°.
fn build_filleted_outline<'a>(mut corners: Vec<Corner<'a>>, scope: &Scope) -> Result<Outline, InputError> {
    let tolerance = COINCIDENCE_TOLERANCE
        * corners.iter().fold(Bounds::EMPTY, |bounds, corner| bounds.with_point(corner.position)).size().abs();
    let merge_duplicate = |corner: &Corner<'a>, previous: &mut Corner<'a>| {
        let is_duplicate = corner.position.distance(previous.position) <= tolerance;
        previous.fillet = previous.fillet.take().or(corner.fillet.filter(|_| is_duplicate));
        is_duplicate
    };
    corners.dedup_by(|corner, previous| merge_duplicate(corner, previous));
    if let [first, .., last] = &mut corners[..]
        && merge_duplicate(first, last)
    {
        corners[0] = corners.pop().expect("the pattern matched at least two corners");
    }
    let corner_count = corners.len();
    let build_side = |end_index: usize| Edge {
        from: corners[(end_index + corner_count - 1) % corner_count].position,
        to: corners[end_index % corner_count].position,
        sweep: corners[end_index % corner_count].sweep,
    };
    let fillets =
        (0..corner_count).map(|index| build_fillet(&corners[index], build_side(index), build_side(index + 1), scope));
    let fillets = fillets.collect::<Result<Vec<_>, _>>()?;
    let mut edges = Vec::with_capacity(corner_count);
    for (index, fillet) in fillets.iter().enumerate() {
        let (next_index, full_edge) = ((index + 1) % corner_count, build_side(index + 1));
        let trimmed_edge = Edge { from: fillet.to, to: fillets[next_index].from, sweep: full_edge.sweep };
        if full_edge.from.distance(trimmed_edge.from) + trimmed_edge.to.distance(full_edge.to)
            > full_edge.length() + tolerance
        {
            let cause = format!(
                "a fillet does not fit on the edge from {} to {}",
                scope.format_point(full_edge.from),
                scope.format_point(full_edge.to)
            );
            let spans =
                [index, next_index].into_iter().filter_map(|index| corners[index].fillet).map(|number| &number.span);
            return Err(spans
                .fold(InputError::new(cause), InputError::with_span)
                .with_hint("make its radius smaller")
                .mark_collision());
        }
        for edge in [fillet, &trimmed_edge].into_iter().filter(|edge| edge.from != edge.to) {
            let segment_count = (edge.sweep.abs() / FRAC_PI_2 - 1e-9).ceil().max(1.0);
            let segment_start = |segment_index: f64| {
                if segment_index == segment_count { edge.to } else { edge.point_at(segment_index / segment_count) }
            };
            let build_segment = |segment_index: f64| Edge {
                from: segment_start(segment_index),
                to: segment_start(segment_index + 1.0),
                sweep: edge.sweep / segment_count,
            };
            edges.extend((0..segment_count as usize).map(|index| build_segment(index as f64)));
        }
    }
    Ok(Outline { edges })
}

/// Builds the fillet arc at `corner`, or a zero-length edge if the corner has no fillet.
fn build_fillet(corner: &Corner, incoming: Edge, outgoing: Edge, scope: &Scope) -> Result<Edge, InputError> {
    let sharp_corner = Edge::line(corner.position, corner.position);
    let Some(number) = corner.fillet else { return Ok(sharp_corner) };
    let radius = scope.evaluate_length(number, "the fillet", ValueRange::NonNegative)?;
    if !(incoming.is_straight() && outgoing.is_straight()) {
        return Err(number
            .build_error("a fillet needs two straight edges")
            .with_hint("next to an arc, write it as an arc too"));
    }
    let (incoming_tangent, outgoing_tangent) = (incoming.tangent_at(1.0), outgoing.tangent_at(0.0));
    let sweep = incoming_tangent.angle_to(outgoing_tangent);
    let tangent_length = radius * (sweep / 2.0).tan().abs();
    let arc = Edge {
        from: corner.position - incoming_tangent * tangent_length,
        to: corner.position + outgoing_tangent * tangent_length,
        sweep,
    };
    Ok(if sweep.abs() >= MIN_ARC_SWEEP { arc } else { sharp_corner })
}
