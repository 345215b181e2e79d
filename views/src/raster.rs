//! Colour maps as small PNG images. Their file size depends on the image size, not on the mesh size.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use colorous::Gradient;
use maud::{Markup, html};

use crate::axes::{AxisRange, Frame};
use crate::svg::{Pixel, SvgCoordinate};

/// Image pixels per CSS pixel, for high-density screens and print.
const PIXEL_RATIO: f64 = 2.0;
/// Small enough to compress well. The boundaries between levels also act as contour lines.
pub const COLOUR_LEVEL_COUNT: usize = 48;

/// The values of a field over a frame. NaN marks pixels without a value.
pub struct Raster {
    frame: Frame,
    column_count: usize,
    values: Vec<f32>,
}

impl Raster {
    pub fn new(frame: Frame) -> Self {
        let [column_count, row_count] =
            [frame.width, frame.height].map(|length| (length * PIXEL_RATIO).ceil().max(1.0) as usize);
        Self { frame, column_count, values: vec![f32::NAN; column_count * row_count] }
    }

    fn row_count(&self) -> usize {
        self.values.len() / self.column_count
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.values.iter().map(|&value| f64::from(value))
    }

    /// Interpolates linearly between the corners, at each pixel whose centre lies in the triangle.
    pub fn fill_triangle(&mut self, corners: [Pixel; 3], values: [f32; 3]) {
        let (column_count, row_count) = (self.column_count as f64, self.row_count() as f64);
        let Frame { left, top, width, height, .. } = self.frame;
        let [a, b, c] =
            corners.map(|[x, y]| [(x - left) * column_count / width - 0.5, (y - top) * row_count / height - 0.5]);
        let index_range = |axis: usize, length: f64| {
            let (min, max) = (a[axis].min(b[axis]).min(c[axis]), a[axis].max(b[axis]).max(c[axis]));
            min.ceil().max(0.0) as usize..(max.floor() + 1.0).min(length) as usize
        };
        let (u, v) = ([b[0] - a[0], b[1] - a[1]], [c[0] - a[0], c[1] - a[1]]);
        let inverse_area = 1.0 / (u[0] * v[1] - u[1] * v[0]);
        let column_range = index_range(0, column_count);
        for row in index_range(1, row_count) {
            for column in column_range.clone() {
                let (x, y) = (column as f64 - a[0], row as f64 - a[1]);
                let (s, t) = ((x * v[1] - y * v[0]) * inverse_area, (y * u[0] - x * u[1]) * inverse_area);
                if s >= -1e-6 && t >= -1e-6 && s + t <= 1.0 + 1e-6 {
                    let value = values[0] + s as f32 * (values[1] - values[0]) + t as f32 * (values[2] - values[0]);
                    self.values[row * self.column_count + column] = value;
                }
            }
        }
    }

    /// Sets each NaN pixel between two valid pixels to their mean. Adjacent elements may subdivide a curved edge
    /// differently, which leaves one-pixel gaps.
    pub fn fill_gaps(&mut self) {
        let column_count = self.column_count;
        for index in column_count..self.values.len().saturating_sub(column_count) {
            for stride in [1, column_count] {
                if self.values[index].is_nan() && (stride > 1 || (index + 1) % column_count > 1) {
                    self.values[index] = (self.values[index - stride] + self.values[index + stride]) / 2.0;
                }
            }
        }
    }

    pub fn render_image(&self, range: AxisRange, gradient: Gradient) -> Markup {
        // Palette index 0 is transparent. A binary search of `thresholds` avoids a logarithm per pixel.
        let thresholds: Vec<_> = (1..COLOUR_LEVEL_COUNT)
            .map(|level| range.denormalise(level as f64 / COLOUR_LEVEL_COUNT as f64) as f32)
            .collect();
        let quantise = |value: &f32| {
            if value.is_nan() { 0 } else { 1 + thresholds.partition_point(|threshold| threshold <= value) as u8 }
        };
        let levels: Vec<_> = self.values.iter().map(quantise).collect();
        render_png(&self.frame, &levels, self.column_count, gradient)
    }
}

/// Renders `gradient` from left to right, as a legend.
pub fn render_colour_bar(frame: &Frame, gradient: Gradient) -> Markup {
    let levels: Vec<_> = (1..=COLOUR_LEVEL_COUNT as u8).flat_map(|level| [level; 8]).collect();
    render_png(frame, &levels, levels.len(), gradient)
}

fn render_png(frame: &Frame, levels: &[u8], column_count: usize, gradient: Gradient) -> Markup {
    let colours =
        (0..COLOUR_LEVEL_COUNT).flat_map(|level| gradient.eval_rational(level, COLOUR_LEVEL_COUNT).into_array());
    let mut png_bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut png_bytes, column_count as u32, (levels.len() / column_count) as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette([255; 3].into_iter().chain(colours).collect::<Vec<u8>>());
    encoder.set_trns(vec![0]);
    encoder.set_deflate_compression(png::DeflateCompression::Level(4));
    encoder.set_filter(png::Filter::Up);
    let result = encoder.write_header().and_then(|mut writer| writer.write_image_data(levels));
    result.expect("in-memory PNG encoding cannot fail if `levels.len()` is a multiple of `column_count`");
    html! {
        image x=(SvgCoordinate(frame.left)) y=(SvgCoordinate(frame.top))
            width=(SvgCoordinate(frame.width)) height=(SvgCoordinate(frame.height))
            preserveAspectRatio="none" href={ "data:image/png;base64," (STANDARD.encode(png_bytes)) } {}
    }
}
