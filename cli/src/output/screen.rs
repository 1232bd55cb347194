//! A view that changes.

use anyhow::Result;
use console::{Term, measure_text_width};

use super::{Reader, print};

/// Redrawn in place on a terminal, and frame after frame elsewhere.
pub struct Screen {
    redraws: bool,
    shown: String,
}

impl Screen {
    pub fn new() -> Self {
        Self { redraws: Term::stdout().is_term() && !console::is_dumb(), shown: String::new() }
    }

    pub fn redraws(&self) -> bool {
        self.redraws
    }

    pub fn show(&mut self, frame: &str) -> Result<Reader> {
        let output = if self.redraws {
            let (rows, columns) = Term::stdout().size();
            // Overwriting each line, rather than clearing the screen first, avoids flicker.
            let lines = fit(frame, rows.into(), columns.into()).replace('\n', "\x1b[K\n");
            format!("\x1b[H{lines}\x1b[J")
        } else {
            format!("{frame}\n")
        };
        if output == self.shown {
            return Ok(Reader::Present);
        }
        if self.redraws && self.shown.is_empty() {
            print("\x1b[2J")?;
        }
        self.shown = output;
        print(&self.shown)
    }
}

/// Cuts the end off a frame that would scroll its own top away.
fn fit(frame: &str, rows: usize, columns: usize) -> String {
    let height = |line: &str| measure_text_width(line).div_ceil(columns.max(1)).max(1);
    if frame.lines().map(height).sum::<usize>() < rows {
        return frame.to_owned();
    }
    // Two rows stay free, for the notice and the cursor.
    let mut used = 2;
    let fits = |line: &&str| {
        used += height(line);
        used <= rows
    };
    let shown: Vec<_> = frame.lines().take_while(fits).collect();
    format!("{}\n… {} more lines\n", shown.join("\n"), frame.lines().count() - shown.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tall_frame_keeps_its_top() {
        assert_eq!(fit("a\nb\nc\n", 4, 80), "a\nb\nc\n");
        assert_eq!(fit("a\nb\nc\nd\n", 4, 80), "a\nb\n… 2 more lines\n");
        assert_eq!(fit("wraps\nb\nc\n", 4, 3), "wraps\n… 2 more lines\n");
    }
}
