//! Target and point files in different CSV dialects, locales and units.

use inducta_study::{StudyError, read_points, read_target};
use proptest::prelude::*;

use crate::{HEATER_STUDY, assert_approx_eq, assert_error_at, create_seeded_config, parse_valid_study};

fn parse_target(text: impl AsRef<[u8]>) -> Result<Vec<f64>, StudyError> {
    let study = parse_valid_study(HEATER_STUDY);
    Ok(study.build_target(&read_target(&study, "target.csv", text.as_ref())?)?.temperature_c)
}

fn parse_points(text: &str) -> Result<Vec<Vec<f64>>, StudyError> {
    read_points(&parse_valid_study(HEATER_STUDY), "points.csv", text.as_bytes(), &[200.0, 10.0])
}

#[test]
fn parses_same_profile_from_each_target_format() {
    let variants = [
        "position,temperature_c\n0,1000.5\n20,1100.5\n50,950.5\n",
        "0,1000.5\n20,1100.5\n50,950.5",
        "50,950.5\n0,1000.5\n20,1100.5\n20,1100.5\n",
        "\u{feff}r (mm),T (°C)\r\n0,1000.5\r\n20,1100.5\r\n50,950.5\r\n",
        "0,1000.5\r20,1100.5\r50,950.5\r",
        "Position;Temperatur\n0;1000,5\n20;1100,5\n50;950,5\n",
        "0;1000,5\n20;1100,5\n50;950,5\n",
        "0,0;1.000,5\n20,0;1.100,5\n50,0;950,5\n",
        "0,\"1,000.5\"\n20,\"1,100.5\"\n50,950.5\n",
        "0\t1000,5\n20\t1100,5\n50\t950,5\n",
        "# r  T\n0.0e0  1.0005e3\n2.0e1  1.1005e3\n5.0e1  9.505e2\n",
        "Run 7, 2024\n\nx,T\n\n0,1000.5\n,\n20,1100.5\n50,950.5\n,\n",
        "Wanted profile;;\n;;\nx;T;\n0;1000,5;\n20;1100,5;\n50;950,5;\n",
        "TEMPERATURE, POSITION\n1000.5, 0\n1100.5, 20\n950.5, 50\n",
        ",position,temperature_c\n0,0,1000.5\n1,20,1100.5\n2,50,950.5\n",
        "r [m],T [K]\n0,1273.65\n0.02,1373.65\n0.05,1223.65\n",
        "r,T\ncm,°C\n0,1000.5\n2,1100.5\n5,950.5\n",
        "-10,950.5\n20,1100.5\n60,900.5\n",
        "T\n1000.5\n1050.5\n1100.5\n1050.5\n1000.5\n950.5\n",
    ];
    for text in variants {
        let profile = parse_target(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(profile.len(), 6);
        for (actual, expected) in profile.into_iter().zip([1000.5, 1050.5, 1100.5, 1050.5, 1000.5, 950.5]) {
            assert_approx_eq(actual, expected);
        }
    }
}

#[test]
fn rejects_invalid_target_with_line_number() {
    let cases = [
        ("x,T\n0,900\n20,hot\n50,900", "hot", "not a number"),
        ("x,T\n0,9OO\n20,900\n50,900", "9OO", "not a number"),
        ("x,T\n0,900\n20,\n50,900", "20,", "is empty"),
        ("x,T\n0,900\n20,NaN\n50,900", "NaN", "not a number"),
        ("x;T\n0;1,100\n50;1,200", "1,100", "may mean 1.1 or 1100"),
        ("x,T\n0,900,5\n50,900,5", "0,900,5", "separate the cells with `;`"),
        ("x,T\n0,900\n20,900\n20,800\n50,800", "20,800", "both 900 and 800"),
        ("x,T\n0,900\n50,-3", "-3", "above 0"),
        ("0,1,900\n50,2,900", "0,1", "one column of positions"),
    ];
    for (text, line_marker, expected_message) in cases {
        assert_error_at(&parse_target(text).expect_err(text), text, line_marker, expected_message);
    }
    for (text, expected_message) in
        [("0,900\n40,900", "does not span"), ("", "no rows"), ("900\n800", "2 temperatures for 6")]
    {
        assert!(parse_target(text).unwrap_err().to_string().contains(expected_message), "{text}");
    }
}

#[test]
fn requires_explicit_unit_for_ambiguous_positions() {
    let study = parse_valid_study(&HEATER_STUDY.replace("\"mm\"", "\"cm\""));
    let read_end_position =
        |text: &str| read_target(&study, "target.csv", text.as_bytes()).map(|curve| curve.position[1]);
    assert!(read_end_position("0,900\n500,800").unwrap_err().to_string().contains("the profile's end in mm"));
    assert_approx_eq(read_end_position("r (mm),T\n0,900\n500,800").unwrap(), 50.0);
    assert_approx_eq(read_end_position("r (cm),T\n0,900\n500,800").unwrap(), 500.0);
}

#[test]
fn parses_same_points_from_each_format() {
    let variants = [
        "I,gap\n150,7.5\n250,12\n",
        "150,7.5\n250,12\n",
        "gap;I\r\n7,5;150\r\n\r\n12;250\r\n",
        "Sweep of 3 May\n\"i\"\t\"GAP\"\n150\t7.5\n250\t12\n",
        "current (A),gap (mm)\n150,7.5\n250,12\n",
        ",I,gap\n0,150,7.5\n1,250,12\n",
    ];
    for text in variants {
        assert_eq!(parse_points(text), Ok(vec![vec![150.0, 7.5], vec![250.0, 12.0]]), "{text}");
    }
    assert_eq!(parse_points("gap\n7,5\n12,5\n"), Ok(vec![vec![200.0, 7.5], vec![200.0, 12.5]]));
    assert_eq!(parse_points("gap\n7.125\n"), Ok(vec![vec![200.0, 7.125]]));
}

#[test]
fn rejects_column_that_is_not_a_variable() {
    let cases = [
        ("I,gaps\n1,2", "did you mean `gap`?"),
        ("I,radius\n1,2", "--set"),
        ("I,gap,I\n1,2,3", "two columns"),
        ("I,gap (m)\n1,2", "not the study's unit"),
        ("1,2,3\n4,5,6", "no header"),
    ];
    for (text, expected_message) in cases {
        assert_error_at(&parse_points(text).expect_err(text), text, text.lines().next().unwrap(), expected_message);
    }
}

#[test]
fn converts_each_unit_spelling_and_comsol_export() {
    let variants = [
        "position,T (degK)\n0,1173.15\n50,1173.15",
        "x,TempK\n0,1173.15\n50,1173.15",
        "x,TempF\n0,1652\n50,1652",
        "x,T (℉)\n0,1652\n50,1652",
        "r_m,T deg C\n0,900\n0.05,900",
        "r,target\n0,900\n50,900",
        "r,T\nmm,degK\n0,1173.15\n50,1173.15",
        "% Model,a.mph\n% Nodes,2\n% R,T (K) @ freq=20000\n0,1173.15\n50,1173.15",
        "% Version: COMSOL 6.2\n% Nodes: 2\n% Length unit: m\n% R    T (K) @ t=1\n0    1173.15\n0.05    1173.15",
    ];
    for text in variants {
        for actual in parse_target(text).unwrap_or_else(|error| panic!("{text:?}: {error}")) {
            assert_approx_eq(actual, 900.0);
        }
    }
}

#[test]
fn rejects_unknown_heading() {
    for (header, heading) in [
        ("position (%),T", "position (%)"),
        ("x,T (°R)", "T (°R)"),
        ("x_ft,T", "x_ft"),
        ("x,TempR", "TempR"),
        ("time,T", "time"),
    ] {
        let text = format!("{header}\n0,900\n100,900");
        assert_error_at(&parse_target(&text).expect_err(&text), &text, header, &format!("`{heading}`"));
    }
}

#[test]
fn rejects_second_header() {
    for (text, line_marker) in [
        ("I\n150\n160\n\nI,gap\n250,12", "I,gap"),
        ("I,gap\n150,7\n\ngap,I\n12,250", "gap,I"),
        ("# I gap\n150 7\n# gap I\n12 250", "# gap I"),
    ] {
        assert_error_at(&parse_points(text).expect_err(text), text, line_marker, "second header");
    }
}

proptest! {
    #![proptest_config(create_seeded_config(1000))]

    #[test]
    fn never_panics_on_arbitrary_csv(text in "([0-9]{1,4}|[-,;.\t\n\r\" #(]|\n|,|I|gap|é|1e999){0,30}") {
        prop_assert!(parse_target(&text).iter().flatten().all(|temperature_c| temperature_c.is_finite()));
        prop_assert!(parse_points(&text).iter().flatten().flatten().all(|value| value.is_finite()));
    }
}
