//! A quick test that spares most instructions the walk through the index.
//!
//! Each operand is reduced to a symbol: its opcode, or its kind of constant. For each root opcode and operand, a table
//! gives the patterns that accept the symbol, as bits. An instruction can match only if its operands share a bit.

use crate::ir::{AluOp, Function, Op, Value};
use crate::lang::{Rule, Term, TermKind};

/// Later operands are not looked at.
const OPERANDS: usize = 3;
const SYMBOLS: usize = 64;

/// A set of the patterns of one root opcode. Those past the 32nd share bits.
pub type Patterns = u32;

type Symbol = u8;
/// An opcode that no pattern has as an operand of its root.
const PLAIN: Symbol = 0;
const CONSTANT: Symbol = 1;
/// A constant that may be one of the patterns' literals.
const LITERAL: Symbol = 2;
/// An intrinsic or an undef.
const OTHER: Symbol = 3;
const FIRST_OPCODE: usize = 4;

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
    patterns: Vec<[Wanted; OPERANDS]>,
}

pub struct Filter {
    roots: Vec<Option<Box<Root>>>,
    symbols: Vec<Symbol>,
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
        let roots = AluOp::ALL.iter().map(|_| None).collect();
        Self { roots, symbols: vec![PLAIN; AluOp::ALL.len()], opcodes_seen: 0, literals: [0; 4] }
    }

    /// Notes a rule whose left side has `term`, an ALU opcode, at its root. Gives the bit of its pattern.
    pub fn insert(&mut self, rule: &Rule, term: &Term, op: AluOp) -> Patterns {
        let mut pattern = [Wanted::Any; OPERANDS];
        for (position, operand) in term.operands.iter().enumerate().take(OPERANDS) {
            let repeats =
                position == 1 && operand.binding().is_some() && operand.binding() == term.operands[0].binding();
            pattern[position] = if repeats { Wanted::Repeat } else { self.wanted(rule, operand) };
        }
        let blank = || Box::new(Root { accepts: [[0; OPERANDS]; SYMBOLS], repeats: 0, patterns: Vec::new() });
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
                Wanted::AnyConstant => CONSTANT.into()..usize::from(LITERAL) + 1,
                Wanted::Only(symbol) => symbol.into()..usize::from(symbol) + 1,
                Wanted::Repeat => {
                    root.repeats |= bit;
                    continue;
                }
            };
            root.accepts[symbols].iter_mut().for_each(|accepts| accepts[position] |= bit);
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
                Wanted::Only(LITERAL)
            }
            TermKind::Alu(op) => {
                if self.symbols[op as usize] == PLAIN {
                    self.symbols[op as usize] = (FIRST_OPCODE + self.opcodes_seen % (SYMBOLS - FIRST_OPCODE)) as Symbol;
                    self.opcodes_seen += 1;
                }
                Wanted::Only(self.symbols[op as usize])
            }
            TermKind::Intrinsic(_) | TermKind::Undef => Wanted::Only(OTHER),
            TermKind::Lanes(..) => self.wanted(rule, &term.operands[0]),
            _ => Wanted::Any,
        }
    }

    #[inline]
    fn symbol(&self, op: Op) -> usize {
        let symbol = match op {
            Op::Alu(op) => self.symbols[op as usize],
            Op::Const(pattern) => {
                let (word, bit) = literal_bit(pattern);
                if self.literals[word] & bit == 0 { CONSTANT } else { LITERAL }
            }
            Op::ConstLanes(_) => LITERAL,
            _ => OTHER,
        };
        usize::from(symbol) % SYMBOLS
    }

    /// The patterns that may match at an ALU instruction: with its operands as they stand, and swapped.
    #[inline]
    pub fn admitted(&self, func: &Function, value: Value, op: AluOp) -> [Patterns; 2] {
        let Some(root) = &self.roots[op as usize] else { return [0; 2] };
        let srcs = func.srcs(value);
        let accepts = |index: usize| &root.accepts[self.symbol(func[srcs[index].value].op)];
        let first = accepts(0);
        if srcs.len() == 1 {
            return [first[0], 0];
        }
        let second = accepts(1);
        // Two constants can be equal without being one value.
        let may_repeat =
            srcs[0].value == srcs[1].value || func[srcs[0].value].is_const() && func[srcs[1].value].is_const();
        let swapped = if op.is_commutative() { first[1] & second[0] } else { 0 };
        let straight = first[0] & (second[1] | if may_repeat { root.repeats } else { 0 });
        let third = if srcs.len() > 2 { accepts(2)[2] } else { Patterns::MAX };
        [straight & third, swapped & third]
    }
}
