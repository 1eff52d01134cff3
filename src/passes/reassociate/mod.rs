//! Regroups sums and products so that they take fewer instructions.
//!
//! Each tree of additions and multiplications in a block is flattened into a sum of products. Like terms are merged,
//! common factors taken out, and pairs that several trees contain computed once, much as in Cooper, Eckhardt and
//! Kennedy, "Redundancy Elimination Revisited". An e-graph finds the same forms, but needs a number of nodes that is
//! exponential in the length of a sum. Only trees that gain are rebuilt.
//!
//! Integers wrap, so all this is exact for them. A float instruction takes part only if it has no flags.

mod emit;
mod factor;
mod forms;
mod matrices;
mod pairs;

use super::dce::dce;
use super::{Context, Pass, Run};
use crate::ir::{AluOp, Changed, Function, Replacements};
use forms::Forms;

pub static PASS: Pass = Pass {
    name: "reassociate",
    summary: "Regroups sums, products and matrix chains to merge terms, take out factors and share parts",
    options: &[],
    run: Run::Function(|func, cx, _| reassociate(func, cx)),
};

/// Each round takes one matrix out of a chain.
const MAX_ROUNDS: usize = 6;

pub fn reassociate(func: &mut Function, cx: &mut Context) -> Changed {
    let (cfg, mode) = (cx.cfg(func), cx.module.float_mode());
    let mut changed = Changed::No;
    for _ in 0..MAX_ROUNDS {
        let mut forms = Forms::new(func, mode, cx.target.has(AluOp::Ffma));
        let (mut replacements, mut transposed) = (Replacements::default(), false);
        for &block in cfg.order() {
            if !forms.read(func, block) {
                continue;
            }
            if matrices::transpose(&mut forms) {
                transposed = true;
            } else {
                factor::factor(&mut forms);
                pairs::share(&mut forms);
            }
            emit::emit(func, block, &forms, &mut replacements);
        }
        changed |= Changed::Instructions.when(!replacements.is_empty());
        replacements.apply(func);
        if !transposed {
            break;
        }
        changed |= dce(func, cx);
    }
    changed
}
