//! Installs every program that the lab can use, and prints where Helm is: `cargo run -p serin-lab --example install`.

fn main() -> anyhow::Result<()> {
    serin_lab::install_programs()?;
    println!("{}", serin_lab::helm()?.display());
    Ok(())
}
