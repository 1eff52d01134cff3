//! Replaces a small `if` by running both arms and selecting: its phis become `bcsel`s, and a discard in an arm becomes
//! a conditional one. Inner ifs go first, so a chain such as `a && b && c` goes in one run.

use super::dead_cf::when_tidy;
use super::speculate::{both_taken, redefine_as_select};
use super::{Context, OptionKind, OptionSpec, Pass, Run};
use crate::ir::{
    AluOp, Arm, Block, BranchHint, Builder, Changed, Construct, Cost, Deref, DerefKind, Flags, Function, If, Intrinsic,
    Modes, Op, Purity, Shape, Src, Value, Visit,
};

pub static PASS: Pass = Pass {
    name: "flatten",
    summary: "Turns small ifs without effects into selects",
    options: &[
        OptionSpec {
            name: "limit",
            summary: "The most that the two arms may cost together",
            kind: OptionKind::Number { default: 32, max: 10_000 },
        },
        OptionSpec {
            name: "samples",
            summary: "Whether an arm may sample a texture, which is then done on both paths",
            kind: OptionKind::Word(&["no", "yes"]),
        },
    ],
    run: Run::Function(|func, cx, options| {
        flatten(func, cx, Limits { cost: options.number("limit").into(), samples: options.is("samples", "yes") })
    }),
};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub cost: Cost,
    pub samples: bool,
}

/// How many times the limit an `if` may cost when its author asked for it to be flattened.
const HINTED_FACTOR: Cost = 8;
/// How many instructions before an `if` are searched for a load that vouches for one inside it.
const MAX_LOOK_BACK: usize = 64;

pub fn flatten(func: &mut Function, cx: &mut Context, limits: Limits) -> Changed {
    when_tidy(func, cx, |func, cx| {
        let mut changed = Changed::No;
        let mut next = Some(Visit::Block(func.entry()));
        while let Some(visit) = next {
            next = func.next_visit(visit);
            if let Visit::Leave(Construct::If(branch)) = visit
                && let Some(arms) = flattenable_arms(func, cx, branch, limits)
            {
                run_both(func, branch, arms);
                changed = Changed::ControlFlow;
            }
        }
        changed
    })
}

fn flattenable_arms(func: &Function, cx: &Context, branch: If, limits: Limits) -> Option<[Block; 2]> {
    let arms = [func.only_block(branch, Arm::Then)?, func.only_block(branch, Arm::Else)?];
    let mut budget = match func[branch].hint {
        BranchHint::DontFlatten => return None,
        BranchHint::Flatten | BranchHint::DivergentAlwaysTaken => limits.cost * HINTED_FACTOR,
        BranchHint::None => limits.cost,
    };
    if arms.iter().any(|&arm| func[arm].jump.is_some()) {
        return None;
    }
    for &value in arms.iter().flat_map(|&arm| &func[arm].instrs) {
        let is_safe = func.can_speculate(cx.module, value)
            || limits.samples && func.is_fixed_sample(cx.module, value)
            || reads_known_element(func, cx, branch, value);
        if is_safe {
            budget = budget.checked_sub(cx.target.cost(func[value].op, func[value].shape))?;
        } else {
            conditional_form(func, value)?;
        }
    }
    let mut selected = func[func[branch].after()].phis.iter().flat_map(|&phi| func.srcs(phi));
    selected.all(|src| func[src.value].deref().is_none()).then_some(arms)
}

/// Whether an instruction loads part of a read-only array element, another part of which is loaded just before an `if`.
/// That shows the index to be in range, whichever way the `if` goes.
fn reads_known_element(func: &Function, cx: &Context, branch: If, value: Value) -> bool {
    let element_of = |load: Value| {
        (func[load].intrinsic() == Some(Intrinsic::LoadDeref)).then(|| func.fixed_within(cx.module, func.arg(load, 0)))
    };
    let is_indexed = |deref: Deref| deref.kind == DerefKind::DynamicElement && Modes::READ_ONLY.contains(deref.modes);
    element_of(value).is_some_and(|element| {
        let mut before = func[func[branch].before()].instrs.iter().rev().take(MAX_LOOK_BACK);
        func[element].deref().is_some_and(is_indexed)
            && func.purity(cx.module, value) == Purity::Pure
            && before.any(|&earlier| element_of(earlier) == Some(element))
    })
}

/// The form of a discard that takes a condition.
fn conditional_form(func: &Function, value: Value) -> Option<Op> {
    match func[value].op {
        Op::Intrinsic(Intrinsic::Terminate | Intrinsic::TerminateIf, indices) => {
            Some(Op::Intrinsic(Intrinsic::TerminateIf, indices))
        }
        Op::Intrinsic(Intrinsic::Demote | Intrinsic::DemoteIf, indices) => {
            Some(Op::Intrinsic(Intrinsic::DemoteIf, indices))
        }
        _ => None,
    }
}

fn run_both(func: &mut Function, branch: If, arms: [Block; 2]) {
    let (condition, before, after) = (func[branch].condition, func[branch].before(), func[branch].after());
    for (arm, block) in Arm::BOTH.into_iter().zip(arms) {
        for value in std::mem::take(&mut func[block].instrs) {
            let mut builder = Builder::at_end(func, before);
            if let Some(op) = conditional_form(builder.func, value) {
                let guard = match builder.func.srcs(value).first().map(|src| src.value) {
                    Some(own) => both_taken(&mut builder, [(condition, arm), (own, Arm::Then)]).0,
                    None if arm == Arm::Then => condition,
                    None => builder.alu(AluOp::Inot, &[condition]),
                };
                builder.instr(op, Shape::NONE, Flags::empty(), &[Src::new(guard)]);
            } else {
                builder.place(value);
            }
        }
    }
    for phi in std::mem::take(&mut func[after].phis) {
        let choices = arms.map(|arm| func.phi_source(phi, arm).unwrap_or(phi));
        redefine_as_select(func, phi, condition, choices);
        func[before].instrs.push(phi);
    }
    func.remove(Construct::If(branch));
}
