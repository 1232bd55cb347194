//! `-o json` and `-o yaml`.

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::{Reader, print};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

#[derive(Args, Clone, Copy, Default)]
pub struct OutputArgs {
    /// Print for programs
    #[arg(short = 'o', long = "output", value_name = "FORMAT")]
    pub format: Option<Format>,
}

impl Format {
    pub fn print(self, value: &impl Serialize) -> Result<Reader> {
        print(&match self {
            Self::Json => serde_json::to_string_pretty(value)? + "\n",
            Self::Yaml => yaml(value)?,
        })
    }

    /// One of the many documents of a watch: a line of JSON, or YAML after `---`.
    pub fn frame(self, value: &impl Serialize) -> Result<String> {
        Ok(match self {
            Self::Json => serde_json::to_string(value)? + "\n",
            Self::Yaml => format!("---\n{}", yaml(value)?),
        })
    }
}

/// By way of JSON, so that both formats have the same shape.
fn yaml(value: &impl Serialize) -> Result<String> {
    Ok(serde_saphyr::to_string(&serde_json::to_value(value)?)?)
}
