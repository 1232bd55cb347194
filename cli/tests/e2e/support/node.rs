//! Serin on a real kubelet.

use std::path::Path;

use serin_lab::Image;

use super::*;

/// Makes the image that [`release_chart`] runs.
pub fn import_serin() {
    LAB.import_image(concat!("localhost/serin:", env!("CARGO_PKG_VERSION")), &Image::program(Path::new(SERIN)))
        .unwrap();
}

/// `verb` is Helm's.
pub fn release_chart(verb: &str, values: &str) {
    let mut helm = LAB.helm().unwrap();
    helm.args([verb, "serin", CHART, "--namespace=serin", "--wait", "--timeout=110s", "--set", values]);
    let prometheus = LAB.prometheus_url();
    helm.arg(format!("--set=image.repository=localhost/serin,controller.prometheusAddress={prometheus}"));
    helm.run().succeeds();
}
