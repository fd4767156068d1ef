use anyhow::{Context as _, Result};
use evidence_bundle_format::SignerInfo;
use evidence_ledger::{Ledger, Rotation};
use evidence_recorder::Signer;
use evidence_verify::{KeyId, Timestamp, TrustedKey};

use super::verifier_options::key_id;
use crate::context::{Context, Outcome};
use crate::output;

subcommands!(Key {
    Show(Show),
    Rotate(Rotate),
    Trust(Trust),
});

/// Print the signing key's id and public key; a key is made if there is none yet
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi evidence key show --json")]
pub(crate) struct Show {}

impl Show {
    fn run(self, context: &Context) -> Result<Outcome> {
        let key = SignerInfo::from(context.store_with_key()?.key()?.public_key());
        context.print(&key, || describe(&key))?;
        Ok(Outcome::Success)
    }
}

fn describe(SignerInfo { alg, key_id, public_key }: &SignerInfo) -> String {
    format!("Key id      {key_id}\nPublic key  {public_key}\nAlgorithm   {alg}")
}

/// Change to a new signing key, and keep the old one as a backup
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi evidence key rotate && kurahi evidence key trust > keys.txt")]
pub(crate) struct Rotate {}

impl Rotate {
    fn run(self, context: &Context) -> Result<Outcome> {
        let rotation = context.ledger()?.rotate_key()?;
        let Rotation { key, previous, backup, warning, .. } = &rotation;
        context.print(&rotation, || {
            format!(
                "{}\nOld key id  {}\nBackup      {}\nGive auditors the new `kurahi evidence key trust`.",
                describe(key),
                previous.key.key_id,
                backup.display(),
            )
        })?;
        warning.iter().for_each(output::warn);
        output::warn(
            "a gateway that shares the key file changes key too; restart any that is running",
        );
        Ok(Outcome::Success)
    }
}

/// Print a trust file, which lists the present key and all earlier ones for auditors
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence key trust > keys.txt
  kurahi evidence key trust --end KEYID=2027-03-01 > keys.txt

A key that has an end is trusted only for jobs with a verified timestamp from before it.")]
pub(crate) struct Trust {
    /// End a key at the start of a UTC day, or at an RFC 3339 time; may be repeated
    #[arg(long, value_name = "KEYID=DATE", value_parser = key_end)]
    end: Vec<(KeyId, Timestamp)>,
    /// End each earlier key at the time of its rotation
    #[arg(long)]
    end_retired: bool,
}

fn key_end(text: &str) -> Result<(KeyId, Timestamp)> {
    let (key, date) = text.split_once('=').context("expected KEYID=DATE")?;
    let key = key_id(key).map_err(anyhow::Error::msg)?;
    Ok((key, TrustedKey::parse_end(date)?))
}

impl Trust {
    fn run(self, context: &Context) -> Result<Outcome> {
        let mut file = Ledger::new(context.store_with_key()?).trust_file()?;
        if self.end_retired {
            file.end_retired();
        }
        self.end.into_iter().try_for_each(|(key, time)| file.end(key, time))?;
        context.print(&file, || file.to_string())?;
        Ok(Outcome::Success)
    }
}
