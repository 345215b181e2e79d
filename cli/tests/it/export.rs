use std::fs::File;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::RowAccessor;

use crate::sandbox::Sandbox;
use crate::studies::{ROD_STUDY, create_sandbox_with_study};

fn create_sampled_sandbox(study: &str, sample_count: &str) -> Sandbox {
    let sandbox = create_sandbox_with_study(study);
    sandbox.run(&["run", "study.toml", "--until", "db1", "--samples", sample_count]).assert_success();
    sandbox
}

#[test]
fn exports_csv_row_per_sample_with_results_or_failure() {
    let sandbox = create_sampled_sandbox(&ROD_STUDY.replace("gap", "status"), "10");
    sandbox.run(&["export", "db1", "DB1.CSV"]).assert_success();
    let mut reader = csv::Reader::from_path(sandbox.path("DB1.CSV")).unwrap();
    let header = reader.headers().unwrap().clone();
    assert!(header.iter().all(|name| name.starts_with(char::is_alphabetic)), "{header:?}");
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 10);
    for (index, row) in rows.iter().enumerate() {
        let get_cell = |name| &row[header.iter().position(|heading| heading == name).unwrap()];
        let parse_cell = |name| get_cell(name).parse::<f64>().unwrap();
        assert_eq!(get_cell("sample"), index.to_string());
        if parse_cell("status") < 0.0 {
            assert_eq!([get_cell("status_"), get_cell("kept"), get_cell("temperature_c.2")], ["failed", "false", ""]);
            assert!(get_cell("failure").contains("overlaps"));
        } else {
            assert_eq!([get_cell("status_"), get_cell("kept"), get_cell("failure")], ["solved", "true", ""]);
            for name in ["temperature_c.2", "bodies.=1+1.max_c"] {
                assert!((parse_cell(name) - 20.0 - parse_cell("flux") / 100.0).abs() < 1e-6);
            }
        }
    }
}

#[test]
fn exports_parquet_row_groups_with_study_and_unit_metadata() {
    let study = ROD_STUDY.replace("points = 3", "points = 10000").replace("min = -2", "min = 1");
    let sandbox = create_sampled_sandbox(&study, "230");
    sandbox.run(&["export", "db1", "db1.parquet"]).assert_success();
    let reader = SerializedFileReader::new(File::open(sandbox.path("db1.parquet")).unwrap()).unwrap();
    let metadata = reader.metadata().file_metadata();
    let entries = metadata.key_value_metadata().unwrap();
    let get_metadata = |key| entries.iter().find(|entry| entry.key == key).unwrap().value.as_deref().unwrap();
    assert_eq!(get_metadata("inducta.study"), study);
    let units: serde_json::Value = serde_json::from_str(get_metadata("inducta.units")).unwrap();
    assert_eq!([&units["flux"], &units["temperature_c.0"], &units["bodies.block.power_w"]], ["W/m²", "°C", "W"]);
    assert_eq!((reader.num_row_groups(), metadata.num_rows()), (2, 230));
    let selected_columns = ["sample", "flux", "temperature_c.9999"];
    let fields =
        metadata.schema().get_fields().iter().filter(|field| selected_columns.contains(&field.name())).cloned();
    let columns = parquet::schema::types::Type::group_type_builder("samples").with_fields(fields.collect());
    for (index, row) in (0..).zip(reader.get_row_iter(Some(columns.build().unwrap())).unwrap()) {
        let row = row.unwrap();
        assert_eq!(row.get_long(0).unwrap(), index);
        assert!((row.get_double(2).unwrap() - 20.0 - row.get_double(1).unwrap() / 100.0).abs() < 1e-6);
    }
}

#[test]
fn preserves_existing_file_when_export_fails() {
    let sandbox = create_sampled_sandbox(ROD_STUDY, "10");
    let cases = [
        ("db2", "old.csv", 1, "has no `db2`"),
        ("networks", "old.safetensors", 1, "has no `networks`"),
        ("networks", "old.csv", 2, ".safetensors"),
        ("db1", "old.xlsx", 2, ".csv or .parquet"),
    ];
    for (content, file, exit_code, expected_message) in cases {
        sandbox.write_file(file, "old content");
        sandbox.run(&["export", content, file]).assert_failure(exit_code, expected_message);
        assert_eq!(sandbox.read_file(file), "old content");
    }
}

#[cfg(unix)]
#[test]
fn replaces_symlink_target_and_preserves_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = create_sampled_sandbox(ROD_STUDY, "10");
    sandbox.write_file("private.csv", "old content");
    std::fs::set_permissions(sandbox.path("private.csv"), PermissionsExt::from_mode(0o600)).unwrap();
    symlink("private.csv", sandbox.path("link.csv")).unwrap();
    sandbox.run(&["export", "db1", "link.csv"]).assert_success();
    assert!(sandbox.read_file("private.csv").starts_with("sample,flux,gap,"));
    assert_eq!(sandbox.path("private.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
