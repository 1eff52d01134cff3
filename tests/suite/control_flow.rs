//! The control-flow passes keep what a shader does, in any order.

use crate::tangled;
use ruleopt::lang::Library;
use ruleopt::pipeline::Toolbox;
use ruleopt::text;
use ruleopt::verify::{Verdict, equiv};

#[test]
fn any_order_of_passes_keeps_tangled_programs_right() {
    let library = Library::builtin();
    let mut toolbox = Toolbox::new(&library).unwrap();
    for seed in 0..400 {
        let (before, passes) = (text::read(&tangled::program(seed)).unwrap(), tangled::pipeline(seed));
        let mut after = before.clone();
        let result = toolbox.optimizer(&passes).unwrap().validating(true).run(&mut after);
        result.unwrap_or_else(|fault| panic!("seed {seed}, `{passes}`: {fault}"));
        let verdict = equiv(&before, &after);
        assert!(matches!(verdict, Verdict::Agree { .. }), "seed {seed}, `{passes}`: {verdict}");
    }
}
