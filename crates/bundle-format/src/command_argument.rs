//! Which arguments of a tool call hold what the tool runs.

use evidence_canonical_json::Value;

use crate::mask;
use crate::schema::ToolCall;
use crate::words::humps;

/// Whether an argument of this name holds a command, a script or a query.
pub fn is_command_argument(name: &str) -> bool {
    #[rustfmt::skip]
    const NAMES: [&str; 13] = [
        "command", "commands", "cmd", "cmdline", "commandline", "command_line", "script", "code", "shell",
        "argv", "args", "sql", "query",
    ];
    NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// Whether a tool of this name runs whatever text it is given.
pub fn runs_commands(tool: &str) -> bool {
    #[rustfmt::skip]
    const WORDS: [&str; 11] = [
        "exec", "execute", "run", "bash", "sh", "shell", "terminal", "powershell", "python", "repl",
        "stdin",
    ];
    let mut words = humps(tool).flat_map(|hump| hump.split(|byte| !byte.is_ascii_alphabetic()));
    words.any(|word| WORDS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes())))
}

impl ToolCall<'_> {
    /// Whether its command cannot be read whole: it was clipped, or a mask may hide what ran.
    ///
    /// Older recorders and gateways do not write `obscured`. For their logs, any mask in a command
    /// counts, and so does any clipping that could have cut one.
    pub fn is_obscured(self) -> bool {
        self.obscured().unwrap_or_else(|| {
            let (args, is_clipped) = (self.args().stored(), self.args().is_clipped());
            let is_command =
                |key: Value<'_>| key.as_str().is_some_and(|key| is_command_argument(&key));
            if !is_clipped {
                return args
                    .members()
                    .any(|(key, value)| is_command(key) && value.source().contains(mask::PLAIN));
            }
            // The longest value is cut first.
            let longest = args.members().max_by_key(|(_, value)| value.source().len());
            longest.is_some_and(|(key, _)| is_command(key))
                || self.name().is_some_and(|tool| runs_commands(&tool))
        })
    }
}
