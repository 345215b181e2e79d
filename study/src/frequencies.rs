//! The separation of independent supplies in frequency.
//!
//! Their heat adds only if their cross term averages out over the beat. At one frequency it does not: the heat then
//! depends on their relative phase, which the study does not give.

use inducta_common::format_rounded;

use crate::error::InputError;
use crate::file::{Coil, StudyFile};
use crate::scope::{Scope, ValueRange};

/// Coupled oscillators that are closer than this fraction of their frequency lock each other.
const MIN_SEPARATION: f64 = 1e-3;

/// Two coils of different supplies.
pub struct CoilPair<'a> {
    coils: [&'a Coil; 2],
    frequency_hz: f64,
    /// The difference of their frequencies over the higher one.
    pub separation: f64,
}

/// Lists the pairs that must differ in frequency. The list has the same pairs at every point.
pub fn list_coil_pairs<'a>(file: &'a StudyFile, scope: &Scope) -> Result<Vec<CoilPair<'a>>, InputError> {
    let evaluate_frequency =
        |coil: &Coil| scope.evaluate_number(&coil.frequency, "the frequency", ValueRange::Positive);
    let mut pairs = Vec::new();
    for (index, second) in file.coils.iter().enumerate() {
        for first in &file.coils[..index] {
            let coils = [first, second];
            // Named supplies whose frequencies no variable can separate are one supply, or independent by declaration.
            let is_declared = coils.iter().all(|coil| coil.supply.is_some())
                && (first.frequency.value == second.frequency.value
                    || !coils.iter().any(|coil| scope.is_variable_dependent(&coil.frequency)));
            if !is_declared {
                let (first_hz, second_hz) = (evaluate_frequency(first)?, evaluate_frequency(second)?);
                let frequency_hz = first_hz.max(second_hz);
                pairs.push(CoilPair { coils, frequency_hz, separation: (first_hz - second_hz).abs() / frequency_hz });
            }
        }
    }
    Ok(pairs)
}

pub fn check_separations(file: &StudyFile, scope: &Scope) -> Result<(), InputError> {
    let pairs = list_coil_pairs(file, scope)?;
    let Some(CoilPair { coils, frequency_hz, .. }) = pairs.iter().find(|pair| pair.separation < MIN_SEPARATION) else {
        return Ok(());
    };
    let [first_name, second_name] = coils.map(|coil| coil.supply.as_ref().unwrap_or(&coil.name));
    let cause = format!(
        "the separate supplies `{first_name}` and `{second_name}` have the same frequency, {} Hz within {} %, \
         so their heat depends on their unknown phases",
        format_rounded(*frequency_hz, 6),
        100.0 * MIN_SEPARATION
    );
    let hint = "keep the frequencies apart, or give both coils one `supply` and one `frequency` to lock their phases";
    Err(coils[1].frequency.build_error(cause).with_span(&coils[0].frequency.span).with_hint(hint))
}
