//! Go's layouts, which show how `Mon Jan 2 15:04:05 MST 2006` would be written, and formatting by them.

use super::{MONTHS, Time, WEEKDAYS};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Year,
    YearOfCentury,
    Month,
    Day,
    DayOfYear,
    Hour,
    HourOfTwelve,
    Minute,
    Second,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Padding {
    None,
    Zeros(usize),
    Spaces(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Piece {
    Literal(char),
    Number(Field, Padding),
    MonthName {
        short: bool,
    },
    WeekdayName {
        short: bool,
    },
    /// The words for before and after noon.
    Meridiem([&'static str; 2]),
    Abbreviation,
    /// Hours, perhaps minutes and perhaps seconds: `parts` in all.
    Offset {
        z_for_utc: bool,
        colons: bool,
        parts: usize,
    },
    Fraction {
        separator: char,
        digits: usize,
        trimmed: bool,
    },
}

/// Longer spellings come before those that begin them.
const SPELLINGS: [(&str, Piece); 23] = [
    ("January", Piece::MonthName { short: false }),
    ("Jan", Piece::MonthName { short: true }),
    ("Monday", Piece::WeekdayName { short: false }),
    ("Mon", Piece::WeekdayName { short: true }),
    ("MST", Piece::Abbreviation),
    ("PM", Piece::Meridiem(["AM", "PM"])),
    ("pm", Piece::Meridiem(["am", "pm"])),
    ("2006", Piece::Number(Field::Year, Padding::Zeros(4))),
    ("002", Piece::Number(Field::DayOfYear, Padding::Zeros(3))),
    ("__2", Piece::Number(Field::DayOfYear, Padding::Spaces(3))),
    ("_2", Piece::Number(Field::Day, Padding::Spaces(2))),
    ("01", Piece::Number(Field::Month, Padding::Zeros(2))),
    ("02", Piece::Number(Field::Day, Padding::Zeros(2))),
    ("03", Piece::Number(Field::HourOfTwelve, Padding::Zeros(2))),
    ("04", Piece::Number(Field::Minute, Padding::Zeros(2))),
    ("05", Piece::Number(Field::Second, Padding::Zeros(2))),
    ("06", Piece::Number(Field::YearOfCentury, Padding::Zeros(2))),
    ("15", Piece::Number(Field::Hour, Padding::Zeros(2))),
    ("1", Piece::Number(Field::Month, Padding::None)),
    ("2", Piece::Number(Field::Day, Padding::None)),
    ("3", Piece::Number(Field::HourOfTwelve, Padding::None)),
    ("4", Piece::Number(Field::Minute, Padding::None)),
    ("5", Piece::Number(Field::Second, Padding::None)),
];

pub fn pieces(mut layout: &str) -> impl Iterator<Item = Piece> + Clone {
    std::iter::from_fn(move || {
        let first = layout.chars().next()?;
        let (length, piece) = match first {
            '-' | 'Z' => offset(first, &layout[1..]),
            '.' | ',' => fraction(first, &layout[1..]),
            _ if layout.starts_with("_2006") => None,
            _ => spelled(layout),
        }
        .unwrap_or((first.len_utf8(), Piece::Literal(first)));
        layout = &layout[length..];
        Some(piece)
    })
}

fn spelled(layout: &str) -> Option<(usize, Piece)> {
    let &(spelling, piece) = SPELLINGS.iter().find(|(spelling, _)| layout.starts_with(spelling))?;
    // `Month` and `Janet` are words, not fields.
    let in_word = matches!(spelling, "Jan" | "Mon") && layout[3..].starts_with(|c: char| c.is_ascii_lowercase());
    (!in_word).then_some((spelling.len(), piece))
}

fn offset(sign: char, rest: &str) -> Option<(usize, Piece)> {
    let spelling = ["070000", "07:00:00", "0700", "07:00", "07"].into_iter().find(|known| rest.starts_with(known))?;
    let parts = spelling.bytes().filter(u8::is_ascii_digit).count() / 2;
    Some((1 + spelling.len(), Piece::Offset { z_for_utc: sign == 'Z', colons: spelling.contains(':'), parts }))
}

fn fraction(separator: char, rest: &str) -> Option<(usize, Piece)> {
    let digit = rest.chars().next().filter(|c| matches!(c, '0' | '9'))?;
    let after = rest.trim_start_matches(digit);
    let digits = rest.len() - after.len();
    let piece = Piece::Fraction { separator, digits, trimmed: digit == '9' };
    (!after.starts_with(|c: char| c.is_ascii_digit())).then_some((1 + digits, piece))
}

impl Time {
    pub fn format(&self, layout: &str) -> String {
        pieces(layout).map(|piece| self.format_piece(piece)).collect()
    }

    fn format_piece(&self, piece: Piece) -> String {
        let name = |name: &str, short| if short { &name[..3] } else { name }.to_owned();
        match piece {
            Piece::Literal(c) => c.into(),
            Piece::Number(field, padding) => match (self.field(field), padding) {
                (number, Padding::None) => number.to_string(),
                (number @ ..0, Padding::Zeros(width)) => format!("-{:0width$}", -number),
                (number, Padding::Zeros(width)) => format!("{number:0width$}"),
                (number, Padding::Spaces(width)) => format!("{number:width$}"),
            },
            Piece::MonthName { short } => name(MONTHS[self.civil.month() as usize - 1], short),
            Piece::WeekdayName { short } => name(WEEKDAYS[self.weekday() as usize], short),
            Piece::Meridiem(words) => words[usize::from(self.civil.hour() >= 12)].into(),
            Piece::Abbreviation => match self.abbreviation() {
                none if none.is_empty() => self.format("-0700"),
                abbreviation => abbreviation,
            },
            Piece::Offset { z_for_utc, colons, parts } => match self.zone.offset(self.nanos) {
                0 if z_for_utc => "Z".into(),
                offset => {
                    let size = offset.abs();
                    let numbers = [size / 3600, size / 60 % 60, size % 60].map(|number| format!("{number:02}"));
                    let sign = if offset <= -60 { '-' } else { '+' };
                    format!("{sign}{}", numbers[..parts].join(if colons { ":" } else { "" }))
                }
            },
            Piece::Fraction { separator, digits, trimmed } => {
                let all = format!("{separator}{:09}", self.civil.subsec_nanosecond());
                let shown = &all[..=digits.min(9)];
                if trimmed { shown.trim_end_matches('0').trim_end_matches(separator) } else { shown }.into()
            }
        }
    }

    fn field(&self, field: Field) -> i16 {
        let civil = self.civil;
        match field {
            Field::Year => civil.year(),
            Field::YearOfCentury => civil.year().max(0) % 100,
            Field::Month => civil.month().into(),
            Field::Day => civil.day().into(),
            Field::DayOfYear => civil.day_of_year(),
            Field::Hour => civil.hour().into(),
            Field::HourOfTwelve => ((civil.hour() + 11) % 12 + 1).into(),
            Field::Minute => civil.minute().into(),
            Field::Second => civil.second().into(),
        }
    }
}
