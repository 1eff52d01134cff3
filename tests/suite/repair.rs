//! SSA repair after code has been put under an `if`.

use crate::support::assert_equivalent;
use ruleopt::ir::{Arm, Builder, Changed, Cursor, Function, repair_ssa, validate};
use ruleopt::verify::{Recipe, generate};

/// Moves the first half of each block into an `if` that is always taken, and so out of reach of its users.
fn wrap_blocks(func: &mut Function) {
    for block in func.blocks().collect::<Vec<_>>() {
        let half = func[block].instrs.len() / 2;
        let moved: Vec<_> = func[block].instrs.drain(..half).collect();
        let mut before = Vec::new();
        let always = Builder::into_list(func, &mut before).constant(1, 1);
        func[block].instrs.insert(0, always);
        let branch = func.insert_if(Cursor { block, index: 1 }, always);
        let arm = func[branch].arm(Arm::Then).first;
        func[arm].instrs = moved;
    }
}

#[test]
fn values_reach_their_users_again() {
    for seed in 0..40 {
        let before = generate(seed, &Recipe::default());
        let (mut after, main) = (before.clone(), before.entry_point().unwrap());
        assert_eq!(repair_ssa(&mut after.functions[main]), Changed::No);
        wrap_blocks(&mut after.functions[main]);
        assert!(validate(&after).is_err(), "seed {seed}");
        assert_eq!(repair_ssa(&mut after.functions[main]), Changed::Instructions);
        validate(&after).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
        assert_equivalent(&before, &after, &format!("seed {seed}"));
    }
}
