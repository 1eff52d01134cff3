//! How two values are ordered, as a comparison of them tells.

use crate::ir::{AluOp, BaseType, Function, Src, Value};

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

#[derive(Clone, Copy)]
pub struct Relation {
    operands: [Src; 2],
    ordered_as: BaseType,
    /// The orders that the operands can be in.
    orders: u8,
}

impl Relation {
    /// What holds if an instruction is a scalar comparison, and gives `truth`.
    pub fn of(func: &Function, comparison: Value, truth: bool) -> Option<Self> {
        use AluOp::*;
        let op = func[comparison].alu().filter(|_| func[comparison].shape.lanes == 1)?;
        let orders = match op {
            Ilt | Ult | Flt => LESS,
            Ige | Uge | Fge => EQUAL | GREATER,
            Ieq | Feq => EQUAL,
            Ine | Fneu => !EQUAL,
            _ => return None,
        };
        let (srcs, ordered_as) = (func.srcs(comparison), op.info().sources[0].base);
        let possible = LESS | EQUAL | GREATER | if ordered_as == BaseType::Float { UNORDERED } else { 0 };
        Some(Self { operands: [srcs[0], srcs[1]], ordered_as, orders: possible & if truth { orders } else { !orders } })
    }

    /// Whether `asked` is sure to hold, or sure not to, where `self` does.
    pub fn decides(self, asked: Self) -> Option<bool> {
        let [a, b] = asked.operands;
        let orders =
            if self.operands == [a, b] { self.orders } else { (self.operands == [b, a]).then(|| self.mirrored())? };
        let is_float = |relation: Self| relation.ordered_as == BaseType::Float;
        // Signed and unsigned integers agree only on what is equal.
        let is_about_equality = self.orders == self.mirrored() || asked.orders == asked.mirrored();
        let is_comparable =
            self.ordered_as == asked.ordered_as || !is_float(self) && !is_float(asked) && is_about_equality;
        let common = orders & asked.orders;
        (is_comparable && (common == 0 || common == orders)).then_some(common != 0)
    }

    /// The orders, with the operands the other way round.
    fn mirrored(self) -> u8 {
        let has = |order: u8| self.orders & order != 0;
        self.orders & (EQUAL | UNORDERED) | (u8::from(has(LESS)) * GREATER) | (u8::from(has(GREATER)) * LESS)
    }
}
