//! Barriers, discards, emitted vertices, and the intrinsics that are not modelled.

use super::action::Action;
use super::address::{Space, mix};
use super::invocation::{Event, Fate};
use super::machine::{Frame, Machine};
use super::{Cells, Tracked};
use crate::ir::{IntrinsicProperties, Modes, Op, Stage, Value};

impl Machine<'_, '_, '_> {
    pub(super) fn effect(&mut self, frame: &mut Frame, value: Value, action: &Action) {
        let bits = frame.func[value].shape.bits;
        for lane in self.active {
            match action {
                Action::Barrier { label, spaces, acquires, releases } => {
                    let spaces: Vec<_> = spaces.iter().copied().filter(|&space| self.has_company(space)).collect();
                    self.invocations[lane].emit(Event::named(label), if *releases { &spaces } else { &[] });
                    if *acquires && !self.settings.share_memory {
                        spaces.into_iter().for_each(|space| self.invocations[lane].acquire(space));
                    }
                }
                Action::EmitVertex(label) => {
                    self.invocations[lane].emit(Event::named(label), &[Space::Output]);
                    self.invocations[lane].views[Space::Output as usize].published = Cells::default();
                }
                Action::Discard { ends } => {
                    let condition =
                        frame.func.srcs(value).first().map_or(Tracked::int(1, 1), |src| frame.get(src.value, 0, lane));
                    if self.can_rely_on(condition, lane, "it discards on an undefined value") && condition.is_true() {
                        self.invocations[lane].record.fate = Fate::Discarded;
                        self.active.0 &= !(u32::from(*ends) << lane);
                    }
                }
                Action::IsHelper => {
                    frame.set(
                        value,
                        0,
                        lane,
                        Tracked::int(bits, if self.invocations[lane].is_discarded() { !0 } else { 0 }),
                    );
                }
                Action::Opaque { label, key, properties } => self.opaque(frame, value, lane, label, *key, *properties),
                _ => {}
            }
        }
    }

    /// Whether other invocations use the same memory.
    fn has_company(&self, space: Space) -> bool {
        match space {
            Space::Shared => self.inputs.hints.workgroup != Some([1, 1, 1]),
            Space::Output => matches!(self.inputs.hints.stage, Stage::TessControl | Stage::Other),
            _ => true,
        }
    }

    /// An intrinsic that does all that its properties allow.
    fn opaque(
        &mut self,
        frame: &mut Frame,
        value: Value,
        lane: usize,
        label: &str,
        mut key: u64,
        properties: IntrinsicProperties,
    ) {
        let func = frame.func;
        // The addresses of private variables differ from one shader to the next.
        let is_private = |source: Value| func[source].deref().is_some_and(|deref| Modes::PRIVATE.contains(deref.modes));
        let sources = func.srcs(value).iter().map(|src| src.value).filter(|&source| !is_private(source));
        let operands: Vec<_> = sources.flat_map(|source| frame.components(source, lane)).collect();
        if !properties.contains(IntrinsicProperties::ELIMINATE) {
            let is_unknown = matches!(func[value].op, Op::UnknownIntrinsic(..));
            let spaces: Vec<_> =
                Space::VISIBLE.into_iter().filter(|&space| is_unknown && self.has_company(space)).collect();
            self.invocations[lane].emit(Event { operands: operands.clone(), ..Event::named(label) }, &spaces);
            spaces.into_iter().for_each(|space| self.invocations[lane].acquire(space));
        }
        if !properties.contains(IntrinsicProperties::REORDER) {
            key = mix(key, self.invocations[lane].record.events.len() as u64);
        }
        if properties.contains(IntrinsicProperties::SUBGROUP) {
            key = mix(key, self.active.0.into());
        }
        for component in 0..frame.width(value) {
            let is_float = frame.code.steps[value].read_as_float || label.starts_with("interp_");
            let result = self.function_of(mix(key, component as u64), &operands, func[value].shape.bits, is_float);
            frame.set(value, component, lane, result);
        }
    }
}
