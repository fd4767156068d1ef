//! Sees which files of a folder change between two looks, with their contents before and after.
//!
//! In a git work tree, a [`Watcher`] sees every file that git does not ignore, and takes an unchanged
//! file's earlier contents from git. Anywhere, it sees the files that it is told to
//! [`watch`](Watcher::watch). It never writes to the repository.
//!
//! ```
//! use evidence_worktree::{Contents, Watcher};
//!
//! let folder = tempfile::tempdir()?;
//! let mut watcher = Watcher::start(folder.path(), &folder.path().join("state"));
//! watcher.watch("notes.txt".as_ref());
//! std::fs::write(folder.path().join("notes.txt"), "new")?;
//! let changes = watcher.look()?;
//! assert_eq!((&changes[0].before, &changes[0].after), (&Contents::NoFile, &Contents::Bytes(b"new".to_vec())));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod git;
mod seen;
mod watcher;

pub use git::GitError;
pub use seen::Contents;
pub use watcher::{Change, Watcher};
