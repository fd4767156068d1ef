//! Runs the server, and ends it and the record in time.

use std::any::Any;
use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use std::time::{Duration, Instant};

use crate::platform::{self, Family, Signal};
use crate::relay::Relay;
use crate::{Connection, Ending};

/// How long a server has to obey a signal. Clients send SIGKILL two seconds after SIGTERM, and the
/// rest of that time is for signing.
const GRACE: Duration = Duration::from_millis(800);
/// How long output may still come from what a server has left running.
const LINGER: Duration = Duration::from_millis(200);
/// How long a server that owes no reply has to exit once its input is closed, as in the official SDKs.
const EXIT_WAIT: Duration = Duration::from_secs(2);
/// How often the replies that are still due are counted, once the client has closed its side.
const TICK: Duration = Duration::from_millis(100);

enum Event {
    /// The client has closed its side, though some of its lines may be unread.
    HungUp,
    InputEnded,
    Signal(Signal),
    Exited(io::Result<ExitStatus>),
    OutputEnded,
}

/// Runs `server` between a client's `input` and `output`, and gives its exit code.
///
/// The process should exit after this. It takes over the signals that end a process and passes them
/// on, it may leave threads blocked on the client, and it does not wait for the recorder's
/// background sweep. When it returns, the server and its children are gone and the record is
/// signed.
///
/// # Errors
///
/// The server, or a thread to serve it, could not be started. That too is recorded.
pub fn proxy(
    mut connection: Connection,
    server: &mut Command,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
) -> io::Result<u8> {
    connection.server_is(server);
    let relay = Arc::new(Relay::new(connection, output));
    let watched = run(&relay, server, input);
    let ending = match &watched {
        Ok((_, Some(ending))) => ending.clone(),
        Ok((status, _)) if status.success() => Ending::Closed,
        Ok((status, _)) => Ending::Failed(format!("the server ended with {status}")),
        Err(error) => Ending::Failed(format!("the server could not be run: {error}")),
    };
    std::mem::forget(relay.connection().end(&ending));
    watched.map(|(status, _)| evidence_store::platform::exit_code(status))
}

/// Gives the server's status, and the ending if the server did not end by itself.
fn run(
    relay: &Arc<Relay<impl Write + Send + 'static>>,
    server: &mut Command,
    mut input: impl Read + Send + 'static,
) -> io::Result<(ExitStatus, Option<Ending>)> {
    let (sender, events) = mpsc::channel();
    let signals = sender.clone();
    platform::on_signal(move |signal| drop(signals.send(Event::Signal(signal))))?;

    let (family, mut child) = Family::spawn(server.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
    let (stdin, stdout) =
        child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let stdout = family.output(stdout)?;
    let (upward, downward) = (Arc::clone(relay), Arc::clone(relay));
    announce(&sender, move || {
        let _ = downward.to_client(stdout);
        Event::OutputEnded
    })?;
    announce(&sender, move || Event::Exited(child.wait()))?;
    if (&input as &dyn Any).is::<io::Stdin>() {
        // A server that has stopped reading would keep the end of the input from being seen.
        let hangups = sender.clone();
        platform::on_hangup(move || drop(hangups.send(Event::HungUp)))?;
    }
    // This comes last, so that no call reaches a server whose reply could not be recorded.
    announce(&sender, move || {
        if upward.to_server(&mut input, stdin).is_err() {
            // The server has closed its input, which says nothing of the client.
            let _ = io::copy(&mut input, &mut io::sink());
        }
        Event::InputEnded
    })?;

    let mut watch = Watch {
        events,
        signal: None,
        status: None,
        hung_up: false,
        input_ended: false,
        output_ended: false,
    };
    watch.until(None, |watch| watch.is_ending() || watch.hung_up);
    let has_outlived = !watch.until_overdue(relay);
    let (signal, ending) = match watch.signal {
        Some(signal) => (Some(signal), Some(Ending::Stopped)),
        None => has_outlived.then_some((platform::TERMINATE, Ending::Outlived)).unzip(),
    };
    if let Some(signal) = signal {
        family.send(signal, watch.status.is_none());
        watch.until(Some(GRACE), Watch::is_over);
    } else if !watch.until(Some(LINGER), Watch::is_over) {
        family.send(platform::TERMINATE, false);
        watch.until(Some(LINGER), Watch::is_over);
    }
    family.kill(watch.status.is_none());
    // The last replies wait for a slow client, unless it has asked us to go.
    watch.until(None, |watch| watch.is_over() || watch.signal.is_some());
    watch.until(Some(LINGER), Watch::is_over);
    Ok((watch.status.ok_or(io::ErrorKind::TimedOut)??, ending))
}

fn announce(to: &Sender<Event>, work: impl FnOnce() -> Event + Send + 'static) -> io::Result<()> {
    let to = to.clone();
    platform::spawn(move || drop(to.send(work())))
}

struct Watch {
    events: Receiver<Event>,
    signal: Option<Signal>,
    status: Option<io::Result<ExitStatus>>,
    hung_up: bool,
    input_ended: bool,
    output_ended: bool,
}

impl Watch {
    fn is_ending(&self) -> bool {
        self.status.is_some() || self.signal.is_some()
    }

    /// Gives a server whose client has gone the time to reply and to exit, and says whether that was
    /// enough. Each reply starts the time anew.
    fn until_overdue(&mut self, relay: &Relay<impl Write>) -> bool {
        let (mut progress, mut since) = (None, Instant::now());
        while !self.until(Some(TICK), Self::is_ending) {
            let connection = relay.connection();
            let (answered, unanswered) = connection.replies();
            let is_idle = self.input_ended && unanswered == 0;
            if progress.replace((answered, is_idle)) != Some((answered, is_idle)) {
                since = Instant::now();
            }
            let wait = if is_idle { EXIT_WAIT } else { connection.options().reply_wait };
            if since.elapsed() >= wait {
                return false;
            }
        }
        true
    }

    fn is_over(&self) -> bool {
        self.status.is_some() && self.output_ended
    }

    /// Takes in events until `done` or for the time `limit`, and says whether it is done.
    fn until(&mut self, limit: Option<Duration>, done: impl Fn(&Self) -> bool) -> bool {
        let start = Instant::now();
        while !done(self) {
            let left = limit.map_or(Duration::MAX, |limit| limit.saturating_sub(start.elapsed()));
            match self.events.recv_timeout(left) {
                Ok(Event::Signal(signal)) => self.signal = Some(signal),
                Ok(Event::Exited(status)) => self.status = Some(status),
                Ok(Event::HungUp) => self.hung_up = true,
                Ok(Event::InputEnded) => (self.hung_up, self.input_ended) = (true, true),
                Ok(Event::OutputEnded) => self.output_ended = true,
                Err(_) => return false,
            }
        }
        true
    }
}
