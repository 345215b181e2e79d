//! CSV export. Most cells are numbers, which need no quoting and use the JSON serialiser's shortest round-trip
//! representation.

use inducta_campaign::Sample;
use serde::Serialize;

use super::columns::{CellAccessor, Columns};
use super::encoder::{Encoder, to_export_error};
use crate::error::Result;

pub struct CsvEncoder {
    columns: Columns,
    /// Encoded bytes not yet returned to the caller.
    buffer: Vec<u8>,
}

impl CsvEncoder {
    pub fn new(columns: Columns) -> Self {
        let names: Vec<String> = columns.0.iter().map(|column| quote_field(&column.name)).collect();
        Self { columns, buffer: (names.join(",") + "\n").into() }
    }
}

impl Encoder for CsvEncoder {
    fn encode_samples(&mut self, samples: Vec<Sample>) -> Result<Vec<u8>> {
        let (Columns(columns), buffer) = (&self.columns, &mut self.buffer);
        for sample in &samples {
            for (index, column) in columns.iter().enumerate() {
                match &column.accessor {
                    CellAccessor::Index => write_value(buffer, Some(sample.index))?,
                    CellAccessor::Number(read) => write_value(buffer, read(sample))?,
                    CellAccessor::Boolean(read) => write_value(buffer, read(sample))?,
                    CellAccessor::Text(read) => {
                        buffer.extend(read(sample).as_deref().map(quote_field).unwrap_or_default().bytes())
                    }
                }
                buffer.push(if index + 1 == columns.len() { b'\n' } else { b',' });
            }
        }
        Ok(std::mem::take(buffer))
    }

    fn finish(self) -> Result<Vec<u8>> {
        Ok(self.buffer)
    }
}

fn write_value(buffer: &mut Vec<u8>, value: Option<impl Serialize>) -> Result<()> {
    value.map_or(Ok(()), |value| serde_json::to_writer(buffer, &value).map_err(to_export_error))
}

/// Escapes formulas, then quotes `text` according to RFC 4180 if necessary.
fn quote_field(text: &str) -> String {
    let text = escape_formulas(text);
    if text.contains([',', ';', '"', '\t', '\r', '\n']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

/// Prevents CSV formula injection by prefixing `'`, also for spreadsheets that split cells at semicolons or tabs.
fn escape_formulas(text: &str) -> String {
    let cells = text.split_inclusive([';', '\t', '\r', '\n']);
    let is_formula = |cell: &str| cell.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
    cells.flat_map(|cell| [if is_formula(cell) { "'" } else { "" }, cell]).collect()
}

#[cfg(test)]
mod tests {
    use super::{escape_formulas, quote_field};

    #[test]
    fn quotes_text_containing_separator_or_quote() {
        assert_eq!(["a b", "a, b", "5\" disk"].map(quote_field), ["a b", "\"a, b\"", "\"5\"\" disk\""]);
    }

    #[test]
    fn escapes_only_leading_formula_characters() {
        assert_eq!(escape_formulas("=1+1"), "'=1+1");
        assert_eq!(escape_formulas("bodies.a;@b.power_w"), "bodies.a;'@b.power_w");
        assert_eq!(escape_formulas("bodies.=1+1.power_w"), "bodies.=1+1.power_w");
        assert_eq!(escape_formulas("r = -1; move it out"), "r = -1; move it out");
    }
}
