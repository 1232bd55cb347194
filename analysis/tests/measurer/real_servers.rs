//! Graphite and VictoriaMetrics themselves, each on loopback with its data in a temporary folder.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use serin_analysis::{Measurer, MeasurerOptions};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};

use crate::{ask, assert_error, assert_value};

const MISSING: &str = "scripts/provider-tests says what to install";

/// The last argument is `flag` and the address to listen on. Dropping the child ends the server.
async fn serve(command: &mut Command, flag: &str, folder: &Path) -> (Child, String) {
    let host = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    let log = File::create(folder.join("server.log")).unwrap();
    command.arg(format!("{flag}{host}")).stdout(log.try_clone().unwrap()).stderr(log).kill_on_drop(true);
    let mut child = command.spawn().expect(MISSING);
    for _ in 0..1200 {
        if child.try_wait().unwrap().is_some() {
            break;
        }
        if TcpStream::connect(host).await.is_ok() {
            return (child, format!("http://{host}"));
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("the server did not start: {}", fs::read_to_string(folder.join("server.log")).unwrap());
}

fn measurer() -> Measurer {
    Measurer::new(MeasurerOptions::default(), Arc::new(Timestamp::now))
}

#[tokio::test]
#[ignore = "needs graphite-web: run scripts/provider-tests"]
async fn graphite() {
    let (folder, now) = (tempfile::tempdir().unwrap(), Timestamp::now().as_second());
    let (folder, file) = (folder.path(), folder.path().join("whisper/errors.wsp"));
    for inner in ["whisper", "log/webapp"] {
        fs::create_dir_all(folder.join(inner)).unwrap();
    }
    fs::write(folder.join("own_settings.py"), "SECRET_KEY = 'test'\nTIME_ZONE = 'UTC'\n").unwrap();
    let points = vec![format!("{}:1", now - 180), format!("{}:2.5", now - 60)];
    for (program, arguments) in [("whisper-create", vec!["60:120".into()]), ("whisper-update", points)] {
        let output = Command::new(program).arg(&file).args(arguments).output().await.expect(MISSING);
        assert!(output.status.success(), "{output:?}");
    }
    let mut command = Command::new("graphite-manage");
    command.args(["runserver", "--noreload"]).env("GRAPHITE_SETTINGS_MODULE", "own_settings");
    let (_server, address) =
        serve(command.env("PYTHONPATH", folder).env("GRAPHITE_STORAGE_DIR", folder), "", folder).await;

    let measurer = measurer();
    let measure = |query: &str| ask(&measurer, json!({"graphite": {"address": address, "query": query}}), "");
    assert_value(&measure("target=scale(\n  errors, 2\n)&from=-30min").await, "[2.000000,5.000000]");
    let infinite = measure("target=scale(errors,1e400)&from=-30min").await;
    assert_eq!((&*infinite.value, &*infinite.metadata["noData"]), ("[+Inf,+Inf]", "Inf"));
    let only_nulls = measure("target=errors&from=-60min&until=-30min").await;
    assert_eq!((&*only_nulls.value, &*only_nulls.metadata["noData"]), ("[]", "empty"));
    assert_error(&measure("target=absent").await, "no data");
    assert_error(&measure("target=misspelt(errors)").await, "unknown function: misspelt");
}

#[tokio::test]
#[ignore = "needs victoria-metrics: run scripts/provider-tests"]
async fn victoria_metrics() {
    let (folder, measurer) = (tempfile::tempdir().unwrap(), measurer());
    let mut command = Command::new("victoria-metrics");
    command.arg("-storageDataPath").arg(folder.path().join("data"));
    let (_server, address) = serve(&mut command, "-httpListenAddr=", folder.path()).await;

    // Old enough to be past the delay with which it shows samples.
    let time = Timestamp::now().as_millisecond() - 60_000;
    let samples = format!("errors{{zone=\"a\"}} 2 {time}\nerrors{{zone=\"b\"}} 0.5 {time}\n");
    let import = json!({"url": format!("{address}/api/v1/import/prometheus"), "method": "POST", "body": samples});
    assert_value(&ask(&measurer, json!({"web": import}), "").await, "");

    let measure = |query: &str| ask(&measurer, json!({"prometheus": {"address": address, "query": query}}), "");
    // It stores them in the background.
    for _ in 0..600 {
        assert_value(&ask(&measurer, json!({"web": {"url": format!("{address}/internal/force_flush")}}), "").await, "");
        if measure("count(errors)").await.value == "[2]" {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert_value(&measure("sort(errors)").await, "[0.5,2]");
    let range = json!({"start": "now() - duration('50s')", "end": "now() - duration('40s')", "step": "1m"});
    let ranged = json!({"address": address, "query": "sum(last_over_time(errors[5m]))", "rangeQuery": range});
    assert_value(&ask(&measurer, json!({"prometheus": ranged}), "").await, "[2.5]");
    // Unlike Prometheus, it leaves NaN out.
    for query in ["absent_metric", "errors * 0 / 0"] {
        assert_eq!(measure(query).await.metadata["noData"], "empty");
    }
    assert_error(&measure("sum(").await, "unexpected token");
}
