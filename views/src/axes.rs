//! Axes: the mapping from values to pixels, and non-overlapping tick labels.

use maud::{Markup, html};

use crate::number::{format_fixed, format_scientific, format_significant_digits};
use crate::svg::{
    AXIS_COLOUR, FOREGROUND_COLOUR, GRID_COLOUR, LINE_HEIGHT, MUTED_COLOUR, Path, Pixel, SvgCoordinate, TextAnchor,
    estimate_text_width, render_text, truncate_text,
};

const TICK_LENGTH: f64 = 4.0;
/// The height of the ticks, labels and title below a frame.
pub const X_AXIS_HEIGHT: f64 = 2.0 * LINE_HEIGHT + 12.0;

/// The values that an axis covers. `min` is less than `max`.
#[derive(Clone, Copy, Debug)]
pub struct AxisRange {
    pub min: f64,
    pub max: f64,
    is_logarithmic: bool,
}

impl AxisRange {
    /// Returns the smallest range that contains the finite `values`, widened if they are all nearly equal.
    pub fn from_values(values: impl IntoIterator<Item = f64>) -> Self {
        let (min, max) = find_min_max(values).unwrap_or((0.0, 1.0));
        let magnitude = min.abs().max(max.abs());
        let margin = if max - min > 1e-9 * magnitude { 0.0 } else { (0.01 * magnitude).max(1e-9) };
        Self { min: min - margin, max: max + margin, is_logarithmic: false }
    }

    /// Returns a logarithmic range that contains the positive `values` and spans at least one decade.
    pub fn logarithmic(values: impl IntoIterator<Item = f64>) -> Self {
        let (min, max) = find_min_max(values.into_iter().filter(|&value| value > 0.0)).unwrap_or((1.0, 10.0));
        Self { min: min.min(max / 10.0), max, is_logarithmic: true }
    }

    pub fn with_padding(self, fraction: f64) -> Self {
        Self { min: self.denormalise(-fraction), max: self.denormalise(1.0 + fraction), ..self }
    }

    /// Maps `min` to 0 and `max` to 1.
    pub fn normalise(&self, value: f64) -> f64 {
        if self.is_logarithmic {
            (value.max(f64::MIN_POSITIVE) / self.min).ln() / (self.max / self.min).ln()
        } else {
            (value - self.min) / (self.max - self.min)
        }
    }

    /// The inverse of [`Self::normalise`].
    pub fn denormalise(&self, fraction: f64) -> f64 {
        if self.is_logarithmic {
            self.min * (self.max / self.min).powf(fraction)
        } else {
            self.min + fraction * (self.max - self.min)
        }
    }

    /// Returns ticks along `length` pixels, at the smallest 1-2-5 step whose spacing fits every `label_extent`.
    fn compute_ticks(&self, length: f64, label_extent: impl Fn(&str) -> f64) -> Vec<Tick> {
        let (min, max) = if self.is_logarithmic { (self.min.log10(), self.max.log10()) } else { (self.min, self.max) };
        let min_exponent =
            if self.is_logarithmic { 0 } else { ((max - min) / 20.0).log10().floor().clamp(-300.0, 300.0) as i32 };
        let steps = (min_exponent..min_exponent + 4)
            .flat_map(|exponent| [1.0, 2.0, 5.0].map(|mantissa| (mantissa * 10f64.powi(exponent), exponent)));
        let try_step = |(step, exponent): (f64, i32)| {
            let make_tick = |multiple: i64| {
                let value =
                    if self.is_logarithmic { 10f64.powf(multiple as f64 * step) } else { multiple as f64 * step };
                let label = match exponent {
                    _ if self.is_logarithmic && min > -3.5 && max < 4.5 => format_significant_digits(value, 1),
                    3..6 if !self.is_logarithmic && max > 5e3 && max < 1e6 && multiple != 0 => {
                        format_fixed(value / 1e3, 0) + "k"
                    }
                    -5..5 if !self.is_logarithmic => format_fixed(value, (-exponent).max(0) as usize),
                    _ => format_scientific(value, multiple.unsigned_abs().max(1).ilog10() as usize + 2),
                };
                Tick { offset: self.normalise(value) * length, label }
            };
            let multiples = (min / step - 1e-9).ceil() as i64..=(max / step + 1e-9).floor() as i64;
            let spacing = length * step / (max - min);
            let ticks: Vec<_> = (spacing >= LINE_HEIGHT).then(|| multiples.take(100).map(make_tick).collect())?;
            ticks.iter().all(|tick| label_extent(&tick.label) <= spacing).then_some(ticks)
        };
        steps.into_iter().find_map(try_step).unwrap_or_default()
    }

    fn compute_y_ticks(&self, height: f64) -> Vec<Tick> {
        self.compute_ticks(height, |_| 2.0 * LINE_HEIGHT)
    }
}

fn find_min_max(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| (value, value)).reduce(|(min, max), (value, _)| (min.min(value), max.max(value)))
}

struct Tick {
    /// The distance from the axis minimum, in pixels.
    offset: f64,
    label: String,
}

/// Returns the width of the ticks, labels and title of a y axis.
pub fn compute_y_axis_width(range: AxisRange, height: f64) -> f64 {
    let max_label_width =
        range.compute_y_ticks(height).iter().map(|tick| estimate_text_width(&tick.label)).fold(0.0, f64::max);
    max_label_width + LINE_HEIGHT + TICK_LENGTH + 8.0
}

/// The plot area in pixels, with the value ranges of its axes.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
    pub x: AxisRange,
    pub y: AxisRange,
}

impl Frame {
    pub fn right(&self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.top + self.height
    }

    pub fn to_pixel(self, x: f64, y: f64) -> Pixel {
        [self.left + self.x.normalise(x) * self.width, self.bottom() - self.y.normalise(y) * self.height]
    }

    fn compute_x_ticks(&self) -> Vec<Tick> {
        self.x.compute_ticks(self.width, |label| {
            (estimate_text_width(label) + 10.0).max(if self.width < 200.0 { 28.0 } else { 44.0 })
        })
    }

    pub fn render_grid(&self) -> Markup {
        let mut lines = Path::default();
        for Tick { offset, .. } in self.compute_x_ticks() {
            lines.add_polyline([[self.left + offset, self.top], [self.left + offset, self.bottom()]]);
        }
        for Tick { offset, .. } in self.y.compute_y_ticks(self.height) {
            lines.add_polyline([[self.left, self.bottom() - offset], [self.right(), self.bottom() - offset]]);
        }
        lines.render_stroke(GRID_COLOUR, 1.0)
    }

    /// Clips `content` to the frame.
    pub fn render_clipped(&self, content: Markup) -> Markup {
        let [left, top, width, height] = [self.left, self.top, self.width, self.height].map(SvgCoordinate);
        html! {
            svg x=(left) y=(top) width=(width) height=(height)
                viewBox={ (left) " " (top) " " (width) " " (height) } { (content) }
        }
    }

    /// Renders the border and both axes with their titles. Labels stay within `figure_width`.
    pub fn render_axes(&self, x_title: &str, y_title: &str, figure_width: f64) -> Markup {
        html! { (self.render_x_axis(x_title, figure_width)) (self.render_y_axis(y_title)) }
    }

    /// Renders the border and the x axis.
    pub fn render_x_axis(&self, title: &str, figure_width: f64) -> Markup {
        let mut marks = Path::default();
        marks.add_rectangle([self.left, self.top], [self.right(), self.bottom()]);
        let mut labels = Vec::new();
        for Tick { offset, label } in self.compute_x_ticks() {
            let (x, half_width) = (self.left + offset, estimate_text_width(&label) / 2.0);
            marks.add_polyline([[x, self.bottom()], [x, self.bottom() + TICK_LENGTH]]);
            if x >= half_width && x + half_width <= figure_width {
                labels.push(render_text([x, self.bottom() + LINE_HEIGHT], TextAnchor::Middle, MUTED_COLOUR, &label));
            }
        }
        let centre_x = self.left + self.width / 2.0;
        let title = truncate_text(title, 2.0 * centre_x.min(figure_width - centre_x));
        let title_position = [centre_x, self.bottom() + 2.0 * LINE_HEIGHT + 2.0];
        html! {
            (marks.render_stroke(AXIS_COLOUR, 1.0))
            @for label in labels { (label) }
            (render_text(title_position, TextAnchor::Middle, FOREGROUND_COLOUR, &title))
        }
    }

    fn render_y_axis(&self, title: &str) -> Markup {
        let ticks = self.y.compute_y_ticks(self.height);
        let mut marks = Path::default();
        for Tick { offset, .. } in &ticks {
            let y = self.bottom() - offset;
            marks.add_polyline([[self.left - TICK_LENGTH, y], [self.left, y]]);
        }
        let title_position = [
            -self.top - self.height / 2.0,
            self.left - compute_y_axis_width(self.y, self.height) + LINE_HEIGHT / 2.0 + 1.0,
        ];
        let title = truncate_text(title, self.height + LINE_HEIGHT);
        let label_x = self.left - TICK_LENGTH - 3.0;
        html! {
            (marks.render_stroke(AXIS_COLOUR, 1.0))
            @for Tick { offset, label } in &ticks {
                (render_text([label_x, self.bottom() - offset], TextAnchor::End, MUTED_COLOUR, label))
            }
            g transform="rotate(-90)" { (render_text(title_position, TextAnchor::Middle, FOREGROUND_COLOUR, &title)) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collect_tick_labels(range: AxisRange, height: f64) -> Vec<String> {
        range.compute_y_ticks(height).into_iter().map(|tick| tick.label).collect()
    }

    #[test]
    fn formats_round_distinct_tick_labels() {
        assert_eq!(collect_tick_labels(AxisRange::from_values([-3.0, 104.0]), 100.0), ["0", "50", "100"]);
        assert_eq!(
            collect_tick_labels(AxisRange::from_values([1099.98, 1100.02]), 70.0),
            ["1099.98", "1100.00", "1100.02"]
        );
        assert_eq!(collect_tick_labels(AxisRange::from_values([0.0, 4e4]), 70.0), ["0", "20k", "40k"]);
        assert_eq!(collect_tick_labels(AxisRange::from_values([0.0, 4e9]), 70.0), ["0", "2e9", "4e9"]);
        assert_eq!(
            collect_tick_labels(AxisRange::logarithmic([0.0, 1e-6, 3.0]), 120.0),
            ["1e−6", "1e−4", "1e−2", "1e0"]
        );
    }

    #[test]
    fn builds_nonempty_range_from_degenerate_values() {
        for values in [vec![], vec![0.0], vec![f64::NAN, 7.0, 7.0], vec![-1e300, -1e300]] {
            let range = AxisRange::from_values(values);
            assert!(range.min < range.max && collect_tick_labels(range, 200.0).len() > 1, "{range:?}");
        }
    }
}
