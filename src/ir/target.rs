//! The machine that code is priced for.

use super::{AluOp, Construct, DerefKind, Function, Intrinsic, Jump, Link, Op, Shader, Shape};
use std::collections::BTreeSet;

/// Issue slots.
pub type Cost = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Price {
    /// Paid for each lane of the result, and twice at 64 bits.
    PerLane(u32),
    Whole(u32),
}

impl Price {
    #[inline]
    pub fn of(self, shape: Shape) -> Cost {
        match self {
            Self::PerLane(price) => (Cost::from(price) * Cost::from(shape.lanes.max(1))) << u8::from(shape.bits == 64),
            Self::Whole(price) => price.into(),
        }
    }
}

/// Everything with a price that is no ALU opcode or intrinsic, by its name in a `target` block.
const OTHER_NAMES: [&str; 17] = [
    "load_const",
    "undefined",
    "phi",
    "deref_var",
    "deref_struct",
    "deref_array",
    "deref_array_wildcard",
    "deref_ptr_as_array",
    "deref_cast",
    "tex",
    "call",
    "if",
    "loop",
    "break",
    "continue",
    "return",
    "halt",
];

/// The position of each of [`OTHER_NAMES`]. The jumps come last, in the order of [`Jump`].
#[derive(Clone, Copy)]
enum Other {
    Const,
    Undef,
    Phi,
    DerefVar,
    DerefStruct,
    DerefArray,
    DerefWildcard,
    DerefOffset,
    DerefCast,
    Tex,
    Call,
    If,
    Loop,
    Jumps,
}

/// Prices, the ALU opcodes that exist, and named features that rules can ask for.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: String,
    pub features: BTreeSet<String>,
    /// The price of an ALU opcode that the target lacks.
    pub missing_alu: Price,
    /// The price of anything else that is not listed.
    pub unlisted: Price,
    alu: Vec<Option<Price>>,
    intrinsics: Vec<Option<Price>>,
    others: [Option<Price>; OTHER_NAMES.len()],
}

impl Target {
    /// A target that lists nothing.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            features: BTreeSet::new(),
            missing_alu: Price::PerLane(16),
            unlisted: Price::Whole(4),
            alu: vec![None; AluOp::ALL.len()],
            intrinsics: vec![None; Intrinsic::ALL.len()],
            others: [None; OTHER_NAMES.len()],
        }
    }

    /// Every name that can be given a price.
    pub fn priced_names() -> impl Iterator<Item = &'static str> {
        AluOp::ALL.iter().map(|op| op.name()).chain(Intrinsic::ALL.iter().map(|op| op.name())).chain(OTHER_NAMES)
    }

    /// Where the price of one of [`Self::priced_names`] is kept. `None` there means that it is not listed.
    pub fn entry(&mut self, name: &str) -> Option<&mut Option<Price>> {
        if let Some(op) = AluOp::from_name(name) {
            Some(&mut self.alu[op as usize])
        } else if let Some(op) = Intrinsic::from_name(name) {
            Some(&mut self.intrinsics[op as usize])
        } else {
            OTHER_NAMES.iter().position(|&other| other == name).map(|index| &mut self.others[index])
        }
    }

    #[inline]
    pub fn has(&self, op: AluOp) -> bool {
        self.alu[op as usize].is_some()
    }

    #[inline(always)]
    pub fn cost(&self, op: Op, shape: Shape) -> Cost {
        match op {
            Op::Alu(op) => self.alu[op as usize].unwrap_or(self.missing_alu).of(shape),
            _ => self.other_cost(op, shape),
        }
    }

    fn other_cost(&self, op: Op, shape: Shape) -> Cost {
        let other = match op {
            Op::Alu(_) | Op::UnknownAlu(_) => return self.missing_alu.of(shape),
            Op::Intrinsic(op, _) => return self.intrinsics[op as usize].unwrap_or(self.unlisted).of(shape),
            Op::UnknownIntrinsic(..) => return self.unlisted.of(shape),
            Op::Const(_) | Op::ConstLanes(_) => Other::Const,
            Op::Undef => Other::Undef,
            Op::Phi => Other::Phi,
            Op::Tex(_) => Other::Tex,
            Op::Call(_) => Other::Call,
            Op::Deref(deref) => match deref.kind {
                DerefKind::Var(_) => Other::DerefVar,
                DerefKind::Member(_) => Other::DerefStruct,
                DerefKind::Element(_) | DerefKind::DynamicElement => Other::DerefArray,
                DerefKind::Wildcard => Other::DerefWildcard,
                DerefKind::Offset(_) | DerefKind::DynamicOffset => Other::DerefOffset,
                DerefKind::Cast(_) => Other::DerefCast,
            },
        };
        self.other(other as usize, shape)
    }

    #[inline]
    fn other(&self, index: usize, shape: Shape) -> Cost {
        self.others[index].unwrap_or(self.unlisted).of(shape)
    }

    /// The price of the `if` or `loop` itself, without what it holds.
    pub fn construct_cost(&self, construct: Construct) -> Cost {
        self.other(if let Construct::If(_) = construct { Other::If } else { Other::Loop } as usize, Shape::NONE)
    }

    pub fn jump_cost(&self, jump: Jump) -> Cost {
        self.other(Other::Jumps as usize + jump as usize, Shape::NONE)
    }

    /// The cost of a block's instructions and jump, and of the construct that follows it.
    pub fn block_cost(&self, func: &Function, block: super::Block) -> Cost {
        let data = &func[block];
        let construct = if let Link::Construct(next) = data.next() { self.construct_cost(next) } else { 0 };
        let instructions: Cost = data.values().map(|value| self.cost(func[value].op, func[value].shape)).sum();
        instructions + construct + data.jump.map_or(0, |jump| self.jump_cost(jump))
    }

    pub fn function_cost(&self, func: &Function) -> Cost {
        func.blocks().map(|block| self.block_cost(func, block)).sum()
    }

    /// The static cost: every instruction counts once, however often it runs.
    pub fn shader_cost(&self, shader: &Shader) -> Cost {
        shader.bodies().map(|(_, func)| self.function_cost(func)).sum()
    }
}
