//! Traefik, the web servers behind it, and a client.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Once;
use std::time::Duration;

use serde_json::{Value, json};
use serin_lab::Image;

use crate::support::*;
use crate::traffic::crds;

pub const REQUEST_INTERVAL: Duration = Duration::from_millis(20);

/// At `/`, `/cart/` and `/search/` it answers with its tag and pod name. It takes two seconds to start, and serves for
/// three more after SIGTERM.
fn build_web_server(tag: &str) -> Image {
    let page = match tag {
        "broken" => r#"mkdir cgi-bin; printf '#!/bin/sh\nprintf "HTTP/1.0 500 Broken\\r\\n\\r\\n"' >cgi-bin/index.cgi; chmod +x cgi-bin/*"#.into(),
        tag => format!("mkdir cart search; printf '{tag} %s' $(hostname) | tee cart/index.html search/index.html >index.html"),
    };
    Image::script(&format!(
        "trap 'sleep 3; exit' TERM; cd /tmp; {page}; touch ready; sleep 2; httpd -p 80; sleep 9999 & wait"
    ))
}

/// Installs the CRDs and the images `localhost/web:TAG`, and starts Traefik, once for all tests.
pub fn start_proxy() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        LAB.install_crds(&serin_crds::definitions::yaml()).unwrap();
        crds::install();
        for tag in ["v1", "v2", "v3", "v4", "broken"] {
            LAB.import_image(&format!("localhost/web:{tag}"), &build_web_server(tag)).unwrap();
        }
        let gateway_class =
            object("GatewayClass", "traefik", json!({"controllerName": "traefik.io/gateway-controller"}));
        let ingress_class = object("IngressClass", "nginx", json!({"controller": "k8s.io/ingress-nginx"}));
        for class in [gateway_class, merged(ingress_class, json!({"apiVersion": api_version("Ingress")}))] {
            LAB.apply(&class.to_string()).unwrap();
        }
        LAB.start_traefik().unwrap();
    });
}

/// The Gateway `front`.
pub fn build_gateway() -> Value {
    let listener =
        json!({"name": "web", "protocol": "HTTP", "port": 8000, "allowedRoutes": {"namespaces": {"from": "Same"}}});
    object("Gateway", "front", json!({"gatewayClassName": "traefik", "listeners": [listener]}))
}

pub fn add_service(app: &App, name: &str, rollout_name: &str) {
    app.apply_json(&object("Service", name, json!({"selector": {"app": rollout_name}, "ports": [{"port": 80}]})));
}

pub fn with_web_server(rollout: Value, tag: &str) -> Value {
    let probe = json!({"httpGet": {"path": "/ready", "port": 80}, "periodSeconds": 1, "timeoutSeconds": 5});
    with_container(rollout, &json!({"name": "web", "image": format!("localhost/web:{tag}"), "readinessProbe": probe}))
}

/// The tag and name of the pod that answered, or the status code or I/O error. `header` is a line such as `name: value`.
pub fn send_request(host: &str, path: &str, header: Option<&str>) -> Result<String, String> {
    let header = header.map(|header| format!("{header}\r\n")).unwrap_or_default();
    let exchange = || {
        let mut stream = TcpStream::connect(serin_lab::TRAEFIK_ADDRESS)?;
        stream.set_read_timeout(Some(Duration::from_secs(5)))?;
        write!(stream, "GET {path} HTTP/1.0\r\nHost: {host}\r\n{header}\r\n")?;
        std::io::read_to_string(stream)
    };
    let reply = exchange().map_err(|error| error.kind().to_string())?;
    match (reply.split(' ').nth(1), reply.split_once("\r\n\r\n")) {
        (Some("200"), Some((_, body))) => Ok(body.into()),
        (code, _) => Err(code.unwrap_or("no reply").into()),
    }
}
