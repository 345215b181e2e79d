//! Conversions between the registry's result groups and their messages.
//!
//! The results that a message was released with have typed fields. Later ones are in `other_results`.

use std::collections::BTreeMap;

use inducta_common::result_group::ResultGroup;
use inducta_common::results as domain;

use crate::generated::{BodyResult, CoilResult, ErrorEstimate, PowerBalance};

fn collect_other_results(group: &impl ResultGroup, typed_keys: &[&str]) -> BTreeMap<String, f64> {
    let other_values = group.iter_values().filter(|(key, _)| !typed_keys.contains(key));
    other_values.map(|(key, value)| (key.to_owned(), value)).collect()
}

/// Ignores keys that the registry lacks, which a later release may send.
fn with_other_results<Group: ResultGroup>(mut group: Group, other_results: &BTreeMap<String, f64>) -> Group {
    for definition in Group::DEFINITIONS {
        if let Some(&value) = other_results.get(definition.key) {
            (definition.set)(&mut group, value);
        }
    }
    group
}

macro_rules! convert_group {
    ($name:ident { $($field:ident),* }) => {
        impl From<domain::$name> for $name {
            #[allow(clippy::needless_update, reason = "only some messages also have a name")]
            fn from(group: domain::$name) -> Self {
                let other_results = collect_other_results(&group, &[$(stringify!($field)),*]);
                Self { $($field: group.$field,)* other_results, ..Self::default() }
            }
        }

        impl From<&$name> for domain::$name {
            #[allow(clippy::needless_update, reason = "the registry may have more results than the typed fields")]
            fn from(message: &$name) -> Self {
                with_other_results(Self { $($field: message.$field,)* ..Self::default() }, &message.other_results)
            }
        }

        impl $name {
            pub(crate) fn is_finite(&self) -> bool {
                domain::$name::from(self).is_finite()
            }
        }
    };
}

convert_group!(BodyResult { power_w, min_c, mean_c, max_c, received_w });
convert_group!(CoilResult {
    loss_w,
    resistance_ohm,
    inductance_h,
    current_rms,
    voltage_rms,
    induced_voltage_rms,
    power_w,
    power_factor,
    efficiency,
    capacitance_f,
    received_w
});
convert_group!(PowerBalance { supplied_w, coil_loss_w, induced_w, absorbed_w, radiated_w, convected_w, conducted_w });
convert_group!(ErrorEstimate {
    temperature_k,
    temperature_percent,
    power_percent,
    resistance_percent,
    inductance_percent,
    loss_percent
});

#[cfg(test)]
mod tests {
    use super::*;

    fn fill_group<Group: ResultGroup>() -> Group {
        Group::from_fn(|index| index as f64 + 1.0)
    }

    #[test]
    fn round_trips_every_registered_result() {
        let (body, coil, balance) = (fill_group(), fill_group(), fill_group());
        assert_eq!(domain::BodyResult::from(&BodyResult::from(domain::BodyResult::clone(&body))), body);
        assert_eq!(domain::CoilResult::from(&CoilResult::from(domain::CoilResult::clone(&coil))), coil);
        assert_eq!(domain::PowerBalance::from(&PowerBalance::from(domain::PowerBalance::clone(&balance))), balance);
    }

    #[test]
    fn carries_untyped_results_in_map() {
        let body: domain::BodyResult = fill_group();
        let mut other_results = collect_other_results(&body, &["power_w"]);
        assert!(!other_results.contains_key("power_w"));
        other_results.insert("from_a_later_release".into(), 1.0);
        let typed_part = domain::BodyResult { power_w: body.power_w, ..Default::default() };
        assert_eq!(with_other_results(typed_part, &other_results), body);
    }

    /// A plain `f64` would read as zero in samples that were stored before the result existed.
    #[test]
    fn requires_later_results_to_be_optional() {
        assert_eq!(BodyResult::from(domain::BodyResult::default()).other_results, BTreeMap::new());
        assert_eq!(CoilResult::from(domain::CoilResult::default()).other_results, BTreeMap::new());
        assert_eq!(PowerBalance::from(domain::PowerBalance::default()).other_results, BTreeMap::new());
    }
}
