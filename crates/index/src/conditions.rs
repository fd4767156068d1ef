//! What each filter means, as SQL. What an operator typed is only ever a parameter.

use evidence_bundle_format::Timestamp;
use rusqlite::Connection;

use crate::entry::{DAMAGED, Gap};
use crate::paths::file_name;
use crate::sql::{Set, Sql};
use crate::tables::Term;
use crate::{Filter, Match};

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
    let mut add = |name, passing: Option<Set>, doubtful: Option<&Set>| {
        all.extend(passing.map(|passing| Condition { name, passing, doubtful: doubtful.cloned() }));
    };
    let having = |test, value: &Option<String>| Some(Set::of(Sql::with(test, value.clone()?)));
    let lacking = |gap: Gap| Set::of(Sql::plain(format!("gap >= {}", gap as u8)));
    // A damaged job may not say what it is, or may have been made to say something else.
    let damaged = Set::of(Sql::plain(format!(
        "gap >= {} AND (+status = '{DAMAGED}' OR +agent IS NULL)",
        Gap::Events as u8
    )));

    add("agent", having("agent = ?", &filter.agent), Some(&damaged));
    let session = filter.session.as_ref().map(|key| key.to_lowercase());
    let keys = ["session = ?", "session GLOB ?"].map(|test| having(test, &session));
    add("session", session.is_some().then(|| Set::any_of(keys.iter().flatten())), Some(&damaged));
    add("parent", having("parent = ?", &filter.parent), Some(&damaged));
    add("user", having("user = ?", &filter.user), Some(&damaged));
    add("status", having("status = ?", &filter.status), None);
    let since = filter.since.map(|since| since.first(now).millis());
    add("since", since.map(|since| Set::of(Sql::with("last_active >= ?", since))), None);
    let until = filter.until.map(|until| started_by(until.last(now).millis(), since));
    add("until", until, Some(&damaged));
    let denied = filter.denied.then(|| Set::of(Sql::plain("denied")));
    add("denied", denied, Some(&Set::of(Sql::plain("NOT denials_known"))));

    if let Some(tool) = &filter.tool {
        let is_it = |text: &str| if text == tool { Match::Yes } else { Match::No };
        let [calling, _] = terms(index, Term::Tool, Some(file_name(tool)), tool, is_it)?;
        add("tool", Some(calling), Some(&lacking(Gap::Events)));
    }
    for (name, pattern, kind, gap) in [
        ("file", &filter.file, Term::Path, Gap::Paths),
        ("changed", &filter.changed, Term::ChangedPath, Gap::Changes),
    ] {
        let Some(it) = pattern else { continue };
        let [sure, unplaced] =
            terms(index, kind, it.file_name(), it.fixed_part(), |path| it.judge(path))?;
        add(name, Some(sure), Some(&Set::any_of(&[lacking(gap), unplaced])));
    }
    Ok(all)
}

/// An imported job ran before it was recorded. What its source reports only ever adds to an answer,
/// so a false time hides nothing.
fn started_by(until: i64, since: Option<i64>) -> Set {
    let reported = [
        Sql::with("first_reported <= ?", until),
        Sql::with("last_reported >= ?", since.unwrap_or(i64::MIN)),
    ];
    let recorded = Sql::with("age BETWEEN ? AND 0", -until);
    Set::any_of(&[recorded, Sql::joined(&reported, " AND ")].map(Set::of))
}

/// Gives two sets: the jobs with a term that matches, and those with one that may. To save time,
/// only terms with this `name` are judged, or, without a name, those that contain `part`.
fn terms(
    index: &Connection,
    kind: Term,
    name: Option<&str>,
    part: &str,
    judge: impl Fn(&str) -> Match,
) -> rusqlite::Result<[Set; 2]> {
    let narrowed = match name {
        Some(name) => Sql::with("name = ?", name.to_owned()),
        None => Sql::with("instr(text, ?)", part.to_owned()),
    };
    let select = format!("SELECT term, text FROM terms WHERE kind = {} AND ", kind as u8);
    let read = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, judge(row.get_ref(1)?.as_str()?)));
    let judged: Vec<(i64, Match)> = narrowed.between(&select, "").rows(index, read)?;
    Ok([Match::Yes, Match::Maybe].map(|wanted| {
        let terms = judged.iter().filter(|(_, found)| *found == wanted);
        Set::using(&Vec::from_iter(terms.map(|(term, _)| *term)))
    }))
}
