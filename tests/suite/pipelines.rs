//! Any sequence of passes and rule steps leaves a generated shader valid, and doing what it did.
//!
//! Set `RULEOPT_SEEDS` to a range such as `1000..5000` for a longer search.

use fastrand::Rng;
use ruleopt::lang::Library;
use ruleopt::passes;
use ruleopt::pipeline::Toolbox;
use ruleopt::verify::{Checked, Outline, Recipe, check, generate};

fn seeds() -> std::ops::Range<u64> {
    let text = std::env::var("RULEOPT_SEEDS").unwrap_or("0..300".into());
    let (start, end) = text.split_once("..").unwrap();
    start.parse().unwrap()..end.parse().unwrap()
}

/// Most passes find little to do before variables are gone, so `vars_to_ssa` and `rewrite` come up more often.
fn pipeline(rng: &mut Rng) -> String {
    let others = ["rewrite", "rewrite", "rewrite", "saturate", "saturate", "vars_to_ssa", "vars_to_ssa", "default"];
    let steps: Vec<_> = passes::ALL.iter().map(|pass| pass.name).chain(others).collect();
    let start = ["", "inline; vars_to_ssa; ", "inline; vars_to_ssa; scalarize; rewrite; "][rng.usize(..3)];
    (0..rng.usize(1..12)).fold(start.to_string(), |text, _| text + steps[rng.usize(..steps.len())] + "; ")
}

#[test]
fn random_pipelines_keep_generated_shaders_right() {
    let library = Library::builtin();
    let mut toolbox = Toolbox::new(&library).unwrap();
    let (mut faults, mut agreed) = (Vec::new(), 0);
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let outline = [Outline::Mixed, Outline::Mixed, Outline::Mixed, Outline::Wide, Outline::Deep(6)][rng.usize(..5)];
        let before = generate(seed, &Recipe { instructions: rng.usize(20..250), outline });
        let (passes, mut after) = (pipeline(&mut rng), before.clone());
        let optimizer = toolbox.optimizer(&passes).unwrap().validating(true);
        let fault = match optimizer.run(&mut after).map(|()| check(&optimizer, &before, &after)) {
            Err(error) => error.to_string(),
            Ok(Checked::Broken(culprit)) => culprit.describe(&library),
            Ok(verdict) => {
                agreed += usize::from(matches!(verdict, Checked::Agree));
                continue;
            }
        };
        let path = format!("{}/seed-{seed}.nir", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, ruleopt::text::print(&before)).unwrap();
        faults.push(format!("{path} with `{passes}`: {fault}"));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(agreed * 10 >= seeds().count() * 9, "only {agreed} comparisons could tell");
}
