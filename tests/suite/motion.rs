//! Extracting, reinserting, deleting and copying stretches of code.

use crate::support::{assert_equivalent, case};
use crate::tangled;
use ruleopt::ir::{Arm, Block, Cfg, Copier, Cursor, Function, MotionError, Region, Shader, repair_ssa, validate};
use ruleopt::text;

/// A loop with two exits, and a phi after it.
fn searching() -> (Shader, Vec<Block>) {
    let shader = case("control_flow/unroll_with_another_exit");
    let blocks = shader.functions.items()[0].blocks().collect();
    (shader, blocks)
}

fn main_of(shader: &mut Shader) -> &mut Function {
    let id = shader.entry_point().unwrap();
    &mut shader.functions[id]
}

#[test]
fn a_stretch_that_is_dropped_or_put_back_changes_nothing() {
    for seed in 0..100 {
        let mut shader = crate::support::optimized(&text::read(&tangled::program(seed)).unwrap(), "vars_to_ssa");
        let (printed, mut rng) = (text::print(&shader), fastrand::Rng::with_seed(seed));
        let func = main_of(&mut shader);
        let first = rng.choice(func.blocks().collect::<Vec<_>>()).unwrap();
        let last = rng.choice(func.siblings_from(first).collect::<Vec<_>>()).unwrap();
        let from = Cursor { block: first, index: rng.usize(..=func[first].instrs.len()) };
        let to = Cursor {
            block: last,
            index: rng.usize(if first == last { from.index } else { 0 }..=func[last].instrs.len()),
        };
        let stretch = func.extract(from, to).unwrap();
        if rng.bool() {
            let origin = stretch.origin();
            stretch.reinsert(origin).unwrap();
        } else {
            drop(stretch);
        }
        validate(&shader).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
        assert_eq!(text::print(&shader), printed, "seed {seed}");
    }
}

#[test]
fn a_loop_takes_its_phis_into_a_new_if() {
    let (before, blocks) = searching();
    let mut shader = before.clone();
    let func = main_of(&mut shader);
    let always = ruleopt::ir::Builder::at_end(func, blocks[0]).constant(1, 1);
    let branch = func.insert_if(Cursor::end_of(func, blocks[0]), always);
    let stretch = func.extract(Cursor::start_of(blocks[0]), Cursor::start_of(blocks[blocks.len() - 1])).unwrap();
    let arm = stretch.func()[branch].arm(Arm::Then).first;
    stretch.reinsert(Cursor::start_of(arm)).unwrap();
    assert_eq!(func[func[branch].arm(Arm::Then).last].phis.len(), 1);
    assert!(validate(&shader).is_err(), "the store still reads the phi from outside the arm");
    assert!(repair_ssa(main_of(&mut shader)).any());
    validate(&shader).unwrap();
    assert_equivalent(&before, &shader, "the moved loop");
}

#[test]
fn deleting_a_break_drops_its_phi_source() {
    let (mut shader, blocks) = searching();
    let func = main_of(&mut shader);
    func.extract(Cursor::end_of(func, blocks[4]), Cursor::start_of(blocks[7])).unwrap().delete();
    assert_eq!(func.srcs(func[blocks[8]].phis[0]).len(), 1);
    validate(&shader).unwrap();
}

#[test]
fn misuse_is_an_error_and_leaves_the_code_as_it_was() {
    let (mut shader, blocks) = searching();
    let printed = text::print(&shader);
    let func = main_of(&mut shader);
    let start = |index: usize| Cursor::start_of(blocks[index]);
    assert_eq!(func.extract(start(0), start(4)).err(), Some(MotionError::NotAStretch));
    assert_eq!(func.extract(start(7), start(4)).err(), Some(MotionError::NotAStretch));
    assert_eq!(func.extract(start(0), Cursor { block: blocks[0], index: 99 }).err(), Some(MotionError::NoSuchPlace));
    assert_eq!(func.extract(start(4), start(7)).unwrap().reinsert(start(8)), Err(MotionError::JumpLeavesLoop));
    assert_eq!(func.extract(start(0), start(8)).unwrap().reinsert(start(5)), Err(MotionError::NoSuchPlace));
    assert_eq!(text::print(&shader), printed);
}

#[test]
fn a_copy_of_a_loop_has_its_own_values() {
    let (before, blocks) = searching();
    let mut shader = before.clone();
    let (source, func) = (&before.functions.items()[0], main_of(&mut shader));
    let (mut copier, end) = (Copier::new(source), Cursor::end_of(func, func.span(Region::Body).last));
    let partial = copier.copy(Cursor::start_of(blocks[4]), Cursor::start_of(blocks[7]), func, end);
    assert_eq!(partial, Err(MotionError::JumpLeavesLoop));
    copier.copy(Cursor::end_of(source, blocks[0]), end, func, end).unwrap();
    assert_eq!(Cfg::new(func).loops(func).count(), 2);
    let phi = source[blocks[8]].phis[0];
    assert_ne!(copier.value(phi), phi);
    validate(&shader).unwrap();
    assert_equivalent(&before, &shader, "a search that runs twice");
}
