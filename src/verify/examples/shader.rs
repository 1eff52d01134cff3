//! Turns one side of a rule into a shader, and such a shader back into the notation of rules.

use crate::ir::{
    AluOp, AluType, Arm, BaseType, Builder, Cursor, Flags, Function, Handle, Intrinsic, Module, Op, Region, Shader,
    Shape, Src, Swizzle, Value, validate,
};
use crate::lang::{BindingId, PhiView, Rule, Term, TermKind};
use crate::semantics::{Marks, Tracked};
use crate::verify::prove::{Instance, Sample, constant_of};
use rustc_hash::FxHashMap;

/// A shader whose inputs are the variables of a side, and whose one output is its value. `#constants` come from `sample`.
pub fn build(instance: &Instance, sample: &Sample, side: &Term, flags: Flags) -> Option<Shader> {
    let (module, func) = (Module::default(), Function::new("main"));
    let mut assembler = Assembler { instance, sample, flags, module, func, variables: FxHashMap::default() };
    let (src, lanes) = assembler.term(side)?;
    let result = assembler.whole(src, lanes);
    assembler.intrinsic(Intrinsic::UnitTestOutput, "base=0", Shape::NONE, &[result]);
    let mut shader = Shader { module: assembler.module, ..Shader::default() };
    shader.functions.push(assembler.func);
    validate(&shader).is_ok().then_some(shader)
}

struct Assembler<'a> {
    instance: &'a Instance<'a>,
    sample: &'a Sample,
    flags: Flags,
    module: Module,
    func: Function,
    variables: FxHashMap<BindingId, (Src, u8)>,
}

impl Assembler<'_> {
    fn builder(&mut self) -> Builder<'_> {
        let block = self.func.span(Region::Body).last;
        Builder::at_end(&mut self.func, block)
    }

    fn intrinsic(&mut self, op: Intrinsic, indices: &str, shape: Shape, args: &[Value]) -> Value {
        let indices = self.module.indices.intern_ref(indices);
        self.builder().intrinsic(op, indices, shape, args)
    }

    fn whole(&mut self, src: Src, lanes: u8) -> Value {
        let is_whole = self.func[src.value].shape.lanes == lanes && src == self.func.whole(src.value);
        if is_whole { src.value } else { self.builder().alu_swizzled(AluOp::Mov, lanes, Flags::empty(), &[src]) }
    }

    /// The operand that stands for a term, and its width.
    fn term(&mut self, term: &Term) -> Option<(Src, u8)> {
        if let Some(&known) = term.binding().and_then(|binding| self.variables.get(&binding)) {
            return Some(known);
        }
        let (instance, sample, bits) = (self.instance, self.sample, self.instance.bits(term.size));
        let operands = term.operands.iter().map(|operand| self.term(operand)).collect::<Option<Vec<_>>>()?;
        let widest = operands.iter().map(|operand| operand.1).max().unwrap_or(1);
        let value = match term.kind {
            TermKind::Variable(binding) => {
                if let Ok(named) = instance.resolve(binding, 0) {
                    return self.term(named);
                }
                let lanes = (instance.lane_of(binding, u8::MAX) + 1..).find(|&lanes| AluOp::vec(lanes).is_some())?;
                if instance.rule.bindings[binding].is_constant {
                    let op = self.func.const_op(
                        &(0..lanes).map(|lane| constant_of(instance, sample, term, lane)).collect::<Vec<_>>(),
                    );
                    self.builder().instr(op, Shape::new(bits, lanes), Flags::empty(), &[])
                } else {
                    self.intrinsic(
                        Intrinsic::UnitTestUniformInput,
                        &format!("base={}", binding.index()),
                        Shape::new(bits, lanes),
                        &[],
                    )
                }
            }
            TermKind::Literal(_) | TermKind::Computed(_) => {
                self.builder().constant(bits, constant_of(instance, sample, term, 0))
            }
            TermKind::Undef => self.builder().undef(Shape::scalar(bits)),
            TermKind::Lanes(swizzle, count) => {
                return Some((Src::swizzled(operands[0].0.value, operands[0].0.swizzle.then(swizzle, count)), count));
            }
            TermKind::Alu(op) => {
                let lanes = op.info().result.lanes.unwrap_or(if op.is_per_lane() { widest } else { 1 });
                let flags = if op.involves_float() { self.flags } else { Flags::empty() };
                let spread = |(&(src, width), ty): (&(Src, u8), &AluType)| {
                    let count = ty.lanes.unwrap_or(lanes);
                    Src::swizzled(
                        src.value,
                        src.swizzle.then(if width == 1 { Swizzle::X } else { Swizzle::identity(count) }, count),
                    )
                };
                let srcs: Vec<_> = operands.iter().zip(op.info().sources).map(spread).collect();
                self.builder().alu_swizzled(op, lanes, flags, &srcs)
            }
            TermKind::Intrinsic(op) => {
                let args: Vec<_> = operands.iter().map(|&(src, lanes)| self.whole(src, lanes)).collect();
                self.intrinsic(op, "", Shape::scalar(bits), &args)
            }
            TermKind::Phi(PhiView::Gate | PhiView::Common { .. }) => self.phi(&operands),
            TermKind::Gather | TermKind::Phi(PhiView::Twin) => return None,
        };
        let operand = (self.func.whole(value), self.func[value].shape.lanes);
        self.variables.extend(term.binding().map(|binding| (binding, operand)));
        Some(operand)
    }

    /// The phi after an `if`, from a condition and two values, or from one value for both arms.
    fn phi(&mut self, operands: &[(Src, u8)]) -> Value {
        let values: Vec<_> = operands.iter().map(|&(src, lanes)| self.whole(src, lanes)).collect();
        let (condition, arms) = match values[..] {
            [condition, a, b] => (condition, [a, b]),
            _ => (self.intrinsic(Intrinsic::UnitTestDivergentInput, "base=0", Shape::BOOL, &[]), [values[0]; 2]),
        };
        let after = self.func.span(Region::Body).last;
        let branch = self.func.insert_if(Cursor::end_of(&self.func, after), condition);
        let srcs = Arm::BOTH.map(|arm| Src::from_pred(self.func[branch].arm(arm).last, arms[arm as usize]));
        let phi = self.func.create(Op::Phi, self.func[arms[0]].shape, Flags::empty(), &srcs);
        self.func[after].phis.push(phi);
        phi
    }
}

/// The output of a shader that [`build`] made, with commutative operands in a fixed order.
pub fn spell(rule: &Rule, shader: &Shader) -> String {
    let speller = Speller { rule, module: &shader.module, func: &shader.functions.items()[0] };
    let func = speller.func;
    let Some(output) = func.values().find(|&value| func[value].intrinsic() == Some(Intrinsic::UnitTestOutput)) else {
        return String::new();
    };
    let result = func.arg(output, 0);
    // A `mov` at the root may be needed to pick lanes.
    let picks_lanes = |src: &Src| func[src.value].shape != func[result].shape || *src != func.whole(src.value);
    let picked = func.srcs(result).first().filter(|src| func[result].alu() == Some(AluOp::Mov) && picks_lanes(src));
    speller.operand(picked.copied().unwrap_or(func.whole(result)), func[result].shape.lanes, false)
}

struct Speller<'a> {
    rule: &'a Rule,
    module: &'a Module,
    func: &'a Function,
}

impl Speller<'_> {
    fn operand(&self, src: Src, lanes: u8, is_float: bool) -> String {
        let (func, shape) = (self.func, self.func[src.value].shape);
        if func[src.value].is_const() {
            let marks = if is_float { Marks::FLOAT } else { Marks::empty() };
            let lane = |lane| {
                Tracked::int(shape.bits, func.const_lane(src.value, lane).unwrap_or(0)).marked(marks).to_string()
            };
            let texts: Vec<_> = src.swizzle.lanes(lanes).map(lane).collect();
            return if texts.iter().all(|text| *text == texts[0]) {
                texts[0].clone()
            } else {
                format!("vec{lanes}({})", texts.join(", "))
            };
        }
        let text = self.value(src.value);
        if shape.lanes == 1 || shape.lanes == lanes && src == func.whole(src.value) {
            return text;
        }
        format!(
            "{text}.{}",
            src.swizzle
                .lanes(lanes)
                .map(|lane| char::from(Swizzle::letters(shape.lanes)[usize::from(lane)]))
                .collect::<String>()
        )
    }

    fn value(&self, value: Value) -> String {
        let (func, op) = (self.func, self.func[value].alu());
        let operand = |(index, &src): (usize, &Src)| {
            let is_float = op.is_some_and(|op| op.info().sources[index].base == BaseType::Float);
            self.operand(if op.is_some() { src } else { func.whole(src.value) }, func.src_lanes(value, index), is_float)
        };
        let mut operands: Vec<_> = func.srcs(value).iter().enumerate().map(operand).collect();
        if op.is_some_and(AluOp::is_commutative) {
            operands[..2].sort_by_key(|text| (!text.starts_with(char::is_alphabetic), text.clone()));
        }
        match func[value].op {
            Op::Intrinsic(Intrinsic::UnitTestUniformInput, indices) => {
                let binding = BindingId::new(self.module.indices[indices].number("base").unwrap_or(0) as usize);
                self.rule.bindings[binding].name.to_string()
            }
            Op::Intrinsic(op, _) => format!("{op}({})", operands.join(", ")),
            Op::Alu(op) => format!("{op}({})", operands.join(", ")),
            Op::Phi => format!("phi({})", operands.join(", ")),
            _ => "undef".into(),
        }
    }
}
