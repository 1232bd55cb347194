//! A trigger's settings, from its metadata, its authentication or the workload's environment.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serin_analysis::Secrets;
use serin_analysis::net::http_url;
use serin_crds::{FieldError, duration};
use url::Url;

use super::Goal;

pub(super) const FROM_ENV: &str = "FromEnv";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(300);
/// Parameters that say how to authenticate, and would mask ordinary words.
const NOT_SECRET: [&str; 4] = ["authMode", "authModes", "method", "keyParamName"];

/// What a trigger gets from outside its spec.
#[derive(Clone, Default)]
pub struct Parameters {
    /// By parameter, from its TriggerAuthentication.
    pub authentication: BTreeMap<String, String>,
    /// By variable, those that [`Parameters::variables`] names.
    pub environment: BTreeMap<String, String>,
}

impl Parameters {
    /// Each `…FromEnv` key, with the variable that it names.
    pub fn variables(metadata: &BTreeMap<String, String>) -> impl Iterator<Item = (&str, &str)> {
        let named = metadata.iter().filter(|(key, _)| key.ends_with(FROM_ENV));
        named.map(|(key, name)| (key.as_str(), name.trim())).filter(|(_, name)| !name.is_empty())
    }

    pub(super) fn secrets(&self) -> Secrets {
        let values = self.authentication.iter().filter(|(key, _)| !NOT_SECRET.contains(&key.as_str()));
        Secrets::unnamed(values.chain(&self.environment).map(|(_, value)| value))
    }
}

pub(super) struct Settings<'a> {
    pub metadata: &'a BTreeMap<String, String>,
    pub parameters: &'a Parameters,
    /// Where to note each key that is asked for.
    pub asked: Option<&'a RefCell<BTreeSet<String>>>,
}

fn present(text: Option<&String>) -> Option<&str> {
    text.map(|text| text.trim()).filter(|text| !text.is_empty())
}

pub(super) fn invalid(key: &str, value: &str, remedy: impl std::fmt::Display) -> FieldError {
    FieldError::invalid(format!("metadata.{key}"), value, remedy)
}

impl Settings<'_> {
    pub fn get(&self, key: &str) -> Option<&str> {
        if let Some(asked) = self.asked {
            asked.borrow_mut().insert(key.into());
        }
        let Parameters { authentication, environment } = self.parameters;
        present(self.metadata.get(key))
            .or_else(|| present(authentication.get(key)))
            .or_else(|| present(environment.get(present(self.metadata.get(&format!("{key}{FROM_ENV}")))?)))
    }

    pub fn required(&self, key: &str) -> Result<&str, FieldError> {
        let remedy = "set it there, or as a parameter of the trigger's authentication";
        self.get(key).ok_or_else(|| FieldError::required(format!("metadata.{key}"), remedy))
    }

    pub fn refuse(&self, keys: &[&str], reason: &str) -> Result<(), FieldError> {
        let unnoted = Settings { asked: None, ..*self };
        let used = keys.iter().find(|key| unnoted.get(key).is_some());
        used.map_or(Ok(()), |key| Err(FieldError::forbidden(format!("metadata.{key}"), reason)))
    }

    fn parsed<T>(&self, key: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, FieldError> {
        self.get(key)
            .map(|text| parse(text).ok_or_else(|| invalid(key, text, format!("must be {expected}"))))
            .transpose()
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool, FieldError> {
        Ok(self.parsed(key, "true or false", crate::validation::boolean)?.unwrap_or(default))
    }

    /// The first is the default.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<T, FieldError> {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        let position = |text: &str| names.iter().position(|name| *name == text);
        Ok(choices[self.parsed(key, &format!("one of {}", names.join(", ")), position)?.unwrap_or(0)].1)
    }

    pub fn goal(&self, target: &str, activation: &str) -> Result<Goal, FieldError> {
        self.required(target)?;
        let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite());
        let target = self.parsed(target, "a number from 0.001 up", |text| number(text).filter(|it| *it >= 0.001))?;
        let activation = self.parsed(activation, "a number", number)?;
        Ok(Goal { target: target.unwrap_or(1.0), activation: activation.unwrap_or(0.0) })
    }

    pub fn timeout(&self) -> Result<Duration, FieldError> {
        let parse = |text: &str| {
            let given = text.parse().ok().map(Duration::from_millis);
            given.or_else(|| duration::parse(text).ok()?.try_into().ok()).filter(|it| *it <= LONGEST_TIMEOUT)
        };
        let given = self.parsed("timeout", "milliseconds or a duration such as 5s, of at most 5m", parse)?;
        Ok(given.filter(|timeout| !timeout.is_zero()).unwrap_or(DEFAULT_TIMEOUT))
    }

    /// It may hold a password, so the error does not quote it.
    pub fn url(&self, key: &str) -> Result<Url, FieldError> {
        let url = http_url(self.required(key)?);
        let message = "Invalid value: give a scheme and host, as in http://metrics.shop:9090";
        url.ok_or_else(|| FieldError::new(format!("metadata.{key}"), message))
    }

    pub fn pairs(&self, key: &str) -> Result<Vec<(String, String)>, FieldError> {
        let pair = |text: &str| text.split_once('=').map(|(key, value)| (key.trim().into(), value.trim().into()));
        let entries = self.get(key).into_iter().flat_map(|text| text.split(',')).filter(|it| !it.trim().is_empty());
        let pairs: Option<_> = entries.map(pair).collect();
        pairs.ok_or_else(|| FieldError::new(format!("metadata.{key}"), "Invalid value: write k1=v1,k2=v2"))
    }

    /// The metadata as an external scaler gets it.
    pub fn for_scaler(&self) -> BTreeMap<String, String> {
        let resolve = |(key, value): (&String, &String)| match key.ends_with(FROM_ENV) {
            true => {
                Some((key.clone(), self.parameters.environment.get(value.trim()).filter(|it| !it.is_empty())?.clone()))
            }
            false => Some((key.clone(), value.clone())),
        };
        self.metadata.iter().filter_map(resolve).collect()
    }
}
