//! Campaign progress on standard error: a progress bar on a terminal, otherwise one line per `LINE_INTERVAL`.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use inducta_common::format_rounded;
use inducta_proto::{Campaign, CampaignState, Stage};

use crate::error::print_stderr;

const LINE_INTERVAL: Duration = Duration::from_secs(5);

pub struct ProgressReporter {
    bar: ProgressBar,
    /// The number of stages whose completion line has been printed.
    reported_stage_count: usize,
    last_line_at: Instant,
}

impl ProgressReporter {
    pub fn new() -> Self {
        let bar = apply_bar_style(ProgressBar::new(1), "{wide_msg}");
        Self { bar, reported_stage_count: 0, last_line_at: Instant::now() }
    }

    pub fn print_line(&self, line: impl std::fmt::Display) {
        self.bar.suspend(|| print_stderr(line));
    }

    pub fn update(&mut self, campaign: &Campaign) {
        let running_stage = campaign.stages.last().filter(|_| campaign.state() == CampaignState::Running);
        let is_completed = matches!(campaign.state(), CampaignState::Sampled | CampaignState::Finished);
        let completed_stage_count = campaign.stages.len().saturating_sub(usize::from(!is_completed));
        for stage in campaign.stages.iter().take(completed_stage_count).skip(self.reported_stage_count) {
            self.print_line(format!("{}: done in {}", stage.name, format_duration(stage.seconds)));
        }
        self.reported_stage_count = completed_stage_count;
        let Some(stage) = running_stage else { return };
        let line = describe_stage(stage, campaign.workers);
        if !self.bar.is_hidden() {
            self.bar.set_length(stage.total.max(1));
            self.bar.set_position(stage.done);
            self.bar.set_message(line);
        } else if self.last_line_at.elapsed() >= LINE_INTERVAL {
            self.last_line_at = Instant::now();
            print_stderr(line);
        }
    }
}

/// Styles `bar`, with the indicatif template `text_template` to its right. The bar is cleared when it finishes.
pub fn apply_bar_style(bar: ProgressBar, text_template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("[{{bar:24}}] {text_template}")).expect("the template is valid");
    bar.with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear)
}

/// Formats a running stage as one line: name, progress, rate and remaining time.
pub fn describe_stage(stage: &Stage, worker_count: u32) -> String {
    let count_text = if stage.total > 0 { format!(": {} of {}", stage.done, stage.total) } else { String::new() };
    let eta_text = match stage.seconds_left {
        _ if worker_count == 0 && stage.seconds > 1.0 => ", no worker is connected".to_owned(),
        Some(remaining_seconds) => {
            format!(", {} a second, {} left", format_rounded(stage.rate, 3), format_duration(remaining_seconds))
        }
        None => String::new(),
    };
    format!("{}{count_text}{eta_text}", stage.name)
}

fn format_duration(seconds: f64) -> String {
    let whole_seconds = seconds.round() as u64;
    match whole_seconds {
        ..10 => format!("{seconds:.1} s"),
        10..120 => format!("{whole_seconds} s"),
        120..3600 => format!("{} min {} s", whole_seconds / 60, whole_seconds % 60),
        _ => format!("{} h {} min", whole_seconds / 3600, whole_seconds / 60 % 60),
    }
}
