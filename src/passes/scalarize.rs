//! Splits vector ALU instructions and phis into one for each lane.
//!
//! ALU users read the new scalars directly; for all others a `vecN` gathers them. Lanes that nothing reads are left to
//! `dce`. Opcodes with a width of their own, such as `fdot3`, are for the rules of the group `lower`.

use super::{Context, Pass, Run};
use crate::ir::{AluOp, Block, Builder, Changed, Flags, Function, MAX_LANES, Op, Shape, SideTable, Src, Value};
use smallvec::SmallVec;

pub static PASS: Pass = Pass {
    name: "scalarize",
    summary: "Splits vector ALU instructions and phis into scalar ones",
    options: &[],
    run: Run::Function(|func, cx, _| scalarize(func, cx)),
};

type Lanes = SmallVec<Src, 4>;

/// How many vectors in a row a lane is followed through. Copy propagation does the rest.
const MAX_GATHERS: usize = 4;

pub fn scalarize(func: &mut Function, cx: &mut Context) -> Changed {
    let cfg = cx.cfg(func);
    let is_wide =
        |value: Value| func[value].shape.lanes > 1 && (matches!(func[value].op, Op::Phi) || splits(func[value].op));
    let Some(first) = cfg.order().iter().position(|&block| func[block].values().any(is_wide)) else {
        return Changed::No;
    };
    let mut splitter = Splitter { is_split: func.value_table(false), vector_phis: Vec::new(), changed: false };
    let mut list = Vec::with_capacity(2 * func[cfg.order()[first]].instrs.len());
    for &block in &cfg.order()[first..] {
        splitter.phis(func, block, &mut list);
        let mut instrs = std::mem::take(&mut func[block].instrs);
        for &value in &instrs {
            splitter.instr(&mut Builder::into_list(func, &mut list), value);
        }
        instrs.clear();
        instrs.append(&mut list);
        func[block].instrs = instrs;
    }
    // Only now have the sources on back edges been split.
    for (phi, sources) in std::mem::take(&mut splitter.vector_phis) {
        for lane in 0..func[phi].shape.lanes {
            let scalar = func.arg(phi, lane.into());
            if func[scalar].op == Op::Phi {
                let scalars: Lanes = sources.iter().map(|&source| phi_source(func, source, lane)).collect();
                func.set_srcs(scalar, &scalars);
            }
        }
    }
    Changed::Instructions.when(splitter.changed)
}

#[inline]
fn splits(op: Op) -> bool {
    matches!(op, Op::Alu(op) if op.is_per_lane() && op != AluOp::Mov)
}

struct Splitter {
    /// Whether a value is now a `vecN` of the scalars that it was split into.
    is_split: SideTable<Value, bool>,
    /// Each split phi, with the sources that it had.
    vector_phis: Vec<(Value, Lanes)>,
    changed: bool,
}

impl Splitter {
    fn phis(&mut self, func: &mut Function, block: Block, list: &mut Vec<Value>) {
        // A pointer can have several lanes, but is one thing.
        let is_vector = |func: &Function, phi: Value| {
            func[phi].shape.lanes > 1 && func.srcs(phi).iter().all(|src| func[src.value].deref().is_none())
        };
        if !func[block].phis.iter().any(|&phi| is_vector(func, phi)) {
            return;
        }
        for phi in std::mem::take(&mut func[block].phis) {
            if !is_vector(func, phi) {
                func[block].phis.push(phi);
                continue;
            }
            let (shape, mut scalars) = (func[phi].shape, Lanes::new());
            for lane in 0..shape.lanes {
                let op = common_constant(func, phi, lane).map_or(Op::Phi, Op::Const);
                let scalar = func.create(op, Shape::scalar(shape.bits), Flags::empty(), &[]);
                if op == Op::Phi { &mut func[block].phis } else { &mut *list }.push(scalar);
                scalars.push(Src::new(scalar));
            }
            self.vector_phis.push((phi, func.srcs(phi).into()));
            self.gather(&mut Builder::into_list(func, list), phi, &scalars);
        }
    }

    #[inline]
    fn instr(&mut self, builder: &mut Builder, value: Value) {
        let instr = builder.func[value];
        if instr.alu().is_some() {
            if instr.shape.lanes > 1 && splits(instr.op) {
                return self.split(builder, value);
            }
            if builder.func.srcs(value).iter().fold(false, |any, src| any | self.is_split[src.value]) {
                self.read_scalars(builder.func, value);
            }
        }
        builder.place(value);
    }

    #[inline(never)]
    fn split(&mut self, builder: &mut Builder, value: Value) {
        let (instr, mut scalars) = (builder.func[value], [Src::new(value); MAX_LANES]);
        let scalars = &mut scalars[..instr.shape.lanes.into()];
        for (scalar, lane) in scalars.iter_mut().zip(0..) {
            let copy =
                builder.func.create_like(value, Shape::scalar(instr.shape.bits), |func, src| lane_of(func, src, lane));
            scalar.value = builder.place(copy);
        }
        self.gather(builder, value, scalars);
    }

    #[inline(never)]
    fn read_scalars(&self, func: &mut Function, user: Value) {
        for index in 0..func.srcs(user).len() {
            let src = func.srcs(user)[index];
            if self.is_split[src.value] && func.src_lanes(user, index) == 1 {
                func.srcs_mut(user)[index] = lane_of(func, src, 0);
            }
        }
    }

    fn gather(&mut self, builder: &mut Builder, value: Value, scalars: &[Src]) {
        let op = AluOp::vec(scalars.len() as u8).expect("the validator allows only widths that a vecN has");
        scalars.iter().for_each(|scalar| builder.func.note_copy(value, scalar.value));
        builder.func.redefine(value, Op::Alu(op), Flags::empty(), scalars);
        builder.place(value);
        (self.is_split[value], self.changed) = (true, true);
    }
}

/// One lane of an operand, taken from where the lane is computed and not from a vector that only gathers it.
#[inline(always)]
fn lane_of(func: &Function, src: Src, lane: u8) -> Src {
    let mut scalar = Src::lane(src.value, src.swizzle.lane(lane));
    for _ in 0..MAX_GATHERS {
        if func[scalar.value].shape.lanes == 1
            || !func[scalar.value].alu().is_some_and(|op| op.is_vec() || op == AluOp::Mov)
        {
            break;
        }
        scalar = func.lane_source(scalar.value, scalar.swizzle.lane(0));
    }
    scalar
}

/// The constant that all of a phi's sources have in one lane, as positions do in `w`.
fn common_constant(func: &Function, phi: Value, lane: u8) -> Option<u64> {
    let mut constants = func.srcs(phi).iter().map(|src| func.src_const(lane_of(func, func.whole(src.value), lane), 0));
    let first = constants.next()??;
    constants.all(|other| other == Some(first)).then_some(first)
}

/// One lane of a phi's source. A phi cannot swizzle, so that may take a `mov` or a constant in the predecessor.
fn phi_source(func: &mut Function, source: Src, lane: u8) -> Src {
    let scalar = lane_of(func, func.whole(source.value), lane);
    let value = match source.pred {
        Some(pred) if func[scalar.value].shape.lanes > 1 => {
            let (bits, constant) = (func[scalar.value].shape.bits, func.src_const(scalar, 0));
            let mut builder = Builder::at_end(func, pred);
            match constant {
                Some(pattern) => builder.constant(bits, pattern),
                None => builder.vec(&[scalar]),
            }
        }
        _ => scalar.value,
    };
    Src { value, ..source }
}
