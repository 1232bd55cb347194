//! Text that is safe to put on a terminal, and tables of it.

use console::{Color, Style, measure_text_width};
use jiff::SignedDuration;

/// Removes what would let text from the cluster move the cursor, recolour the screen or reverse a line.
pub fn plain(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if matches!(c, '\n' | '\t' | '\u{2028}' | '\u{2029}') { ' ' } else { c })
        .filter(|&c| !c.is_control() && !reorders(c))
        .collect()
}

/// A run of coloured pieces. Everything that enters passes through [`plain`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text(Vec<(String, Option<Color>)>);

impl Text {
    pub fn colored(text: &str, color: Option<Color>) -> Self {
        Self(vec![(plain(text), color)])
    }

    pub fn then(mut self, next: impl Into<Text>) -> Self {
        self.0.extend(next.into().0);
        self
    }

    pub fn join(parts: impl IntoIterator<Item = Text>, separator: &str) -> Self {
        parts.into_iter().reduce(|joined, part| joined.then(separator).then(part)).unwrap_or_default()
    }

    fn width(&self) -> usize {
        self.0.iter().map(|(piece, _)| measure_text_width(piece)).sum()
    }

    fn render(&self, colors: bool) -> String {
        let paint = |(piece, color): &(String, Option<Color>)| match color {
            Some(color) if colors => Style::new().force_styling(true).fg(*color).apply_to(piece).to_string(),
            _ => piece.clone(),
        };
        self.0.iter().map(paint).collect()
    }
}

/// Without its colours.
impl std::fmt::Display for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::colored(text, None)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

/// Aligns cells in columns, which never narrow, so that rows printed later line up with earlier ones.
#[derive(Default)]
pub struct Table {
    widths: Vec<usize>,
}

impl Table {
    pub fn with_widths(widths: Vec<usize>) -> Self {
        Self { widths }
    }

    pub fn headed(heading: &[&str], rows: impl IntoIterator<Item = Vec<Text>>, colors: bool) -> String {
        let heading = heading.iter().copied().map(Text::from).collect();
        Self::default().render(&[heading].into_iter().chain(rows).collect::<Vec<_>>(), colors)
    }

    /// The last cell of a row may run on without widening its column.
    pub fn render(&mut self, rows: &[Vec<Text>], colors: bool) -> String {
        for row in rows {
            self.widths.resize(self.widths.len().max(row.len()), 0);
            for (width, cell) in self.widths.iter_mut().zip(row).take(row.len().saturating_sub(1)) {
                *width = cell.width().max(*width);
            }
        }
        let line = |row: &Vec<Text>| {
            let pad = |(cell, width): (&Text, &usize)| {
                cell.render(colors) + &" ".repeat(width.saturating_sub(cell.width()) + 2)
            };
            row.iter().zip(&self.widths).map(pad).collect::<String>().trim_end().to_owned() + "\n"
        };
        rows.iter().map(line).collect()
    }
}

/// An age as kubectl writes it: two or three significant figures.
pub fn age(duration: SignedDuration) -> String {
    const SECOND: (i64, char) = (1, 's');
    const MINUTE: (i64, char) = (60, 'm');
    const HOUR: (i64, char) = (3600, 'h');
    const DAY: (i64, char) = (24 * HOUR.0, 'd');
    const YEAR: (i64, char) = (365 * DAY.0, 'y');
    let seconds = duration.as_secs().max(0);
    let ((size, unit), finer) = match seconds {
        _ if seconds < 2 * MINUTE.0 => (SECOND, None),
        _ if seconds < 10 * MINUTE.0 => (MINUTE, Some(SECOND)),
        _ if seconds < 3 * HOUR.0 => (MINUTE, None),
        _ if seconds < 8 * HOUR.0 => (HOUR, Some(MINUTE)),
        _ if seconds < 2 * DAY.0 => (HOUR, None),
        _ if seconds < 8 * DAY.0 => (DAY, Some(HOUR)),
        _ if seconds < 2 * YEAR.0 => (DAY, None),
        _ if seconds < 8 * YEAR.0 => (YEAR, Some(DAY)),
        _ => (YEAR, None),
    };
    match finer.map(|(finer_size, finer_unit)| (seconds % size / finer_size, finer_unit)) {
        Some((rest @ 1.., finer_unit)) => format!("{}{unit}{rest}{finer_unit}", seconds / size),
        _ => format!("{}{unit}", seconds / size),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_do_not_survive() {
        assert_eq!(plain("a\x1b[2J\u{9b}b\r\nc\u{202e}é\x07"), "a[2Jb cé");
    }

    #[test]
    fn colour_does_not_disturb_alignment() {
        let rows = [vec![Text::colored("✔", Some(Color::Green)), "x".into()], vec!["abc".into(), "".into()]];
        assert_eq!(Table::default().render(&rows, false), "✔    x\nabc\n");
        assert_eq!(Table::default().render(&rows, true), "\x1b[32m✔\x1b[0m    x\nabc\n");
    }

    #[test]
    fn ages_read_like_kubectls() {
        let ages = [-5, 119, 120, 125, 600, 11_100, 93_600, 248_400, 864_000, 63_158_400];
        let written = ages.map(|seconds| age(SignedDuration::from_secs(seconds)));
        assert_eq!(written, ["0s", "119s", "2m", "2m5s", "10m", "3h5m", "26h", "2d21h", "10d", "2y1d"]);
    }
}
