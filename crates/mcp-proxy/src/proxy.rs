//! Runs the server, and ends it and the record in time.

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use crate::platform::{self, Family, Signal};
use crate::relay::Relay;
use crate::{Connection, Ending};

/// How long a server has to obey a signal. Clients send SIGKILL two seconds after SIGTERM, and the
/// rest of that time is for signing.
const GRACE: Duration = Duration::from_millis(800);
/// How long output may still come from what a server has left running.
const LINGER: Duration = Duration::from_millis(200);

enum Event {
    Signal(Signal),
    Exited(io::Result<ExitStatus>),
    OutputEnded,
}

/// Runs `server` between a client's `input` and `output`, and gives its exit code.
///
/// This is meant to be a process's last act. It takes over the signals that end a process and passes
/// them on, it may leave threads blocked on the client, and it does not wait for the recorder's
/// sweep. When it returns, the server and its children are gone and the record is signed.
///
/// # Errors
///
/// The server could not be started. That too is recorded.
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
        Ok((_, true)) => Ending::Stopped,
        Ok((status, _)) if status.success() => Ending::Closed,
        Ok((status, _)) => Ending::Failed(format!("the server ended with {status}")),
        Err(error) => Ending::Failed(format!("the server could not be run: {error}")),
    };
    std::mem::forget(relay.connection().end(&ending));
    watched.map(|(status, _)| platform::exit_code(status))
}

/// Gives the server's status, and whether a signal asked it to end.
fn run(
    relay: &Arc<Relay<impl Write + Send + 'static>>,
    server: &mut Command,
    input: impl Read + Send + 'static,
) -> io::Result<(ExitStatus, bool)> {
    let (sender, events) = mpsc::channel();
    let signals = sender.clone();
    platform::on_signal(move |signal| drop(signals.send(Event::Signal(signal))))?;

    let (family, mut child) = Family::spawn(server.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
    let (stdin, stdout) =
        child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let stdout = family.output(stdout)?;
    let (upward, downward) = (Arc::clone(relay), Arc::clone(relay));
    // Either side may close at any time. What follows from that is the server's to decide.
    thread::Builder::new().spawn(move || upward.to_server(input, stdin))?;
    announce(&sender, move || {
        let _ = downward.to_client(stdout);
        Event::OutputEnded
    })?;
    announce(&sender, move || Event::Exited(child.wait()))?;

    let mut watch = Watch { events, signal: None, status: None, output_ended: false };
    watch.until(None, |watch| watch.status.is_some() || watch.signal.is_some());
    let signal = watch.signal;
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
    Ok((watch.status.ok_or(io::ErrorKind::TimedOut)??, signal.is_some()))
}

fn announce(to: &Sender<Event>, work: impl FnOnce() -> Event + Send + 'static) -> io::Result<()> {
    let to = to.clone();
    thread::Builder::new().spawn(move || drop(to.send(work()))).map(drop)
}

struct Watch {
    events: Receiver<Event>,
    signal: Option<Signal>,
    status: Option<io::Result<ExitStatus>>,
    output_ended: bool,
}

impl Watch {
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
                Ok(Event::OutputEnded) => self.output_ended = true,
                Err(_) => return false,
            }
        }
        true
    }
}
