//! Follows a rule's recipe, and works out the width, flags and price of each piece.

use super::{Drafts, Part, Piece, Plan, Planned, Planner};
use crate::engine::binding::Match;
use crate::engine::matcher::Matched;
use crate::engine::pattern::{Opcode, Register};
use crate::engine::recipe::Build;
use crate::engine::terms::{Operand, Terms};
use crate::engine::watch::Miss;
use crate::ir::{AluOp, BaseType, Cost, Flags, FloatMode, Handle, Intrinsic, Op, Shape, Swizzle};
use crate::lang::Term;
use crate::semantics::{MAX_LANE_SOURCES, fold_lane};
use smallvec::SmallVec;

impl Planner<'_> {
    #[inline]
    pub(super) fn lay_out<T: Terms>(
        &self,
        found: &Match<T>,
        flags: Flags,
        drafts: &mut Drafts<T::Id>,
    ) -> Result<Plan<T::Id>, Miss> {
        let (compiled, first) = (found.compiled, drafts.pieces.len() as u32);
        let root = found.at(Register::ROOT);
        let mut layout =
            Layout { found, planner: self, flags: flags & Flags::FLOAT | compiled.sets, drafts, first, cost: 0 };
        let result = if self.mode == FloatMode::default() { layout.right_side()? } else { layout.in_float_mode()? };
        // With mixed flags the new instructions are stricter than some of the old.
        let is_uniform = || {
            let opened = compiled.pattern.opened.iter();
            let mut floats = opened.filter(|term| matches!(term.opcode, Opcode::Alu(op) if op.involves_float()));
            !flags.intersects(Flags::NO_WRAP)
                && floats.all(|term| found.registers[term.register.index()].flags == flags)
        };
        Ok(Plan {
            rule: compiled.id,
            pieces: (first, layout.drafts.pieces.len() as u32),
            result: widen(result, root.shape.lanes)?,
            cost: layout.cost,
            is_equality: compiled.is_equality && (flags.is_empty() || is_uniform()) && !found.is_through_refinement(),
        })
    }
}

#[inline(always)]
fn old<Id: Copy>(operand: Operand<Id>) -> Planned<Id> {
    operand.with_id(Part::Old(operand.id))
}

/// A scalar is repeated to fill any width.
#[inline]
fn widen<Id: Copy>(operand: Operand<Id>, lanes: u8) -> Result<Operand<Id>, Miss> {
    match operand.shape.lanes {
        own if own == lanes => Ok(operand),
        1 => Ok(operand.then(Swizzle::X, lanes)),
        _ => Err(Miss::Lanes),
    }
}

/// Gives each operand of an opcode the width that it needs, and works out that of the result.
#[inline(never)]
fn widen_all<Id: Copy>(op: AluOp, operands: &mut [Operand<Id>]) -> Result<u8, Miss> {
    let info = op.info();
    let per_lane = info.sources.iter().zip(&*operands).filter(|(ty, _)| ty.lanes.is_none());
    let lanes = info.result.lanes.or(per_lane.map(|(_, operand)| operand.shape.lanes).max()).unwrap_or(1);
    for (ty, operand) in info.sources.iter().zip(operands) {
        *operand = widen(*operand, ty.lanes.unwrap_or(lanes))?;
    }
    AluOp::vec(lanes).map(|_| lanes).ok_or(Miss::Lanes)
}

struct Layout<'a, T: Terms> {
    found: &'a Match<'a, T>,
    planner: &'a Planner<'a>,
    flags: Flags,
    drafts: &'a mut Drafts<T::Id>,
    /// Where this plan's pieces start.
    first: u32,
    cost: Cost,
}

impl<T: Terms> Layout<'_, T> {
    /// The right side, in a shader that sets a denormal or rounding mode.
    #[cold]
    fn in_float_mode(&mut self) -> Result<Planned<T::Id>, Miss> {
        let (found, mode) = (self.found, self.planner.mode);
        let (rule, bits) = (found.compiled.rule, found.at(Register::ROOT).shape.bits);
        let is_special = |bits| mode.flushes_denormals(bits) || mode.rounds_to_zero(bits);
        if found.compiled.needs_ieee_mode && found.operands().any(|operand| is_special(operand.shape.bits)) {
            return Err(Miss::FloatMode);
        }
        let result = self.right_side()?;
        let gives_float = |term: &Term| term.alu().is_some_and(|op| op.info().result.base == BaseType::Float);
        if !(mode.flushes_denormals(bits) && gives_float(&rule.lhs) && !gives_float(&rule.rhs)) {
            return Ok(result);
        }
        // The left side flushed its result, so the right side must as well.
        if rule.lhs.alu() == Some(AluOp::Fcanonicalize) {
            return Err(Miss::FloatMode);
        }
        self.drafts.stack.push(result);
        self.alu(AluOp::Fcanonicalize, bits)?;
        self.pop()
    }

    #[inline(always)]
    fn right_side(&mut self) -> Result<Planned<T::Id>, Miss> {
        match self.found.compiled.recipe[..] {
            [Build::Variable(register)] if !self.found.compiled.may_leave_scope => Ok(old(self.found.at(register))),
            ref steps => self.follow(steps).and_then(|()| self.pop()),
        }
    }

    /// Leaves the result on the stack, as each step does.
    fn follow(&mut self, steps: &[Build]) -> Result<(), Miss> {
        let found = self.found;
        self.drafts.stack.clear();
        for step in steps {
            match *step {
                Build::Variable(register) => self.variable(register)?,
                Build::Alu(op, size) => self.alu(op, found.bits(size))?,
                Build::Literal(literal, size) => self.constant(found.bits(size), literal.pattern(found.bits(size))),
                Build::Computed(expr, size) => {
                    let bits = found.bits(size);
                    let lane = |lane| expr.eval(&found.in_lane(lane)).map(|value| value.pattern(bits));
                    self.constant_lanes(Shape::new(bits, found.width(expr)?), lane, Miss::NoValue)?;
                }
                Build::Intrinsic(op, size) => self.intrinsic(op, found.bits(size)),
                Build::Lanes(swizzle, count) => {
                    let has_them = |whole: &&mut Planned<_>| swizzle.lanes(count).all(|lane| lane < whole.shape.lanes);
                    let operand = self.drafts.stack.last_mut().filter(has_them).ok_or(Miss::Lanes)?;
                    *operand = operand.then(swizzle, count);
                }
                Build::Undef(size) => {
                    // At the root it keeps the width, so that no `mov` is needed to spread it.
                    let lanes = if steps.len() == 1 { found.at(Register::ROOT).shape.lanes } else { 1 };
                    self.push(Op::Undef, Shape::new(found.bits(size), lanes), Flags::empty(), 0, false);
                }
                Build::Impossible => return Err(Miss::Lanes),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn pop(&mut self) -> Result<Planned<T::Id>, Miss> {
        self.drafts.stack.pop().ok_or(Miss::Lanes)
    }

    #[inline(always)]
    fn variable(&mut self, register: Register) -> Result<(), Miss> {
        if self.found.compiled.may_leave_scope && !self.found.terms.is_available(self.found.at(register).id) {
            return self.rebuilt_constant(register);
        }
        self.drafts.stack.push(old(self.found.at(register)));
        Ok(())
    }

    /// A constant can be made again where the original is out of scope.
    #[cold]
    fn rebuilt_constant(&mut self, register: Register) -> Result<(), Miss> {
        let (terms, operand) = (self.found.terms, self.found.at(register));
        let lane = |lane| terms.constant(operand.id, operand.swizzle.lane(lane));
        self.constant_lanes(operand.shape, lane, Miss::NotAvailable)
    }

    #[inline]
    fn constant_lanes(&mut self, shape: Shape, lane: impl Fn(u8) -> Option<u64>, miss: Miss) -> Result<(), Miss> {
        for index in 0..shape.lanes {
            self.constant(shape.bits, lane(index).ok_or(miss)?);
        }
        if shape.lanes > 1 {
            let gather = AluOp::vec(shape.lanes).ok_or(Miss::Lanes)?;
            self.push(Op::Alu(gather), shape, Flags::empty(), shape.lanes.into(), true);
        }
        Ok(())
    }

    #[inline]
    fn constant(&mut self, bits: u8, pattern: u64) {
        self.push(Op::Const(pattern), Shape::scalar(bits), Flags::empty(), 0, true);
    }

    /// Adds a piece, which takes the place of that many operands on the stack.
    #[inline(always)]
    fn push(&mut self, op: Op, shape: Shape, flags: Flags, count: usize, is_constant: bool) {
        let Drafts { pieces, operands, stack } = &mut *self.drafts;
        if !is_constant {
            self.cost += self.planner.target.cost(op, shape);
        }
        let position = pieces.len() as u32 - self.first;
        pieces.push(Piece {
            op,
            shape,
            flags,
            is_constant,
            first_operand: operands.len() as u32,
            operands: count as u8,
        });
        let rest = stack.len() - count;
        stack[rest..].iter().for_each(|&operand| operands.push(operand));
        stack.truncate(rest);
        stack.push(Operand::whole(Part::New(position), shape));
    }

    /// Where the left side has an opcode.
    fn matched(&self, opcode: Opcode) -> Option<Matched<T::Id>> {
        let term = self.found.compiled.pattern.opened.iter().find(|term| term.opcode == opcode)?;
        Some(self.found.registers[term.register.index()])
    }

    #[inline(always)]
    fn alu(&mut self, op: AluOp, bits: u8) -> Result<(), Miss> {
        if !self.planner.target.has(op) && self.matched(Opcode::Alu(op)).is_none() {
            return Err(Miss::TargetLacks(op));
        }
        let (info, Drafts { pieces, stack, .. }) = (op.info(), &mut *self.drafts);
        let first = stack.len() - info.sources.len();
        let operands = &mut stack[first..];
        let (mut is_constant, mut widest) = (true, 1);
        for operand in &*operands {
            widest = widest.max(operand.shape.lanes);
            is_constant = is_constant
                && match operand.id {
                    Part::Old(id) => self.found.terms.constant(id, 0).is_some(),
                    Part::New(position) => pieces[(self.first + position) as usize].is_constant,
                };
        }
        let lanes = if widest == 1 && op.is_per_lane() { 1 } else { widen_all(op, operands)? };
        if is_constant && op.is_per_lane() {
            return self.folded(op, Shape::new(bits, lanes));
        }
        self.push_alu(op, Shape::new(bits, lanes), is_constant && op.is_vec());
        Ok(())
    }

    #[inline(always)]
    fn push_alu(&mut self, op: AluOp, shape: Shape, is_constant: bool) {
        let flags = if !self.flags.is_empty() && op.involves_float() { self.flags } else { Flags::empty() };
        self.push(Op::Alu(op), shape, flags, op.info().sources.len(), is_constant);
    }

    /// An opcode on the constants atop the stack. Unless a rule is a lowering, it counts on that being folded away.
    #[inline(never)]
    fn folded(&mut self, op: AluOp, shape: Shape) -> Result<(), Miss> {
        let rest = self.drafts.stack.len() - op.info().sources.len();
        let operands = &self.drafts.stack[rest..];
        let free_bits = op.free_size(operands.iter().map(|operand| operand.shape.bits)).unwrap_or(shape.bits);
        let fold = |lane| {
            let mut values = [0; MAX_LANE_SOURCES];
            for (value, &operand) in values.iter_mut().zip(operands) {
                *value = self.constant_in(operand, lane)?;
            }
            fold_lane(op, free_bits, values, self.planner.mode)
        };
        match (0..shape.lanes).map(fold).collect::<Option<SmallVec<u64, 4>>>() {
            Some(lanes) => {
                self.drafts.stack.truncate(rest);
                self.constant_lanes(shape, |lane| Some(lanes[usize::from(lane)]), Miss::NoValue)
            }
            None if self.found.compiled.expands.is_some() => {
                self.push_alu(op, shape, false);
                Ok(())
            }
            None => Err(Miss::NoValue),
        }
    }

    fn constant_in(&self, operand: Planned<T::Id>, lane: u8) -> Option<u64> {
        let lane = operand.swizzle.lane(lane);
        let piece = match operand.id {
            Part::Old(id) => return self.found.terms.constant(id, lane),
            Part::New(position) => self.drafts.piece(self.first + position),
        };
        match piece.op {
            Op::Const(pattern) => Some(pattern),
            _ => self.constant_in(self.drafts.operands(&piece)[usize::from(lane)], 0),
        }
    }

    #[cold]
    fn intrinsic(&mut self, op: Intrinsic, bits: u8) {
        let (indices, lanes) = match self.matched(Opcode::Intrinsic(op)) {
            Some(found) => (found.indices, self.found.terms.shape(found.operand.id).lanes),
            None => (None, op.info().result_lanes.unwrap_or(self.found.at(Register::ROOT).shape.lanes)),
        };
        let (count, op) = (op.info().sources.into(), Op::Intrinsic(op, indices.unwrap_or(self.planner.no_indices)));
        self.push(op, Shape::new(bits, lanes), Flags::empty(), count, false);
    }
}
