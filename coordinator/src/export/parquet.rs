//! Parquet export, with the study and the units in the file's metadata.

use std::mem::take;
use std::sync::Arc;

use inducta_campaign::Sample;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use serde_json::{Map, Value, json};

use super::columns::{CellAccessor, Column, Columns};
use super::encoder::{Encoder, to_export_error};
use crate::campaigns::Campaign;
use crate::error::Result;

/// Increment when the meaning of a column or a metadata key changes.
const FORMAT_VERSION: u32 = 1;
/// Bounds memory use, since only one row group is buffered at a time.
const CELLS_PER_ROW_GROUP: usize = 2 << 20;

pub struct ParquetEncoder {
    columns: Columns,
    /// Its buffer is drained after each row group. This is safe because the writer tracks file offsets separately.
    writer: SerializedFileWriter<Vec<u8>>,
    buffered_samples: Vec<Sample>,
}

impl ParquetEncoder {
    pub fn new(columns: Columns, campaign: &Campaign, database: &str) -> Result<Self> {
        let study = &campaign.load_definition()?.study;
        let columns_with_unit = columns.0.iter().filter(|column| !column.unit.is_empty());
        let units: Map<_, _> =
            columns_with_unit.map(|column| (column.name.clone(), column.unit.clone().into())).collect();
        let metadata = [
            ("format", FORMAT_VERSION.to_string()),
            ("campaign", campaign.id.clone()),
            ("database", database.to_owned()),
            ("seed", campaign.seed.to_string()),
            ("study", study.render_source()),
            ("length_unit", study.length_unit.to_string()),
            ("units", Value::Object(units).to_string()),
            ("positions", json!(study.profile_positions()).to_string()),
        ];
        let metadata = metadata.map(|(key, value)| KeyValue::new(format!("inducta.{key}"), value));
        // Samples do not repeat and are not sorted by any result, so dictionaries and page statistics would not help.
        let properties = WriterProperties::builder()
            .set_key_value_metadata(Some(metadata.into()))
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true);
        let writer = build_schema(&columns)
            .and_then(|schema| SerializedFileWriter::new(Vec::new(), schema.into(), properties.build().into()));
        Ok(Self { columns, writer: writer.map_err(to_export_error)?, buffered_samples: Vec::new() })
    }

    fn write_row_group(&mut self) -> Result<(), ParquetError> {
        let (samples, mut row_group) = (take(&mut self.buffered_samples), self.writer.next_row_group()?);
        for column in &self.columns.0 {
            let writer = row_group.next_column()?.expect("the schema has one field per column");
            let rows = samples.iter();
            match &column.accessor {
                CellAccessor::Index => write_column::<Int64Type>(writer, rows.map(|sample| Some(sample.index.into()))),
                CellAccessor::Number(read) => write_column::<DoubleType>(writer, rows.map(read)),
                CellAccessor::Boolean(read) => write_column::<BoolType>(writer, rows.map(read)),
                CellAccessor::Text(read) => {
                    write_column::<ByteArrayType>(writer, rows.map(|sample| read(sample).map(|text| (&*text).into())))
                }
            }?;
        }
        row_group.close().map(drop)
    }
}

impl Encoder for ParquetEncoder {
    fn encode_samples(&mut self, samples: Vec<Sample>) -> Result<Vec<u8>> {
        self.buffered_samples.extend(samples);
        if self.buffered_samples.len() * self.columns.0.len() >= CELLS_PER_ROW_GROUP {
            self.write_row_group().map_err(to_export_error)?;
        }
        Ok(take(self.writer.inner_mut()))
    }

    fn finish(mut self) -> Result<Vec<u8>> {
        if !self.buffered_samples.is_empty() {
            self.write_row_group().map_err(to_export_error)?;
        }
        self.writer.into_inner().map_err(to_export_error)
    }
}

fn build_schema(Columns(columns): &Columns) -> Result<Type, ParquetError> {
    let build_field = |column: &Column| {
        let (physical, logical) = match column.accessor {
            CellAccessor::Index => (Physical::INT64, None),
            CellAccessor::Number(_) => (Physical::DOUBLE, None),
            CellAccessor::Boolean(_) => (Physical::BOOLEAN, None),
            CellAccessor::Text(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let field = Type::primitive_type_builder(&column.name, physical).with_logical_type(logical);
        field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
    };
    Type::group_type_builder("samples").with_fields(columns.iter().map(build_field).collect::<Result<_, _>>()?).build()
}

fn write_column<Kind: DataType>(
    mut writer: SerializedColumnWriter,
    cells: impl ExactSizeIterator<Item = Option<Kind::T>>,
) -> Result<(), ParquetError> {
    let (mut definition_levels, mut values) = (Vec::with_capacity(cells.len()), Vec::with_capacity(cells.len()));
    for cell in cells {
        definition_levels.push(i16::from(cell.is_some()));
        values.extend(cell);
    }
    writer.typed::<Kind>().write_batch(&values, Some(&definition_levels), None)?;
    writer.close()
}
