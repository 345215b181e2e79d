//! The hint for an unknown name. It suggests only another spelling, since a name of another meaning would parse and
//! give a wrong result.

const MAX_LISTED_NAMES: usize = 24;
/// In a shorter name, one edit gives an unrelated name: `um` and `mm`.
const MIN_LENGTH_FOR_ONE_EDIT: usize = 3;
/// In a shorter name, two edits give another word: `conduction` and `convection`.
const MIN_LENGTH_FOR_TWO_EDITS: usize = 14;
/// The suffixes that give a name's unit or axis.
const UNIT_SUFFIXES: [&str; 10] = ["c", "k", "w", "h", "hz", "ohm", "deg", "percent", "r", "z"];
/// The suffixes of a current or a voltage that is not stated to be RMS.
const AMPLITUDE_SUFFIXES: [&str; 8] = ["a", "v", "amps", "volts", "peak", "pk", "amplitude", "max"];
/// Correctly spelled terms that are one edit from a key or a function of another meaning.
const DISTINCT_TERMS: [&str; 6] = ["weight", "sinc", "cot", "asinh", "acosh", "atanh"];

/// Returns the hint for a `name` that is not in `known_names`. `kind` is a noun such as "key".
pub fn build_name_hint(kind: &str, name: &str, known_names: &[&str]) -> String {
    if known_names.is_empty() {
        return format!("define it first: the study has no {kind} yet");
    }
    let name = name.to_lowercase();
    if let Some(hint) = build_rms_hint(&name, known_names) {
        return hint;
    }
    let distances = known_names.iter().map(|candidate| compute_spelling_distance(&name, &candidate.to_lowercase()));
    let distances: Vec<Option<usize>> = distances.collect();
    let Some(&min_distance) = distances.iter().flatten().min() else {
        let ellipsis = if known_names.len() > MAX_LISTED_NAMES { ", …" } else { "" };
        return format!("use one of: {}{ellipsis}", known_names[..known_names.len().min(MAX_LISTED_NAMES)].join(", "));
    };
    let closest = known_names.iter().zip(distances).filter(|(_, distance)| *distance == Some(min_distance));
    let closest_names: Vec<&str> = closest.map(|(candidate, _)| *candidate).take(MAX_LISTED_NAMES).collect();
    format!("did you mean `{}`?", closest_names.join("` or `"))
}

/// Explains peak and RMS values, if the lowercase `name` is a known `…_rms` name without that suffix.
fn build_rms_hint(name: &str, known_names: &[&str]) -> Option<String> {
    let name_stem = match name.rsplit_once('_') {
        Some((stem, suffix)) if AMPLITUDE_SUFFIXES.contains(&suffix) => stem,
        _ => name,
    };
    let stems = known_names.iter().filter_map(|candidate| candidate.strip_suffix("_rms"));
    let (_, stem) =
        stems.filter_map(|stem| Some((compute_spelling_distance(name_stem, &stem.to_lowercase())?, stem))).min()?;
    Some(if known_names.contains(&format!("{stem}_peak").as_str()) {
        format!("write `{stem}_rms` for an RMS value, or `{stem}_peak` for a peak value")
    } else {
        format!("write `{stem}_rms`, an RMS value: the peak value divided by sqrt(2)")
    })
}

/// Returns the edit distance between two lowercase names, or `None` if `name` is not a misspelling of `candidate`.
fn compute_spelling_distance(name: &str, candidate: &str) -> Option<usize> {
    if name == candidate {
        return Some(0);
    }
    if let Some((stem, unit)) = candidate.rsplit_once('_').filter(|(_, suffix)| UNIT_SUFFIXES.contains(suffix)) {
        if name == stem {
            return Some(1);
        }
        // `temperature_k` is not `temperature_c`, and `resistance_mohm` is not `resistance_ohm`.
        let is_other_unit = |suffix: &str| suffix != unit && (unit.len() <= 2 || suffix.ends_with(unit));
        if name.rsplit_once('_').is_some_and(|(_, suffix)| is_other_unit(suffix)) {
            return None;
        }
    }
    // `coil3` is not `coil2`.
    let has_same_digits = name.matches(char::is_numeric).eq(candidate.matches(char::is_numeric));
    if !has_same_digits || DISTINCT_TERMS.contains(&name) {
        return None;
    }
    let max_distance = match name.chars().count().max(candidate.chars().count()) {
        ..MIN_LENGTH_FOR_ONE_EDIT => return None,
        MIN_LENGTH_FOR_ONE_EDIT..MIN_LENGTH_FOR_TWO_EDITS => 1,
        _ => 2,
    };
    let distance = strsim::osa_distance(name, candidate);
    let normalised_distance = strsim::osa_distance(&normalise_spelling(name), &normalise_spelling(candidate));
    (distance.min(normalised_distance) <= max_distance).then_some(distance)
}

/// Removes the differences that keep the pronunciation: `ph` for `f`, and doubled letters.
fn normalise_spelling(name: &str) -> String {
    let mut characters: Vec<char> = name.replace("ph", "f").chars().collect();
    characters.dedup();
    characters.into_iter().collect()
}
