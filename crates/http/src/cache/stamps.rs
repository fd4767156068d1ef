//! Telling, without reading them, whether files have changed.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// What the file system says of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Stamp {
    file: u64,
    bytes: u64,
    changed: SystemTime,
}

impl Stamp {
    /// The time of the last change of any kind, which unlike that of the last write cannot be set.
    #[cfg(unix)]
    fn of(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let file = fs::metadata(path).ok()?;
        let since =
            Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
        Some(Self { file: file.ino(), bytes: file.len(), changed: UNIX_EPOCH.checked_add(since)? })
    }

    #[cfg(not(unix))]
    fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok()?;
        Some(Self { file: 0, bytes: file.len(), changed: file.modified().ok()? })
    }

    /// Whether a further change would get another time. File times move in ticks: of some
    /// milliseconds, or of up to two seconds where they have no fraction.
    fn is_settled(&self, now: SystemTime) -> bool {
        let since = self.changed.duration_since(UNIX_EPOCH).unwrap_or_default();
        let tick = Duration::from_millis(if since.subsec_nanos() == 0 { 2000 } else { 20 });
        now.duration_since(self.changed).unwrap_or_else(|ahead| ahead.duration()) > tick
    }
}

/// The stamps of a log and the files around it, at one moment. A missing file has none.
#[derive(Debug)]
pub(crate) struct Stamps {
    pub(super) taken: Instant,
    /// Whether equal stamps, taken later, prove that nothing has changed.
    pub(super) settled: bool,
    log: Option<Stamp>,
    /// The file that is rewritten with each append.
    head: Option<Stamp>,
    others: Vec<Option<Stamp>>,
}

impl Stamps {
    pub(super) fn take(
        log: Option<&Path>,
        head: Option<&Path>,
        others: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Self {
        let (taken, now) = (Instant::now(), SystemTime::now());
        let (log, head) = (log.and_then(Stamp::of), head.and_then(Stamp::of));
        let others: Vec<_> = others.into_iter().map(|path| Stamp::of(path.as_ref())).collect();
        let settled = others.iter().chain([&log, &head]).flatten().all(|file| file.is_settled(now));
        Self { taken, settled, log, head, others }
    }

    pub(super) fn equal(&self, earlier: &Self) -> bool {
        (self.log, self.head, &self.others) == (earlier.log, earlier.head, &earlier.others)
    }

    /// Whether nothing but an append is seen to have happened.
    pub(super) fn only_grew_since(&self, earlier: &Self) -> bool {
        let grew = |(now, then): (Stamp, Stamp)| {
            now == then || (now.file == then.file && now.bytes > then.bytes)
        };
        self.others == earlier.others && self.log.zip(earlier.log).is_some_and(grew)
    }

    /// The size of all the files.
    pub(super) fn bytes(&self) -> u64 {
        self.others.iter().chain([&self.log]).flatten().map(|file| file.bytes).sum()
    }
}
