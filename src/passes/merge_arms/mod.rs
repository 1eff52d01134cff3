//! Moves what both arms of an `if` do out of it: before it if they start alike, and after it if they end alike.
//!
//! Derivatives and subgroup operations stay, since other lanes are active outside. So does an access through a
//! descriptor that is chosen at run time, whose index may be uniform only within each arm.

mod heads;
mod tails;

use super::dead_cf::when_tidy;
use super::{Context, Pass, Run};
use crate::analysis::memory::Places;
use crate::ir::{Arm, Changed, Function, Replacements};

pub static PASS: Pass = Pass {
    name: "merge_arms",
    summary: "Moves what both arms of an if start or end with out of it",
    options: &[],
    run: Run::Function(|func, cx, _| merge_arms(func, cx)),
};

pub fn merge_arms(func: &mut Function, cx: &mut Context) -> Changed {
    when_tidy(func, cx, |func, cx| {
        let cfg = cx.cfg(func);
        // Ordered by their ends, inner ifs come before the ones around them.
        let ifs = cfg.order().iter().filter_map(|&block| func.if_before(block));
        let has_two_arms = |&branch: &_| {
            Arm::BOTH.iter().all(|&arm| func.only_block(branch, arm).is_none_or(|block| !func[block].instrs.is_empty()))
        };
        let ifs: Vec<_> = ifs.filter(has_two_arms).collect();
        if ifs.is_empty() {
            return Changed::No;
        }
        let (mut places, mut replacements) = (Places::default(), Replacements::default());
        ifs.iter().for_each(|&branch| heads::hoist(func, cx, &mut places, branch, &mut replacements));
        replacements.apply(func);
        let mut uses = None;
        let sunk = ifs.iter().fold(false, |sunk, &branch| tails::sink(func, cx, branch, &mut uses) | sunk);
        Changed::Instructions.when(sunk || !replacements.is_empty())
    })
}
