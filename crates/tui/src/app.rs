use std::io;
use std::ops::ControlFlow;

use evidence_bundle_format::printable;
use evidence_replay::Move;
use ratatui::Frame;
use ratatui::crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Layout};
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::{Command, CommandError, Jobs, Row, Session, job_list, job_view};

const PAGE: usize = 20;
const SCROLL_LINES: u16 = 5;
const LIST_KEYS: &str =
    "↑↓ choose  Enter open  s search  Esc all  r reload  /evidence <jobId>  q quit";
const JOB_KEYS: &str = "↑↓ step  e error  d denial  Space/b scroll  / command  Esc jobs  q quit";

/// The whole terminal UI: a [`Session`], its keys and its screen.
#[derive(Debug)]
pub struct App<J> {
    session: Session<J>,
    /// The chosen row of the job list.
    row: usize,
    /// How far the event's text is scrolled.
    scroll: u16,
    /// The command being typed.
    typed: Option<String>,
    problem: Option<CommandError>,
}

impl<J: Jobs> App<J> {
    /// A UI that starts from the session's present state.
    pub fn new(session: Session<J>) -> Self {
        Self { session, row: 0, scroll: 0, typed: None, problem: None }
    }

    /// Takes over the terminal until the user quits.
    pub fn run(mut self) -> io::Result<()> {
        let result = ratatui::try_init().and_then(|mut terminal| {
            loop {
                terminal.draw(|frame| self.draw(frame))?;
                if event::read()?.as_key_press_event().is_some_and(|key| self.press(key).is_break())
                {
                    return Ok(());
                }
            }
        });
        result.and(ratatui::try_restore())
    }

    /// Handles a key. It breaks when the user quits.
    pub fn press(&mut self, key: KeyEvent) -> ControlFlow<()> {
        self.problem = None;
        let control = key.modifiers == KeyModifiers::CONTROL;
        match (key.code, self.typed.take()) {
            (KeyCode::Char('c'), _) if control => return ControlFlow::Break(()),
            (_, typed) if control => self.typed = typed,
            (KeyCode::Enter, Some(line)) => match line.trim() {
                "/q" | "/quit" | "/exit" => return ControlFlow::Break(()),
                line => self.run_command(line.parse()),
            },
            (code, Some(line)) => self.typed = edited(line, code),
            (KeyCode::Char('q'), None) => return ControlFlow::Break(()),
            (KeyCode::Char('/'), None) => self.typed = Some("/".to_owned()),
            (KeyCode::Char('s'), None) => {
                self.typed = Some(format!("/evidence search {}", self.session.search()));
            }
            (KeyCode::Char('r'), None) => self.run_command(Ok(Command::Reload)),
            (code, None) => match self.session.job().map(|job| job.replay().total()) {
                Some(total) => self.press_in_job(code, total),
                None => self.press_in_list(code),
            },
        }
        ControlFlow::Continue(())
    }

    fn press_in_list(&mut self, code: KeyCode) {
        let rows = self.session.rows();
        self.row = moved(self.row, rows.len().saturating_sub(1), code).unwrap_or(self.row);
        match (code, rows.get(self.row).map(Row::place)) {
            (KeyCode::Enter, Some((job, step))) => {
                self.run_command(Ok(Command::Open(job.to_owned())));
                if self.problem.is_none() {
                    self.run_command(Ok(Command::Move(Move::Jump(step))));
                }
            }
            (KeyCode::Esc, _) => self.run_command(Ok(Command::List)),
            _ => {}
        }
    }

    fn press_in_job(&mut self, code: KeyCode, total: usize) {
        match code {
            KeyCode::Esc => self.run_command(Ok(Command::Back)),
            KeyCode::Char('e') => self.run_command(Ok(Command::Move(Move::NextError))),
            KeyCode::Char('d') => self.run_command(Ok(Command::Move(Move::NextDenial))),
            KeyCode::Char(' ') => self.scroll = self.scroll.saturating_add(SCROLL_LINES),
            KeyCode::Char('b') => self.scroll = self.scroll.saturating_sub(SCROLL_LINES),
            _ => {
                if let Some(step) = moved(self.session.step(), total, code) {
                    self.run_command(Ok(Command::Move(Move::Jump(step))));
                }
            }
        }
    }

    fn run_command(&mut self, command: Result<Command, CommandError>) {
        if matches!(command, Ok(Command::Search(_))) {
            self.row = 0;
        }
        self.problem = command.and_then(|command| self.session.run(command)).err();
        self.row = self.row.min(self.session.rows().len().saturating_sub(1));
        self.scroll = 0;
    }

    /// Draws the screen. Only the rows in sight are looked at, however long the job.
    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        let [main, bottom] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(frame.area());
        match self.session.job() {
            Some(job) => job_view::draw(frame, main, job, self.session.step(), &mut self.scroll),
            None => job_list::draw(frame, main, &self.session, self.row),
        }
        let line = match (&self.typed, &self.problem) {
            (Some(typed), _) => Line::from_iter([printable(typed).into(), " ".reversed()]),
            (_, Some(problem)) => Line::from(printable(&problem.to_string()).into_owned()).red(),
            _ => Line::from(if self.session.job().is_some() { JOB_KEYS } else { LIST_KEYS }).dim(),
        };
        // A line that is set to the right loses its start when it is too long, and not its end.
        let too_long = self.typed.is_some() && line.width() > bottom.width.into();
        frame.render_widget(if too_long { line.right_aligned() } else { line }, bottom);
    }
}

/// The line after a key, or `None` once it is given up.
fn edited(mut line: String, code: KeyCode) -> Option<String> {
    match code {
        KeyCode::Char(character) => line.push(character),
        KeyCode::Backspace => _ = line.pop(),
        KeyCode::Esc => line.clear(),
        _ => {}
    }
    (!line.is_empty()).then_some(line)
}

/// Where a key leads from `at`, among the places 0 to `last`.
fn moved(at: usize, last: usize, code: KeyCode) -> Option<usize> {
    let to = match code {
        KeyCode::Down | KeyCode::Right | KeyCode::Char('n' | 'j') => at + 1,
        KeyCode::Up | KeyCode::Left | KeyCode::Char('p' | 'k') => at.saturating_sub(1),
        KeyCode::PageDown => at + PAGE,
        KeyCode::PageUp => at.saturating_sub(PAGE),
        KeyCode::Home | KeyCode::Char('g') => 0,
        KeyCode::End | KeyCode::Char('G') => last,
        _ => return None,
    };
    Some(to.min(last))
}
