//! Notes that tell a mistyped filter from one that really matches no job.

use evidence_bundle_format::Timestamp;

use crate::conditions::Condition;
use crate::entry::{DAMAGED, INTERRUPTED, RUNNING};
use crate::query::View;
use crate::sql::{Set, Sql};
use crate::tables::Term;
use crate::{Filter, FilterError, IndexError};

/// The statuses that the format, the recorder and the index give. A host may end a job with another.
pub const STATUSES: [&str; 8] = [
    "succeeded",
    "failed",
    "cancelled",
    "loop_stopped",
    "continued",
    RUNNING,
    INTERRUPTED,
    DAMAGED,
];
/// How alike two words must be, from 0 to 1, for one to be offered in place of the other.
const ALIKE: f64 = 0.75;
const HOW_PATHS_MATCH: &str =
    "A path matches by whole trailing parts, in its own letter case; for a folder, give FOLDER/**.";

/// The filter's parent, made whole if it is only the start of one job's id.
pub(crate) fn whole_parent(
    view: &View<'_>,
    filter: &Filter,
    notes: &mut Vec<String>,
) -> rusqlite::Result<Option<String>> {
    let Some(start) = &filter.parent else { return Ok(None) };
    let is_named = Set::of(Sql::with("parent = ?", start.clone()));
    if view.has_any(&Set::with_id(start))? || view.has_any(&is_named)? {
        return Ok(Some(start.clone()));
    }
    let sql = format!(
        "SELECT listed ->> 'jobId' FROM names CROSS JOIN jobs USING (job)
         WHERE names.id > ? AND names.id < ? || '~' AND {} LIMIT 2",
        view.visible
    );
    let ids: Vec<String> = Sql::with(&sql, start.clone()).rows(view.index, |row| row.get(0))?;
    let (parent, note) = match &ids[..] {
        [id] => (id, format!("The parent “{start}” is taken to mean {id}.")),
        [] => (start, format!("No job here has the id “{start}”, or names it as its parent.")),
        _ => (start, format!("Several ids start with “{start}”: give more of the parent's id.")),
    };
    notes.push(note);
    Ok(Some(parent.clone()))
}

/// A note on each value that no job at all has. For a status that is not known either, an error.
pub(crate) fn explain(
    view: &View<'_>,
    filter: &Filter,
    conditions: &[Condition],
    now: Timestamp,
) -> Result<Vec<String>, IndexError> {
    let mut notes = Vec::new();
    if filter.since.is_some_and(|since| since.first(now) > now) {
        notes.push("The period starts in the future.".to_owned());
    }
    for Condition { name, passing, .. } in conditions {
        if matches!(*name, "file" | "changed") && !view.has_any(passing)? {
            let verb = if *name == "file" { "names" } else { "shows a change to" };
            notes.push(format!("No log {verb} such a file. {HOW_PATHS_MATCH}"));
        }
        let value = match *name {
            "agent" => filter.agent.as_deref(),
            "session" => filter.session.as_deref(),
            "user" => filter.user.as_deref(),
            "tool" => filter.tool.as_deref(),
            "status" => filter.status.as_deref().filter(|status| !STATUSES.contains(status)),
            _ => None,
        };
        let Some(value) = value else { continue };
        if view.has_any(passing)? {
            continue;
        }
        let known = values_of(view, name)?;
        let likeness =
            |it: &String| strsim::jaro_winkler(&it.to_lowercase(), &value.to_lowercase());
        let closest = known.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
        let offer = closest.filter(|closest| likeness(closest) > ALIKE);
        let offer = offer.map(|closest| format!(" Did you mean “{closest}”?")).unwrap_or_default();
        let note = format!("No job has the {name} “{value}”.{offer}");
        if *name == "status" {
            let problem = format!("{note} A status is one of: {}.", known.join(", "));
            return Err(FilterError::new(name, problem).into());
        }
        notes.push(note);
    }
    Ok(notes)
}

/// Some of the values that visible jobs have. Sessions are too many to offer one.
fn values_of(view: &View<'_>, name: &str) -> rusqlite::Result<Vec<String>> {
    let visible = view.visible;
    let sql = match name {
        "session" => return Ok(Vec::new()),
        "tool" => format!(
            "SELECT text FROM terms WHERE kind = {} AND EXISTS (SELECT 1 FROM uses
                CROSS JOIN jobs USING (job) WHERE uses.term = terms.term AND {visible})",
            Term::Tool as u8
        ),
        // It hops from each value to the next, so that a million jobs of one agent cost one step.
        column => format!(
            "WITH RECURSIVE found (value) AS (SELECT '' UNION ALL
                SELECT (SELECT {column} FROM jobs WHERE {column} > value AND {visible} ORDER BY 1)
                FROM found WHERE value IS NOT NULL)
             SELECT value FROM found WHERE value > ''"
        ),
    };
    let mut values: Vec<String> =
        Sql::plain(sql + " LIMIT 1000").rows(view.index, |row| row.get(0))?;
    if name == "status" {
        values.retain(|status| !STATUSES.contains(&status.as_str()));
        values.truncate(STATUSES.len());
        values.splice(..0, STATUSES.map(String::from));
    }
    Ok(values)
}
