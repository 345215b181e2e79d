use inducta_study::{Study, limits};

use crate::{DISK_SHAPE, HEATER_STUDY, assert_parse_error, edit_study, extend_study, parse_valid_study};

/// Asserts that `build_study(limit)` parses and `build_study(limit + 1)` fails with a limit error.
#[track_caller]
fn assert_limit_enforced(limit: usize, build_study: impl Fn(usize) -> String) {
    parse_valid_study(&build_study(limit));
    let error = Study::parse("heater.toml", &build_study(limit + 1)).map(drop).unwrap_err();
    assert!(error.to_string().contains("limit"), "{error}");
}

fn concatenate_entries(count: usize, format_entry: impl Fn(usize) -> String) -> String {
    (0..count).map(format_entry).collect()
}

#[test]
fn enforces_text_size_limits() {
    assert_limit_enforced(limits::MAX_STUDY_BYTES, |byte_count| {
        HEATER_STUDY.to_owned() + &"#".repeat(byte_count - HEATER_STUDY.len())
    });
    assert_limit_enforced(limits::MAX_EXPRESSION_CHARACTERS, |length| {
        edit_study("\"I\"", &format!("\"{:length$}\"", "I+".repeat(400) + "I"))
    });
    assert_limit_enforced(limits::MAX_EXPRESSION_DEPTH, |depth| {
        edit_study("\"I\"", &format!("\"{}I{}\"", "(".repeat(depth - 1), ")".repeat(depth - 1)))
    });
    assert_parse_error(&edit_study("points = 6", &format!("points = {}", "[".repeat(100_000))), "points", "");
}

#[test]
fn enforces_count_limits() {
    assert_limit_enforced(limits::MAX_VARIABLES, |count| {
        let variables =
            concatenate_entries(count - 2, |index| format!("\nv{index} = {{ min = 0, max = 1, initial = 0 }}"));
        edit_study("[variables]", &format!("[variables]{variables}")).split("[design]").next().unwrap().to_owned()
    });
    assert_limit_enforced(limits::MAX_TURNS, |count| {
        edit_study("r = 30,", "r = 30000,").replace("count = 3", &format!("count = {count}"))
    });
    assert_limit_enforced(limits::MAX_PROFILE_POINTS, |count| edit_study("points = 6", &format!("points = {count}")));
    assert_limit_enforced(limits::MAX_SAMPLES, |count| edit_study("samples = 50", &format!("samples = {count}")));
    assert_limit_enforced(limits::MAX_LAYER_WIDTH, |width| {
        edit_study("samples = 50", &format!("samples = 50\nhidden_layers = [{width}]"))
    });
    assert_limit_enforced(limits::MAX_BODIES, |count| {
        let format_rectangle = |index| format!("{{ r = [0, 9], z = [{}, {}] }}", 20 + index, 21 + index);
        let format_body = |index| {
            format!("[[bodies]]\nname = 'b{index}'\nmaterial = 'graphite'\nrectangle = {}\n", format_rectangle(index))
        };
        extend_study(&concatenate_entries(count - 1, format_body))
    });
    assert_limit_enforced(limits::MAX_EDGES, |count| {
        let zigzag_vertices = concatenate_entries(count - 2, |index| {
            format!("[{}, {}], ", 50.0 * index as f64 / (count - 3) as f64, index % 2)
        });
        edit_study(DISK_SHAPE, &format!("polygon = [{zigzag_vertices}[50, 10], [0, 10]]"))
    });
}

#[test]
fn rejects_huge_number_before_use() {
    assert_parse_error(&edit_study("count = 3", "count = 1e300"), "count", "limit is 5000");
    assert_parse_error(&edit_study("points = 6", "points = 1e18"), "points", "limit is 10000");
    assert_parse_error(&edit_study("radius = 50", "radius = 1e12"), "rectangle", "check `length_unit`");
}
