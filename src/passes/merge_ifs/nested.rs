//! Turns `if a { s; if b { x } else { t } } else { u }` into `s; t; u; if a && b { x }`, for either polarity of each test,
//! where `s`, `t` and `u` are cheap and safe to run anyway.

use crate::ir::{Arm, Block, Builder, Changed, Construct, Cost, Function, If, Region, Src, Value, Visit};
use crate::passes::Context;
use crate::passes::speculate::{both_taken, select, speculation_cost};

/// An `if` that is all the control flow in an arm of another, with only cheap code in the two other arms.
struct Nest {
    outer: If,
    outer_arm: Arm,
    inner: If,
    inner_arm: Arm,
    outer_skip: Block,
    inner_skip: Block,
}

pub fn merge_nested(func: &mut Function, cx: &Context, limit: Cost) -> Changed {
    let mut changed = Changed::No;
    let mut next = Some(Visit::Block(func.entry()));
    while let Some(visit) = next {
        next = func.next_visit(visit);
        if let Visit::Leave(Construct::If(outer)) = visit
            && let Some(nest) = Arm::BOTH.into_iter().find_map(|arm| find_nest(func, cx, outer, arm, limit))
        {
            merge(func, &nest);
            changed = Changed::ControlFlow;
        }
    }
    changed
}

fn find_nest(func: &Function, cx: &Context, outer: If, outer_arm: Arm, limit: Cost) -> Option<Nest> {
    let span = func[outer].arm(outer_arm);
    let inner = func.if_after(span.first).filter(|&inner| func[inner].after() == span.last)?;
    let skip = |branch, arm| {
        let block = func.only_block(branch, arm).filter(|&block| func[block].jump.is_none())?;
        Some((speculation_cost(func, cx, &func[block].instrs)?, block))
    };
    let (outer_cost, outer_skip) = skip(outer, outer_arm.other())?;
    let inner_skips = Arm::BOTH.into_iter().filter_map(|arm| Some((skip(inner, arm.other())?, arm)));
    let ((inner_cost, inner_skip), inner_arm) = inner_skips.min_by_key(|&((cost, _), _)| cost)?;
    let keeps_shape = [outer, inner].iter().any(|&branch| func[branch].hint.binds_condition());
    if keeps_shape || !func[span.last].instrs.is_empty() || func[span.last].jump.is_some() {
        return None;
    }
    let nest = Nest { outer, outer_arm, inner, inner_arm, outer_skip, inner_skip };
    // Each phi whose two skipping paths disagree needs a select, which is free if an inner phi goes in exchange.
    let mut added = 0;
    for &phi in &func[func[outer].after()].phis {
        let (via_inner, via_outer) = (nest.incoming(func, phi, inner_skip), func.phi_source(phi, outer_skip)?);
        if func[via_inner].deref().is_some() {
            return None;
        }
        if via_inner != via_outer && func.phi_source(phi, span.last) == Some(via_inner) {
            added += cx.target.cost(func[phi].op, func[phi].shape);
        }
    }
    let is_gain = added + 1 < cx.target.construct_cost(Construct::If(inner));
    (is_gain && speculation_cost(func, cx, &func[span.first].instrs)? + outer_cost + inner_cost <= limit)
        .then_some(nest)
}

impl Nest {
    /// What a phi after the outer `if` takes by way of the inner arm that ends with `end`.
    fn incoming(&self, func: &Function, phi: Value, end: Block) -> Value {
        let value = func.phi_source(phi, func[self.inner].after()).unwrap_or(phi);
        func.phi_source(value, end).unwrap_or(value)
    }
}

fn merge(func: &mut Function, nest: &Nest) {
    let &Nest { outer, outer_arm, inner, inner_arm, outer_skip, inner_skip } = nest;
    let (before, condition) = (func[outer].before(), func[outer].condition);
    for block in [func[inner].before(), outer_skip, inner_skip] {
        let instrs = std::mem::take(&mut func[block].instrs);
        func[before].instrs.extend(instrs);
    }
    let end = func[inner].arm(inner_arm).last;
    let tests = [(condition, outer_arm), (func[inner].condition, inner_arm)];
    let (merged, arm) = both_taken(&mut Builder::at_end(func, before), tests);
    let code = func.take_region(Region::Arm(inner, inner_arm));
    Arm::BOTH.into_iter().for_each(|arm| drop(func.take_region(Region::Arm(outer, arm))));
    func.append(Region::Arm(outer, arm), code);
    func[outer].condition = merged;
    let skip = func[outer].arm(arm.other()).last;
    for phi in func[func[outer].after()].phis.clone() {
        let mut choices = [nest.incoming(func, phi, inner_skip), func.phi_source(phi, outer_skip).unwrap_or(phi)];
        choices.rotate_left(outer_arm as usize);
        let skipped = select(&mut Builder::at_end(func, skip), condition, choices);
        let taken = func[end].jump.is_none().then(|| Src::from_pred(end, nest.incoming(func, phi, end)));
        func.set_srcs(phi, &taken.into_iter().chain([Src::from_pred(skip, skipped)]).collect::<Vec<_>>());
    }
}
