//! A scratch store, a server on it and a client.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use axum::Router;
use axum::http::{HeaderMap, Request};
use evidence_http::{Api, Grant, Limits, Receiver, Scope, Tokens};
use evidence_recorder::{Job, JobEnd, JobStart, Recorder, Timestamp, ToolResult};
use evidence_store::Store;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::openapi;

pub(crate) struct Site {
    pub(crate) store: Store,
    pub(crate) url: String,
    /// An `Authorization` value with the admin scope.
    pub(crate) admin: String,
    clock: Arc<AtomicI64>,
    _server: Runtime,
    _home: tempfile::TempDir,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    /// Without the date.
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
    pub(crate) zip: Vec<u8>,
}

/// The method and path of each route about one job.
pub(crate) fn job_routes(id: &str) -> [(&'static str, String); 5] {
    [
        ("GET", format!("/api/jobs/{id}/evidence")),
        ("GET", format!("/api/jobs/{id}/evidence/events")),
        ("GET", format!("/evidence/{id}")),
        ("GET", format!("/api/jobs/{id}/evidence/bundle")),
        ("POST", format!("/api/jobs/{id}/evidence/export")),
    ]
}

impl Site {
    pub(crate) fn new() -> Self {
        Self::recording(Limits::default())
    }

    pub(crate) fn recording(limits: Limits) -> Self {
        Self::on_store(|store| {
            let recorded = store.clone();
            let receiver = Receiver::lazy(store, limits, move || Recorder::open(recorded.clone()));
            Api::new(store.clone()).recording(receiver).standalone()
        })
    }

    pub(crate) fn serving(router: impl FnOnce(Api) -> Router) -> Self {
        Self::on_store(|store| router(Api::new(store.clone())))
    }

    /// The store's clock stands still unless a test moves it.
    fn on_store(router: impl FnOnce(&Store) -> Router) -> Self {
        let (home, clock) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
        let (start, later) =
            ("2027-03-04T05:06:07.890Z".parse::<Timestamp>().unwrap(), clock.clone());
        let store = Store::at(home.path())
            .with_clock(move || start.plus_millis(later.load(Ordering::Relaxed)));
        let server = Runtime::new().unwrap();
        let listener = server.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = router(&store);
        server.spawn(evidence_http::serve(listener, router, std::future::pending()));
        let site = Self { store, url, admin: String::new(), clock, _server: server, _home: home };
        Self { admin: site.bearer(Scope::Admin, &[]), ..site }
    }

    pub(crate) fn wait_seconds(&self, seconds: i64) {
        self.clock.fetch_add(seconds * 1000, Ordering::Relaxed);
    }

    pub(crate) fn tokens(&self) -> Tokens {
        Tokens::of(self.store.clone())
    }

    pub(crate) fn bearer(&self, scope: Scope, sessions: &[&str]) -> String {
        let sessions = sessions.iter().map(ToString::to_string).collect();
        let new = self.tokens().create(Grant { scope, sessions, label: None }).unwrap();
        format!("Bearer {}", new.token)
    }

    /// A running job of the agent `atlas`.
    pub(crate) fn start(&self, id: &str, session: &str) -> Job {
        let (job_id, session_key) = (Some(id.parse().unwrap()), Some(session));
        let start = JobStart { job_id, session_key, ..JobStart::new("atlas") };
        Recorder::open(self.store.clone()).unwrap().start(start).unwrap()
    }

    /// A finished job of seven events.
    pub(crate) fn record(&self, id: &str, session: &str) {
        let job = self.start(id, session);
        add_results(&job, 5, "");
        job.finish(JobEnd::new("succeeded")).unwrap();
    }

    /// Records a job script, with a step for each value.
    pub(crate) fn play(&self, steps: impl IntoIterator<Item = Value>) {
        let script: String = steps.into_iter().map(|step| format!("{step}\n")).collect();
        let recorder = self.bearer(Scope::Record, &[]);
        self.send("POST", "/api/steps", &[("authorization", &recorder)], script.as_bytes()).is(200);
    }

    pub(crate) fn log(&self, id: &str) -> PathBuf {
        self.store.job(id.parse().unwrap()).log_path()
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Answer {
        self.call(&self.admin, "GET", path)
    }

    #[track_caller]
    pub(crate) fn call(&self, authorization: &str, method: &str, path: &str) -> Answer {
        self.send(method, path, &[("authorization", authorization)], b"")
    }

    #[track_caller]
    pub(crate) fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Answer {
        let answer = self.send_unchecked(method, path, headers, body);
        assert_eq!(answer.header("cache-control"), "no-store", "{answer:?}");
        openapi::check(method, path, &answer);
        answer
    }

    pub(crate) fn send_unchecked(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Answer {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
        let agent = config.proxy(None).build().new_agent();
        let response = match method {
            "POST" => agent.run(request.body(body).unwrap()),
            _ => agent.run(request.body(()).unwrap()),
        };
        let (mut head, body) = response.unwrap().into_parts();
        head.headers.remove("date");
        let (mut text, mut zip, mut body) = (String::new(), Vec::new(), body.into_reader());
        match head.headers.get("content-type").is_some_and(|kind| kind == "application/zip") {
            true => body.read_to_end(&mut zip).unwrap(),
            false => body.read_to_string(&mut text).unwrap(),
        };
        Answer { status: head.status.as_u16(), headers: head.headers, text, zip }
    }
}

impl Answer {
    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:?}");
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub(crate) fn verdict(&self) -> &str {
        self.header("evidence-verdict")
    }
}

/// Adds events whose results start `result 0.`, `result 1.` and so on.
pub(crate) fn add_results(job: &Job, count: usize, padding: &str) {
    for n in 0..count {
        let result = format!("result {n}.{padding}");
        job.tool_result(ToolResult::new("call", "read", result.as_str())).unwrap();
    }
}

/// Changes a file in place, and puts its time of last writing back.
pub(crate) fn edit(path: &Path, from: &str, to: &str) {
    let (text, written) = (fs::read_to_string(path).unwrap(), path.metadata().unwrap().modified());
    assert!(text.contains(from));
    fs::write(path, text.replacen(from, to, 1)).unwrap();
    fs::File::options().write(true).open(path).unwrap().set_modified(written.unwrap()).unwrap();
}

pub(crate) fn append(path: &Path, text: &str) {
    fs::File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

/// Lets the files' times age, so that the next reading is one that the server keeps.
pub(crate) fn settle() {
    std::thread::sleep(std::time::Duration::from_millis(40));
}
