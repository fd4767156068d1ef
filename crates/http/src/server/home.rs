//! The site's first page: a search, over the newest jobs.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use evidence_bundle_format::{JobId, printable};
use evidence_index::{Listing, STATUSES};
use maud::{Markup, html};

use super::job_list;
use super::sign_in::Destination;
use crate::reply::{Rejection, Reply};
use crate::request::{Caller, Parameters};
use crate::routes::{self, State};
use crate::{Access, pages};

const JOBS_A_PAGE: u64 = 50;

/// The name, label and example of a field.
type Field = (&'static str, &'static str, &'static str);

const MAIN_FIELDS: [Field; 3] = [
    ("text", "Recorded text", "rm -rf"),
    ("changed", "Changed file", "billing/config.yaml"),
    ("since", "Since", "7d or 2027-01-02"),
];
const MORE_FIELDS: [Field; 8] = [
    ("until", "Until", "12h or 2027-01-02"),
    ("status", "Status", ""),
    ("agent", "Agent", ""),
    ("user", "User", ""),
    ("session", "Session", "agent:*:main"),
    ("tool", "Tool", ""),
    ("file", "File read or named", "*.yaml"),
    ("parent", "Parent job", ""),
];

pub(super) async fn home(
    shared: State,
    Caller(access): Caller,
    mut parameters: Parameters,
) -> Reply {
    // Pasted values often have white space around them. Only in a text search can that be intended.
    for (_, value) in parameters.0.iter_mut().filter(|(name, _)| name != "text") {
        *value = value.trim().to_owned();
    }
    let mut problem = None;
    if let Some(start) = parameters.text("job")? {
        match <[_; 1]>::try_from(jobs_starting_with(&shared, access.clone(), start).await?) {
            Ok([job]) => {
                return Ok(Destination { job: Some(job), ..Default::default() }
                    .redirect()
                    .into_response());
            }
            Err(jobs) if jobs.is_empty() => {
                problem = Some(format!("no job’s id starts with “{start}”"))
            }
            Err(_) => problem = Some(format!("several jobs’ ids start with “{start}”")),
        }
    }
    parameters.0.retain(|(name, _)| name != "job");
    match routes::search(&shared, access, &parameters, JOBS_A_PAGE).await {
        Ok(listing) => Ok(page(&parameters, problem, Some(&listing))),
        // The form stays, with what was typed.
        Err(Rejection::BadRequest(problem)) => {
            Ok((StatusCode::BAD_REQUEST, page(&parameters, Some(problem), None)).into_response())
        }
        Err(other) => Err(other),
    }
}

/// The job of this very id, or else up to two that the caller sees.
async fn jobs_starting_with(
    shared: &State,
    access: Access,
    start: &str,
) -> Result<Vec<JobId>, Rejection> {
    let (store, Ok(start)) = (shared.store.clone(), start.parse::<JobId>()) else {
        return Ok(Vec::new());
    };
    let find = move || {
        if access.sees_job(&store.job(start.clone())) {
            return Ok(vec![start]);
        }
        let jobs = store.jobs_starting_with(start.as_str())?.into_iter();
        let jobs = jobs.filter(|job| access.sees_job(job));
        Ok(jobs.take(2).map(|job| job.id().clone()).collect())
    };
    shared.lanes.search.run(find).await
}

fn page(parameters: &Parameters, problem: Option<String>, listing: Option<&Listing>) -> Response {
    let given: Vec<_> = parameters.filters().collect();
    let body = html! {
        (pages::bar())
        main {
            .title {
                h1 { "Jobs" }
                form action="/" { input name="job" aria-label="Open a job by its id" placeholder="Open a job by its id" required spellcheck="false" autocapitalize="none"; }
            }
            (search_form(&given))
            @if let Some(problem) = problem { p.notice.error.sentence role="alert" { (printable(&problem)) } }
            @if let Some(listing) = listing { (job_list::section(listing, &given)) }
        }
    };
    pages::page("Jobs", &body.0)
}

fn search_form(given: &[(&str, &str)]) -> Markup {
    let value = |name| given.iter().find(|(key, _)| *key == name).map(|(_, value)| *value);
    let field = |(name, label, example): Field| {
        html! {
            label {
                (label)
                input name=(name) value=[value(name)] placeholder=(example) list=[(name == "status").then_some("statuses")]
                    spellcheck="false" autocapitalize="none";
            }
        }
    };
    let is_denied = value("denied").is_some_and(|value| !["false", "0"].contains(&value));
    html! {
        form.card.search action="/" role="search" {
            .fields.main { @for it in MAIN_FIELDS { (field(it)) } button { "Search" } }
            details open[is_denied || MORE_FIELDS.iter().any(|(name, ..)| value(name).is_some())] {
                summary { "More filters" }
                .fields {
                    @for it in MORE_FIELDS { (field(it)) }
                    label.tick { input type="checkbox" name="denied" value="true" checked[is_denied]; "Something was denied" }
                }
            }
            datalist #statuses { @for status in STATUSES { option value=(status) {} } }
        }
    }
}
