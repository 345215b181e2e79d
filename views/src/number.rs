//! Number formatting for display.

use inducta_common::format_rounded;

/// Rounds to `digit_count` significant digits, but keeps all integer digits if the magnitude is below 1e6.
pub fn format_significant_digits(value: f64, digit_count: usize) -> String {
    let integer_digit_count = if value.abs() < 1e6 { (value.abs().log10() + 1.0) as usize } else { 0 };
    format_rounded(value, digit_count.max(integer_digit_count)).replace('-', "−")
}

/// Formats in scientific notation: 2.5e6.
pub fn format_scientific(value: f64, digit_count: usize) -> String {
    let value: f64 = format_rounded(value, digit_count).parse().unwrap_or(value);
    if value == 0.0 { "0".into() } else { format!("{value:e}").replace('-', "−") }
}

/// Formats with `decimals` decimal places and a Unicode minus sign, which is omitted if `value` rounds to zero.
pub fn format_fixed(value: f64, decimals: usize) -> String {
    let magnitude = format!("{:.decimals$}", value.abs());
    let is_negative = value < 0.0 && magnitude.contains(|digit| ('1'..='9').contains(&digit));
    if is_negative { format!("−{magnitude}") } else { magnitude }
}

/// Formats with an SI prefix: 60 kHz, 5.032 µH.
pub fn format_quantity(value: f64, unit: &str) -> String {
    const PREFIXES: [&str; 9] = ["p", "n", "µ", "m", "", "k", "M", "G", "T"];
    // The factor 1.00005 gives a value that rounds up to 1000 the next prefix.
    let prefix_exponent =
        if value == 0.0 { 0.0 } else { ((value.abs() * 1.00005).log10() / 3.0).floor().clamp(-4.0, 4.0) };
    format!(
        "{}\u{a0}{}{unit}",
        format_significant_digits(value / 1000f64.powf(prefix_exponent), 4),
        PREFIXES[(prefix_exponent + 4.0) as usize]
    )
}

/// Formats with thousands separators.
pub fn format_count(value: usize) -> String {
    if value < 1000 { value.to_string() } else { format!("{},{:03}", format_count(value / 1000), value % 1000) }
}

/// Formats with a resolution of seconds below one hour, and of minutes otherwise.
pub fn format_duration(seconds: f64) -> String {
    match seconds.ceil() as u64 {
        seconds @ ..60 => format!("{seconds}\u{a0}s"),
        seconds @ ..3600 => format!("{}\u{a0}min {}\u{a0}s", seconds / 60, seconds % 60),
        seconds => format!("{}\u{a0}h {}\u{a0}min", seconds / 3600, seconds / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_numbers_quantities_and_durations() {
        assert_eq!(format_significant_digits(59_984.3, 3), "59984");
        assert_eq!(format_significant_digits(0.012_04, 3), "0.012");
        assert_eq!(format_significant_digits(-2.5e-9, 3), "−2.5e−9");
        assert_eq!(format_fixed(-0.004, 2), "0.00");
        assert_eq!(format_quantity(5.032e-6, "H"), "5.032\u{a0}µH");
        assert_eq!(format_quantity(999.99, "W"), "1\u{a0}kW");
        assert_eq!(format_count(1_002_500), "1,002,500");
        assert_eq!([59.2, 7380.0].map(format_duration), ["1\u{a0}min 0\u{a0}s", "2\u{a0}h 3\u{a0}min"]);
    }
}
