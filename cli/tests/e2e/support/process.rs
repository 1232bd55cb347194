//! Running programs, and what they print.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use super::*;

pub const SERIN: &str = env!("CARGO_BIN_EXE_serin");

pub trait Run {
    fn start(&mut self) -> Process;

    /// To its end.
    #[track_caller]
    fn run(&mut self) -> Outcome {
        self.start().finish()
    }
}

impl Run for Command {
    fn start(&mut self) -> Process {
        let mut child = self.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Process { child, stdout: Capture::start(stdout), stderr: Capture::start(stderr) }
    }
}

/// A running program, killed when dropped.
pub struct Process {
    child: Child,
    stdout: Capture,
    stderr: Capture,
}

impl Process {
    /// Waits until `text` has appeared on standard output or standard error.
    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        wait_for_text(|| self.output(), &[text]);
    }

    /// The rest of the line on which it prints `words`.
    #[track_caller]
    pub fn announced(&self, words: &str) -> String {
        let output = wait_for_text(|| self.output(), &[words]);
        output.lines().find_map(|line| line.split_once(words)).unwrap().1.into()
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        let status = eventually("the program ends", || self.child.try_wait().unwrap().ok_or_else(|| self.output()));
        Outcome { code: status.code(), stdout: self.stdout.finish(), stderr: self.stderr.finish() }
    }

    /// What it has printed so far.
    pub fn output(&self) -> String {
        self.stdout.so_far() + &self.stderr.so_far()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

struct Capture {
    text: Arc<Mutex<String>>,
    reader: Option<JoinHandle<()>>,
}

impl Capture {
    fn start(pipe: impl Read + Send + 'static) -> Self {
        let text = Arc::new(Mutex::new(String::new()));
        let shared = text.clone();
        let append = move |line: String| shared.lock().unwrap().extend([&line, "\n"]);
        let reader = thread::spawn(move || BufReader::new(pipe).lines().map_while(Result::ok).for_each(append));
        Self { text, reader: Some(reader) }
    }

    fn so_far(&self) -> String {
        self.text.lock().unwrap().clone()
    }

    fn finish(&mut self) -> String {
        self.reader.take().unwrap().join().unwrap();
        self.so_far()
    }
}

#[derive(Debug)]
#[must_use]
pub struct Outcome {
    /// Absent if a signal ended the program.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Asserts exit code 0, and returns standard output.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    /// For [`eventually`].
    pub fn ok(self) -> Result<String, String> {
        if self.code == Some(0) { Ok(self.stdout) } else { Err(self.stderr) }
    }

    /// As [`Outcome::fails_with`], for a verb that explains itself on standard error before that line.
    #[track_caller]
    pub fn ends_with_error(self, text: &str) -> String {
        Self { stderr: self.stderr.lines().last().unwrap_or_default().into(), ..self }.fails_with(text)
    }

    /// Asserts exit code 1 and a single line of error that contains `text`, and returns standard output.
    #[track_caller]
    pub fn fails_with(self, text: &str) -> String {
        let as_expected = self.code == Some(1) && self.stderr.lines().count() == 1 && self.stderr.contains(text);
        assert!(as_expected, "expected exit code 1 and one line with {text:?}: {self:#?}");
        self.stdout
    }
}
