//! The quantity and the unit that a heading of a target file names.

use super::ColumnHeader;
use super::unit::Unit;

const POSITION_WORDS: &str =
    "r x z s pos position positions posición posizione dist distance distanz abstand radius radii radial arc length";
const TEMPERATURE_WORDS: &str =
    "t temp temps temperature temperatures temperatur temperatura température target setpoint soll solltemperatur";
/// Words that identify neither a quantity nor a unit.
const NEUTRAL_WORDS: &str = "y value values profile surface axial height depth coordinate desired wanted set point \
                             along from the of in centre center axis start";

#[derive(Clone, Copy, PartialEq)]
pub enum ColumnRole {
    Position,
    Temperature,
}

pub struct Heading {
    pub role: Option<ColumnRole>,
    pub unit: Option<Unit>,
    /// False if a part of the heading may be an unknown unit, or if its parts contradict each other.
    pub is_understood: bool,
}

impl Heading {
    pub fn from_header(header: &ColumnHeader) -> Self {
        let mut words = split_words(header.name);
        // `target` also qualifies a position, as in `target position`.
        if words.iter().any(|word| contains_word(POSITION_WORDS, word)) {
            words.retain(|word| word != "target");
        }
        let has_unit_text = !["", "-"].contains(&header.unit);
        let mut name_unit = None;
        // A unit has up to two words, as in `deg K`. A lone letter before an explicit unit is a subscript.
        for word_count in [2, 1] {
            if let Some(start) = words.len().checked_sub(word_count)
                && name_unit.is_none()
                && !(has_unit_text && words[start..].concat().len() == 1)
                && let Some(unit) = Unit::from_text(&words[start..].concat())
            {
                name_unit = Some(unit);
                words.truncate(start);
            }
        }
        let unit = if has_unit_text { Unit::from_text(header.unit) } else { name_unit };
        let has_word_in = |vocabulary| words.iter().any(|word| contains_word(vocabulary, word));
        let is_length = unit.map(|unit| unit.to_metres().is_some());
        let is_position = is_length == Some(true) || has_word_in(POSITION_WORDS);
        let is_temperature = is_length == Some(false) || has_word_in(TEMPERATURE_WORDS);
        let role = match (is_position, is_temperature) {
            (true, false) => Some(ColumnRole::Position),
            (false, true) => Some(ColumnRole::Temperature),
            _ => None,
        };
        let is_known_word = |word: &String| {
            [POSITION_WORDS, TEMPERATURE_WORDS, NEUTRAL_WORDS].iter().any(|vocabulary| contains_word(vocabulary, word))
        };
        // `T_R` is in an unknown unit, and `T/1000 (K)` is scaled.
        let is_consistent = !(is_position && is_temperature)
            && name_unit.is_none_or(|name_unit| Some(name_unit) == unit)
            && !(header.name.contains(['/', '*', '^', '×'])
                && header.name.contains(|character: char| character.is_ascii_digit()));
        let is_understood = is_consistent && (unit.is_some() || (!has_unit_text && words.iter().all(is_known_word)));
        Self { role, unit, is_understood }
    }
}

fn contains_word(vocabulary: &str, word: &str) -> bool {
    vocabulary.split(' ').any(|entry| entry == word)
}

/// Splits `name` into lower-case words at punctuation, degree signs and camel-case boundaries.
fn split_words(name: &str) -> Vec<String> {
    let mut text = String::new();
    let mut previous = ' ';
    for character in name.chars() {
        if (previous.is_lowercase() && character.is_uppercase()) || "°º℃℉%\u{fffd}".contains(character) {
            text.push(' ');
        }
        text.push(if "_-/,.:()[]".contains(character) { ' ' } else { character });
        previous = character;
    }
    text.to_lowercase().split_whitespace().map(str::to_owned).collect()
}
