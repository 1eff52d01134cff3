//! A quick test that spares most instructions the walk through the index.
//!
//! Each operand is reduced to a symbol: its opcode, or its kind of constant. For each root opcode and operand, a table
//! gives the patterns that accept the symbol, as bits. An instruction can match only if its operands share a bit.

use crate::ir::{AluOp, Op, Src, Value};
use crate::lang::{Rule, Term, TermKind};

/// Later operands are not looked at.
const OPERANDS: usize = 3;
const SYMBOLS: usize = 64;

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
    const CONSTANT: Self = Self(0);
    /// A constant that may be one of the patterns' literals.
    const LITERAL: Self = Self(1);
    /// An opcode that no pattern has as an operand of its root.
    const PLAIN: Self = Self(2);
    /// A phi, an intrinsic or an undef.
    pub const OTHER: Self = Self(3);
    /// A value with several forms, which every pattern accepts.
    pub const ANYTHING: Self = Self(4);
    const FIRST_OPCODE: usize = 5;

    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 <= Self::LITERAL.0
    }

    #[inline]
    fn index(self) -> usize {
        usize::from(self.0) % SYMBOLS
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Any,
    AnyConstant,
    Only(Symbol),
    /// The same as the first operand.
    Repeat,
}

struct Root {
    /// For each symbol and operand, the patterns that accept it.
    accepts: [[Patterns; OPERANDS]; SYMBOLS],
    /// The patterns whose first two operands are one value.
    repeats: Patterns,
    /// All patterns if the opcode is commutative, and otherwise none.
    swappable: Patterns,
    patterns: Vec<[Wanted; OPERANDS]>,
}

pub struct Filter {
    roots: [Option<Box<Root>>; AluOp::ALL.len()],
    symbols: [Symbol; AluOp::ALL.len()],
    opcodes_seen: usize,
    /// A bit for the hash of each literal.
    literals: [u64; 4],
}

#[inline]
fn literal_bit(pattern: u64) -> (usize, u64) {
    let hash = pattern.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56;
    (hash as usize / 64, 1 << (hash % 64))
}

impl Filter {
    pub fn new() -> Self {
        let roots = [const { None }; AluOp::ALL.len()];
        Self { roots, symbols: [Symbol::PLAIN; AluOp::ALL.len()], opcodes_seen: 0, literals: [0; 4] }
    }

    /// Notes a rule whose left side has `term`, an ALU opcode, at its root. Gives the bit of its pattern.
    pub fn insert(&mut self, rule: &Rule, term: &Term, op: AluOp) -> Patterns {
        let mut pattern = [Wanted::Any; OPERANDS];
        for (position, operand) in term.operands.iter().enumerate().take(OPERANDS) {
            let repeats =
                position == 1 && operand.binding().is_some() && operand.binding() == term.operands[0].binding();
            pattern[position] = if repeats { Wanted::Repeat } else { self.wanted(rule, operand) };
        }
        let swappable = if op.is_commutative() { Patterns::MAX } else { 0 };
        let blank =
            || Box::new(Root { accepts: [[0; OPERANDS]; SYMBOLS], repeats: 0, swappable, patterns: Vec::new() });
        let root = self.roots[op as usize].get_or_insert_with(blank);
        let known = root.patterns.iter().position(|other| *other == pattern);
        let bit = 1 << (known.unwrap_or(root.patterns.len()) % Patterns::BITS as usize);
        if known.is_some() {
            return bit;
        }
        root.patterns.push(pattern);
        for (position, wanted) in pattern.into_iter().enumerate() {
            let symbols = match wanted {
                Wanted::Any => 0..SYMBOLS,
                Wanted::AnyConstant => Symbol::CONSTANT.index()..Symbol::LITERAL.index() + 1,
                Wanted::Only(symbol) => symbol.index()..symbol.index() + 1,
                Wanted::Repeat => {
                    root.repeats |= bit;
                    continue;
                }
            };
            root.accepts[symbols].iter_mut().for_each(|accepts| accepts[position] |= bit);
            root.accepts[Symbol::ANYTHING.index()][position] |= bit;
        }
        bit
    }

    fn wanted(&mut self, rule: &Rule, term: &Term) -> Wanted {
        match term.kind {
            TermKind::Variable(binding) if rule.bindings[binding].is_constant => Wanted::AnyConstant,
            TermKind::Literal(literal) => {
                for (word, bit) in rule.sizes[term.size].iter().map(|bits| literal_bit(literal.pattern(bits))) {
                    self.literals[word] |= bit;
                }
                Wanted::Only(Symbol::LITERAL)
            }
            TermKind::Alu(op) => {
                if self.symbols[op as usize] == Symbol::PLAIN {
                    let index = Symbol::FIRST_OPCODE + self.opcodes_seen % (SYMBOLS - Symbol::FIRST_OPCODE);
                    self.symbols[op as usize] = Symbol(index as u8);
                    self.opcodes_seen += 1;
                }
                Wanted::Only(self.symbols[op as usize])
            }
            TermKind::Intrinsic(_) | TermKind::Undef => Wanted::Only(Symbol::OTHER),
            TermKind::Lanes(..) => self.wanted(rule, &term.operands[0]),
            _ => Wanted::Any,
        }
    }

    #[inline]
    pub fn symbol(&self, op: Op) -> Symbol {
        match op {
            Op::Alu(op) => self.symbols[op as usize],
            Op::Const(pattern) => {
                let (word, bit) = literal_bit(pattern);
                if self.literals[word] & bit == 0 { Symbol::CONSTANT } else { Symbol::LITERAL }
            }
            Op::ConstLanes(_) => Symbol::LITERAL,
            _ => Symbol::OTHER,
        }
    }

    #[inline(always)]
    pub fn admitted(&self, op: AluOp, srcs: &[Src], symbol: impl Fn(Value) -> Symbol) -> Admitted {
        let Some(root) = &self.roots[op as usize] else { return Admitted::NONE };
        let [a, b, rest @ ..] = srcs else { return Admitted([root.accepts[symbol(srcs[0].value).index()][0], 0]) };
        let symbols = [symbol(a.value), symbol(b.value)];
        let [first, second] = symbols.map(|symbol| &root.accepts[symbol.index()]);
        // Two constants can be equal without being one value.
        let may_repeat = (a.value == b.value) | (symbols[0].is_constant() & symbols[1].is_constant());
        let swapped = first[1] & second[0] & root.swappable;
        let straight = first[0] & (second[1] | if may_repeat { root.repeats } else { 0 });
        let third = rest.first().map_or(Patterns::MAX, |third| root.accepts[symbol(third.value).index()][2]);
        Admitted([straight & third, swapped & third])
    }
}
