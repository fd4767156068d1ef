//! The index's tables, and putting a job in or taking it out.

use evidence_bundle_format::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use crate::paths::file_name;
use crate::{Entry, IndexError};

const SCHEMA: &str = "
    CREATE TABLE folder (stamp TEXT);
    -- Every name in the jobs folder. One that is not `settled` is looked at on every query.
    CREATE TABLE names (
        job INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, stamp TEXT, settled INTEGER, listed TEXT);
    CREATE INDEX unsettled ON names (id) WHERE NOT settled;
    -- `session` is in lower case. `sound_key` is as written, and null if the first line is damaged.
    CREATE TABLE jobs (
        job INTEGER PRIMARY KEY, age INTEGER, id TEXT, agent TEXT, session TEXT, status TEXT,
        last_active INTEGER, denied INTEGER, gap INTEGER, denials_known INTEGER, parent TEXT,
        user TEXT, unstored INTEGER, clipped INTEGER, masked INTEGER, linked INTEGER,
        sound_key TEXT, first_reported INTEGER, last_reported INTEGER);
    -- A whole copy in the order of a listing, so that a scan reads nothing else.
    CREATE INDEX newest ON jobs (age, id, agent, session, status, last_active, denied, gap,
        denials_known, parent, user, unstored, clipped, masked, linked, sound_key, first_reported,
        last_reported);
    CREATE INDEX by_agent ON jobs (agent);
    CREATE INDEX by_session ON jobs (session);
    CREATE INDEX by_status ON jobs (status);
    CREATE INDEX by_last_active ON jobs (last_active);
    CREATE INDEX by_gap ON jobs (gap);
    CREATE INDEX by_parent ON jobs (parent) WHERE parent IS NOT NULL;
    CREATE INDEX by_user ON jobs (user) WHERE user IS NOT NULL;
    CREATE INDEX by_report ON jobs (first_reported, last_reported) WHERE first_reported IS NOT NULL;
    CREATE INDEX with_denials ON jobs (job) WHERE denied;
    CREATE INDEX with_unknown_denials ON jobs (job) WHERE NOT denials_known;
    -- A path's `name` is its last part.
    CREATE TABLE terms (
        term INTEGER PRIMARY KEY, kind INTEGER, name TEXT, text TEXT, UNIQUE (kind, name, text));
    CREATE TABLE uses (term INTEGER, job INTEGER, PRIMARY KEY (term, job)) WITHOUT ROWID;
    CREATE INDEX uses_of_job ON uses (job);
    PRAGMA user_version = 1;
";

/// The things of which a job has any number.
#[derive(Clone, Copy)]
pub(crate) enum Term {
    Tool,
    Path,
    ChangedPath,
}

/// Makes the tables, unless they are there.
pub(crate) fn create(index: &Connection) -> rusqlite::Result<()> {
    let version: i64 = index.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version == 0 { index.execute_batch(SCHEMA) } else { Ok(()) }
}

pub(crate) fn forget(index: &Connection, id: &str) -> rusqlite::Result<()> {
    let job: Option<i64> = index
        .prepare_cached("SELECT job FROM names WHERE id = ?")?
        .query_one([id], |row| row.get(0))
        .optional()?;
    if let Some(job) = job {
        for table in ["uses", "jobs", "names"] {
            index.prepare_cached(&format!("DELETE FROM {table} WHERE job = ?"))?.execute([job])?;
        }
    }
    Ok(())
}

pub(crate) fn forget_unused_terms(index: &Connection) -> rusqlite::Result<()> {
    let sql =
        "DELETE FROM terms WHERE NOT EXISTS (SELECT 1 FROM uses WHERE uses.term = terms.term)";
    index.execute(sql, []).map(drop)
}

/// Adds a name that the index does not have. One without an entry is not a job's.
pub(crate) fn put(
    index: &Connection,
    id: &str,
    stamp: &str,
    entry: Option<&Entry>,
) -> Result<(), IndexError> {
    let settled = entry.is_some_and(|entry| entry.listed.signed);
    let json = entry.map(|entry| serde_json::to_string(&entry.listed)).transpose()?;
    let job = index
        .prepare_cached("INSERT INTO names (id, stamp, settled, listed) VALUES (?, ?, ?, ?)")?
        .insert(params![id, stamp, settled, json])?;
    let Some(entry) = entry else { return Ok(()) };
    let listed = &entry.listed;
    let start = listed.started_at.as_ref().and_then(|time| time.parse::<Timestamp>().ok());
    let is_first = listed.first_job_id.is_none();
    index
        .prepare_cached(
            "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?
        .execute(params![
            job,
            start.map_or(1, |start| -start.millis()),
            id,
            listed.agent,
            listed.session_key.as_ref().map(|key| key.to_lowercase()),
            listed.status,
            entry.last_active_at.map_or(i64::MAX, Timestamp::millis),
            listed.denials > 0,
            entry.gap() as u8,
            entry.denials_complete,
            listed.parent_job_id.as_ref().filter(|_| is_first),
            listed.user,
            listed.unstored_texts > 0,
            listed.clipped_steps > 0,
            listed.masked_steps > 0,
            is_first && !listed.continued_in.is_empty(),
            entry.starts_soundly.then(|| listed.session_key.as_deref().unwrap_or_default()),
            listed.first_reported_at.map(Timestamp::millis),
            listed.last_reported_at.map(Timestamp::millis),
        ])?;
    let mut add_term =
        index.prepare_cached("INSERT OR IGNORE INTO terms VALUES (NULL, ?, ?, ?)")?;
    let mut add_use = index.prepare_cached(
        "INSERT INTO uses SELECT term, ? FROM terms WHERE kind = ? AND name = ? AND text = ?",
    )?;
    for (kind, texts) in [
        (Term::Tool, &entry.tools),
        (Term::Path, &entry.paths),
        (Term::ChangedPath, &entry.paths_changed),
    ] {
        for text in texts {
            add_term.execute(params![kind as u8, file_name(text), text])?;
            add_use.execute(params![job, kind as u8, file_name(text), text])?;
        }
    }
    Ok(())
}
