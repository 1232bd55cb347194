//! CloudWatch's GetMetricData, in its JSON protocol.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use reqwest::header::HeaderName;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use serin_crds::{CloudWatchMetric, CloudWatchMetricDataQuery, IntOrString};

use super::{Reading, Trouble, Value, vendor};
use crate::measure::Services;
use crate::net::{AwsIdentity, Endpoint, Request, http_url};
use crate::text::describe_json_error;

const NAME: &str = "cloudWatch";
const TIMEOUT: Duration = Duration::from_secs(30);
/// CloudWatch's own limit.
const MAX_QUERIES: usize = 500;
const MAX_PAGES: usize = 10;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Question {
    queries: Json,
    look_back: SignedDuration,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    metric_data_results: Vec<Series>,
    next_token: Option<String>,
    #[serde(default)]
    messages: Vec<Message>,
}

/// Conditions see these names.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Series {
    id: String,
    label: String,
    timestamps: Vec<f64>,
    values: Vec<f64>,
    status_code: String,
    messages: Vec<Message>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "PascalCase")]
struct Message {
    code: String,
    value: String,
}

pub(super) fn validate(metric: &CloudWatchMetric) -> Result<Question, String> {
    if !(1..=MAX_QUERIES).contains(&metric.metric_data_queries.len()) {
        return Err(format!("provider.cloudWatch needs from 1 to {MAX_QUERIES} metricDataQueries"));
    }
    let each = metric.metric_data_queries.iter().enumerate();
    let queries = each
        .map(|(at, it)| data_query(it).map_err(|rule| format!("provider.cloudWatch.metricDataQueries[{at}] {rule}")));
    Ok(Question { queries: queries.collect::<Result<_, _>>()?, look_back: vendor::look_back(NAME, &metric.interval)? })
}

fn data_query(query: &CloudWatchMetricDataQuery) -> Result<Json, &'static str> {
    let seconds =
        |period: &IntOrString| period.to_string().parse::<u32>().map_err(|_| "needs a period in whole seconds");
    if query.expression.is_some() == query.metric_stat.is_some() {
        return Err("needs either expression or metricStat");
    }
    let mut given = json!({
        "Id": query.id,
        "Expression": query.expression,
        "Label": query.label,
        "Period": query.period.as_ref().map(seconds).transpose()?,
        "ReturnData": query.return_data,
    });
    if let Some(stat) = &query.metric_stat {
        let dimensions: Json =
            stat.metric.dimensions.iter().map(|it| json!({"Name": it.name, "Value": it.value})).collect();
        let metric = json!({"Namespace": stat.metric.namespace, "MetricName": stat.metric.metric_name, "Dimensions": dimensions});
        let unit = Some(&stat.unit).filter(|unit| !unit.is_empty());
        given["MetricStat"] =
            json!({"Metric": metric, "Period": seconds(&stat.period)?, "Stat": stat.stat, "Unit": unit});
    }
    // A merge leaves out the nulls.
    let mut sent = json!({});
    json_patch::merge(&mut sent, &given);
    Ok(sent)
}

pub(super) async fn query(metric: &CloudWatchMetric, services: &Services) -> Result<vendor::Query, String> {
    let url = http_url(&services.transport.aws()?.cloud_watch().await?)
        .ok_or("the controller's AWS_ENDPOINT_URL is not a URL")?;
    let mut endpoint = Endpoint::new(NAME, url);
    endpoint.headers.set(HeaderName::from_static("x-amz-target"), "GraniteServiceVersion20100801.GetMetricData")?;
    (endpoint.aws, endpoint.is_bound) = (Some(AwsIdentity { service: "monitoring", ..AwsIdentity::default() }), true);
    Ok(vendor::Query { endpoint, timeout: TIMEOUT, question: vendor::Question::CloudWatch(validate(metric)?) })
}

impl Question {
    pub(super) async fn ask(
        &self,
        query: &vendor::Query,
        services: &Services,
        namespace: &str,
    ) -> Result<Reading, Trouble> {
        let [start, end] = [vendor::before(services.now(), self.look_back), services.now()].map(Timestamp::as_second);
        let mut body = json!({"MetricDataQueries": self.queries, "StartTime": start, "EndTime": end});
        let mut pages = Vec::new();
        while pages.len() < MAX_PAGES {
            let request = Request::post(query.endpoint.url.clone(), "application/x-amz-json-1.0", body.to_string());
            let reply = query.fetch(services, &request).await?;
            let page = services.compute(namespace, move || serde_json::from_slice::<Page>(&reply)).await?;
            let page = page.map_err(|error| vendor::malformed(NAME, describe_json_error(&error)))?;
            let next = page.next_token.clone().filter(|token| !token.is_empty());
            pages.push(page);
            match next {
                Some(token) => body["NextToken"] = token.into(),
                None => return Ok(services.compute(namespace, move || read(pages)).await??),
            }
        }
        Err(format!("the result has more than {MAX_PAGES} pages: shorten interval, or lengthen period").into())
    }
}

/// The message of a reply that has the shape of AWS's errors.
pub(super) fn find_error(reply: &Json) -> Option<String> {
    vendor::quote_first([&reply["message"], &reply["Message"]]).filter(|_| reply["__type"].is_string())
}

fn read(pages: Vec<Page>) -> Result<Reading, String> {
    let (mut all, mut messages) = (Vec::<Series>::new(), Vec::new());
    for page in pages {
        messages.extend(page.messages);
        let earlier = all.len();
        for series in page.metric_data_results {
            match all[..earlier].iter_mut().find(|it| (&it.id, &it.label) == (&series.id, &series.label)) {
                Some(begun) => {
                    begun.timestamps.extend(series.timestamps);
                    begun.values.extend(series.values);
                    begun.messages.extend(series.messages);
                    begun.status_code = series.status_code;
                }
                None => all.push(series),
            }
        }
    }
    // It has no values, of which `all(…)` would hold.
    if let Some(failed) = all.iter().find(|series| matches!(&*series.status_code, "InternalError" | "Forbidden")) {
        return Err(format!("cloudWatch reports {} for the query {}", failed.status_code, failed.id));
    }
    let incomplete = all.iter().filter(|series| series.status_code == "PartialData");
    let warnings: Vec<_> = incomplete.map(|series| format!("{} is incomplete", series.id)).collect();
    let said = messages.iter().chain(all.iter().flat_map(|series| &series.messages));
    // Codes such as `MaxMetricsExceeded` mean that CloudWatch ran only a part of the query.
    let exceeded_limit = said.clone().map(|message| &message.code).find(|code| code.starts_with("Max"));
    let partial_reason = warnings.first().or(exceeded_limit).cloned();
    let said: Vec<_> = said.map(|message| format!("{}: {}", message.code, message.value)).collect();
    let value = |series: &Series| {
        let times = series.timestamps.iter().map(|seconds| Timestamp::from_second(*seconds as i64).ok());
        let Series { id, label, values, status_code, messages, .. } = series;
        json!({"Id": id, "Label": label, "Timestamps": Vec::from_iter(times), "Values": values, "StatusCode": status_code, "Messages": messages})
    };
    Ok(Reading {
        is_empty: all.iter().all(|series| series.values.is_empty()),
        shown: Some(vendor::spaced(all.iter().map(|series| vendor::spaced(series.values.iter().map(f64::to_string))))),
        has_empty_series: all.iter().any(|series| series.values.is_empty()),
        partial_reason,
        warnings,
        notes: (!said.is_empty()).then(|| ("messages", said.join("; "))).into_iter().collect(),
        value: Value::Json(all.iter().map(value).collect()),
    })
}
