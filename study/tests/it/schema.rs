use inducta_study::Study;
use serde_json::{Value, json};

#[test]
fn rejects_unknown_keys_and_accepts_expressions() {
    let schema = Study::generate_schema();
    assert_eq!(schema["required"], json!(["format", "name", "length_unit"]));
    assert_eq!(schema["definitions"]["Number"]["type"], json!(["number", "string"]));
    let tables = schema["definitions"].as_object().unwrap().values().chain([&schema]);
    let tables: Vec<&Value> = tables.filter(|table| table.get("properties").is_some()).collect();
    assert!(tables.len() > 20 && tables.iter().all(|table| table["additionalProperties"] == false));
}
