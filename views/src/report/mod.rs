//! The campaign report: one self-contained HTML page without scripts.

mod coverage;
mod design;
mod networks;
mod sensitivity;

use inducta_common::fields::Fields;
use inducta_common::outcome::{Coverage, Networks, Outcome, SampleCounts, TrainingHistory};
use inducta_study::Study;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::drawing::render_device;
use crate::number::format_count;
use crate::page::{SECTION_SIZE, STYLESHEET, render_figure, render_key_values};

/// The data of a possibly unfinished campaign. Sections without data are omitted from the page.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    pub study: &'a Study,
    pub campaign: &'a str,
    pub seed: u64,
    /// The number of samples in the complete DB1.
    pub sample_count: usize,
    /// The campaign was run with `--until db1`.
    pub until_db1: bool,
    /// The version of the solver that computed DB1.
    pub solver_version: &'a str,
    /// A sentence that explains why `outcome` is `None`.
    pub status_message: &'a str,
    pub db1: SampleCounts,
    pub coverage: &'a Coverage,
    pub outcome: Option<&'a Outcome>,
    /// An older solver computed `outcome`.
    pub is_stale: bool,
    pub training: Option<&'a Networks<TrainingHistory>>,
    /// The fields of the refined design.
    pub fields: Option<&'a Fields>,
}

impl Report<'_> {
    pub fn render_html(&self) -> String {
        let (study, sections) = (self.study, self.render_sections());
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy"
                        content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                    link rel="icon" href="data:,";
                    title { (study.name) " · Inducta" }
                    style { (PreEscaped(STYLESHEET)) }
                }
                body {
                    header {
                        p.brand { "Inducta report" }
                        h1 { (study.name) }
                        nav { @for (title, _) in &sections[1..] { a href={ "#" (title.to_lowercase()) } { (title) } } }
                    }
                    main {
                        @for (index, (title, body)) in sections.iter().enumerate() {
                            "\n"
                            section id=(title.to_lowercase()) { @if index > 0 { h2 { (title) } } (body) }
                        }
                    }
                }
            }
            "\n"
        };
        page.into_string()
    }

    /// Returns the title and the body of each section that has data.
    fn render_sections(&self) -> Vec<(&'static str, Markup)> {
        let Self { study, outcome, .. } = *self;
        let summary = match outcome.zip(study.target.as_ref()) {
            Some((outcome, target)) => design::render_result(study, target, outcome, self.is_stale),
            None => self.render_unfinished(),
        };
        let mut sections = vec![("Result", Some(summary))];
        if let Some(outcome) = outcome {
            sections.extend([
                ("Geometry", design::render_geometry(study, outcome)),
                ("Fields", self.fields.and_then(|fields| design::render_fields(study, outcome, fields))),
                ("Networks", self.training.map(|training| networks::render_section(study, outcome, training))),
                (
                    "Sensitivity",
                    study.target.as_ref().map(|target| sensitivity::render_section(study, target, outcome)),
                ),
            ]);
        }
        if !self.coverage.samples.is_empty() {
            sections.push(("Database", Some(coverage::render_section(study, self.db1, self.coverage))));
        }
        sections.push(("Reproduction", Some(self.render_reproduction())));
        sections.into_iter().filter_map(|(title, body)| Some((title, body?))).collect()
    }

    fn render_unfinished(&self) -> Markup {
        let study = self.study;
        let progress =
            format!("{} of {}", format_count(self.db1.solved + self.db1.failed), format_count(self.sample_count));
        html! {
            .verdict {
                strong { "This campaign has no design" }
                p { (self.status_message) }
                (render_key_values([("Samples of DB1", progress)]))
            }
            @if let Ok(device) = study.build_device(&study.initial_point()) {
                @let drawing = render_device(&device, device.compute_bounds(), study.length_unit, SECTION_SIZE);
                .pair {
                    (design::render_variable_table(study, &[]))
                    (render_figure("Initial geometry", "", drawing))
                }
            }
        }
    }

    fn render_reproduction(&self) -> Markup {
        let design_solver_version = self
            .outcome
            .and_then(|outcome| outcome.solver_version.as_deref())
            .filter(|&version| version != self.solver_version);
        html! {
            p {
                "Campaign " code { (self.campaign) } ", with seed " (self.seed) " and solver " (self.solver_version)
                @if let Some(version) = design_solver_version { ". Its designs were solved again by solver " (version) }
                ". This page was written by Inducta " (env!("CARGO_PKG_VERSION"))
                ". To repeat the campaign, save the study below as " code { "study.toml" } " and run:"
            }
            pre {
                "inducta run study.toml --samples " (self.sample_count) " --seed " (self.seed)
                @if self.until_db1 { " --until db1" }
            }
            // HTML parsers drop a newline directly after `<pre>`. This extra one preserves a leading newline in the
            // study.
            pre #study { "\n" (self.study.render_source()) }
        }
    }
}
