//! Packs: the honest kinds, and each way to cheat with one.

use anyhow::Result;
use evidence_bundle_format::audit::JobAction::{Ended, Erased, Pruned, Started};
use evidence_tlog::SignedCheckpoint;
use serde::Serialize;

use self::Change::{Entries, Files, Signed};
use super::bundle::Key;
use super::pack::Said::{HiddenPack, JanuaryPack, Of, WithoutAgent};
use super::pack::{DEPLOY, Draft, EARLY, Held, JANUARY, Job, MARCH, OTHERS, Objects, job};
use super::zip::{self, Entry};

const FORGED: Job = Job { note: "nothing was deployed", ..DEPLOY };
const UNTRACED: Job = job("untraced", "demo", "02-15");

/// The one thing that a case does.
pub(super) enum Change {
    /// The key's holder changes the draft, and signs all afresh.
    Signed(fn(&mut Draft)),
    /// Someone changes the finished files.
    Files(fn(&mut Objects)),
    /// The zip's entries are changed.
    Entries(fn(&mut Vec<Entry>)),
}

/// A pack, and its entry in `expected.json`.
#[derive(Serialize)]
pub(super) struct Case {
    #[serde(skip)]
    pub(super) name: &'static str,
    #[serde(skip)]
    change: Change,
    verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    job: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    standing: Option<&'static str>,
    trust: [String; 1],
    checkpoints: Vec<SignedCheckpoint>,
}

impl Case {
    fn job(self, job: Job) -> Self {
        Self { job: Some(job.id), ..self }
    }

    fn names(self, job: Job, standing: &'static str) -> Self {
        Self { standing: Some(standing), ..self.job(job) }
    }

    pub(super) fn build(&mut self) -> Result<Vec<u8>> {
        let mut draft = Draft::default();
        if let Signed(change) = self.change {
            change(&mut draft);
        }
        self.checkpoints =
            draft.held.iter().map(|held| draft.checkpoint(*held)).collect::<Result<_>>()?;
        let mut objects = draft.objects()?;
        if let Files(change) = self.change {
            change(&mut objects);
        }
        let mut entries =
            Vec::from_iter(objects.into_iter().map(|(name, bytes)| Entry::new(name, bytes)));
        if let Entries(change) = self.change {
            change(&mut entries);
        }
        Ok(zip::write(&entries))
    }
}

fn pass(name: &'static str, change: Change) -> Case {
    let (fault, job, standing, checkpoints) = Default::default();
    Case {
        name,
        change,
        verdict: "PASS",
        fault,
        job,
        standing,
        trust: [Key::First.id()],
        checkpoints,
    }
}

fn fail(name: &'static str, fault: &'static str, change: Change) -> Case {
    Case { verdict: "FAIL", fault: Some(fault), ..pass(name, change) }
}

fn incomplete(name: &'static str, change: Change) -> Case {
    Case { verdict: "INCOMPLETE", ..pass(name, change) }
}

fn for_demo(draft: &mut Draft) -> &mut Draft {
    draft.agent = Some("demo");
    draft.without(OTHERS)
}

/// Makes the deploy's entries those of a version that named no agent.
fn unnamed(draft: &mut Draft) -> &mut Draft {
    (draft.log[8].1, draft.log[9].1) = (WithoutAgent(DEPLOY, Started), WithoutAgent(DEPLOY, Ended));
    draft
}

/// Starts the period after `EARLY`, with a log from this entry on.
fn late(draft: &mut Draft, first: u64) {
    (draft.without(EARLY).period.0, draft.after, draft.first) = ("02-05", 6, first);
}

fn remove(objects: &mut Objects, part: &str) {
    objects.retain(|name, _| !name.contains(part));
}

fn add(objects: &mut Objects, job: Job) {
    objects.extend(job.object().ok());
}

fn edit_log(objects: &mut Objects, edit: fn(&mut Vec<String>)) {
    for (_, log) in objects.iter_mut().filter(|(name, _)| name.contains("/audit/")) {
        let mut lines =
            Vec::from_iter(String::from_utf8_lossy(log).lines().map(|it| format!("{it}\n")));
        edit(&mut lines);
        *log = lines.concat().into();
    }
}

fn copy(objects: &mut Objects, from: &str, to: &str) {
    let found = objects.iter().filter(|(name, _)| name.contains(from));
    let copies = Vec::from_iter(found.map(|(name, bytes)| (name.replace(from, to), bytes.clone())));
    objects.extend(copies);
}

#[rustfmt::skip]
pub(super) fn all() -> Vec<Case> {
    vec![
        pass("honest", Signed(|_| ())),
        pass("first-pack", Signed(|d| d.held.clear())),
        pass("one-agent", Signed(|d| _ = for_demo(d))),
        pass("one-agent-whose-job-is-unnamed", Signed(|d| _ = unnamed(for_demo(d)))),
        pass("overlapping-periods", Signed(|d| { (d.period.0, d.after, d.first) = ("01-15", 0, 1); d.bundles.push(JANUARY) })),
        pass("no-job-in-the-period", Signed(|d| { (d.period, d.after, d.through, d.held) = (("02-21", "02-28"), 10, 10, vec![Held::Honest(10)]); d.bundles.clear() })),
        pass("under-a-later-checkpoint", Signed(|d| d.held = vec![Held::Honest(12)])),
        pass("pruned", Signed(|d| d.without(EARLY).log.push(("03-02", Of(EARLY, Pruned))))).names(EARLY, "pruned"),
        pass("erased", Signed(|d| d.without(DEPLOY).log.push(("03-02", Of(DEPLOY, Erased))))).names(DEPLOY, "erased"),
        pass("pruned-and-then-erased", Signed(|d| d.without(EARLY).log.extend([("03-01", Of(EARLY, Pruned)), ("03-02", Of(EARLY, Erased))]))).names(EARLY, "erased"),
        pass("unfinished", Signed(|d| { d.without(DEPLOY).log.remove(9); d.through = 9 })).names(DEPLOY, "unfinished"),
        pass("untraced", Signed(|d| d.bundles.push(UNTRACED))).names(UNTRACED, "untraced"),
        pass("packed-again", Entries(|e| e.iter_mut().for_each(|entry| _ = entry.deflate(b"").headers(|h| h.name.splice(..0, *b"february/").for_each(drop))))),

        fail("job-taken-out", "missing", Files(|o| remove(o, "deploy.zip"))).job(DEPLOY),
        fail("job-left-out-by-the-signer", "missing", Signed(|d| _ = d.without(DEPLOY))).job(DEPLOY),
        fail("job-left-out-of-one-agents-pack", "missing", Signed(|d| _ = for_demo(d).without(DEPLOY))).job(DEPLOY),
        fail("job-left-out-by-ending-the-span-early", "missing", Signed(|d| d.without(DEPLOY).through = 8)).job(DEPLOY),
        fail("job-left-out-by-starting-the-span-late", "missing", Signed(|d| d.without(EARLY).after = 4)).job(EARLY),
        fail("job-left-out-for-its-wrong-date", "missing", Signed(|d| d.without(OTHERS).log[7].0 = "12-31")).job(OTHERS),
        fail("job-given-to-another-agent-later", "missing", Signed(|d| for_demo(d).without(DEPLOY).log.push(("03-02", Of(Job { agent: "other", ..DEPLOY }, Started))))).job(DEPLOY),
        fail("untraced-job-taken-out", "missing", Signed(|d| d.listed = Some([&d.bundles[..], &[UNTRACED]].concat()))).job(UNTRACED),
        incomplete("unnamed-job-left-out", Signed(|d| _ = unnamed(for_demo(d)).without(DEPLOY))),
        incomplete("unnamed-job-given-to-another-agent", Signed(|d| unnamed(for_demo(d)).without(DEPLOY).log.push(("03-02", Of(Job { agent: "other", ..DEPLOY }, Started))))),

        fail("job-replaced", "replaced", Files(|o| add(o, FORGED))).job(DEPLOY),
        fail("job-replaced-by-the-signer", "replaced", Signed(|d| d.without(DEPLOY).bundles.push(FORGED))).job(DEPLOY),
        fail("job-replaced-with-a-second-end", "replaced", Signed(|d| { d.without(DEPLOY).bundles.push(FORGED); d.log.push(("03-02", Of(FORGED, Ended))) })).job(DEPLOY),
        fail("job-under-anothers-name", "replaced", Files(|o| copy(o, "02-02/early", "02-20/deploy"))).job(DEPLOY),
        fail("job-there-twice", "replaced", Files(|o| copy(o, "02-20/deploy", "02-21/deploy"))).job(DEPLOY),
        fail("job-signed-by-a-stranger", "failed", Files(|o| add(o, Job { key: Key::Second, ..DEPLOY }))).job(DEPLOY),
        fail("job-cut-short", "failed", Files(|o| o.iter_mut().filter(|(name, _)| name.ends_with("deploy.zip")).for_each(|(_, zip)| zip.truncate(500)))).job(DEPLOY),

        fail("job-added", "added", Files(|o| add(o, UNTRACED))).job(UNTRACED),
        fail("job-added-from-before", "added", Signed(|d| d.bundles.push(JANUARY))).job(JANUARY),
        fail("job-added-from-after", "added", Signed(|d| d.bundles.push(MARCH))).job(MARCH),
        fail("job-added-with-a-backdated-end", "added", Signed(|d| { d.bundles.push(UNTRACED); d.log.push(("02-15", Of(UNTRACED, Ended))); d.held = vec![Held::Honest(12)] })).job(UNTRACED),
        fail("job-added-of-another-agent", "added", Signed(|d| d.agent = Some("demo"))).job(OTHERS),
        fail("job-added-that-never-ended", "added", Signed(|d| { d.log.remove(9); d.through = 9 })).job(DEPLOY),
        fail("file-added", "added", Files(|o| _ = o.insert("evidence-pack/summary.txt".into(), b"All was well.\n".into()))),
        fail("file-added-outside", "added", Files(|o| _ = o.insert("summary.txt".into(), b"All was well.\n".into()))),
        fail("jobs-added-as-another-gateway", "added", Files(|o| copy(o, "evidence-pack/", "evidence-pack/jobs/more/"))),
        fail("name-twice", "added", Entries(|e| e.extend(e.last().cloned()))),

        fail("entries-taken-out", "audit", Files(|o| { remove(o, "deploy.zip"); edit_log(o, |lines| _ = lines.drain(7..9)) })),
        fail("entry-edited", "audit", Files(|o| edit_log(o, |lines| lines[8] = lines[8].replace("demo", "other")))),
        fail("log-cut-at-its-end", "audit", Files(|o| edit_log(o, |lines| lines.truncate(5)))),
        fail("log-cut-at-its-start", "audit", Files(|o| { remove(o, "early.zip"); edit_log(o, |lines| _ = lines.drain(..3)) })),
        fail("log-taken-out", "audit", Files(|o| remove(o, "/audit/"))),
        fail("checkpoints-taken-out", "audit", Files(|o| remove(o, "/checkpoints/"))),
        fail("log-signed-by-a-stranger", "checkpoint", Signed(|d| d.signer = Key::Second)),
        fail("log-rewritten-before-your-last-pack", "checkpoint", Signed(|d| { d.without(EARLY).log.drain(2..4); d.through = 8 })),
        fail("log-rewritten-under-a-later-checkpoint", "checkpoint", Signed(|d| { d.without(DEPLOY).log.drain(8..10); (d.through, d.held) = (8, vec![Held::Honest(12)]) })),
        fail("log-begun-afresh", "checkpoint", Signed(|d| d.log[0].0 = "01-19")),

        fail("log-starts-within-the-period", "hole", Signed(|d| (d.without(EARLY).after, d.first) = (4, 5))),
        fail("log-ends-within-the-period", "hole", Signed(|d| { d.without(DEPLOY).log.truncate(8); (d.through, d.made) = (8, "02-15") })),
        fail("span-reaches-into-the-next-pack", "hole", Signed(|d| { d.through = 99; d.bundles.push(MARCH) })),
        fail("job-between-two-packs", "hole", Signed(|d| late(d, 2))).job(EARLY),
        fail("job-in-a-pack-that-nobody-saw", "hole", Signed(|d| { d.log.insert(6, ("02-04", HiddenPack(6))); late(d, 2); (d.after, d.through) = (7, 11); d.held.push(Held::Drafted(7)) })).job(EARLY),
        fail("erasure-between-two-packs", "hole", Signed(|d| { d.log.insert(2, ("01-31", Of(JANUARY, Erased))); (d.after, d.through, d.held) = (3, 11, vec![Held::Drafted(7)]) })).job(JANUARY),
        fail("entries-between-two-packs", "hole", Signed(|d| late(d, 6))),
        fail("log-starts-after-your-checkpoint", "hole", Signed(|d| { late(d, 6); d.held = vec![Held::Honest(2)] })),
        fail("last-pack-was-of-one-agent", "hole", Signed(|d| (d.log[5].1, d.held) = (JanuaryPack(Some("demo")), vec![Held::Drafted(6)]))),
    ]
}
