//! Splits vector ALU instructions and phis into one for each lane.
//!
//! ALU users read the new scalars directly; for all others a `vecN` gathers them. Lanes that nothing reads are left to
//! `dce`. Opcodes with a width of their own, such as `fdot3`, are for the rules of the group `lower`.

use super::{Context, Pass, Run};
use crate::ir::{AluOp, Block, Builder, Changed, Flags, Function, Op, Shape, SideTable, Src, Value};
use smallvec::SmallVec;

pub static PASS: Pass = Pass {
    name: "scalarize",
    summary: "Splits vector ALU instructions and phis into scalar ones",
    options: &[],
    run: Run::Function(|func, cx, _| scalarize(func, cx)),
};

type Lanes = SmallVec<[Src; 4]>;

pub fn scalarize(func: &mut Function, cx: &mut Context) -> Changed {
    let cfg = cx.cfg(func);
    let mut splitter = Splitter { is_split: func.value_table(false), vector_phis: Vec::new(), changed: false };
    let mut list = Vec::new();
    for &block in cfg.order() {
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
            let scalars: Lanes = sources.iter().map(|&source| splitter.phi_source(func, source, lane)).collect();
            func.set_srcs(func.arg(phi, lane.into()), &scalars);
        }
    }
    Changed::Instructions.when(splitter.changed)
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
            let shape = func[phi].shape;
            let scalars: Lanes = (0..shape.lanes)
                .map(|_| Src::new(func.create(Op::Phi, Shape::scalar(shape.bits), Flags::empty(), &[])))
                .collect();
            func[block].phis.extend(scalars.iter().map(|scalar| scalar.value));
            self.vector_phis.push((phi, func.srcs(phi).into()));
            self.gather(&mut Builder::into_list(func, list), phi, &scalars);
        }
    }

    #[inline]
    fn instr(&mut self, builder: &mut Builder, value: Value) {
        let instr = builder.func[value];
        let Op::Alu(op) = instr.op else {
            builder.place(value);
            return;
        };
        if instr.shape.lanes > 1 && op.is_per_lane() && op != AluOp::Mov {
            let mut scalars = Lanes::new();
            for lane in 0..instr.shape.lanes {
                let srcs: Lanes =
                    builder.func.srcs(value).iter().map(|&src| self.lane(builder.func, src, lane)).collect();
                scalars.push(Src::new(builder.instr(instr.op, Shape::scalar(instr.shape.bits), instr.flags, &srcs)));
            }
            return self.gather(builder, value, &scalars);
        }
        for index in 0..builder.func.srcs(value).len() {
            let src = builder.func.srcs(value)[index];
            if self.is_split[src.value] && builder.func.src_lanes(value, index) == 1 {
                builder.func.srcs_mut(value)[index] = self.lane(builder.func, src, 0);
            }
        }
        builder.place(value);
    }

    fn gather(&mut self, builder: &mut Builder, value: Value, scalars: &[Src]) {
        let op = AluOp::vec(scalars.len() as u8).expect("the validator allows only widths that a vecN has");
        scalars.iter().for_each(|scalar| builder.func.note_copy(value, scalar.value));
        builder.func.redefine(value, Op::Alu(op), Flags::empty(), scalars);
        builder.place(value);
        (self.is_split[value], self.changed) = (true, true);
    }

    #[inline]
    fn lane(&self, func: &Function, src: Src, lane: u8) -> Src {
        let lane = src.swizzle.lane(lane);
        if self.is_split[src.value] { func.srcs(src.value)[usize::from(lane)] } else { Src::lane(src.value, lane) }
    }

    /// One lane of a phi's source. A phi cannot swizzle, so that may take a `mov` in the predecessor.
    fn phi_source(&self, func: &mut Function, source: Src, lane: u8) -> Src {
        let scalar = self.lane(func, func.whole(source.value), lane);
        let value = match source.pred {
            Some(pred) if func[scalar.value].shape.lanes > 1 => Builder::at_end(func, pred).vec(&[scalar]),
            _ => scalar.value,
        };
        Src { value, ..source }
    }
}
