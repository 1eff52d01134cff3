//! Chooses the seeds of a comparison from what the first shader did on earlier ones.
//!
//! Fresh seeds take turns with variations of the best so far, and of those on which an instruction had a rare outcome.
//! Where a variation turns a comparison of floats, bisection leads to inputs at which that is about to turn. Only there
//! does a small fault in what is compared show.

use crate::ir::{AluOp, BaseType, FunctionId, Shader, Value};
use crate::semantics::{Outcomes, Record, Run, Seed};
use fastrand::Rng;
use std::ops::Range;
use std::rc::Rc;

/// So many fresh seeds come first, and after them every second one.
const FRESH_START: u64 = 16;

/// A run may take twice the steps of another if about 7% more of its instructions are lively.
const LIVELINESS_WEIGHT: f64 = 10.0;

/// How many runs that were cut short may go on for the sake of one outcome.
const SECOND_CHANCES: u32 = 1;

/// A bisection stops this near to the turn. Any nearer, rounding would decide.
const FINEST_SLIDE: u64 = Seed::FULL_SLIDE >> 10;

/// A run that told something.
struct Example {
    seed: Seed,
    /// How good a start for variations it is.
    merit: f64,
    /// For each site.
    outcomes: Vec<Outcomes>,
}

/// One outcome of one instruction.
#[derive(Clone, Default)]
struct Feature {
    /// How many runs with defined results had it, or were varied from one that was chosen for it.
    attention: u32,
    best: Option<Rc<Example>>,
}

/// An ALU instruction.
struct Site {
    function: FunctionId,
    value: Value,
    features: [Feature; Outcomes::all().bits().count_ones() as usize],
    /// For a comparison of floats, how often its turn was looked for.
    bisections: Option<u32>,
}

impl Site {
    fn features_of(&mut self, outcomes: Outcomes) -> impl Iterator<Item = &mut Feature> {
        self.features.iter_mut().zip(0..).filter(move |(_, bit)| outcomes.bits() >> bit & 1 == 1).map(|pair| pair.0)
    }
}

struct Bisection {
    seed: Seed,
    site: usize,
    /// The outcomes at the start of `slides`. At its end they are others.
    near: Outcomes,
    slides: Range<u64>,
}

impl Bisection {
    fn middle(&self) -> u64 {
        self.slides.start.midpoint(self.slides.end)
    }
}

pub struct Guide {
    sites: Vec<Site>,
    rng: Rng,
    fresh: u64,
    /// The seeds given, and those of them that were part of a bisection.
    given: u64,
    bisecting: u64,
    stale_runs: u64,
    /// The example of most merit.
    richest: Option<Rc<Example>>,
    /// What the last seed was varied from.
    parent: Option<Rc<Example>>,
    bisection: Option<Bisection>,
}

impl Guide {
    pub fn new(shader: &Shader) -> Self {
        let mut sites = Vec::new();
        for (function, func) in shader.bodies() {
            for (value, op) in func.values().filter_map(|value| Some((value, func[value].alu()?))) {
                let compares_floats = op.involves_float() && op.info().result.base == BaseType::Bool;
                let bisections = compares_floats.then_some(0);
                if op != AluOp::Mov && !op.is_vec() {
                    sites.push(Site { function, value, features: Default::default(), bisections });
                }
            }
        }
        let (fresh, given, bisecting, stale_runs, parent, bisection) = Default::default();
        Self { richest: None, sites, rng: Rng::with_seed(0), fresh, given, bisecting, stale_runs, parent, bisection }
    }

    /// How many runs in a row have done nothing new.
    pub fn stale_runs(&self) -> u64 {
        self.stale_runs
    }

    pub fn next_seed(&mut self) -> Seed {
        self.given += 1;
        if let Some(bisection) = &self.bisection {
            self.bisecting += 1;
            return bisection.seed.slid(bisection.middle());
        }
        let varies = self.fresh >= Seed::BASES || self.fresh >= FRESH_START && self.rng.bool();
        self.parent = match () {
            () if !varies => None,
            () if self.rng.u8(..4) == 0 => self.richest.clone(),
            () => self.rare_example(),
        };
        if let Some(parent) = &self.parent {
            return parent.seed.varied(&mut self.rng);
        }
        self.fresh += 1;
        Seed(self.fresh - 1)
    }

    fn rare_example(&mut self) -> Option<Rc<Example>> {
        let features = self.sites.iter_mut().flat_map(|site| &mut site.features);
        let rarest = features.filter(|feature| feature.best.is_some()).min_by_key(|feature| feature.attention)?;
        let example = rarest.best.clone()?;
        // Features come in crowds, such as those of one branch, which should not have a turn each.
        for feature in self.sites.iter_mut().flat_map(|site| &mut site.features) {
            feature.attention += u32::from(feature.best.as_ref().is_some_and(|own| Rc::ptr_eq(own, &example)));
        }
        Some(example)
    }

    /// Whether a run that was cut short did something that no whole run has. Each such thing counts only a few times.
    pub fn is_promising(&mut self, run: &Run) -> bool {
        let mut is_promising = false;
        for site in &mut self.sites {
            for feature in site.features_of(run.outcomes[site.function][site.value]) {
                if feature.best.is_none() && feature.attention < SECOND_CHANCES {
                    (feature.attention, is_promising) = (feature.attention + 1, true);
                }
            }
        }
        is_promising
    }

    /// Takes note of the run of the last seed, if it told anything.
    pub fn learn(&mut self, seed: Seed, run: Option<&Run>) {
        self.stale_runs += 1;
        let (parent, bisection) = (self.parent.take(), self.bisection.take());
        let Some(run) = run else { return };
        let outcomes: Vec<_> = self.sites.iter().map(|site| run.outcomes[site.function][site.value]).collect();
        // A fault is lost in a product with zero, a clamp or an undefined value, so a run should have few of those.
        let lively = outcomes.iter().filter(|had| had.intersects(Outcomes::POSITIVE | Outcomes::NEGATIVE)).count();
        let clarity = clarity(run);
        let merit = libm::pow(lively as f64 * clarity, LIVELINESS_WEIGHT) / run.steps as f64;
        let example = Rc::new(Example { seed, merit, outcomes });
        self.count(&example, clarity == 1.0);
        if self.richest.as_ref().is_none_or(|old| old.merit < merit) {
            self.richest = Some(example.clone());
        }
        self.bisection = match (bisection, parent) {
            (Some(bisection), _) => narrowed(bisection, &example),
            (_, Some(parent)) if seed.can_slide() && 2 * self.bisecting < self.given => self.bisect(&parent, &example),
            _ => None,
        };
    }

    fn count(&mut self, example: &Rc<Example>, is_clear: bool) {
        for (site, &outcomes) in self.sites.iter_mut().zip(&example.outcomes) {
            for feature in site.features_of(outcomes) {
                feature.attention += u32::from(is_clear);
                if feature.best.is_none() {
                    self.stale_runs = 0;
                }
                if feature.best.as_ref().is_none_or(|old| example.merit > old.merit) {
                    feature.best = Some(example.clone());
                }
            }
        }
    }

    /// Starts on the least examined of the comparisons that went different ways in two runs.
    fn bisect(&mut self, parent: &Example, child: &Example) -> Option<Bisection> {
        let turns = |index: usize| {
            let (old, new) = (parent.outcomes[index], child.outcomes[index]);
            old != new && !old.is_empty() && !new.is_empty()
        };
        let counts = self.sites.iter_mut().enumerate().filter_map(|(at, site)| Some((at, site.bisections.as_mut()?)));
        // The last of equals, since it is likeliest to reach an output.
        let (site, count) = counts.filter(|&(index, _)| turns(index)).rev().min_by_key(|(_, count)| **count)?;
        *count += 1;
        Some(Bisection { seed: child.seed, site, near: child.outcomes[site], slides: 0..Seed::FULL_SLIDE })
    }
}

/// The share of what a run published that is defined.
fn clarity(run: &Run) -> f64 {
    let values = run.invocations.iter().flat_map(Record::values);
    let (defined, all) =
        values.fold((1, 1), |(defined, all), value| (defined + u32::from(value.is_defined()), all + 1));
    f64::from(defined) / f64::from(all)
}

fn narrowed(mut bisection: Bisection, at_middle: &Example) -> Option<Bisection> {
    if at_middle.outcomes[bisection.site] == bisection.near {
        bisection.slides.start = bisection.middle();
    } else {
        bisection.slides.end = bisection.middle();
    }
    (bisection.slides.end - bisection.slides.start > FINEST_SLIDE).then_some(bisection)
}
