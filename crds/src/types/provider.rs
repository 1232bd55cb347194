//! Metric providers.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_zero;
use crate::{IntOrString, PodTemplateMetadata};

/// A source of measurements. Set exactly one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MetricProvider {
    /// Runs a PromQL query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prometheus: Option<Box<PrometheusMetric>>,
    /// Asks Kayenta to compare two sets of pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kayenta: Option<Box<KayentaMetric>>,
    /// Makes an HTTP request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub web: Option<Box<WebMetric>>,
    /// Queries Datadog.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub datadog: Option<Box<DatadogMetric>>,
    /// Queries Wavefront.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wavefront: Option<Box<WavefrontMetric>>,
    /// Queries New Relic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_relic: Option<Box<NewRelicMetric>>,
    /// Runs a Job, and succeeds if the Job does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<Box<JobMetric>>,
    /// Queries Amazon CloudWatch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud_watch: Option<Box<CloudWatchMetric>>,
    /// Queries Graphite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graphite: Option<Box<GraphiteMetric>>,
    /// Queries InfluxDB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub influxdb: Option<Box<InfluxdbMetric>>,
    /// Queries Apache SkyWalking.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skywalking: Option<Box<SkyWalkingMetric>>,
    /// Settings for a provider plugin, under the plugin's name.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub plugin: BTreeMap<String, Value>,
}

/// A query to Prometheus, or to a server with the same API.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PrometheusMetric {
    /// The server's base URL, such as `http://prometheus.monitoring:9090`.
    #[serde(skip_serializing_if = "is_zero")]
    pub address: String,
    /// The PromQL expression.
    #[serde(skip_serializing_if = "is_zero")]
    pub query: String,
    /// Credentials for the server.
    #[serde(skip_serializing_if = "is_zero")]
    pub authentication: Authentication,
    /// Seconds to wait for the answer. The default is 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<i64>,
    /// Accepts any TLS certificate.
    #[serde(skip_serializing_if = "is_zero")]
    pub insecure: bool,
    /// Headers to send with the query.
    #[serde(skip_serializing_if = "is_zero")]
    pub headers: Vec<WebMetricHeader>,
    /// Evaluates the query over a span of time instead of at one instant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range_query: Option<PrometheusRangeQueryArgs>,
}

/// The span of a range query.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PrometheusRangeQueryArgs {
    /// An expression for the first instant, such as `now() - duration("5m")`.
    #[serde(skip_serializing_if = "is_zero")]
    pub start: String,
    /// An expression for the last instant, such as `now()`.
    #[serde(skip_serializing_if = "is_zero")]
    pub end: String,
    /// The time between points, such as `1m`.
    #[serde(skip_serializing_if = "is_zero")]
    pub step: String,
}

/// Credentials for a provider.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Authentication {
    /// Signs requests with AWS Signature Version 4.
    #[serde(skip_serializing_if = "is_zero")]
    pub sigv4: Sigv4Config,
    /// Gets a token with the OAuth 2.0 client credentials grant.
    #[serde(skip_serializing_if = "is_zero")]
    pub oauth2: OAuth2Config,
    /// Sends a user name and password.
    #[serde(skip_serializing_if = "is_zero")]
    pub basic_auth: BasicAuthConfig,
}

/// The AWS identity that signs requests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Sigv4Config {
    /// The region to sign for.
    #[serde(skip_serializing_if = "is_zero")]
    pub region: String,
    /// The credentials profile to use.
    #[serde(skip_serializing_if = "is_zero")]
    pub profile: String,
    /// A role to assume.
    #[serde(skip_serializing_if = "is_zero")]
    pub role_arn: String,
}

/// An OAuth 2.0 client.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuth2Config {
    /// The URL that issues tokens.
    #[serde(skip_serializing_if = "is_zero")]
    pub token_url: String,
    /// The client's identifier.
    #[serde(skip_serializing_if = "is_zero")]
    pub client_id: String,
    /// The client's secret. Pass it as an argument from a Secret.
    #[serde(skip_serializing_if = "is_zero")]
    pub client_secret: String,
    /// The scopes to ask for.
    #[serde(skip_serializing_if = "is_zero")]
    pub scopes: Vec<String>,
}

/// HTTP basic authentication.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BasicAuthConfig {
    /// The user name.
    #[serde(skip_serializing_if = "is_zero")]
    pub username: String,
    /// The password. Pass it as an argument from a Secret.
    #[serde(skip_serializing_if = "is_zero")]
    pub password: String,
}

/// An HTTP request whose reply is the result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WebMetric {
    /// `GET` (the default), `POST` or `PUT`.
    #[serde(skip_serializing_if = "is_zero")]
    pub method: String,
    /// The URL to call.
    pub url: String,
    /// Headers to send.
    #[serde(skip_serializing_if = "is_zero")]
    pub headers: Vec<WebMetricHeader>,
    /// A request body, as text.
    #[serde(skip_serializing_if = "is_zero")]
    pub body: String,
    /// Seconds to wait for the reply. The default is 10.
    #[serde(skip_serializing_if = "is_zero")]
    pub timeout_seconds: i64,
    /// The part of a JSON reply to use, such as `{$.data.ok}`. The default is all of it.
    #[serde(skip_serializing_if = "is_zero")]
    pub json_path: String,
    /// Accepts any TLS certificate.
    #[serde(skip_serializing_if = "is_zero")]
    pub insecure: bool,
    /// A request body, as JSON, instead of `body`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub json_body: Option<Value>,
    /// Credentials for the server.
    #[serde(skip_serializing_if = "is_zero")]
    pub authentication: Authentication,
}

/// An HTTP request header.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WebMetricHeader {
    /// The header's name.
    pub key: String,
    /// The header's value.
    pub value: String,
}

/// A Job to run for each measurement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct JobMetric {
    /// Labels and annotations for the Job.
    #[serde(skip_serializing_if = "is_zero")]
    pub metadata: PodTemplateMetadata,
    /// The Job's spec, as in `batch/v1`.
    #[schemars(schema_with = "crate::schema::job_spec")]
    pub spec: Value,
}

/// A query to Datadog.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DatadogMetric {
    /// How far back to look.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(extend("default" = "5m"))]
    pub interval: String,
    /// A single query.
    #[serde(skip_serializing_if = "is_zero")]
    pub query: String,
    /// Several queries, by the names that `formula` uses. Needs API v2.
    #[serde(skip_serializing_if = "is_zero")]
    pub queries: BTreeMap<String, String>,
    /// Arithmetic that combines the queries. Needs API v2.
    #[serde(skip_serializing_if = "is_zero")]
    pub formula: String,
    /// The version of Datadog's API to call.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(extend("default" = "v1", "enum" = ["v1", "v2"]))]
    pub api_version: String,
    /// How to reduce the points to one value. Needs API v2.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(extend("enum" = ["avg", "min", "max", "sum", "last", "percentile", "mean", "l2norm", "area"]))]
    pub aggregator: String,
    /// The Secret that holds the API keys.
    #[serde(skip_serializing_if = "is_zero")]
    pub secret_ref: SecretRef,
    /// How long to wait for the answer.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(extend("default" = "10s"))]
    pub request_timeout: String,
}

/// Names a Secret of provider credentials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretRef {
    /// The Secret's name.
    #[serde(skip_serializing_if = "is_zero")]
    pub name: String,
    /// Looks in the run's namespace instead of the controller's.
    #[serde(skip_serializing_if = "is_zero")]
    pub namespaced: bool,
}

/// A query to Wavefront.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WavefrontMetric {
    /// The Wavefront host.
    #[serde(skip_serializing_if = "is_zero")]
    pub address: String,
    /// The query, in Wavefront's language.
    #[serde(skip_serializing_if = "is_zero")]
    pub query: String,
}

/// A query to New Relic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NewRelicMetric {
    /// The Secret that holds the account's credentials.
    #[serde(skip_serializing_if = "is_zero")]
    pub profile: String,
    /// The NRQL query.
    pub query: String,
    /// Seconds to wait for the answer. The default is 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<i64>,
}

/// A query to Graphite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GraphiteMetric {
    /// The Graphite server's base URL.
    #[serde(skip_serializing_if = "is_zero")]
    pub address: String,
    /// The parameters for its render API.
    #[serde(skip_serializing_if = "is_zero")]
    pub query: String,
}

/// A query to InfluxDB.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct InfluxdbMetric {
    /// The Secret that holds the server's address and token.
    #[serde(skip_serializing_if = "is_zero")]
    pub profile: String,
    /// The Flux query.
    #[serde(skip_serializing_if = "is_zero")]
    pub query: String,
}

/// A query to SkyWalking.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SkyWalkingMetric {
    /// The SkyWalking server's base URL.
    #[serde(skip_serializing_if = "is_zero")]
    pub address: String,
    /// The GraphQL query.
    #[serde(skip_serializing_if = "is_zero")]
    pub query: String,
    /// How far back to look.
    #[serde(skip_serializing_if = "is_zero")]
    pub interval: String,
}

/// A GetMetricData call to CloudWatch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CloudWatchMetric {
    /// How far back to look.
    #[serde(skip_serializing_if = "is_zero")]
    pub interval: String,
    /// The series to fetch or compute.
    pub metric_data_queries: Vec<CloudWatchMetricDataQuery>,
}

/// One series in a CloudWatch call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CloudWatchMetricDataQuery {
    /// The name by which expressions refer to the series.
    #[serde(skip_serializing_if = "is_zero")]
    pub id: String,
    /// Computes the series from others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
    /// A title for the series.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Fetches the series from a stored metric.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric_stat: Option<CloudWatchMetricStat>,
    /// Seconds between the computed points.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<IntOrString>,
    /// Whether the series is part of the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub return_data: Option<bool>,
}

/// A statistic of a stored CloudWatch metric.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CloudWatchMetricStat {
    /// The stored metric.
    #[serde(skip_serializing_if = "is_zero")]
    pub metric: CloudWatchMetricStatMetric,
    /// Seconds that each point covers.
    #[serde(skip_serializing_if = "is_zero")]
    pub period: IntOrString,
    /// The statistic, such as `Sum` or `p99`.
    #[serde(skip_serializing_if = "is_zero")]
    pub stat: String,
    /// Uses only data stored with this unit.
    #[serde(skip_serializing_if = "is_zero")]
    pub unit: String,
}

/// Names a stored CloudWatch metric.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CloudWatchMetricStatMetric {
    /// The dimensions that pick out the series.
    #[serde(skip_serializing_if = "is_zero")]
    pub dimensions: Vec<CloudWatchMetricStatMetricDimension>,
    /// The metric's name.
    #[serde(skip_serializing_if = "is_zero")]
    pub metric_name: String,
    /// Its CloudWatch namespace, such as `AWS/ApplicationELB`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

/// One dimension of a CloudWatch metric.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CloudWatchMetricStatMetricDimension {
    /// The dimension's name.
    #[serde(skip_serializing_if = "is_zero")]
    pub name: String,
    /// The dimension's value.
    #[serde(skip_serializing_if = "is_zero")]
    pub value: String,
}

/// A canary judgement by Kayenta.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct KayentaMetric {
    /// The Kayenta server's base URL.
    pub address: String,
    /// The application's name in Kayenta.
    pub application: String,
    /// The canary configuration to apply.
    pub canary_config_name: String,
    /// The account from which Kayenta reads metrics.
    pub metrics_account_name: String,
    /// The account that holds the configuration.
    pub configuration_account_name: String,
    /// The account in which Kayenta stores results.
    pub storage_account_name: String,
    /// The scores that decide the verdict.
    pub threshold: KayentaThreshold,
    /// What to compare.
    pub scopes: Vec<KayentaScope>,
    /// Judges all the time since the run began, instead of only the last interval.
    #[serde(skip_serializing_if = "is_zero")]
    pub lookback: bool,
}

/// The bounds on Kayenta's score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct KayentaThreshold {
    /// The lowest score that succeeds.
    pub pass: i64,
    /// The lowest score that does not fail.
    pub marginal: i64,
}

/// Two sets of series to compare.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct KayentaScope {
    /// The scope's name in the canary configuration.
    pub name: String,
    /// The baseline's series.
    pub control_scope: ScopeDetail,
    /// The canary's series.
    pub experiment_scope: ScopeDetail,
}

/// One side of a comparison.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScopeDetail {
    /// The filter that picks out the series.
    pub scope: String,
    /// The region that they come from.
    pub region: String,
    /// Seconds between points.
    pub step: i64,
    /// The first instant, in RFC 3339.
    #[serde(skip_serializing_if = "is_zero")]
    pub start: String,
    /// The last instant, in RFC 3339.
    #[serde(skip_serializing_if = "is_zero")]
    pub end: String,
}
