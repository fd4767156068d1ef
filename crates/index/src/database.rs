//! The SQLite file, and what to do when it is unusable.

use std::path::PathBuf;
use std::time::Duration;

use evidence_bundle_format::JobId;
use evidence_store::platform::private_file;
use evidence_store::{AtPath, Store, StoreError, StoredJob};
use rusqlite::{Connection, TransactionBehavior};

use crate::{Filter, Listing, query, refresh};

/// A new schema takes a new name, so that two versions of the program never share a file.
const FILE_NAME: &str = "index-2.sqlite";
/// What an earlier release left behind. Nothing removes pruned jobs from it, so it is deleted.
const OLD_FILE_NAME: &str = "index-1.sqlite";
/// Long enough for another process to index a large store for the first time.
const WAIT_FOR_OTHERS: Duration = Duration::from_mins(10);

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS folder (stamp TEXT);
    -- Every name in the jobs folder. One that is not `settled` is looked at on every query.
    CREATE TABLE IF NOT EXISTS names (
        job INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, stamp TEXT, settled INTEGER, listed TEXT);
    CREATE INDEX IF NOT EXISTS unsettled ON names (id) WHERE NOT settled;
    -- Kept narrow, because most filters scan it.
    CREATE TABLE IF NOT EXISTS jobs (
        job INTEGER PRIMARY KEY, agent TEXT, session TEXT, status TEXT, first_active INTEGER,
        last_active INTEGER, denied INTEGER, gap INTEGER, denials_known INTEGER, parent TEXT, user TEXT);
    CREATE INDEX IF NOT EXISTS children ON jobs (parent) WHERE parent IS NOT NULL;
    -- A path's `name` is its last part. A tool's is '/', which no path's can be.
    CREATE TABLE IF NOT EXISTS terms (term INTEGER PRIMARY KEY, name TEXT, text TEXT, UNIQUE (name, text));
    CREATE TABLE IF NOT EXISTS uses (term INTEGER, job INTEGER, changed INTEGER,
        PRIMARY KEY (term, job)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS uses_of_job ON uses (job);
    PRAGMA user_version = 1;
";

/// The jobs could not be listed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IndexError {
    /// The store could not be read.
    #[error(transparent)]
    Store(#[from] StoreError),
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
        return Ok(Listing::default());
    }
    let mut attempt = |connection: Result<Connection, IndexError>| {
        answer(connection?, store, filter, &mut progress)
    };
    attempt(open(store))
        .or_else(|_| attempt(discard(store).and_then(|()| open(store))))
        // A store on a full or read-only disk can still be listed.
        .or_else(|_| attempt(Connection::open_in_memory().map_err(Into::into)))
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
    remove(store, OLD_FILE_NAME)?;
    if path(store).exists() { list(store, &nothing, |_, _| ()).map(drop) } else { Ok(()) }
}

/// Deletes the index, so that the next [`list`] reads and verifies every job again.
pub fn discard(store: &Store) -> Result<(), IndexError> {
    remove(store, OLD_FILE_NAME).and(remove(store, FILE_NAME))
}

fn remove(store: &Store, name: &str) -> Result<(), IndexError> {
    let path = store.state_path(name);
    std::fs::remove_file(&path).if_present(&path)?;
    Ok(())
}

fn open(store: &Store) -> Result<Connection, IndexError> {
    let path = path(store);
    if !path.exists() {
        remove(store, OLD_FILE_NAME)?;
        // SQLite would make it readable by everyone.
        store.disk().open(&path, private_file().create(true))?;
    }
    Ok(Connection::open(path)?)
}

fn answer(
    mut connection: Connection,
    store: &Store,
    filter: &Filter,
    progress: &mut impl FnMut(usize, usize),
) -> Result<Listing, IndexError> {
    connection.busy_timeout(WAIT_FOR_OTHERS)?;
    // What was pruned must not linger in free pages. The cache holds the index of a large store.
    connection.execute_batch("PRAGMA secure_delete = ON; PRAGMA cache_size = -65536;")?;
    let index = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if index.pragma_query_value(None, "user_version", |row| row.get(0)) == Ok(0) {
        index.execute_batch(SCHEMA)?;
    }
    refresh::follow_store(&index, store, progress)?;
    let mut found = query::run(&index, filter, store.now())?;
    if refresh::recheck(&index, store, &found.stamps, progress)? {
        found = query::run(&index, filter, store.now())?;
    }
    index.commit()?;
    Ok(found.listing)
}
