//! What differs between operating systems: permissions, syncs, processes and file times.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

/// Options under which a new file can be read by its owner alone.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// A builder whose folders can be entered by their owner alone.
pub(crate) fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(false);
    builder
}

/// Makes a folder's entries durable. Only Unix can open a folder in order to ask.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { sync(&File::open(path)?, File::sync_all) } else { Ok(()) }
}

/// Syncs with `fully`, or with a plain `fsync` where that is refused, as SMB and NFS do on macOS.
pub(crate) fn sync(file: &File, fully: fn(&File) -> io::Result<()>) -> io::Result<()> {
    match fully(file) {
        #[cfg(unix)]
        Err(error) if is_unsupported(&error) => Ok(rustix::fs::fsync(file)?),
        other => other,
    }
}

/// Syncs the whole file system that `folder` is on, and says whether that was as good as syncing each
/// of the folder's files. `older` is a file that was opened before they were written, because Linux
/// reports only the write errors that have occurred since the given file was opened.
#[cfg(target_os = "linux")]
pub(crate) fn sync_file_system(folder: &Path, older: &File) -> bool {
    use rustix::fs::{fstat, fstatfs, stat, syncfs};
    // Other file systems, such as FUSE, may not pass the sync on.
    const EXT4_XFS_BTRFS: [u32; 3] = [0xef53, 0x5846_5342, 0x9123_683e];
    let sync = || {
        let kind = u32::try_from(fstatfs(older).ok()?.f_type).ok()?;
        let is_same_device = stat(folder).ok()?.st_dev == fstat(older).ok()?.st_dev;
        let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").ok()?;
        let version = release.split(['.', '-']).map_while(|part| part.parse::<u32>().ok());
        let reports_errors = version.ge([5, 8]);
        (EXT4_XFS_BTRFS.contains(&kind) && is_same_device && reports_errors).then(|| syncfs(older))
    };
    sync() == Some(Ok(()))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn sync_file_system(_: &Path, _: &File) -> bool {
    false
}

/// Whether a sync failed only because the file system has no such thing.
pub(crate) fn is_unsupported(error: &io::Error) -> bool {
    #[cfg(unix)]
    {
        use rustix::io::Errno;
        if matches!(Errno::from_io_error(error), Some(Errno::NOTSUP | Errno::NOTTY)) {
            return true;
        }
    }
    matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput)
}

/// Gives a file that root has just made to the owner of its folder, who could not use it otherwise.
///
/// That owner could plant a link there, so this must be a new file or folder right at `path`.
#[cfg(unix)]
pub(crate) fn hand_over(made: &File, path: &Path) {
    use std::os::unix::fs::{MetadataExt, fchown};

    use rustix::fs::{AtFlags, fstat, statat};
    let hand_over = || {
        // Most often the folder is root's own, and then this is the only system call.
        path.parent()?.metadata().ok().filter(|folder| folder.uid() != 0)?;
        let (folder, file) = (File::open(path.parent()?).ok()?, made.metadata().ok()?);

        let is_new = file.is_dir() || (file.len(), file.nlink()) == (0, 1);
        let owner =
            folder.metadata().ok().filter(|it| it.uid() != 0 && file.uid() == 0 && is_new)?;
        let named = statat(&folder, path.file_name()?, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let open = fstat(made).ok()?;
        let is_same = (named.st_dev, named.st_ino) == (open.st_dev, open.st_ino);
        is_same.then(|| fchown(made, Some(owner.uid()), Some(owner.gid())))
    };
    // It fails where the file system has no owners.
    let _ = rustix::process::geteuid().is_root().then(hand_over);
}

#[cfg(not(unix))]
pub(crate) fn hand_over(_: &File, _: &Path) {}

/// Asks the system to start writing this part of a file, so that a later sync has less to wait for.
#[cfg(target_os = "linux")]
pub(crate) fn start_writing_out(file: &File, part: Range<u64>) {
    use rustix::fs::{Advice, fadvise};
    // It is only advice. Linux answers it by starting to write the dirty pages.
    let _ = fadvise(file, part.start, (part.end - part.start).try_into().ok(), Advice::DontNeed);
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn start_writing_out(_: &File, _: Range<u64>) {}

/// Whether it is certain that no process of this machine has this id.
#[cfg(unix)]
pub(crate) fn process_is_gone(pid: u64) -> bool {
    use rustix::process::{Pid, test_kill_process};
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

#[cfg(not(unix))]
pub(crate) fn process_is_gone(_: u64) -> bool {
    false
}

/// Whether a process of this machine is known to be stopped by a signal or a debugger.
pub(crate) fn process_is_stopped(pid: u64) -> bool {
    // Only Linux has this file. The state follows the program's name, which is in brackets.
    let status = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    status.rsplit_once(") ").is_some_and(|(_, state)| state.starts_with(['T', 't']))
}

/// A program's exit code as a shell gives it. If a signal ended it, that is 128 plus the signal.
pub fn exit_code(status: ExitStatus) -> u8 {
    let code = status.code();
    #[cfg(unix)]
    let code = code.or(std::os::unix::process::ExitStatusExt::signal(&status).map(|it| 128 + it));
    code.and_then(|code| code.try_into().ok()).unwrap_or(1)
}

pub(crate) fn default_home() -> Option<PathBuf> {
    if cfg!(windows) {
        Some(PathBuf::from(std::env::var_os("LOCALAPPDATA")?).join("KoLo"))
    } else {
        Some(std::env::home_dir()?.join(".kolo"))
    }
}

/// A file's inode, size and time of change. It differs once the file has been changed or replaced,
/// and so does the text that it displays as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[display("{file} {}.{} {bytes}", changed.as_secs(), changed.subsec_nanos())]
pub struct ChangeStamp {
    /// The inode, or 0 where there are none.
    pub file: u64,
    /// The size.
    pub bytes: u64,
    /// The time of the last change, since 1970.
    pub changed: Duration,
}

impl ChangeStamp {
    /// The stamp of whatever is at `path`.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::from)
    }

    /// How soon after this change another one may still get the same time. File times move in steps
    /// of some milliseconds, or of up to two seconds where they have no fraction.
    pub fn resolution(self) -> Duration {
        Duration::from_millis(if self.changed.subsec_nanos() == 0 { 2000 } else { 20 })
    }
}

impl From<&Metadata> for ChangeStamp {
    fn from(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let (file, changed) = {
            use std::os::unix::fs::MetadataExt;
            // Unlike the time of modification, these cannot be set to their earlier values.
            let nanos = Duration::from_nanos(metadata.ctime_nsec().unsigned_abs());
            (metadata.ino(), Duration::from_secs(metadata.ctime().unsigned_abs()) + nanos)
        };
        #[cfg(not(unix))]
        let (file, changed) = {
            let since =
                |time: std::time::SystemTime| time.duration_since(std::time::UNIX_EPOCH).ok();
            (0, metadata.modified().ok().and_then(since).unwrap_or_default())
        };
        Self { file, bytes: metadata.len(), changed }
    }
}

/// A path with its links resolved. Any part that does not exist yet is kept as it is.
pub fn resolved(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|start| {
        let mut real = start.canonicalize().ok()?;
        real.extend(path.strip_prefix(start).ok()?);
        Some(real)
    })
}
