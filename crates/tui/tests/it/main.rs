//! The terminal UI, driven by keys, on jobs from a real recorder.
#![cfg(test)]

use evidence_index::{Filter, Listing};
use evidence_recorder::{Recorder, Store};
use evidence_replay::{Inspection, Move};
use evidence_tui::{App, Command, CommandError, HostError, Jobs, Session};
use evidence_verify::{Source, Verifier};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::KeyCode;

const SCRIPT: &str = r#"
{"type":"job.start","jobId":"demo","agent":"atlas","prompt":"Clean up."}
{"type":"model.turn","text":"I will remove the build folder.","usage":{"input":1200,"output":30}}
{"type":"tool.call","toolCallId":"1","name":"exec\n\u001b[2J\u202e","args":{"command":"rm -r\tbuild\n\u001b[31m"}}
{"type":"approval","tool":"exec","decision":"deny","toolCallId":"1","approver":"on-call"}
{"type":"tool.result","toolCallId":"1","name":"exec","isError":true,"error":"not approved"}
{"type":"job.end","status":"succeeded"}
{"type":"job.start","jobId":"edit","agent":"atlas\u001b","parentJobId":"demo"}
{"type":"file.change","path":".env","before":"PASSWORD=hunter22x\nPORT=1\n","after":"PASSWORD=hunter22x\nPORT=2\n"}
{"type":"job.end","status":"succeeded"}
"#;

struct Demo(Store);

impl Jobs for Demo {
    fn list(&self, filter: &Filter) -> Result<Listing, HostError> {
        Ok(evidence_index::list(&self.0, filter, |_, _| ())?)
    }

    fn open(&self, name: &str) -> Result<Inspection, HostError> {
        let stored = self.0.find_job(name)?;
        let job = Inspection::of(&Verifier::default(), Source::StoredJob(&stored.folder()));
        Ok(evidence_diff::with_stored_diffs(job, &stored))
    }
}

fn start() -> (tempfile::TempDir, App<Demo>) {
    let home = tempfile::tempdir().unwrap();
    let store = Store::at(home.path()).with_clock(|| "2027-01-02T03:04:05Z".parse().unwrap());
    Recorder::open(store.clone()).unwrap().record_script(SCRIPT.as_bytes(), |_| {}).unwrap();
    let mut session = Session::new(Demo(store));
    session.run(Command::List).unwrap();
    (home, App::new(session))
}

fn screen(app: &mut App<Demo>, width: u16, height: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| app.draw(frame)).unwrap();
    terminal.backend().to_string()
}

/// The screen after these keys.
fn press(app: &mut App<Demo>, keys: &str) -> String {
    for key in keys.chars() {
        let code = match key {
            '\n' => KeyCode::Enter,
            '\u{1b}' => KeyCode::Esc,
            '↓' => KeyCode::Down,
            _ => KeyCode::Char(key),
        };
        assert!(app.press(code.into()).is_continue());
    }
    screen(app, 120, 20)
}

#[test]
fn commands_and_keys_move_through_a_job() {
    let (_home, mut app) = start();
    for (keys, shown) in [
        ("/evidence next\n", "no job is open"),
        ("/evidence nope\n", "nope"),
        ("/evidence dem\n", "Step 0 of"),
        ("/evidence next\n↓", "Step 2 of"),
        ("/evidence prev\n", "Step 1 of"),
        ("/evidence jump 99\n", "there is no step 99"),
        ("d", "┌ approval "),
        ("e", "┌ tool.result "),
        ("r", "┌ tool.result "),
        ("G↓", "┌ job.end "),
        ("\u{1b}", "atlas\\u{1b}"),
        ("\n", "┌ Overview "),
    ] {
        let screen = press(&mut app, keys);
        assert!(screen.contains(shown), "{keys:?} should show {shown:?}\n{screen}");
    }
    assert!(app.press(KeyCode::Char('q').into()).is_break());
}

#[test]
fn the_screen_has_the_verdict_timeline_event_and_state() {
    let (_home, mut app) = start();
    insta::with_settings!({filters => [("[0-9a-f]{8,64} *", "DIGEST ")]}, {
        insta::assert_snapshot!(press(&mut app, "\n↓↓↓"));
    });
}

#[test]
fn a_changed_log_is_shown_as_a_failure_at_every_step() {
    let (home, mut app) = start();
    let log = home.path().join("evidence/demo/events.jsonl");
    std::fs::write(&log, std::fs::read_to_string(&log).unwrap().replace("build", "cache")).unwrap();
    let screen = press(&mut app, "\n↓↓");
    assert!(screen.contains(" FAIL ") && screen.contains(Inspection::WARNING), "{screen}");
}

#[test]
fn any_size_of_terminal_will_do() {
    let (_home, mut app) = start();
    for keys in ["", "\n↓↓↓    "] {
        press(&mut app, keys);
        for (width, height) in [(1, 1), (3, 40), (200, 2), (40, 10)] {
            assert_eq!(screen(&mut app, width, height).lines().count(), usize::from(height));
        }
    }
}

#[test]
fn a_host_can_tell_our_commands_from_its_own() {
    let parsed = |line: &str| line.parse::<Command>();
    assert!(matches!(parsed("/evidences"), Err(CommandError::NotOurs)));
    assert_eq!(parsed(" /evidence  jump 7 ").unwrap(), Command::Move(Move::Jump(7)));
    for (line, job) in [("/evidence 7", "7"), ("/evidence e", "e"), ("/evidence open next", "next")]
    {
        assert_eq!(parsed(line).unwrap(), Command::Open(job.into()));
    }
}

#[test]
fn a_change_is_shown_as_a_masked_diff() {
    let (_home, mut app) = start();
    let screen = press(&mut app, "/evidence edit\nnn");
    assert!(screen.contains("+PORT=2") && screen.contains("PASSWORD=[redacted]"), "{screen}");
}

#[test]
fn a_search_shows_its_steps_and_opens_at_one() {
    let (_home, mut app) = start();
    for (keys, shown) in [
        ("", "└ edit"),
        ("sRM -r\n", "step 3, tool.call exec\\n\\u{1b}[2J\\u{202e}: rm -r\\tbuild"),
        ("", "prompts and replies that were not stored (in 1 job)"),
        ("↓\n", "Step 3 of"),
        ("\u{1b}", "1 job for RM -r"),
        ("\u{1b}", "2 jobs"),
        ("s--changed .env --text='.ENV'\n", "child of demo"),
        ("/evidence search --status sucess\n", "Did you mean “succeeded”?"),
        ("/evidence search --denied rm\n", "expected a text"),
    ] {
        let screen = press(&mut app, keys);
        assert!(screen.contains(shown), "{keys:?} should show {shown:?}\n{screen}");
    }
}
