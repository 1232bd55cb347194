//! Takes named programs out of a conda package, in either of its formats.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;

use super::pins::Package;

pub(super) fn unpack(package: &Package, archive: &Path, into: &Path, bar: &ProgressBar) -> Result<()> {
    let file = BufReader::with_capacity(1 << 16, bar.wrap_read(File::open(archive)?));
    match package.file.strip_suffix(".conda") {
        Some(stem) => {
            let mut zip = zip::ZipArchive::new(file)?;
            let payload = zip.by_name(&format!("pkg-{stem}.tar.zst"))?;
            extract(zstd::Decoder::new(payload)?, package.programs, into)
        }
        None => extract(bzip2::bufread::MultiBzDecoder::new(file), package.programs, into),
    }
}

fn extract(tar: impl Read, programs: &[&str], into: &Path) -> Result<()> {
    let mut wanted = programs.to_vec();
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let Some(index) = wanted.iter().position(|name| path == Path::new("bin").join(name)) else { continue };
        let target = into.join(wanted.swap_remove(index));
        let mut program = File::options().write(true).create_new(true).mode(0o755).open(&target)?;
        io::copy(&mut entry, &mut program).with_context(|| format!("cannot write {}", target.display()))?;
        program.sync_all()?;
        if wanted.is_empty() {
            return Ok(());
        }
    }
    bail!("the package lacks {}", wanted.join(", "))
}
