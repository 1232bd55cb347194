//! Captures on disk: whole or absent, and bounded in number and size.

use std::{
    cmp::Reverse,
    fmt,
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use jiff::{Timestamp, civil::DateTime, tz::Offset};
use parking_lot::Mutex;
use serde::{Serialize, Serializer};

/// Each kind has its own allowance, so that polling the heap cannot push out the profile of an incident.
const MAX_CAPTURES_PER_KIND: usize = 20;
const MAX_BYTES_PER_KIND: u64 = 16 << 20;

const TIME_FORMAT: &str = "%Y%m%dT%H%M%S%.6fZ";
const UNFINISHED_PREFIX: &str = ".unfinished-capture-";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Cpu,
    /// A CPU profile that throttling set off.
    Throttled,
    Heap,
}

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Throttled => "throttled",
            Self::Heap => "heap",
        }
    }
}

/// A capture's file name. Paths are only ever made from its parts, never from a request's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Name {
    started: DateTime,
    kind: Kind,
}

impl Name {
    pub(crate) fn now(kind: Kind) -> Self {
        Self { started: Offset::UTC.to_datetime(Timestamp::now()), kind }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (time, word) = text.strip_suffix(".pb.gz")?.split_once('-')?;
        let kind = [Kind::Cpu, Kind::Throttled, Kind::Heap].into_iter().find(|kind| kind.word() == word)?;
        let started = DateTime::strptime(TIME_FORMAT, time).ok()?;
        Some(Self { started, kind }).filter(|name| name.to_string() == text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}-{}.pb.gz", self.started.strftime(TIME_FORMAT), self.kind.word())
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Serialize)]
pub(crate) struct Listed {
    pub(crate) name: Name,
    pub(crate) bytes: u64,
}

/// A gzipped pprof profile.
pub(crate) struct Saved {
    pub(crate) name: Name,
    pub(crate) profile: Vec<u8>,
}

pub(crate) struct Store {
    directory: PathBuf,
    writing: Mutex<()>,
}

impl Store {
    pub(crate) fn open(directory: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        tempfile::tempfile_in(directory)?;
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(UNFINISHED_PREFIX) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(Self { directory: directory.into(), writing: Mutex::default() })
    }

    /// A failure to write is logged, and whoever still waits for the profile gets it all the same.
    pub(crate) fn keep(&self, name: Name, profile: Vec<u8>) -> Saved {
        match self.write(name, &profile) {
            Ok(()) => tracing::info!(path = %self.path(name).display(), "Saved a profile"),
            Err(error) => tracing::error!(%error, path = %self.path(name).display(), "Cannot save a profile"),
        }
        Saved { name, profile }
    }

    /// Newest first. Files that are not captures are never listed, served or removed.
    pub(crate) fn list(&self) -> io::Result<Vec<Listed>> {
        let describe = |entry: fs::DirEntry| {
            let name = Name::parse(entry.file_name().to_str()?)?;
            Some(Listed { name, bytes: entry.metadata().ok().filter(fs::Metadata::is_file)?.len() })
        };
        let mut captures: Vec<_> = fs::read_dir(&self.directory)?.flatten().filter_map(describe).collect();
        captures.sort_by_key(|capture| Reverse(capture.name.started));
        Ok(captures)
    }

    pub(crate) fn read(&self, name: &str) -> io::Result<Option<Saved>> {
        let name = Name::parse(name);
        let found = self.list()?.into_iter().find(|capture| Some(capture.name) == name);
        found.map(|Listed { name, .. }| Ok(Saved { name, profile: fs::read(self.path(name))? })).transpose()
    }

    fn write(&self, name: Name, profile: &[u8]) -> io::Result<()> {
        let mut bytes = profile.len() as u64;
        if bytes > MAX_BYTES_PER_KIND {
            return Err(io::Error::other(format!("it is larger than {MAX_BYTES_PER_KIND} bytes")));
        }
        let _writing = self.writing.lock();
        let mut file = tempfile::Builder::new().prefix(UNFINISHED_PREFIX).tempfile_in(&self.directory)?;
        file.write_all(profile)?;
        file.as_file().sync_all()?;
        let earlier = self.list()?;
        file.persist(self.path(name))?;
        for (index, capture) in earlier.iter().filter(|capture| capture.name.kind == name.kind).enumerate() {
            bytes = bytes.saturating_add(capture.bytes);
            if index + 1 >= MAX_CAPTURES_PER_KIND || bytes > MAX_BYTES_PER_KIND {
                fs::remove_file(self.path(capture.name))?;
            }
        }
        Ok(())
    }

    fn path(&self, name: Name) -> PathBuf {
        self.directory.join(name.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(second: usize, kind: &str) -> Name {
        Name::parse(&format!("20260102T0304{second:02}.000000Z-{kind}.pb.gz")).unwrap()
    }

    fn names(store: &Store) -> Vec<Name> {
        store.list().unwrap().iter().map(|capture| capture.name).collect()
    }

    #[test]
    fn the_oldest_of_a_kind_make_room_by_number_and_by_size() {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::open(directory.path()).unwrap();
        store.keep(name(0, "throttled"), vec![1]);
        for second in 1..=25 {
            store.keep(name(second, "heap"), vec![1]);
        }
        let newest = (6..=25).rev().map(|second| name(second, "heap"));
        assert_eq!(names(&store), newest.chain([name(0, "throttled")]).collect::<Vec<_>>());

        store.keep(name(26, "heap"), vec![0; (16 << 20) - 1]);
        let kept = [name(26, "heap"), name(25, "heap"), name(0, "throttled")];
        assert_eq!(names(&store), kept);
        assert_eq!(store.keep(name(27, "heap"), vec![0; 17 << 20]).profile.len(), 17 << 20);
        assert_eq!(names(&store), kept);
    }

    #[test]
    fn only_captures_are_served_and_only_unfinished_ones_are_swept() {
        let parent = tempfile::tempdir().unwrap();
        let directory = parent.path().join("profiles");
        let saved = Store::open(&directory).unwrap().keep(Name::now(Kind::Cpu), vec![7]).name.to_string();
        let (outside, link) = (parent.path().join(&saved), name(1, "cpu").to_string());
        for path in [&outside, &directory.join("notes.txt"), &directory.join(".unfinished-capture-x")] {
            fs::write(path, "other").unwrap();
        }
        std::os::unix::fs::symlink(&outside, directory.join(&link)).unwrap();

        let store = Store::open(&directory).unwrap();
        assert_eq!(store.read(&saved).unwrap().unwrap().profile, [7]);
        for other in ["notes.txt", "", "..", &link, &format!("../{saved}"), outside.to_str().unwrap()] {
            assert!(store.read(other).unwrap().is_none(), "{other}");
        }
        assert_eq!(names(&store).len(), 1);
        assert!(directory.join("notes.txt").exists() && !directory.join(".unfinished-capture-x").exists());
    }
}
