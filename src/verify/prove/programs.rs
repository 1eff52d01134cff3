//! Checks a rule about copies, phis or intrinsics by applying it to generated shaders.

use super::{Evidence, Finding, Refutation};
use crate::engine::RuleWatcher;
use crate::lang::{Library, RuleId};
use crate::pipeline::{Observer, Toolbox};
use crate::verify::{Recipe, Verdict, equiv, generate};

/// Shaders are generated until the rule has applied in this many, or that many have been tried.
const ENOUGH_SHADERS: usize = 12;
const MAX_SHADERS: u64 = 400;

struct Counter(RuleId, usize);

impl RuleWatcher for Counter {
    fn allow(&mut self, rule: RuleId) -> bool {
        self.1 += usize::from(rule == self.0);
        true
    }
}

impl Observer for Counter {}

pub fn check(library: &Library, id: RuleId) -> Finding {
    let rule = &library.rules[id];
    let optimizers = Toolbox::new(library).and_then(|mut toolbox| {
        let alone = format!("rewrite({0}); saturate({0})", rule.path());
        Ok((toolbox.optimizer("vars_to_ssa")?, toolbox.optimizer(&alone)?.validating(true)))
    });
    let (prepare, alone) = match optimizers {
        Ok(optimizers) => optimizers,
        Err(errors) => return Finding::Tested(format!("it cannot be run on its own: {errors}")),
    };
    let (mut counter, mut shaders) = (Counter(id, 0), 0);
    for seed in 0..MAX_SHADERS {
        let mut before = generate(seed, &Recipe::default());
        if shaders == ENOUGH_SHADERS || prepare.run(&mut before).is_err() {
            break;
        }
        let (mut after, earlier) = (before.clone(), counter.1);
        let fault = match alone.run_observed(&mut after, &mut counter) {
            Err(error) => error.to_string(),
            Ok(()) if counter.1 == earlier => continue,
            Ok(()) => {
                shaders += 1;
                let Verdict::Differ(difference) = equiv(&before, &after) else { continue };
                difference.description
            }
        };
        let evidence = Evidence::Program(format!("on generated shader {seed}: {fault}"));
        return Finding::Refuted(Box::new(Refutation { evidence, repair: None }));
    }
    match counter.1 {
        0 => Finding::Tested("it is not arithmetic that the solver knows, and applied to no generated shader".into()),
        applications => Finding::Checked { applications },
    }
}
