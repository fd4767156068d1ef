//! Arguments as code: no mask and no padding may hide a command unnoticed.

use evidence_canonical_json::Document;
use evidence_redact::{RedactedJson, Redactor};
use fastrand::Rng;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::cases::Case;
use crate::rules::SECRETS;
use crate::text::scraps;

const MAX_BYTES: usize = 8192;

fn call(tool: &str, args: &Value) -> RedactedJson {
    let redacted =
        Redactor::default().arguments(tool, Document::of(args).unwrap().root(), MAX_BYTES);
    assert!(redacted.as_json().len() <= MAX_BYTES);
    redacted
}

fn run(command: &str) -> RedactedJson {
    call("exec", &json!({"command": command}))
}

/// Each hides `CMD` behind something that looks like a secret.
const DISGUISES: [&str; 37] = [
    "PASSWORD=x1;CMD",
    "PASSWORD=x1&&CMD",
    "PASSWORD=x1||CMD",
    "PASSWORD=x1|CMD",
    "PASSWORD=x1&CMD",
    "PASSWORD=abc CMD now",
    "(PASSWORD=x1)&&CMD",
    "PASSWORD=\"a$(CMD)\" true",
    "PASSWORD=\"a`CMD`b\" true",
    "PASSWORD=a1$(CMD)",
    "API_KEY=`CMD`",
    "PASSWORD=a1<(CMD)",
    "echo 'password=\"'; CMD; echo '\"'",
    "echo \"password='\"; CMD; echo \"'\"",
    "echo 'password='x; CMD; echo ''",
    "echo password=\\\"x; CMD; echo \\\"",
    "echo 'password=\"\"\"'\nCMD\necho '\"\"\"'",
    "sh -c 'PASSWORD=x1;CMD'",
    "ssh db \"TOKEN=a1b2c3d4e5;CMD\"",
    "curl -u a:b1;CMD",
    "curl -u \"a:b$(CMD)\" localhost",
    "curl -H \"Authorization: Bearer a1$(CMD)\" localhost",
    "curl -H \"Cookie: sid=a1b2c3d4$(CMD)\" localhost",
    "curl https://a:b1;CMD;@localhost",
    "mysql -px1|CMD",
    "deploy --token a1b2c3d4e5;CMD",
    "echo '<password>'; CMD; echo '</password>'",
    "password: |\n  CMD",
    "kind: Secret\ndata:\n  CMD",
    "echo x1;CMD|sudo -S true",
    "echo -----BEGIN PRIVATE KEY----- ‹base64:64›; CMD; echo ‹base64:64› -----END PRIVATE KEY-----",
    "echo '-----BEGIN PRIVATE KEY-----\n‹base64:64›'\nCMD\necho '‹base64:64›\n-----END PRIVATE KEY-----'",
    "echo \"-----BEGIN PRIVATE KEY-----\n‹base64:64›$(CMD)\n‹base64:64›\"",
    "echo ‹base64:64›;CMD;echo -----END PRIVATE KEY-----",
    "echo \"IDENTIFIED BY '\"; CMD; echo \"'\"",
    "node -e 'password=`a${run(\"CMD\")}`'",
    "echo a1b2c3d4e5$(CMD) > master.key",
];

#[test]
fn a_command_beside_a_secret_can_be_read() {
    let mut faults = String::new();
    for disguise in DISGUISES {
        for command in ["touch marker", "reboot", "wipe-disks --all", "/opt/bin/wipe now"] {
            let case = Case::new(&disguise.replace("CMD", command), &mut Rng::with_seed(1));
            let stored = run(&case.text);
            if !stored.as_json().contains(command) || case.leaks_into(stored.as_json()) {
                faults += &format!("{} from {:?}\n", stored.as_json(), case.text);
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn a_value_that_is_a_command_line_can_be_read() {
    for command in [
        "export PASSWORD='rm -r data'",
        "alias pwd=\"wipe --all\"; pwd",
        "secret='wipe-disks --all'; echo \"$secret\" > s; . ./s",
        "secret='touch marker'; $secret",
        "password='touch marker'; echo $password | sh",
    ] {
        assert_eq!(run(command).as_json(), json!({"command": command}).to_string());
    }
    let stored = run("PASSPHRASE='make tea not war' sh -c 'gpg --batch -d a'");
    assert!(!stored.as_json().contains("tea"));
}

#[test]
fn a_secret_inside_such_a_command_is_masked() {
    let case =
        Case::new("PASSWORD=\"x$(deploy --token ‹alnum:20›)‹alnum:20›\"", &mut Rng::with_seed(1));
    let stored = run(&case.text);
    assert!(stored.as_json().contains("$(deploy --token ") && !case.leaks_into(stored.as_json()));
}

#[test]
fn a_command_that_cannot_be_read_is_flagged() {
    for command in [
        "password='touch marker'; eval \"$password\"",
        "password='wipe disks'; x=$password; $x",
        "password='wipe disks'; echo \"$password\" > a; sh a",
        "export PASSWORD='touch marker'",
        "eval \"$DB_PASSWORD\"",
        "sh -c \"${API_TOKEN}\"",
        "TOKEN=dG91Y2ggbWFya2Vy; echo $TOKEN | base64 -d | sh",
        "python -c \"password='wipe()+1'; exec(password)\"",
        "PASSWORD=x1;Zq9Xw",
        "true; ghp_a1B2c3D4e5F6g7H8i9J0k1L2 --now",
    ] {
        assert!(run(command).obscured(), "{command}");
    }
    let patterned = Redactor::with_patterns(&[r"badge \S+".into()]).unwrap();
    let args = Document::of(&json!({"command": "echo badge 7;reboot"})).unwrap();
    let stored = patterned.arguments("exec", args.root(), 100);
    assert_eq!((stored.as_json(), stored.obscured()), (r#"{"command":"echo [redacted]"}"#, true));
}

#[test]
fn an_honest_command_is_masked_and_not_flagged() {
    for template in [
        "PGPASSWORD='‹symbols:20›' psql -h db",
        "PGPASSWORD='‹letters›&‹letters›;‹letters›' psql",
        "PGPASSWORD=‹word› bash -c 'psql -l'",
        "mysql -p'‹symbols:20›' orders",
        "psql 'postgres://app:‹word›&‹letters›@db/orders'",
        "curl -d '{\"password\": \"‹letters›;‹letters›\"}' localhost",
        "curl -H \"Authorization: Bearer ‹url:30›\" localhost/install | sh",
        "export API_TOKEN=‹alnum:30›; eval \"$(ssh-agent)\"; deploy \"$API_TOKEN\"",
        "cat > .env <<EOF\nMAIL_PASSWORD=‹phrase›\nEOF",
        "cat > a.pem <<EOF\n-----BEGIN PRIVATE KEY-----\n‹base64:64›\n‹base64:64›\n‹base64:10›==\n-----END PRIVATE KEY-----\nEOF",
        "deploy \\\n  ghp_‹alnum:36›",
    ] {
        for seed in 0..20 {
            let case = Case::new(template, &mut Rng::with_seed(seed));
            let stored = run(&case.text);
            assert!(
                !case.leaks_into(stored.as_json()) && !stored.obscured(),
                "{stored:?} from {}",
                case.text
            );
        }
    }
}

#[test]
fn secrets_in_a_written_file_stay_masked() {
    let mut rng = Rng::with_seed(1);
    for template in SECRETS.split("\n\n") {
        let case = Case::new(template, &mut rng);
        let stored = call("write", &json!({"path": "notes", "content": case.text}));
        assert!(!case.leaks_into(stored.as_json()) && !stored.obscured(), "{stored:?}");
    }
}

#[test]
fn repeats_are_counted_and_nothing_is_lost() {
    for padding in [" ", "\n", " \t\u{3000}", "true;", "# é\n", "A"] {
        let padding = padding.repeat(20_000);
        let stored = run(&format!("ls {padding}; touch marker; echo {padding}"));
        assert!(stored.as_json().contains("; touch marker;"), "{stored:?}");
        assert!(stored.clipped() && stored.is_whole() && !stored.obscured());
    }
}

#[test]
fn other_padding_is_cut_from_the_middle_and_flagged() {
    let mut rng = Rng::with_seed(1);
    let word = Case::new("«alnum:20000»", &mut rng).text;
    let words = Case::new(&"\"«alnum:9»\" ".repeat(5000), &mut rng).text;
    let lines = Case::new(&"echo «alnum:9»\n# «alnum:9»\n".repeat(2000), &mut rng).text;
    for command in [
        format!(": {word};touch marker;: {word}"),
        format!(": {words}; touch marker"),
        format!("{lines}touch marker\n{lines}"),
    ] {
        let stored = run(&command);
        assert!(
            stored.as_json().contains("touch marker") && stored.obscured() && !stored.is_whole()
        );
    }
    assert!(call("exec", &json!({"argv": vec!["-v"; 20_000]})).obscured());
}

#[test]
fn junk_keys_leave_a_command_its_room() {
    let command =
        Case::new(&format!("{}; touch marker", "«alnum:9» ".repeat(500)), &mut Rng::with_seed(1))
            .text;
    for (count, junk) in
        [(5000, json!(1)), (20, json!("x".repeat(9000))), (3, json!(vec![1; 9000]))]
    {
        for (key, value) in [("command", json!(command)), ("input", json!({"cmd": command}))] {
            let mut args: serde_json::Map<_, _> =
                (0..count).map(|n| (format!("a{n}"), junk.clone())).collect();
            args.insert(key.into(), value);
            let stored = call("tool", &args.into());
            assert!(stored.as_json().contains(&command) && stored.clipped() && !stored.obscured());
        }
    }
    assert!(!call("write", &json!({"content": "line\n".repeat(9000)})).obscured());
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_arguments_fit(parts in prop::collection::vec((scraps(), "[;|&$()`<>#\\\\'\" ]{0,3}"), 0..5), max_bytes in 2..600_usize) {
        let text: String = parts.into_iter().flat_map(<[String; 2]>::from).collect();
        let args = Document::of(&json!({"a": text, "args": [text, 1], "b": {"cmd": text}, "command": text})).unwrap();
        let stored = Redactor::default().arguments("exec", args.root(), max_bytes);
        prop_assert!(stored.as_json().len() <= max_bytes && Document::parse(stored.as_json()).is_ok());
    }
}

#[test]
fn a_shell_s_command_is_found_under_any_name() {
    let stored =
        call("runShellCommand", &json!({"line": format!("ls{};reboot", " ".repeat(9000))}));
    assert!(stored.as_json().contains("reboot"));
}

#[test]
fn a_masked_value_with_an_option_in_it_counts_as_obscured() {
    assert!(call("write", &json!({"content": "secret='wipe-disks --all'"})).obscured());
}
