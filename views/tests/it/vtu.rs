use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use roxmltree::Document;

use crate::build_square_fields;

fn decode_words(document: &Document, name: &str) -> Vec<[u8; 4]> {
    let array = document.descendants().find(|node| node.attribute("Name") == Some(name)).expect(name);
    let bytes = STANDARD.decode(array.text().unwrap()).unwrap();
    let (byte_count, data) = bytes.split_first_chunk().unwrap();
    assert_eq!(u64::from_le_bytes(*byte_count), data.len() as u64);
    data.as_chunks().0.to_vec()
}

#[test]
fn writes_mesh_and_fields_per_supply() {
    let text = inducta_views::render_vtu(&build_square_fields("a\"<b>"));
    let document = Document::parse(&text).unwrap();
    let read_floats = |name| decode_words(&document, name).into_iter().map(f32::from_le_bytes).collect::<Vec<_>>();
    let read_integers = |name| decode_words(&document, name).into_iter().map(u32::from_le_bytes).collect::<Vec<_>>();
    assert_eq!(read_floats("points")[6..9], [0.1, 0.1, 0.0]);
    assert_eq!(read_integers("connectivity"), [0, 1, 2, 0, 2, 3]);
    assert_eq!(read_integers("offsets"), [3, 6]);
    assert_eq!((read_integers("body"), read_integers("coil")), (vec![1, 1], vec![0, 0]));
    assert_eq!(read_floats("B_imag_a\"<b>")[3..6], [0.0, 0.8, 0.0]);
    assert_eq!(read_floats("B_rms_a\"<b>"), [0.0, 1.0, 1.0, 0.0]);
    assert!(!text.contains("temperature_c_a"), "an empty field must have no DataArray");
}
