//! Packs of many small jobs and of a few large ones, beside the same bundles as loose zips.

use std::fs;

use anyhow::Result;

use super::archive::export_all;
use super::harness::{Bench, compare, figure, median, race, run};
use super::inputs::Shape;

/// The number of jobs, and of events in each.
const SIZES: [(usize, usize); 4] = [(10_000, 5), (10_000, 50), (4, 5000), (4, 50_000)];

pub(crate) fn run_all(bench: &Bench) -> Result<()> {
    for (jobs, events) in SIZES {
        let (home, zips) = (bench.home()?, bench.folder()?);
        let kurahi = |arguments: &[&str]| bench.kurahi(&home, &[&["evidence"], arguments].concat());
        fs::write(home.join("job.jsonl"), Shape::Code.script(events))?;
        run(kurahi(&["record"]).args(vec!["job.jsonl"; jobs]))?;

        let what = format!("a pack of {jobs} jobs of {events} events");
        let export =
            median(1, || run(&mut kurahi(&["export", "--since", "1d", "--out", "pack.zip"])))?;
        let loose = median(1, || export_all(&evidence_store::Store::at(&home), &zips))?;
        compare(&format!("`export`, {what}"), export, "the zips alone, unsynced", loose);

        let loose = fs::read_dir(&zips)?.map(|zip| Ok(zip?.path())).collect::<Result<_>>()?;
        let [pack, loose] = race(3, &[vec![home.join("pack.zip")], loose], |targets, _| {
            let mut command = kurahi(&["verify"]);
            command.args(targets);
            Ok(command)
        })?;
        compare(&format!("`verify`, {what}"), pack, "`verify *.zip`", loose);
        let memory = bench.memory(&home, &["evidence", "verify", "pack.zip"])?;
        figure(&format!("`verify`, {what}, peak memory"), memory);
        [home, zips].iter().try_for_each(fs::remove_dir_all)?;
    }
    Ok(())
}
