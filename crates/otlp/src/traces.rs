//! The traces that are open.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use evidence_bundle_format::lock;
use evidence_recorder::{Intake, Manifest, Sender, Store};

use crate::earlier::Earlier;
use crate::note::Role;
use crate::reader::role;
use crate::spool::{self, Header, Spool};
use crate::trace::Trace;
use crate::{Error, Request};

const SOURCE: &str = "otlp";
/// The traces are kept in this many tables, so that one that is being signed holds up few others.
const TABLES: usize = 64;
/// A table with this many traces takes no new one that shows no agent's work.
const MAX_TRACES_IN_TABLE: usize = 1024;

#[derive(Default)]
struct Table {
    open: HashMap<Header, Trace>,
    /// The jobs of the last trace that had any. A trace may go on for thousands of runs, and each
    /// would otherwise read the logs of all those before it.
    recent: Option<Earlier>,
}

/// Gathers spans into runs, and records each run as a job once it has ended.
///
/// Dropping it loses nothing: the traces that are still open stay in the store for [`resume`](Self::resume).
pub struct Traces {
    intake: Arc<Intake>,
    tables: Vec<Mutex<Table>>,
    spooled: AtomicUsize,
    on_signed: Box<dyn Fn(&Manifest) + Send + Sync>,
}

impl Traces {
    /// As many traces may wait for their ends as the intake may have open jobs.
    pub fn new(intake: Arc<Intake>) -> Self {
        let tables = std::iter::repeat_with(Mutex::default).take(TABLES).collect();
        Self { intake, tables, spooled: AtomicUsize::new(0), on_signed: Box::new(|_| {}) }
    }

    /// Calls this with each job that it has signed.
    #[must_use]
    pub fn on_signed(self, on_signed: impl Fn(&Manifest) + Send + Sync + 'static) -> Self {
        Self { on_signed: Box::new(on_signed), ..self }
    }

    /// Whether any process has traces open in this store, or has left some.
    pub fn are_open_in(store: &Store) -> bool {
        !spool::paths(store).is_empty()
    }

    /// Stores a request's spans. It waits for the disk. After an error some may be stored, and none
    /// is recorded twice if the request is sent again.
    pub fn receive(&self, sender: &Sender, request: &Request) -> Result<(), Error> {
        if !self.intake.recorder().settings().enabled {
            return Ok(());
        }
        let mut spans = Vec::from_iter(request.spans());
        spans.sort_by_key(|(_, span)| (&span.trace_id, span.end_time_unix_nano));
        let results = spans.chunk_by(|(_, a), (_, b)| a.trace_id == b.trace_id).map(|spans| {
            let trace_id = const_hex::encode(&spans[0].1.trace_id);
            let header = Header { sender: sender.name().map(str::to_owned), trace_id };
            let mut table = self.table(&header);
            if table.open.get(&header).is_none_or(|trace| trace.spool.is_none()) {
                let is_agents =
                    spans.iter().any(|(_, span)| !matches!(role(span), Role::Other | Role::Chain));
                let limit = self.intake.max_open_jobs();
                if is_agents && self.spooled.load(Ordering::Relaxed) >= limit {
                    return Err(Error::TooManyTraces(limit));
                } else if !is_agents
                    && table.open.len() >= MAX_TRACES_IN_TABLE
                    && !table.open.contains_key(&header)
                {
                    return Ok(());
                }
            }
            self.with_trace(&mut table, sender, header, |trace| {
                trace.add(&self.intake, spans, &self.on_signed)
            })
        });
        // A temporary fault is reported before any other, so that the sender tries again.
        results.filter_map(Result::err).max_by_key(Error::may_pass).map_or(Ok(()), Err)
    }

    /// Takes up the traces that ended processes left open: those of [named](Sender::named) senders,
    /// or else those of local ones.
    pub fn resume(&self, of_named_senders: bool) -> Result<(), Error> {
        for path in spool::paths(self.intake.recorder().store()) {
            let Some((spool, header, notes)) = Spool::take_over(&path)? else { continue };
            let sender = match (&header.sender, of_named_senders) {
                (Some(name), true) => Sender::named(name, SOURCE),
                (None, false) => Sender::local(SOURCE),
                _ => continue,
            };
            let restore = |trace: &mut Trace| trace.restore(&self.intake, spool, notes);
            self.with_trace(&mut self.table(&header), &sender, header, restore)?;
        }
        Ok(())
    }

    /// Records the traces that have had no span for this long, and admits what they lack. One whose
    /// root has come waits only a few seconds. One that cannot be recorded is tried again later.
    pub fn close_idle(&self, idle: Duration) -> Vec<Error> {
        let mut errors = Vec::new();
        for table in &self.tables {
            lock(table).open.retain(|_, trace| {
                if trace.is_due(idle) {
                    let close = |trace: &mut Trace| trace.close(&self.intake, &self.on_signed);
                    errors.extend(self.counting(trace, close).err());
                }
                !trace.is_empty()
            });
        }
        errors
    }

    fn table(&self, header: &Header) -> MutexGuard<'_, Table> {
        lock(&self.tables[usize::from(header.digest().as_bytes()[0]) % TABLES])
    }

    fn with_trace(
        &self,
        table: &mut Table,
        sender: &Sender,
        header: Header,
        work: impl FnOnce(&mut Trace) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut trace = table.open.remove(&header).unwrap_or_else(|| {
            let digest = header.digest();
            let earlier = table.recent.take_if(|earlier| earlier.trace == digest);
            let earlier = earlier.unwrap_or_else(|| Earlier::new(digest));
            Trace::new(&self.intake, sender.clone(), header.clone(), earlier)
        });
        let result = self.counting(&mut trace, work);
        if !trace.is_empty() {
            table.open.insert(header, trace);
        } else if !trace.earlier.jobs.is_empty() {
            table.recent = Some(trace.earlier);
        }
        result
    }

    /// Keeps the count of the traces that have a spool.
    fn counting<T>(&self, trace: &mut Trace, work: impl FnOnce(&mut Trace) -> T) -> T {
        let had_spool = trace.spool.is_some();
        let result = work(trace);
        self.spooled.fetch_add(usize::from(trace.spool.is_some()), Ordering::Relaxed);
        self.spooled.fetch_sub(usize::from(had_spool), Ordering::Relaxed);
        result
    }
}
