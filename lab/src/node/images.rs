//! Packs programs of this machine as images, since the sandbox reaches no registry.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;
use tar::{Builder, EntryType, Header};

use super::output;
use crate::Lab;
use crate::programs::{on_path, sha256};

pub struct Image {
    program: Option<PathBuf>,
    entrypoint: Vec<String>,
}

impl Image {
    /// Busybox, whose shell runs `script`.
    pub fn script(script: &str) -> Self {
        Self { program: None, entrypoint: ["/bin/sh", "-c", script].map(String::from).into() }
    }

    /// One program and its shared libraries, with no shell.
    pub fn program(program: &Path) -> Self {
        Self { program: Some(program.into()), entrypoint: vec!["/program".into()] }
    }

    fn layer(&self) -> Result<Vec<u8>> {
        let mut layer = Builder::new(Vec::new());
        // containerd cannot unpack a sparse entry.
        layer.sparse(false);
        layer.append_data(&mut header(EntryType::Directory, 0o1777, 0), "tmp", &[][..])?;
        if let Some(program) = &self.program {
            layer.append_path_with_name(program, "program")?;
            let libraries = output(Command::new("ldd").arg(program))?;
            for library in libraries.split_whitespace().filter_map(|word| word.strip_prefix('/')) {
                layer.append_path_with_name(Path::new("/").join(library), library)?;
            }
        } else {
            let busybox = on_path("busybox").context("busybox is not on PATH; install a static one")?;
            layer.append_path_with_name(&busybox, "bin/busybox")?;
            for applet in output(Command::new(&busybox).arg("--list"))?.lines().filter(|name| *name != "busybox") {
                layer.append_link(&mut header(EntryType::Symlink, 0o777, 0), format!("bin/{applet}"), "busybox")?;
            }
        }
        Ok(layer.into_inner()?)
    }
}

fn header(kind: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header
}

impl Lab {
    /// Gives the real node an image. Name it in full, such as `localhost/web:v1`.
    pub fn import_image(&self, name: &str, image: &Image) -> Result<()> {
        super::check_sandbox()?;
        let layer = image.layer()?;
        let config = json!({
            "os": "linux",
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
            "config": {"Env": ["PATH=/bin"], "Entrypoint": image.entrypoint},
            "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", sha256(&layer))]},
        });
        let manifest = json!([{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]);
        let (config, manifest) = (serde_json::to_vec(&config)?, serde_json::to_vec(&manifest)?);

        let file = tempfile::NamedTempFile::new_in(self.dir())?;
        let mut archive = Builder::new(File::create(file.path())?);
        for (path, bytes) in [("manifest.json", manifest), ("config.json", config), ("layer.tar", layer)] {
            archive.append_data(&mut header(EntryType::Regular, 0o644, bytes.len()), path, &*bytes)?;
        }
        archive.finish()?;
        output(self.command("ctr").args(["--namespace=k8s.io", "images", "import"]).arg(file.path())).map(drop)
    }
}
