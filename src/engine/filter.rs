//! A quick test that spares most instructions the walk through the index.
//!
//! Each operand is reduced to a symbol: its opcode, or its kind of constant. For each root opcode and operand, a table
//! gives the patterns that accept the symbol, as bits. An instruction can match only if its operands and its sizes share
//! a bit.

use crate::ir::{AluOp, Function, Op, Value};
use crate::lang::{BitSizes, Rule, Term, TermKind};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// Later operands are not looked at.
pub const OPERANDS: usize = 3;
/// The bit above these marks an instruction [without constants](Symbol::without_constants).
const SYMBOLS: usize = 128;
const SIZE_RANKS: usize = 16;

/// A set of the patterns of one root opcode. Those past the 32nd share bits.
pub type Patterns = u32;

/// The patterns that start at a phi differ only in its size.
#[inline]
pub fn phi_patterns(bits: u8) -> Patterns {
    bits.into()
}

/// The patterns that may match at an instruction: with its operands as they stand, and swapped.
#[derive(Clone, Copy)]
pub struct Admitted(pub [Patterns; 2]);

impl Admitted {
    pub const ALL: Self = Self([Patterns::MAX; 2]);
    pub const NONE: Self = Self([0; 2]);

    #[inline]
    pub fn any(self) -> bool {
        self.0[0] | self.0[1] != 0
    }
}

/// What the filter sees of an operand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol(u8);

impl Symbol {
    /// A constant that is none of the patterns' literals. The next ones stand for those, by their hashes.
    const CONSTANT: Self = Self(0);
    const FIRST_LITERAL: u8 = 1;
    const LITERALS: u8 = 32;
    /// A vector constant, any lane of which may be a literal.
    const LANES: Self = Self(Self::FIRST_LITERAL + Self::LITERALS);
    /// An opcode that no pattern has as an operand of its root.
    const PLAIN: Self = Self(Self::LANES.0 + 1);
    /// A phi, an intrinsic or an undef.
    pub const OTHER: Self = Self(Self::LANES.0 + 2);
    /// A value with several forms, which every pattern accepts.
    pub const ANYTHING: Self = Self(Self::LANES.0 + 3);
    const FIRST_OPCODE: usize = Self::LANES.0 as usize + 4;

    /// Notes, if it is so, that the instruction has no constant among its own operands.
    #[inline]
    pub fn without_constants(self, is_so: bool) -> Self {
        Self(if is_so { self.0 | SYMBOLS as u8 } else { self.0 })
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 <= Self::LANES.0
    }

    fn as_set(self) -> Symbols {
        1 << self.0
    }

    fn each(mut set: Symbols) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let first = Self(set.trailing_zeros() as u8);
            set &= set.checked_sub(1)?;
            Some(first)
        })
    }
}

type Symbols = u128;

/// What the filter keeps of a left side.
#[derive(Clone, Copy, PartialEq)]
struct Pattern {
    /// The symbols that each operand can have.
    operands: [Symbols; OPERANDS],
    /// Whether each must have a constant among its own operands.
    nests_constant: [bool; OPERANDS],
    /// Whether the second operand is the first again.
    repeats: bool,
    /// Of the result, and of the first operand.
    sizes: [BitSizes; 2],
}

/// What the filter sees of an instruction.
#[derive(Clone, Copy)]
pub struct Outline {
    pub op: AluOp,
    /// An instruction with fewer operands may have any symbols for the rest.
    pub operands: [Symbol; OPERANDS],
    /// Whether the first two operands read one value.
    pub repeats: bool,
    /// Of the result, and of the first operand.
    pub bits: [u8; 2],
}

struct Root {
    /// For each symbol and operand, the patterns that accept it.
    accepting: [[Patterns; OPERANDS]; 2 * SYMBOLS],
    /// By [`size_rank`] of the result, and of the first operand.
    by_size: [[Patterns; SIZE_RANKS]; 2],
    /// The patterns whose first two operands are one value.
    repeats: Patterns,
    /// All patterns if the opcode is commutative, and otherwise none.
    swappable: Patterns,
}

impl Root {
    fn new(op: AluOp, patterns: &[Pattern]) -> Box<Self> {
        let swappable = if op.is_commutative() { Patterns::MAX } else { 0 };
        let mut root = Box::new(Self { accepting: [[0; _]; _], by_size: [[0; _]; _], repeats: 0, swappable });
        let mut indifferent = [0; OPERANDS];
        for (number, pattern) in patterns.iter().enumerate() {
            let bit = pattern_bit(number);
            for (sizes, by_size) in pattern.sizes.iter().zip(&mut root.by_size) {
                sizes.iter().for_each(|bits| by_size[size_rank(bits)] |= bit);
            }
            for (position, &symbols) in pattern.operands.iter().enumerate() {
                if pattern.repeats && position == 1 {
                    root.repeats |= bit;
                } else if symbols == Symbols::MAX {
                    indifferent[position] |= bit;
                } else {
                    for symbol in Symbol::each(symbols | Symbol::ANYTHING.as_set()) {
                        let plain = symbol.without_constants(!pattern.nests_constant[position]);
                        for symbol in [symbol, plain] {
                            root.accepting[usize::from(symbol.0)][position] |= bit;
                        }
                    }
                }
            }
        }
        root.accepting.iter_mut().for_each(|row| row.iter_mut().zip(indifferent).for_each(|(cell, all)| *cell |= all));
        root
    }
}

fn pattern_bit(number: usize) -> Patterns {
    1 << (number % Patterns::BITS as usize)
}

/// A different number for each bit size.
#[inline]
fn size_rank(bits: u8) -> usize {
    usize::from(bits / 8) % SIZE_RANKS
}

pub struct Filter {
    roots: [Option<Box<Root>>; AluOp::ALL.len()],
    /// The patterns of each root opcode, until [`Self::finish`].
    patterns: IndexMap<AluOp, Vec<Pattern>, FxBuildHasher>,
    symbols: [Symbol; AluOp::ALL.len()],
    opcodes_seen: usize,
    /// The patterns of `mov` whose rules do more than name its operand.
    pub beyond_copies: Patterns,
    /// The symbol of each constant, by its hash.
    literals: [Symbol; 1 << LITERAL_HASH_BITS],
}

const LITERAL_HASH_BITS: u32 = 10;

#[inline]
fn literal_hash(pattern: u64) -> usize {
    (pattern.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - LITERAL_HASH_BITS)) as usize
}

impl Filter {
    pub fn new() -> Self {
        let (roots, literals) = ([const { None }; _], [Symbol::CONSTANT; _]);
        Self {
            roots,
            patterns: IndexMap::default(),
            symbols: [Symbol::PLAIN; _],
            opcodes_seen: 0,
            beyond_copies: 0,
            literals,
        }
    }

    /// Notes a rule whose left side has `term`, an ALU opcode, at its root. Gives the bit of its pattern.
    pub fn insert(&mut self, rule: &Rule, term: &Term, op: AluOp) -> Patterns {
        let repeats = matches!(&term.operands[..], [a, b, ..] if a.binding().is_some() && a.binding() == b.binding());
        let sizes = [term, &term.operands[0]].map(|term| rule.sizes[term.size]);
        let mut pattern = Pattern { operands: [Symbols::MAX; _], nests_constant: [false; _], repeats, sizes };
        for (position, operand) in term.operands.iter().enumerate().take(OPERANDS) {
            pattern.operands[position] = self.wanted(rule, operand);
            pattern.nests_constant[position] =
                operand.alu().is_some() && operand.operands.iter().any(|inner| is_constant(rule, inner));
        }
        let patterns = self.patterns.entry(op).or_default();
        let bit = pattern_bit(patterns.iter().position(|other| *other == pattern).unwrap_or_else(|| {
            patterns.push(pattern);
            patterns.len() - 1
        }));
        if op == AluOp::Mov && rule.rhs.binding().is_none_or(|result| term.operands[0].binding() != Some(result)) {
            self.beyond_copies |= bit;
        }
        bit
    }

    /// Builds the tables, once every rule is in.
    pub fn finish(&mut self) {
        for (op, patterns) in std::mem::take(&mut self.patterns) {
            self.roots[op as usize] = Some(Root::new(op, &patterns));
        }
    }

    fn wanted(&mut self, rule: &Rule, term: &Term) -> Symbols {
        match term.kind {
            TermKind::Variable(binding) if rule.bindings[binding].is_constant => Symbol::PLAIN.as_set() - 1,
            TermKind::Literal(literal) => rule.sizes[term.size].iter().fold(Symbol::LANES.as_set(), |symbols, bits| {
                let hash = literal_hash(literal.pattern(bits));
                self.literals[hash] = Symbol(Symbol::FIRST_LITERAL + hash as u8 % Symbol::LITERALS);
                symbols | self.literals[hash].as_set()
            }),
            TermKind::Alu(op) => {
                if self.symbols[op as usize] == Symbol::PLAIN {
                    let index = Symbol::FIRST_OPCODE + self.opcodes_seen % (SYMBOLS - Symbol::FIRST_OPCODE);
                    self.symbols[op as usize] = Symbol(index as u8);
                    self.opcodes_seen += 1;
                }
                self.symbols[op as usize].as_set()
            }
            TermKind::Intrinsic(_) | TermKind::Undef => Symbol::OTHER.as_set(),
            TermKind::Lanes(..) => self.wanted(rule, &term.operands[0]),
            _ => Symbols::MAX,
        }
    }

    #[inline]
    pub fn symbol(&self, op: Op) -> Symbol {
        match op {
            Op::Alu(op) => self.symbols[op as usize],
            Op::Const(pattern) => self.literals[literal_hash(pattern)],
            Op::ConstLanes(_) => Symbol::LANES,
            _ => Symbol::OTHER,
        }
    }

    /// Whether any left side starts with an opcode.
    #[inline]
    pub fn has_root(&self, op: AluOp) -> bool {
        self.roots[op as usize].is_some()
    }

    /// The outline of an instruction, for a driver that has not kept the symbols of its operands.
    #[inline]
    pub fn outline(&self, func: &Function, value: Value, op: AluOp) -> Outline {
        let sources = func.leading_sources(value).map(|src| src.value);
        Outline {
            op,
            operands: sources.map(|source| self.symbol(func[source].op)),
            repeats: sources[0] == sources[1],
            bits: [value, sources[0]].map(|value| func[value].shape.bits),
        }
    }

    #[inline(always)]
    pub fn admitted(&self, Outline { op, operands: [first, second, third], repeats, bits }: Outline) -> Admitted {
        let Some(root) = &self.roots[op as usize] else { return Admitted::NONE };
        let accepting = |symbol: Symbol, position: usize| root.accepting[usize::from(symbol.0)][position];
        let rest = root.by_size[0][size_rank(bits[0])] & root.by_size[1][size_rank(bits[1])] & accepting(third, 2);
        // Two constants can be equal without being one value.
        let may_repeat = repeats | first.max(second).is_constant();
        let straight = accepting(first, 0) & (accepting(second, 1) | if may_repeat { root.repeats } else { 0 });
        let swapped = accepting(first, 1) & accepting(second, 0) & root.swappable;
        Admitted([straight & rest, swapped & rest])
    }
}

fn is_constant(rule: &Rule, term: &Term) -> bool {
    match term.kind {
        TermKind::Variable(binding) => rule.bindings[binding].is_constant,
        _ => matches!(term.kind, TermKind::Literal(_)),
    }
}
