//! An API server in memory that speaks HTTP, and can be told to fail. It has no socket, so the clock can be paused.

use std::collections::{BTreeMap, HashMap};
use std::io::Error;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use http::{Method, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

#[derive(Clone, Debug)]
pub struct Request {
    /// `discover`, `list`, `watch`, `get`, `create` or `patch`.
    pub verb: &'static str,
    pub plural: String,
    pub name: String,
    pub query: HashMap<String, String>,
    pub time: Instant,
    body: Value,
}

#[derive(Clone, Copy)]
pub enum Fault {
    Status(u16),
    /// After this many seconds.
    SlowStatus(u16, u64),
    /// 429 with this many seconds in `Retry-After`.
    Throttled(u64),
    ConnectionRefused,
    NoResponse,
    /// The body of a watch starts after this many milliseconds.
    LateEvents(u64),
}

type FaultRule = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

#[derive(Clone, Default)]
pub struct Server(pub Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    pub database: Database,
    pub requests: Vec<Request>,
    fault_rule: Option<FaultRule>,
    watches: Vec<Watch>,
    frozen_watches: Vec<Watch>,
}

#[derive(Clone, Default)]
pub struct Database {
    revision: u64,
    /// By plural and name.
    objects: BTreeMap<(String, String), Value>,
    /// Each watch event with its plural and revision.
    events: Vec<(String, u64, Value)>,
}

struct Watch {
    plural: String,
    after_revision: u64,
    lines: UnboundedSender<Result<Bytes, Error>>,
}

impl Watch {
    fn send_event(&self, event: &Value) {
        drop(self.lines.unbounded_send(Ok(format!("{event}\n").into())));
    }
}

impl Server {
    pub fn connect(&self) -> kube::Client {
        let server = self.clone();
        kube::Client::new(tower::service_fn(move |request| server.clone().handle(request)), "shop")
    }

    pub fn set_faults(&self, rule: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        self.0.lock().fault_rule = Some(Box::new(rule));
    }

    pub fn clear_faults(&self) {
        self.set_faults(|_| None);
    }

    /// Ends every watch, as an API server does when it shuts down.
    pub fn close_watches(&self) {
        self.0.lock().watches.clear();
    }

    pub fn expire_watches(&self) {
        for watch in self.0.lock().watches.drain(..) {
            watch.send_event(&json!({"type": "ERROR", "object": {"code": 410, "message": "too old"}}));
        }
    }

    /// Every open watch stays open for ever, with no events.
    pub fn freeze_watches(&self) {
        let state = &mut *self.0.lock();
        state.frozen_watches.append(&mut state.watches);
    }

    /// Creates the object, or merges `patch` into it.
    pub fn merge_object(&self, plural: &str, name: &str, patch: &Value) -> Value {
        self.0.lock().merge_object(plural, name, patch)
    }

    pub fn delete_object(&self, plural: &str, name: &str) {
        let state = &mut *self.0.lock();
        let object = state.database.objects.remove(&(plural.into(), name.into())).unwrap();
        state.publish_event(plural, "DELETED", object);
    }

    pub fn get_object(&self, plural: &str, name: &str) -> Value {
        self.0.lock().database.objects[&(plural.into(), name.into())].clone()
    }

    pub fn find_requests(&self, verb: &str, plural: &str) -> Vec<Request> {
        let is_match = |request: &&Request| request.verb == verb && request.plural == plural;
        self.0.lock().requests.iter().filter(is_match).cloned().collect()
    }

    async fn handle(self, request: http::Request<kube::client::Body>) -> Result<Response<Body>, Error> {
        let request = parse_request(request).await;
        let fault = {
            let state = &mut *self.0.lock();
            state.requests.push(request.clone());
            state.fault_rule.as_mut().and_then(|rule| rule(&request))
        };
        let (response, body) = (Response::builder(), Body::from("injected fault"));
        Ok(match fault {
            Some(Fault::Status(code)) => response.status(code).body(body).unwrap(),
            Some(Fault::SlowStatus(code, seconds)) => {
                sleep(Duration::from_secs(seconds)).await;
                response.status(code).body(body).unwrap()
            }
            Some(Fault::Throttled(seconds)) => response.status(429).header("Retry-After", seconds).body(body).unwrap(),
            Some(Fault::ConnectionRefused) => return Err(Error::other("connection refused")),
            Some(Fault::NoResponse) => std::future::pending().await,
            Some(Fault::LateEvents(milliseconds)) => self.open_watch(&request, Duration::from_millis(milliseconds)),
            None if request.verb == "watch" => self.open_watch(&request, Duration::ZERO),
            None => {
                let (code, body) = self.0.lock().serve(&request);
                response.status(code).body(body.to_string().into()).unwrap()
            }
        })
    }

    /// As the real server does, it accepts a resourceVersion from the future.
    fn open_watch(&self, request: &Request, delay: Duration) -> Response<Body> {
        let ((lines, receiver), state) = (unbounded(), &mut *self.0.lock());
        let version = request.query.get("resourceVersion").and_then(|version| version.parse().ok());
        let after_revision = version.unwrap_or(state.database.revision);
        let watch = Watch { plural: request.plural.clone(), after_revision, lines };
        for object in state.select_objects(request).filter(|_| version.is_none()) {
            watch.send_event(&json!({"type": "ADDED", "object": object}));
        }
        for (plural, revision, event) in &state.database.events {
            if *plural == watch.plural && *revision > after_revision {
                watch.send_event(event);
            }
        }
        state.watches.push(watch);
        let (server, timeout) = (self.clone(), Duration::from_secs(request.query["timeoutSeconds"].parse().unwrap()));
        let end = async move {
            sleep(timeout).await;
            if !server.0.lock().frozen_watches.is_empty() {
                std::future::pending::<()>().await;
            }
        };
        let body = futures::stream::once(sleep(delay)).filter_map(|()| async { None }).chain(receiver);
        Response::new(Body::from_stream(body.take_until(end)))
    }
}

impl State {
    fn serve(&mut self, request: &Request) -> (u16, Value) {
        let Request { plural, name, body, .. } = request;
        let stored = self.database.objects.get(&(plural.clone(), name.clone())).cloned();
        match (request.verb, stored) {
            ("discover", _) => {
                let resources = json!([{"name": "ingresses", "kind": "Ingress", "namespaced": true, "singularName": "", "verbs": []}]);
                (200, json!({"groupVersion": "networking.k8s.io/v1", "resources": resources}))
            }
            ("list", _) => (200, self.list_page(request)),
            ("create", None) => (201, self.merge_object(plural, name, body)),
            (_, None) => (404, json!({"kind": "Status", "message": "not found"})),
            ("get", Some(stored)) => (200, stored),
            ("patch", Some(stored)) if body["metadata"]["resourceVersion"] == stored["metadata"]["resourceVersion"] => {
                (200, self.merge_object(plural, name, body))
            }
            _ => (409, json!({"kind": "Status", "message": "conflict"})),
        }
    }

    fn list_page(&self, request: &Request) -> Value {
        let get_number = |key: &str| request.query.get(key).map(|text| text.parse::<usize>().unwrap());
        let (offset, limit) = (get_number("continue").unwrap_or(0), get_number("limit").unwrap_or(1_000_000));
        let items: Vec<_> = self.select_objects(request).skip(offset).take(limit).collect();
        let token = (self.select_objects(request).count() > offset + limit).then(|| (offset + limit).to_string());
        json!({"items": items, "metadata": {"resourceVersion": self.database.revision.to_string(), "continue": token}})
    }

    fn select_objects<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = &'a Value> {
        let selected_name = request.query.get("fieldSelector").and_then(|text| text.strip_prefix("metadata.name="));
        let is_selected = move |plural: &str, name: &str| {
            plural == request.plural && selected_name.is_none_or(|selected_name| selected_name == name)
        };
        self.database.objects.iter().filter(move |((plural, name), _)| is_selected(plural, name)).map(|entry| entry.1)
    }

    fn merge_object(&mut self, plural: &str, name: &str, patch: &Value) -> Value {
        let key = (plural.to_owned(), name.to_owned());
        let metadata = json!({"name": name, "namespace": "shop", "uid": format!("{name}-{}", self.database.revision)});
        let mut object = self.database.objects.remove(&key).unwrap_or_else(|| json!({"metadata": metadata}));
        json_patch::merge(&mut object, patch);
        let object = self.publish_event(plural, "MODIFIED", object);
        self.database.objects.insert(key, object.clone());
        object
    }

    /// Returns `object` with its new resourceVersion.
    fn publish_event(&mut self, plural: &str, event_type: &str, mut object: Value) -> Value {
        self.database.revision += 1;
        let revision = self.database.revision;
        object["metadata"]["resourceVersion"] = revision.to_string().into();
        let event = json!({"type": event_type, "object": object});
        for watch in self.watches.iter().filter(|watch| watch.plural == plural && revision > watch.after_revision) {
            watch.send_event(&event);
        }
        self.database.events.push((plural.into(), revision, event));
        object
    }
}

async fn parse_request(request: http::Request<kube::client::Body>) -> Request {
    let (head, body) = request.into_parts();
    let body: Value = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
    let query: HashMap<_, _> =
        url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    let path = head.uri.path().replace("/namespaces/shop", "");
    let resource_path = path.split_once("/v1/").map_or("", |(_, resource_path)| resource_path);
    let (plural, name) = resource_path.split_once('/').unwrap_or((resource_path, ""));
    let (verb, name) = match head.method {
        Method::POST => ("create", body["metadata"]["name"].as_str().unwrap()),
        Method::PATCH => ("patch", name),
        _ if plural.is_empty() => ("discover", name),
        _ if query.contains_key("watch") => ("watch", name),
        _ if name.is_empty() => ("list", name),
        _ => ("get", name),
    };
    Request { verb, plural: plural.into(), name: name.into(), query, time: Instant::now(), body }
}
