use anyhow::{Result, ensure};
use evidence_http::{Grant, Scope, Token, Tokens};
use serde_json::json;

use crate::context::{Context, Outcome};
use crate::output;

subcommands!(Command { Create(Create), List(List), Revoke(Revoke), });

/// Make a token and print it; it cannot be shown again
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence token create --scope record --label billing-agent
  kurahi evidence token create --scope admin --label backups
  kurahi evidence token create --scope attach --session atlas --session 'agent:*:billing'")]
pub(crate) struct Create {
    /// What the token may do: `record` only records, `attach` reads, and `admin` also exports
    #[arg(long, value_name = "record|attach|admin")]
    scope: Scope,
    /// Limit it to the sessions whose key matches this glob. A glob without `:` matches the agent
    #[arg(long, value_name = "PATTERN", value_parser = pattern)]
    session: Vec<String>,
    /// Whom or what the token is for
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
}

fn pattern(text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), "expected an agent's name or a glob over session keys");
    Ok(text.trim().to_owned())
}

impl Create {
    fn run(self, context: &Context) -> Result<Outcome> {
        let grant = Grant { scope: self.scope, sessions: self.session, label: self.label };
        let new = Tokens::of(context.store()?).create(grant)?;
        // Alone on its line, so that a script can take it with `$(…)`.
        context.print(&new, || new.token.clone())?;
        Ok(Outcome::Success)
    }
}

/// List the tokens that have not been revoked
#[derive(Debug, clap::Args)]
#[command(visible_alias = "ls", after_help = "Example:\n  kurahi evidence token list")]
pub(crate) struct List {}

impl List {
    fn run(self, context: &Context) -> Result<Outcome> {
        let tokens = Tokens::of(context.store()?).list()?;
        context.print(&json!({ "tokens": tokens }), || match tokens[..] {
            [] => "There are no tokens.".to_owned(),
            _ => output::table(
                &["ID", "SCOPE", "SESSIONS", "CREATED", "LABEL"],
                tokens.iter().map(row),
            ),
        })?;
        Ok(Outcome::Success)
    }
}

fn row(Token { id, grant, created_at, .. }: &Token) -> [String; 5] {
    let Grant { scope, sessions, label } = grant.clone();
    let sessions = if sessions.is_empty() { "(all)".to_owned() } else { sessions.join(", ") };
    [id.clone(), scope.to_string(), sessions, created_at.to_string(), label.unwrap_or_default()]
}

/// End a token at once, also in a running server and in browsers signed in with it
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  kurahi evidence token revoke 3f2a9c41d07e")]
pub(crate) struct Revoke {
    /// The id that `token list` shows, or the token itself
    id: String,
}

impl Revoke {
    fn run(self, context: &Context) -> Result<Outcome> {
        let id = Tokens::of(context.store()?).revoke(&self.id)?;
        context
            .print(&json!({ "id": id, "revoked": true }), || format!("Token {id} is revoked."))?;
        Ok(Outcome::Success)
    }
}
