//! Loops, their induction variables and their trip counts.

use super::Subject;
use crate::analysis::{SimpleLoop, Trips};
use crate::ir::{Construct, Region, Value, Visit, sign_extend};
use crate::semantics::float_value;

/// Trips are counted by running the loop's tests, which must stop somewhere.
const MAX_TRIPS: u32 = 4096;

pub(super) fn list(subject: &Subject) -> Vec<String> {
    let Subject { func, cfg, module, .. } = subject;
    let (homes, mut lines) = (func.def_blocks(), Vec::new());
    for visit in func.walk(func.span(Region::Body)) {
        let Visit::Enter(Construct::Loop(repeat)) = visit else { continue };
        let (body, simple) = (func[repeat].body(), SimpleLoop::new(func, cfg, repeat));
        let trips = match simple.and_then(|simple| simple.trips(module.float_mode(), MAX_TRIPS)) {
            Some(Trips { count, is_exact: true, .. }) => count.to_string(),
            Some(Trips { count, .. }) => format!("at most {count}"),
            None => "unknown".into(),
        };
        let (first, last, depth) = (subject.label(body.first), subject.label(body.last), cfg.loop_depth(body.first));
        lines.push(format!("{first} to {last}: depth {depth}, trips {trips}"));
        let is_outside = |value: Value| homes[value].is_some_and(|home| cfg.position(home) < cfg.position(body.first));
        for induction in simple.iter().flat_map(|simple| simple.inductions(is_outside)) {
            let is_float = induction.op.involves_float();
            let operand = |value: Value, lane| match (func.const_lane(value, lane), func[value].shape.bits) {
                (Some(pattern), bits) if is_float => format!("{:?}", float_value(pattern, bits)),
                (Some(pattern), bits) => sign_extend(pattern, bits).to_string(),
                (None, _) => subject.name(value),
            };
            let (start, step) =
                (operand(induction.initial, 0), operand(induction.step.value, induction.step.swizzle.lane(0)));
            lines.push(format!("  {} starts at {start}, then {} {step}", subject.name(induction.phi), induction.op));
        }
    }
    lines
}
