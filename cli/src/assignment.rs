//! `NAME=VALUE` assignments on the command line.

pub fn parse_assignment(text: &str) -> std::result::Result<(String, f64), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    // Accept TOML digit separators, as in 20_000.
    let number = value.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite());
    let format_error = || format!("`{value}` is not a number; write it with a decimal point, and without a unit");
    Ok((name.trim().to_owned(), number.ok_or_else(format_error)?))
}
