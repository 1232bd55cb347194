//! Servers on loopback, and requests to them.

use std::fs;
use std::io::Write;

use axum::Router;
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpSocket;
use tokio::runtime::{Builder, Runtime};

use super::*;

/// The whole reply of a plain HTTP server, from its status line on.
#[track_caller]
pub fn http_get(address: &str, path: &str) -> String {
    let mut stream = std::net::TcpStream::connect(address).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    std::io::read_to_string(stream).unwrap()
}

/// The JSON at a path of a local server, once that answers with any.
#[track_caller]
pub fn get_json(address: &str, path: &str) -> Value {
    eventually(&format!("{address} serves {path}"), || {
        std::net::TcpStream::connect(address).map_err(|error| error.to_string())?;
        let reply = http_get(address, path);
        serde_json::from_str(reply.split_once("\r\n\r\n").map_or("", |(_, body)| body)).map_err(|_| reply)
    })
}

/// Gives the replies that no real server can be made to.
pub struct Mock {
    pub address: String,
    _server: Runtime,
}

impl Mock {
    pub fn serve(routes: Router) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { address, _server: runtime }
    }
}

/// For a server that cannot pick its own. While this lives the kernel gives the port to nobody else, yet a program that
/// sets `SO_REUSEADDR`, as Go's do, can listen on it. Until one does, it refuses connections.
pub struct Port {
    /// Such as `127.0.0.1:40123`.
    pub address: String,
    _socket: TcpSocket,
}

impl Port {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        socket.set_reuseaddr(true).unwrap();
        Self { address: socket.local_addr().unwrap().to_string(), _socket: socket }
    }
}

/// Another than the lab's, with settings of its own.
pub struct Prometheus {
    /// Such as `127.0.0.1:40123`.
    pub address: String,
    _process: Process,
    pub folder: TempDir,
}

impl Prometheus {
    /// `files` go into its working folder. They may have a `prometheus.yml`, and a `web.yaml`.
    pub fn start(files: &[(&str, String)]) -> Self {
        let (folder, empty) =
            (TempDir::new_in(LAB.dir()).unwrap(), ["prometheus.yml", "web.yaml"].map(|it| (it, "{}".into())));
        empty.iter().chain(files).for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        let (port, mut command) = (Port::reserve(), LAB.command(LAB.program("prometheus")));
        command.current_dir(&folder).arg("--web.config.file=web.yaml");
        let process = command.arg(format!("--web.listen-address={}", port.address)).start();
        process.wait_for("Server is ready to receive web requests");
        Self { address: port.address, _process: process, folder }
    }
}

/// Waits until the lab's Prometheus gives an answer that has `part`.
#[track_caller]
pub fn wait_for_answer(query: &str, part: &str) {
    let address = LAB.prometheus_url().trim_start_matches("http://");
    wait_for_text(|| http_get(address, &format!("/api/v1/query?query={query}")), &[part]);
}
