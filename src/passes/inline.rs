//! Copies each function into its callers, callees first, and then drops the functions that nothing calls.
//!
//! A call stays if its function has no body, is part of a recursion, or would take the shader past the size limit.

use super::lower_returns::lower_returns;
use super::{Pass, Run};
use crate::ir::{
    Access, Arm, Block, Builder, Changed, Construct, Copier, Cursor, Deref, DerefKind, Function, FunctionId, Intrinsic,
    Modes, Module, Op, Region, Replacements, Shader, Shape, SideTable, Table, Value, Var, Visit,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub static PASS: Pass = Pass {
    name: "inline",
    summary: "Inlines every call and removes the functions that are left unused",
    options: &[],
    run: Run::Shader(|shader, _, _| inline(shader)),
};

/// Nested calls can double the code at each level. This is what the reader takes, and ten times the largest real shader.
const MAX_COPIED_INSTRUCTIONS: usize = 2_000_000;

pub fn inline(shader: &mut Shader) -> Changed {
    if shader.functions.len() < 2 {
        return Changed::No;
    }
    let names = shader.module.variables.items().iter().map(|variable| variable.name.clone()).collect();
    let mut inliner = Inliner { sizes: SideTable::default(), budget: MAX_COPIED_INSTRUCTIONS, names, suffix: 0 };
    let (order, is_called) = callees_first(shader);
    let mut changed = Changed::No;
    for id in order {
        let mut func = std::mem::replace(&mut shader.functions[id], Function::new(""));
        changed |= inliner.inline_calls(&mut func, shader);
        if is_called[id] && func.has_body {
            changed |= lower_returns(&mut func, shader.module.float_mode());
            let is_flat = callees(&func).all(|callee| !shader.functions[callee].has_body);
            inliner.sizes[id] = is_flat.then(|| func.values().count() + func.blocks().count());
        }
        shader.functions[id] = func;
    }
    changed | remove_unused(shader)
}

fn callees(func: &Function) -> impl Iterator<Item = FunctionId> {
    func.values().filter_map(|value| if let Op::Call(callee) = func[value].op { Some(callee) } else { None })
}

/// The functions that are used from outside, and all that they call, in post-order; and which of them are called.
fn callees_first(shader: &Shader) -> (Vec<FunctionId>, SideTable<FunctionId, bool>) {
    let preambles: Vec<_> = shader.functions.items().iter().filter_map(|func| func.preamble.as_deref()).collect();
    let is_root = |func: &Function| {
        let is_preamble = func.attributes.contains("(preamble)") || preambles.contains(&&*func.name);
        func.is_entry_point() || func.is_exported() || is_preamble
    };
    let mut roots: Vec<_> = shader.functions.iter().filter(|(_, func)| is_root(func)).map(|(id, _)| id).collect();
    match shader.entry_point() {
        Some(id) if shader.functions[id].is_entry_point() || &*shader.functions[id].name == "main" => roots.push(id),
        // A library: any function may be what its user wants.
        _ => roots.extend(shader.functions.handles()),
    }
    let (mut order, mut seen, mut is_called) = (Vec::new(), SideTable::default(), SideTable::default());
    let mut pending: Vec<_> = roots.into_iter().map(|id| (id, false)).collect();
    while let Some((id, is_finished)) = pending.pop() {
        if is_finished {
            order.push(id);
        } else if !std::mem::replace(&mut seen[id], true) {
            pending.push((id, true));
            for callee in callees(&shader.functions[id]) {
                is_called[callee] = true;
                pending.push((callee, false));
            }
        }
    }
    (order, is_called)
}

fn remove_unused(shader: &mut Shader) -> Changed {
    let (mut used, _) = callees_first(shader);
    if used.len() == shader.functions.len() {
        return Changed::No;
    }
    used.sort();
    let (mut kept, mut new_ids) = (Table::default(), SideTable::<FunctionId, Option<FunctionId>>::default());
    for id in used {
        new_ids[id] = Some(kept.push(std::mem::replace(&mut shader.functions[id], Function::new(""))));
    }
    for func in kept.items_mut() {
        for value in func.values_since(0) {
            if let Op::Call(callee) = &mut func[value].op {
                *callee = new_ids[*callee].unwrap_or(*callee);
            }
        }
    }
    shader.functions = kept;
    Changed::ControlFlow
}

struct Inliner {
    /// The size of each function that is ready to be copied.
    sizes: SideTable<FunctionId, Option<usize>>,
    budget: usize,
    /// Every variable's name, and the last number that was tried to set a new one apart.
    names: FxHashSet<Box<str>>,
    suffix: usize,
}

impl Inliner {
    fn inline_calls(&mut self, func: &mut Function, shader: &mut Shader) -> Changed {
        let (mut sites, mut loop_depth) = (Vec::new(), 0);
        for visit in func.walk(func.span(Region::Body)) {
            match visit {
                Visit::Enter(Construct::Loop(_)) => loop_depth += 1,
                Visit::Leave(Construct::Loop(_)) => loop_depth -= 1,
                Visit::Block(block) => sites.push((block, loop_depth > 0)),
                _ => {}
            }
        }
        let (mut replacements, mut changed) = (Replacements::default(), Changed::No);
        for (block, repeats) in sites {
            for value in std::mem::take(&mut func[block].instrs) {
                if let Op::Call(callee) = func[value].op
                    && let Some(left) = self.sizes[callee].and_then(|size| self.budget.checked_sub(size))
                {
                    (self.budget, changed) = (left, Changed::ControlFlow);
                    let callee = &shader.functions[callee];
                    let locals = self.copy_locals(func, &mut shader.module, callee, repeats.then_some(block));
                    let count = func.value_count();
                    let end = Cursor::end_of(callee, callee.span(Region::Body).last);
                    Copier::new(callee).append(Cursor::start_of(callee.entry()), end, func, block);
                    if let Some(jump) = callee[end.block].jump {
                        // The rest of the caller's block must keep its edge, so the `halt` goes in an arm.
                        let always = Builder::at_end(func, block).constant(1, 1);
                        let branch = func.insert_if(Cursor::end_of(func, block), always);
                        let arm = func[branch].arm(Arm::Then).last;
                        func[arm].jump = Some(jump);
                    }
                    bind_copy(func, &shader.module, value, count, &locals, &mut replacements);
                } else {
                    func[block].instrs.push(value);
                }
            }
        }
        replacements.apply(func);
        changed
    }

    /// Gives the caller its own copy of each local. A call that can run again, in `restart`, gets code there that
    /// sets each writable one to its initializer.
    fn copy_locals(
        &mut self,
        func: &mut Function,
        module: &mut Module,
        callee: &Function,
        restart: Option<Block>,
    ) -> FxHashMap<Var, Var> {
        // A kernel's pointers can have 64 bits.
        let is_local = |&value: &Value| callee[value].deref().is_some_and(|deref| deref.modes == Modes::FUNCTION_TEMP);
        let pointer = restart.and_then(|_| callee.values().find(is_local));
        let pointer_shape = pointer.map_or(Shape::scalar(32), |pointer| callee[pointer].shape);
        let mut copies = FxHashMap::default();
        for &local in &callee.locals {
            let copy = self.copy_variable(func, module, local);
            copies.insert(local, copy);
            let variable = &module.variables[local];
            if let Some(block) = restart
                && variable.initializer.is_some()
                && !variable.access.contains(Access::READONLY)
            {
                let (modes, ty) = (variable.mode, variable.ty);
                let pristine = self.copy_variable(func, module, local);
                module.variables[copy].initializer = None;
                let indices = module.indices.intern_ref("dst_access=none, src_access=none");
                let mut builder = Builder::at_end(func, block);
                let places = [copy, pristine].map(|var| {
                    let op = Op::Deref(Deref { kind: DerefKind::Var(var), modes, ty });
                    builder.instr(op, pointer_shape, Default::default(), &[])
                });
                builder.intrinsic(Intrinsic::CopyDeref, indices, Shape::NONE, &places);
            }
        }
        copies
    }

    fn copy_variable(&mut self, func: &mut Function, module: &mut Module, original: Var) -> Var {
        let mut variable = module.variables[original].clone();
        let stem = module.variables[original].name.split('#').next().unwrap_or_default();
        while !self.names.insert(variable.name.clone()) {
            self.suffix += 1;
            variable.name = format!("{stem}#{}", self.suffix).into();
        }
        let copy = module.variables.push(variable);
        func.locals.push(copy);
        copy
    }
}

/// Ties the instructions made since `count` to a call's arguments and to the caller's variables.
fn bind_copy(
    func: &mut Function,
    module: &Module,
    call: Value,
    count: usize,
    locals: &FxHashMap<Var, Var>,
    replacements: &mut Replacements,
) {
    for value in func.values_since(count) {
        match func[value].op {
            Op::Intrinsic(Intrinsic::LoadParam, indices) => {
                let index = module.indices[indices].number("param_idx").and_then(|index| usize::try_from(index).ok());
                if let Some(argument) = index.and_then(|index| func.srcs(call).get(index)) {
                    replacements.set(value, argument.value);
                }
            }
            Op::Deref(deref @ Deref { kind: DerefKind::Var(var), .. }) => {
                let kind = DerefKind::Var(locals.get(&var).copied().unwrap_or(var));
                func[value].op = Op::Deref(Deref { kind, ..deref });
            }
            // A pointer parameter arrives as a number, which the callee casts back to what it was.
            Op::Deref(Deref { kind: DerefKind::Cast(layout), modes, ty }) => {
                let pointer = replacements.resolve(func.arg(value, 0));
                if func[pointer].deref().is_some_and(|place| (place.modes, place.ty) == (modes, ty))
                    && func[pointer].shape == func[value].shape
                    && module.names[layout].bytes().filter(u8::is_ascii_digit).all(|digit| digit == b'0')
                {
                    replacements.set(value, pointer);
                }
            }
            _ => {}
        }
    }
}
