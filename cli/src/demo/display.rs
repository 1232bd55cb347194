//! A transcript that scrolls and, on a terminal, a panel below it that is redrawn in place.

use std::time::Duration;

use anyhow::{Result, ensure};
use console::{Color, Term, style, truncate_str};

use crate::output::{Reader, Screen, Table, Text, print};

const READING_TIME: Duration = Duration::from_secs(2);

pub struct Display {
    live: bool,
    panel: String,
}

impl Display {
    pub fn new() -> Self {
        Self { live: Screen::new().redraws(), panel: String::new() }
    }

    pub fn is_live(&self) -> bool {
        self.live
    }

    pub fn heading(&mut self, title: &str) -> Result<()> {
        self.draw(&format!("\n{}\n", style(title).bold()), self.panel.clone())
    }

    pub fn say(&mut self, line: impl Into<Text>) -> Result<()> {
        self.draw(&render(&[vec![line.into()]]), self.panel.clone())
    }

    pub fn command(&mut self, line: &str) -> Result<()> {
        self.say(Text::colored(&format!("$ {line}"), Some(Color::Cyan)))
    }

    /// What a command printed.
    pub fn output(&mut self, text: &str) -> Result<()> {
        self.draw(&self.clip(text), self.panel.clone())
    }

    pub fn show_panel(&mut self, rows: &[Vec<Text>]) -> Result<()> {
        // The cursor cannot go back to rows that have scrolled away.
        let fits = self.live && rows.len() < Term::stdout().size().0.into();
        let panel = if fits { self.clip(&render(rows)) } else { String::new() };
        if panel == self.panel { Ok(()) } else { self.draw("", panel) }
    }

    /// Gives a viewer time before more scrolls past.
    pub async fn let_read(&self) {
        if self.live {
            tokio::time::sleep(READING_TIME).await;
        }
    }

    /// A wrapped line would spoil a table, and the count of rows to redraw.
    fn clip(&self, text: &str) -> String {
        if !self.live {
            return text.into();
        }
        let width = usize::from(Term::stdout().size().1).max(2) - 1;
        text.lines().map(|line| truncate_str(line, width, "…").into_owned() + "\n").collect()
    }

    /// One write, so that the panel does not flicker.
    fn draw(&mut self, transcript: &str, panel: String) -> Result<()> {
        let erase = match self.panel.lines().count() {
            0 => String::new(),
            rows => format!("\r\x1b[{rows}A\x1b[J"),
        };
        self.panel = panel;
        let reader = print(&format!("{erase}{transcript}{}", self.panel))?;
        ensure!(reader == Reader::Present, "standard output was closed");
        Ok(())
    }
}

fn render(rows: &[Vec<Text>]) -> String {
    Table::default().render(rows, console::colors_enabled())
}
