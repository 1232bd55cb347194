//! How a trigger proves who it is, and whom it trusts.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serin_analysis::Fetch;
use serin_analysis::net::Tls;
use serin_crds::FieldError;

use super::settings::{Settings, invalid};

/// `own_mode` is the one that only this type of trigger has.
pub(super) fn authenticate(fetch: &mut Fetch, settings: &Settings, own_mode: &str) -> Result<(), FieldError> {
    let key = if settings.get("authMode").is_some() { "authMode" } else { "authModes" };
    let listed = settings.get(key).unwrap_or_default();
    let modes: Vec<_> = listed.split(',').map(str::trim).filter(|mode| !mode.is_empty()).collect();
    if modes.contains(&"bearer") && modes.contains(&"basic") {
        return Err(invalid(key, listed, "bearer and basic exclude each other: keep one"));
    }
    fetch.tls = tls(settings, ["ca", "cert", "key"])?;
    fetch.tls.identity.take_if(|_| !modes.contains(&"tls"));
    for mode in modes {
        let mut header = |name: &str, value: String| fetch.headers.push((name.into(), value));
        match mode {
            "bearer" => {
                let token = settings.get("token").map_or_else(|| settings.required("bearerToken"), Ok)?;
                header("Authorization", format!("Bearer {token}"));
            }
            "basic" => {
                let pair = format!("{}:{}", settings.required("username")?, settings.get("password").unwrap_or(""));
                header("Authorization", format!("Basic {}", STANDARD.encode(pair)));
            }
            "tls" => drop(settings.required("cert")?),
            "custom" if mode == own_mode => {
                header(settings.required("customAuthHeader")?, settings.required("customAuthValue")?.into());
            }
            "apiKey" if mode == own_mode => {
                let (value, name) = (settings.required("apiKey")?, settings.get("keyParamName"));
                match settings.choice("method", &[("header", false), ("query", true)])? {
                    true => drop(fetch.url.query_pairs_mut().append_pair(name.unwrap_or("api_key"), value)),
                    false => header(name.unwrap_or("X-API-KEY"), value.into()),
                }
            }
            _ => return Err(invalid(key, mode, format!("must be bearer, basic, tls or {own_mode}"))),
        }
    }
    Ok(())
}

pub(super) fn tls(settings: &Settings, [authority, certificate, key]: [&str; 3]) -> Result<Tls, FieldError> {
    let pem = |name: &str| match settings.required(name)? {
        text if text.contains("-----BEGIN ") => Ok(text.to_owned()),
        _ => Err(FieldError::new(format!("metadata.{name}"), "Invalid value: must be in PEM")),
    };
    let has_identity = settings.get(certificate).or(settings.get(key)).is_some();
    Ok(Tls {
        insecure: settings.flag("unsafeSsl", false)?,
        authority: settings.get(authority).map(|_| pem(authority)).transpose()?,
        identity: if has_identity { Some((pem(certificate)?, pem(key)?)) } else { None },
    })
}
