//! Listing an archive, with a whole catalogue and without one.

use std::fs;

use evidence_index::{Filter, Listing};
use evidence_recorder::{JobEnd, Store, ToolCall};

use crate::site::{Site, flip_a_byte, record, start};

fn list(site: &Site, place: &str, pairs: &[(&str, &str)]) -> Listing {
    site.archive(place).list_jobs(&Filter::parse(pairs.to_vec()).unwrap(), |_, _| {}).unwrap()
}

fn ids(listing: &Listing) -> String {
    Vec::from_iter(listing.jobs.iter().map(|job| job.job_id.as_str())).join(" ")
}

fn rows(site: &Site) -> Vec<String> {
    let files = site.objects("catalogue/").into_iter().map(|it| fs::read_to_string(it).unwrap());
    let mut rows = Vec::from_iter(files.collect::<String>().lines().map(String::from));
    rows.sort();
    rows
}

fn with_a_call(ids: &[&str]) -> Site {
    let site = Site::with_jobs(ids);
    let job = start(&site.store, "calls");
    let args = serde_json::json!({"path": "billing/config.yaml", "note": "Grüße"});
    job.tool_call(ToolCall::new("1", "read", &args)).unwrap();
    job.finish(JobEnd::new("failed")).unwrap();
    assert!(site.upload().ok);
    site
}

#[test]
fn an_archive_is_searched_without_reading_its_bundles() {
    let site = with_a_call(&["a"]);
    let found = list(&site, "archive", &[("text", "GRÜSSE")]);
    assert_eq!((ids(&found), found.jobs[0].matches[0].step), ("calls".into(), 2));

    site.objects(".zip").iter().for_each(|bundle| flip_a_byte(bundle));
    let day = site.bundle("a").parent().unwrap().display().to_string();
    for place in ["archive", &day] {
        let found = list(&site, place, &[("file", "config.yaml"), ("status", "failed")]);
        assert_eq!(ids(&found), "calls");
        assert_eq!(found.jobs[0].url, Some(format!("file://{}", site.bundle("calls").display())));
        assert!(matches!(&found.notes[..], [note] if note.contains("not evidence")));
    }
    assert!(!site.check().ok);
}

#[test]
fn each_bundle_gets_one_row_whatever_is_lost() {
    let site = Site::archived(&["a", "b"]);
    record(&site.store, &["c"]);
    site.upload();
    let whole = rows(&site);
    assert_eq!((whole.len(), site.objects("catalogue/").len()), (3, 2));

    let state = fs::read_dir(site.store.state_path("")).unwrap().map(|it| it.unwrap().path());
    state
        .filter(|it| it.to_string_lossy().contains("catalogue-"))
        .for_each(|it| fs::remove_file(it).unwrap());
    site.upload();
    assert_eq!(rows(&site), whole);

    // As in an archive of an earlier version, whose jobs have been pruned since.
    site.objects("catalogue/").into_iter().for_each(|file| fs::remove_file(file).unwrap());
    site.store.jobs().unwrap().iter().for_each(|job| fs::remove_dir_all(job.folder()).unwrap());
    assert!(site.upload().warnings.is_empty());
    assert_eq!(rows(&site), whole);
}

#[test]
fn the_bundles_say_which_jobs_there_are() {
    let site = with_a_call(&["a", "b"]);
    let other = Store::at(site.path("other"));
    record(&other, &["a"]);
    site.upload_from(&other, "archive");
    let whole = list(&site, "archive", &[]).jobs;
    assert_eq!(whole.len(), 4);

    for file in site.objects("catalogue/") {
        let kept =
            fs::read_to_string(&file).unwrap().lines().skip(1).collect::<Vec<_>>().join("\n");
        fs::write(file, format!("not a row\n{kept}")).unwrap();
    }
    assert!(site.check().ok);
    let mixed = list(&site, "archive", &[]);
    assert_eq!(mixed.jobs, whole);
    assert!(mixed.notes[0].contains("lacks 2 jobs"));

    fs::remove_file(site.bundle("calls")).unwrap();
    fs::write(site.bundle("b"), "not a zip").unwrap();
    let listing = list(&site, "archive", &[("status", "damaged")]);
    assert_eq!(ids(&listing), "b");
    assert!(listing.notes.iter().any(|note| note.contains("1 job with no bundle")));
}

#[test]
fn a_catalogue_that_cannot_be_written_fails_no_run() {
    let site = Site::archived(&["a"]);
    let folder = site.objects("catalogue/")[0].parent().unwrap().to_owned();
    fs::remove_dir_all(&folder).unwrap();
    fs::write(&folder, "in the way").unwrap();
    record(&site.store, &["b"]);
    let report = site.upload();
    assert!(report.ok && report.warnings[0].contains("catalogue"));
    assert_eq!(ids(&list(&site, "archive", &[])), "a b");
}

#[test]
fn a_row_that_names_another_job_is_not_believed() {
    let site = Site::archived(&["a"]);
    let file = &site.objects("catalogue/")[0];
    let row = fs::read_to_string(file).unwrap();
    fs::write(file, row.replace(r#""jobId":"a""#, r#""jobId":"b""#)).unwrap();
    assert_eq!(ids(&list(&site, "archive", &[])), "a");
}

#[test]
fn a_search_for_text_names_a_bundle_that_fails() {
    let site = with_a_call(&["a"]);
    flip_a_byte(&site.bundle("calls"));
    let notes = list(&site, "archive", &[("text", "Grüße")]).notes;
    assert!(notes.iter().any(|it| it.contains("1 bundle could not") && it.contains("calls.zip")));
}
