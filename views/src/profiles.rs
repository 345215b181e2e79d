//! Temperature profiles plotted against a target and its tolerance band.

use inducta_common::Target;
use inducta_study::Study;

use crate::axes::AxisRange;
use crate::chart::{Chart, Mark, Points};
use crate::svg::FOREGROUND_COLOUR;

const TOLERANCE_BAND_COLOUR: &str = "#2f9e6e";

pub struct ProfileChart<'a> {
    positions: Vec<f64>,
    target: &'a Target,
    /// Whether the target is subtracted from each profile.
    subtract_target: bool,
    pub chart: Chart,
}

impl<'a> ProfileChart<'a> {
    pub fn for_temperatures(study: &Study, target: &'a Target) -> Self {
        Self::new(study, target, "temperature (°C)", false)
    }

    pub fn for_deviations(study: &Study, target: &'a Target) -> Self {
        Self::new(study, target, "deviation from the target (K)", true)
    }

    fn new(study: &Study, target: &'a Target, y_title: &str, subtract_target: bool) -> Self {
        let chart = Chart::new(&format!("position along the profile ({})", study.length_unit), y_title);
        Self { positions: study.profile_positions(), target, subtract_target, chart }
    }

    fn build_points(&self, temperature_c: &[f64]) -> Points {
        let rows = self.positions.iter().zip(temperature_c).zip(&self.target.temperature_c);
        rows.map(|((&position, &actual), expected)| {
            [position, if self.subtract_target { actual - expected } else { actual }]
        })
        .collect()
    }

    fn build_target_mark(&self) -> Mark {
        Mark::Dashed(self.build_points(&self.target.temperature_c))
    }

    fn build_tolerance_mark(&self) -> Mark {
        let band_edge = |sign: f64| {
            let rows = self.target.temperature_c.iter().zip(self.target.tolerance_band_k());
            self.build_points(&rows.map(|(expected, band)| expected + sign * band).collect::<Vec<_>>())
        };
        Mark::Band(band_edge(-1.0), band_edge(1.0))
    }

    pub fn with_target(mut self) -> Self {
        let (target, tolerance) = (self.build_target_mark(), self.build_tolerance_mark());
        self.chart = self.chart.with_series("target", FOREGROUND_COLOUR, target).with_series(
            "tolerance",
            TOLERANCE_BAND_COLOUR,
            tolerance,
        );
        self
    }

    /// Fits the y range to the series added so far and to zero deviation. A wider tolerance band is clipped.
    pub fn fit_y_range(mut self) -> Self {
        let range = AxisRange::from_values(self.chart.y_values().chain([0.0])).with_padding(0.15);
        self.chart = self.chart.with_y_range(range);
        self
    }

    pub fn with_profile(mut self, name: &str, colour: &'static str, temperature_c: &[f64]) -> Self {
        let line = Mark::Line(self.build_points(temperature_c));
        self.chart = self.chart.with_series(name, colour, line);
        self
    }

    pub fn with_band(mut self, name: &str, colour: &'static str, lower: &[f64], upper: &[f64]) -> Self {
        let band = Mark::Band(self.build_points(lower), self.build_points(upper));
        self.chart = self.chart.with_series(name, colour, band);
        self
    }
}
