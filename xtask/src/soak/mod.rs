//! Many real processes on one store, with kills, stops and jumps of the clock.

mod inspection;
mod operator;
mod rig;
mod sender;

use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;

use self::rig::Rig;
use crate::workspace;

/// Record, export, prune and archive together under faults, then look for every acknowledged step
///
/// It needs Linux and the program `faketime`.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// How long the faults go on
    #[arg(long, default_value_t = 300)]
    seconds: u64,
    /// How many recorders work at once
    #[arg(long, default_value_t = 3)]
    recorders: usize,
    /// Chooses the steps and the faults. Their timing differs from run to run
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The cargo profile of the `kurahi` under test
    #[arg(long, default_value = "dev")]
    profile: String,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let mut folder = tempfile::Builder::new().prefix("soak-").tempdir()?;
        let rig = Rig::new(workspace::kurahi(&self.profile)?, folder.path())?;
        let outcome = self.soak(&rig).and_then(|()| inspection::run(&rig));
        let problems = rig.problems();
        problems.iter().for_each(|problem| eprintln!("{problem}"));
        println!("{}", rig.counts());
        let passed = outcome.is_ok() && problems.is_empty();
        folder.disable_cleanup(!passed);
        outcome?;
        ensure!(passed, "{} problems; the store is in {}", problems.len(), folder.path().display());
        Ok(())
    }

    fn soak(&self, rig: &Rig) -> Result<()> {
        type Worker = fn(&Rig, &mut Rng) -> Result<()>;
        let mut workers: Vec<Worker> = vec![sender::record; self.recorders];
        workers.extend([operator::export, operator::retain, operator::check] as [Worker; 3]);
        workers.extend([Rig::kill_one, Rig::stop_one, Rig::move_clock] as [Worker; 3]);
        let (mut seeds, end) = (Rng::with_seed(self.seed), Duration::from_secs(self.seconds));
        let began = Instant::now();
        thread::scope(|scope| {
            let start = |work: Worker| {
                let mut random = seeds.fork();
                scope.spawn(move || {
                    while began.elapsed() < end {
                        work(rig, &mut random)?;
                    }
                    rig.is_over.store(true, Ordering::Relaxed);
                    Ok(())
                })
            };
            let threads = Vec::from_iter(workers.into_iter().map(start));
            threads.into_iter().try_for_each(|it| it.join().map_err(|_| anyhow!("a panic"))?)
        })
    }
}
