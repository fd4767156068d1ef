//! Both ends of a session's socket.
//!
//! A hook sends the agent's process id, a newline and its input. It then waits until the recorder
//! closes the connection, which is once the files have been looked at.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use evidence_agents::{Agent, Moment};
use evidence_hash_chain::Digest;
use evidence_store::Store;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::agent_process;
use super::files::Files;
use super::session::{self, Happening, Parting};
use crate::Error;
use crate::activity::{self, Diary};

/// The longest that a hook keeps its agent waiting.
const PATIENCE: Duration = Duration::from_secs(8);
/// An agent that is leaving allows less.
const LAST_PATIENCE: Duration = Duration::from_secs(1);
/// How often the recorder asks whether the agent is still there.
const PULSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };
/// A recorder that cannot see its agent leaves after this long without a hook.
const LONGEST_SILENCE: Duration = Duration::from_hours(12);
/// Hooks that are installed twice are given the same input twice, within this many hooks.
const REMEMBERED_INPUTS: usize = 16;
/// The recorder needs no more of the agent's environment, which has its API key.
const KEPT_VARIABLES: [&str; 8] = [
    "PATH",
    "HOME",
    "XDG_CONFIG_HOME",
    "TMPDIR",
    "SSL_CERT_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
];

/// Passes a hook's input to its session's recorder. If there is none, it starts `recorder`, which
/// must call [`record_session`]. It changes the working folder. A failure is left for `hook status`.
pub fn pass_on(agent: &'static Agent, store: &Store, input: &[u8], recorder: Command) {
    if let Err(error) = try_to_pass_on(agent, store, input, recorder) {
        Diary { store: store.clone(), agent }.failed(error);
    }
}

fn try_to_pass_on(
    agent: &Agent,
    store: &Store,
    input: &[u8],
    recorder: Command,
) -> Result<(), Error> {
    let Some(hook) = agent.hook(input) else {
        let is_another_hook = serde_json::from_slice::<serde_json::Value>(input)
            .is_ok_and(|it| it["session_id"].is_string());
        return if is_another_hook {
            Ok(())
        } else {
            Err(Error::NotStored("a hook's input was not understood".into()))
        };
    };
    // A socket's path must be short, so it is given from its folder.
    let (folder, name) = (activity::folder(store), activity::session_name(agent, &hook.session));
    if env::set_current_dir(&folder).is_err() {
        if store.settings().is_ok_and(|settings| !settings.enabled) {
            return Ok(());
        }
        store.disk().make_folder(&folder)?;
        env::set_current_dir(&folder)?;
    }
    let mut stream = match UnixStream::connect(&name) {
        // A socket that is left means a killed recorder, whose job the next one signs.
        Err(_) if hook.moment == Moment::SessionEnd && !fs::exists(&name)? => return Ok(()),
        stream => stream.or_else(|_| start(store, &name, recorder))?,
    };
    let patience = if matches!(hook.moment, Moment::SessionEnd | Moment::Interrupt) {
        LAST_PATIENCE
    } else {
        PATIENCE
    };
    stream.set_write_timeout(Some(patience)).and(stream.set_read_timeout(Some(patience)))?;
    stream.write_all(
        &[format!("{}\n", agent_process::find(agent).unwrap_or(0)).as_bytes(), input].concat(),
    )?;
    stream.shutdown(Shutdown::Write)?;
    match stream.read(&mut [0]) {
        Err(_) if patience == PATIENCE => {
            Err(Error::NotStored("the recorder did not answer a hook in time".into()))
        }
        _ => Ok(()),
    }
}

/// The socket is made here and handed over, so that nobody waits for the recorder to start.
fn start(store: &Store, name: &str, mut recorder: Command) -> Result<UnixStream, Error> {
    let _one_at_a_time = store.disk().lock(&activity::folder(store).join("starting.lock"))?;
    if let Ok(stream) = UnixStream::connect(name) {
        return Ok(stream);
    }
    // A recorder that was killed has left its socket.
    let _ = fs::remove_file(name);
    let (listener, stream) = (UnixListener::bind(name)?, UnixStream::connect(name)?);
    let is_kept = |name: &str| {
        KEPT_VARIABLES.iter().any(|start| name.to_ascii_uppercase().starts_with(start))
    };
    recorder
        .env_clear()
        .envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept)));
    recorder.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(stream)
}

/// Records one session, whose socket is this process's standard input, until its agent has gone.
pub fn record_session(agent: &'static Agent, store: Store) {
    // A signal to the agent's process group must not reach its recorder.
    let _ = rustix::process::setsid();
    let diary = Diary { store, agent };
    listen(&diary).unwrap_or_else(|error| diary.failed(error));
}

fn listen(diary: &Diary) -> Result<(), Error> {
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let socket = listener
        .local_addr()?
        .as_pathname()
        .ok_or(io::Error::from(io::ErrorKind::InvalidInput))?
        .to_owned();
    let lock_path = activity::folder(&diary.store).join(&socket).with_extension("lock");
    let lock = fs::File::create(&lock_path)?;
    // It only tells `import` that the session is being recorded.
    let _ = lock.try_lock_shared();

    // A machine or a container that shuts down sends one of these.
    let is_stopped = Arc::default();
    for signal in [SIGTERM, SIGINT, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&is_stopped))?;
    }

    let (tell, happenings) = mpsc::channel();
    thread::scope(|scope| {
        // Transcripts, the disk and the network are that thread's, so no hook waits for them.
        thread::Builder::new().spawn_scoped(scope, || session::record(diary, happenings))?;
        let mut door =
            Door { diary, files: Files::default(), tell, agent_pid: None, inputs: VecDeque::new() };
        let ended = door.serve(&listener, &is_stopped);
        let _ = [&socket, &lock_path].map(fs::remove_file);
        door.close(ended)
    })
}

struct Door<'a> {
    diary: &'a Diary,
    files: Files,
    tell: mpsc::Sender<Happening>,
    agent_pid: Option<i32>,
    inputs: VecDeque<Digest>,
}

impl Door<'_> {
    fn serve(&mut self, listener: &UnixListener, is_stopped: &AtomicBool) -> io::Result<Parting> {
        let mut last_hook = Instant::now();
        while !is_stopped.load(Ordering::Relaxed) {
            if rustix::io::retry_on_intr(|| {
                poll(&mut [PollFd::new(listener, PollFlags::IN)], Some(&PULSE))
            })? > 0
            {
                let (stream, _) = listener.accept()?;
                last_hook = Instant::now();
                if self
                    .receive(&stream)
                    .inspect_err(|error| self.diary.failed(error))
                    .is_ok_and(|is_last| is_last)
                {
                    return Ok(Parting::Left(stream));
                }
            } else if self
                .agent_pid
                .map_or(last_hook.elapsed() > LONGEST_SILENCE, |pid| !agent_process::is_alive(pid))
            {
                return Ok(Parting::Died);
            }
        }
        Ok(Parting::RecorderStopped)
    }

    /// Says whether the session has ended.
    fn receive(&mut self, mut stream: &UnixStream) -> io::Result<bool> {
        let mut message = Vec::new();
        stream.set_read_timeout(Some(PATIENCE)).and_then(|()| stream.read_to_end(&mut message))?;
        let (pid, input) =
            message.split_at(message.iter().position(|byte| *byte == b'\n').unwrap_or(0));
        self.agent_pid = String::from_utf8_lossy(pid)
            .parse()
            .ok()
            .filter(|pid| *pid > 0 && agent_process::is_alive(*pid));
        let Some(hook) = self.diary.agent.hook(input) else { return Ok(false) };
        if hook.moment == Moment::SessionEnd {
            return Ok(true);
        }
        // A prompt or an answer can rightly come again, though not with nothing in between.
        let is_call = matches!(hook.moment, Moment::BeforeCall | Moment::AfterCall);
        let recent = if is_call { REMEMBERED_INPUTS } else { 1 };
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
