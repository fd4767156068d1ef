//! An export's `REPORT.md`.

use std::collections::BTreeMap;

use evidence_bundle_format::{Manifest, layout};
use evidence_verify::{Digest, KeyId};

use crate::markdown::{Markdown, cell, code};
use crate::words::{count, duration, number};
use crate::{Account, Call, Message, Outcome, Reading, Ruling, ToolTotals};

/// Past this many, routine rows (calls that succeeded, things allowed) are counted and not listed.
const MOST_ROUTINE_ROWS: usize = 100;

/// What a report says beyond the log.
#[derive(Debug, Clone, Copy)]
pub struct ExportFacts<'a> {
    /// The manifest that was signed when the job ended.
    pub manifest: &'a Manifest,
    /// The key that signs the export.
    pub export_key: KeyId,
    /// The number of snapshot objects in the bundle.
    pub objects_included: usize,
    /// The snapshot objects that were no longer in the store.
    pub objects_missing: &'a [Digest],
    /// The snapshot objects that were left out because they hold a secret.
    pub objects_withheld: &'a [Digest],
    /// The number of entries in the audit slice.
    pub audit_entries: usize,
}

impl Account {
    /// The text of `REPORT.md`, for an account that has observed the whole log.
    pub fn report(&self, export: &ExportFacts<'_>) -> String {
        let mut report = Report { account: self, export, page: Markdown::default() };
        report.overview();
        report.asked();
        report.done();
        report.files();
        report.tools();
        report.decisions();
        report.cost();
        report.how_to_verify();
        report.page.finish()
    }
}

struct Report<'a> {
    account: &'a Account,
    export: &'a ExportFacts<'a>,
    page: Markdown,
}

impl Report<'_> {
    fn overview(&mut self) {
        let job = self.export.manifest.job_id.as_str();
        self.page.block(format!("# Evidence report: job {}", code(job)));
        let facts = self.account.facts().into_iter().map(|(name, text)| (name, cell(&text)));
        let rows = facts.chain(self.account.figures()).map(|(name, text)| [name.to_owned(), text]);
        self.page.table(["At a glance", ""], rows);
        if let Some(gaps) = self.account.gaps() {
            self.page.block(format!("> **The record is incomplete.** {gaps}"));
        }
    }

    fn asked(&mut self) {
        let Account { summary, prompt, follow_ups, .. } = self.account;
        self.page.block("## What was asked");
        let digest = summary.prompt_digest.map(|digest| format!("`{digest}`"));
        let length = count(summary.prompt_chars.unwrap_or(0), "character");
        match (prompt, digest) {
            (Some(prompt), _) => self.message("The prompt", prompt),
            (None, Some(digest)) if summary.prompt_chars != Some(0) => self.page.block(format!(
                "The prompt ({length}) was recorded only as its SHA-256 digest, {digest}. Whoever \
                 has its text can match it with `kurahi evidence confirm`."
            )),
            _ => self.page.block("No prompt was recorded."),
        }
        let shown = follow_ups.len().min(MOST_ROUTINE_ROWS);
        for message in &follow_ups[..shown] {
            self.message(&format!("The user, at step {}", message.step), message);
        }
        let others = summary.tally.user_turns.saturating_sub(shown as u64);
        if others > 0 {
            let form = if shown == 0 { ", as digests only" } else { "" };
            let others = count(others, "more message");
            self.page.block(format!("The log has {others} from the user{form}."));
        }
    }

    fn message(&mut self, title: &str, message: &Message) {
        self.page.block(format!("{title}{}:", if message.clipped { " (clipped)" } else { "" }));
        self.page.quote(&message.text);
    }

    fn done(&mut self) {
        let (Account { summary, last_reply, .. }, end) = (self.account, self.account.end());
        self.page.block("## What was done");
        self.page.block(format!("The job had {}.", summary.tally.activity()));
        for (title, text) in [
            ("The job ended with this error:", summary.error.clone()),
            (
                "The job's own summary:",
                end.and_then(|end| end.summary()).filter(|it| !it.is_empty()),
            ),
        ] {
            if let Some(text) = text {
                self.page.block(title);
                self.page.quote(&text);
            }
        }
        if let Some(reply) = last_reply {
            self.message(&format!("The model's last words, at step {}", reply.step), reply);
        }
        let outputs = end.iter().flat_map(|end| end.outputs()).map(|(name, output)| {
            let digest =
                output.sha256().map_or("the file was missing".into(), |it| format!("`{it}`"));
            let size = output.size().map(number).unwrap_or_default();
            [cell(&name), cell(&output.path().unwrap_or_default()), size, digest]
        });
        self.page.table(["Declared output", "Path", "Bytes:", "SHA-256"], outputs);
    }

    fn files(&mut self) {
        let (account, export) = (self.account, self.export);
        self.page.block("## Files changed");
        self.page.block(account.files_caveat());
        let withheld = export.objects_withheld.iter().map(|hash| (hash, " (**withheld**)"));
        let missing = export.objects_missing.iter().map(|hash| (hash, " (**missing**)"));
        let absent: BTreeMap<_, _> = missing.chain(withheld).collect();
        let note = |reading: Option<&Reading>| {
            let hash = reading.and_then(|reading| reading.file.hash);
            hash.and_then(|hash| absent.get(&hash).copied()).unwrap_or_default()
        };
        let rows = account.files().iter().map(|(path, file)| {
            let (before, after) =
                (file.before() + note(file.earlier()), file.after() + note(file.later()));
            [
                cell(path),
                file.step.to_string(),
                file.status().name().into(),
                file.edits(),
                before,
                after,
            ]
        });
        self.page.table(["File", "First step:", "Changed", "Edits", "Before", "After"], rows);
        if export.objects_included > 0 {
            let objects = count(export.objects_included as u64, "snapshot");
            self.page.block(format!("This bundle has {objects} under `snapshots/objects/`."));
        }
        for (objects, why) in [
            (export.objects_withheld, "**Withheld** from this bundle for holding a secret"),
            (export.objects_missing, "**Missing** from the store at the time of the export"),
        ] {
            if !objects.is_empty() {
                let snapshots = count(objects.len() as u64, "snapshot");
                self.page.block(format!("{why}: {snapshots}, known by SHA-256 alone."));
                let items: Vec<_> = objects.iter().map(|hash| format!("- `{hash}`")).collect();
                self.page.block(items.join("\n"));
            }
        }
    }

    fn tools(&mut self) {
        let calls = &self.account.calls;
        self.page.block("## Tools run");
        if calls.is_empty() {
            return self.page.block("No tool call was recorded.");
        }
        let totals = ToolTotals::of(calls);
        if totals.len() < calls.len() {
            let rows = totals.iter().map(|tool| {
                let [calls, failed, unknown, time] = tool.figures();
                [cell(tool.name), calls, failed, unknown, time]
            });
            self.page.table(["Tool", "Calls:", "Failed:", "Outcome unknown:", "Time:"], rows);
        }
        let notable = |call: &Call| call.outcome != Outcome::Succeeded;
        let rows = self.listed(calls, notable, "call", "succeeded").map(|call| {
            let outcome = match call.outcome {
                Outcome::Succeeded => call.outcome.name().to_owned(),
                other => {
                    format!("**{}** {}", other.name(), cell(call.error.as_deref().unwrap_or("")))
                }
            };
            let time = call.duration_ms.map(duration).unwrap_or_default();
            [call.step.to_string(), cell(&call.name), cell(&call.gist), outcome.trim().into(), time]
        });
        self.page.table(["Step:", "Tool", "Arguments", "Outcome", "Time:"], rows);
    }

    fn decisions(&mut self) {
        let Account { decisions, summary, .. } = self.account;
        self.page.block("## Policy decisions");
        if decisions.is_empty() {
            self.page.block("No permission, approval or loop stop was recorded.");
        }
        let rows =
            self.listed(decisions, Ruling::is_notable, "decision", "allowed something").map(|it| {
                let answer =
                    if it.is_notable() { format!("**{}**", it.answer) } else { it.answer.into() };
                [
                    it.step.to_string(),
                    it.source.into(),
                    answer,
                    cell(&it.subject),
                    cell(&it.grounds),
                ]
            });
        self.page.table(["Step:", "Kind", "Decision", "About", "Grounds"], rows);
        self.page.block(format!(
            "Entries of the audit log in `{}`: {}. Linked from this job's log: {}.",
            layout::AUDIT_SLICE,
            number(self.export.audit_entries as u64),
            number(summary.audit_seqs.len() as u64),
        ));
    }

    /// All of a short list, and the notable items of a long one with a note on the rest.
    fn listed<'a, T>(
        &mut self,
        items: &'a [T],
        notable: fn(&T) -> bool,
        noun: &str,
        routine: &str,
    ) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let left_out = items.iter().filter(|item| !notable(item)).count();
        let all = left_out <= MOST_ROUTINE_ROWS;
        if !all {
            self.page.block(format!(
                "The {} that {routine} are not listed here. `kurahi evidence view` shows them all.",
                count(left_out as u64, noun)
            ));
        }
        items.iter().filter(move |item| all || notable(item))
    }

    fn cost(&mut self) {
        let summary = &self.account.summary;
        let Some(tokens) = summary.tally.tokens() else { return };
        self.page.block("## Tokens and cost");
        self.page.block(format!("Tokens: {tokens}."));
        let rows = summary.cost.rows().map(|[model, input, output, read, write, cost]| {
            [cell(&model), input, output, read, write, cell(&cost)]
        });
        self.page
            .table(["Model", "Input:", "Output:", "Cache read:", "Cache write:", "Cost:"], rows);
        let source = self.account.end().and_then(|end| end.cost()?.source());
        let source = source.map(|name| format!(" from {}", code(&name))).unwrap_or_default();
        let cost = code(&summary.cost_in_words());
        self.page.block(format!("Cost, at the prices of the day{source}: {cost}."));
    }

    fn how_to_verify(&mut self) {
        let ExportFacts { manifest, export_key, .. } = *self.export;
        let job_key = manifest.recorded.as_ref().map_or(&manifest.signer, |it| &it.signer).key_id;
        self.page.block("## How to verify");
        self.page.block(
            "This report proves nothing by itself. Get the operator's key id from somewhere other \
             than this bundle, and run:",
        );
        self.page.quote("kurahi evidence verify BUNDLE --trust-key KEYID");
        let rows = [
            ("Last hash of the log", manifest.events.root.to_string()),
            ("Key that signed when the job ended", job_key.to_string()),
            ("Key that signed this export", export_key.to_string()),
        ];
        let rows = rows.map(|(name, value)| [name.to_owned(), code(&value)]);
        self.page.table(["This bundle claims", ""], rows);
        self.page.block(
            "Each line of `events.jsonl` holds the hash of the line before. `manifest.json` lists \
             the last hash and the SHA-256 of every other file, this one included, and is signed \
             with Ed25519. A PASS shows that nothing has changed since the signing. It does not \
             show that everything was recorded, and whoever holds the key can sign another log.",
        );
    }
}
