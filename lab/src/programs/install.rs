//! Downloads, checks and unpacks a package. Its folder in the cache appears whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{DecimalBytes, MultiProgress, ProgressBar};
use sha2::{Digest, Sha256};

use super::pins::Package;
use super::progress::Progress;
use super::unpack::unpack;

const SILENCE_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct Installer {
    cache: PathBuf,
    base_url: String,
    bars: Option<MultiProgress>,
}

impl Installer {
    pub fn new(cache: PathBuf, base_url: String) -> Self {
        Self { cache, base_url, bars: Some(MultiProgress::new()) }
    }

    /// Returns the folder that holds the package's programs. Must not be called inside a runtime.
    pub fn ensure(&self, package: &Package) -> Result<PathBuf> {
        let dir = self.cache.join(package.file.trim_end_matches(".conda").trim_end_matches(".tar.bz2"));
        if !is_installed(package, &dir) {
            self.install(package, &dir).with_context(|| {
                format!(
                    "cannot install {} into {} (the lab needs no download if {} is on PATH)",
                    package.name,
                    self.cache.display(),
                    package.programs.join(" and ")
                )
            })?;
        }
        Ok(dir)
    }

    fn install(&self, package: &Package, dir: &Path) -> Result<()> {
        fs::create_dir_all(&self.cache).context("set SERIN_LAB_CACHE to a folder that you can write")?;
        let progress = Progress::new(self.bars.as_ref(), package);
        let lock = File::create(dir.with_added_extension("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                progress.begin("waiting for another installer");
                lock.lock()?;
            }
            other => other?,
        }
        if !is_installed(package, dir) {
            // The name is fixed so that the next installer clears what a killed one left.
            let staging = dir.with_added_extension("partial");
            remove_if_present(&staging)?;
            let outcome = self.stage(package, &staging, &progress).and_then(|programs| {
                remove_if_present(dir)?;
                Ok(fs::rename(programs, dir)?)
            });
            outcome.and(remove_if_present(&staging))?;
        }
        progress.finish();
        Ok(())
    }

    fn stage(&self, package: &Package, staging: &Path, progress: &Progress) -> Result<PathBuf> {
        let (archive, programs) = (staging.join(package.file), staging.join("bin"));
        fs::create_dir_all(&programs)?;
        progress.begin(&format!("downloading {}", DecimalBytes(package.size)));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(self.download(package, &archive, progress.bar()))?;
        progress.begin("unpacking");
        unpack(package, &archive, &programs, progress.bar())?;
        Ok(programs)
    }

    async fn download(&self, package: &Package<'_>, to: &Path, bar: &ProgressBar) -> Result<()> {
        crate::pki::install_tls_provider();
        let client = reqwest::Client::builder().connect_timeout(SILENCE_LIMIT).read_timeout(SILENCE_LIMIT).build()?;
        let mut response = (client.get(format!("{}/{}", self.base_url, package.file)).send().await)
            .and_then(reqwest::Response::error_for_status)
            .context("the download failed; check the network, or set SERIN_LAB_CHANNEL to a mirror")?;

        let (mut file, mut hasher, mut size) = (File::create(to)?, Sha256::new(), 0);
        while let Some(chunk) = response.chunk().await.context("the download was interrupted; try again")? {
            size += chunk.len() as u64;
            ensure!(size <= package.size, "the download is larger than the pinned {} bytes", package.size);
            hasher.update(&chunk);
            file.write_all(&chunk)?;
            bar.set_position(size);
        }
        let sha256 = hex(&hasher.finalize());
        ensure!(
            sha256 == package.sha256,
            "the download has SHA-256 {sha256}, not the pinned {}; a proxy or mirror may have altered it",
            package.sha256
        );
        Ok(())
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn is_installed(package: &Package, dir: &Path) -> bool {
    package.programs.iter().all(|name| dir.join(name).is_file())
}

fn remove_if_present(dir: &Path) -> Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("cannot remove {}", dir.display())),
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Cursor};
    use std::net::TcpListener;
    use std::os::unix::fs::PermissionsExt;
    use std::thread;

    use super::*;

    const BZ2: &str = "tool-1.0-0.tar.bz2";
    const CONDA: &str = "tool-1.0-0.conda";

    fn archive(file: &str) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        for path in ["bin/other", "share/tool", "bin/tool"] {
            let mut header = tar::Header::new_gnu();
            header.set_size(path.len() as u64);
            tar.append_data(&mut header, path, path.as_bytes()).unwrap();
        }
        let tar = tar.into_inner().unwrap();
        if file == BZ2 {
            let mut bz2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
            bz2.write_all(&tar).unwrap();
            return bz2.finish().unwrap();
        }
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file("pkg-tool-1.0-0.tar.zst", zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&zstd::encode_all(&tar[..], 1).unwrap()).unwrap();
        zip.finish().unwrap().into_inner()
    }

    fn reply(body: &[u8]) -> Vec<u8> {
        [format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
    }

    struct Fixture {
        cache: tempfile::TempDir,
        installer: Installer,
        file: &'static str,
    }

    impl Fixture {
        /// The server gives these replies in turn, and 404 ever after.
        fn new(file: &'static str, replies: Vec<Vec<u8>>) -> Self {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            thread::spawn(move || {
                let mut replies = replies.into_iter();
                for mut stream in listener.incoming().flatten() {
                    BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                    let _ = stream.write_all(&replies.next().unwrap_or(b"HTTP/1.1 404 Not Found\r\n\r\n".into()));
                }
            });
            let cache = tempfile::tempdir().unwrap();
            Self { installer: Installer { cache: cache.path().into(), base_url: url, bars: None }, cache, file }
        }

        fn ensure(&self) -> Result<PathBuf, String> {
            let bytes = archive(self.file);
            let (size, sha256) = (bytes.len() as u64, &sha256(&bytes));
            let package = Package { name: "tool", file: self.file, size, sha256, programs: &["tool"] };
            self.installer.ensure(&package).map_err(|error| format!("{error:#}"))
        }

        fn assert_installs(&self) {
            let dir = self.ensure().unwrap();
            assert_eq!(names_in(&dir), ["tool"]);
            assert_eq!(fs::read_to_string(dir.join("tool")).unwrap(), "bin/tool");
            assert_ne!(fs::metadata(dir.join("tool")).unwrap().permissions().mode() & 0o100, 0);
        }
    }

    fn names_in(dir: &Path) -> Vec<String> {
        let mut names: Vec<_> =
            fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn concurrent_installers_share_one_download_in_either_format() {
        for file in [BZ2, CONDA] {
            let fixture = Fixture::new(file, vec![reply(&archive(file))]);
            thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| fixture.assert_installs());
                }
            });
        }
    }

    #[test]
    fn a_bad_download_leaves_nothing_and_the_next_try_works() {
        let good = archive(BZ2);
        let whole = reply(&good);
        for (bad, expected) in [
            (reply(&vec![0; good.len()]), "not the pinned"),
            (reply(&vec![0; good.len() + 1]), "larger than the pinned"),
            (whole[..whole.len() - 20].to_vec(), "interrupted"),
            (b"HTTP/1.1 503 Service Unavailable\r\n\r\n".to_vec(), "503"),
            (Vec::new(), "check the network"),
        ] {
            let fixture = Fixture::new(BZ2, vec![bad, whole.clone()]);
            let error = fixture.ensure().unwrap_err();
            assert!(error.contains(expected) && error.contains("if tool is on PATH"), "{error}");
            assert_eq!(names_in(fixture.cache.path()), ["tool-1.0-0.lock"]);
            fixture.assert_installs();
        }
    }

    #[test]
    fn what_a_killed_installer_or_a_cache_cleaner_left_is_replaced() {
        let fixture = Fixture::new(CONDA, vec![reply(&archive(CONDA))]);
        let cache = fixture.cache.path();
        fs::create_dir_all(cache.join("tool-1.0-0.partial/bin")).unwrap();
        fs::write(cache.join("tool-1.0-0.partial/bin/tool"), "half").unwrap();
        fs::create_dir_all(cache.join("tool-1.0-0/stray")).unwrap();
        fixture.assert_installs();
        assert_eq!(names_in(cache), ["tool-1.0-0", "tool-1.0-0.lock"]);
    }
}
