//! Finding the jobs that meet conditions, newest first, without reading more than it takes.

use std::collections::HashSet;

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use crate::conditions::Condition;
use crate::entry::Gap;
use crate::sql::{Set, Sql, numbers};
use crate::{Cursor, Sessions};

/// Fewer jobs than this are fetched and then sorted. With more, it is quicker to scan from the
/// newest job until the page is full.
const FEW: usize = 2000;
/// Sets of up to this size are read whole and intersected, because that may leave few jobs.
const MANY: usize = 20_000;

/// A job that has been found, with what a search of its text must know.
#[derive(Debug, Clone)]
pub(crate) struct Candidate {
    pub(crate) place: Cursor,
    pub(crate) lacks_prompts: bool,
    pub(crate) is_clipped: bool,
    pub(crate) is_masked: bool,
    pub(crate) lacks_steps: bool,
    pub(crate) has_links: bool,
}

/// An index, as far as the asker may see it. Every question goes through here.
pub(crate) struct View<'a> {
    pub(crate) index: &'a Connection,
    /// Whether a row of `jobs` may be seen.
    pub(crate) visible: &'static str,
}

/// The jobs that come after one place, up to and including another.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span<'a> {
    pub(crate) after: Option<&'a Cursor>,
    pub(crate) through: Option<&'a Cursor>,
}

impl<'a> View<'a> {
    pub(crate) fn new(index: &'a Connection, within: Option<&Sessions>) -> rusqlite::Result<Self> {
        let Some(sessions) = within.cloned() else { return Ok(Self { index, visible: "1" }) };
        index.create_scalar_function("visible", 2, FunctionFlags::SQLITE_UTF8, move |call| {
            let agent = call.get_raw(1).as_str().unwrap_or_default();
            Ok(call.get_raw(0).as_str().is_ok_and(|key| sessions.include(key, agent)))
        })?;
        Ok(Self { index, visible: "visible(sound_key, agent)" })
    }

    pub(crate) fn has_any(&self, set: &Set) -> rusqlite::Result<bool> {
        let end = format!(") CROSS JOIN jobs USING (job) WHERE {} LIMIT 1", self.visible);
        Ok(!set.members.between("SELECT 1 FROM (", &end).rows(self.index, |_| Ok(()))?.is_empty())
    }

    pub(crate) fn passing(
        &self,
        conditions: &[Condition],
        span: Span<'_>,
        limit: Option<usize>,
    ) -> rusqlite::Result<Vec<Candidate>> {
        let sets = Vec::from_iter(conditions.iter().map(|it| it.passing.clone()));
        self.select(&sets, Vec::new(), span, limit)
    }

    /// The jobs that do not pass, but that no condition rules out.
    pub(crate) fn doubtful(
        &self,
        conditions: &[Condition],
        span: Span<'_>,
        limit: usize,
    ) -> rusqlite::Result<Vec<Candidate>> {
        let doubts = conditions.iter().filter_map(|it| it.doubtful.as_ref());
        if doubts.clone().next().is_none() {
            return Ok(Vec::new());
        }
        let possible =
            conditions.iter().map(|it| Set::any_of(it.doubtful.iter().chain([&it.passing])));
        let sets = Vec::from_iter([Set::any_of(doubts)].into_iter().chain(possible));
        let passes = Sql::joined(conditions.iter().map(|it| &it.passing.test), " AND ");
        self.select(&sets, vec![passes.between("(", ") IS NOT TRUE")], span, Some(limit))
    }

    /// The jobs that are in every set and pass the `other` tests.
    fn select(
        &self,
        sets: &[Set],
        mut other: Vec<Sql>,
        span: Span<'_>,
        limit: Option<usize>,
    ) -> rusqlite::Result<Vec<Candidate>> {
        for (test, place) in
            [("(age, id) > (?, ?)", span.after), ("(age, id) <= (?, ?)", span.through)]
        {
            other.extend(place.map(|place| Sql {
                text: test.to_owned(),
                parameters: vec![place.age.into(), place.name.clone().into()],
            }));
        }
        other.push(Sql::plain(self.visible));
        let source = match self.narrowed(sets)? {
            Some(jobs) => format!("NOT INDEXED WHERE job IN ({}) AND", numbers(&jobs)),
            None => "INDEXED BY newest WHERE".to_owned(),
        };
        let columns =
            format!("age, id, unstored, clipped, gap >= {}, linked, masked", Gap::Events as u8);
        let limit = limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1);
        let query = Sql::joined(sets.iter().map(|set| &set.test).chain(&other), " AND ").between(
            &format!("SELECT {columns} FROM jobs {source} "),
            &format!(" ORDER BY age, id LIMIT {limit}"),
        );
        query.rows(self.index, |row| {
            Ok(Candidate {
                place: Cursor { age: row.get(0)?, name: row.get(1)? },
                lacks_prompts: row.get(2)?,
                is_clipped: row.get(3)?,
                lacks_steps: row.get(4)?,
                has_links: row.get(5)?,
                is_masked: row.get(6)?,
            })
        })
    }

    /// A short list that includes every job that is in all the sets, if one can be found quickly.
    /// SQLite's planner cannot do this, because it does not know which values are rare.
    fn narrowed(&self, sets: &[Set]) -> rusqlite::Result<Option<Vec<i64>>> {
        let mut common = None::<Vec<i64>>;
        for set in sets {
            let few = common.as_ref().map(Vec::len).filter(|jobs| *jobs < FEW);
            let most = few.unwrap_or(if sets.len() > 1 { MANY } else { FEW });
            let first = set.members.between("", &format!(" LIMIT {most}"));
            let mut jobs = first.rows(self.index, |row| row.get(0))?;
            if jobs.len() < most {
                if let Some(earlier) = common.map(HashSet::<i64>::from_iter) {
                    jobs.retain(|job| earlier.contains(job));
                }
                common = Some(jobs);
            }
        }
        Ok(common.filter(|jobs| jobs.len() < FEW))
    }
}
