use inducta_common::results::{BodyResult, CoilResult, PowerBalance};
use inducta_common::solution::Solution;
use inducta_study::examples;
use inducta_views::ResultTable;

#[test]
fn hides_only_powers_that_are_small_in_both_senses() {
    let bodies = [("heater", 100.0), ("insulator", 3e-12)];
    let solution = Solution {
        bodies: bodies.map(|(name, power_w)| (name.into(), BodyResult { power_w, ..Default::default() })).into(),
        balance: PowerBalance { supplied_w: 1e9, ..Default::default() },
        ..Default::default()
    };
    let table = ResultTable::from_bodies(examples::CRUCIBLE.parse_study().initial_device(), &solution);
    assert_eq!(table.headings, ["Body", "Heat made"]);
    assert_eq!(table.rows, [["heater", "100\u{a0}W"], ["insulator", "0\u{a0}W"]]);
}

#[test]
fn lists_many_coils_as_rows() {
    let study = examples::CRUCIBLE.parse_study();
    let [few, many] = [2, 7].map(|coil_count| {
        let coil = CoilResult { current_rms: 1500.0, ..Default::default() };
        let coils = (0..coil_count).map(|index| (format!("coil {index}"), coil.clone())).collect();
        ResultTable::from_coils(study.initial_device(), &Solution { coils, ..Default::default() })
    });
    assert_eq!(few.rows[0], ["Current (RMS)", "1.5\u{a0}kA", "1.5\u{a0}kA"]);
    assert_eq!((&many.headings[1][..], &many.rows[6][1][..]), ("Current (RMS)", "1.5\u{a0}kA"));
}
