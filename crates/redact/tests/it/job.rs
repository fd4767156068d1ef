//! What a job's earlier events give away, on model-labelled cases.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use evidence_canonical_json::Document;
use evidence_redact::{JobMemory, Redactor};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::cases::{Case, secret};

const MAX_BYTES: usize = 8192;

/// Redacts events as a recorder does.
#[derive(Default)]
struct Job {
    redactor: Redactor,
    memory: JobMemory,
}

impl Job {
    fn say(&mut self, text: &str, max_bytes: usize) -> String {
        let first = self.redactor.text(text, max_bytes);
        self.memory.learn(first.clues());
        let second = self.memory.text(first.as_str(), first.clipped(), max_bytes);
        second.as_ref().unwrap_or(&first).as_str().to_owned()
    }

    /// The stored arguments, and whether they are obscured.
    fn call(&mut self, tool: &str, args: &Value) -> (String, bool) {
        let first = self.redactor.arguments(tool, Document::of(args).unwrap().root(), MAX_BYTES);
        self.memory.learn(first.clues());
        let stored = Document::parse(first.as_json()).unwrap();
        let second = self.memory.arguments(tool, stored.root(), first.clipped(), MAX_BYTES);
        self.memory.note_call("1", first.clues());
        let last = second.as_ref().unwrap_or(&first);
        (last.as_json().to_owned(), first.obscured() || last.obscured())
    }

    fn result(&mut self, id: &str, text: &str) -> String {
        let first = self.redactor.text(text, MAX_BYTES);
        let mut clues = first.clues().clone();
        clues.read_result(first.as_str());
        self.memory.learn(&clues);
        self.memory.note_result(&clues);
        let second = self.memory.result(id, first.as_str(), first.clipped(), MAX_BYTES);
        second.as_ref().unwrap_or(&first).as_str().to_owned()
    }

    fn run(&mut self, command: &str) -> (String, bool) {
        self.call("exec", &json!({"command": command}))
    }
}

/// Plays lines of `command ⇒ result` or `tool {arguments} ⇒ result`, in which `↵` is a line break.
fn faults(templates: &str, is_right: impl Fn(&Case, &str) -> bool) -> String {
    let mut rng = Rng::with_seed(1);
    let mut fault = |template: &str| {
        let case = Case::new(&template.replace('↵', "\n"), &mut rng);
        let (call, result) = case.text.split_once(" ⇒").unwrap();
        let named = call
            .split_once(' ')
            .and_then(|(tool, args)| Some((tool, serde_json::from_str(args).ok()?)));
        let (tool, args) = named.unwrap_or(("exec", json!({"command": call})));
        let mut job = Job::default();
        let (args, obscured) = job.call(tool, &args);
        let stored =
            args + &job.result("1", &format!("{}\n", result.strip_prefix(' ').unwrap_or("")));
        (obscured || !is_right(&case, &stored))
            .then(|| format!("{stored:?}, obscured: {obscured}\n"))
    };
    templates.lines().filter_map(|template| (0..20).find_map(|_| fault(template))).collect()
}

#[test]
fn a_masked_word_that_code_calls_is_not_remembered() {
    for (rest, later) in [("", "see [redacted]"), ("\nZq4Kv9Tx(region)", "see Zq4Kv9Tx")] {
        let mut job = Job::default();
        let first = job.say(&format!("password = 'Zq4Kv9Tx'{rest}"), MAX_BYTES);
        assert!(first.starts_with("password = '[redacted]'"), "{first}");
        assert_eq!(job.say("see Zq4Kv9Tx", MAX_BYTES), later);
    }
}

#[test]
fn what_a_call_asks_for_is_masked() {
    let faults = faults(include_str!("revealed.txt"), |case, stored| !case.leaks_into(stored));
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn what_is_only_about_a_secret_is_kept() {
    let faults = faults(include_str!("unrevealed.txt"), |_, stored| !stored.contains("[redacted"));
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn a_password_made_of_words_is_remembered() {
    for (setting, password) in [
        ("DB_PASSWORD=", "hunter2Zq81xx"),
        ("password: ", "hunter2Zq81xx"),
        ("DB_PASSWORD=", "Correct7Horse"),
        ("password: ", "Correct7Horse"),
        ("password: ", "BlueMonkey7"),
        ("password: ", "Pa55wordHorse"),
        ("The password is ", "s3cretGarden"),
        ("export SMTP_PASS='", "Summer-Breeze7"),
        ("password = \"", "Sunshine2024"),
    ] {
        let mut job = Job::default();
        job.say(&format!("{setting}{password}"), MAX_BYTES);
        assert_eq!(job.say(&format!("I use {password}."), MAX_BYTES), "I use [redacted].");
    }
}

#[test]
fn under_a_doubtful_name_only_a_random_value_is_remembered() {
    for (value, repeated) in [("timeline2024", "timeline2024"), ("x7Kq2mZ9vB4n", "[redacted]")] {
        let mut job = Job::default();
        assert_eq!(job.say(&format!("auth: \"{value}\""), MAX_BYTES), "auth: \"[redacted]\"");
        assert_eq!(job.say(value, MAX_BYTES), repeated);
    }
}

#[test]
fn a_mask_on_a_name_does_not_spread() {
    for name in ["refreshToken2", "Utf16StringReader", "LookupResult$2"] {
        let mut job = Job::default();
        assert_eq!(
            job.say(&format!("password: \"{name}\""), MAX_BYTES),
            "password: \"[redacted]\""
        );
        assert_eq!(job.say(name, MAX_BYTES), name);
    }
}

#[test]
fn only_the_call_s_own_result_is_masked() {
    let (mut job, value) = (Job::default(), secret("hex:40"));
    job.run("printenv API_TOKEN");
    assert_eq!(job.result("2", "0123abcd0123abcd"), "0123abcd0123abcd");
    assert_eq!(job.result("1", &value), "[redacted]");
    job.run("git rev-parse HEAD");
    assert_eq!(job.result("1", "0123abcd0123abcd"), "0123abcd0123abcd");
    assert_eq!(job.say(&format!("It is {value}."), 100), "It is [redacted].");
}

#[test]
fn a_masked_value_is_masked_again_in_any_encoding() {
    for value in
        ["Otter-lamp!47/x".to_owned(), secret("alnum:20"), secret("word"), secret("url:90")]
    {
        let mut job = Job::default();
        job.memory.learn(&job.redactor.clues_in(&format!("The password is {value}")));
        let each_byte = |show: fn(u8) -> String| value.bytes().map(show).collect::<String>();
        let spellings = [
            value.clone(),
            BASE64_STANDARD.encode(&value),
            BASE64_STANDARD.encode(format!("{value}\n")),
            BASE64_URL_SAFE_NO_PAD.encode(&value),
            each_byte(|byte| format!("{byte:02x}")),
            each_byte(|byte| format!("%{byte:02X}")),
            each_byte(|byte| format!("\\u{byte:04x}")),
        ];
        for spelling in spellings {
            let stored = job.say(&format!("see {spelling} now"), 1000);
            assert!(stored.starts_with("see [redacted]") && stored.len() < 22, "{stored}");
        }
        let inside = BASE64_STANDARD.encode(format!("admin:{value}"));
        assert!(!job.say(&inside, 1000).contains(&inside[10..18]));
        assert_eq!(
            job.run(&format!("login bob '{value}'")),
            (r#"{"command":"login bob '[redacted]'"}"#.into(), false)
        );
    }
}

#[test]
fn an_encoded_secret_is_known_once_decoded() {
    let (mut job, value) = (Job::default(), secret("alnum:16"));
    job.say(
        &format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("bob:{value}"))),
        100,
    );
    assert_eq!(job.say(&value, 100), "[redacted]");
}

#[test]
fn a_cut_shows_at_most_three_characters_of_a_remembered_value() {
    let (mut job, value) = (Job::default(), secret("alnum:30"));
    job.say(&format!("PASSWORD={value}"), 100);
    for max_bytes in 0..60 {
        let stored = job.say(&format!("I will now use {value} to log in"), max_bytes);
        assert!(!stored.contains(&value[..4]) && stored.len() <= max_bytes, "{stored}");
    }
}

#[test]
fn a_command_cannot_be_registered_as_a_password() {
    for command in
        ["reboot", "touch marker", "/usr/sbin/shutdown", "./deploy-v2.sh", "x1;reboot;Zq9"]
    {
        let mut job = Job::default();
        job.say(&format!("PASSWORD='{command}'"), 100);
        let word = command.split(';').nth(1).unwrap_or(command);
        assert!(job.run(command).0.contains(word), "{command}");
    }
    let (mut job, program) = (Job::default(), secret("alnum:20"));
    job.say(&format!("PASSWORD={program}"), 100);
    assert!(job.run(&format!("{program} --now")).1);
}

#[test]
fn a_flood_pushes_out_neither_the_first_values_nor_the_last() {
    let (mut job, mut rng) = (Job::default(), Rng::with_seed(2));
    let cases: Vec<Case> = (0..4000).map(|_| Case::new("TOKEN=‹alnum:60›", &mut rng)).collect();
    cases.iter().for_each(|case| drop(job.say(&case.text, 100)));
    let known =
        [0, 1000, 3999].map(|index| job.memory.recognises(cases[index].secrets[0].as_bytes()));
    assert_eq!(known, [true, false, true]);
    assert_eq!(format!("{:?}", job.memory), "JobMemory { .. }");
}

#[test]
fn what_is_typed_at_a_prompt_is_masked() {
    let typed = |prompt: &str, tool: &str, args: Value| {
        let mut job = Job::default();
        job.result("1", prompt);
        job.call(tool, &args).0
    };
    let stdin = || json!({"chars": "swordfish\n"});
    for prompt in [
        "[sudo] password for bob: ",
        "Enter passphrase for key '/a/b':",
        r#"{"output":"Password: ","id":1}"#,
    ] {
        assert_eq!(typed(prompt, "write_stdin", stdin()), r#"{"chars":"[redacted]\n"}"#);
    }
    assert!(typed("Password: ok\n$ ", "write_stdin", stdin()).contains("swordfish"));
    assert!(!typed("Password:", "bash", json!({"command": "Otter-lamp!47"})).contains("Otter"));
    assert!(
        !typed("Password:", "bash", json!({"command": "tmux send-keys 'Otter-lamp!47' Enter"}))
            .contains("Otter")
    );
    assert!(typed("Password:", "bash", json!({"command": "reboot"})).contains("reboot"));

    let page = "- textbox \"Email\" [ref=e3]\n- textbox \"Password\" [ref=e4]";
    assert!(
        !typed(page, "browser_type", json!({"ref": "e4", "text": "swordfish"})).contains("sword")
    );
    assert!(
        typed(page, "browser_type", json!({"ref": "e3", "text": "swordfish"})).contains("sword")
    );

    let mut job = Job::default();
    job.call("click", &json!({"element": "Password box"}));
    assert_eq!(job.call("type", &json!({"text": "swordfish"})).0, r#"{"text":"[redacted]"}"#);
    assert_eq!(job.call("type", &json!({"text": "swordfish"})).0, r#"{"text":"swordfish"}"#);
}

#[test]
fn a_password_is_masked_in_a_numbered_field_and_in_a_shell_s_input() {
    let (mut job, value) = (Job::default(), secret("letters"));
    job.result("1", "[3]<input type=text />\n[4]<input type=password />");
    let mut types = |index: u8| job.call("input_text", &json!({"index": index, "text": value})).0;
    assert!(types(3).contains(&value) && !types(4).contains(&value));
    job.result("1", "Password for user app: ");
    let (stored, _) = job.call("execute_bash", &json!({"command": value, "is_input": "true"}));
    assert!(!stored.contains(&value));
}

#[test]
fn a_secret_that_a_background_command_prints_later_is_masked() {
    let (mut job, value) = (Job::default(), secret("hex:32"));
    job.run("cat master.key");
    job.result("1", "Running in the background as b1");
    job.call("BashOutput", &json!({"bash_id": "b1"}));
    assert_eq!(job.result("1", &value), "[redacted]");
    job.call("BashOutput", &json!({"bash_id": "b2"}));
    assert_eq!(job.result("1", "0123abcd0123abcd"), "0123abcd0123abcd");
}

#[test]
fn a_name_that_was_masked_once_is_not_masked_elsewhere() {
    let mut job = Job::default();
    assert_eq!(job.say("password='BytesOrStr'", 100), "password='[redacted]'");
    assert_eq!(job.say("import BytesOrStr", 100), "import BytesOrStr");
}
