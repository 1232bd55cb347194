//! Finds the files in folders that may hold manifests.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::manifest::{Origin, Remark};
use crate::manifests;

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Default)]
struct Search {
    files: Vec<(PathBuf, Origin)>,
    /// With links resolved, so that nothing is visited twice.
    seen: HashSet<PathBuf>,
    /// These hold only parts of objects.
    patches: HashSet<PathBuf>,
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// A folder's files come in the order of their names.
pub fn find(paths: Vec<PathBuf>, remarks: &mut Vec<Remark>) -> Vec<(PathBuf, Origin)> {
    let mut search = Search::default();
    let (folders, files): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path != "-" && path.is_dir());
    files.into_iter().for_each(|file| search.file(file, Origin::Named));
    folders.iter().for_each(|folder| search.folder(folder, Origin::Folder, remarks));
    search.files.retain(|(file, origin)| *origin == Origin::Named || !search.patches.contains(&resolved(file)));
    search.files
}

impl Search {
    fn file(&mut self, path: PathBuf, origin: Origin) {
        if self.seen.insert(resolved(&path)) {
            self.files.push((path, origin));
        }
    }

    fn folder(&mut self, folder: &Path, origin: Origin, remarks: &mut Vec<Remark>) {
        if !self.seen.insert(resolved(folder)) {
            return;
        }
        let is_charts = folder.ends_with("templates") && folder.with_file_name("Chart.yaml").is_file();
        let origin = if is_charts { Origin::Chart } else { origin };
        let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = listed.unwrap_or_else(|error| {
            let error = anyhow::Error::new(error).context("cannot list the folder");
            remarks.push(Remark::unreadable(folder, Origin::Named, &error));
            Vec::new()
        });
        paths.sort();
        for path in paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_manifest =
                path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)));
            if name.starts_with('.') {
                continue;
            } else if path.is_dir() {
                self.folder(&path, origin, remarks);
            } else if path.is_file() && KUSTOMIZATIONS.contains(&&*name) {
                self.patches.extend(patches(&path).iter().map(|patch| resolved(&folder.join(patch))));
            } else if path.is_file() && is_manifest {
                self.file(path, origin);
            }
        }
    }
}

fn patches(kustomization: &Path) -> Vec<String> {
    let documents = manifests::read(kustomization).unwrap_or_default();
    let lists = documents.iter().flat_map(|it| ["patches", "patchesStrategicMerge"].map(|field| it[field].as_array()));
    lists.flatten().flatten().filter_map(|entry| entry.as_str().or(entry["path"].as_str())).map(Into::into).collect()
}
