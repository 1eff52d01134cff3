//! What a shader's text tells about the world that it runs in. Shaders that are compared share the hints of the first.

use super::action::{Action, plain_root};
use super::address::{Address, Space};
use super::program::Program;
use crate::ir::{Access, AluOp, BaseType, FloatMode, Intrinsic, Modes, Module, Op, Stage, Variable};
use crate::semantics::Word;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

pub struct Hints {
    pub(super) stage: Stage,
    pub(super) float_mode: FloatMode,
    pub(super) workgroup: Option<[u32; 3]>,
    pub(super) subgroup_sizes: (u64, u64),
    /// Whether an invocation can see the values of another, as through a derivative or a ballot.
    pub(super) crosses_lanes: bool,
    /// The constants that values are compared with, which are the inputs most likely to matter.
    pub(super) compared_ints: Vec<u64>,
    pub(super) compared_floats: Vec<f64>,
    /// Roots that several variables would share if their numbers were left out.
    pub(super) ambiguous: FxHashSet<Address>,
    /// The bindings that may all be one buffer.
    pub(super) aliasable: FxHashSet<Address>,
    /// Whether the same goes for buffers that are named by number.
    pub(super) may_alias_offsets: bool,
    /// What the shader writes, and so other invocations too. `None` is every root of a space.
    written: FxHashSet<(Space, Option<Address>)>,
    /// Roots that the shader promises never change.
    constant: FxHashSet<Address>,
}

impl Hints {
    pub fn new(program: &Program) -> Self {
        let module = &program.shader.module;
        let number = |key| module.header_value(key).and_then(|text| text.parse().ok());
        let roots_with = |access| program.touches.iter().filter(move |touch| touch.access.intersects(access));
        let mut seen = FxHashSet::default();
        let plain_roots = module.globals.iter().map(|&var| plain_root(module, &module.variables[var]));
        let mut hints = Self {
            stage: module.stage(),
            float_mode: module.float_mode(),
            workgroup: module.workgroup_size(),
            subgroup_sizes: (number("min_subgroup_size").unwrap_or(1), number("max_subgroup_size").unwrap_or(128)),
            crosses_lanes: program.actions.iter().any(|action| matches!(action, Action::Subgroup { .. })),
            compared_ints: Vec::new(),
            compared_floats: Vec::new(),
            ambiguous: plain_roots.filter(|&root| !seen.insert(root)).collect(),
            aliasable: FxHashSet::default(),
            may_alias_offsets: roots_with(Access::RESTRICT | Access::REORDERABLE).next().is_none(),
            written: program
                .touches
                .iter()
                .filter(|touch| touch.writes)
                .map(|touch| (touch.space, touch.root))
                .collect(),
            constant: roots_with(Access::REORDERABLE).filter_map(|touch| touch.root).collect(),
        };
        hints.scan(program);
        for touch in roots_with(Access::RESTRICT | Access::REORDERABLE) {
            hints.aliasable.retain(|&root| touch.space != Space::Ssbo || touch.root.is_some_and(|own| own != root));
        }
        hints
    }

    fn scan(&mut self, program: &Program) {
        let module = &program.shader.module;
        let (mut ints, mut floats) =
            (IndexSet::from([0, 1]), IndexSet::from([0.0, 1.0].map(|value| Word::from_float(32, value))));
        for (id, func) in program.shader.bodies() {
            for value in func.values() {
                match func[value].op {
                    Op::Alu(op) if is_decision(op) => {
                        for src in func.srcs(value) {
                            let Some(pattern) = func.src_const(*src, 0) else { continue };
                            if op.involves_float() {
                                floats.insert(Word::new(func[src.value].shape.bits, pattern));
                            } else {
                                ints.insert(pattern);
                            }
                        }
                    }
                    Op::Intrinsic(Intrinsic::VulkanResourceIndex, indices) => {
                        let indices = &module.indices[indices];
                        if let Action::Binding(root) = program.actions[program.code[id].steps[value].action as usize]
                            && indices.get("desc_type") == Some("SSBO")
                            && !is_restricted(module, indices.get("binding").unwrap_or(""))
                        {
                            self.aliasable.insert(root);
                        }
                    }
                    _ => {}
                }
            }
        }
        self.compared_ints = ints.into_iter().collect();
        self.compared_floats = floats.into_iter().map(Word::float).filter(|value| value.abs() < 1e4).collect();
    }

    /// Whether other invocations may write a place.
    pub(super) fn may_change(&self, space: Space, address: Address) -> bool {
        let is_alone = self.workgroup == Some([1, 1, 1]) && space == Space::Shared;
        let is_own = space == Space::Output && self.stage != Stage::TessControl;
        let root = address.root_of();
        let is_written = self.written.contains(&(space, None)) || self.written.contains(&(space, Some(root)));
        !is_alone && !is_own && !self.constant.contains(&root) && is_written
    }
}

/// Whether an opcode does one thing on one side of a constant, and another on the other.
fn is_decision(op: AluOp) -> bool {
    use AluOp::*;
    op.info().result.base == BaseType::Bool || matches!(op, Fmin | Fmax | Imin | Imax | Umin | Umax)
}

/// Whether a buffer at this binding is `restrict`. Declarations do not show their descriptor set.
fn is_restricted(module: &Module, binding: &str) -> bool {
    let is_at_binding =
        |variable: &Variable| variable.location.as_ref().is_some_and(|at| at.rsplit(", ").next() == Some(binding));
    let mut buffers =
        module.globals.iter().map(|&var| &module.variables[var]).filter(|variable| variable.mode == Modes::SSBO);
    buffers.any(|variable| variable.access.contains(Access::RESTRICT) && is_at_binding(variable))
}
