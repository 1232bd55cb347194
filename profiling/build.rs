//! Tells the crate whether it is built with frame pointers, for which rustc sets no `cfg`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(frame_pointers)");
    let flags = std::env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let setting = flags.rsplit('\x1f').find_map(|flag| flag.split_once("force-frame-pointers"));
    if setting.is_some_and(|(_, value)| !["=n", "=no", "=off", "=false"].contains(&value)) {
        println!("cargo::rustc-cfg=frame_pointers");
    }
}
