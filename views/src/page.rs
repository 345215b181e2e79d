//! HTML components shared by the report and the dashboard.

use inducta_study::Variable;
use maud::{Markup, html};

use crate::svg::Pixel;

pub const STYLESHEET: &str = include_str!("page.css");

/// The size of a figure that fills half the page width on a laptop, and is legible at full width on a phone.
pub const HALF_WIDTH_SIZE: Pixel = [460.0, 300.0];
/// The size of a figure in a grid of small multiples.
pub const QUARTER_WIDTH_SIZE: Pixel = [230.0, 210.0];
/// The maximum size of a device's section, which may be tall.
pub const SECTION_SIZE: Pixel = [HALF_WIDTH_SIZE[0], 440.0];

pub fn render_figure(title: &str, subtitle: &str, content: Markup) -> Markup {
    html! { figure { figcaption { b { (title) } " " (subtitle) } (content) } }
}

/// Renders a scrollable table. `headings[0]` labels the column of row headers.
pub fn render_table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        .scroll { table {
            thead { tr { @for heading in headings { th { (heading) } } } }
            tbody { (rows) }
        } }
    }
}

/// Renders prominent values, each under its name.
pub fn render_key_values(entries: impl IntoIterator<Item = (&'static str, String)>) -> Markup {
    html! { dl.facts { @for (name, value) in entries { div { dt { (name) } dd { (value) } } } } }
}

/// Renders the variable's name, then its label in a muted colour, for a table or a form.
pub fn render_variable_name(variable: &Variable) -> Markup {
    html! { b { (variable.name) } @if variable.label != variable.name { " " span.muted { (variable.label) } } }
}

/// Formats the variable's name and label as an axis title.
pub fn format_variable_title(variable: &Variable) -> String {
    if variable.label == variable.name {
        variable.name.clone()
    } else {
        format!("{}: {}", variable.name, variable.label)
    }
}
