//! Parsing of numeric tables in delimited text, typed by hand or exported from a spreadsheet.

mod heading;
mod number;
mod points;
mod target;
mod unit;

use csv::{ReaderBuilder, StringRecord};

use self::number::ParsedNumber;
pub use self::points::read_points;
pub use self::target::read_target;
use self::unit::Unit;
use crate::error::{InputError, Span, StudyError, check_file_size};
use crate::{decode_text, limits};

/// In order of preference.
const SEPARATORS: [u8; 4] = *b"\t;, ";
/// The number of lines used to detect the separator.
const SEPARATOR_SAMPLE_LINES: usize = 200;

struct Row {
    cells: StringRecord,
    span: Span,
}

impl Row {
    fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default().trim();
        // The CSV reader keeps quotes that follow a space.
        cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
    }

    fn non_empty_cells(&self) -> impl DoubleEndedIterator<Item = (usize, &str)> {
        (0..self.cells.len()).map(|column| (column, self.cell(column))).filter(|(_, cell)| !cell.is_empty())
    }

    fn width(&self) -> usize {
        self.non_empty_cells().next_back().map_or(0, |(column, _)| column + 1)
    }

    fn count_numbers(&self) -> usize {
        self.non_empty_cells().filter(|(_, cell)| ParsedNumber::from_cell(cell).is_some()).count()
    }

    fn join_cells(&self, separator: &str) -> String {
        self.non_empty_cells().map(|(_, cell)| cell).collect::<Vec<_>>().join(separator)
    }

    /// COMSOL starts its metadata and its header with `%`.
    fn is_comment(&self) -> bool {
        self.cell(0).starts_with("# ") || self.cell(0).starts_with('%')
    }

    fn build_error(&self, cause: impl Into<String>) -> InputError {
        InputError::new(cause).with_span(&self.span)
    }
}

/// A column's name and unit. Either may be empty.
struct ColumnHeader<'a> {
    name: &'a str,
    unit: &'a str,
}

impl<'a> ColumnHeader<'a> {
    fn from_cells(name: &'a str, unit_cell: &'a str) -> Self {
        // COMSOL appends the solution's parameters: `T (K) @ freq=20000`.
        let name = name.split_once(" @").map_or(name, |(name, _)| name).trim_start_matches(['#', '%', ' ']).trim_end();
        let bracketed = name.strip_suffix([')', ']']).and_then(|name| name.rsplit_once(['(', '[']));
        let (name, unit) = bracketed.unwrap_or((name, unit_cell.trim_matches(['(', ')', '[', ']'])));
        Self { name: name.trim(), unit: unit.trim() }
    }
}

struct Sheet {
    title_rows: Vec<Row>,
    name_row: Option<Row>,
    unit_row: Option<Row>,
    /// The data rows; never empty.
    rows: Vec<Row>,
    /// The decimal mark inferred from the unambiguous cells, used for cells such as `1,234` or `1.234`.
    decimal_mark: Option<char>,
    separator: u8,
}

impl Sheet {
    /// Parses `bytes` and passes the sheet to `interpret`.
    /// A line for which `is_header_line` is true is the header of a single-column file, never a title.
    fn read<T>(
        file_name: &str,
        bytes: &[u8],
        is_header_line: impl Fn(&str) -> bool,
        is_heading: impl Fn(&ColumnHeader) -> bool,
        interpret: impl FnOnce(&Self) -> Result<T, InputError>,
    ) -> Result<T, StudyError> {
        check_file_size(bytes.len(), limits::MAX_SHEET_BYTES).map_err(|error| error.into_study_error(file_name, ""))?;
        let text = decode_text(bytes).replace("\r\n", "\n").replace('\r', "\n");
        // In a single-column file, a comma is not a separator.
        let is_single_column =
            text.lines().take(SEPARATOR_SAMPLE_LINES).any(|line| is_header_line(line.trim().trim_matches('"')));
        Self::parse(&text, if is_single_column { b';' } else { detect_separator(&text) }, is_heading)
            .and_then(|sheet| interpret(&sheet))
            .map_err(|error| error.into_study_error(file_name, &text))
    }

    fn parse(text: &str, separator: u8, is_heading: impl Fn(&ColumnHeader) -> bool) -> Result<Self, InputError> {
        if text.contains('\0') {
            return Err(InputError::new("this is not a text file").with_hint("save the sheet as CSV"));
        }
        let mut rows: Vec<Row> = parse_rows(text, separator).take(limits::MAX_SHEET_ROWS + 1).collect();
        if rows.len() > limits::MAX_SHEET_ROWS {
            return Err(InputError::new(format!(
                "the file has too many rows: the limit is {}",
                limits::MAX_SHEET_ROWS
            )));
        }
        let start = find_first_data_row(&rows).ok_or_else(|| {
            let error = InputError::new("the file has no rows of numbers")
                .with_hint("write a row of plain numbers, without units, for each point");
            rows.iter().skip(1).last().into_iter().fold(error, |error, row| error.with_span(&row.span))
        })?;
        check_single_table(&rows, start, is_heading)?;
        let mut header_rows: Vec<Row> = rows.drain(..start).collect();
        rows.retain(|row| !row.is_comment());
        let has_name_row = header_rows.len() > 1;
        let unit_row = header_rows.pop_if(|row| has_name_row && row.non_empty_cells().all(|(_, cell)| is_unit(cell)));
        // A one-cell line above a multi-column table is a title.
        let width = rows.first().map_or(0, Row::width);
        let name_row = header_rows.pop().filter(|row| row.non_empty_cells().count() > 1 || row.width() >= width);
        if let Some(name_row) = &name_row
            && let Some(row) = rows.iter().find(|row| row.width() > name_row.width())
        {
            let cause = format!("the row has {} cells, and the header only {}", row.width(), name_row.width());
            return Err(row
                .build_error(cause)
                .with_hint("if its numbers have commas in them, separate the cells with `;`"));
        }
        let cells = rows.iter().flat_map(|row| row.non_empty_cells().map(|(_, cell)| cell));
        Ok(Self {
            decimal_mark: number::detect_decimal_mark(cells),
            title_rows: header_rows,
            name_row,
            unit_row,
            rows,
            separator,
        })
    }

    /// Returns the indices of the non-empty columns, excluding an unnamed first column of row numbers.
    fn find_data_columns(&self) -> Vec<usize> {
        let mut is_used: Vec<bool> = Vec::new();
        for (column, _) in self.rows.iter().chain(&self.name_row).flat_map(Row::non_empty_cells) {
            is_used.resize(is_used.len().max(column + 1), false);
            is_used[column] = true;
        }
        let is_sequence_from =
            |first: usize| self.rows.iter().zip(first..).all(|(row, index)| row.cell(0).parse() == Ok(index));
        let has_index_column = self.name_row.is_some()
            && self.parse_header(0).name.is_empty()
            && (is_sequence_from(0) || is_sequence_from(1));
        (usize::from(has_index_column)..is_used.len()).filter(|&column| is_used[column]).collect()
    }

    fn parse_header(&self, column: usize) -> ColumnHeader<'_> {
        let [name, unit_cell] =
            [&self.name_row, &self.unit_row].map(|row| row.as_ref().map_or("", |row| row.cell(column)));
        ColumnHeader::from_cells(name, unit_cell)
    }

    /// Returns the metres per unit of COMSOL's `% Length unit` line, if there is one.
    fn parse_length_unit(&self) -> Result<Option<f64>, InputError> {
        for row in &self.title_rows {
            let line = row.join_cells(" ");
            if let Some(text) = line.strip_prefix("% Length unit") {
                let text = text.trim_matches([':', ',', ' ']);
                return Unit::from_text(text).and_then(Unit::to_metres).map(Some).ok_or_else(|| {
                    row.build_error(format!("length unit `{text}` is not recognised"))
                        .with_hint("export the positions in mm, cm, m, in or µm")
                });
            }
        }
        Ok(None)
    }

    /// Adds to `error` the span of the header row, or of the first data row if there is no header.
    fn attach_header_span(&self, error: InputError) -> InputError {
        self.name_row.iter().chain(&self.rows).take(1).fold(error, |error, row| error.with_span(&row.span))
    }

    fn parse_number(&self, row: &Row, column: usize) -> Result<f64, InputError> {
        let cell = row.cell(column);
        let build_cell_error = |problem: &str| {
            let (name, cell) = (self.parse_header(column).name, cell.chars().take(40).collect::<String>());
            let column = if name.is_empty() { (column + 1).to_string() } else { format!("`{name}`") };
            row.build_error(match cell.is_empty() {
                true => format!("the cell in column {column} is empty"),
                false => format!("`{cell}` in column {column} {problem}"),
            })
        };
        // A `.` is ambiguous only in a format whose decimal mark could be a comma.
        let is_decimal_point = cell.contains('.') && (b", ".contains(&self.separator) || row.cells.len() == 1);
        match ParsedNumber::from_cell(cell).ok_or_else(|| build_cell_error("is not a number"))? {
            ParsedNumber::Unambiguous(value, _) => Ok(value),
            ParsedNumber::Ambiguous { decimal, grouped } => match self.decimal_mark.or(is_decimal_point.then_some('.'))
            {
                Some(mark) => Ok(if cell.contains(mark) { decimal } else { grouped }),
                None => Err(build_cell_error(&format!("may mean {decimal} or {grouped}"))
                    .with_hint("write thousands without a separator, or add a trailing zero to the decimals")),
            },
        }
    }
}

/// Rejects a header that follows a row of numbers. `start` is the index of the first data row.
fn check_single_table(
    rows: &[Row],
    start: usize,
    is_heading: impl Fn(&ColumnHeader) -> bool,
) -> Result<(), InputError> {
    // Below a single-column table, a wider header is one cell.
    let has_only_headings = |row: &Row| {
        let mut names = row.non_empty_cells().flat_map(|(_, cell)| cell.split([',', '\t']));
        names.all(|name| is_heading(&ColumnHeader::from_cells(name, "")))
    };
    // A lone number with no heading above it is a title, such as a year.
    let is_data = |index: usize| {
        let (row, number_count) = (&rows[index], rows[index].count_numbers());
        let follows_header = index > 0 && has_only_headings(&rows[index - 1]);
        !row.is_comment()
            && ((number_count > 0 && follows_header)
                || (number_count > 1 && number_count == row.non_empty_cells().count()))
    };
    let first_data_index = (0..start).find(|&index| is_data(index)).unwrap_or(start);
    let is_header =
        |&(index, row): &(usize, &Row)| row.count_numbers() == 0 && (has_only_headings(row) || (index + 1 == start));
    let second_header = rows.iter().enumerate().skip(first_data_index + 1).find(is_header).map(|(_, row)| row);
    let Some(row) = second_header.or_else(|| rows.get(start).filter(|_| first_data_index < start)) else {
        return Ok(());
    };
    let text: String = row.join_cells(", ").chars().take(60).collect();
    Err(row
        .build_error(format!("`{text}` is a second header, or starts a second table"))
        .with_hint("write one table under one header, or a file for each table"))
}

fn parse_rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    // With `flexible(true)`, reading valid UTF-8 cannot fail.
    let rows = reader.into_records().flatten().map(move |cells| {
        let remaining = cells.position().and_then(|position| text.get(position.byte() as usize..)).unwrap_or_default();
        let remaining = remaining.trim_start_matches('\n');
        let start = text.len() - remaining.len();
        let span = start..start + remaining.find('\n').unwrap_or(remaining.len());
        Row { cells: if separator == b' ' { merge_space_separated_cells(&cells) } else { cells }, span }
    });
    rows.filter(|row| row.width() > 0 && !row.cell(0).starts_with("```"))
}

/// Drops the empty cells of a space-separated row, and joins to a name its bracketed unit, a leading `#` or
/// `%`, and COMSOL's `@ name=value` suffix.
fn merge_space_separated_cells(cells: &StringRecord) -> StringRecord {
    let mut merged_cells: Vec<String> = Vec::new();
    for cell in cells.iter().filter(|cell| !cell.is_empty()) {
        match merged_cells.last_mut() {
            Some(last)
                if cell.starts_with(['(', '[', '@'])
                    || last == "#"
                    || last == "%"
                    || (last.contains(" @") && cell.contains('='))
                    || (last == "% Arc" && cell == "length") =>
            {
                *last = format!("{last} {cell}")
            }
            _ => merged_cells.push(cell.to_owned()),
        }
    }
    merged_cells.into()
}

/// Returns the separator that maximises the count of numeric cells minus the count of non-numeric cells.
fn detect_separator(text: &str) -> u8 {
    let lines = text
        .lines()
        .filter(|line| line.contains(|character: char| character.is_ascii_digit()))
        .take(SEPARATOR_SAMPLE_LINES);
    let (text_lines, numeric_lines): (Vec<_>, Vec<_>) = lines.partition(|line| {
        line.contains(|character: char| character.is_alphabetic() && !character.eq_ignore_ascii_case(&'e'))
    });
    let sample = if numeric_lines.is_empty() { text_lines } else { numeric_lines }.join("\n");
    let score = |separator: &u8| -> isize {
        parse_rows(&sample, *separator)
            .map(|row| 2 * row.count_numbers() as isize - row.non_empty_cells().count() as isize)
            .sum()
    };
    SEPARATORS.into_iter().rev().max_by_key(score).unwrap_or(b',')
}

/// Returns the index of the first data row. Numbers above the header are part of a title.
/// A malformed row below the header counts as data, so that its error is reported.
fn find_first_data_row(rows: &[Row]) -> Option<usize> {
    let number_counts: Vec<usize> =
        rows.iter().map(|row| if row.is_comment() { 0 } else { row.count_numbers() }).collect();
    let max_count = *number_counts.iter().max().filter(|&&max_count| max_count > 0)?;
    let first_full_index = number_counts.iter().position(|&count| count == max_count)?;
    let header_index = (0..first_full_index)
        .rfind(|&index| number_counts[index] == 0 && rows[index].non_empty_cells().count() >= max_count.min(2));
    (header_index.unwrap_or(0)..=first_full_index).find(|&index| number_counts[index] > 0)
}

fn is_unit(cell: &str) -> bool {
    const UNITS: &str = "mm cm m in inch um c k f degc degf deg rad a ka ma hz khz mhz v kv w kw";
    let word = cell.trim_matches(|character: char| !character.is_alphanumeric()).to_lowercase();
    word.is_empty()
        || Unit::from_text(cell).is_some()
        || cell.starts_with(['(', '['])
        || UNITS.split(' ').any(|unit| unit == word)
}
