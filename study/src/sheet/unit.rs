//! The spellings of length and temperature units in headings.

use inducta_common::ZERO_CELSIUS;

use crate::LengthUnit;

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Length { metres: f64 },
    Celsius,
    Kelvin,
    Fahrenheit,
}

impl Unit {
    pub fn from_text(text: &str) -> Option<Self> {
        let text = text.to_lowercase().replace([' ', '_', '.'], "").replace("meter", "metre");
        // U+FFFD is a degree sign in a legacy encoding.
        let prefixes = ["degrees", "degree", "deg", "grad", "°", "º", "˚", "\u{fffd}"];
        match prefixes.iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(&text) {
            "c" | "℃" | "celsius" => return Some(Self::Celsius),
            "k" | "kelvin" | "kelvins" => return Some(Self::Kelvin),
            "f" | "℉" | "fahrenheit" => return Some(Self::Fahrenheit),
            _ => {}
        }
        let metres = match text.as_str() {
            "um" | "µm" | "μm" | "micron" | "microns" | "micrometre" | "micrometres" => 1e-6,
            "mm" | "millimetre" | "millimetres" => LengthUnit::Mm.metres(),
            "cm" | "centimetre" | "centimetres" => LengthUnit::Cm.metres(),
            "m" | "metre" | "metres" => LengthUnit::M.metres(),
            "in" | "inch" | "inches" => LengthUnit::In.metres(),
            _ => return None,
        };
        Some(Self::Length { metres })
    }

    pub fn to_metres(self) -> Option<f64> {
        if let Self::Length { metres } = self { Some(metres) } else { None }
    }

    pub fn convert_to_celsius(self, temperature: f64) -> f64 {
        match self {
            Self::Kelvin => temperature - ZERO_CELSIUS,
            Self::Fahrenheit => (temperature - 32.0) / 1.8,
            Self::Celsius | Self::Length { .. } => temperature,
        }
    }
}
