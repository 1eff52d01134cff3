//! A quick test that spares most instructions the walk through the index.
//!
//! Each operand is reduced to a symbol: its opcode, or its kind of constant. For each root opcode and operand, a table
//! gives the patterns that accept the symbol, as bits. An instruction can match only if its operands share a bit.

use crate::ir::{AluOp, Op, Src, Value};
use crate::lang::{BitSizes, Rule, Term, TermKind};

/// Later operands are not looked at.
const OPERANDS: usize = 3;
const SYMBOLS: usize = 128;

/// A set of the patterns of one root opcode. Those past the 32nd share bits.
pub type Patterns = u32;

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
#[derive(Clone, Copy, PartialEq)]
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

    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 <= Self::LANES.0
    }

    fn as_set(self) -> Symbols {
        1 << self.0
    }

    #[inline]
    fn index(self) -> usize {
        usize::from(self.0) % SYMBOLS
    }
}

type Symbols = u128;

/// What the filter keeps of a left side.
#[derive(Clone, Copy, PartialEq)]
struct Pattern {
    /// The symbols that each operand can have.
    operands: [Symbols; OPERANDS],
    /// Whether the second operand is the first again.
    repeats: bool,
    sizes: BitSizes,
}

struct Root {
    /// For each symbol and operand, the patterns that ask for it.
    asked_for: [[Patterns; OPERANDS]; SYMBOLS],
    /// For each operand, the patterns that take anything.
    indifferent: [Patterns; OPERANDS],
    /// The patterns whose first two operands are one value.
    repeats: Patterns,
    /// All patterns if the opcode is commutative, and otherwise none.
    swappable: Patterns,
    /// By the logarithm of the result's size.
    by_size: [Patterns; 8],
    patterns: Vec<Pattern>,
}

pub struct Filter {
    roots: [Option<Box<Root>>; AluOp::ALL.len()],
    symbols: [Symbol; AluOp::ALL.len()],
    opcodes_seen: usize,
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
        Self { roots, symbols: [Symbol::PLAIN; _], opcodes_seen: 0, literals }
    }

    /// Notes a rule whose left side has `term`, an ALU opcode, at its root. Gives the bit of its pattern.
    pub fn insert(&mut self, rule: &Rule, term: &Term, op: AluOp) -> Patterns {
        let repeats = matches!(&term.operands[..], [a, b, ..] if a.binding().is_some() && a.binding() == b.binding());
        let mut pattern = Pattern { operands: [Symbols::MAX; OPERANDS], repeats, sizes: rule.sizes[term.size] };
        for (symbols, operand) in pattern.operands.iter_mut().zip(&term.operands) {
            *symbols = self.wanted(rule, operand);
        }
        let root = self.roots[op as usize].get_or_insert_with(|| {
            let swappable = if op.is_commutative() { Patterns::MAX } else { 0 };
            let (asked_for, indifferent, by_size) = ([[0; _]; _], [0; _], [0; _]);
            Box::new(Root { asked_for, indifferent, repeats: 0, swappable, by_size, patterns: Vec::new() })
        });
        let known = root.patterns.iter().position(|other| *other == pattern);
        let bit = 1 << (known.unwrap_or(root.patterns.len()) % Patterns::BITS as usize);
        if known.is_some() {
            return bit;
        }
        root.patterns.push(pattern);
        pattern.sizes.iter().for_each(|bits| root.by_size[bits.trailing_zeros() as usize] |= bit);
        for (position, mut symbols) in pattern.operands.into_iter().enumerate() {
            if repeats && position == 1 {
                root.repeats |= bit;
            } else if symbols == Symbols::MAX {
                root.indifferent[position] |= bit;
            } else {
                symbols |= Symbol::ANYTHING.as_set();
                while symbols != 0 {
                    root.asked_for[symbols.trailing_zeros() as usize][position] |= bit;
                    symbols &= symbols - 1;
                }
            }
        }
        bit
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

    /// For an instruction whose result has `bits` bits.
    #[inline(always)]
    pub fn admitted(&self, op: AluOp, bits: u8, srcs: &[Src], symbol: impl Fn(Value) -> Symbol) -> Admitted {
        let Some(root) = &self.roots[op as usize] else { return Admitted::NONE };
        let accepting =
            |symbol: Symbol, position: usize| root.asked_for[symbol.index()][position] | root.indifferent[position];
        let mut rest = root.by_size[bits.trailing_zeros() as usize % 8];
        let [a, b, more @ ..] = srcs else { return Admitted([accepting(symbol(srcs[0].value), 0) & rest, 0]) };
        let (first, second) = (symbol(a.value), symbol(b.value));
        // Two constants can be equal without being one value.
        let may_repeat = (a.value == b.value) | (first.is_constant() & second.is_constant());
        let straight = accepting(first, 0) & (accepting(second, 1) | if may_repeat { root.repeats } else { 0 });
        let swapped = accepting(first, 1) & accepting(second, 0) & root.swappable;
        if let Some(third) = more.first() {
            rest &= accepting(symbol(third.value), 2);
        }
        Admitted([straight & rest, swapped & rest])
    }
}
