//! Our entries in an agent's settings.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use evidence_agents::Agent;
use evidence_store::AtPath;
use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use crate::Error;

const BYTE_ORDER_MARK: &str = "\u{feff}";
/// This ends each command, so that the agent sees neither output nor a failure, whatever happens.
const SILENCE: &str = " >/dev/null 2>&1 || true";
/// The longest that an agent should wait for a hook, in seconds. Ours give up sooner.
const TIMEOUT: u32 = 30;
/// Agents allow no more when they are stopping.
const STOPPING_TIMEOUT: u32 = 3;

/// The file in which an agent looks for hooks.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HookFile {
    /// The agent.
    pub agent: &'static Agent,
    /// The file, which need not exist.
    pub path: PathBuf,
}

/// The agent's own folder, as the environment names it.
pub(crate) fn agent_folder(agent: &Agent) -> Result<PathBuf, Error> {
    let (variable, within) = agent.home_variable;
    let moved = env::var_os(variable)
        .filter(|home| !home.is_empty())
        .map(|home| Path::new(&home).join(within));
    moved.or_else(|| Some(env::home_dir()?.join(agent.folder))).ok_or(Error::NoHome)
}

impl HookFile {
    /// The file for all of the user's work.
    pub fn of_user(agent: &'static Agent) -> Result<Self, Error> {
        Ok(Self { agent, path: agent_folder(agent)?.join(agent.hook_files[0]) })
    }

    /// The file for one project.
    pub fn of_project(agent: &'static Agent, project: &Path) -> Self {
        Self { agent, path: project.join(agent.folder).join(agent.hook_files[1]) }
    }

    /// Makes the agent run this `kurahi` with this state folder. Says whether the file has changed.
    pub fn install(&self, program: &Path, home: &Path) -> Result<bool, Error> {
        if cfg!(not(unix)) {
            return Err(Error::Unsupported);
        }
        let quoted = |path: &Path| {
            path.to_str()
                .and_then(|it| Some(shlex::try_quote(it).ok()?.into_owned()))
                .ok_or_else(|| Error::OddPath(path.to_owned()))
        };
        let command =
            format!("{}{}--home {}{SILENCE}", quoted(program)?, self.mark(), quoted(home)?);
        self.edit(|root| {
            let hooks = root.object_value_or_create().ok_or("it is not a JSON object")?;
            let hooks = hooks.object_value_or_create("hooks").ok_or("`hooks` is not an object")?;
            for (event, moment) in self.agent.hooks {
                let groups = hooks.array_value_or_create(event);
                let groups = groups.ok_or_else(|| format!("`hooks.{event}` is not a list"))?;
                // An entry that is right stays where it is, since Codex trusts a hook by its place.
                if !self.entries(&groups).iter().map(|(_, own)| own).eq([&command]) {
                    self.remove_entries(&groups);
                    let seconds = if moment.is_stopping() { STOPPING_TIMEOUT } else { TIMEOUT };
                    let timeout = f64::from(seconds * self.agent.timeout_unit);
                    let command = command.as_str();
                    let hook = json!({ "type": "command", "command": command, "timeout": timeout });
                    groups.append(json!({ "matcher": "", "hooks": [hook] }));
                }
            }
            Ok(())
        })
    }

    /// Takes our entries out. Says whether there were any.
    pub fn uninstall(&self) -> Result<bool, Error> {
        self.edit(|root| {
            let Some(member) = root.object_value().and_then(|settings| settings.get("hooks"))
            else {
                return Ok(());
            };
            let Some(hooks) = member.object_value() else { return Ok(()) };
            let mut has_emptied = false;
            for event in hooks.properties() {
                if event.array_value().is_some_and(|groups| {
                    self.remove_entries(&groups) && groups.elements().is_empty()
                }) {
                    has_emptied = true;
                    event.remove();
                }
            }
            if has_emptied && hooks.properties().is_empty() {
                member.remove();
            }
            Ok(())
        })
    }

    /// Our command in each of the agent's hooks that has one.
    pub(crate) fn commands(&self) -> Result<Vec<String>, Error> {
        let (_, root) = self.read()?;
        let hooks = root.object_value().and_then(|settings| settings.object_value("hooks"));
        let groups =
            self.agent.hooks.iter().filter_map(|(event, _)| hooks.as_ref()?.array_value(event));
        Ok(groups.filter_map(|groups| Some(self.entries(&groups).pop()?.1)).collect())
    }

    /// The words by which our commands are told from the user's own.
    fn mark(&self) -> String {
        format!(" evidence hook run {} ", self.agent.name)
    }

    fn entries(&self, groups: &CstArray) -> Vec<(CstObject, String)> {
        let lists = groups
            .elements()
            .into_iter()
            .filter_map(|group| group.as_object()?.array_value("hooks"));
        let ours = |entry: CstNode| {
            let entry = entry.as_object()?;
            let command = entry.get("command")?.value()?.as_string_lit()?.decoded_value().ok()?;
            command.contains(&self.mark()).then_some((entry, command))
        };
        lists.flat_map(|list| list.elements()).filter_map(ours).collect()
    }

    /// Removes our entries, and says whether there were any. The user's own hooks stay.
    fn remove_entries(&self, groups: &CstArray) -> bool {
        let entries = self.entries(groups);
        for (entry, _) in &entries {
            let is_alone = entry
                .parent()
                .and_then(|list| list.as_array())
                .is_some_and(|list| list.elements().len() == 1);
            let group = entry.ancestors().find_map(|node| node.as_object()).filter(|_| is_alone);
            group.unwrap_or_else(|| entry.clone()).remove();
        }
        !entries.is_empty()
    }

    fn problem(&self, problem: impl ToString) -> Error {
        Error::Settings { path: self.path.clone(), problem: problem.to_string() }
    }

    fn read(&self) -> Result<(String, CstRootNode), Error> {
        let bytes = fs::read(&self.path).if_present(&self.path)?.unwrap_or_default();
        let text = String::from_utf8(bytes).map_err(|_| self.problem("it is not UTF-8"))?;
        // No agent accepts these extensions of JSON, so hooks in such a file would never run.
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(text.trim_start_matches(BYTE_ORDER_MARK), &options);
        Ok((text, root.map_err(|error| self.problem(error))?))
    }

    fn edit(&self, change: impl FnOnce(&CstRootNode) -> Result<(), String>) -> Result<bool, Error> {
        let (old, root) = self.read()?;
        change(&root).map_err(|problem| self.problem(problem))?;
        let mark = if old.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let new = format!("{mark}{root}");
        if new == old {
            return Ok(false);
        }
        // A link, as into a repository of dotfiles, stays a link.
        let unmade_target =
            |_| self.path.read_link().map(|target| self.path.with_file_name("").join(target));
        let path =
            self.path.canonicalize().or_else(unmade_target).unwrap_or_else(|_| self.path.clone());
        let folder = path.parent().unwrap_or(&path);
        let replace = || {
            fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            if let Ok(old) = path.metadata() {
                draft.as_file().set_permissions(old.permissions())?;
            }
            draft.write_all(new.as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(&path).map_err(|error| error.error)
        };
        Ok(replace().map(|_| true).at(&path)?)
    }
}
