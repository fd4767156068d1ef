//! A job's page, under the links to what is around the job.

use std::time::Duration;

use axum::Extension;
use evidence_page::{Filter, Wanted};

use super::shared::State;
use crate::cache::{Job, JobPage, Parent, Watched};
use crate::pages::{self, Around, Standalone};
use crate::reply::{Rejection, Reply};
use crate::request::{Caller, Named, Parameters};

/// The index of a large store takes minutes to build, and the page does not wait for that.
const WAIT_FOR_CHILDREN: Duration = Duration::from_secs(3);

pub(super) async fn page(
    shared: State,
    Caller(access): Caller,
    named: Named,
    parameters: Parameters,
    site: Option<Extension<Standalone>>,
) -> Reply {
    let wanted = wanted(&parameters)?;
    let found = shared.find(access.clone(), named).await?;
    let children = async {
        let (parent, watched) = (Parent(found.0.clone()), Parent(found.0.clone()));
        let stamps = shared.lanes.quick.run(move || Ok(watched.stamps()?)).await?;
        shared.children.get(&shared.lanes.search, &parent, &stamps).await
    };
    let children = tokio::time::timeout(WAIT_FOR_CHILDREN, children).await.ok().transpose()?;
    let answer = move |job: &Job, kept: &JobPage| {
        let around = Around {
            job: &job.stored,
            inspection: kept.page.job(),
            children: children.as_ref().and_then(|children| children.ids.as_deref()),
            access: &access,
            is_standalone: site.is_some(),
        };
        let body = [around.links().0, kept.body(wanted).ok_or(Rejection::Changing)?].concat();
        Ok(kept.verification.mark(pages::page(&kept.page.title(), &body)))
    };
    shared.answer(&shared.pages, &found, answer).await
}

fn wanted(parameters: &Parameters) -> Result<Wanted, Rejection> {
    let number = |name| {
        let number = parameters.number(name, 1..=u64::MAX)?;
        Ok::<_, Rejection>(number.map(|number| usize::try_from(number).unwrap_or(usize::MAX)))
    };
    if let Some(step) = number("step")? {
        return Ok(Wanted::Step(step));
    }
    let name = parameters.text("show")?.unwrap_or(Filter::All.name());
    let filter = Filter::ALL.into_iter().find(|filter| filter.name() == name).ok_or_else(|| {
        Rejection::BadRequest(format!(
            "`show` must be one of {}",
            Filter::ALL.map(Filter::name).join(", ")
        ))
    })?;
    Ok(Wanted::Page(filter, number("page")?.unwrap_or(1)))
}
