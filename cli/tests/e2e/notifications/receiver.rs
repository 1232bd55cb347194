//! A local server that records each request. It also stands in for the hosted services, which cannot run here.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::json;

use crate::support::*;

#[derive(Clone, Debug)]
pub struct Heard {
    pub method: Method,
    /// With its query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    pub mood: Mood,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mood {
    Accepts,
    /// Takes the request, and never answers.
    Hangs,
    /// Answers 404, but only once another mood has been set.
    Hesitates,
    /// Answers with this status, and quotes the request's path and headers. With 429 it asks for nine minutes' rest.
    Refuses(u16),
}

#[derive(Default)]
struct State {
    heard: Vec<Heard>,
    /// By the start of the path.
    moods: BTreeMap<&'static str, Mood>,
}

pub struct Receiver {
    pub address: String,
    state: Arc<Mutex<State>>,
    _server: Mock,
}

impl Receiver {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let answer = move |method, uri: Uri, headers: HeaderMap, body| async move {
            let (path, quote) = (uri.to_string(), format!("no {uri} for {headers:?}"));
            let mood = {
                let mut state = shared.lock().unwrap();
                let mood = state.moods.iter().find(|(start, _)| path.starts_with(**start));
                let mood = mood.map_or(Mood::Accepts, |(_, mood)| *mood);
                state.heard.push(Heard { method, path: path.clone(), headers, body, mood });
                mood
            };
            let (status, body) = match mood {
                Mood::Hangs => std::future::pending().await,
                Mood::Hesitates => {
                    while shared.lock().unwrap().moods.values().any(|mood| *mood == Mood::Hesitates) {
                        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
                    }
                    (StatusCode::NOT_FOUND, quote)
                }
                Mood::Refuses(status) => (StatusCode::from_u16(status).unwrap(), quote),
                Mood::Accepts if path.starts_with("/teams") => (StatusCode::OK, "1".into()),
                Mood::Accepts => (StatusCode::OK, json!({"ok": true, "channel": "C1", "ts": "1.5"}).to_string()),
            };
            (status, [("retry-after", if status == StatusCode::TOO_MANY_REQUESTS { "540" } else { "0" })], body)
        };
        let server = Mock::serve(axum::Router::new().fallback(answer));
        Self { address: server.address.replace("http://", ""), state, _server: server }
    }

    pub fn set_mood(&self, path: &'static str, mood: Mood) {
        self.state.lock().unwrap().moods.insert(path, mood);
    }

    /// Whatever was the answer.
    pub fn heard(&self, path: &str) -> Vec<Heard> {
        self.state.lock().unwrap().heard.iter().filter(|it| it.path.starts_with(path)).cloned().collect()
    }

    pub fn accepted(&self, path: &str) -> Vec<String> {
        self.heard(path).into_iter().filter(|it| it.mood == Mood::Accepts).map(|it| it.body).collect()
    }

    /// Waits until these bodies, and no others, have been accepted in this order.
    #[track_caller]
    pub fn wait_for(&self, path: &str, expected: &[&str]) {
        let accepted = self.wait_for_count(path, expected.len());
        assert_eq!(accepted, expected, "at {path}");
    }

    #[track_caller]
    pub fn wait_for_count(&self, path: &str, count: usize) -> Vec<String> {
        wait_until(&format!("{path} has accepted {count}"), || self.accepted(path), |all| all.len() >= count)
    }

    #[track_caller]
    pub fn wait_until_tried(&self, path: &str, times: usize) {
        wait_until(&format!("{path} has been tried {times} times"), || self.heard(path), |all| all.len() >= times);
    }
}
