//! From a filter to SQL. What an operator typed is only ever a parameter.

use evidence_bundle_format::Timestamp;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use crate::entry::Gap;
use crate::refresh::{Stamped, stamped};
use crate::{FilePattern, Filter, IndexError, ListedJob, Listing};

#[derive(Default)]
pub(crate) struct Found {
    pub(crate) listing: Listing,
    pub(crate) stamps: Vec<Stamped>,
}

/// Conditions that must all hold, with their parameters.
#[derive(Clone, Default)]
struct Conditions {
    sql: String,
    parameters: Vec<Value>,
}

impl Conditions {
    /// Adds a condition if there is a value for it. Each `?` in it stands for that value.
    fn add(&mut self, sql: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.sql += &format!(" AND ({sql})");
            self.parameters.extend(std::iter::repeat_n(value.into(), sql.matches('?').count()));
        }
    }

    fn with(mut self, before: &str, other: &Self, after: &str) -> Self {
        self.sql += &format!("{before}{}{after}", other.sql);
        self.parameters.extend_from_slice(&other.parameters);
        self
    }
}

/// What a job is, which a cap cannot hide. A damaged job may not say, and then it is null.
fn identity(filter: &Filter, now: Timestamp) -> Conditions {
    let mut all = Conditions::default();
    all.add("agent = ?", filter.agent.clone());
    all.add("session = ? OR session GLOB ?", filter.session.as_ref().map(|key| key.to_lowercase()));
    all.add("parent IS ?", filter.parent.clone());
    all.add("user IS ?", filter.user.clone());
    all.add("status = ?", filter.status.clone());
    all.add(
        "last_active IS NULL OR last_active >= ?",
        filter.since.map(|since| since.first(now).millis()),
    );
    all.add("first_active <= ?", filter.until.map(|until| until.last(now).millis()));
    all
}

/// Each pattern, with the name of its SQL function and the uses of a path that it looks at.
fn file_filters(
    filter: &Filter,
) -> impl Iterator<Item = (&FilePattern, &'static str, &'static str)> {
    let all = [(&filter.file, "file_matches", "1"), (&filter.changed, "change_matches", "changed")];
    all.into_iter()
        .filter_map(|(pattern, function, uses)| Some((pattern.as_ref()?, function, uses)))
}

/// What a job did.
fn actions_of(filter: &Filter) -> Conditions {
    let mut all = Conditions::default();
    for (pattern, function, uses) in file_filters(filter) {
        let uses = |name| {
            format!(
                "job IN (SELECT job FROM uses WHERE {uses} AND term IN
                    (SELECT term FROM terms WHERE {name} AND {function}(text)))"
            )
        };
        match pattern.file_name() {
            Some(name) => all.add(&uses("name = ?"), Some(name.to_owned())),
            None => all.add(&uses("name <> '/'"), Some(true)),
        }
    }
    all.add(
        "EXISTS (SELECT 1 FROM uses WHERE uses.job = jobs.job AND term = (SELECT term FROM terms WHERE name = '/' AND text = ?))",
        filter.tool.clone(),
    );
    all.add("denied", filter.denied.then_some(true));
    all
}

pub(crate) fn run(
    index: &Connection,
    filter: &Filter,
    now: Timestamp,
) -> Result<Found, IndexError> {
    for (pattern, function, _) in file_filters(filter) {
        let pattern = std::panic::AssertUnwindSafe(pattern.clone());
        index.create_scalar_function(
            function,
            1,
            FunctionFlags::SQLITE_DETERMINISTIC,
            move |call| Ok(call.get_raw(0).as_str().is_ok_and(|path| pattern.matches(path))),
        )?;
    }
    let (identity, actions) = (identity(filter, now), actions_of(filter));
    let matches = identity.clone().with("", &actions, "");

    let least_gap = match (&filter.changed, &filter.file) {
        (Some(_), _) => Gap::Changes,
        (None, Some(_)) => Gap::Paths,
        (None, None) => Gap::Events,
    };
    let mut might = Conditions::default();
    let unclear = if filter.denied { " OR NOT denials_known" } else { "" };
    might.add(&format!("gap >= ?{unclear}"), Some(least_gap as u8));
    let mut might = might.with(" AND (1", &identity, ") IS NOT FALSE");
    // A job whose only doubt is an unclear word must match in all else.
    let others = actions_of(&Filter { denied: false, ..filter.clone() });
    might = might.with(&format!(" AND (gap >= {} OR (1", least_gap as u8), &others, "))");
    might.add("denied OR NOT denials_known", filter.denied.then_some(true));
    let might = might.with(" AND (1", &matches, ") IS NOT TRUE");

    let mut found = Found::default();
    found.listing.jobs = select(index, &matches, filter.limit, &mut found.stamps)?;
    found.listing.may_hide_a_match = select(index, &might, filter.limit, &mut found.stamps)?;
    Ok(found)
}

fn select(
    index: &Connection,
    conditions: &Conditions,
    limit: Option<u32>,
    stamps: &mut Vec<Stamped>,
) -> Result<Vec<ListedJob>, IndexError> {
    let limit = limit.map_or(-1, i64::from);
    // Ids break ties, and they are not in the narrow table. So the limit first only picks the
    // earliest start that can be shown.
    let sql = format!(
        "WITH found AS MATERIALIZED (SELECT job, IFNULL(first_active, -1) AS start FROM jobs WHERE 1{})
         SELECT id, stamp, listed FROM found CROSS JOIN names USING (job)
         WHERE start >= (SELECT MIN(start) FROM (SELECT start FROM found ORDER BY start DESC LIMIT {limit}))
         ORDER BY start DESC, id LIMIT {limit}",
        conditions.sql
    );
    let listed = |row: &rusqlite::Row<'_>| {
        stamps.push(stamped(row)?);
        Ok(serde_json::from_str(&row.get::<_, String>(2)?)?)
    };
    index.prepare(&sql)?.query_and_then(params_from_iter(&conditions.parameters), listed)?.collect()
}
