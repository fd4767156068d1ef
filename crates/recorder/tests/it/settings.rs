use std::fs;

use evidence_recorder::{JobEnd, JobStart, Recorded, Recorder};

use crate::home::Home;

#[test]
fn a_mistake_is_named_at_start_up() {
    let mistakes = [
        "maxEvent: 10",
        "maxEvents: 'many'",
        "maxEvents: 0",
        "maxEvents: 1.5",
        "maxEventBytes: -1",
        "enabled: 'no'",
        "retentionDays: 0",
        "priceCatalogue: 'absent.json'",
        "priceCatalogue: 'prices.json'",
        "redactPatterns: ['(']",
    ];
    let messages = mistakes.map(|mistake| {
        let home = Home::with_settings(mistake);
        home.write("home/prices.json", r#"{"version": 1, "models": [{"provider": "p", "model": "m", "price": {"input": "3"}}]}"#);
        let error = Recorder::open(home.store.clone()).unwrap_err().to_string();
        format!("{mistake}\n  {}", error.replace(&home.store.home().display().to_string(), "HOME"))
    });
    // The list of known settings grows, and is not what this is about.
    insta::with_settings!({filters => vec![("expected one of .*", "expected one of …")]}, {
        insta::assert_snapshot!(messages.join("\n"));
    });
}

#[test]
fn settings_may_be_saved_in_any_usual_way() {
    let home = Home::new();
    home.write(
        "home/kolo.json",
        "\u{feff}// ours\r\n{\r\n  other: NaN,\r\n  \"evidence\": { maxEvents: 7e0, },\r\n}\r\n",
    );
    assert_eq!(home.recorder().settings().max_events, 7);
}

#[test]
fn switched_off_it_writes_nothing() {
    let home = Home::with_settings("enabled: false");
    let job = home.recorder().start(JobStart::new("atlas")).unwrap();
    assert_eq!(job.user_turn("hello").unwrap(), Recorded::Disabled);
    assert_eq!(job.snapshot("edit", &["Cargo.toml"]).unwrap(), Recorded::Disabled);
    assert_eq!(job.finish(JobEnd::new("succeeded")).unwrap(), None);
    assert_eq!(fs::read_dir(home.store.home()).unwrap().count(), 1);
}

#[test]
fn a_damaged_key_file_is_an_error_and_stays() {
    let home = Home::new();
    home.recorder();
    let (path, other) = (home.store.key_path(), evidence_recorder::PrivateKey::from_seed(&[7; 32]));
    let good = fs::read_to_string(&path).unwrap();
    let mut mismatched: serde_json::Value = serde_json::from_str(&good).unwrap();
    mismatched["privateKeyPem"] = other.to_pem().unwrap().into();
    for damaged in ["", &good[..good.len() / 2], &mismatched.to_string()] {
        fs::write(&path, damaged).unwrap();
        assert!(Recorder::open(home.store.clone()).unwrap_err().to_string().contains("is damaged"));
        assert_eq!(fs::read_to_string(&path).unwrap(), damaged);
    }
}

#[cfg(unix)]
#[test]
fn the_state_folder_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let home = Home::new();
    home.write("a.txt", "before");
    home.data_of(&[serde_json::json!({"type": "snapshot", "tool": "edit", "paths": ["a.txt"]})]);
    let mut pending = vec![home.store.home().to_owned()];
    while let Some(path) = pending.pop() {
        let expected = if path.is_dir() { 0o700 } else { 0o600 };
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, expected, "{path:?}");
        pending
            .extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
    }
}

#[test]
fn a_price_needs_a_currency_code() {
    for (currency, is_sound) in
        [("JPY", true), ("", false), ("usd", false), ("€", false), ("US D", false)]
    {
        let home = Home::with_settings("priceCatalogue: 'prices.json'");
        let price = format!("{{input: 1, output: 2, currency: '{currency}'}}");
        home.write(
            "home/prices.json",
            format!("{{version: 1, models: [{{provider: 'p', model: 'm', price: {price}}}]}}"),
        );
        let error = Recorder::open(home.store.clone()).err().map(|error| error.to_string());
        let is_named = error.map(|error| error.contains("models[0].price.currency"));
        assert_eq!(is_named, (!is_sound).then_some(true), "{currency}");
    }
}
