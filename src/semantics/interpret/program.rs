//! A shader made ready to run: a decoded action and a register for each instruction.

use super::action::{Action, Direction, Place, Transfer};
use super::address::{Address, Space};
use crate::ir::{Access, AluOp, BaseType, Function, FunctionId, Op, Shader, SideTable, Value};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Step {
    pub action: u32,
    /// The first of the registers that hold the lanes of the result.
    pub register: u32,
    /// Whether some instruction reads the result as a float.
    pub read_as_float: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Code {
    pub steps: SideTable<Value, Step>,
    pub registers: usize,
}

/// A use of memory, as far as the text shows it.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Touch {
    pub space: Space,
    /// `None` if it could be any.
    pub root: Option<Address>,
    pub reads: bool,
    pub writes: bool,
    pub access: Access,
}

/// A valid shader, ready for [`interpret`](super::interpret).
pub struct Program<'a> {
    pub shader: &'a Shader,
    pub(super) actions: Vec<Action>,
    pub(super) code: SideTable<FunctionId, Code>,
    pub(super) touches: FxHashSet<Touch>,
}

impl<'a> Program<'a> {
    pub fn new(shader: &'a Shader) -> Self {
        let mut program =
            Self { shader, actions: vec![Action::Plain], code: SideTable::default(), touches: FxHashSet::default() };
        let mut decoded = FxHashMap::default();
        for (id, func) in shader.bodies() {
            let mut code = Code { steps: func.value_table(Step::default()), registers: 0 };
            // The root of each pointer, where the text shows it.
            let mut roots = func.value_table(None);
            for value in func.values() {
                let op = func[value].op;
                if matches!(op, Op::Deref(_) | Op::Intrinsic(..) | Op::UnknownIntrinsic(..)) {
                    code.steps[value].action = *decoded.entry(op).or_insert_with(|| {
                        program.actions.push(Action::decode(&shader.module, op));
                        program.actions.len() as u32 - 1
                    });
                }
                code.steps[value].register = code.registers as u32;
                code.registers += usize::from(func[value].shape.lanes);
                let action = &program.actions[code.steps[value].action as usize];
                roots[value] = match *action {
                    Action::Variable { plain: root, .. } | Action::Binding(root) => Some(root),
                    Action::Identity | Action::Reindex => roots[func.arg(value, 0)],
                    _ if func[value].deref().is_some() => func.srcs(value).first().and_then(|src| roots[src.value]),
                    _ => None,
                };
                note_touches(func, value, action, &roots, &mut program.touches);
                note_float_reads(func, value, &mut code);
            }
            program.code[id] = code;
        }
        program
    }

    /// Whether the shader may read a place. Shared memory that nothing reads is free to hold anything.
    pub fn may_read(&self, space: Space, address: Address) -> bool {
        let covers = |touch: &Touch| touch.root.is_none_or(|root| root == address.root_of());
        self.touches.iter().any(|touch| touch.reads && touch.space == space && covers(touch))
    }

    /// Whether the shader has any write that others could see.
    pub fn may_write(&self) -> bool {
        self.touches.iter().any(|touch| touch.writes && touch.space != Space::Shared)
    }
}

fn note_touches(
    func: &Function,
    value: Value,
    action: &Action,
    roots: &SideTable<Value, Option<Address>>,
    all: &mut FxHashSet<Touch>,
) {
    let (reads, writes, access) = match action {
        Action::Access(transfer) => {
            let reads = !matches!(transfer.direction, Direction::Store { .. });
            (reads, transfer.direction != Direction::Load, transfer.access)
        }
        _ if func[value].deref().is_some() => return,
        _ => (true, true, Access::empty()),
    };
    let mut note = |space: Space, root| {
        if space.is_visible() {
            all.insert(Touch { space, root, reads, writes, access });
        }
    };
    match action {
        Action::Access(Transfer { place: Place::Offset { space, .. }, .. }) => note(*space, None),
        Action::Access(Transfer { place: Place::Texel { .. }, .. }) => note(Space::Image, roots[func.arg(value, 0)]),
        _ => {
            for src in func.srcs(value) {
                if let Some(deref) = func[src.value].deref() {
                    note(Space::of(deref.modes), roots[src.value]);
                }
            }
        }
    }
}

/// Untyped loads get floats if that is how they are used, directly or through one copy.
fn note_float_reads(func: &Function, value: Value, code: &mut Code) {
    let Some(op) = func[value].alu() else { return };
    for (src, ty) in func.srcs(value).iter().zip(op.info().sources) {
        if ty.base == BaseType::Float {
            code.steps[src.value].read_as_float = true;
            if func[src.value].alu().is_some_and(|op| op == AluOp::Mov || op.is_vec()) {
                func.srcs(src.value).iter().for_each(|copied| code.steps[copied.value].read_as_float = true);
            }
        }
    }
}
