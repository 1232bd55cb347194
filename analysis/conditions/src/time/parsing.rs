//! Reads a time by a Go layout.

use std::ops::RangeInclusive;
use std::rc::Rc;

use jiff::civil::Date;

use super::layout::{Field, Padding, Piece, pieces};
use super::{MONTHS, Time, WEEKDAYS, Zone, local_nanos, seconds};

/// `zone` applies unless the text names its own.
pub fn parse(text: &str, layout: &str, zone: &Rc<Zone>) -> Option<Time> {
    let mut reader = Reader { rest: text, ..Reader::default() };
    let mut pieces = pieces(layout).peekable();
    while let Some(piece) = pieces.next() {
        reader.read(piece)?;
        match piece {
            Piece::Literal(' ') => while pieces.next_if_eq(&piece).is_some() {},
            // Seconds may have a fraction that the layout does not show.
            Piece::Number(Field::Second, _) => {
                let next_field = pieces.clone().find(|piece| !matches!(piece, Piece::Literal(_)));
                if !matches!(next_field, Some(Piece::Fraction { .. })) {
                    reader.fraction(None);
                }
            }
            _ => {}
        }
    }
    reader.rest.is_empty().then(|| reader.finish(zone))?
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    year: i16,
    month: Option<i8>,
    day: Option<i8>,
    day_of_year: Option<i16>,
    hour: i8,
    minute: i8,
    second: i8,
    nanosecond: i32,
    afternoon: Option<bool>,
    utc: bool,
    offset: Option<i32>,
    abbreviation: Option<&'a str>,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length)?;
        Some(taken)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn digits(&mut self, count: RangeInclusive<usize>) -> Option<i16> {
        let found = self.rest.bytes().take(*count.end()).take_while(u8::is_ascii_digit).count();
        self.take(count.contains(&found).then_some(found)?)?.parse().ok()
    }

    fn name(&mut self, names: &[&str], short: bool) -> Option<usize> {
        let length = |name: &str| if short { 3 } else { name.len() };
        let place = names.iter().position(|name| {
            self.rest.get(..length(name)).is_some_and(|text| text.eq_ignore_ascii_case(&name[..length(name)]))
        })?;
        self.take(length(names[place])).map(|_| place)
    }

    fn read(&mut self, piece: Piece) -> Option<()> {
        match piece {
            Piece::Literal(' ') if self.rest.is_empty() || self.rest.starts_with(' ') => {
                self.rest = self.rest.trim_start_matches(' ');
            }
            Piece::Literal(c) => self.rest = self.rest.strip_prefix(c)?,
            Piece::Number(field, padding) => self.number(field, padding)?,
            Piece::MonthName { short } => self.month = Some(self.name(&MONTHS, short)? as i8 + 1),
            Piece::WeekdayName { short } => _ = self.name(&WEEKDAYS, short)?,
            Piece::Meridiem(words) => self.afternoon = Some(words.iter().position(|word| self.eat(word))? == 1),
            Piece::Abbreviation if self.eat("UTC") => self.utc = true,
            Piece::Abbreviation => self.abbreviation = Some(self.take(abbreviation_length(self.rest)?)?),
            Piece::Offset { z_for_utc: true, .. } if self.eat("Z") => self.utc = true,
            Piece::Offset { colons, parts, .. } => self.offset = Some(self.numeric_offset(colons, parts)?),
            Piece::Fraction { trimmed: true, .. } => _ = self.fraction(None),
            Piece::Fraction { digits, .. } => self.fraction(Some(digits))?,
        }
        Some(())
    }

    fn number(&mut self, field: Field, padding: Padding) -> Option<()> {
        let count = match padding {
            Padding::Zeros(width) if field != Field::Hour => width..=width,
            Padding::Spaces(width) => {
                (1..width).for_each(|_| _ = self.eat(" "));
                1..=width
            }
            _ => 1..=2,
        };
        let number = self.digits(count)?;
        let within = |range: RangeInclusive<i16>| range.contains(&number).then_some(number as i8);
        match field {
            Field::Year => self.year = number,
            Field::YearOfCentury => self.year = number + if number >= 69 { 1900 } else { 2000 },
            Field::Month => self.month = Some(within(1..=12)?),
            Field::Day => self.day = Some(within(0..=99)?),
            Field::DayOfYear => self.day_of_year = Some(number),
            Field::Hour => self.hour = within(0..=23)?,
            Field::HourOfTwelve => self.hour = within(0..=12)?,
            Field::Minute => self.minute = within(0..=59)?,
            Field::Second => self.second = within(0..=59)?,
        }
        Some(())
    }

    /// Reads nothing unless a fraction is there, with at least `exactly` digits if that is given.
    fn fraction(&mut self, exactly: Option<usize>) -> Option<()> {
        let after = self.rest.strip_prefix(['.', ','])?;
        let found = after.bytes().take_while(u8::is_ascii_digit).count();
        let count = Some(exactly.unwrap_or(found)).filter(|count| (1..=found).contains(count))?;
        self.nanosecond = format!("{:0<9.9}", &after[..count]).parse().ok()?;
        self.rest = &after[count..];
        Some(())
    }

    fn numeric_offset(&mut self, colons: bool, parts: usize) -> Option<i32> {
        let sign = if self.eat("-") { -1 } else { self.eat("+").then_some(1)? };
        let mut offset = 0;
        for (unit, most) in [(3600, 24), (60, 60), (1, 60)].into_iter().take(parts) {
            if colons && unit != 3600 && !self.eat(":") {
                return None;
            }
            offset += unit * i32::from(self.digits(2..=2).filter(|&number| number <= most)?);
        }
        Some(sign * offset)
    }

    fn date(&self) -> Option<Date> {
        let Some(day_of_year) = self.day_of_year else {
            return Date::new(self.year, self.month.unwrap_or(1), self.day.unwrap_or(1)).ok();
        };
        let date = Date::new(self.year, 1, 1).ok()?.with().day_of_year(day_of_year).build().ok()?;
        (self.month.is_none_or(|month| month == date.month()) && self.day.is_none_or(|day| day == date.day()))
            .then_some(date)
    }

    fn finish(&self, zone: &Rc<Zone>) -> Option<Time> {
        let hour = match (self.afternoon, self.hour) {
            (Some(true), hour @ ..12) => hour + 12,
            (Some(false), 12) => 0,
            (_, hour) => hour,
        };
        let local = local_nanos(self.date()?.at(hour, self.minute, self.second, self.nanosecond));
        match (self.utc, self.offset, self.abbreviation) {
            (true, ..) => Time::new(local, Zone::utc()),
            (_, Some(offset), abbreviation) => {
                let nanos = local - seconds(offset);
                let fits = zone.offset(nanos) == offset && abbreviation.is_none_or(|a| a == zone.abbreviation(nanos));
                Time::new(nanos, if fits { zone.clone() } else { Zone::fixed(abbreviation.unwrap_or(""), offset) })
            }
            (_, None, Some(abbreviation)) => match zone.offset_called(abbreviation, local) {
                Some(offset) => Time::new(local - seconds(offset), zone.clone()),
                // Go reads the clock as UTC when it does not know the abbreviation, even for `GMT+2`.
                None => {
                    let hours = abbreviation.strip_prefix("GMT").and_then(|hours| hours.parse().ok()).unwrap_or(0);
                    Time::new(local, Zone::fixed(abbreviation, hours * 3600))
                }
            },
            (_, None, None) => Time::from_local(local, zone.clone()),
        }
        .ok()
    }
}

/// How much of `text` can be a zone's abbreviation: `CET`, `CEST`, `GMT+2` or `+03`.
fn abbreviation_length(text: &str) -> Option<usize> {
    let signed_hours = |text: &str| {
        let digits = text.strip_prefix(['+', '-'])?;
        let count = digits.bytes().take_while(u8::is_ascii_digit).count();
        digits[..count].parse::<u8>().ok().filter(|&hours| hours <= 23).map(|_| 1 + count)
    };
    match text.bytes().take(6).take_while(u8::is_ascii_uppercase).count() {
        _ if text.len() < 3 => None,
        _ if text.starts_with("ChST") || text.starts_with("MeST") => Some(4),
        _ if text.starts_with("GMT") => Some(3 + signed_hours(&text[3..]).unwrap_or(0)),
        0 => signed_hours(text),
        3 => Some(3),
        length @ (4 | 5) if text[..length].ends_with('T') || &text[..length] == "WITA" => Some(length),
        _ => None,
    }
}
