//! How large a rule may be for testing and proving.

use crate::lang::{Problem, Rule, Term, TermKind};
use rustc_hash::FxHashMap;

/// The most terms to evaluate for one sample at all sizes. Testing a rule of this size takes seconds.
const MAX_EVALUATIONS: u64 = 200_000;

/// Refuses a rule whose choices of sizes, named terms or nested vectors multiply beyond [`MAX_EVALUATIONS`].
pub fn check_size(rule: &Rule) -> Result<(), Box<Problem>> {
    let choices = rule
        .sizes
        .items()
        .iter()
        .map(|sizes| [1, 8, 16, 32, 64].into_iter().filter(|&bits| sizes.contains(bits)).count() as u64);
    let mut counter = Counter { rule, known: FxHashMap::default() };
    let each = counter.evaluations(&rule.lhs).saturating_add(counter.evaluations(&rule.rhs));
    if choices.fold(each, u64::saturating_mul) <= MAX_EVALUATIONS {
        return Ok(());
    }
    let note = format!(
        "written out at every choice of bit sizes, it has more than {MAX_EVALUATIONS} terms; fix some sizes with `@`, or split it"
    );
    Err(Box::new(Problem::new(rule.span, format!("the rule `{rule}` is too large to check")).note(note)))
}

struct Counter<'a> {
    rule: &'a Rule,
    known: FxHashMap<*const Term, u64>,
}

impl Counter<'_> {
    fn evaluations(&mut self, term: &Term) -> u64 {
        // A term that is still being counted stands for itself.
        if let Some(&count) = self.known.get(&std::ptr::from_ref(term)) {
            return count;
        }
        self.known.insert(term, 1);
        let mut count = match term.kind {
            TermKind::Variable(binding) => self
                .rule
                .lhs
                .walk()
                .find(|named| named.name == Some(binding))
                .map_or(1, |named| self.evaluations(named)),
            _ => 1,
        };
        let picks_one = term.alu().is_some_and(|op| op.is_vec());
        for (index, operand) in term.operands.iter().enumerate() {
            let lanes = term.alu().and_then(|op| op.info().sources[index].lanes).unwrap_or(1);
            let own = self.evaluations(operand).saturating_mul(lanes.into());
            count = if picks_one { count.max(own) } else { count.saturating_add(own) };
        }
        self.known.insert(term, count);
        count
    }
}
