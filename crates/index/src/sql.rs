//! Putting queries together from pieces, each with its own parameters.

use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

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

    /// The job with this id. An archived job is named `ID,URL`, and `-` sorts right after `,`, so
    /// the range covers those names too.
    pub(crate) fn with_id(id: &str) -> Self {
        let sql = "job IN (SELECT job FROM names WHERE id >= ? AND id < ? || '-')";
        Self::of(Sql::with(sql, id.to_owned()))
    }

    /// The jobs that have any of these terms.
    pub(crate) fn using(terms: &[i64]) -> Self {
        let list = numbers(terms);
        // With many terms, it is quicker to go through the job's own. The `+` keeps SQLite from
        // looking up each term.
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
