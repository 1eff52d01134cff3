//! Regroups sums and products so that they take fewer instructions.
//!
//! Each tree of additions and multiplications in a block is flattened into a sum of products. Like terms are merged,
//! common factors taken out, and pairs that several trees contain computed once, much as in Cooper, Eckhardt and
//! Kennedy, "Redundancy Elimination Revisited". An e-graph finds the same forms, but needs a number of nodes that is
//! exponential in the length of a sum. Only trees that gain are rebuilt. Before all that, `scales.rs` moves the factors
//! that several trees share.
//!
//! Integers wrap, so all this is exact for them. A float instruction takes part only if it has no flags.

mod emit;
mod factor;
mod forms;
mod matrices;
mod mixes;
mod pairs;
mod scales;
mod terms;

use super::dce::dce;
use super::{Context, OptionKind, OptionSpec, Pass, Run};
use crate::ir::{AluOp, Changed, Function, Replacements};
use forms::Forms;
use pairs::Computed;
use scales::Scales;
pub use scales::Tried;

pub static PASS: Pass = Pass {
    name: "reassociate",
    summary: "Regroups sums, products and matrix chains to merge terms, take out factors and share parts",
    options: &[OptionSpec {
        name: "scales",
        summary: "Which factors of several products are tried further on, where fewer values may need them",
        kind: OptionKind::Word(&["reciprocals", "all"]),
    }],
    run: Run::Function(|func, cx, options| {
        reassociate(func, cx, if options.is("scales", "all") { Tried::All } else { Tried::Reciprocals })
    }),
};

/// Each round takes one matrix out of a chain.
const MAX_ROUNDS: usize = 6;

pub fn reassociate(func: &mut Function, cx: &mut Context, scales: Tried) -> Changed {
    let (cfg, mode) = (cx.cfg(func), cx.module.float_mode());
    let mut changed = Changed::No;
    for round in 0..MAX_ROUNDS {
        let swept = cx.analyses.swept.take();
        let (is_swept, mut uses) = (swept.is_some(), swept.unwrap_or_else(|| func.use_counts()));
        if round == 0 {
            let mut scales = Scales::new(&mut uses, scales);
            cfg.order().iter().for_each(|&block| changed |= Changed::Instructions.when(scales.defer(func, block)));
        }
        let mut forms = Forms::new(func, uses, mode, cx.target.has(AluOp::Ffma));
        let (mut replacements, mut transposed) = (Replacements::default(), false);
        let mut computed = Computed::default();
        for &block in cfg.dominator_order() {
            let made_before = func.value_count();
            if forms.read(func, block) {
                let dominates = |other| cfg.dominates(other, block);
                if matrices::transpose(&mut forms) {
                    transposed = true;
                } else {
                    mixes::share_ends(&mut forms);
                    // A factor taken out of one sum can break up a pair that all the lanes of a vector share.
                    if factor::has_common_factor(&forms) {
                        pairs::share(func, &mut forms, 3, &mut computed, dominates);
                    }
                    factor::factor(&mut forms);
                    pairs::share(func, &mut forms, 2, &mut computed, dominates);
                }
                emit::emit(func, block, cx.target, &forms, &mut replacements);
            }
            if cfg.dominates_others(block) {
                let kept = forms.members().filter(|&value| !replacements.is_replaced(value));
                computed.note(block, kept.chain(func.values_since(made_before)));
            }
        }
        changed |= Changed::Instructions.when(!replacements.is_empty());
        replacements.apply(func);
        cx.analyses.swept = (is_swept && !changed.any()).then_some(forms.uses);
        if !transposed {
            break;
        }
        changed |= dce(func, cx);
    }
    changed
}
