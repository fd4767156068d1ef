//! From a filter to a listing: one page of jobs, the text in them, and what may have been missed.

use evidence_bundle_format::Timestamp;
use evidence_verify::in_parallel_on;
use rusqlite::{Connection, OptionalExtension};

use crate::conditions::conditions;
use crate::query::{Candidate, Span, View};
use crate::refresh::Stamped;
use crate::sql::{Set, Sql};
use crate::unknown_values::{explain, whole_parent};
use crate::{Filter, IndexError, ListedJob, Listing, NotSearched, TextMatches, TextPattern};

/// If the filter has no limit, at most this many jobs that may hide a match are listed.
const DOUBTFUL_JOBS: usize = 100;
/// Searching a small log is quicker than handing it to another thread.
const MOST_IN_A_BATCH: usize = 32;

/// The jobs of one page, before their rows are read.
#[derive(Default)]
struct Page {
    jobs: Vec<(Candidate, Option<TextMatches>)>,
    has_more: bool,
    /// The jobs that lack the text, but are clipped, masked or incomplete.
    doubtful: Vec<Candidate>,
    not_searched: Option<NotSearched>,
}

/// The listing, and the stamps of its ended jobs. `search` looks for the text in one job.
pub(crate) fn answer<E: From<IndexError> + Send>(
    index: &Connection,
    filter: &Filter,
    now: Timestamp,
    parent_is_whole_id: bool,
    threads: usize,
    search: impl Fn(&Candidate, &TextPattern) -> Result<TextMatches, E> + Sync,
) -> Result<(Listing, Vec<Stamped>), E> {
    let ours = |error: rusqlite::Error| IndexError::from(error);
    let view = View::new(index, filter.within.as_ref()).map_err(ours)?;
    let mut listing = Listing::default();
    // A job that is indexed again gets a new number, so the queries must see one state.
    let one_state = index.unchecked_transaction().map_err(ours)?;
    let mut filter = filter.clone();
    if !parent_is_whole_id {
        filter.parent = whole_parent(&view, &filter, &mut listing.notes).map_err(ours)?;
    }
    let filter = &filter;
    let mut conditions = conditions(index, filter, now).map_err(ours)?;
    // Even that a job has a certain parent would tell of that parent.
    if let Some(parent) = &filter.parent
        && !may_name(&view, filter, parent).map_err(ours)?
    {
        let by_parent = conditions.iter_mut().filter(|it| it.name == "parent");
        by_parent.for_each(|it| it.passing = Set::of(Sql::plain("0")));
    }

    let limit = filter.limit.map(|limit| limit as usize);
    let span = Span { after: filter.cursor.as_ref(), through: None };
    let enough = limit.filter(|_| filter.text.is_none()).map(|limit| limit.saturating_add(1));
    let mut found = view.passing(&conditions, span, enough).map_err(ours)?;
    if found.is_empty() {
        listing.notes.extend(explain(&view, filter, &conditions, now)?);
    } else if limit == Some(0) {
        listing.notes.push("A limit of 0 leaves out every job.".to_owned());
    }
    drop(one_state);
    let limit_or_all = limit.unwrap_or(usize::MAX);
    let page = match &filter.text {
        Some(text) => Page::with_text(&found, limit_or_all, threads, |job| search(job, text))?,
        None => {
            let has_more = found.len() > limit_or_all;
            found.truncate(limit_or_all);
            let jobs = found.into_iter().map(|job| (job, None)).collect();
            Page { jobs, has_more, ..Page::default() }
        }
    };
    listing.next = page.jobs.last().filter(|_| page.has_more).map(|(job, _)| job.place.clone());
    listing.not_searched = page.not_searched;
    listing.notes.extend(page.not_searched.and_then(NotSearched::in_words));

    let _one_state = index.unchecked_transaction().map_err(ours)?;
    let most = limit.unwrap_or(DOUBTFUL_JOBS);
    let span = Span { through: listing.next.as_ref(), ..span };
    let mut doubtful = view.doubtful(&conditions, span, most.saturating_add(1)).map_err(ours)?;
    doubtful.extend(page.doubtful.into_iter().take(most.saturating_add(1)));
    doubtful.sort_unstable_by(|one, other| one.place.cmp(&other.place));
    listing.more_may_hide_a_match = doubtful.len() > most;

    let mut stamps = Vec::new();
    for (job, matches) in page.jobs {
        let Some(mut row) = read_row(&view, filter, &job, &mut stamps)? else { continue };
        row.matching_steps = matches.as_ref().map(|matches| matches.count);
        row.matches = matches.map(|matches| matches.steps).unwrap_or_default();
        listing.jobs.push(row);
    }
    for job in doubtful.iter().take(most) {
        listing.may_hide_a_match.extend(read_row(&view, filter, job, &mut stamps)?);
    }
    Ok((listing, stamps))
}

impl Page {
    fn with_text<E: Send>(
        jobs: &[Candidate],
        limit: usize,
        threads: usize,
        search: impl Fn(&Candidate) -> Result<TextMatches, E> + Sync,
    ) -> Result<Self, E> {
        let (mut page, mut counts) = (Self::default(), NotSearched::default());
        // What follows a full page belongs to the next one.
        let mut take = |job: &Candidate, matches: TextMatches| {
            if page.jobs.len() == limit && matches.count > 0 {
                page.has_more = true;
                return Err(None);
            }
            let lacks_steps = job.lacks_steps || matches.is_partial;
            counts.of_jobs += 1;
            counts.prompts_not_stored += u64::from(job.lacks_prompts);
            counts.clipped += u64::from(job.is_clipped);
            counts.masked += u64::from(job.is_masked);
            counts.incomplete += u64::from(lacks_steps);
            if matches.count > 0 {
                page.jobs.push((job.clone(), Some(matches)));
                page.not_searched = Some(counts);
            } else if job.is_clipped || job.is_masked || lacks_steps {
                page.doubtful.push(job.clone());
            }
            Ok(())
        };
        let batch = (jobs.len() / 1000).clamp(1, MOST_IN_A_BATCH);
        let searched = in_parallel_on(
            threads,
            &Vec::from_iter(jobs.chunks(batch)),
            |batch| batch.iter().map(&search).collect::<Result<Vec<_>, E>>(),
            |batch, found| batch.iter().zip(found?).try_for_each(|(job, it)| take(job, it)),
        );
        match searched {
            Ok(()) => page.not_searched = Some(counts),
            Err(Some(error)) => return Err(error),
            Err(None) => {
                let last = page.jobs.last().map(|(job, _)| &job.place);
                page.doubtful.retain(|job| Some(&job.place) < last);
            }
        }
        Ok(page)
    }
}

/// Whether the answer may name this job. To an asker who is limited to some sessions, a hidden job
/// must look like one that does not exist.
fn may_name(view: &View<'_>, filter: &Filter, id: &str) -> rusqlite::Result<bool> {
    Ok(filter.within.is_none() || view.has_any(&Set::with_id(id))?)
}

/// `None` if the job has gone meanwhile.
fn read_row(
    view: &View<'_>,
    filter: &Filter,
    job: &Candidate,
    stamps: &mut Vec<Stamped>,
) -> Result<Option<ListedJob>, IndexError> {
    // If every job is visible, nothing reads `jobs`, and SQLite then skips the left join.
    let sql = format!(
        "SELECT listed, stamp FROM names LEFT JOIN jobs USING (job)
         WHERE names.id = ? AND listed IS NOT NULL AND {}",
        view.visible
    );
    let read = |row: &rusqlite::Row<'_>| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?));
    let found = view.index.prepare_cached(&sql)?.query_one([&job.place.name], read).optional()?;
    let Some((json, stamp)) = found else { return Ok(None) };
    let mut row: ListedJob = serde_json::from_str(&json)?;
    for other in [&mut row.parent_job_id, &mut row.first_job_id] {
        if other.as_ref().map(|id| may_name(view, filter, id)).transpose()? == Some(false) {
            *other = None;
        }
    }
    row.url = url_in(&job.place.name).map(Into::into);
    stamps.extend(row.signed.then(|| (row.job_id.clone(), stamp)));
    Ok(Some(row))
}

/// Two gateways may have jobs of one id, so an archived job's name in the index has its URL too.
pub(crate) fn name_of(job: &ListedJob) -> String {
    job.url.iter().fold(job.job_id.to_string(), |id, url| format!("{id},{url}"))
}

pub(crate) fn url_in(name: &str) -> Option<&str> {
    Some(name.split_once(',')?.1)
}
