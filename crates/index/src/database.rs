//! The SQLite file, and what to do when it is unusable.

use std::path::PathBuf;
use std::time::Duration;

use evidence_bundle_format::JobId;
use evidence_store::platform::private_file;
use evidence_store::{AtPath, Store, StoreError, StoredJob};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::answer::answer;
use crate::query::Candidate;
use crate::{Filter, FilterError, Listing, list_entries, refresh, stored, tables};

/// A new schema takes a new name, so that two versions of the program never share a file.
const FILE_NAME: &str = "index-3.sqlite";
/// What earlier versions left behind. Nothing removes pruned jobs from them, so they are deleted.
const OLD_FILE_NAMES: [&str; 2] = ["index-1.sqlite", "index-2.sqlite"];
/// Long enough for another process to index a large store for the first time.
const WAIT_FOR_OTHERS: Duration = Duration::from_mins(10);

/// The jobs could not be listed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IndexError {
    /// The store could not be read.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The filter can match nothing.
    #[error(transparent)]
    Filter(#[from] FilterError),
    /// SQLite failed, even on an index made afresh.
    #[error("the index: {0}")]
    Database(Box<dyn std::error::Error + Send + Sync>),
}

impl From<rusqlite::Error> for IndexError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error.into())
    }
}

impl From<serde_json::Error> for IndexError {
    fn from(error: serde_json::Error) -> Self {
        Self::Database(error.into())
    }
}

fn path(store: &Store) -> PathBuf {
    store.state_path(FILE_NAME)
}

/// The jobs that pass a filter. `progress` is told how many of how many jobs have been indexed,
/// which takes a while only the first time.
///
/// Jobs that are added, removed or still unfinished are always noticed, and so is any change to a
/// job that the answer shows. After editing ended jobs in place, [`discard`] the index.
pub fn list(
    store: &Store,
    filter: &Filter,
    mut progress: impl FnMut(usize, usize),
) -> Result<Listing, IndexError> {
    if !store.jobs_folder().try_exists().at(store.home())? {
        return list_entries([], filter, store.now(), 1, |_, _| Ok(Default::default()));
    }
    let mut attempt = |connection: Result<Connection, IndexError>| {
        match refresh_and_answer(connection?, store, filter, &mut progress) {
            // A bad filter is no reason to build the index again.
            Err(IndexError::Filter(error)) => Ok(Err(error.into())),
            other => other.map(Ok),
        }
    };
    attempt(open(store))
        .or_else(|_| attempt(discard(store).and_then(|()| open(store))))
        // A store on a full or read-only disk can still be listed.
        .or_else(|_| attempt(Connection::open_in_memory().map_err(Into::into)))?
}

/// The jobs of the same store that this one started, oldest first. See [`list`] for `progress`.
pub fn children(
    job: &StoredJob,
    progress: impl FnMut(usize, usize),
) -> Result<Vec<JobId>, IndexError> {
    let filter = Filter { parent: Some(job.id().to_string()), ..Filter::default() };
    Ok(list(job.store(), &filter, progress)?.jobs.into_iter().rev().map(|it| it.job_id).collect())
}

/// Brings the index up to date if there is one, so that it holds nothing of removed jobs.
pub fn update(store: &Store) -> Result<(), IndexError> {
    let nothing = Filter { limit: Some(0), ..Filter::default() };
    remove(store, &OLD_FILE_NAMES)?;
    if path(store).exists() { list(store, &nothing, |_, _| ()).map(drop) } else { Ok(()) }
}

/// Deletes the index, so that the next [`list`] reads and verifies every job again.
pub fn discard(store: &Store) -> Result<(), IndexError> {
    remove(store, &OLD_FILE_NAMES).and(remove(store, &[FILE_NAME]))
}

/// Leaves nothing of these jobs in the index's files, free pages included. Call it once they are
/// out of the store. The index has no write-ahead log, and its journal goes with each commit.
pub fn erase(store: &Store, jobs: &[JobId]) -> Result<(), IndexError> {
    remove(store, &OLD_FILE_NAMES)?;
    let rewrite = || {
        let mut connection = open(store)?;
        let index = begin(&mut connection)?;
        jobs.iter().try_for_each(|job| tables::forget(&index, job.as_str()))?;
        tables::forget_unused_terms(&index)?;
        // A job that is still there after all must be found again.
        index.execute("DELETE FROM folder", [])?;
        index.commit()?;
        // Moving rows between pages leaves copies that no delete knows of.
        Ok::<_, IndexError>(connection.execute_batch("VACUUM")?)
    };
    if path(store).exists() && rewrite().is_ok() { Ok(()) } else { discard(store) }
}

fn remove(store: &Store, names: &[&str]) -> Result<(), IndexError> {
    for name in names.iter().flat_map(|name| [name.to_string(), format!("{name}-journal")]) {
        let path = store.state_path(&name);
        std::fs::remove_file(&path).if_present(&path)?;
    }
    Ok(())
}

fn open(store: &Store) -> Result<Connection, IndexError> {
    let path = path(store);
    if !path.exists() {
        remove(store, &OLD_FILE_NAMES)?;
        // SQLite would make it readable by everyone.
        store.disk().open(&path, private_file().create(true))?;
    }
    Ok(Connection::open(path)?)
}

fn begin(connection: &mut Connection) -> Result<Transaction<'_>, IndexError> {
    connection.busy_timeout(WAIT_FOR_OTHERS)?;
    // What was pruned must not linger in free pages. The cache holds the index of a large store.
    connection.execute_batch("PRAGMA secure_delete = ON; PRAGMA cache_size = -65536;")?;
    let index = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    tables::create(&index)?;
    Ok(index)
}

/// The index is not locked while logs are searched, so a slow search keeps nobody waiting.
fn refresh_and_answer(
    mut connection: Connection,
    store: &Store,
    filter: &Filter,
    progress: &mut impl FnMut(usize, usize),
) -> Result<Listing, IndexError> {
    let index = begin(&mut connection)?;
    refresh::follow_store(&index, store, progress)?;
    index.commit()?;

    let search = |job: &Candidate, text: &_| {
        let id = job.place.name.parse().map_err(|error| IndexError::Database(Box::new(error)))?;
        Ok::<_, IndexError>(crate::text::search_stored(&store.job(id), job.has_links, text))
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    // The id of a pruned job is whole, and must not be taken as the start of another id. An asker
    // who is limited to some sessions must not learn that the id was ever used.
    let parent = filter.parent.as_ref().filter(|_| filter.within.is_none());
    let is_whole =
        parent.and_then(|id| id.parse().ok()).is_some_and(|id| store.job(id).was_ever_used());
    let ask = |index: &Connection| answer(index, filter, store.now(), is_whole, threads, search);
    let (mut listing, stamps) = ask(&connection)?;
    let index = begin(&mut connection)?;
    let any_changed = refresh::recheck(&index, store, &stamps, progress)?;
    index.commit()?;
    if any_changed {
        listing = ask(&connection)?.0;
    }
    let holds = store.held_jobs().ok();
    for job in listing.jobs.iter_mut().chain(&mut listing.may_hide_a_match) {
        job.held = holds.as_ref().map(|holds| stored::is_held(store, job, holds));
    }
    Ok(listing)
}
