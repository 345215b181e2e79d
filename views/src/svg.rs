//! SVG primitives. Lengths are in pixels, with y downward.
//!
//! Figures are styled by attributes alone, so they look the same in a file of their own and under a content
//! security policy that forbids inline styles.

use std::fmt::Write;

use maud::{Markup, Render, html};

pub const FONT_SIZE: f64 = 12.0;
/// The height of one line of text.
pub const LINE_HEIGHT: f64 = 15.0;
pub const FOREGROUND_COLOUR: &str = "#1c2430";
pub const MUTED_COLOUR: &str = "#5d6878";
pub const AXIS_COLOUR: &str = "#aab2bd";
pub const GRID_COLOUR: &str = "#e8ebef";

pub type Pixel = [f64; 2];

/// Renders the root `svg` element. `title` is its accessible name (`aria-label`).
pub fn render_svg(title: &str, [width, height]: Pixel, content: Markup) -> Markup {
    let (width, height) = (width.ceil(), height.ceil());
    html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (width) " " (height) } width=(width) height=(height)
            role="img" aria-label=(replace_control_characters(title))
            font-family="Helvetica, Arial, sans-serif" font-size=(FONT_SIZE)
            fill=(FOREGROUND_COLOUR) stroke-linejoin="round" { (content) }
    }
}

/// A coordinate, to a tenth of a pixel.
pub struct SvgCoordinate(pub f64);

impl Render for SvgCoordinate {
    fn render_to(&self, buffer: &mut String) {
        round_to_tenths(self.0).write(buffer);
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct TenthPixels(i64);

fn round_to_tenths(pixels: f64) -> TenthPixels {
    TenthPixels((pixels.clamp(-1e9, 1e9) * 10.0).round() as i64)
}

impl TenthPixels {
    fn write(self, buffer: &mut String) {
        let (sign, magnitude) = (if self.0 < 0 { "-" } else { "" }, self.0.abs());
        let _ = match magnitude % 10 {
            0 => write!(buffer, "{sign}{}", magnitude / 10),
            tenth => write!(buffer, "{sign}{}.{tenth}", magnitude / 10),
        };
    }
}

/// SVG path data as relative moves between rounded absolute positions: compact, with no accumulated rounding error.
#[derive(Default)]
pub struct Path {
    data: String,
    cursor: [TenthPixels; 2],
    subpath_start: [TenthPixels; 2],
}

impl Path {
    pub fn from_points(points: impl IntoIterator<Item = Pixel>) -> Self {
        let mut path = Self::default();
        path.add_polyline(points);
        path
    }

    pub fn add_polyline(&mut self, points: impl IntoIterator<Item = Pixel>) {
        let mut points = points.into_iter();
        if let Some(first) = points.next() {
            self.move_to(first);
            points.for_each(|point| self.line_to(point));
        }
    }

    pub fn move_to(&mut self, to: Pixel) {
        self.push_command("m", to);
        self.subpath_start = self.cursor;
    }

    pub fn line_to(&mut self, to: Pixel) {
        if to.map(round_to_tenths) != self.cursor {
            self.push_command("l", to);
        }
    }

    /// Appends the minor arc of `radius` that ends at `to`.
    pub fn arc_to(&mut self, to: Pixel, radius: f64, clockwise: bool) {
        self.push_command(&format!("a{radius:.2} {radius:.2} 0 0 {} ", u8::from(clockwise)), to);
    }

    /// Appends a zero-length subpath, which renders as a disk when stroked with round caps.
    pub fn add_dot(&mut self, centre: Pixel) {
        self.move_to(centre);
        self.data.push_str("h0");
    }

    pub fn add_rectangle(&mut self, [left, top]: Pixel, [right, bottom]: Pixel) {
        self.add_polyline([[left, top], [right, top], [right, bottom], [left, bottom]]);
        self.close();
    }

    pub fn close(&mut self) {
        if !self.data.is_empty() {
            self.data.push('z');
            self.cursor = self.subpath_start;
        }
    }

    fn push_command(&mut self, command: &str, to: Pixel) {
        let to = to.map(round_to_tenths);
        self.data.push_str(command);
        TenthPixels(to[0].0 - self.cursor[0].0).write(&mut self.data);
        self.data.push(' ');
        TenthPixels(to[1].0 - self.cursor[1].0).write(&mut self.data);
        self.cursor = to;
    }

    pub fn render_stroke(&self, colour: &str, width: f64) -> Markup {
        html! { path d=(self) fill="none" stroke=(colour) stroke-width=(width) stroke-linecap="round" {} }
    }

    pub fn render_fill(&self, colour: &str) -> Markup {
        html! { path d=(self) fill=(colour) {} }
    }
}

impl Render for Path {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(&self.data);
    }
}

#[derive(Clone, Copy)]
pub enum TextAnchor {
    Start,
    Middle,
    End,
}

/// Renders one line of text, vertically centred on `y`.
pub fn render_text([x, y]: Pixel, anchor: TextAnchor, colour: &str, content: &str) -> Markup {
    let anchor = match anchor {
        TextAnchor::Start => None,
        TextAnchor::Middle => Some("middle"),
        TextAnchor::End => Some("end"),
    };
    let fill = (colour != FOREGROUND_COLOUR).then_some(colour);
    html! {
        text x=(SvgCoordinate(x)) y=(SvgCoordinate(y + 0.35 * FONT_SIZE)) text-anchor=[anchor] fill=[fill] {
            (replace_control_characters(content))
        }
    }
}

/// Replaces control characters with spaces: XML forbids most of them, even escaped.
pub fn replace_control_characters(content: &str) -> String {
    content.replace(|character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}'), " ")
}

/// Returns an upper bound in pixels. The client's font is unknown, so this assumes the widest common one.
pub fn estimate_text_width(content: &str) -> f64 {
    let width_em = |character| match character {
        'i' | 'j' | 'l' | 'I' | '\'' | '.' | ',' | ':' | ';' | ' ' | '\u{a0}' => 0.34,
        'f' | 'r' | 't' | '(' | ')' | '/' | '-' | '!' => 0.42,
        'm' | 'M' | 'W' | '@' | '%' => 1.0,
        'a'..='v' | 'x'..='z' | '0'..='9' | '°' | '_' | 'µ' | '³' => 0.64,
        '−' | ' '..='~' => 0.84,
        '\u{a1}'..='\u{52f}' | '…' => 1.1,
        _ => 1.3,
    };
    content.chars().map(width_em).sum::<f64>() * FONT_SIZE
}

/// Truncates `content` with an ellipsis if it is wider than `max_width`.
pub fn truncate_text(content: &str, max_width: f64) -> String {
    if estimate_text_width(content) <= max_width {
        return content.into();
    }
    let mut remaining_width = max_width - estimate_text_width("…");
    let fits = |character: &char| {
        remaining_width -= estimate_text_width(character.encode_utf8(&mut [0; 4]));
        remaining_width >= 0.0
    };
    content.chars().take_while(fits).chain(['…']).collect()
}
