//! Shrinks a shader while it stays interesting.
//!
//! Each kind of edit is tried on all its sites at once, then on halves, quarters and so on, as in Zeller and
//! Hildebrandt's delta debugging. Only valid shaders are offered to the test.

use super::equiv;
use crate::ir::{
    AluOp, Builder, DerefKind, Flags, Function, FunctionId, Handle, Intrinsic, Op, Purity, Shader, Shape, Src, Value,
    validate,
};
use crate::lang::Library;
use crate::passes;
use crate::pipeline::{Optimizer, Toolbox};
use crate::semantics::float_pattern;
use rustc_hash::FxHashSet;

/// Passes that make a shader plainer. Any of them may be the one at fault, so each result is tested like any other.
const SIMPLIFIERS: [&str; 5] = [
    "inline",
    "to_ssa; vars_to_ssa",
    "rewrite(copy, phi)",
    "dead_cf",
    "fixpoint { rewrite(copy, phi); dead_cf; dce; }",
];

#[derive(Clone, Copy)]
enum Edit {
    /// Removes an effect whose result is unused.
    Remove,
    /// Makes the condition of an `if` a constant.
    Decide(bool),
    /// Replaces a value by 0, 1 or 1.0.
    Zero,
    One,
    FloatOne,
    /// Replaces a value by one of its operands.
    Bypass(usize),
    /// Replaces a value by a new input.
    Cut,
}

const EDITS: [Edit; 10] = {
    use Edit::*;
    [Remove, Decide(true), Decide(false), Zero, Cut, Bypass(0), Bypass(1), Bypass(2), One, FloatOne]
};

type Site = (FunctionId, Value);

/// Whether a pipeline fails on a shader, or changes what it does.
pub fn is_miscompiled(optimizer: &Optimizer, shader: &Shader) -> bool {
    let mut optimized = shader.clone();
    optimizer.run(&mut optimized).is_err() || validate(&optimized).is_err() || equiv(shader, &optimized).differs()
}

/// The instructions, ifs and loops of a shader.
pub fn size(shader: &Shader) -> usize {
    shader.bodies().map(|(_, func)| func.values().count() + func.blocks().count() / 2).sum()
}

/// The smallest shader found for which `is_interesting` holds, as it must for the first. An error ends the search.
pub fn reduce<E>(shader: &Shader, is_interesting: impl FnMut(&Shader) -> Result<bool, E>) -> Result<Shader, E> {
    let library = Library::builtin();
    let mut toolbox = Toolbox::new(&library).expect("the built-in pipelines are valid");
    let mut optimizer = |passes| toolbox.optimizer(passes).expect("the passes are built in");
    let (simplifiers, dce) = (SIMPLIFIERS.map(&mut optimizer), optimizer(passes::dce::PASS.name));
    let mut reducer = Reducer { best: shader.clone(), is_interesting, simplifiers: &simplifiers, dce: &dce };
    reducer.settle()?;
    // With every value an output, the fault shows where it arises, and the way from there to a real output can go.
    let settled = reducer.best.clone();
    if reducer.offer(expose(&settled))? {
        reducer.settle()?;
    }
    let mut best = if size(&reducer.best) < size(&settled) { reducer.best.clone() } else { settled };
    if reducer.offer(without_unused_variables(&best))? {
        best = reducer.best;
    }
    Ok(best)
}

struct Reducer<'a, F> {
    best: Shader,
    is_interesting: F,
    simplifiers: &'a [Optimizer<'a>],
    dce: &'a Optimizer<'a>,
}

impl<E, F: FnMut(&Shader) -> Result<bool, E>> Reducer<'_, F> {
    fn offer(&mut self, candidate: Shader) -> Result<bool, E> {
        let is_better = validate(&candidate).is_ok() && (self.is_interesting)(&candidate)?;
        if is_better {
            self.best = candidate;
        }
        Ok(is_better)
    }

    /// Goes through all edits until a round gains nothing.
    fn settle(&mut self) -> Result<(), E> {
        loop {
            let before = size(&self.best);
            for edit in EDITS {
                self.sweep(edit)?;
                self.simplify()?;
            }
            if size(&self.best) >= before {
                return Ok(());
            }
        }
    }

    fn simplify(&mut self) -> Result<(), E> {
        for simplifier in self.simplifiers {
            let mut candidate = self.best.clone();
            let ran = simplifier.run(&mut candidate).and_then(|()| self.dce.run(&mut candidate));
            if ran.is_ok() && size(&candidate) < size(&self.best) {
                self.offer(candidate)?;
            }
        }
        Ok(())
    }

    fn sweep(&mut self, edit: Edit) -> Result<(), E> {
        let mut chunk = sites(&self.best, edit).len();
        while chunk > 0 {
            // From the end, where what goes takes most with it.
            let mut left = sites(&self.best, edit);
            while !left.is_empty() {
                let mut candidate = self.best.clone();
                apply(&mut candidate, edit, &left.split_off(left.len().saturating_sub(chunk)));
                if validate(&candidate).is_ok() && self.dce.run(&mut candidate).is_ok() && self.offer(candidate)? {
                    let current: FxHashSet<_> = sites(&self.best, edit).into_iter().collect();
                    left.retain(|site| current.contains(site));
                }
            }
            chunk /= 2;
        }
        Ok(())
    }
}

fn sites(shader: &Shader, edit: Edit) -> Vec<Site> {
    let mut sites = Vec::new();
    for (id, func) in shader.bodies() {
        let uses = func.use_counts();
        let conditions = func.blocks().filter_map(|block| func.if_after(block)).map(|branch| func[branch].condition);
        let conditions: FxHashSet<_> = conditions.collect();
        let is_plain = |value: Value| uses[value] > 0 && func[value].deref().is_none() && !func[value].is_const();
        let fits = |&value: &Value| match edit {
            Edit::Remove => uses[value] == 0 && func.purity(&shader.module, value) == Purity::Effect,
            Edit::Decide(_) => conditions.contains(&value) && is_plain(value),
            Edit::Zero | Edit::One => is_plain(value),
            Edit::FloatOne => is_plain(value) && func[value].shape.bits >= 16,
            Edit::Cut => is_plain(value) && !func.srcs(value).is_empty(),
            Edit::Bypass(index) => is_plain(value) && bypass(func, value, index).is_some(),
        };
        sites.extend(func.values().filter(fits).map(|value| (id, value)));
    }
    sites
}

/// An operand that a `mov` in place of the instruction could read.
fn bypass(func: &Function, value: Value, index: usize) -> Option<Src> {
    let src = *func.srcs(value).get(index).filter(|src| func[src.value].shape.bits == func[value].shape.bits)?;
    match func[value].op {
        Op::Alu(op) if op != AluOp::Mov => Some(src),
        Op::Phi | Op::Alu(_) => None,
        _ => (func[src.value].shape == func[value].shape && func[src.value].deref().is_none())
            .then(|| func.whole(src.value)),
    }
}

fn apply(shader: &mut Shader, edit: Edit, sites: &[Site]) {
    let (Shader { module, functions }, mut chosen) = (shader, FxHashSet::default());
    for &(id, value) in sites {
        let func = &mut functions[id];
        let (op, src) = match edit {
            Edit::Remove | Edit::Zero | Edit::Decide(false) => (Op::Const(0), None),
            Edit::One | Edit::Decide(true) => (Op::Const(1), None),
            Edit::FloatOne => (Op::Const(float_pattern(1.0, func[value].shape.bits)), None),
            Edit::Bypass(index) => (Op::Alu(AluOp::Mov), bypass(func, value, index)),
            Edit::Cut => {
                let indices = module.indices.intern_ref(&*format!("base={}", value.index()));
                (Op::Intrinsic(Intrinsic::UnitTestUniformInput, indices), None)
            }
        };
        func.redefine(value, op, Flags::empty(), src.as_slice());
        chosen.insert((id, value));
    }
    for id in functions.handles() {
        let func = &mut functions[id];
        for block in func.blocks().collect::<Vec<_>>() {
            // What was a phi is one no longer.
            let data = &mut func[block];
            let former: Vec<_> = data.phis.extract_if(.., |&mut phi| chosen.contains(&(id, phi))).collect();
            data.instrs.splice(..0, former);
            data.instrs.retain(|&value| !matches!(edit, Edit::Remove) || !chosen.contains(&(id, value)));
        }
    }
}

fn expose(shader: &Shader) -> Shader {
    let mut exposed = shader.clone();
    let indices = exposed.module.indices.intern_ref("base=0");
    for func in exposed.functions.items_mut() {
        for block in func.blocks().collect::<Vec<_>>() {
            for value in
                func[block].values().filter(|&value| matches!(func[value].op, Op::Alu(_) | Op::Phi)).collect::<Vec<_>>()
            {
                Builder::at_end(func, block).intrinsic(Intrinsic::UnitTestOutput, indices, Shape::NONE, &[value]);
            }
        }
    }
    exposed
}

fn without_unused_variables(shader: &Shader) -> Shader {
    let mut used = FxHashSet::default();
    for (_, func) in shader.bodies() {
        let variable =
            |value: Value| if let DerefKind::Var(var) = func[value].deref()?.kind { Some(var) } else { None };
        used.extend(func.values().filter_map(variable));
    }
    let mut lean = shader.clone();
    lean.module.globals.retain(|var| used.contains(var));
    lean.functions.items_mut().iter_mut().for_each(|func| func.locals.retain(|var| used.contains(var)));
    lean
}
