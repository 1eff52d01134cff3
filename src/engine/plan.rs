//! Checks the rest of a rule once its pattern has matched, and lays out the right side without building it.

use super::compiled::CompiledRule;
use super::matcher::Matched;
use super::terms::{Operand, Terms};
use super::watch::Miss;

use crate::ir::{
    AluOp, BaseType, Cost, Flags, FloatMode, IndicesId, Intrinsic, Module, Op, Shape, Swizzle, Target, bit_mask,
};
use crate::lang::{BindingId, Environment, Expr, Fact, PhiView, RuleId, Scalar, SizeVar, Term, TermKind};
use smallvec::{SmallVec, smallvec};

pub type Lanes = SmallVec<[u64; 2]>;

/// Something that exists, or an earlier piece of the same plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<Id> {
    Old(Id),
    New(u16),
}

#[derive(Clone, Debug)]
pub enum Piece<Id> {
    Constant(u8, Lanes),
    Instr { op: Op, shape: Shape, flags: Flags, operands: SmallVec<[Operand<Part<Id>>; 3]> },
}

#[derive(Clone, Debug)]
pub struct Plan<Id> {
    pub rule: RuleId,
    /// What to build, operands first.
    pub pieces: Vec<Piece<Id>>,
    pub result: Operand<Part<Id>>,
    /// The price of the pieces that will not fold away.
    pub cost: Cost,
    /// Whether the matched code and the result can each stand for the other.
    pub is_equality: bool,
}

impl<Id> Plan<Id> {
    /// Whether it builds nothing but constants and undefs.
    pub fn only_picks(&self) -> bool {
        self.pieces.iter().all(|piece| matches!(piece, Piece::Constant(..) | Piece::Instr { op: Op::Undef, .. }))
    }
}

/// What planning needs to know of the shader.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub target: &'a Target,
    pub mode: FloatMode,
    no_indices: IndicesId,
}

impl<'a> Planner<'a> {
    pub fn new(module: &mut Module, target: &'a Target) -> Self {
        Self { target, mode: module.float_mode(), no_indices: module.indices.intern_ref("") }
    }

    #[inline]
    pub fn plan<T: Terms>(
        &self,
        terms: &T,
        compiled: &CompiledRule,
        matched: &[Matched<T::Id>],
    ) -> Result<Plan<T::Id>, Miss> {
        let mut flags = Flags::empty();
        for (slot, found) in compiled.slots.iter().zip(matched) {
            let bits = found.operand.shape.bits;
            if !slot.allowed.contains(bits) || matched[usize::from(slot.sized_like)].operand.shape.bits != bits {
                return Err(Miss::BitSize);
            }
            flags |= found.flags();
        }
        if flags.intersects(compiled.forbidden_flags) {
            return Err(Miss::Flags(flags & compiled.forbidden_flags));
        }
        let view = Lane { terms, compiled, matched, target: self.target, lane: 0 };
        if let Some(condition) = &compiled.rule.condition {
            for lane in 0..view.width(condition)? {
                condition.check_clauses(&Lane { lane, ..view }).map_err(|clause| Miss::Condition(clause as u16))?;
            }
        }
        self.lay_out(view, flags)
    }

    fn lay_out<T: Terms>(&self, view: Lane<T>, flags: Flags) -> Result<Plan<T::Id>, Miss> {
        let Lane { compiled, matched, .. } = view;
        let (rule, root) = (compiled.rule, matched[0].operand);
        let is_special = |bits| self.mode.flushes_denormals(bits) || self.mode.rounds_to_zero(bits);
        if compiled.needs_ieee_mode && matched.iter().any(|found| is_special(found.operand.shape.bits)) {
            return Err(Miss::FloatMode);
        }
        if let (&TermKind::Variable(binding), true) =
            (&rule.rhs.kind, compiled.only_forwards && self.mode == FloatMode::default())
        {
            let (operand, is_equality) = (view.operand(binding), compiled.is_equality && flags.is_empty());
            let result = widen(operand.with_id(Part::Old(operand.id)), root.shape.lanes)?;
            return Ok(Plan { rule: compiled.id, pieces: Vec::new(), result, cost: 0, is_equality });
        }
        let mut layout = Layout {
            view,
            planner: self,
            flags: flags & Flags::FLOAT | rule.sets,
            pieces: Vec::with_capacity(4),
            cost: 0,
        };
        let mut result = layout.term(&rule.rhs)?;
        let gives_float = |term: &Term| term.alu().is_some_and(|op| op.info().result.base == BaseType::Float);
        if self.mode.flushes_denormals(root.shape.bits) && gives_float(&rule.lhs) && !gives_float(&rule.rhs) {
            // The left side flushed its result, so the right side must as well.
            if rule.lhs.alu() == Some(AluOp::Fcanonicalize) {
                return Err(Miss::FloatMode);
            }
            result = layout.alu(AluOp::Fcanonicalize, root.shape.bits, smallvec![result])?;
        }
        // With mixed flags the new instructions are stricter than some of the old.
        let float_ops = matched
            .iter()
            .filter_map(|found| found.op)
            .filter(|(op, _)| matches!(op, Op::Alu(op) if op.involves_float()));
        let is_equality = compiled.is_equality
            && !flags.intersects(Flags::NO_WRAP)
            && float_ops.into_iter().all(|(_, own)| own == flags);
        let result = widen(result, root.shape.lanes)?;
        Ok(Plan { rule: compiled.id, pieces: layout.pieces, result, cost: layout.cost, is_equality })
    }
}

/// A scalar is repeated to fill any width.
fn widen<Id: Copy>(operand: Operand<Id>, lanes: u8) -> Result<Operand<Id>, Miss> {
    match operand.shape.lanes {
        own if own == lanes => Ok(operand),
        1 => Ok(operand.then(Swizzle::X, lanes)),
        _ => Err(Miss::Lanes),
    }
}

/// One lane of one match.
struct Lane<'a, T: Terms> {
    terms: &'a T,
    compiled: &'a CompiledRule<'a>,
    matched: &'a [Matched<T::Id>],
    target: &'a Target,
    lane: u8,
}

impl<T: Terms> Clone for Lane<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Terms> Copy for Lane<'_, T> {}

impl<T: Terms> Lane<'_, T> {
    fn operand(&self, binding: BindingId) -> Operand<T::Id> {
        self.matched[usize::from(self.compiled.slot_of[binding])].operand
    }

    /// The value and its lane that a variable stands for here.
    fn scalar(&self, binding: BindingId) -> (T::Id, u8) {
        let operand = self.operand(binding);
        (operand.id, operand.swizzle.lane(self.lane.min(operand.shape.lanes - 1)))
    }

    /// How many lanes an expression has.
    #[inline]
    fn width(&self, expr: &Expr) -> Result<u8, Miss> {
        if self.matched.iter().all(|found| found.operand.shape.lanes == 1) {
            return Ok(1);
        }
        let widths = || expr.bindings().map(|binding| self.operand(binding).shape.lanes);
        let widest = widths().max().unwrap_or(1);
        if widths().all(|width| width == 1 || width == widest) { Ok(widest) } else { Err(Miss::Lanes) }
    }
}

impl<T: Terms> Environment for Lane<'_, T> {
    fn constant(&self, binding: BindingId) -> (u64, u8) {
        let (id, lane) = self.scalar(binding);
        (self.terms.constant(id, lane).unwrap_or(0), self.operand(binding).shape.bits)
    }

    fn size(&self, size: SizeVar) -> u8 {
        let matched = self.compiled.slots.iter().zip(self.matched).find(|(slot, _)| slot.size == size);
        matched.map(|(_, found)| found.operand.shape.bits).or(self.compiled.rule.sizes[size].single()).unwrap_or(32)
    }

    fn fact(&self, fact: Fact, binding: BindingId) -> Scalar {
        let (id, lane) = self.scalar(binding);
        let (int, float) = (|| self.terms.int_facts(id, lane), || self.terms.float_facts(id, lane));
        match fact {
            Fact::Zeros => Scalar::Int(int().zeros.into()),
            Fact::Ones => Scalar::Int(int().ones.into()),
            Fact::Lower => Scalar::Int(int().lower().into()),
            Fact::Upper => Scalar::Int(int().upper().into()),
            Fact::SignedLower => Scalar::Int(int().min.into()),
            Fact::SignedUpper => Scalar::Int(int().max.into()),
            Fact::FloatLower => Scalar::Float(float().lower),
            Fact::FloatUpper => Scalar::Float(float().upper),
            Fact::IsNumber => Scalar::Bool(!float().may_be_nan),
            Fact::IsIntegral => Scalar::Bool(float().is_integral),
            Fact::UsedOnce => Scalar::Bool(self.terms.uses(id) <= 1),
            Fact::IsConstant => Scalar::Bool(self.terms.constant(id, lane).is_some()),
        }
    }

    fn bits_read(&self) -> u64 {
        let root = self.matched[0].operand;
        self.terms.bits_read(root.id) & bit_mask(root.shape.bits)
    }

    fn target(&self) -> &Target {
        self.target
    }
}

struct Layout<'a, T: Terms> {
    view: Lane<'a, T>,
    planner: &'a Planner<'a>,
    flags: Flags,
    pieces: Vec<Piece<T::Id>>,
    cost: Cost,
}

type Planned<T> = Operand<Part<<T as Terms>::Id>>;

impl<T: Terms> Layout<'_, T> {
    fn term(&mut self, term: &Term) -> Result<Planned<T>, Miss> {
        let view = self.view;
        let bits = view.size(term.size);
        let mut operands = SmallVec::<[_; 3]>::new();
        for operand in &term.operands {
            operands.push(self.term(operand)?);
        }
        match &term.kind {
            &TermKind::Variable(binding) => self.variable(view.operand(binding)),
            TermKind::Literal(literal) => Ok(self.constant(bits, smallvec![literal.pattern(bits)])),
            TermKind::Computed(expr) => {
                let lanes = (0..view.width(expr)?).map(|lane| Some(expr.eval(&Lane { lane, ..view })?.pattern(bits)));
                Ok(self.constant(bits, lanes.collect::<Option<_>>().ok_or(Miss::NoValue)?))
            }
            &TermKind::Alu(op) => self.alu(op, bits, operands),
            &TermKind::Intrinsic(op) => self.intrinsic(op, bits, operands),
            &TermKind::Lanes(swizzle, count) if swizzle.lanes(count).all(|lane| lane < operands[0].shape.lanes) => {
                Ok(operands[0].then(swizzle, count))
            }
            TermKind::Undef => {
                // At the root it keeps the width, so that no `mov` is needed to spread it.
                let is_root = std::ptr::eq(term, &view.compiled.rule.rhs);
                let lanes = if is_root { view.matched[0].operand.shape.lanes } else { 1 };
                Ok(self.instr(Op::Undef, Shape::new(bits, lanes), Flags::empty(), operands))
            }
            TermKind::Lanes(..) | TermKind::Gather | TermKind::Phi(_) => Err(Miss::Lanes),
        }
    }

    fn variable(&mut self, operand: Operand<T::Id>) -> Result<Planned<T>, Miss> {
        let terms = self.view.terms;
        let lhs = &self.view.compiled.rule.lhs.kind;
        // Only a phi's sources come from code that need not dominate the match. A twin stands beside it.
        if !matches!(lhs, TermKind::Phi(PhiView::Common { .. } | PhiView::Gate)) || terms.is_available(operand.id) {
            return Ok(operand.with_id(Part::Old(operand.id)));
        }
        let lanes: Option<Lanes> = operand.lanes().map(|lane| terms.constant(operand.id, lane)).collect();
        Ok(self.constant(operand.shape.bits, lanes.ok_or(Miss::NotAvailable)?))
    }

    fn push(&mut self, piece: Piece<T::Id>, shape: Shape) -> Planned<T> {
        self.pieces.push(piece);
        Operand::whole(Part::New(self.pieces.len() as u16 - 1), shape)
    }

    fn constant(&mut self, bits: u8, lanes: Lanes) -> Planned<T> {
        let shape = Shape::new(bits, lanes.len() as u8);
        self.push(Piece::Constant(bits, lanes), shape)
    }

    fn instr(&mut self, op: Op, shape: Shape, flags: Flags, operands: SmallVec<[Planned<T>; 3]>) -> Planned<T> {
        if !matches!(op, Op::Alu(_)) || !operands.iter().all(|operand| self.will_fold(operand.id)) {
            self.cost += self.planner.target.cost(op, shape);
        }
        self.push(Piece::Instr { op, shape, flags, operands }, shape)
    }

    fn will_fold(&self, part: Part<T::Id>) -> bool {
        match part {
            Part::Old(id) => self.view.terms.constant(id, 0).is_some(),
            Part::New(piece) => match &self.pieces[usize::from(piece)] {
                Piece::Constant(..) => true,
                Piece::Instr { op, operands, .. } => {
                    matches!(op, Op::Alu(_)) && operands.iter().all(|operand| self.will_fold(operand.id))
                }
            },
        }
    }

    fn matched_op(&self, wanted: impl Fn(Op) -> bool) -> Option<(Op, T::Id)> {
        self.view
            .matched
            .iter()
            .find_map(|found| found.op.filter(|&(op, _)| wanted(op)).map(|(op, _)| (op, found.operand.id)))
    }

    fn alu(&mut self, op: AluOp, bits: u8, mut operands: SmallVec<[Planned<T>; 3]>) -> Result<Planned<T>, Miss> {
        if !self.planner.target.has(op) && self.matched_op(|matched| matched == Op::Alu(op)).is_none() {
            return Err(Miss::TargetLacks(op));
        }
        let info = op.info();
        let per_lane = info.sources.iter().zip(&operands).filter(|(ty, _)| ty.lanes.is_none());
        let lanes = info.result.lanes.or(per_lane.map(|(_, operand)| operand.shape.lanes).max()).unwrap_or(1);
        for (ty, operand) in info.sources.iter().zip(&mut operands) {
            *operand = widen(*operand, ty.lanes.unwrap_or(lanes))?;
        }
        AluOp::vec(lanes).ok_or(Miss::Lanes)?;
        let flags = if op.involves_float() { self.flags } else { Flags::empty() };
        Ok(self.instr(Op::Alu(op), Shape::new(bits, lanes), flags, operands))
    }

    fn intrinsic(&mut self, op: Intrinsic, bits: u8, operands: SmallVec<[Planned<T>; 3]>) -> Result<Planned<T>, Miss> {
        let (op, lanes) = match self.matched_op(|matched| matches!(matched, Op::Intrinsic(other, _) if other == op)) {
            Some((op, id)) => (op, self.view.terms.shape(id).lanes),
            None => (Op::Intrinsic(op, self.planner.no_indices), self.view.matched[0].operand.shape.lanes),
        };
        Ok(self.instr(op, Shape::new(bits, lanes), Flags::empty(), operands))
    }
}
