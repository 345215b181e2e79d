//! Lines, bands, bars and dots on two axes, with a legend under them.

use std::collections::HashSet;

use maud::{Markup, html};

use crate::axes::{AxisRange, Frame, X_AXIS_HEIGHT, compute_y_axis_width};
use crate::svg::{
    FOREGROUND_COLOUR, LINE_HEIGHT, Path, Pixel, TextAnchor, estimate_text_width, render_svg, render_text,
    truncate_text,
};

/// Okabe and Ito's colours, which readers with a colour deficiency can tell apart.
pub const BLUE: &str = "#0072b2";
pub const SKY_BLUE: &str = "#56b4e9";
pub const ORANGE: &str = "#e69f00";
pub const VERMILION: &str = "#d55e00";
pub const GREY: &str = "#8a94a2";

const RIGHT_MARGIN: f64 = 16.0;
const SWATCH_WIDTH: f64 = 20.0;

pub type Points = Vec<[f64; 2]>;

pub enum Mark {
    Line(Points),
    /// A reference, or an estimate.
    Dashed(Points),
    /// The area between two lines.
    Band(Points, Points),
    Dots(Points),
    /// Rectangles, each by two opposite corners.
    Bars(Vec<[[f64; 2]; 2]>),
}

impl Mark {
    fn points(&self) -> impl Iterator<Item = &[f64; 2]> {
        let (first, second): (&[_], &[_]) = match self {
            Self::Line(points) | Self::Dashed(points) | Self::Dots(points) => (points, &[]),
            Self::Band(lower, upper) => (lower, upper),
            Self::Bars(bars) => (bars.as_flattened(), &[]),
        };
        first.iter().chain(second)
    }

    fn render_svg(&self, colour: &str, to_pixel: impl Fn(&[f64; 2]) -> Pixel) -> Markup {
        let mut path = Path::default();
        match self {
            Self::Line(points) => {
                Path::from_points(simplify_polyline(points.iter().map(to_pixel))).render_stroke(colour, 2.0)
            }
            Self::Dashed(points) => {
                path.add_polyline(simplify_polyline(points.iter().map(to_pixel)));
                html! { path d=(path) fill="none" stroke=(colour) stroke-width="1.4" stroke-dasharray="6 3" {} }
            }
            Self::Band(lower, upper) => {
                path.add_polyline(simplify_polyline(lower.iter().chain(upper.iter().rev()).map(to_pixel)));
                html! { path d=(path) fill=(colour) fill-opacity="0.14" {} }
            }
            Self::Dots(points) => {
                // Keep one dot per 2 × 2 pixel cell, which bounds the output size of a scatter plot.
                let mut occupied_cells = HashSet::new();
                let visible =
                    points.iter().map(to_pixel).filter(|pixel| occupied_cells.insert(pixel.map(|x| (x / 2.0) as i32)));
                visible.for_each(|pixel| path.add_dot(pixel.map(f64::round)));
                let dot_diameter = if points.len() > 500 { 2.6 } else { 4.0 };
                html! { g stroke-opacity="0.8" { (path.render_stroke(colour, dot_diameter)) } }
            }
            Self::Bars(bars) => {
                bars.iter().for_each(|[from, to]| path.add_rectangle(to_pixel(from), to_pixel(to)));
                path.render_fill(colour)
            }
        }
    }

    /// Returns a mark of the same kind in the unit square, for the legend.
    fn to_legend_symbol(&self) -> Self {
        let horizontal_line = |height| vec![[0.0, height], [1.0, height]];
        match self {
            Self::Line(_) => Self::Line(horizontal_line(0.5)),
            Self::Dashed(_) => Self::Dashed(horizontal_line(0.5)),
            Self::Band(..) => Self::Band(horizontal_line(0.0), horizontal_line(1.0)),
            Self::Dots(_) => Self::Dots(vec![[0.7, 0.5]]),
            Self::Bars(_) => Self::Bars(vec![[[0.4, 0.0], [1.0, 1.0]]]),
        }
    }
}

/// Simplifies a polyline with the Douglas-Peucker algorithm, to within `TOLERANCE` pixels. Drops non-finite points.
pub fn simplify_polyline(points: impl Iterator<Item = Pixel>) -> Vec<Pixel> {
    const TOLERANCE: f64 = 0.12;
    let points: Vec<_> = points.filter(|point| point.iter().all(|x| x.is_finite())).collect();
    let mut kept: Vec<_> = points.first().copied().into_iter().collect();
    // An explicit stack replaces recursion. The earliest index range is on top.
    let mut pending_ranges = if points.len() > 1 { vec![(0, points.len() - 1)] } else { Vec::new() };
    while let Some((first, last)) = pending_ranges.pop() {
        let ([x, y], [dx, dy]) = (points[first], [0, 1].map(|axis| points[last][axis] - points[first][axis]));
        let squared_distance = |index: usize| {
            let (px, py) = (points[index][0] - x, points[index][1] - y);
            let fraction = ((px * dx + py * dy) / (dx * dx + dy * dy).max(1e-12)).clamp(0.0, 1.0);
            ((px - fraction * dx).powi(2) + (py - fraction * dy).powi(2), index)
        };
        match (first + 1..last).map(squared_distance).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((max_squared_distance, index)) if max_squared_distance > TOLERANCE * TOLERANCE => {
                pending_ranges.extend([(index, last), (first, index)])
            }
            _ => kept.push(points[last]),
        }
    }
    kept
}

struct Series {
    /// Empty if the series is omitted from the legend.
    name: String,
    colour: &'static str,
    mark: Mark,
}

pub struct Chart {
    x_title: String,
    y_title: String,
    x_range: Option<AxisRange>,
    y_range: Option<AxisRange>,
    series: Vec<Series>,
}

impl Chart {
    pub fn new(x_title: &str, y_title: &str) -> Self {
        Self { x_title: x_title.into(), y_title: y_title.into(), x_range: None, y_range: None, series: Vec::new() }
    }

    /// Adds a series, unless `mark` has no points. Bands are drawn first, then the other marks in insertion order.
    pub fn with_series(mut self, name: &str, colour: &'static str, mark: Mark) -> Self {
        if mark.points().next().is_some() {
            self.series.push(Series { name: name.into(), colour, mark });
        }
        self
    }

    /// Overrides the default x range, which is the extent of the marks.
    pub fn with_x_range(self, range: AxisRange) -> Self {
        Self { x_range: Some(range), ..self }
    }

    pub fn with_y_range(self, range: AxisRange) -> Self {
        Self { y_range: Some(range), ..self }
    }

    /// Yields the y value of every point of every mark.
    pub fn y_values(&self) -> impl Iterator<Item = f64> {
        self.series.iter().flat_map(|series| series.mark.points()).map(|[_, y]| *y)
    }

    pub fn render_svg(&self, size: Pixel) -> Markup {
        self.render_with_overlay(size, |_| html! {})
    }

    /// Renders the chart, then `overlay`, which receives the plot's frame. The legend adds to `height`.
    pub fn render_with_overlay(&self, [width, height]: Pixel, overlay: impl FnOnce(&Frame) -> Markup) -> Markup {
        let x_values = self.series.iter().flat_map(|series| series.mark.points()).map(|[x, _]| *x);
        let x = self.x_range.unwrap_or_else(|| AxisRange::from_values(x_values));
        let y = self.y_range.unwrap_or_else(|| AxisRange::from_values(self.y_values()).with_padding(0.06));
        let inner_height = height - X_AXIS_HEIGHT - LINE_HEIGHT;
        let left = compute_y_axis_width(y, inner_height);
        let (bands, other_series): (Vec<_>, Vec<_>) =
            self.series.iter().partition(|series| matches!(series.mark, Mark::Band(..)));
        let frame = Frame { left, top: 10.0, width: width - left - RIGHT_MARGIN, height: inner_height, x, y };
        let (legend, bottom) = self.render_legend([left, frame.bottom() + X_AXIS_HEIGHT], width);
        let content = html! {
            (legend)
            (frame.render_grid())
            (frame.render_clipped(html! {
                @for series in bands.iter().chain(&other_series) {
                    (series.mark.render_svg(series.colour, |&[x, y]| frame.to_pixel(x, y)))
                }
            }))
            (frame.render_axes(&self.x_title, &self.y_title, width))
            (overlay(&frame))
        };
        render_svg(&format!("{} against {}", self.y_title, self.x_title), [width, bottom + 2.0], content)
    }

    /// Renders the legend. Also returns the y coordinate of its bottom.
    fn render_legend(&self, [left, top]: Pixel, right: f64) -> (Markup, f64) {
        let (mut x, mut bottom) = (right, top);
        let render_entry = |series: &Series| {
            let name = truncate_text(&series.name, right - left - SWATCH_WIDTH - 5.0);
            let width = SWATCH_WIDTH + 5.0 + estimate_text_width(&name);
            if x + width > right {
                (x, bottom) = (left, bottom + LINE_HEIGHT + 3.0);
            }
            let (entry_left, centre_y) = (x, bottom - LINE_HEIGHT / 2.0);
            x += width + 6.0;
            let to_pixel = |&[x, y]: &[f64; 2]| [entry_left + x * SWATCH_WIDTH, centre_y + (y - 0.5) * 11.0];
            html! {
                (series.mark.to_legend_symbol().render_svg(series.colour, to_pixel))
                (render_text([entry_left + SWATCH_WIDTH + 5.0, centre_y], TextAnchor::Start, FOREGROUND_COLOUR, &name))
            }
        };
        let entries: Vec<_> = self.series.iter().filter(|series| !series.name.is_empty()).map(render_entry).collect();
        (html! { @for entry in entries { (entry) } }, bottom)
    }
}

/// Renders one horizontal bar for each entry of `bars`, in order.
pub fn render_bar_chart(bars: &[(String, f64)], title: &str, width: f64) -> Markup {
    const ROW_HEIGHT: f64 = 26.0;
    let names: Vec<_> = bars.iter().map(|(name, _)| truncate_text(name, 0.42 * width)).collect();
    let left = names.iter().map(|name| estimate_text_width(name)).fold(0.0, f64::max) + 10.0;
    let x = AxisRange::from_values(bars.iter().map(|(_, value)| 1.05 * value).chain([0.0]));
    let (height, y) = (ROW_HEIGHT * bars.len() as f64, AxisRange::from_values([0.0, 1.0]));
    let frame = Frame { left, top: 10.0, width: width - left - RIGHT_MARGIN, height, x, y };
    let row_centre = |index: usize| frame.top + (index as f64 + 0.5) * ROW_HEIGHT;
    let mut path = Path::default();
    for (index, (_, value)) in bars.iter().enumerate() {
        path.add_rectangle(
            [frame.to_pixel(0.0, 0.0)[0], row_centre(index) - 8.0],
            [frame.to_pixel(*value, 0.0)[0], row_centre(index) + 8.0],
        );
    }
    let content = html! {
        (path.render_fill(BLUE))
        @for (index, name) in names.iter().enumerate() {
            (render_text([left - 7.0, row_centre(index)], TextAnchor::End, FOREGROUND_COLOUR, name))
        }
        (frame.render_x_axis(title, width))
    };
    render_svg(title, [width, frame.bottom() + X_AXIS_HEIGHT], content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn preserves_corners_and_spikes_when_simplifying() {
        let spike = (0..=100).map(|x| [f64::from(x), if x == 40 { 9.0 } else { 0.0 }]);
        assert_eq!(simplify_polyline(spike), [[0.0, 0.0], [39.0, 0.0], [40.0, 9.0], [41.0, 0.0], [100.0, 0.0]]);
    }
}
