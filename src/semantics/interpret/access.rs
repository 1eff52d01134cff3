//! Loads, stores, atomics, copies and registers.

use super::action::{Action, Direction, Place, Transfer};
use super::address::{Address, Space, footprint, mix, stride};
use super::given::{Extent, Holds};
use super::invocation::{Event, Writes};
use super::machine::{Frame, Machine};
use super::pointer::{aliased_root, space_of};
use super::style::fraction;
use super::{Cells, Failure, Marks, OnUndefined, Tracked};
use crate::ir::{Access, AluOp, BaseType, Flags, Handle, Modes, Stage, Value};

/// Where one lane of memory is, and what is expected there.
#[derive(Clone, Copy)]
struct Spot {
    space: Space,
    address: Address,
    bits: u8,
    is_float: bool,
}

impl Machine<'_, '_, '_> {
    pub(super) fn transfer(&mut self, frame: &mut Frame, value: Value, transfer: &Transfer) {
        let func = frame.func;
        let is_store = matches!(transfer.direction, Direction::Store { .. });
        let data = if is_store { func.arg(value, transfer.data) } else { value };
        let (bits, width) = (func[data].shape.bits, frame.width(data));
        let target = func[func.arg(value, 0)].deref().filter(|_| matches!(transfer.place, Place::Pointer));
        let typed = target.and_then(|deref| self.scalar_of(deref.ty)).map(|(base, _)| base == BaseType::Float);
        let is_float = typed.or(transfer.is_float).unwrap_or(frame.code.steps[data].read_as_float) && bits >= 16;
        let (space, step) = match transfer.place {
            Place::Pointer => (space_of(frame, func.arg(value, 0)), footprint(bits)),
            Place::Texel { .. } => (Space::Image, 8),
            Place::Offset { space: space @ (Space::Input | Space::Output), .. } => (space, footprint(bits).max(4)),
            Place::Offset { space, .. } => (space, footprint(bits)),
        };
        let extent = if let Place::Offset { .. } = transfer.place { Extent::Bytes(step) } else { Extent::Lanes(width) };
        let holds = match typed {
            _ if is_float => Holds::Floats,
            // Loose code has no stage, and the types of its inputs are only guessed.
            Some(_) if self.inputs.hints.stage != Stage::Other => Holds::Integers,
            _ => Holds::Either,
        };
        let is_in_buffer = target.is_some_and(|deref| deref.modes.intersects(Modes::SSBO | Modes::UBO | Modes::GLOBAL));
        // Mesa's code motion takes reorderable loads out of their guards. A reference run notes them all.
        let is_hoistable = transfer.access.intersects(Access::SPECULATABLE | Access::REORDERABLE)
            && self.settings.on_undefined == OnUndefined::CarryOn;
        let is_volatile = transfer.access.contains(Access::VOLATILE) && space.is_visible();
        let system = if space == Space::System { self.system_name(frame, func.arg(value, 0)) } else { None };
        for lane in self.active {
            let start = self.locate(frame, value, &transfer.place, lane);
            if transfer.direction != Direction::Load
                && !self.can_rely_on(start, lane, "it writes out of range or to an undefined place")
            {
                continue;
            }
            if is_in_buffer && !is_hoistable {
                self.note_reach(frame, func.arg(value, 0), lane);
            }
            let name = self.settings.name_places.then(|| self.name(frame, value, &transfer.place, lane));
            for component in 0..width {
                let spot =
                    Spot { space, address: Address(start.pattern).plus(component as u64 * step), bits, is_float };
                if let Some(name) = name.as_ref().filter(|_| space.is_visible()) {
                    self.names
                        .insert(spot.address, if width > 1 { format!("{name}[{component}]") } else { name.clone() });
                }
                let result = match &transfer.direction {
                    Direction::Store { mask } if mask >> component & 1 == 0 => continue,
                    Direction::Store { .. } => {
                        let stored = frame.get(data, component, lane);
                        self.store(spot, lane, stored);
                        if is_volatile {
                            self.announce("volatile store", spot, lane, vec![stored]);
                        }
                        continue;
                    }
                    Direction::Atomic(op) => {
                        let operands =
                            (transfer.data..func.srcs(value).len()).map(|index| frame.scalar(value, index, lane));
                        self.atomic(op, spot, lane, operands.collect())
                    }
                    Direction::Load if space == Space::System => {
                        let offset = spot.address.0.wrapping_sub(spot.address.root_of().0) / step;
                        self.system(system.as_deref().unwrap_or(""), offset as usize % 16, lane, bits)
                    }
                    Direction::Load if is_volatile => {
                        self.announce("volatile load", spot, lane, Vec::new());
                        self.load_contended(spot, lane)
                    }
                    Direction::Load => {
                        let given =
                            name.as_ref().and_then(|name| self.inputs.given_for(name, extent, component, bits, holds));
                        self.load(spot, lane, given)
                    }
                };
                frame.set(value, component, lane, result.needing(start));
            }
        }
    }

    /// The address of an access.
    fn locate(&self, frame: &Frame, value: Value, place: &Place, lane: usize) -> Tracked {
        let source = |index| frame.components(frame.func.arg(value, index), lane);
        let branch = |at: Tracked, key: Tracked| {
            Tracked { pattern: Address(at.pattern).branch(key.pattern).0, ..at }.needing(key)
        };
        match *place {
            Place::Pointer => frame.scalar(value, 0, lane),
            Place::Texel { coordinates, multisampled } => {
                let keys = source(1).take(coordinates.into()).chain(source(2).take(multisampled.into()));
                keys.map(|key| Tracked::int(64, key.word().signed() as u64).needing(key))
                    .fold(frame.scalar(value, 0, lane), branch)
            }
            Place::Offset { space, block, offset, base, scale, .. } => {
                let block = block.filter(|_| {
                    !(space == Space::Ssbo && self.inputs.alias_buffers && self.inputs.hints.may_alias_offsets)
                });
                let root = block.into_iter().flat_map(source).fold(Tracked::int(64, base.root_of().0), branch);
                let offset = frame.scalar(value, offset, lane);
                let within = base
                    .0
                    .wrapping_sub(base.root_of().0)
                    .wrapping_add((offset.word().signed() as u64).wrapping_mul(scale));
                Tracked::int(64, root.pattern.wrapping_add(within)).needing(root).needing(offset)
            }
        }
    }

    fn name(&self, frame: &Frame, value: Value, place: &Place, lane: usize) -> String {
        let source = |index| frame.components(frame.func.arg(value, index), lane);
        let subscripts =
            |keys: &mut dyn Iterator<Item = Tracked>| keys.map(|key| format!("[{key}]")).collect::<String>();
        match place {
            Place::Pointer => self.describe(frame, frame.func.arg(value, 0), lane),
            Place::Texel { coordinates, .. } => {
                self.describe(frame, frame.func.arg(value, 0), lane)
                    + &subscripts(&mut source(1).take((*coordinates).into()))
            }
            Place::Offset { name, space, block, offset, base, scale } => {
                let start = if *space == Space::Global { 0 } else { base.0.wrapping_sub(base.root_of().0) };
                let bytes = start.wrapping_add(frame.scalar(value, *offset, lane).pattern.wrapping_mul(*scale));
                let block = block.filter(|&index| frame.width(frame.func.arg(value, index)) == 1);
                format!("{name}{}+{bytes}", subscripts(&mut block.into_iter().flat_map(source)))
            }
        }
    }

    pub(super) fn system(&mut self, name: &str, component: usize, lane: usize, bits: u8) -> Tracked {
        let made_up = self.inputs.system(name, component, lane, bits);
        let holds = if made_up.marks.contains(Marks::FLOAT) { Holds::Floats } else { Holds::Either };
        self.inputs.given_for(name, Extent::Unknown, component, bits, holds).unwrap_or(made_up)
    }

    fn may_change(&self, spot: Spot) -> bool {
        self.inputs.hints.may_change(spot.space, spot.address) || spot.address.root_of() == aliased_root()
    }

    /// `given` takes the place of what memory held before the shader ran.
    fn load(&mut self, spot: Spot, lane: usize, given: Option<Tracked>) -> Tracked {
        let Spot { space, address, bits, is_float } = spot;
        if space == Space::Private {
            let invocation = &self.invocations[lane];
            return invocation.private.read(address, bits, &mut |at, bits| {
                if invocation.zeroed.contains(&at.root_of()) { Tracked::int(bits, 0) } else { self.inputs.junk(bits) }
            });
        }
        if !space.is_visible() {
            return given.unwrap_or_else(|| self.read_only(spot, lane));
        }
        let view = &self.invocations[lane].views[space as usize];
        let is_own = space == Space::Output && self.inputs.hints.stage != Stage::TessControl;
        let epoch = if view.epoch > 0 && self.may_change(spot) { view.epoch } else { 0 };
        let mut initial = |at: Address, size| match given {
            _ if is_own => Tracked::undefined(size),
            Some(given) if size == bits => given,
            _ => self.inputs.initial(
                at.plus(mix(epoch, 0).wrapping_sub(mix(0, 0)) << 8),
                size,
                is_float && size == bits,
                true,
            ),
        };
        if self.settings.share_memory && !is_own {
            return self.common[space as usize].read(address, bits, &mut initial);
        }
        view.pending.read(address, bits, &mut |at, size| view.published.read(at, size, &mut initial))
    }

    fn read_only(&mut self, spot: Spot, lane: usize) -> Tracked {
        let is_smooth = self.inputs.is_smooth();
        let apart = if spot.space == Space::Input && !is_smooth { (lane as u64) << 34 } else { 0 };
        let value = self.inputs.initial(spot.address.plus(apart), spot.bits, spot.is_float, false);
        if spot.space == Space::Input && is_smooth && spot.is_float && lane > 0 {
            return Tracked::float(spot.bits, value.word().float() + 0.02 * fraction(mix(spot.address.0, lane as u64)));
        }
        value
    }

    /// What is there, or now and then what another invocation has just put there.
    fn load_contended(&mut self, spot: Spot, lane: usize) -> Tracked {
        let key = mix(spot.address.0, self.invocations[lane].record.events.len() as u64);
        let is_alone = spot.space == Space::Shared && self.inputs.hints.workgroup == Some([1, 1, 1]);
        if spot.space.is_visible()
            && !self.settings.share_memory
            && !is_alone
            && self.inputs.hash(key).is_multiple_of(3)
        {
            return self.inputs.value(mix(key, 1), spot.bits, spot.is_float, true);
        }
        self.load(spot, lane, None)
    }

    fn store(&mut self, spot: Spot, lane: usize, value: Tracked) {
        if !spot.space.is_visible() {
            return self.invocations[lane].private.write(spot.address, value);
        }
        if self.invocations[lane].is_discarded() {
            return;
        }
        let space = spot.space as usize;
        let old = self.load(spot, lane, None);
        let view = &mut self.invocations[lane].views[space];
        // Bytes that are pending already keep the value that they had first.
        let first = view.old.read(spot.address, spot.bits, &mut |at, bits| {
            if bits == spot.bits {
                old
            } else {
                Tracked::int(8, old.pattern >> (8 * at.0.wrapping_sub(spot.address.0))).needing(old)
            }
        });
        view.old.write(spot.address, first);
        view.pending.write(spot.address, if spot.is_float { value.marked(Marks::FLOAT) } else { value });
        if self.settings.share_memory {
            self.common[space].write(spot.address, value);
        }
    }

    /// Adds an event for an access that others notice at once. It publishes a pending write to that place.
    fn announce(&mut self, label: &str, spot: Spot, lane: usize, operands: Vec<Tracked>) {
        let invocation = &mut self.invocations[lane];
        if invocation.is_discarded() {
            return;
        }
        let mut event = Event { place: Some(spot.address), operands, ..Event::named(label) };
        let view = &mut invocation.views[spot.space as usize];
        if let (Some(new), Some(old)) =
            (view.pending.get(spot.address, spot.bits), view.old.get(spot.address, spot.bits))
        {
            let mut writes = Writes { space: spot.space, new: Cells::default(), old: Cells::default() };
            writes.new.write(spot.address, new);
            writes.old.write(spot.address, old);
            event.writes.push(writes);
            view.pending.erase(spot.address, spot.bits);
            view.old.erase(spot.address, spot.bits);
            view.published.write(spot.address, new);
        }
        invocation.emit(event, &[]);
    }

    fn atomic(&mut self, op: &str, spot: Spot, lane: usize, operands: Vec<Tracked>) -> Tracked {
        if self.invocations[lane].is_discarded() || !spot.space.is_visible() {
            return Tracked::undefined(spot.bits);
        }
        let old = self.load_contended(spot, lane);
        let new = match (&operands[..], AluOp::from_name(op)) {
            (&[expected, new], _) => {
                if old.word() == expected.word() { new } else { old }.needing(old).needing(expected)
            }
            (&[new], _) if op == "xchg" => new,
            (&[operand], Some(op))
                if op.is_commutative() && op.info().sources.len() == 2 && (spot.bits >= 16 || !op.involves_float()) =>
            {
                self.compute(op, Flags::PRESERVE_ALL, spot.bits, |index| [old, operand][index])
            }
            _ => self.function_of(old.pattern, &operands, spot.bits, spot.is_float),
        };
        self.announce(&format!("atomic {op}"), spot, lane, operands);
        let view = &mut self.invocations[lane].views[spot.space as usize];
        view.pending.erase(spot.address, spot.bits);
        view.published.write(spot.address, new);
        self.common[spot.space as usize].write(spot.address, new);
        old
    }

    /// Runs `copy_deref` or `memcpy_deref`.
    pub(super) fn copy(&mut self, frame: &mut Frame, value: Value) -> Result<(), Failure> {
        const MAX_BYTES: u64 = 1 << 20;
        let unsupported = || Failure::Unsupported("it copies a struct, whose layout the text does not give".into());
        let func = frame.func;
        let (to, from) = (func.arg(value, 0), func.arg(value, 1));
        let ty = func[from].deref().ok_or_else(unsupported)?.ty;
        let (base, bits) = self.scalar_of(ty).ok_or_else(unsupported)?;
        self.scalar_of(func[to].deref().ok_or_else(unsupported)?.ty).ok_or_else(unsupported)?;
        for lane in self.active {
            let size = func.srcs(value).get(2).map(|size| frame.get(size.value, 0, lane));
            let size = size.unwrap_or(Tracked::int(64, stride(&self.module.types, ty)));
            if !self.can_rely_on(size.needing(frame.get(to, 0, lane)), lane, "it copies to an undefined place") {
                continue;
            }
            let (targets, sources) =
                self.expand(frame, to, lane).zip(self.expand(frame, from, lane)).ok_or_else(unsupported)?;
            let bytes = size.pattern.saturating_mul(targets.len() as u64);
            self.steps = self.steps.saturating_add(bytes / 4);
            if bytes > MAX_BYTES || self.steps > self.settings.step_limit {
                return Err(Failure::TooLong);
            }
            let bits = if size.pattern.is_multiple_of(footprint(bits)) { bits } else { 8 };
            let spot = |pointer, address| Spot {
                space: space_of(frame, pointer),
                address,
                bits,
                is_float: base == BaseType::Float && bits > 8,
            };
            let offsets = || (0..size.pattern).step_by(footprint(bits) as usize);
            let lanes = |places: Vec<Address>| {
                places.into_iter().flat_map(|place| offsets().map(move |offset| place.plus(offset)))
            };
            let values: Vec<_> = lanes(sources)
                .map(|at| self.load(spot(from, at), lane, None).needing(frame.get(from, 0, lane)))
                .collect();
            lanes(targets).zip(values).for_each(|(at, value)| self.store(spot(to, at), lane, value));
        }
        Ok(())
    }

    /// Runs `decl_reg`, `load_reg` or `store_reg`, direct or indirect. A register is private memory.
    pub(super) fn register(&mut self, frame: &mut Frame, value: Value, action: &Action) {
        let func = frame.func;
        let (is_store, base) = match *action {
            Action::LoadRegister { base, .. } => (false, base),
            Action::StoreRegister { base, .. } => (true, base),
            _ => return,
        };
        let (first, data) = if is_store { (1, func.arg(value, 0)) } else { (0, value) };
        let (declaration, bits) = (func.arg(value, first), func[data].shape.bits);
        let action_of_register = &self.program.actions[frame.code.steps[declaration].action as usize];
        let &Action::DeclareRegister { lanes, elements } = action_of_register else { return };
        let start = Address::root(u64::MAX - declaration.index() as u64).branch(frame.serial);
        for lane in self.active {
            let index =
                func.srcs(value).get(first + 1).map_or(Tracked::int(32, 0), |index| frame.get(index.value, 0, lane));
            let element = base.wrapping_add(index.word().signed() as u64);
            let index = if element < elements { index } else { Tracked::undefined(32) };
            if is_store && !self.can_rely_on(index, lane, "it writes past the end of a register") {
                continue;
            }
            for component in 0..frame.width(data) {
                let offset = element.wrapping_mul(lanes).wrapping_add(component as u64).wrapping_mul(footprint(bits));
                let spot = Spot { space: Space::Private, address: start.plus(offset), bits, is_float: false };
                let modified = |machine: &Self, op, is_set: bool, x| {
                    if is_set && bits >= 16 { machine.compute(op, Flags::FLOAT, bits, |_| x) } else { x }
                };
                match *action {
                    Action::StoreRegister { mask, saturate, .. } if mask >> component & 1 == 1 => {
                        self.store(spot, lane, modified(self, AluOp::Fsat, saturate, frame.get(data, component, lane)));
                    }
                    Action::LoadRegister { absolute, negate, .. } => {
                        let held = self.load(spot, lane, None).needing(index);
                        frame.set(
                            value,
                            component,
                            lane,
                            modified(self, AluOp::Fneg, negate, modified(self, AluOp::Fabs, absolute, held)),
                        );
                    }
                    _ => {}
                }
            }
        }
    }
}
