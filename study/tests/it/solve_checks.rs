//! The errors and warnings of a study that parses, but would not be solved as its author means.

use inducta_study::examples;

use crate::{edit_study, extend_study, parse_valid_study};

const SAME_FREQUENCY: &str = include_str!("../faults/same-frequency.toml");

#[track_caller]
fn collect_warnings(text: &str) -> Vec<String> {
    let study = parse_valid_study(text);
    let device = study.build_device(&study.initial_point()).unwrap();
    device.warnings.into_iter().chain(study.collect_parameter_warnings()).collect()
}

#[track_caller]
fn assert_single_warning(text: &str, expected_message: &str) {
    let warnings = collect_warnings(text);
    assert!(warnings.len() == 1 && warnings[0].contains(expected_message), "{warnings:?}");
}

/// The study must still parse, so that a stored campaign opens.
#[track_caller]
fn assert_device_error(text: &str, expected_message: &str) {
    let study = parse_valid_study(text);
    let error = study.locate_error(study.build_device(&study.initial_point()).unwrap_err());
    assert!(error.cause().contains(expected_message) && error.line_number().is_some(), "{error}");
}

fn add_body(keys: &str) -> String {
    extend_study(&format!("[[bodies]]\nname = 'lid'\nmaterial = 'graphite'\n{keys}"))
}

#[test]
fn has_no_warnings_for_examples() {
    examples::ALL.iter().for_each(|example| assert_eq!(collect_warnings(example.text), [""; 0]));
}

#[test]
fn rejects_separate_supplies_at_same_frequency() {
    assert_device_error(SAME_FREQUENCY, "supplies `inner` and `outer` have the same frequency");
    let named = SAME_FREQUENCY
        .replace("frequency = \"f1\"", "supply = 'a'\nfrequency = \"f1\"")
        .replace("frequency = \"f2\"", "supply = 'b'\nfrequency = \"f2\"");
    assert_device_error(&named, "supplies `a` and `b`");
    assert_device_error(&SAME_FREQUENCY.replace("\"f1\"", "2e4").replace("\"f2\"", "\"pi * 6366.2\""), "supplies");
    let study = parse_valid_study(SAME_FREQUENCY);
    let is_valid = [19_900.0, 19_999.0, 20_001.0, 20_100.0].map(|f2| study.build_device(&[2e4, f2]).is_ok());
    assert_eq!(is_valid, [true, false, false, true]);
    // Named supplies with one expression are independent by declaration.
    assert_eq!(collect_warnings(&named.replace("\"f2\"", "\"f1\"")), [""; 0]);
}

#[test]
fn rejects_gaps_below_one_micrometre() {
    let shapes = [
        "rectangle = { r = [0, 50], z = [10.0001, 12] }",
        "rectangle = { r = [20, 21], z = [10.0009, 12] }\ncooled_c = 20",
        "rectangle = { r = [50.00001, 60], z = [-3, 20] }",
        "polygon = [[0, 10], [60, 10.0004], [60, 12], [0, 12]]",
    ];
    for shape in shapes {
        assert_device_error(&add_body(shape), "body `disk` and body `lid` have a gap");
    }
    let shell = add_body("circle = { centre = [0, 40], radius = 20, inner_radius = 10.0002 }");
    let core = "[[bodies]]\nname = 'core'\nmaterial = 'graphite'\ncircle = { centre = [0, 40], radius = 10 }";
    assert_device_error(&format!("{shell}{core}"), "body `lid` and body `core` have a gap of 0.0002 mm");
    assert_device_error(&edit_study("\"-gap\"", "-2.0001"), "body `disk` and turn 1 of coil `work` have a gap");
    let surface = "[[surfaces]]\nfrom = [50, 0]\nto = [50, 12]\ninsulated = true";
    let lid = add_body("rectangle = { r = [0, 49.9999], z = [10, 12] }");
    assert_device_error(&format!("{lid}{surface}"), "misses the face of body `lid` by 0.0001 mm");
}

#[test]
fn accepts_wider_gaps_point_contacts_and_thin_films() {
    assert_single_warning(&add_body("rectangle = { r = [0, 50], z = [10.001, 12] }"), "conducts no heat");
    let shapes = [
        "rectangle = { r = [0, 50], z = [10.01, 12] }",
        "rectangle = { r = [0, 40], z = [10, 10.0002] }",
        "rectangle = { r = [50.0001, 60], z = [10.0001, 12] }",
        "circle = { centre = [0, 30], radius = 20 }",
        "circle = { centre = [49.9, 20.0001], radius = 10 }",
    ];
    shapes.iter().for_each(|shape| assert_eq!(collect_warnings(&add_body(shape)), [""; 0], "{shape}"));
}

fn replace_conductivity(key: &str, temperatures_c: &str, values: &str) -> String {
    edit_study("electrical_conductivity = 1e5", &format!("{key} = {{ T_C = [{temperatures_c}], values = [{values}] }}"))
}

#[test]
fn warns_of_slipped_decimal_point_in_table() {
    let expected = "electrical_conductivity table of material `stainless` has 9200000 at 600 °C (point 4)";
    assert_single_warning(include_str!("../faults/typo.toml"), expected);
    let cases = [
        ("electrical_resistivity", "7e-7, 8e-8, 9e-7, 1e-6", "has 8e-8 at 200 °C"),
        ("electrical_conductivity", "1.3e7, 1.2e6, 1e6, 9e5", "(point 1)"),
        ("electrical_conductivity", "1.3e6, 1.2e6, 1e6, 9e4", "(point 4)"),
        ("relative_permeability", "200, 19, 180, 1", "(point 2)"),
    ];
    for (key, values, expected) in cases {
        let text = replace_conductivity(key, "20, 200, 400, 600", values);
        assert_single_warning(&text, expected);
        assert_single_warning(&text, key);
    }
}

#[test]
fn accepts_steps_curie_falls_and_steep_tables() {
    let cases = [
        ("relative_permeability", "20, 700, 760, 780", "200, 180, 150, 1"),
        ("relative_permeability", "20, 740, 770, 900", "100, 600, 1, 1"),
        ("relative_permeability", "20, 770, 800, 900", "200, 1, 1, 1"),
        ("electrical_conductivity", "1200, 1414, 1414, 1600", "4e4, 5e4, 1.3e6, 1.2e6"),
        ("electrical_conductivity", "1000, 1200, 1413, 1415", "4e4, 4.5e4, 5e4, 1.3e6"),
        ("electrical_conductivity", "20, 300, 600, 900", "1, 50, 900, 8000"),
    ];
    for (key, temperatures_c, values) in cases {
        assert_eq!(collect_warnings(&replace_conductivity(key, temperatures_c, values)), [""; 0], "{values}");
    }
}

#[test]
fn warns_of_coil_and_parameter_keys_without_effect() {
    let add_winding = |coil_keys: &str, winding_keys: &str| {
        extend_study(&format!(
            "[materials.iron]\nelectrical_conductivity = 1e6\nrelative_permeability = 50\nemissivity = 0.5\n\
             [[coils]]\nname = 'twin'\nfrequency = 50\ncurrent_rms = 1\n{coil_keys}\n\
             winding = {{ r = [60, 70], z = [0, 5], turns = 9{winding_keys} }}"
        ))
    };
    assert_single_warning(&add_winding("phase_deg = 90", ""), "`phase_deg` of coil `twin`");
    assert_single_warning(&add_winding("cooled_c = 90", ""), "`cooled_c` of coil `twin`");
    assert_single_warning(&add_winding("", ", fill = 0.5"), "`fill` of coil `twin`");
    assert_single_warning(&add_winding("material = 'iron'", ", fill = 0.5"), "`relative_permeability` of coil");
    assert_single_warning(&edit_study("count = 3, ", ""), "`pitch_r` of coil `work`");
    assert_single_warning(&edit_study("radius = 50", "radius = 50\nwall = 2"), "parameter `wall`");
    let target_parameter = edit_study("radius = 50", "radius = 50\nband = 2").replace("_k = 10", "_k = 'band'");
    assert_eq!(collect_warnings(&target_parameter), [""; 0]);
}

#[test]
fn warns_of_thermal_keys_without_effect() {
    let top_surface = |keys: &str| format!("[[surfaces]]\nfrom = [0, 12]\nto = [50, 12]\n{keys}\n");
    let cooled_lid = add_body("rectangle = { r = [0, 50], z = [10, 12] }\ncooled_c = 20");
    let ambient_lid = cooled_lid.replace("[surroundings]", "[surroundings]\nradiation = 'ambient'");
    for (key, value) in [("heat_flux", "5"), ("convection", "5")] {
        assert_single_warning(&(cooled_lid.clone() + &top_surface(&format!("{key} = {value}"))), key);
    }
    for (key, value) in [("temperature_c", "5"), ("insulated", "true"), ("emissivity", "1"), ("ambient_c", "5")] {
        let surface = top_surface(&format!("{key} = {value}"));
        assert_single_warning(&(ambient_lid.clone() + &surface), key);
        assert_eq!(collect_warnings(&(cooled_lid.clone() + &surface)), [""; 0], "{key} acts on the view factors");
    }
    assert_single_warning(&(cooled_lid.clone() + &top_surface("insulated = true").repeat(2)), "later surfaces");
    let cap = "[[bodies]]\nname = 'cap'\nmaterial = 'copper'\nrectangle = { r = [0, 9], z = [12, 14] }\ncooled_c = 9\n\
               [[contacts]]\nbodies = ['lid', 'cap']\nconductance = 5";
    assert_single_warning(&(cooled_lid + cap), "`conductance` of the contact");

    let add_window = |material_keys: &str, body_keys: &str, surface: &str| {
        extend_study(&format!(
            "[materials.glass]\nthermal_conductivity = 1\ntransparent = true\n{material_keys}\n[[bodies]]\n\
             name = 'window'\nmaterial = 'glass'\nrectangle = {{ r = [0, 50], z = [10, 12] }}\n{body_keys}\n{surface}"
        ))
    };
    let covered_surface = |keys: &str| top_surface(keys).replace("12", "10");
    assert_single_warning(&add_window("emissivity = 0.9", "", ""), "`emissivity` of material `glass`");
    assert_single_warning(&add_window("", "", &top_surface("emissivity = 0.9")), "`emissivity` of the surface");
    assert_single_warning(&add_window("", "", &covered_surface("insulated = true")), "conduction into body `window`");
    assert_single_warning(
        &add_window("", "cooled_c = 20", &covered_surface("convection = 5")),
        "against body `window`",
    );
}
