//! Reads, optimizes, measures and writes a batch.

use super::destination::Writer;
use super::walk::for_each_shader_in_stages;
use super::{Destination, Event, Failure, Fault, Found, Input, OutputFile};
use crate::analysis::Measures;
use crate::ir::{Shader, Target};
use crate::text;
use cpu_time::ThreadTime;
use std::path::Path;

/// One line of statistics.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Record {
    pub file: String,
    /// The line that the shader starts on, which tells the shaders of a log apart.
    pub line: usize,
    /// The thread's CPU time for all the work between reading and printing.
    pub optimize_us: f64,
    pub cost_before: u64,
    pub cost_after: u64,
    pub instructions_before: u64,
    pub instructions_after: u64,
    pub loops_before: u64,
    pub loops_after: u64,
    pub pressure_before: u64,
    pub pressure_after: u64,
}

impl Record {
    pub fn new(found: Found, optimize_us: f64, before: Measures, after: Measures) -> Self {
        Self {
            file: found.input.path.display().to_string(),
            line: found.line,
            optimize_us,
            cost_before: before.cost,
            cost_after: after.cost,
            instructions_before: before.instructions,
            instructions_after: after.instructions,
            loops_before: before.loops,
            loops_after: after.loops,
            pressure_before: before.pressure,
            pressure_after: after.pressure,
        }
    }
}

/// What to optimize, and where to put the results.
pub struct Batch<'a> {
    pub inputs: &'a [Input],
    pub destination: &'a Destination,
    /// Takes a [`Record`] for each shader, as JSON Lines.
    pub stats: Option<&'a Path>,
    /// Gives the costs of the statistics.
    pub target: &'a Target,
}

impl<'a> Batch<'a> {
    /// Runs `optimize` on every shader, and tells `report` what it gave. Fails only if the batch cannot go on.
    pub fn run<T: Send>(
        &self,
        optimize: impl Fn(Found, &mut Shader) -> Result<T, Fault> + Sync,
        mut report: impl FnMut(Event<'a, T>) + Send,
    ) -> Result<(), Failure> {
        self.destination.check(self.inputs, self.stats)?;
        let mut stats = self.stats.map(OutputFile::create).transpose()?;
        let (mut writer, mut any_done) = (Writer::new(self.destination), false);
        let measure = |shader: &Shader| self.stats.map(|_| Measures::of(shader, self.target));
        let read = |_, shader: Shader, _| Ok((measure(&shader), shader));
        let work = |found, (before, mut shader): (Option<Measures>, Shader)| {
            let start = ThreadTime::now();
            let outcome = optimize(found, &mut shader)?;
            Ok((before, shader, outcome, start.elapsed().as_nanos() as f64 / 1e3))
        };
        let print = |found, (before, shader, outcome, optimize_us): (Option<Measures>, Shader, T, f64)| {
            let record =
                before.zip(measure(&shader)).map(|(before, after)| Record::new(found, optimize_us, before, after));
            Ok((text::print(&shader), record, outcome))
        };
        for_each_shader_in_stages(self.inputs, read, work, print, |event| {
            let (written, event) = match event {
                Event::Done(found, (text, record, outcome)) => {
                    any_done = true;
                    if let Some((stats, record)) = stats.as_mut().zip(record) {
                        stats.write(&(serde_json::to_string(&record).unwrap_or_default() + "\n"))?;
                    }
                    (writer.write(found.input, &text), Event::Done(found, outcome))
                }
                Event::Failed(failure) => {
                    writer.note_bad_shader();
                    (Ok(()), Event::Failed(failure))
                }
                Event::Finished(input) => (writer.finish(input), Event::Finished(input)),
            };
            report(event);
            match (written, self.destination) {
                (Err(failure), Destination::Folder(_)) if !failure.is_full_disk() => report(Event::Failed(failure)),
                (written, _) => written?,
            }
            Ok(())
        })?;
        stats.filter(|_| any_done || self.inputs.is_empty()).map_or(Ok(()), OutputFile::commit)
    }
}
