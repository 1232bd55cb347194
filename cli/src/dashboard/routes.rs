//! What is served where.

use std::sync::Arc;

use axum::extract::rejection::JsonRejection;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, Query, RawQuery, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{Html, Redirect, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::actions::Action;
use super::deadline::Deadline;
use super::problem::Problem;
use super::visitors::{Visitor, Visitors};
use super::{assets, guard, live, rollout};
use crate::api::Api;

const MAX_BODY_BYTES: usize = 4096;

pub fn all(visitors: Arc<Visitors>, root: &str, hosts: Vec<String>) -> Router {
    let page = Html(assets::page(root, visitors.need_tokens()));
    let page = get(move || std::future::ready(page.clone()));
    let api = Router::new()
        .route("/session", get(session))
        .route("/deadline", get(async || Json(Deadline::default())))
        .route("/fleet", get(fleet))
        .route("/rollouts/{namespace}/{name}", get(watch).post(act))
        .layer((from_fn(guard::api_request), DefaultBodyLimit::max(MAX_BODY_BYTES)))
        .with_state(visitors);
    let mut routes = Router::new()
        .route(root, page.clone())
        .route(&format!("{root}assets/{{name}}"), get(assets::file))
        .nest(&format!("{root}api"), api)
        .fallback((StatusCode::NOT_FOUND, format!("There is no page at this path. The dashboard is at {root}\n")));
    for path in ["{namespace}", "{namespace}/", "rollout/{namespace}/{name}", "rollout/{namespace}/{name}/"] {
        routes = routes.route(&format!("{root}{path}"), page.clone());
    }
    if root != "/" {
        for path in ["/", root.trim_end_matches('/')] {
            routes = routes.route(path, get(redirect_to_root).with_state(root.to_owned()));
        }
    }
    // The kubelet asks by the pod's address, which is no host of ours.
    routes.layer(from_fn_with_state(Arc::from(hosts), guard::every_request)).route("/-/healthy", get("ok"))
}

async fn redirect_to_root(State(root): State<String>, RawQuery(query): RawQuery) -> Redirect {
    Redirect::temporary(&query.map_or(root.clone(), |query| format!("{root}?{query}")))
}

struct Caller(Arc<Visitor>);

impl FromRequestParts<Arc<Visitors>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, visitors: &Arc<Visitors>) -> Result<Self, Problem> {
        visitors.identify(&parts.headers).await.map(Self)
    }
}

async fn session(State(visitors): State<Arc<Visitors>>, Caller(visitor): Caller) -> Result<Json<Value>, Problem> {
    // Asked in any case, since it also shows whether the token is still good.
    let sees_all = visitor.sees_all().await? && !visitors.has_namespace_flag;
    Ok(Json(json!({
        "user": visitor.user,
        "namespace": visitor.home(visitors.has_namespace_flag),
        "allNamespaces": sees_all,
    })))
}

#[derive(Deserialize)]
struct Scope {
    namespace: Option<String>,
}

async fn fleet(Caller(visitor): Caller, Query(scope): Query<Scope>) -> Result<Response, Problem> {
    let seat = visitor.seat()?;
    Ok(live::respond(visitor.fleet(scope.namespace)?, seat))
}

async fn watch(Caller(visitor): Caller, Path((namespace, name)): Path<(String, String)>) -> Result<Response, Problem> {
    let seat = visitor.seat()?;
    Ok(live::respond(rollout::frames(visitor.api.in_namespace(&namespace)?, name).await?, seat))
}

async fn act(
    Caller(visitor): Caller,
    Path((namespace, name)): Path<(String, String)>,
    Query(deadline): Query<Deadline>,
    action: Result<Json<Action>, JsonRejection>,
) -> Result<Json<Value>, Problem> {
    let Json(action) = action.map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))?;
    let api = visitor.api.in_namespace(&namespace)?;
    let perform = move |api: Api| async move {
        let message = action.perform(&api, &name).await?;
        tracing::info!(user = visitor.user, namespace, "{message}");
        anyhow::Ok(message)
    };
    let message = deadline.run_action(&api, perform).await?;
    Ok(Json(json!({"message": message})))
}
