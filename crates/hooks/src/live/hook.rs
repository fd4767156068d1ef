//! A hook's end of the session's socket.
//!
//! A hook sends the agent's process id, a newline and its input. It then waits until the recorder
//! closes the connection, which it does once it has looked at the files.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use evidence_agents::{Agent, Moment};
use evidence_store::Store;

use super::agent_process;
use crate::Error;
use crate::activity::{self, Diary};

/// The longest that a hook keeps its agent waiting.
pub(super) const PATIENCE: Duration = Duration::from_secs(8);
/// An agent that is stopping allows less.
const STOPPING_PATIENCE: Duration = Duration::from_secs(1);
/// The recorder gets only the variables that start so, since the agent's API key is among the rest.
const KEPT_VARIABLES: &str =
    "PATH HOME XDG_CONFIG_HOME TMPDIR SSL_CERT_ HTTP_PROXY HTTPS_PROXY NO_PROXY";

/// Passes a hook's input to its session's recorder. If there is none, it starts `recorder`, which
/// must call [`record_session`](crate::record_session). This changes the working folder. A failure
/// is noted for `hook status`.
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
        let json: serde_json::Value = serde_json::from_slice(input).unwrap_or_default();
        let problem = Error::NotStored("a hook's input was not understood".into());
        // A hook of a kind that we do not install is no problem.
        return json["session_id"].is_string().then_some(()).ok_or(problem);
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
        // A session's end starts a recorder only if a killed one has left its socket, and a job to sign.
        Err(_) if hook.moment == Moment::SessionEnd && !fs::exists(&name)? => return Ok(()),
        stream => stream.or_else(|_| start(store, &name, recorder))?,
    };
    let patience = if hook.moment.is_stopping() { STOPPING_PATIENCE } else { PATIENCE };
    stream.set_write_timeout(Some(patience)).and(stream.set_read_timeout(Some(patience)))?;
    let pid = agent_process::find(agent).unwrap_or(0);
    stream.write_all(&[format!("{pid}\n").as_bytes(), input].concat())?;
    stream.shutdown(Shutdown::Write)?;
    if stream.read(&mut [0]).is_err() && !hook.moment.is_stopping() {
        return Err(Error::NotStored("the recorder did not answer a hook in time".into()));
    }
    Ok(())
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
        KEPT_VARIABLES.split(' ').any(|start| name.to_ascii_uppercase().starts_with(start))
    };
    let kept = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept));
    recorder.env_clear().envs(kept);
    recorder.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(stream)
}
