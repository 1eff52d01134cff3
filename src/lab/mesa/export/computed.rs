//! Computed constants. Mesa has none, but folds at once the opcodes that a replacement applies to constants.

use super::sides::sized;
use super::{Attempt, Stop, refuse};
use crate::ir::{AluOp, Target};
use crate::lab::mesa::entry::{Kind, Node};
use crate::lang::{
    BinaryOp, BindingId, Builtin, Environment, Expr, Fact, Freedoms, Literal, Reading, Scalar, SizeVar, UnaryOp,
    conversion_family,
};

impl Attempt<'_> {
    /// The value of an expression that depends on nothing but sizes.
    pub(super) fn closed_value(&self, expr: &Expr) -> Result<Option<Scalar>, Stop> {
        use Expr::{BitsRead, Constant, Fact, HasFeature, HasOpcode, Size};
        if expr.walk().any(|part| matches!(part, Constant(..) | Fact(..) | BitsRead | HasFeature(_) | HasOpcode(_))) {
            return Ok(None);
        }
        expr.walk().try_for_each(|part| if let Size(size) = *part { self.bits(size).map(drop) } else { Ok(()) })?;
        expr.eval(self).map(Some).ok_or(Stop::Never)
    }

    /// Opcodes that give the value of `expr`, cut or rounded to `size`.
    pub(super) fn computed(
        &self,
        expr: &Expr,
        size: SizeVar,
        variable: &impl Fn(BindingId) -> Result<Node, Stop>,
    ) -> Result<Node, Stop> {
        match self.closed_value(expr)? {
            Some(Scalar::Int(value)) => return self.literal(Literal::Int(value), size, false),
            Some(Scalar::Float(value)) => return self.literal(Literal::Float(value), size, false),
            Some(Scalar::Bool(value)) => return self.literal(Literal::Int(value.into()), size, false),
            None => {}
        }
        match *expr {
            Expr::Constant(binding, _) if self.rule.bindings[binding].size == size => return variable(binding),
            Expr::Constant(binding, reading @ (Reading::Signed | Reading::Unsigned)) => {
                let own = self.rule.bindings[binding].size;
                if self.bits(own)? == self.bits(size)? {
                    return variable(binding);
                }
                let family = conversion_family(if reading == Reading::Signed { "i2i" } else { "u2u" });
                let fits = |op: &&AluOp| op.info().result.bits == self.sizes[size].single();
                if let Some(&op) = family.into_iter().flatten().find(fits) {
                    return Ok(sized(Kind::Op(op), size, vec![variable(binding)?]));
                }
            }
            Expr::Call(Builtin::Log2 | Builtin::TrailingZeros, ref only) => {
                let is_pow2 = Expr::Call(Builtin::IsPow2, only.clone());
                if let Expr::Constant(binding, Reading::Signed | Reading::Unsigned) = only[0]
                    && self.rule.condition.iter().flat_map(Expr::clauses).any(|test| *test == is_pow2)
                    && self.bits(size)? == 32
                {
                    return Ok(sized(Kind::Op(AluOp::FindLsb), size, vec![variable(binding)?]));
                }
            }
            _ => {}
        }
        let Some(op) = self.opcode_for(expr) else {
            return refuse(format!("no opcodes compute `{}`", expr.text(&self.rule.bindings)));
        };
        let operands = expr.operands().iter().map(|operand| self.computed(operand, size, variable));
        Ok(sized(Kind::Op(op), size, operands.collect::<Result<_, _>>()?))
    }

    /// Integer operators qualify if the low bits of the result follow from those of the operands.
    fn opcode_for(&self, expr: &Expr) -> Option<AluOp> {
        let is_float = expr.walk().any(|part| matches!(part, Expr::Constant(_, Reading::Float)));
        // One operation on a rule's own constants rounds alike in doubles and at their size.
        let may_round = self.rule.needs.contains(Freedoms::INEXACT)
            || expr.operands().iter().all(|operand| matches!(operand, Expr::Constant(..)));
        Some(match (expr, is_float) {
            (Expr::Unary(UnaryOp::Negate, _), true) => AluOp::Fneg,
            (Expr::Call(Builtin::Abs, _), true) => AluOp::Fabs,
            (Expr::Binary(op, _), true) if may_round => match op {
                BinaryOp::Add => AluOp::Fadd,
                BinaryOp::Subtract => AluOp::Fsub,
                BinaryOp::Multiply => AluOp::Fmul,
                BinaryOp::Divide => AluOp::Fdiv,
                _ => return None,
            },
            (Expr::Unary(UnaryOp::Negate, _), false) => AluOp::Ineg,
            (Expr::Unary(UnaryOp::BitNot | UnaryOp::Not, _), false) => AluOp::Inot,
            (Expr::Binary(op, _), false) => match op {
                BinaryOp::Add => AluOp::Iadd,
                BinaryOp::Subtract => AluOp::Isub,
                BinaryOp::Multiply => AluOp::Imul,
                BinaryOp::BitAnd => AluOp::Iand,
                BinaryOp::BitOr => AluOp::Ior,
                BinaryOp::BitXor => AluOp::Ixor,
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// Only what a closed expression reads has an answer.
impl Environment for Attempt<'_> {
    fn size(&self, size: SizeVar) -> u8 {
        self.sizes[size].single().expect("the sizes that an expression reads are split first")
    }

    fn constant(&self, _: BindingId) -> (u64, u8) {
        unreachable!("a closed expression has no constants")
    }

    fn fact(&self, _: Fact, _: BindingId) -> Scalar {
        unreachable!("a closed expression has no facts")
    }

    fn bits_read(&self) -> u64 {
        u64::MAX
    }

    fn target(&self) -> &Target {
        &self.library.target
    }
}
