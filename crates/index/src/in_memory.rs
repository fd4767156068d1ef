//! The rule of `list`, for jobs that are not in a store.

use std::cell::Cell;

use evidence_bundle_format::{Event, JobId, Timestamp};
use evidence_verify::{Digest, Verdict};
use rusqlite::Connection;

use crate::answer::{answer, name_of, url_in};
use crate::conditions::conditions;
use crate::entry::Gap;
use crate::query::{Span, View};
use crate::unknown_values::{explain, whole_parent};
use crate::{Entry, EntryReader, Filter, IndexError, Listing, TextMatches, TextPattern, tables};

thread_local! {
    /// Making the tables takes longer than verifying a small bundle, so matchers share them.
    static EMPTY_INDEX: Cell<Option<Connection>> = const { Cell::new(None) };
}

fn index_of(entries: impl IntoIterator<Item = Entry>) -> Result<Connection, IndexError> {
    let mut connection = Connection::open_in_memory()?;
    let index = connection.transaction()?;
    tables::create(&index)?;
    for entry in entries {
        let name = name_of(&entry.listed);
        tables::forget(&index, &name)?;
        tables::put(&index, &name, "", Some(&entry))?;
    }
    index.commit()?;
    Ok(connection)
}

/// Those of these jobs that pass a filter. If it has a text, `search` is called on this many
/// `threads` with the [`url`](crate::ListedJob::url) of each job that passes its other parts.
pub fn list_entries<E: From<IndexError> + Send>(
    entries: impl IntoIterator<Item = Entry>,
    filter: &Filter,
    now: Timestamp,
    threads: usize,
    search: impl Fn(&str, &TextPattern) -> Result<TextMatches, E> + Sync,
) -> Result<Listing, E> {
    let answered = answer(&index_of(entries)?, filter, now, false, threads, |job, text| {
        search(url_in(&job.place.name).unwrap_or_default(), text)
    });
    Ok(answered?.0)
}

/// What `list` makes of a filter's values among these jobs: the parent's whole id, and a note on
/// each value that no job has. A status that is not known either is an error.
pub fn interpret(
    entries: impl IntoIterator<Item = Entry>,
    filter: &Filter,
    now: Timestamp,
) -> Result<(Option<String>, Vec<String>), IndexError> {
    let (index, mut notes) = (index_of(entries)?, Vec::new());
    let view = View::new(&index, filter.within.as_ref())?;
    let parent = whole_parent(&view, filter, &mut notes)?;
    notes.extend(explain(&view, filter, &conditions(&index, filter, now)?, now)?);
    Ok((parent, notes))
}

/// Whether a job passes a filter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    /// It does not.
    No,
    /// It does not, but might if its log held everything.
    Maybe,
    /// It does.
    Yes,
}

/// Tests one job against a filter while a verifier reads it. The limit and the cursor play no part,
/// and a parent must be a [whole id](interpret).
#[derive(Debug)]
pub struct Matcher<'a> {
    filter: &'a Filter,
    reader: EntryReader,
    matches: TextMatches,
}

impl<'a> Matcher<'a> {
    /// One that has seen no event yet.
    pub fn new(filter: &'a Filter) -> Self {
        Self { filter, reader: EntryReader::default(), matches: TextMatches::default() }
    }

    /// Takes in the next event.
    pub fn observe(&mut self, event: &Event<'_>) {
        self.reader.observe(event);
        self.filter.text.iter().for_each(|text| self.matches.observe(text, event));
    }

    /// The answer and the job's entry, once the verdict on those events is in. Ages count back
    /// from `now`.
    pub fn finish(self, verdict: &Verdict, now: Timestamp) -> Result<(Match, Entry), IndexError> {
        let id = verdict.manifest().map(|manifest| manifest.job_id.clone());
        let entry = self.reader.finish(id.unwrap_or(JobId::derived(Digest::GENESIS)), verdict);
        let is_whole = entry.listed.unstored_texts == 0
            && entry.listed.clipped_steps == 0
            && entry.listed.masked_steps == 0
            && !matches!(entry.gap(), Gap::Events);
        let by_text = match &self.filter.text {
            Some(_) if self.matches.count == 0 && is_whole => Match::No,
            Some(_) if self.matches.count == 0 => Match::Maybe,
            _ => Match::Yes,
        };
        let connection = EMPTY_INDEX.take().map_or_else(|| index_of([]), Ok)?;
        let by_rest = judge(&connection, &entry, self.filter, now)?;
        EMPTY_INDEX.set(Some(connection));
        Ok((by_text.min(by_rest), entry))
    }
}

/// Tests one entry in an empty index. The transaction is rolled back, so the index stays empty.
fn judge(
    index: &Connection,
    entry: &Entry,
    filter: &Filter,
    now: Timestamp,
) -> Result<Match, IndexError> {
    let index = index.unchecked_transaction()?;
    tables::put(&index, "", "", Some(entry))?;
    let view = View::new(&index, filter.within.as_ref())?;
    let (conditions, all) = (conditions(&index, filter, now)?, Span::default());
    Ok(if !view.passing(&conditions, all, None)?.is_empty() {
        Match::Yes
    } else if view.doubtful(&conditions, all, 1)?.is_empty() {
        Match::No
    } else {
        Match::Maybe
    })
}
