//! The random shaders that other tests rely on.

use ruleopt::ir::{Cfg, validate};
use ruleopt::text;
use ruleopt::verify::{Outline, Recipe, Verdict, equiv, generate};

#[test]
fn generated_shaders_are_valid_and_survive_printing() {
    for seed in 0..120 {
        let outline = [Outline::Mixed, Outline::Mixed, Outline::Mixed, Outline::Long, Outline::Wide, Outline::Deep(12)];
        let shader = generate(seed, &Recipe { instructions: 300, outline: outline[seed as usize % 6] });
        validate(&shader).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
        let printed = text::print(&shader);
        let read = text::read(&printed).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
        assert_eq!(text::print(&read), printed, "seed {seed}");
    }
}

#[test]
fn generated_shaders_end_and_write_something_defined() {
    let agrees = |&seed: &u64| {
        let shader = generate(seed, &Recipe::default());
        matches!(equiv(&shader, &shader), Verdict::Agree { .. })
    };
    assert!((0..40).filter(agrees).count() >= 36);
}

#[test]
fn a_recipe_sets_size_and_depth() {
    let shader = generate(1, &Recipe { instructions: 20_000, outline: Outline::Deep(200) });
    let main = &shader.functions[shader.entry_point().unwrap()];
    assert!((19_000..25_000).contains(&main.values().count()));
    let cfg = Cfg::new(main);
    assert!(main.blocks().any(|block| cfg.loop_depth(block) > 30));
}
