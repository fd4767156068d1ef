//! Rows of an archive's catalogue are written back as they were read, and none breaks a search.
#![no_main]

use evidence_index::{Entry, Filter, IndexError, list_entries};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let rows = Vec::from_iter(text.lines().flat_map(serde_json::from_str::<Entry>));
    if rows.is_empty() {
        return;
    }
    for row in &rows {
        let line = serde_json::to_string(row).unwrap();
        let again: Entry = serde_json::from_str(&line).unwrap();
        assert_eq!(serde_json::to_string(&again).unwrap(), line);
    }
    let found = |filter: &Filter| {
        let (now, search) =
            ("2027-02-01T00:00:00.000Z".parse().unwrap(), |_: &_, _: &_| unreachable!());
        list_entries::<IndexError>(rows.clone(), filter, now, 1, search).unwrap().jobs.len()
    };
    let filter =
        Filter::parse([("file", "*.yaml".to_owned()), ("since", "90d".to_owned())]).unwrap();
    let all = found(&Filter::default());
    assert!((1..=rows.len()).contains(&all) && found(&filter) <= all);
});
