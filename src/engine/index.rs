//! A discrimination tree over the left sides of some rules.
//!
//! Each left side is a series of tests on registers, and rules that start alike share a path. Opcodes, literals and
//! repeated variables are all edges, so a rule costs time only where the code looks like it.

use super::compiled::CompiledRule;
use super::filter::{Filter, Patterns, phi_patterns};
use super::pattern::{Register, Slot};
use crate::ir::{AluOp, Function, Handle, Intrinsic, Op, Swizzle, Table, Value, handle};
use crate::lang::{Expr, PhiView, Rule, RuleId, Term, TermKind};
use smallvec::SmallVec;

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

    fn of(term: &Term) -> Option<Self> {
        match term.kind {
            TermKind::Alu(op) => Some(Self::alu(op)),
            TermKind::Intrinsic(op) => Some(Self::intrinsic(op)),
            _ => None,
        }
    }

    #[inline]
    fn index(self) -> usize {
        self.0.into()
    }

    /// A bit that stands for this head and, alike, for a few others.
    #[inline]
    fn filter_bit(self) -> u64 {
        1 << (self.0 % 64)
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
    /// The filter's patterns for the rules that end here or beyond.
    pub patterns: Patterns,
    /// Where the edge that leads here puts the operands of what it looks inside.
    pub operands: Register,
    /// Whether those of a commutative opcode are worth trying both ways round.
    pub swaps: bool,
    /// The rules whose left side ends here, each with its pattern.
    pub rules: SmallVec<(RuleId, Patterns), 2>,
    pub probes: Vec<Probe>,
}

/// The edges from one state that test one register.
#[derive(Default)]
pub struct Probe {
    pub patterns: Patterns,
    pub register: Register,
    pub any_constant: Option<StateId>,
    head_filter: u64,
    heads: Vec<(Head, StateId)>,
    /// The operand equals the one in another register.
    pub repeats: Vec<(Register, StateId)>,
    /// Sorted by bit pattern and size.
    pub literals: Vec<((u64, u8), StateId)>,
    pub specials: Vec<(Special, StateId)>,
}

impl Probe {
    #[inline]
    pub fn after(&self, head: Head) -> Option<StateId> {
        if self.head_filter & head.filter_bit() == 0 {
            return None;
        }
        self.heads.iter().find(|&&(other, _)| other == head).map(|&(_, state)| state)
    }

    /// A literal has a key for each of its sizes, and they all lead to one state. It can share a state that has at
    /// least those keys, since sizes are checked again at the end.
    fn literal_edge(&mut self, keys: &[(u64, u8)], fresh: StateId) -> StateId {
        let edges = &mut self.literals;
        let first = edges.partition_point(|&(key, _)| key < keys[0]);
        let mut candidates = edges[first..].iter().take_while(|(key, _)| *key == keys[0]).map(|&(_, state)| state);
        let shared = candidates.find(|&state| keys.iter().all(|&key| edges.binary_search(&(key, state)).is_ok()));
        shared.unwrap_or_else(|| {
            for &key in keys {
                edges.insert(edges.partition_point(|&edge| edge < (key, fresh)), (key, fresh));
            }
            fresh
        })
    }

    fn head_edge(&mut self, head: Head, fresh: StateId) -> StateId {
        self.head_filter |= head.filter_bit();
        edge(&mut self.heads, head, fresh)
    }
}

pub struct Index {
    pub states: Table<StateId, State>,
    pub root: StateId,
    /// The state after each head at the root, which has too many edges to search.
    after_root: Vec<Option<StateId>>,
    /// The heads that some left side starts with, perhaps under a swizzle.
    starts: Vec<bool>,
    /// The heads that any left side holds below its root.
    nested: Vec<bool>,
    pub filter: Filter,
    starts_special: bool,
    pub starts_with_lanes: bool,
    /// Whether a left side is some lanes of a variable, and so can start anywhere.
    pub starts_anywhere: bool,
    /// The most that a left side needs.
    pub registers: usize,
}

impl Index {
    /// `keeps_one` says that only the best match at a place is wanted, so that mirror images of it need not be found.
    pub fn new<'a>(rules: impl Iterator<Item = &'a CompiledRule<'a>>, keeps_one: bool) -> Self {
        let mut states = Table::default();
        let root = states.push(State { probes: vec![Probe::default()], ..State::default() });
        let mut index = Self {
            states,
            root,
            after_root: vec![None; Head::COUNT],
            starts: vec![false; Head::COUNT],
            nested: vec![false; Head::COUNT],
            filter: Filter::new(),
            starts_special: false,
            starts_with_lanes: false,
            starts_anywhere: false,
            registers: 0,
        };
        rules.for_each(|rule| index.insert(rule, keeps_one));
        index.filter.finish();
        index
    }

    pub fn is_empty(&self) -> bool {
        self.registers == 0
    }

    #[inline]
    pub fn after_root(&self, head: Head) -> Option<StateId> {
        self.after_root[head.index()]
    }

    /// False only if no left side matches at an instruction, or at any of its lanes.
    #[inline(always)]
    pub fn may_match(&self, func: &Function, value: Value) -> bool {
        let op = func[value].op;
        self.starts_unfiltered(op)
            || matches!(op, Op::Alu(op) if self.filter.has_root(op) && self.admits(func, value, op))
    }

    fn admits(&self, func: &Function, value: Value, op: AluOp) -> bool {
        self.filter.admitted(self.filter.outline(func, value, op)).any()
    }

    /// Whether a left side that the filter knows nothing of can start at an instruction.
    #[inline]
    pub fn starts_unfiltered(&self, op: Op) -> bool {
        self.starts_anywhere
            || match op {
                Op::Alu(op) => op.is_vec() && self.starts_special,
                Op::Intrinsic(op, _) => self.starts[Head::intrinsic(op).index()],
                Op::Phi | Op::Undef => self.starts_special,
                _ => false,
            }
    }

    pub fn mentions(&self, op: Intrinsic) -> bool {
        let head = Head::intrinsic(op).index();
        self.starts[head] || self.nested[head]
    }

    /// Whether some left side has an opcode below its root.
    pub fn nests(&self, op: AluOp) -> bool {
        self.nested[Head::alu(op).index()]
    }

    fn insert(&mut self, compiled: &CompiledRule, keeps_one: bool) {
        let (rule, slots) = (compiled.rule, &compiled.pattern.slots);
        let mut terms = slots.iter().map(|slot| slot.term);
        let first = terms.find(|term| !matches!(term.kind, TermKind::Lanes(..))).unwrap_or(&rule.lhs);
        let patterns = match first.kind {
            TermKind::Alu(op) => self.filter.insert(rule, first, op),
            TermKind::Phi(_) => rule.sizes[first.size].iter().fold(0, |all, bits| all | phi_patterns(bits)),
            _ => Patterns::MAX,
        };
        match Head::of(first) {
            Some(head) => self.starts[head.index()] = true,
            None if matches!(first.kind, TermKind::Variable(_) | TermKind::Literal(_)) => self.starts_anywhere = true,
            None => self.starts_special = true,
        }
        self.starts_with_lanes |= matches!(rule.lhs.kind, TermKind::Lanes(..));
        let mut state = self.root;
        for slot in slots {
            let Some(next) = self.follow(state, compiled, slot, patterns) else { continue };
            match Head::of(slot.term) {
                Some(head) if slot.register == Register::ROOT => self.after_root[head.index()] = Some(next),
                Some(head) => self.nested[head.index()] = true,
                None => {}
            }
            state = next;
            let state = &mut self.states[next];
            (state.patterns, state.operands) = (state.patterns | patterns, slot.operands);
            if !state.swaps && slot.term.alu().is_some_and(AluOp::is_commutative) {
                state.swaps = !keeps_one || !slot.term.operands[..2].iter().all(|operand| is_passed_on(rule, operand));
            }
        }
        self.states[state].rules.push((compiled.id, patterns));
        self.registers = self.registers.max(slots.len());
    }

    /// Takes the edge for one term, making it if need be. `None` for a term that anything matches.
    fn follow(&mut self, from: StateId, compiled: &CompiledRule, slot: &Slot, patterns: Patterns) -> Option<StateId> {
        let (rule, term, fresh) = (compiled.rule, slot.term, StateId::new(self.states.len()));
        let earlier = term.binding().map(|binding| compiled.pattern.register_of(binding));
        let earlier = earlier.filter(|&first| first != slot.register);
        if matches!(term.kind, TermKind::Variable(binding) if earlier.is_none() && !rule.bindings[binding].is_constant)
        {
            return None;
        }
        let probes = &mut self.states[from].probes;
        let at = probes.iter().position(|probe| probe.register == slot.register).unwrap_or_else(|| {
            probes.reserve_exact(1);
            probes.push(Probe { register: slot.register, ..Probe::default() });
            probes.len() - 1
        });
        let probe = &mut probes[at];
        probe.patterns |= patterns;
        let next = match term.kind {
            TermKind::Variable(_) | TermKind::Computed(_) => match earlier {
                Some(register) => edge(&mut probe.repeats, register, fresh),
                None => *probe.any_constant.get_or_insert(fresh),
            },
            TermKind::Literal(literal) => {
                let keys = rule.sizes[term.size].iter().map(|bits| (literal.pattern(bits), bits));
                probe.literal_edge(&keys.collect::<SmallVec<_, 5>>(), fresh)
            }
            TermKind::Undef => edge(&mut probe.specials, Special::Undef, fresh),
            TermKind::Gather => edge(&mut probe.specials, Special::Gather, fresh),
            TermKind::Lanes(swizzle, count) => edge(&mut probe.specials, Special::Lanes(swizzle, count), fresh),
            TermKind::Phi(view) => edge(&mut probe.specials, Special::Phi(view), fresh),
            TermKind::Alu(op) => probe.head_edge(Head::alu(op), fresh),
            TermKind::Intrinsic(op) => probe.head_edge(Head::intrinsic(op), fresh),
        };
        if next == fresh {
            self.states.push(State::default());
        }
        Some(next)
    }
}

/// Whether a term is a variable of which the rule asks nothing.
fn is_passed_on(rule: &Rule, term: &Term) -> bool {
    let TermKind::Variable(binding) = term.kind else { return false };
    !rule.bindings[binding].is_constant
        && rule.lhs.walk().filter(|other| other.binding() == Some(binding)).count() == 1
        && !rule.exprs().any(|expr| matches!(*expr, Expr::Fact(_, asked) if asked == binding))
}

fn edge<K: PartialEq>(edges: &mut Vec<(K, StateId)>, key: K, fresh: StateId) -> StateId {
    edges.iter().find(|(other, _)| *other == key).map(|&(_, state)| state).unwrap_or_else(|| {
        edges.push((key, fresh));
        fresh
    })
}
