//! Study files with different encodings, byte order marks, line endings and whitespace.

use inducta_study::{Study, decode_text};

use crate::{HEATER_STUDY, edit_study, parse_valid_study};

fn encode_variants(text: &str) -> Vec<Vec<u8>> {
    let text_with_bom = format!("\u{feff}{text}");
    vec![
        text_with_bom.clone().into(),
        text.replace('\n', "\r\n").into(),
        text.replace(" = ", "\t=\t").replace('\n', "  \n").into(),
        text.trim_end().into(),
        text_with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text_with_bom.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [text.as_bytes(), b"# 900 \xb0C in Latin-1\n"].concat(),
    ]
}

#[test]
fn parses_same_device_from_each_encoding() {
    let format_device = |text: &str| format!("{:?}", parse_valid_study(text).initial_device());
    for bytes in encode_variants(HEATER_STUDY) {
        assert_eq!(format_device(&decode_text(&bytes)), format_device(HEATER_STUDY));
    }
}

#[test]
fn reports_same_error_for_each_encoding() {
    let format_error = |text: &str| Study::parse("heater.toml", text).unwrap_err().to_string();
    let invalid_text = edit_study("emissivity = 0.8", "emissivity = 8");
    for bytes in encode_variants(&invalid_text) {
        assert_eq!(format_error(&decode_text(&bytes)), format_error(&invalid_text));
    }
}
