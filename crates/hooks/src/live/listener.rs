//! The recorder's end of a session's socket. It looks at the files while each hook waits.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use evidence_agents::{Agent, Moment};
use evidence_hash_chain::Digest;
use evidence_store::Store;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::agent_process;
use super::files::Files;
use super::hook::PATIENCE;
use super::session::{self, Happening, Parting};
use crate::Error;
use crate::activity::{self, Diary};

/// How often the recorder asks whether the agent is still there.
const PULSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };
/// A recorder that cannot see its agent leaves after this long without a hook.
const LONGEST_SILENCE: Duration = Duration::from_hours(12);
/// Hooks that are installed twice are given the same input twice, within this many hooks.
const REMEMBERED_INPUTS: usize = 16;

/// Records one session, whose socket is this process's standard input, until its agent has gone.
pub fn record_session(agent: &'static Agent, store: Store) {
    // A signal to the agent's process group must not reach its recorder.
    let _ = rustix::process::setsid();
    let diary = Diary { store, agent };
    listen(&diary).unwrap_or_else(|error| diary.failed(error));
}

fn listen(diary: &Diary) -> Result<(), Error> {
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let address = listener.local_addr()?;
    let socket = address.as_pathname().ok_or(io::Error::from(io::ErrorKind::InvalidInput))?;
    let lock_path = activity::folder(&diary.store).join(socket).with_extension("lock");
    let lock = fs::File::create(&lock_path)?;
    // This lock only tells `import` that the session is being recorded.
    let _ = lock.try_lock_shared();

    // A machine or a container that shuts down sends one of these.
    let is_stopped = Arc::default();
    for signal in [SIGTERM, SIGINT, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&is_stopped))?;
    }

    let (tell, happenings) = mpsc::channel();
    thread::scope(|scope| {
        // That thread reads the transcripts and stores the steps, so that no hook waits for it.
        thread::Builder::new().spawn_scoped(scope, || session::record(diary, happenings))?;
        let mut hooks = Listener {
            diary,
            files: Files::default(),
            tell,
            agent_pid: None,
            inputs: VecDeque::new(),
        };
        let ended = hooks.serve(&listener, &is_stopped);
        let _ = [socket, &lock_path].map(fs::remove_file);
        hooks.close(ended)
    })
}

struct Listener<'a> {
    diary: &'a Diary,
    files: Files,
    tell: mpsc::Sender<Happening>,
    agent_pid: Option<i32>,
    inputs: VecDeque<Digest>,
}

impl Listener<'_> {
    fn serve(&mut self, listener: &UnixListener, is_stopped: &AtomicBool) -> io::Result<Parting> {
        let mut last_hook = Instant::now();
        while !is_stopped.load(Ordering::Relaxed) {
            let mut ready = [PollFd::new(listener, PollFlags::IN)];
            if rustix::io::retry_on_intr(|| poll(&mut ready, Some(&PULSE)))? > 0 {
                let (stream, _) = listener.accept()?;
                last_hook = Instant::now();
                match self.receive(&stream) {
                    Ok(true) => return Ok(Parting::Left(stream)),
                    Ok(false) => {}
                    Err(error) => self.diary.failed(error),
                }
            } else if self.is_agent_gone(last_hook) {
                return Ok(Parting::Died);
            }
        }
        Ok(Parting::RecorderStopped)
    }

    fn is_agent_gone(&self, last_hook: Instant) -> bool {
        self.agent_pid
            .map_or(last_hook.elapsed() > LONGEST_SILENCE, |pid| !agent_process::is_alive(pid))
    }

    /// Says whether the session has ended.
    fn receive(&mut self, mut stream: &UnixStream) -> io::Result<bool> {
        let mut message = Vec::new();
        stream.set_read_timeout(Some(PATIENCE)).and_then(|()| stream.read_to_end(&mut message))?;
        let (pid, input) =
            message.split_at(message.iter().position(|byte| *byte == b'\n').unwrap_or(0));
        let pid = String::from_utf8_lossy(pid).parse().ok();
        self.agent_pid = pid.filter(|pid| *pid > 0 && agent_process::is_alive(*pid));
        let Some(hook) = self.diary.agent.hook(input) else { return Ok(false) };
        if hook.moment == Moment::SessionEnd {
            return Ok(true);
        }
        // Repeats are dropped. A prompt or an answer may really recur, but not twice in a row.
        let recent = if hook.moment.is_of_call() { REMEMBERED_INPUTS } else { 1 };
        let digest = Digest::of(input);
        if self.inputs.iter().take(recent).any(|earlier| *earlier == digest) {
            return Ok(false);
        }
        self.inputs.truncate(REMEMBERED_INPUTS);
        self.inputs.push_front(digest);
        let look = self.files.look_for(&hook, self.diary.store.home());
        // Only a panic ends the other thread early, and the store then seals its jobs.
        self.tell.send(Happening::Hook(hook.into(), look)).map(|()| false).or(Ok(true))
    }

    fn close(mut self, ended: io::Result<Parting>) -> Result<(), Error> {
        let (parting, error) = ended.map_or_else(
            |error| (Parting::RecorderStopped, Some(error)),
            |parting| (parting, None),
        );
        let _ = self.tell.send(Happening::Gone(parting, self.files.look()));
        error.map_or(Ok(()), |error| Err(error.into()))
    }
}
