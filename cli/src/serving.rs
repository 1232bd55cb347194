//! The ports and signals of the commands that run until they are stopped.

use std::net::IpAddr;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

/// `flag` is the one that sets the port.
pub async fn listen(address: IpAddr, port: u16, flag: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind((address, port)).await;
    listener.with_context(|| format!("cannot listen on {address}:{port}; choose another port with {flag}"))
}

/// Catches Ctrl-C and SIGTERM from now on, and not only once it is awaited.
pub fn stop_signal() -> Result<impl Future<Output = SignalKind>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => SignalKind::interrupt(),
            _ = terminate.recv() => SignalKind::terminate(),
        }
    })
}
