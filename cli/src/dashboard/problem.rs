//! A failure, as a reply or as the last frame of a stream.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::api::status_of;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    pub code: u16,
    pub message: String,
}

impl Problem {
    pub fn new(code: StatusCode, message: impl Into<String>) -> Self {
        Self { code: code.as_u16(), message: message.into() }
    }

    /// Whether the visitor has no right to what was asked for, as opposed to the cluster being in trouble.
    pub fn is_refusal(&self) -> bool {
        matches!(self.code, 401 | 403)
    }
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        Self { code: status_of(&error).unwrap_or(422), message: format!("{error:#}") }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (StatusCode::from_u16(self.code).unwrap_or(StatusCode::BAD_GATEWAY), Json(self)).into_response()
    }
}
