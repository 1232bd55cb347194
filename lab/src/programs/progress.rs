//! Shows an install on stderr: a bar on a terminal, plain lines elsewhere.

use std::io::{self, Write};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::pins::Package;

pub(super) struct Progress {
    bar: ProgressBar,
    plain_lines: bool,
}

impl Progress {
    /// Silent without `bars`.
    pub fn new(bars: Option<&MultiProgress>, package: &Package) -> Self {
        let Some(bars) = bars else { return Self { bar: ProgressBar::hidden(), plain_lines: false } };
        let style = ProgressStyle::with_template("{prefix:>18} [{bar:24}] {percent:>3}% {msg}")
            .expect("the template is valid")
            .progress_chars("=> ");
        let bar = ProgressBar::new(package.size)
            .with_style(style)
            .with_prefix(package.name.to_owned())
            .with_finish(ProgressFinish::Abandon);
        Self { bar: bars.add(bar), plain_lines: bars.is_hidden() }
    }

    pub fn begin(&self, stage: &str) {
        self.bar.set_position(0);
        self.say(stage.to_owned());
    }

    pub fn bar(&self) -> &ProgressBar {
        &self.bar
    }

    pub fn finish(self) {
        self.say("installed".to_owned());
        self.bar.finish();
    }

    fn say(&self, message: String) {
        if self.plain_lines {
            // Not eprintln, which the test harness would hold back during a first run's long wait.
            let _ = writeln!(io::stderr(), "{}: {message}", self.bar.prefix());
        }
        self.bar.set_message(message);
    }
}
