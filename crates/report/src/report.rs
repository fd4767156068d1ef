use std::cmp::Reverse;
use std::collections::BTreeMap;

use evidence_replay::words::{count, number};
use evidence_verify::{Origin, Text, Timestamp, printable};
use serde::Serialize;
use serde::ser::SerializeMap;

use crate::{Checked, Choice, Figures, JobRow, Survey, Uncounted};

/// The totals of a survey's verified jobs. It serializes as `{ok, verdict, createdAt, filters, total,
/// agents, days, checked, notCounted, notes}`, where each of `agents` and `days` is [`Figures`] with
/// its `agent` or `day`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The jobs that count, oldest first.
    pub jobs: Vec<JobRow>,
    /// Their totals.
    pub total: Figures,
    /// The totals of each agent.
    pub agents: BTreeMap<Option<Text>, Figures>,
    /// The totals of each UTC day on which jobs began, by the day's first moment.
    pub days: BTreeMap<Timestamp, Figures>,
    /// The verdict on each pack, archive, folder or store.
    pub checked: Vec<Checked>,
    /// The jobs that do not count, and why.
    pub uncounted: Vec<Uncounted>,
    /// What limits the report's meaning. Each is safe for a terminal.
    pub notes: Vec<String>,
    /// Which jobs were asked for, in the caller's words.
    pub filters: Option<String>,
    /// Whether nothing failed verification.
    pub passed: bool,
    /// Whether every job that counts was signed by a trusted key.
    pub is_trusted: bool,
    /// When it was made.
    pub created_at: Timestamp,
}

impl Report {
    /// Totals the chosen jobs, or only the newest `limit` of them.
    pub fn of(mut survey: Survey, limit: Option<usize>, now: Timestamp) -> Self {
        let (mut jobs, mut uncounted, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        for job in survey.runs().filter(|job| job.choice != Choice::No) {
            let mut leave_out = |why| uncounted.push(Uncounted::new(&job.id, why));
            match &job.row {
                _ if job.is_part => {
                    leave_out("it is a part of a run whose first job is not here with it")
                }
                _ if job.choice == Choice::Maybe => {
                    leave_out("its log cannot tell whether it passes the filters")
                }
                Some(row) => jobs.push(row.clone()),
                None => leave_out("it was not summarised"),
            }
        }
        jobs.sort_by_key(|job| Reverse((job.began, job.texts[0].clone())));
        if let Some(limit) = limit.filter(|limit| *limit < jobs.len()) {
            notes.push(format!(
                "only the newest {} of {} are counted",
                number(limit as u64),
                count(jobs.len() as u64, "job")
            ));
            jobs.truncate(limit);
        }
        jobs.reverse();
        notes.extend(survey.record.caveat());
        notes.extend(survey.record.has_unchecked_origin.then(|| Origin::NotChecked.to_string()));

        let (mut total, mut agents, mut days) =
            (Figures::default(), BTreeMap::<_, Figures>::new(), BTreeMap::<_, Figures>::new());
        for job in &jobs {
            total.add(&job.figures);
            agents.entry(job.agent().cloned()).or_default().add(&job.figures);
            if let Some(began) = job.began {
                let day = began.plus_millis(-(began.millis() % Timestamp::DAY_MILLIS));
                days.entry(day).or_default().add(&job.figures);
            }
        }
        let passed = survey.passed();
        survey.retain_noted(|job| !job.of_another_period);
        uncounted.splice(..0, survey.uncounted);
        let checked = survey.checked;
        Self {
            jobs,
            total,
            agents,
            days,
            checked,
            uncounted,
            notes,
            filters: None,
            passed,
            is_trusted: !survey.record.has_unchecked_origin,
            created_at: now,
        }
    }

    /// The verdict line's first word.
    pub fn word(&self) -> &'static str {
        if self.passed { "PASS" } else { "FAIL" }
    }

    /// The rest of the verdict line.
    pub fn reason(&self) -> String {
        let mut text = format!("{} counted", count(self.total.jobs, "verified job"));
        if !self.uncounted.is_empty() {
            text += &format!(", {} not counted", number(self.uncounted.len() as u64));
        }
        if self.passed {
            text
        } else {
            text + "; verification failed, so the totals may be too low"
        }
    }

    /// The days of its first job and its last, such as `2027-01-02 to 2027-01-31`.
    pub fn period(&self) -> Option<String> {
        let (first, last) = (self.days.keys().next()?.day(), self.days.keys().next_back()?.day());
        Some(if first == last { first } else { format!("{first} to {last}") })
    }

    /// The printable name and the totals of each agent.
    pub fn rows(&self) -> impl Iterator<Item = (String, &Figures)> {
        self.agents.iter().map(|(agent, figures)| {
            (printable(agent.as_deref().unwrap_or("(not named)")).into(), figures)
        })
    }
}

#[derive(Serialize)]
struct Group<'a> {
    #[serde(flatten)]
    key: BTreeMap<&'static str, Option<Text>>,
    #[serde(flatten)]
    figures: &'a Figures,
}

impl Serialize for Report {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let group = |name, key, figures| Group { key: [(name, key)].into(), figures };
        let agents = self.agents.iter().map(|(agent, it)| group("agent", agent.clone(), it));
        let days = self.days.iter().map(|(day, it)| group("day", Some(day.day().into()), it));
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("ok", &self.passed)?;
        map.serialize_entry("verdict", &format!("{}: {}", self.word(), self.reason()))?;
        map.serialize_entry("createdAt", &self.created_at)?;
        map.serialize_entry("filters", &self.filters)?;
        map.serialize_entry("total", &self.total)?;
        map.serialize_entry("agents", &Vec::from_iter(agents))?;
        map.serialize_entry("days", &Vec::from_iter(days))?;
        map.serialize_entry("checked", &self.checked)?;
        map.serialize_entry("notCounted", &self.uncounted)?;
        map.serialize_entry("notes", &self.notes)?;
        map.end()
    }
}
