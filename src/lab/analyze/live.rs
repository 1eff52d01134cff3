//! Live sets and register pressure, as comments in the shader.

use super::Subject;
use crate::analysis::{Liveness, Pressure};
use crate::ir::Value;
use crate::text::Notes;

/// A set is cut short after this many values, so that a report grows no faster than its shader.
const MAX_LISTED: usize = 256;

pub(super) fn notes(subject: &Subject) -> Notes {
    let Subject { func, module, cfg, .. } = subject;
    let liveness = Liveness::new(func, cfg);
    let pressure = Pressure::new(func, module, cfg, &liveness);
    let mut notes = Notes::default();
    for &block in cfg.order() {
        let (live_in, live_out) = (list(subject, liveness.live_in(block)), list(subject, liveness.live_out(block)));
        notes.block_start[block] = format!("live in:{live_in}; peak pressure {}", pressure.peak_in(block));
        notes.block_end[block] = format!("live out:{live_out}");
        func[block].values().for_each(|value| notes.instruction[value] = format!("pressure {}", pressure.after(value)));
    }
    notes
}

fn list(subject: &Subject, mut values: impl Iterator<Item = Value>) -> String {
    let listed: String = values.by_ref().take(MAX_LISTED).map(|value| format!(" {}", subject.name(value))).collect();
    match values.next() {
        Some(_) => listed + " and more",
        None if listed.is_empty() => " nothing".into(),
        None => listed,
    }
}
