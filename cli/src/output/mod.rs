//! Standard output and standard error, whether terminals, files or pipes that close early.

mod format;
pub mod logging;
pub mod marks;
mod screen;
mod text;

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};

pub use self::format::{Format, OutputArgs};
pub use self::screen::Screen;
pub use self::text::{Table, Text, age, plain};

#[derive(clap::Args, Clone, Copy, Default)]
pub struct ColorArgs {
    /// Use no colour, even on a terminal
    #[arg(long)]
    pub no_color: bool,
}

impl ColorArgs {
    /// Not for a pipe, nor with `NO_COLOR`.
    pub fn is_on(self) -> bool {
        console::colors_enabled() && !self.no_color
    }
}

/// Whether anyone still reads standard output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    Present,
    Gone,
}

/// Writes `text`, which must already be free of control characters that came from the cluster.
pub fn print(text: &str) -> Result<Reader> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Reader::Gone),
        result => result.map(|()| Reader::Present).context("cannot write to standard output"),
    }
}

pub fn print_line(line: &str) -> Result<Reader> {
    print(&(plain(line) + "\n"))
}

/// Writes a line to standard error.
pub fn note(line: &str) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{}", plain(line));
}
