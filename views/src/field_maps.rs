//! Colour maps of a solution's fields over the device's section.

use std::collections::HashSet;

use colorous::{Gradient, INFERNO, PLASMA, VIRIDIS};
use inducta_common::device::Device;
use inducta_common::fields::{Fields, Part, SupplyFields};
use inducta_common::geometry::{Bounds, Point, Shape};
use inducta_study::LengthUnit;
use maud::{Markup, html};

use crate::axes::{AxisRange, Frame, X_AXIS_HEIGHT};
use crate::chart::simplify_polyline;
use crate::contours::trace_contours;
use crate::drawing::{compute_stroke_width, select_part_colour};
use crate::raster::{Raster, render_colour_bar};
use crate::section::{Section, list_part_shapes};
use crate::svg::{FOREGROUND_COLOUR, Path, Pixel, render_svg};
use crate::vtu::compute_rms_flux_density;

const FLUX_LINE_COUNT: f64 = 18.0;
/// A part whose heat density never exceeds this fraction of the global maximum is treated as an insulator.
const MIN_HEAT_DENSITY_RATIO: f32 = 1e-9;
/// Contrasts with both ends of the viridis gradient, and with the white flux lines.
const VIRIDIS_OUTLINE_COLOUR: &str = "#f4663a";
/// For the parts in which a field has no value.
const NO_DATA_COLOUR: &str = "#dfe3e8";

/// Draws the maps of one solution, all at the same scale.
pub struct FieldMaps<'a> {
    device: &'a Device,
    fields: &'a Fields,
    section: Section,
    width: f64,
    parts: Vec<(Part, Vec<Shape>)>,
    /// The pixel position of each point in `fields.points`.
    pixels: Vec<Pixel>,
}

impl<'a> FieldMaps<'a> {
    pub fn new(
        device: &'a Device,
        fields: &'a Fields,
        viewport: Bounds,
        unit: LengthUnit,
        [width, height]: Pixel,
    ) -> Self {
        let section = Section::new(viewport, 0.12, unit, [width - 8.0, height]);
        let pixels = fields.points.iter().map(|&[r, z]| section.to_pixel(Point::new(r.into(), z.into()))).collect();
        Self { device, fields, section, width, parts: list_part_shapes(device).collect(), pixels }
    }

    /// Renders the RMS flux density, and the flux lines at the instant of peak flux.
    pub fn render_flux_density(&self, supply: &SupplyFields) -> Markup {
        let raster = self.rasterise_field(
            &compute_rms_flux_density(supply).map(|flux_density_t| 1e3 * flux_density_t).collect::<Vec<_>>(),
            |_| true,
        );
        let overlay = html! {
            g stroke-opacity="0.75" { (self.build_flux_lines(supply).render_stroke("#fff", 0.7)) }
            (self.render_outlines(VIRIDIS_OUTLINE_COLOUR))
        };
        let range = compute_colour_range(&raster, 3).unwrap_or(AxisRange::logarithmic([]));
        self.render_map("flux density, RMS (mT)", &raster, range, VIRIDIS, overlay)
    }

    /// Renders the heat density. The colour range covers the bodies' values, if any body generates heat.
    pub fn render_heat_density(&self) -> Markup {
        let density = &self.fields.heat_density;
        let threshold = MIN_HEAT_DENSITY_RATIO * density.iter().copied().fold(0.0, f32::max);
        let triangles = self.fields.triangles.iter().zip(&self.fields.parts);
        let heated_triangles = triangles
            .filter(|(corners, _)| density.get(corners[0] as usize).is_some_and(|&density| density > threshold));
        let heated_parts: HashSet<_> = heated_triangles.map(|(_, &part)| part).collect();
        let raster = self.rasterise_field(density, |part| heated_parts.contains(&part));
        // The heat density in the coils' skin layer is far higher, and would compress the bodies into one colour.
        let body_raster =
            self.rasterise_field(density, |part| matches!(part, Part::Body(_)) && heated_parts.contains(&part));
        let range = compute_colour_range(&body_raster, 3).or_else(|| compute_colour_range(&raster, 3));
        self.render_map(
            "heat density (W/m³)",
            &raster,
            range.unwrap_or(AxisRange::logarithmic([])),
            PLASMA,
            self.render_outlines(FOREGROUND_COLOUR),
        )
    }

    /// Renders `temperature_c` in the bodies listed in `body_indices`.
    pub fn render_temperature(&self, temperature_c: &[f32], body_indices: &[usize]) -> Markup {
        let is_selected = |part| matches!(part, Part::Body(index) if body_indices.contains(&(index as usize)));
        let raster = self.rasterise_field(temperature_c, is_selected);
        self.render_map(
            "temperature (°C)",
            &raster,
            AxisRange::from_values(raster.values()),
            INFERNO,
            self.render_outlines(FOREGROUND_COLOUR),
        )
    }

    pub fn render_mesh(&self) -> Markup {
        let mut path = Path::default();
        // Deduplicate edges that two elements share, and edges that round to the same pixels.
        let mut drawn_edges = HashSet::new();
        for element in &self.fields.elements {
            let corners =
                element.iter().chain(element.first()).filter_map(|&point_index| self.pixels.get(point_index as usize));
            let mut cursor = None;
            for edge in simplify_polyline(corners.copied()).array_windows::<2>() {
                let [from, to] = edge.map(|pixel| pixel.map(|x| x.round() as i32));
                if from != to && self.is_in_view(edge) && drawn_edges.insert((from.min(to), from.max(to))) {
                    if cursor != Some(from) {
                        path.move_to(edge[0]);
                    }
                    path.line_to(edge[1]);
                    cursor = Some(to);
                }
            }
        }
        let content = html! {
            (self.section.frame.render_clipped(html! {
                @for (part, shapes) in &self.parts {
                    path d=(self.section.build_outline_path(shapes)) fill=(select_part_colour(self.device, *part))
                        fill-rule="evenodd" {}
                }
                (path.render_stroke("#39465a", 0.45))
            }))
            (self.section.render_axes(self.width))
        };
        render_svg("The finite elements", [self.width, self.section.bottom()], content)
    }

    fn is_in_view(&self, points: &[Pixel]) -> bool {
        let frame = &self.section.frame;
        let overlaps = |axis: usize, min: f64, max: f64| {
            points.iter().any(|pixel| pixel[axis] >= min) && points.iter().any(|pixel| pixel[axis] <= max)
        };
        overlaps(0, frame.left, frame.right()) && overlaps(1, frame.top, frame.bottom())
    }

    /// Yields the visible triangles of the selected parts. `fields` comes from a worker, so triangles with out-of-range
    /// indices are skipped.
    fn visible_triangles<T: Copy>(
        &self,
        values: &[T],
        is_selected: impl Fn(Part) -> bool,
    ) -> impl Iterator<Item = ([Pixel; 3], [T; 3])> {
        let point_count = self.pixels.len().min(values.len());
        let triangles = self.fields.triangles.iter().zip(&self.fields.parts);
        triangles.filter_map(move |(corners, &part)| {
            let indices = corners.map(|point_index| point_index as usize);
            if !is_selected(part) || indices.iter().any(|&index| index >= point_count) {
                return None;
            }
            let pixels = indices.map(|index| self.pixels[index]);
            self.is_in_view(&pixels).then(|| (pixels, indices.map(|index| values[index])))
        })
    }

    fn rasterise_field(&self, values: &[f32], is_selected: impl Fn(Part) -> bool) -> Raster {
        let mut raster = Raster::new(self.section.frame);
        self.visible_triangles(values, is_selected).for_each(|(corners, values)| raster.fill_triangle(corners, values));
        raster.fill_gaps();
        raster
    }

    /// Traces contours of r·A, so that the flux between adjacent lines is constant.
    fn build_flux_lines(&self, supply: &SupplyFields) -> Path {
        let phasors = self.fields.points.iter().zip(&supply.potential);
        let phasors: Vec<_> =
            phasors.map(|([r, _], potential)| potential.map(|component| f64::from(r * component))).collect();
        let norm_squared = |[real, imaginary]: [f64; 2]| real * real + imaginary * imaginary;
        let peak =
            phasors.iter().copied().max_by(|a, b| norm_squared(*a).total_cmp(&norm_squared(*b))).unwrap_or_default();
        let mut path = Path::default();
        if norm_squared(peak).is_normal() {
            let normalised_flux: Vec<_> =
                phasors.iter().map(|flux| (flux[0] * peak[0] + flux[1] * peak[1]) / norm_squared(peak)).collect();
            for line in trace_contours(self.visible_triangles(&normalised_flux, |_| true), 1.0 / FLUX_LINE_COUNT) {
                path.add_polyline(simplify_polyline(line.into_iter()));
            }
        }
        path
    }

    fn render_outlines(&self, colour: &str) -> Markup {
        html! {
            @for (_, shapes) in &self.parts {
                @let stroke_width = compute_stroke_width(shapes, &self.section);
                (self.section.build_outline_path(shapes).render_stroke(colour, stroke_width))
            }
        }
    }

    fn render_map(
        &self,
        title: &str,
        raster: &Raster,
        range: AxisRange,
        gradient: Gradient,
        overlay: Markup,
    ) -> Markup {
        let frame = self.section.frame;
        let width = frame.width.clamp(260.0, 340.0);
        let left = (frame.left + (frame.width - width) / 2.0).min(self.width - width - 8.0);
        let legend = Frame { left, top: self.section.bottom() + 4.0, width, height: 10.0, x: range, ..frame };
        let content = html! {
            (frame.render_clipped(html! {
                @for (_, shapes) in &self.parts {
                    path d=(self.section.build_outline_path(shapes)) fill=(NO_DATA_COLOUR) fill-rule="evenodd" {}
                }
                (raster.render_image(range, gradient))
                (overlay)
            }))
            (self.section.render_axes(self.width))
            (render_colour_bar(&legend, gradient))
            (legend.render_x_axis(title, self.width))
        };
        render_svg(title, [self.width, legend.bottom() + X_AXIS_HEIGHT], content)
    }
}

/// Returns a logarithmic range of at most `max_decades`. Fields are singular at corners and vanish inside good
/// conductors, so the top 0.1 % and the bottom 2.5 % of the values are excluded.
fn compute_colour_range(raster: &Raster, max_decades: i32) -> Option<AxisRange> {
    let mut values: Vec<_> = raster.values().step_by(3).filter(|&value| value > 0.0).collect();
    let last_index = values.len().checked_sub(1)?;
    let [min, max] = [last_index / 40, last_index - last_index / 1000]
        .map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
    Some(AxisRange::logarithmic([min.clamp(max / 10f64.powi(max_decades), max / 20.0), max]))
}
