//! The commands that an operator runs while jobs are recorded.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use evidence_bundle_format::lock;
use fastrand::Rng;

use super::rig::Rig;

/// Retention may take a job at any moment, also while it is being read.
fn run_on_job(rig: &Rig, job: &str, arguments: &[&str]) -> Result<bool> {
    let ended = rig.finish(rig.start(arguments)?)?;
    if ended.code.is_some_and(|code| code != 0) && rig.store.job(job.parse()?).exists() {
        rig.complain(format!("`{}` failed: {}", arguments.join(" "), ended.text));
    }
    Ok(ended.code == Some(0))
}

/// Exports a finished job, and now and then puts it under a hold.
pub(super) fn export(rig: &Rig, random: &mut Rng) -> Result<()> {
    sleep(Duration::from_millis(random.u64(..200)));
    let is_there = |id: &str| id.parse().is_ok_and(|id| rig.store.job(id).exists());
    let promised = lock(&rig.promised);
    let finished = promised.iter().filter(|(id, job)| job.has_ended && is_there(id));
    let job = random.choice(Vec::from_iter(finished)).map(|(id, _)| id.clone());
    drop(promised);
    let Some(job) = job else { return Ok(()) };
    let out = format!("exports/{job}{}", if random.bool() { ".zip" } else { "" });
    rig.count("exports", run_on_job(rig, &job, &["export", &job, "--out", &out])?.into());
    if random.u32(..20) == 0 && run_on_job(rig, &job, &["hold", &job])? {
        lock(&rig.promised).entry(job).or_default().is_held = true;
    }
    Ok(())
}

/// Archives, and then prunes what has been archived.
pub(super) fn retain(rig: &Rig, random: &mut Rng) -> Result<()> {
    sleep(Duration::from_millis(random.u64(..1000)));
    rig.count("runs of the archiver", rig.run(&["archive"])?.into());
    let days = if random.bool() { "0" } else { "1" };
    rig.count("prunes", rig.run(&["prune", "--days", days])?.into());
    Ok(())
}

/// Nothing that befalls this store is tampering, so no check may ever fail.
pub(super) fn check(rig: &Rig, random: &mut Rng) -> Result<()> {
    sleep(Duration::from_millis(random.u64(..1000)));
    let commands: [&[&str]; 3] = [&["verify", "--all"], &["seal"], &["list"]];
    rig.run(commands[random.usize(..commands.len())]).map(drop)
}
