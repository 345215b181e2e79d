//! Parsing of numbers with a decimal point or a decimal comma, and optional thousands separators.

#[derive(Clone, Copy)]
pub enum ParsedNumber {
    /// The value, and the decimal mark that the cell implies, if any.
    Unambiguous(f64, Option<char>),
    /// A cell such as `1,234` or `1.234`, whose mark is either a decimal mark or a thousands separator.
    Ambiguous { decimal: f64, grouped: f64 },
}

impl ParsedNumber {
    pub fn from_cell(cell: &str) -> Option<Self> {
        match (parse_with_marks(cell, '.', ','), parse_with_marks(cell, ',', '.')) {
            (Some(point_value), Some(comma_value)) if point_value == comma_value => {
                Some(Self::Unambiguous(point_value, None))
            }
            (Some(decimal), Some(grouped)) if cell.contains('.') => Some(Self::Ambiguous { decimal, grouped }),
            (Some(grouped), Some(decimal)) => Some(Self::Ambiguous { decimal, grouped }),
            (Some(value), None) => Some(Self::Unambiguous(value, Some('.'))),
            (None, Some(value)) => Some(Self::Unambiguous(value, Some(','))),
            (None, None) => None,
        }
    }
}

/// Returns the decimal mark that the unambiguous `cells` imply, or `None` if they imply none or disagree.
pub fn detect_decimal_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Option<char> {
    let mut marks = cells.filter_map(|cell| {
        if let ParsedNumber::Unambiguous(_, mark) = ParsedNumber::from_cell(cell)? { mark } else { None }
    });
    marks.next().filter(|&first| marks.all(|mark| mark == first))
}

fn parse_with_marks(cell: &str, decimal_mark: char, group_mark: char) -> Option<f64> {
    let (sign, digits) = match cell.strip_prefix(['-', '−']) {
        Some(digits) => (-1.0, digits),
        None => (1.0, cell.strip_prefix('+').unwrap_or(cell)),
    };
    let is_group_mark =
        |character: char| character == group_mark || character == '\'' || character == '’' || character.is_whitespace();
    let (integer_part, fractional_part) = digits.split_once(decimal_mark).unwrap_or((digits, ""));
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == decimal_mark)
        || fractional_part.contains(is_group_mark)
    {
        return None;
    }
    let value: f64 = if integer_part.contains(is_group_mark) {
        let is_valid_group = |(index, group): (usize, &str)| {
            let has_valid_length =
                if index == 0 { (1..=3).contains(&group.len()) && !group.starts_with('0') } else { group.len() == 3 };
            has_valid_length && group.bytes().all(|digit| digit.is_ascii_digit())
        };
        integer_part.split(is_group_mark).enumerate().all(is_valid_group).then_some(())?;
        format!("{}.{fractional_part}", integer_part.replace(is_group_mark, "")).parse().ok()?
    } else if digits.contains(',') {
        digits.replace(',', ".").parse().ok()?
    } else {
        digits.parse().ok()?
    };
    value.is_finite().then_some(sign * value)
}
