//! Keeping the index in step with the files.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use evidence_bundle_format::JobId;
use evidence_store::platform::ChangeStamp;
use evidence_store::{AtPath, Store};
use evidence_verify::in_parallel;
use rusqlite::{Connection, OptionalExtension};

use crate::IndexError;
use crate::stored::{read, stamp};
use crate::tables::{forget, forget_unused_terms, put};

/// File systems keep coarse times, so a folder that changed this recently may change again unseen.
const SETTLING_TIME: Duration = Duration::from_secs(2);
/// A store this small is compared file by file, which takes a few milliseconds.
const SMALL_STORE: u32 = 1000;

/// A job, and its [`stamp`] when it was indexed.
pub(crate) type Stamped = (JobId, String);

fn stamped(row: &rusqlite::Row<'_>) -> Result<Stamped, IndexError> {
    let id =
        row.get::<_, String>(0)?.parse().map_err(|error| IndexError::Database(Box::new(error)))?;
    Ok((id, row.get(1)?))
}

pub(crate) fn follow_store(
    index: &Connection,
    store: &Store,
    progress: &mut impl FnMut(usize, usize),
) -> Result<(), IndexError> {
    let path = store.jobs_folder();
    let folder = path.metadata().at(&path)?;
    let folder_stamp = ChangeStamp::from(&folder).to_string();
    let indexed: Option<String> =
        index.query_one("SELECT stamp FROM folder", [], |row| row.get(0)).optional()?;
    let mut doubtful = Vec::new();
    if indexed.as_ref() != Some(&folder_stamp) {
        let age = folder.modified().ok().and_then(|time| time.elapsed().ok());
        doubtful = compare_names(index, store)?;
        if age.is_some_and(|age| age > SETTLING_TIME) {
            index.execute("REPLACE INTO folder (rowid, stamp) VALUES (1, ?)", [folder_stamp])?;
        }
    }
    let is_small = !index.prepare("SELECT 1 FROM jobs LIMIT 1 OFFSET ?")?.exists([SMALL_STORE])?;
    let sql = if is_small {
        "SELECT id, stamp FROM names"
    } else {
        "SELECT id, stamp FROM names WHERE NOT settled"
    };
    for job in index.prepare(sql)?.query_and_then([], stamped)? {
        doubtful.push(job?);
    }
    recheck(index, store, &doubtful, progress).map(drop)
}

/// Forgets the jobs that are gone, and gives the new ones.
fn compare_names(index: &Connection, store: &Store) -> Result<Vec<Stamped>, IndexError> {
    let path = store.jobs_folder();
    let names = fs::read_dir(&path)
        .at(&path)?
        .map(|entry| Ok(entry?.file_name().into_string().unwrap_or_default()));
    let mut present: HashSet<String> =
        names.collect::<std::io::Result<Vec<_>>>().at(&path)?.into_iter().collect();
    let mut gone = Vec::new();
    let mut select = index.prepare("SELECT id FROM names")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let id = row.get_ref(0)?.as_str().map_err(rusqlite::Error::from)?;
        if !present.remove(id) {
            gone.push(id.to_owned());
        }
    }
    gone.iter().try_for_each(|id| forget(index, id))?;
    if !gone.is_empty() {
        forget_unused_terms(index)?;
    }
    Ok(present.into_iter().filter_map(|name| Some((name.parse().ok()?, String::new()))).collect())
}

/// Indexes again each of these jobs that has changed, and says whether any had.
pub(crate) fn recheck(
    index: &Connection,
    store: &Store,
    jobs: &[Stamped],
    progress: &mut impl FnMut(usize, usize),
) -> Result<bool, IndexError> {
    let read_if_changed = |(id, indexed): &Stamped| {
        let job = store.job(id.clone());
        // The stamp comes first, so that a change during the reading shows next time.
        Some(stamp(&job)).filter(|stamp| stamp != indexed).map(|stamp| (stamp, read(&job)))
    };
    let (mut done, mut any_changed) = (0, false);
    // Looking at a job is quicker than handing it to another thread, so they go in batches.
    let batches: Vec<_> = jobs.chunks(64).collect();
    in_parallel(
        &batches,
        |batch| batch.iter().map(read_if_changed).collect::<Vec<_>>(),
        |batch, changes| {
            for ((id, _), change) in batch.iter().zip(changes) {
                done += 1;
                if let Some((stamp, entry)) = change {
                    any_changed = true;
                    forget(index, id.as_str())?;
                    put(index, id.as_str(), &stamp, entry.as_ref())?;
                    progress(done, jobs.len());
                }
            }
            Ok::<_, IndexError>(())
        },
    )?;
    Ok(any_changed)
}
