//! A discrimination tree over the left sides of some rules.
//!
//! Each left side is spelt out in pre-order, and rules that start alike share a path. Opcodes, literals and repeated
//! variables are all edges, so a rule costs time only where the code looks like it.

use super::compiled::{CompiledRule, CompiledRules};
use super::filter::{Filter, Patterns};
use crate::ir::{AluOp, Function, Intrinsic, Op, Swizzle, Table, Value, handle};
use crate::lang::{Arrow, PhiView, Rule, RuleId, Term, TermKind};
use smallvec::SmallVec;
use std::sync::Arc;

handle!(pub StateId);

/// An ALU opcode or an intrinsic, as one dense number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Head(u16);

impl Head {
    const COUNT: usize = AluOp::ALL.len() + Intrinsic::ALL.len();

    #[inline]
    pub fn alu(op: AluOp) -> Self {
        Self(op as u16)
    }

    #[inline]
    pub fn intrinsic(op: Intrinsic) -> Self {
        Self(AluOp::ALL.len() as u16 + op as u16)
    }

    /// A bit that stands for this head and, alike, for a few others.
    #[inline]
    fn filter_bit(self) -> u128 {
        1 << (self.0 % 128)
    }
}

/// An edge that is neither an opcode nor a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    Undef,
    Gather,
    Lanes(Swizzle, u8),
    Phi(PhiView),
}

#[derive(Default)]
pub struct State {
    /// The filter's patterns for the rules that lie beyond.
    pub patterns: Patterns,
    /// The operand is a variable, seen here first.
    pub any: Option<StateId>,
    pub any_constant: Option<StateId>,
    /// Whether there are edges for opcodes or specials.
    pub looks_inside: bool,
    head_filter: u128,
    /// The operand equals the one in an earlier slot.
    pub repeats: Vec<(u8, StateId)>,
    /// Sorted by bit pattern and size.
    pub literals: Vec<((u64, u8), StateId)>,
    heads: Vec<(Head, StateId)>,
    pub specials: Vec<(Special, StateId)>,
    /// The rules whose left side ends here.
    pub rules: SmallVec<[RuleId; 2]>,
}

impl State {
    #[inline]
    pub fn after(&self, head: Head) -> Option<StateId> {
        if self.head_filter & head.filter_bit() == 0 {
            return None;
        }
        self.heads.binary_search_by_key(&head, |&(head, _)| head).ok().map(|at| self.heads[at].1)
    }
}

pub struct Index {
    pub states: Table<StateId, State>,
    pub root: StateId,
    /// The heads that some left side starts with, perhaps under a swizzle.
    starts: Vec<bool>,
    /// The heads that any left side holds below its root.
    nested: Vec<bool>,
    pub filter: Filter,
    starts_special: bool,
    /// Whether a left side is some lanes of a variable, and so can start anywhere.
    starts_anywhere: bool,
    pub is_empty: bool,
}

impl Index {
    fn new<'a>(rules: impl Iterator<Item = &'a CompiledRule<'a>>) -> Self {
        let mut states = Table::default();
        let root = states.push(State::default());
        let (starts, nested) = (vec![false; Head::COUNT], vec![false; Head::COUNT]);
        let mut index = Self {
            states,
            root,
            starts,
            nested,
            filter: Filter::new(),
            starts_special: false,
            starts_anywhere: false,
            is_empty: true,
        };
        rules.for_each(|rule| index.insert(rule));
        index
    }

    /// False only if no left side matches at an instruction, or at any of its lanes.
    #[inline]
    pub fn may_match(&self, func: &Function, value: Value) -> bool {
        self.starts_anywhere
            || match func[value].op {
                Op::Alu(op) => self.filter.admitted(func, value, op) != [0; 2] || self.starts_special && op.is_vec(),
                Op::Intrinsic(op, _) => self.starts[usize::from(Head::intrinsic(op).0)],
                Op::Phi | Op::Undef => self.starts_special,
                _ => false,
            }
    }

    pub fn mentions(&self, op: Intrinsic) -> bool {
        let head = usize::from(Head::intrinsic(op).0);
        self.starts[head] || self.nested[head]
    }

    fn insert(&mut self, compiled: &CompiledRule) {
        let rule = compiled.rule;
        let first = rule.lhs.walk().find(|term| !matches!(term.kind, TermKind::Lanes(..))).unwrap_or(&rule.lhs);
        let pattern = first.alu().map_or(Patterns::MAX, |op| self.filter.insert(rule, first, op));
        match head(first) {
            Some(head) => self.starts[usize::from(head.0)] = true,
            None if matches!(first.kind, TermKind::Variable(_) | TermKind::Literal(_)) => self.starts_anywhere = true,
            None => self.starts_special = true,
        }
        let mut state = self.root;
        for (slot, term) in rule.lhs.walk().enumerate() {
            state = self.follow(state, compiled, term, slot as u8);
            self.states[state].patterns |= pattern;
            if let Some(head) = head(term).filter(|_| slot > 0) {
                self.nested[usize::from(head.0)] = true;
            }
        }
        self.states[state].rules.push(compiled.id);
        self.is_empty = false;
    }

    /// Takes the edge for one term, making it if need be.
    fn follow(&mut self, from: StateId, compiled: &CompiledRule, term: &Term, slot: u8) -> StateId {
        let fresh = crate::ir::Handle::new(self.states.len());
        let state = &mut self.states[from];
        let next = match term.kind {
            TermKind::Variable(binding) if compiled.slot_of[binding] < slot => {
                edge(&mut state.repeats, compiled.slot_of[binding], fresh)
            }
            TermKind::Variable(binding) if compiled.rule.bindings[binding].is_constant => {
                *state.any_constant.get_or_insert(fresh)
            }
            TermKind::Variable(_) | TermKind::Computed(_) => *state.any.get_or_insert(fresh),
            TermKind::Literal(literal) => {
                let keys: SmallVec<[_; 5]> =
                    compiled.rule.sizes[term.size].iter().map(|bits| (literal.pattern(bits), bits)).collect();
                literal_edge(&mut state.literals, &keys, fresh)
            }
            TermKind::Undef => edge(&mut state.specials, Special::Undef, fresh),
            TermKind::Gather => edge(&mut state.specials, Special::Gather, fresh),
            TermKind::Lanes(swizzle, count) => edge(&mut state.specials, Special::Lanes(swizzle, count), fresh),
            TermKind::Phi(view) => edge(&mut state.specials, Special::Phi(view), fresh),
            TermKind::Alu(op) => head_edge(state, Head::alu(op), fresh),
            TermKind::Intrinsic(op) => head_edge(state, Head::intrinsic(op), fresh),
        };
        state.looks_inside = !state.heads.is_empty() || !state.specials.is_empty();
        if next == fresh {
            self.states.push(State::default());
        }
        next
    }
}

fn head(term: &Term) -> Option<Head> {
    match term.kind {
        TermKind::Alu(op) => Some(Head::alu(op)),
        TermKind::Intrinsic(op) => Some(Head::intrinsic(op)),
        _ => None,
    }
}

fn edge<K: PartialEq>(edges: &mut Vec<(K, StateId)>, key: K, fresh: StateId) -> StateId {
    edges.iter().find(|(other, _)| *other == key).map(|&(_, state)| state).unwrap_or_else(|| {
        edges.push((key, fresh));
        fresh
    })
}

fn head_edge(state: &mut State, head: Head, fresh: StateId) -> StateId {
    state.head_filter |= head.filter_bit();
    let at = state.heads.binary_search_by_key(&head, |&(head, _)| head).unwrap_or_else(|at| {
        state.heads.insert(at, (head, fresh));
        at
    });
    state.heads[at].1
}

/// A literal has a key for each of its sizes, and they all lead to one state. It can share a state that has at least
/// those keys, since sizes are checked again at the end.
fn literal_edge(edges: &mut Vec<((u64, u8), StateId)>, keys: &[(u64, u8)], fresh: StateId) -> StateId {
    let first = edges.partition_point(|&(key, _)| key < keys[0]);
    let mut candidates = edges[first..].iter().take_while(|(key, _)| *key == keys[0]).map(|&(_, state)| state);
    candidates.find(|&state| keys.iter().all(|&key| edges.binary_search(&(key, state)).is_ok())).unwrap_or_else(|| {
        for &key in keys {
            edges.insert(edges.partition_point(|&edge| edge < (key, fresh)), (key, fresh));
        }
        fresh
    })
}

/// The rules of one step of a pipeline, indexed.
pub struct RuleSet<'l> {
    pub(super) compiled: Arc<CompiledRules<'l>>,
    /// The rules that are applied as soon as they match.
    pub(super) eager: Index,
    /// The rules that go through an e-graph.
    pub(super) saturating: Index,
    pub(super) reads_demand: bool,
    /// Whether any rule asks what is known of a value. If none does, `rewrite` spares itself that analysis.
    pub(super) reads_facts: bool,
}

impl<'l> RuleSet<'l> {
    /// The chosen one-way rules, for [`rewrite`](super::rewrite).
    pub fn for_rewrite(compiled: Arc<CompiledRules<'l>>, chosen: impl Fn(&Rule) -> bool) -> Self {
        Self::new(compiled, |rule| rule.arrow == Arrow::OneWay && chosen(rule), |_| true)
    }

    /// The chosen rules, for [`saturate`](super::saturate). A rule that asks which bits are read holds for the present
    /// users of a value alone, and an e-class gains users, so such a rule is applied before the e-graph is built.
    pub fn for_saturate(compiled: Arc<CompiledRules<'l>>, chosen: impl Fn(&Rule) -> bool) -> Self {
        Self::new(compiled, chosen, |rule| rule.reads_demand)
    }

    /// Whether a rule spells out an opcode that another one looks for among its operands. Operands are rewritten
    /// first, so that one would otherwise never see it.
    pub(super) fn remembers(&self, rule: RuleId) -> bool {
        self.compiled.rules[rule].expands.is_some_and(|op| self.eager.nested[usize::from(Head::alu(op).0)])
    }

    /// The rules that the set can apply.
    pub fn rules(&self) -> impl Iterator<Item = RuleId> {
        let states = [&self.eager, &self.saturating].into_iter().flat_map(|index| index.states.items());
        states.flat_map(|state| state.rules.iter().copied())
    }

    fn new(
        compiled: Arc<CompiledRules<'l>>,
        chosen: impl Fn(&Rule) -> bool,
        is_eager: fn(&CompiledRule) -> bool,
    ) -> Self {
        let rules: Vec<_> =
            compiled.rules.items().iter().filter(|rule| !rule.rule.disabled && chosen(rule.rule)).collect();
        let index = |eager: bool| Index::new(rules.iter().copied().filter(|rule| is_eager(rule) == eager));
        let (eager, saturating, reads_demand) = (index(true), index(false), rules.iter().any(|rule| rule.reads_demand));
        let reads_facts = rules.iter().any(|rule| rule.reads_facts);
        Self { compiled, eager, saturating, reads_demand, reads_facts }
    }
}
