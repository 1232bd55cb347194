//! Keeps a lab up until Ctrl-C: `cargo run -p serin-lab --example up`.

use serin_lab::{Lab, LabOptions};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let lab = Lab::start(LabOptions::default())?;
    println!("The lab is up until you press Ctrl-C.\n");
    println!("  export KUBECONFIG={}", lab.kubeconfig().display());
    println!("  {} create deployment web --image=web:v1-errors30\n", lab.program("kubectl").display());
    println!("Prometheus: {}", lab.prometheus_url());
    println!("Logs:       {}", lab.dir().display());
    Ok(tokio::signal::ctrl_c().await?)
}
