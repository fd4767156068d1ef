//! What each filter means, as SQL. What an operator typed is only ever a parameter.

use evidence_bundle_format::Timestamp;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use crate::entry::Gap;
use crate::paths::file_name;
use crate::tables::Term;
use crate::{FilePattern, Filter};

/// A piece of SQL with its parameters.
#[derive(Clone, Default)]
pub(crate) struct Sql {
    pub(crate) text: String,
    pub(crate) parameters: Vec<Value>,
}

impl Sql {
    pub(crate) fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), parameters: Vec::new() }
    }

    /// Each `?` stands for the value.
    pub(crate) fn with(text: &str, value: impl Into<Value>) -> Self {
        Self { text: text.to_owned(), parameters: vec![value.into(); text.matches('?').count()] }
    }

    pub(crate) fn joined<'a>(parts: impl IntoIterator<Item = &'a Self>, between: &str) -> Self {
        let (mut texts, mut parameters) = (Vec::new(), Vec::new());
        for part in parts {
            texts.push(part.text.as_str());
            parameters.extend_from_slice(&part.parameters);
        }
        Self { text: texts.join(between), parameters }
    }

    pub(crate) fn between(&self, before: &str, after: &str) -> Self {
        Self { text: format!("{before}{}{after}", self.text), parameters: self.parameters.clone() }
    }

    pub(crate) fn rows<T>(
        &self,
        index: &Connection,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        index.prepare(&self.text)?.query_map(params_from_iter(&self.parameters), read)?.collect()
    }
}

/// A set of jobs, written in two ways so that a query can take the quicker.
#[derive(Clone)]
pub(crate) struct Set {
    /// Whether a row of `jobs` is in it.
    pub(crate) test: Sql,
    /// A query for its jobs.
    pub(crate) members: Sql,
}

impl Set {
    pub(crate) fn of(test: Sql) -> Self {
        let members = test.between("SELECT job FROM jobs WHERE ", "");
        Self { test: test.between("(", ")"), members }
    }

    pub(crate) fn any_of<'a>(sets: impl IntoIterator<Item = &'a Self> + Clone) -> Self {
        Self {
            test: Sql::joined(sets.clone().into_iter().map(|it| &it.test), " OR ")
                .between("(", ")"),
            members: Sql::joined(sets.into_iter().map(|it| &it.members), " UNION ALL "),
        }
    }

    /// The job of this id, in any gateway's folder. `-` is the character after `,`.
    pub(crate) fn with_id(id: &str) -> Self {
        let sql = "job IN (SELECT job FROM names WHERE id >= ? AND id < ? || '-')";
        Self::of(Sql::with(sql, id.to_owned()))
    }

    fn using(terms: &[i64]) -> Self {
        let list = numbers(terms);
        // With many terms, it is quicker to go through those of the job.
        let term = if terms.len() > 4 { "+term" } else { "term" };
        let uses = format!("SELECT 1 FROM uses WHERE uses.job = jobs.job AND {term} IN ({list})");
        Self {
            test: Sql::plain(format!("EXISTS ({uses})")),
            members: Sql::plain(format!("SELECT job FROM uses WHERE term IN ({list})")),
        }
    }
}

pub(crate) fn numbers(numbers: &[i64]) -> String {
    Vec::from_iter(numbers.iter().map(i64::to_string)).join(",")
}

/// One part of a filter.
pub(crate) struct Condition {
    /// Its name among [`Filter::NAMES`].
    pub(crate) name: &'static str,
    pub(crate) passing: Set,
    /// The jobs whose logs cannot rule it out.
    pub(crate) doubtful: Option<Set>,
}

/// Every part of the filter but its text.
pub(crate) fn conditions(
    index: &Connection,
    filter: &Filter,
    now: Timestamp,
) -> rusqlite::Result<Vec<Condition>> {
    let mut all = Vec::new();
    let mut add = |name, passing: Option<Set>, doubtful: Option<&str>| {
        let doubtful = doubtful.map(|test| Set::of(Sql::plain(test)));
        all.extend(passing.map(|passing| Condition { name, passing, doubtful }));
    };
    let having = |test, value: &Option<String>| Some(Set::of(Sql::with(test, value.clone()?)));
    let lacking = |gap: Gap| format!("gap >= {}", gap as u8);
    // A damaged job may not say what it is.
    let unsaid = |test| format!("{test} AND +{}", lacking(Gap::Events));

    add("agent", having("agent = ?", &filter.agent), Some(&unsaid("agent IS NULL")));
    let session = filter.session.as_ref().map(|key| key.to_lowercase());
    let keys = ["session = ?", "session GLOB ?"].map(|test| having(test, &session));
    let keys = session.is_some().then(|| Set::any_of(keys.iter().flatten()));
    add("session", keys, Some(&unsaid("session IS NULL")));
    add("parent", having("parent = ?", &filter.parent), None);
    add("user", having("user = ?", &filter.user), None);
    add("status", having("status = ?", &filter.status), None);
    let since = filter.since.map(|since| Sql::with("last_active >= ?", since.first(now).millis()));
    add("since", since.map(Set::of), None);
    let until = filter.until.map(|it| Sql::with("age BETWEEN ? AND 0", -it.last(now).millis()));
    add("until", until.map(Set::of), Some(&unsaid("age = 1")));
    add("denied", filter.denied.then(|| Set::of(Sql::plain("denied"))), Some("NOT denials_known"));

    let tool = filter
        .tool
        .as_deref()
        .map(|tool| terms(index, Term::Tool, Some(file_name(tool)), tool, |text| text == tool));
    add("tool", tool.transpose()?, Some(&lacking(Gap::Events)));
    let paths = |kind, pattern: &Option<FilePattern>| {
        let find = |it: &FilePattern| {
            terms(index, kind, it.file_name(), it.fixed_part(), |path| it.matches(path))
        };
        pattern.as_ref().map(find).transpose()
    };
    add("file", paths(Term::Path, &filter.file)?, Some(&lacking(Gap::Paths)));
    add("changed", paths(Term::ChangedPath, &filter.changed)?, Some(&lacking(Gap::Changes)));
    Ok(all)
}

/// The jobs with a term that `matches`. Each such term has this `name` and holds this `part`.
fn terms(
    index: &Connection,
    kind: Term,
    name: Option<&str>,
    part: &str,
    matches: impl Fn(&str) -> bool,
) -> rusqlite::Result<Set> {
    let narrowed = match name {
        Some(name) => Sql::with("name = ?", name.to_owned()),
        None => Sql::with("instr(text, ?)", part.to_owned()),
    };
    let select = format!("SELECT term, text FROM terms WHERE kind = {} AND ", kind as u8);
    let found = narrowed
        .between(&select, "")
        .rows(index, |row| matches(row.get_ref(1)?.as_str()?).then(|| row.get(0)).transpose())?;
    Ok(Set::using(&Vec::from_iter(found.into_iter().flatten())))
}
