//! Labels for a drawing's parts, stacked in a column beside it without overlap.

use maud::{Markup, html};

use crate::axes::Frame;
use crate::svg::{
    FOREGROUND_COLOUR, LINE_HEIGHT, MUTED_COLOUR, Path, Pixel, SvgCoordinate, TextAnchor, estimate_text_width,
    render_text, truncate_text,
};

/// The gap between the frame and the labels. Each leader line ends there, at a marker in its part's colour.
pub const COLUMN_GAP: f64 = 24.0;
const CROSSING_REDUCTION_PASSES: usize = 16;
const CAPTION_SPACING: f64 = 5.0;

/// A name, and lines of detail under it.
#[derive(Clone)]
pub struct Caption {
    lines: Vec<String>,
}

impl Caption {
    pub fn new(name: &str, detail: &str) -> Self {
        Self { lines: vec![name.into()] }.with_detail(detail)
    }

    pub fn with_detail(mut self, detail: &str) -> Self {
        if self.lines[0] != detail {
            self.lines.push(detail.into());
        }
        self
    }

    /// Truncates each line to `max_width`, after joining the details into one line if they fit.
    pub fn fit_to_width(mut self, max_width: f64) -> Self {
        let details = self.lines[1..].join(", ");
        if self.lines.len() > 2 && estimate_text_width(&details) <= max_width {
            self.lines.splice(1.., [details]);
        }
        Self { lines: self.lines.iter().map(|line| truncate_text(line, max_width)).collect() }
    }

    pub fn to_single_line(&self) -> Self {
        Self { lines: vec![self.lines.join(", ")] }
    }

    pub fn size(&self) -> Pixel {
        [
            self.lines.iter().map(|line| estimate_text_width(line)).fold(0.0, f64::max),
            self.lines.len() as f64 * LINE_HEIGHT,
        ]
    }

    pub fn render_centred(&self, [x, y]: Pixel) -> Markup {
        self.render_lines([x, y - self.size()[1] / 2.0], TextAnchor::Middle, FOREGROUND_COLOUR)
    }

    fn render_lines(&self, [x, top]: Pixel, anchor: TextAnchor, detail_colour: &str) -> Markup {
        html! {
            @for (index, line) in self.lines.iter().enumerate() {
                @let colour = if index == 0 { FOREGROUND_COLOUR } else { detail_colour };
                (render_text([x, top + (index as f64 + 0.5) * LINE_HEIGHT], anchor, colour, line))
            }
        }
    }
}

pub struct Callout {
    /// The start point of the leader line.
    pub anchor: Pixel,
    pub caption: Caption,
    /// The colour of the labelled part.
    pub colour: &'static str,
}

/// Renders `callouts` to the right of `frame`. Also returns the y coordinate of the column's bottom.
///
/// Leader lines are straight, so those with anchors at equal y diverge and stay distinguishable.
pub fn render_column(mut callouts: Vec<Callout>, frame: &Frame) -> (Markup, f64) {
    let left = frame.right() + COLUMN_GAP;
    let leader_end = |top: f64| [left - 9.0, top + LINE_HEIGHT / 2.0];
    callouts.sort_by(|a, b| a.anchor[1].total_cmp(&b.anchor[1]));
    for pass in 0..CROSSING_REDUCTION_PASSES {
        let (tops, _) = compute_layout(&callouts, frame);
        for lower_index in (1 + pass % 2..callouts.len()).step_by(2) {
            let leader = |index: usize| [callouts[index].anchor, leader_end(tops[index])];
            if straddles_line(leader(lower_index - 1), leader(lower_index))
                && straddles_line(leader(lower_index), leader(lower_index - 1))
            {
                callouts.swap(lower_index - 1, lower_index);
            }
        }
    }
    let (tops, bottom) = compute_layout(&callouts, frame);
    let (mut leaders, mut dots) = (Path::default(), Path::default());
    for (Callout { anchor, .. }, &top) in callouts.iter().zip(&tops) {
        // A leader line that ends below the frame is routed around the x axis's labels.
        let waypoint = (leader_end(top)[1] > frame.bottom()).then(|| [frame.right() + 4.0, frame.bottom() - 2.0]);
        leaders.add_polyline([*anchor].into_iter().chain(waypoint).chain([leader_end(top)]));
        dots.add_dot(*anchor);
    }
    let markup = html! {
        (leaders.render_stroke(MUTED_COLOUR, 0.6))
        (dots.render_stroke(FOREGROUND_COLOUR, 3.0))
        @for (Callout { caption, colour, .. }, top) in callouts.iter().zip(tops) {
            @let [x, y] = leader_end(top).map(SvgCoordinate);
            circle cx=(x) cy=(y) r="4" fill=(colour) stroke=(FOREGROUND_COLOUR) stroke-width="0.6" {}
            (caption.render_lines([left, top], TextAnchor::Start, MUTED_COLOUR))
        }
    };
    (markup, bottom)
}

/// Returns the top y coordinate of each caption, and the bottom of the last one.
fn compute_layout(callouts: &[Callout], frame: &Frame) -> (Vec<f64>, f64) {
    let heights: Vec<_> = callouts.iter().map(|callout| callout.caption.size()[1] + CAPTION_SPACING).collect();
    // Align each caption with its anchor, then resolve overlaps: upward from the frame's bottom, then downward from y =
    // 0.
    let mut tops: Vec<_> = callouts.iter().map(|callout| callout.anchor[1] - LINE_HEIGHT / 2.0).collect();
    let mut max_y = frame.bottom() + LINE_HEIGHT;
    for (top, height) in tops.iter_mut().zip(&heights).rev() {
        *top = top.min(max_y - height);
        max_y = *top;
    }
    let mut min_y = 0.0;
    for (top, height) in tops.iter_mut().zip(&heights) {
        *top = top.max(min_y);
        min_y = *top + height;
    }
    (tops, min_y)
}

/// Whether the end points of `segment` lie on opposite sides of the line through `from` and `to`.
fn straddles_line([from, to]: [Pixel; 2], segment: [Pixel; 2]) -> bool {
    let [first, second] = segment.map(|[x, y]| (to[0] - from[0]) * (y - from[1]) - (to[1] - from[1]) * (x - from[0]));
    first * second < 0.0
}
