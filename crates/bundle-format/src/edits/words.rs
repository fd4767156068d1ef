//! The words in which today's agents name their tools and arguments. Keys are written in lower case
//! and without `_` or `-`.

pub(super) use crate::words::{has, squeezed};

const EDITING_VERBS: &str = "write edit multiedit editor replace patch insert append prepend create \
    save overwrite modify update delete remove rm unlink touch truncate undo apply put writefile \
    editfile applypatch notebookedit createfile deletefile removefile appendfile reapply";
pub(super) const MOVING_VERBS: &str = "move rename mv movefile renamefile";
pub(super) const COPYING_VERBS: &str = "copy cp copyfile";
pub(super) const READING_VERBS: &str = "read view open cat get list ls search find grep glob stat \
    show info tree head tail preview check lint validate inspect describe fetch query scroll goto \
    exists count analyze analyse readfile hover";
pub(super) const RUNNING_VERBS: &str =
    "exec execute run bash shell terminal powershell ipython repl stdin interact";
pub(super) const SENDING_VERBS: &str = "send post comment message reply think finish review";
/// Tools that hand work to another agent.
pub(super) const DELEGATING_TOOLS: &str =
    "task agent subagent spawnagent sessionsspawn newtask delegate delegatetoagent invokeagent";
/// With `git`, these change files that they do not name.
pub(super) const GIT_VERBS: &str =
    "checkout switch reset restore revert merge rebase pull stash clean clone pick";
pub(super) const REMOVING_VERBS: &str = "delete remove rm rmdir";
pub(super) const FILE_NOUNS: &str = "file files fs filesystem editor notebook memory patch diff";
/// The `command` of such a tool is no program.
pub(super) const PLANNING_NOUNS: &str = "tracker todo planning";
pub(super) const FOLDER_NOUNS: &str = "directory directories dir folder mkdir cd";
/// The other words that may follow an editing verb in the name of a tool that edits files.
const FILLERS: &str = "text code content contents line lines block string str symbol body regex \
    cell tool based in to into at or and of by with new multi many multiple before after path range \
    existing";

/// Arguments that choose what a tool of many uses does.
pub(super) const ACTION_KEYS: &str = "command action operation op";
pub(super) const DRY_RUN_KEYS: &str = "dryrun dry preview previewonly check checkonly";
/// Arguments that hold a file's new contents, or a change to them.
pub(super) const CHANGE_KEYS: &str = "content contents filetext newstring newstr newtext newsource \
    newcontent codeedit codecontent edits replacement replacementchunks patch diff";
/// Names of the file to edit that are too loose to trust in any other tool.
pub(super) const FILE_KEYS: &str =
    "file files filename filepaths target targetnotebook pathinproject uri";
/// Arguments that name a file which any tool writes, such as a download or a screenshot.
pub(super) const OUTPUT_KEYS: &str = "filename outputpath outputfile outfile savepath downloadpath";
pub(super) const SOURCE_KEYS: &str = "src from frompath oldname";
pub(super) const DESTINATION_KEYS: &str = "dest dst to topath newname target targetpath";
/// Arguments whose items are edits of their own.
pub(super) const LIST_KEYS: &str = "edits files changes replacements operation operations file";
pub(super) const FOLDER_KEYS: &str = "workdir cwd";
/// Arguments that place a `path` on a server, and not among files.
pub(super) const ELSEWHERE_KEYS: &str = "method bucket owner endpoint commitmessage";
pub(super) const QUERY_KEYS: &str = "sql query args";
/// A tool that calls others names each under one of these, and gives its arguments under another.
pub(super) const INNER_TOOL_KEYS: &str = "tool toolname recipientname";
pub(super) const INNER_ARGUMENT_KEYS: &str = "arguments args parameters params input toolinput";
pub(super) const INNER_CALL_KEYS: &str = "toolcalls tooluses calls";

/// The lower-case words of a tool's own name, without the prefix of an MCP server.
#[derive(Default)]
pub(super) struct Name(Vec<String>);

impl Name {
    pub(super) fn of(tool: &str) -> Self {
        let own = tool.rsplit("__").next().and_then(|name| name.rsplit(['/', ':']).next());
        Self(crate::words::parts(own.unwrap_or(tool)))
    }

    pub(super) fn spaced(&self) -> String {
        self.0.join(" ")
    }

    pub(super) fn is(&self, names: &str) -> bool {
        has(names, &self.0.concat())
    }

    pub(super) fn has(&self, words: &str) -> bool {
        self.0.iter().any(|word| has(words, word))
    }

    pub(super) fn starts_with(&self, words: &str) -> bool {
        self.0.first().is_some_and(|word| has(words, word))
    }

    pub(super) fn ends_with(&self, words: &[&str]) -> bool {
        self.0.iter().rev().take(words.len()).eq(words.iter().rev())
    }

    /// `read_file` and `get_patch` read, and `search_replace` does not.
    pub(super) fn reads(&self) -> bool {
        self.has(READING_VERBS) && self.edit_verb().is_none()
    }

    /// The verb of a name such as `write_file`. In `create_issue` it is about something else.
    pub(super) fn edit_verb(&self) -> Option<&str> {
        let tail = self.0.iter().rev().take_while(|word| is_about_files(word));
        let verb = tail.filter(|word| is_verb(word)).last()?;
        // These two are nouns as well.
        (!(has("patch editor", verb) && self.has(READING_VERBS))).then_some(verb)
    }

    /// Whether it may change many files at a time, none of which it names.
    pub(super) fn changes_a_tree(&self) -> bool {
        let moves = self.has(MOVING_VERBS);
        let takes = moves || self.has(REMOVING_VERBS) || self.has(COPYING_VERBS);
        (takes && self.has(FOLDER_NOUNS))
            || (moves && self.has("symbol refactoring"))
            || (self.has("git") && self.has(GIT_VERBS))
    }

    /// `edit` and `fs_write_file` are, and `TodoWrite` is not.
    pub(super) fn is_only_about_files(&self) -> bool {
        self.has("file files patch editor") || self.0.iter().all(|word| is_about_files(word))
    }
}

fn is_verb(word: &str) -> bool {
    [EDITING_VERBS, MOVING_VERBS, COPYING_VERBS].iter().any(|verbs| has(verbs, word))
}

fn is_about_files(word: &str) -> bool {
    is_verb(word) || has(FILE_NOUNS, word) || has(FILLERS, word)
}
