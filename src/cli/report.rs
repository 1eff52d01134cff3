//! Messages, progress and exit statuses.

use codespan_reporting::diagnostic::Diagnostic;
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term::termcolor::{Buffer, BufferWriter, ColorChoice};
use codespan_reporting::term::{self, Config};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ruleopt::pipeline::batch::{self, Event, Failure, Fault, Found};
use ruleopt::verify::WrongRules;
use std::io::{self, IsTerminal, Write};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Success,
    /// A check found a fault, such as a refuted rule or shaders that differ.
    Fault,
    BadInput,
}

/// What a subcommand gives.
pub type Outcome = Result<Status, Error>;

/// What ends a subcommand early. `?` makes one of any error.
pub struct Error(Box<dyn std::error::Error + Send + Sync>);

impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> From<E> for Error {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl Error {
    /// Shows the error, with a source excerpt if it has one.
    pub fn report(&self) -> Status {
        let failure = self.0.downcast_ref::<Failure>();
        // Whoever closes a pipe has seen enough.
        if failure.is_some_and(Failure::is_closed_pipe) {
            return Status::Success;
        }
        if let Some(WrongRules(errors)) = self.0.downcast_ref() {
            in_colour(|out| _ = errors.emit(out));
            return Status::Fault;
        }
        in_colour(|out| match (failure, self.0.downcast_ref::<ruleopt::lang::Errors>()) {
            (Some(Failure { file, fault: Fault::Read(error) }), _) => _ = error.emit(file, out),
            (_, Some(errors)) => _ = errors.emit(out),
            _ => {
                let diagnostic = Diagnostic::error().with_message(&self.0);
                _ = term::emit_to_write_style(out, &Config::default(), &SimpleFile::new("", ""), &diagnostic);
            }
        });
        if matches!(failure, Some(Failure { fault: Fault::Miscompiled { .. }, .. })) {
            Status::Fault
        } else {
            Status::BadInput
        }
    }
}

/// Writes to standard error, in colour if that is a terminal and `NO_COLOR` is not set.
pub fn in_colour(write: impl FnOnce(&mut Buffer)) {
    let stderr = BufferWriter::stderr(if io::stderr().is_terminal() { ColorChoice::Auto } else { ColorChoice::Never });
    let mut buffer = stderr.buffer();
    write(&mut buffer);
    _ = stderr.print(&buffer);
}

/// Writes to standard output. Unlike `print!`, it does not panic on a closed pipe.
pub fn print(text: &str) -> Result<(), Failure> {
    batch::write_file("-".as_ref(), text)
}

/// Writes to standard error, where a failure could not be reported.
pub fn note(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// A progress bar, drawn only on a terminal, that also shows a batch's failures and keeps its status.
pub struct Progress {
    pub bar: ProgressBar,
    status: Status,
}

impl Progress {
    pub fn new(steps: usize) -> Self {
        let bar = if steps > 1 { ProgressBar::new(steps as u64) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {eta} {msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        Self { bar: bar.with_style(style).with_finish(ProgressFinish::AndClear), status: Status::Success }
    }

    /// Counts a finished file or shows a failure, and passes a result on.
    pub fn follow<'a, T>(&mut self, event: Event<'a, T>) -> Option<(Found<'a>, T)> {
        match event {
            Event::Done(found, result) => return Some((found, result)),
            Event::Failed(failure) => self.status = self.status.max(self.bar.suspend(|| Error::from(failure).report())),
            Event::Finished(_) => self.bar.inc(1),
        }
        None
    }

    /// Clears the bar, and gives the worst status so far.
    pub fn finish(self) -> Status {
        self.status
    }
}
