//! Derefs, descriptors and initializers: where things are, and what they are called.

use super::action::{Action, plain};
use super::address::{Address, Space, footprint, stride};
use super::machine::{Frame, Machine};
use super::{Marks, OnUndefined, Tracked};
use crate::ir::{BaseType, Deref, DerefKind, Handle, Intrinsic, Modes, Op, Type, TypeKind, Value, Var};

/// The distance between the buffers of a descriptor array.
const DESCRIPTOR_STRIDE: u64 = 1 << 30;

/// Where buffers are when they are all one.
pub fn aliased_root() -> Address {
    Address::root(u64::MAX)
}

fn pointer(bits: u8, address: Address) -> Tracked {
    Tracked { pattern: address.0, ..Tracked::int(bits, 0) }
}

impl Machine<'_, '_, '_> {
    /// Runs a deref. The address is in the first component of the result.
    pub(super) fn point(&mut self, frame: &mut Frame, value: Value, deref: Deref, action: &Action) {
        let bits = frame.func[value].shape.bits;
        let is_ambiguous = |root| self.inputs.hints.ambiguous.contains(&root);
        let root = match *action {
            Action::Private { root, is_local } => Some(if is_local { root.branch(frame.serial) } else { root }),
            Action::Variable { plain, numbered } => Some(if is_ambiguous(plain) { numbered } else { plain }),
            _ => None,
        };
        let mut strays = false;
        frame.define(value, self.active, |frame, component, lane| {
            if component > 0 {
                return Tracked::int(bits, 0);
            }
            if let Some(root) = root {
                return pointer(bits, root);
            }
            let parent = frame.scalar(value, 0, lane);
            let start = Address(parent.pattern);
            match *action {
                Action::Member { is_tail: true, .. } if start == aliased_root() => parent,
                Action::Member { name, .. } => pointer(bits, start.branch(name)).needing(parent),
                Action::Index { stride } => {
                    let (index, length) = self.index(frame, value, deref, lane);
                    let address = start.plus(index.pattern.wrapping_mul(stride));
                    let is_outside = length.is_some_and(|length| index.pattern >= length.into());
                    strays |= is_outside;
                    let marks = if is_outside { Marks::UNDEFINED } else { Marks::empty() };
                    pointer(bits, address).needing(parent).needing(index).marked(marks)
                }
                // A cast of a buffer and an offset, or of a pointer.
                _ if frame.width(frame.func.arg(value, 0)) == 2 => {
                    let offset = frame.get(frame.func.arg(value, 0), 1, lane);
                    pointer(bits, start.plus(offset.pattern)).needing(parent).needing(offset)
                }
                _ => pointer(bits, start).needing(parent),
            }
        });
        self.overran_private_array |= strays && Modes::PRIVATE.contains(deref.modes);
    }

    /// The index of an array deref as 64 bits, and the length that it must be below.
    fn index(&self, frame: &Frame, value: Value, deref: Deref, lane: usize) -> (Tracked, Option<u32>) {
        let index = match deref.kind {
            DerefKind::Element(index) | DerefKind::Offset(index) => Tracked::int(64, index as u64),
            DerefKind::DynamicElement | DerefKind::DynamicOffset => {
                let index = frame.scalar(value, 1, lane);
                Tracked::int(64, index.word().signed() as u64).needing(index)
            }
            _ => Tracked::int(64, 0),
        };
        let is_element = matches!(deref.kind, DerefKind::Element(_) | DerefKind::DynamicElement);
        let array = frame.func[frame.func.arg(value, 0)].deref().filter(|_| is_element);
        (index, array.and_then(|array| self.module.types.length(array.ty)).filter(|&length| length > 0))
    }

    /// Notes how far an access reaches into the arrays of a buffer, where that is not known to be in range.
    pub(super) fn note_reach(&mut self, frame: &Frame, mut link: Value, lane: usize) {
        while let Some(deref) = frame.func[link].deref().filter(|deref| !matches!(deref.kind, DerefKind::Var(_))) {
            if matches!(deref.kind, DerefKind::Element(_) | DerefKind::DynamicElement) {
                let (index, length) = self.index(frame, link, deref, lane);
                if length.is_none_or(|length| index.pattern >= length.into()) {
                    let array = Address(frame.scalar(link, 0, lane).pattern);
                    if self.settings.name_places {
                        self.names.insert(array.branch(0), self.describe(frame, frame.func.arg(link, 0), lane));
                    }
                    let reach = self.reach.entry(array.branch(0)).or_default();
                    let has_value = index.is_defined() || self.settings.on_undefined == OnUndefined::CarryOn;
                    *reach = if has_value { index.pattern.max(*reach) } else { u64::MAX };
                }
            }
            link = frame.func.arg(link, 0);
        }
    }

    /// Runs `vulkan_resource_index` or `vulkan_resource_reindex`.
    pub(super) fn bind(&mut self, frame: &mut Frame, value: Value, action: &Action) {
        let bits = frame.func[value].shape.bits;
        frame.define(value, self.active, |frame, component, lane| {
            let first = frame.scalar(value, 0, lane);
            let (start, index) = match *action {
                _ if component > 0 => return Tracked::int(bits, 0),
                Action::Binding(root) if self.inputs.alias_buffers && self.inputs.hints.aliasable.contains(&root) => {
                    (aliased_root(), first)
                }
                Action::Binding(root) => (root, first),
                _ => (Address(first.pattern), frame.scalar(value, 1, lane)),
            };
            let step = if start == aliased_root() { 0 } else { DESCRIPTOR_STRIDE };
            pointer(bits, start.plus((index.word().signed() as u64).wrapping_mul(step))).needing(first).needing(index)
        });
    }

    /// The path of a pointer, such as `lights[2].color`. A buffer goes by the name of its type.
    pub(super) fn describe(&self, frame: &Frame, mut link: Value, lane: usize) -> String {
        let (func, module) = (frame.func, self.module);
        let mut path = Vec::new();
        while let Some(deref) = func[link].deref() {
            let parent = func.srcs(link).first().map(|src| src.value);
            path.push(match (deref.kind, parent.map(|parent| func[parent].op)) {
                (DerefKind::Var(var), _) if plain(&module.variables[var].name).is_empty() => {
                    plain(module.types.name(deref.ty)).into()
                }
                (DerefKind::Var(var), _) => module.variables[var].name.to_string(),
                (DerefKind::Member(name), _) => format!(".{}", module.names[name]),
                (DerefKind::Cast(_), Some(Op::Deref(_))) => String::new(),
                (
                    DerefKind::Cast(_),
                    Some(Op::Intrinsic(Intrinsic::LoadVulkanDescriptor | Intrinsic::LoadParam, _)),
                ) => module.types.name(deref.ty).into(),
                (DerefKind::Cast(_), _) => {
                    format!("({} *){:#x}", module.types.name(deref.ty), frame.get(link, 0, lane).pattern)
                }
                _ => format!("[{}]", self.index(frame, link, deref, lane).0),
            });
            let Some(parent) = parent else { break };
            link = parent;
        }
        path.into_iter().rev().collect()
    }

    /// Gives private variables their initializers. `serial` is that of the call, for local ones.
    pub(super) fn initialize(&mut self, variables: &[Var], serial: Option<u64>) {
        for &var in variables {
            let variable = &self.module.variables[var];
            let Some(text) = variable.initializer.as_deref().filter(|_| Modes::PRIVATE.contains(variable.mode)) else {
                continue;
            };
            let root = Address::root(var.index() as u64);
            if text == "null" {
                self.invocations.iter_mut().for_each(|invocation| _ = invocation.zeroed.insert(root));
            }
            // The text does not name the members of a struct, so one stays undefined.
            let Some((base, bits)) = self.scalar_of(variable.ty).filter(|_| text != "null") else { continue };
            let start = serial.map_or(root, |serial| root.branch(serial));
            for (word, index) in text.split(['{', '}', ',', ' ']).filter(|word| !word.is_empty()).zip(0..) {
                let value = match (base, word.strip_prefix("0x")) {
                    (BaseType::Bool, None) => Some(Tracked::int(1, (word == "true").into())),
                    (_, Some(hex)) => u64::from_str_radix(hex, 16).ok().map(|pattern| Tracked::int(bits, pattern)),
                    (BaseType::Float, None) => word.parse().ok().map(|number| Tracked::float(bits, number)),
                    _ => None,
                };
                for lane in self.active {
                    let value = value.unwrap_or(Tracked::undefined(bits));
                    self.invocations[lane].private.write(start.plus(index * footprint(bits)), value);
                }
                self.steps += 1;
            }
        }
    }

    /// What an array, matrix or vector is made of.
    pub(super) fn scalar_of(&self, mut ty: Type) -> Option<(BaseType, u8)> {
        loop {
            match self.module.types.kind(ty) {
                TypeKind::Vector(base, shape) => return Some((base, shape.bits)),
                TypeKind::Array { element, .. } => ty = element,
                TypeKind::Other => return None,
            }
        }
    }

    /// The addresses that a pointer stands for: one, or with wildcards many. `None` if they cannot be listed.
    pub(super) fn expand(&self, frame: &Frame, last: Value, lane: usize) -> Option<Vec<Address>> {
        const MAX_PLACES: usize = 1 << 16;
        let func = frame.func;
        let has_parent = |&link: &Value| {
            func[link].deref().is_some_and(|deref| !matches!(deref.kind, DerefKind::Var(_) | DerefKind::Cast(_)))
        };
        let mut chain: Vec<_> =
            std::iter::successors(Some(last), |link| has_parent(link).then(|| func.arg(*link, 0))).collect();
        let mut places = vec![Address(frame.get(chain.pop()?, 0, lane).pattern)];
        for &link in chain.iter().rev() {
            let deref = func[link].deref()?;
            let step = stride(&self.module.types, deref.ty);
            places = match self.program.actions[frame.code.steps[link].action as usize] {
                Action::Member { is_tail: true, .. } if places == [aliased_root()] => places,
                Action::Member { name, .. } => places.iter().map(|place| place.branch(name)).collect(),
                _ if deref.kind == DerefKind::Wildcard => {
                    let length = self.module.types.length(func[func.arg(link, 0)].deref()?.ty)?;
                    let indices = (places.len() * length as usize <= MAX_PLACES).then_some(0..u64::from(length))?;
                    places
                        .iter()
                        .flat_map(|place| indices.clone().map(|index| place.plus(index.wrapping_mul(step))))
                        .collect()
                }
                _ => {
                    let index = self.index(frame, link, deref, lane).0.pattern;
                    places.iter().map(|place| place.plus(index.wrapping_mul(step))).collect()
                }
            };
        }
        Some(places)
    }

    /// The system value that a `system` variable stands for.
    pub(super) fn system_name(&self, frame: &Frame, mut link: Value) -> Option<String> {
        loop {
            if let DerefKind::Var(var) = frame.func[link].deref()?.kind {
                let location = self.module.variables[var].location.as_deref()?.to_lowercase();
                return Some(location.trim_start_matches("system_value_").into());
            }
            link = frame.func.arg(link, 0);
        }
    }
}

/// The space that a pointer points into.
pub fn space_of(frame: &Frame, pointer: Value) -> Space {
    frame.func[pointer].deref().map_or(Space::Global, |deref| Space::of(deref.modes))
}
