//! A left side as a program for the matcher, after de Moura and Bjørner's "Efficient E-Matching for SMT Solvers".
//!
//! Each term has a register. The root is in the first, and looking inside a term loads its operands into the next free
//! ones. A variable costs nothing where it first stands: it is whatever its register holds.

use crate::ir::{AluOp, Handle, Intrinsic};
use crate::lang::{BindingId, BitSizes, Rule, SizeVar, Term, TermKind};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Register(u8);

impl Handle for Register {
    #[inline]
    fn new(index: usize) -> Self {
        Self(index as u8)
    }

    #[inline]
    fn index(self) -> usize {
        self.0.into()
    }
}

impl Register {
    pub const ROOT: Self = Self(0);
}

/// A term of the left side.
#[derive(Clone, Copy)]
pub struct Slot<'l> {
    pub term: &'l Term,
    pub register: Register,
    /// Where its first operand goes.
    pub operands: Register,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opcode {
    Alu(AluOp),
    Intrinsic(Intrinsic),
    /// A phi, or a `vecN` of any width.
    Other,
}

impl Opcode {
    fn of(term: &Term) -> Option<Self> {
        match term.kind {
            TermKind::Alu(op) => Some(Self::Alu(op)),
            TermKind::Intrinsic(op) => Some(Self::Intrinsic(op)),
            TermKind::Gather | TermKind::Phi(_) => Some(Self::Other),
            _ => None,
        }
    }
}

fn count_opened(term: &Term) -> usize {
    usize::from(Opcode::of(term).is_some()) + term.operands.iter().map(count_opened).sum::<usize>()
}

/// A term that matches an instruction.
#[derive(Clone, Copy)]
pub struct Opened {
    pub opcode: Opcode,
    pub register: Register,
    /// The position, among the opened terms, of the first that is not this one or below it.
    pub end: u8,
    /// Whether the right side names it, so that the rewrite cannot free it.
    pub is_reused: bool,
}

/// A demand on a term's bit size that the opcodes' own types do not make.
#[derive(Clone, Copy)]
pub struct SizeCheck {
    pub register: Register,
    pub allowed: BitSizes,
    pub sized_like: Register,
}

#[derive(Clone, Copy)]
pub enum Size {
    Fixed(u8),
    Like(Register),
}

pub struct Pattern<'l> {
    /// In pre-order, which is the order of matching.
    pub slots: Vec<Slot<'l>>,
    pub opened: SmallVec<Opened, 4>,
    pub size_checks: SmallVec<SizeCheck, 5>,
    /// Whether every term is as wide as the root.
    pub has_one_width: bool,
    /// Whether a variable stands both in the root's lanes and in those of a dot product, a swizzle or the like. A rule
    /// describes one lane of its root, so that variable is a scalar, and must not be matched to a vector's lanes.
    pub needs_scalar_root: bool,
    sizes: SmallVec<Size, 8>,
    bindings: SmallVec<Option<Register>, 8>,
}

impl<'l> Pattern<'l> {
    pub fn of(rule: &'l Rule) -> Self {
        let mut pattern = Self {
            slots: Vec::with_capacity(8),
            opened: SmallVec::new(),
            size_checks: SmallVec::new(),
            has_one_width: true,
            needs_scalar_root: rule.lhs.alu().is_some_and(AluOp::is_per_lane) && mixes_lanes(rule),
            sizes: rule.sizes.items().iter().map(|sizes| Size::Fixed(sizes.single().unwrap_or(32))).collect(),
            bindings: std::iter::repeat_n(None, rule.bindings.len()).collect(),
        };
        let mut stack: SmallVec<_, 8> = SmallVec::from([(&rule.lhs, Register::ROOT, false)]);
        let mut free = 1;
        while let Some((term, register, is_typed)) = stack.pop() {
            if let Some(binding) = term.binding() {
                pattern.bindings[binding.index()].get_or_insert(register);
            }
            pattern.note_size(rule, term, register, is_typed);
            pattern.has_one_width &= term.operands.is_empty() || term.alu().is_some_and(has_one_width);
            pattern.slots.push(Slot { term, register, operands: Register::new(free) });
            if let Some(opcode) = Opcode::of(term) {
                let is_reused = term.name.is_some() && rule.rhs.walk().any(|built| built.binding() == term.name);
                let end = (pattern.opened.len() + count_opened(term)) as u8;
                pattern.opened.push(Opened { opcode, register, end, is_reused });
            }
            for (index, operand) in term.operands.iter().enumerate().rev() {
                stack.push((operand, Register::new(free + index), types_operand(term, index)));
            }
            free += term.operands.len();
        }
        pattern
    }

    fn note_size(&mut self, rule: &Rule, term: &Term, register: Register, is_typed: bool) {
        let (allowed, size) = (rule.sizes[term.size], &mut self.sizes[term.size.index()]);
        let sized_like = if let Size::Like(first) = *size { first } else { register };
        *size = Size::Like(sized_like);
        let has_fixed_size = term.alu().is_some_and(|op| op.info().result.bits.is_some());
        if !(is_typed || has_fixed_size || sized_like == register && allowed == BitSizes::ANY) {
            self.size_checks.push(SizeCheck { register, allowed, sized_like });
        }
    }

    /// Each pair of places where the left side has one intrinsic.
    pub fn twin_intrinsics(&self) -> impl Iterator<Item = (Register, Register)> {
        self.opened.iter().enumerate().filter(|(_, term)| matches!(term.opcode, Opcode::Intrinsic(_))).filter_map(
            |(at, term)| {
                Some((self.opened[..at].iter().find(|earlier| earlier.opcode == term.opcode)?.register, term.register))
            },
        )
    }

    /// Where a variable first stands.
    #[inline]
    pub fn register_of(&self, binding: BindingId) -> Register {
        self.bindings[binding.index()].unwrap_or_default()
    }

    #[inline]
    pub fn size(&self, size: SizeVar) -> Size {
        self.sizes[size.index()]
    }
}

fn mixes_lanes(rule: &Rule) -> bool {
    /// Notes each variable among those in the root's lanes, or among the others.
    fn sort(term: &Term, is_apart: bool, found: &mut [SmallVec<BindingId, 8>; 2]) {
        found[usize::from(is_apart)].extend(term.binding());
        if let TermKind::Computed(expr) = &term.kind {
            found[usize::from(is_apart)].extend(expr.bindings());
        }
        let is_apart = is_apart || !term.alu().is_some_and(AluOp::is_per_lane);
        term.operands.iter().for_each(|operand| sort(operand, is_apart, found));
    }
    let mut found = Default::default();
    [&rule.lhs, &rule.rhs].into_iter().for_each(|side| sort(side, false, &mut found));
    found[1].iter().any(|binding| found[0].contains(binding))
}

fn has_one_width(op: AluOp) -> bool {
    op.info().sources.iter().all(|source| source.lanes.is_none())
}

/// Whether valid code gives an operand the size that the rule asks for, once the terms before it have theirs.
fn types_operand(term: &Term, index: usize) -> bool {
    let size = term.operands[index].size;
    let Some(info) = term.alu().map(|op| op.info()) else {
        return matches!(term.kind, TermKind::Gather | TermKind::Lanes(..)) && term.size == size;
    };
    let mut earlier = info.sources.iter().zip(&term.operands).take(index);
    info.sources[index].bits.is_some()
        || info.result.bits.is_none() && term.size == size
        || earlier.any(|(ty, other)| ty.bits.is_none() && other.size == size)
}
