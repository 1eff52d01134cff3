//! Moves small private arrays with run-time indices into SSA values, where the target prices that lower.
//!
//! A load becomes a choice among all the elements that it may read, and a store a conditional update of each. The new
//! code is built aside and priced, with an estimate of the phis that it will need. It is kept only if it is cheaper
//! both as it stands and with loops weighted.

mod choose;

use super::vars_to_ssa::{
    self,
    parts::{Part, Parts},
};
use super::{Context, OptionKind, OptionSpec, Pass, Run};
use crate::ir::{
    AluOp, Block, Builder, Cfg, Changed, Construct, Cost, DerefKind, Edits, Function, Intrinsic, Module, Op,
    Replacements, Shape, SideTable, Target, Value,
};
use choose::Chooser;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

pub static PASS: Pass = Pass {
    name: "select_elements",
    summary: "Replaces run-time indices into small private arrays by selects, where that is cheaper",
    options: &[OptionSpec {
        name: "limit",
        summary: "The most elements that one access may choose among",
        kind: OptionKind::Number { default: 64, max: 1024 },
    }],
    run: Run::Function(|func, cx, options| select_elements(func, cx, options.number("limit") as usize)),
};

/// How many times a loop is taken to run, and how many levels of loops count.
const TRIPS: i64 = 4;
const MAX_WEIGHED_DEPTH: u32 = 6;
/// So many phis for one element outweigh any store, so no more are looked for.
const MAX_JOINS: usize = 64;

#[derive(Clone, Copy)]
struct Use {
    block: Block,
    instr: Value,
    part: Part,
    /// What a store stores.
    stored: Option<Value>,
}

/// The code that stands for one access with a run-time index.
struct Expansion {
    access: Use,
    code: Vec<Value>,
    loaded: Option<Value>,
}

pub fn select_elements(func: &mut Function, cx: &mut Context, limit: usize) -> Changed {
    let Some(mut parts) = Parts::of(func, cx) else { return Changed::No };
    parts.pin_copies(func);
    if !parts.all.items().iter().any(|part| part.indexed && !part.pinned) {
        return Changed::No;
    }
    let cfg = cx.cfg(func);
    let mut by_variable: IndexMap<Part, Vec<Use>, FxBuildHasher> = IndexMap::default();
    for &block in cfg.order() {
        for &instr in &func[block].instrs {
            if let Some(Intrinsic::LoadDeref | Intrinsic::StoreDeref) = func[instr].intrinsic()
                && let Some(part) = parts.named_by(func.arg(instr, 0))
                && let root = &parts.all[parts.all[part].root]
                && root.indexed
                && !root.pinned
            {
                let stored = func.srcs(instr).get(1).map(|src| src.value);
                by_variable.entry(root.root).or_default().push(Use { block, instr, part, stored });
            }
        }
    }
    let (mut edits, mut replacements) = (Edits::default(), Replacements::default());
    for uses in by_variable.values() {
        let mut trial = Trial { module: cx.module, target: cx.target, cfg: &cfg, parts: &mut parts, uses, limit };
        for Expansion { access, code, loaded } in trial.run(func).into_iter().flatten() {
            let mut build = edits.before(func, access.block, access.instr);
            code.into_iter().for_each(|value| _ = build.place(value));
            edits.remove(access.block, access.instr);
            loaded.into_iter().for_each(|loaded| replacements.set(access.instr, loaded));
        }
    }
    let changed = edits.apply(func);
    replacements.apply(func);
    if changed.any() { changed | vars_to_ssa::vars_to_ssa(func, cx) } else { changed }
}

/// A change in cost, as it stands and with loops weighted.
#[derive(Default)]
struct Balance {
    plain: i64,
    weighted: i64,
}

impl Balance {
    fn add(&mut self, cfg: &Cfg, block: Block, cost: i64) {
        self.plain += cost;
        self.weighted += cost * TRIPS.pow(cfg.loop_depth(block).min(MAX_WEIGHED_DEPTH));
    }

    fn pays(&self) -> bool {
        self.plain < 0 && self.weighted <= 0
    }
}

/// An attempt on one variable.
struct Trial<'a> {
    module: &'a mut Module,
    target: &'a Target,
    cfg: &'a Cfg,
    parts: &'a mut Parts,
    uses: &'a [Use],
    limit: usize,
}

impl Trial<'_> {
    fn price(&self, func: &Function, value: Value) -> Cost {
        self.target.cost(func[value].op, func[value].shape)
    }

    fn run(&mut self, func: &mut Function) -> Option<Vec<Expansion>> {
        let mut balance = Balance::default();
        self.uses.iter().for_each(|at| balance.add(self.cfg, at.block, -(self.price(func, at.instr) as i64)));
        let table = self.constant_table(func);
        let (mut expansions, mut phis) = (Vec::new(), FxHashSet::default());
        for &access in self.uses {
            let mut written = vec![access.part];
            if self.parts.is_dynamic(access.part) {
                let mut code = Vec::new();
                let mut build = Builder::into_list(func, &mut code);
                let (index, pointers) = self.elements(&mut build, access, -balance.plain, table.is_some())?;
                written = pointers.iter().filter_map(|&pointer| self.parts.named_by(pointer)).collect();
                let loaded = self.expand(&mut build, access, index, &pointers, table.as_ref());
                let stays = |value: &&Value| func[**value].alu().is_some();
                let cost: Cost = code.iter().filter(stays).map(|&value| self.price(func, value)).sum();
                balance.add(self.cfg, access.block, cost as i64);
                expansions.push(Expansion { access, code, loaded });
            }
            if let Some(stored) = access.stored.filter(|_| table.is_none()) {
                let price = self.target.cost(Op::Phi, func[stored].shape) as i64;
                for part in written {
                    let joins = self.joins_after(func, access.block).take_while(|&join| phis.insert((part, join)));
                    joins.for_each(|join| balance.add(self.cfg, join, price));
                }
            }
            if !balance.pays() {
                return None;
            }
        }
        Some(expansions)
    }

    /// If each vector is only ever given one constant, those constants. Reading one too early gave undef anyway.
    fn constant_table(&self, func: &Function) -> Option<SideTable<Part, Option<Value>>> {
        let mut table: SideTable<Part, Option<Value>> = SideTable::default();
        if self.module.variables[self.parts.all[self.uses[0].part].var].initializer.is_some() {
            return None;
        }
        for access in self.uses {
            let Some(stored) = access.stored else { continue };
            let is_whole = self.parts.vector_of(access.part) == access.part && !self.parts.is_dynamic(access.part);
            let same = table[access.part].replace(stored).is_none_or(|other| func[other].op == func[stored].op);
            (is_whole && same && func[stored].is_const()).then_some(())?;
        }
        Some(table)
    }

    /// The pointers that an access may stand for, and the number of the one that it does.
    fn elements(&mut self, build: &mut Builder, at: Use, budget: i64, is_table: bool) -> Option<(Value, Vec<Value>)> {
        let (root, steps) = build.func.deref_path(build.func.arg(at.instr, 0));
        let (types, mut pointers, mut number) = (&self.module.types, vec![root], None);
        // Apart from a table, each element takes a select at the least.
        let limit = if is_table { self.limit } else { self.limit.min(budget as usize + 1) };
        for (link, deref) in steps {
            let mut kinds: SmallVec<DerefKind, 16> = SmallVec::from([deref.kind]);
            if deref.kind == DerefKind::DynamicElement {
                let array = build.func[build.func.arg(link, 0)].deref()?.ty;
                let length = types.element(array).and(types.length(array))?;
                (1..=limit / pointers.len()).contains(&(length as usize)).then_some(())?;
                kinds = (0..length as i32).map(DerefKind::Element).collect();
                let index = build.func.arg(link, 1);
                number = Some(number.map_or(index, |outer| {
                    let length = build.constant(build.func[index].shape.bits, length.into());
                    let start = build.alu(AluOp::Imul, &[outer, length]);
                    build.alu(AluOp::Iadd, &[start, index])
                }));
            }
            let pairs = pointers.iter().flat_map(|&parent| kinds.iter().map(move |&kind| (parent, kind)));
            pointers = pairs.map(|(parent, kind)| build.deref_into(types, parent, kind, deref.ty, None)).collect();
            pointers.iter().for_each(|&pointer| self.parts.note(build.func, self.module, pointer));
        }
        Some((number?, pointers))
    }

    /// Builds the access from direct ones, and gives what a load loads.
    fn expand(
        &mut self,
        build: &mut Builder,
        access: Use,
        index: Value,
        pointers: &[Value],
        table: Option<&SideTable<Part, Option<Value>>>,
    ) -> Option<Value> {
        let shape = build.func[access.stored.unwrap_or(access.instr)].shape;
        let mut chooser = Chooser::new(index, self.target);
        if let Some(table) = table {
            let lane_of = |pointer: Value, lane: u8| {
                let (vector, first) = self.parts.vector_and_lane(self.parts.named_by(pointer)?);
                build.func.const_lane(table[vector]?, first.checked_add(lane)?)
            };
            let column = |lane| pointers.iter().map(|&pointer| lane_of(pointer, lane).unwrap_or(0)).collect();
            let columns: Vec<Vec<u64>> = (0..shape.lanes).map(column).collect();
            return Some(chooser.constant(build, shape.bits, &columns));
        }
        let plain = self.module.load_indices("none");
        let load = |&pointer: &Value| build.intrinsic(Intrinsic::LoadDeref, plain, shape, &[pointer]);
        let old: Vec<Value> = pointers.iter().map(load).collect();
        let Some(stored) = access.stored else { return Some(chooser.value(build, &old)) };
        let Op::Intrinsic(op, indices) = build.func[access.instr].op else { return None };
        for ((&pointer, old), number) in pointers.iter().zip(old).zip(0..) {
            let is_chosen = build.equals(index, number);
            let new = build.alu(AluOp::Bcsel, &[is_chosen, stored, old]);
            build.intrinsic(op, indices, Shape::NONE, &[pointer, new]);
        }
        None
    }

    /// The blocks that a store in `block` may need a phi in, from the innermost out.
    fn joins_after(&self, func: &Function, block: Block) -> impl Iterator<Item = Block> {
        let [first, last] = [self.uses[0], self.uses[self.uses.len() - 1]];
        let starts_afresh = first.stored.is_some() && !self.parts.is_dynamic(first.part);
        let ends = [first, last].map(|end| self.cfg.position(end.block));
        let holds_all_uses = move |construct: Construct| {
            let around = func.around(construct);
            self.cfg.position(around.first) < ends[0] && ends[1] < self.cfg.position(around.last)
        };
        let inner = self.cfg.enclosing(func, block).take_while(move |&next| !(starts_afresh && holds_all_uses(next)));
        inner.take(MAX_JOINS).map(|construct| match construct {
            Construct::If(branch) => func[branch].after(),
            Construct::Loop(repeat) => func[repeat].header(),
        })
    }
}
