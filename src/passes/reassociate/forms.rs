//! The trees of one block as sums of products.

use crate::ir::{AluOp, Block, FloatMode, Function, Op, SideTable, Src, Table, Value, bit_mask, handle, sign_extend};
use crate::semantics::{float_pattern, float_value};
use smallvec::{SmallVec, smallvec};

/// A tree is cut where it would get more leaves than this, since pairs of them are counted.
pub const MAX_LEAVES: u32 = 24;

handle!(pub SumId);

/// Constants sort last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Lane(Value, u8),
    /// A sum that has no instruction yet.
    New(SumId),
    /// Never negative, since the term has the sign.
    Constant(u64),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    /// In order, with at most one constant unless two would overflow. None stands for 1.
    pub factors: SmallVec<[Atom; 3]>,
    pub negative: bool,
}

impl Term {
    pub fn of(factors: &[Atom], negative: bool) -> Self {
        let mut factors = SmallVec::from_slice(factors);
        factors.sort_unstable();
        Self { factors, negative }
    }

    pub fn times(&self, factor: Atom) -> Self {
        let mut product = self.clone();
        product.factors.insert(product.factors.partition_point(|&other| other < factor), factor);
        product
    }

    pub fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    /// The term without one occurrence of a factor.
    pub fn without(&self, factor: Atom) -> Option<Self> {
        let position = self.factors.iter().position(|&own| own == factor)?;
        let mut rest = self.clone();
        rest.factors.remove(position);
        Some(rest)
    }
}

/// The arithmetic that a sum is done in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ring {
    pub is_float: bool,
    pub bits: u8,
}

impl Ring {
    pub fn one(self) -> u64 {
        if self.is_float { float_pattern(1.0, self.bits) } else { 1 }
    }

    pub fn negated(self, constant: u64) -> u64 {
        if self.is_float { constant ^ 1 << (self.bits - 1) } else { constant.wrapping_neg() & bit_mask(self.bits) }
    }

    /// The product or sum of two constants, unless it would leave the range of normal floats.
    pub fn combined(self, a: u64, b: u64, multiplies: bool) -> Option<u64> {
        if !self.is_float {
            return Some(if multiplies { a.wrapping_mul(b) } else { a.wrapping_add(b) } & bit_mask(self.bits));
        }
        let (a, b) = (float_value(a, self.bits), float_value(b, self.bits));
        let exact = if multiplies { a * b } else { a + b };
        let range = if self.bits == 16 { 1e-4..6e4 } else { 1e-30..1e30 };
        (range.contains(&exact.abs()) || exact == 0.0 && !multiplies).then(|| float_pattern(exact, self.bits))
    }

    /// Multiplies a term by a constant of either sign.
    pub fn scale(self, term: &mut Term, mut constant: u64) {
        if let Some(&Atom::Constant(own)) = term.factors.last()
            && let Some(product) = self.combined(own, constant, true)
        {
            term.factors.pop();
            constant = product;
        }
        if sign_extend(constant, self.bits) < 0 {
            (term.negative, constant) = (!term.negative, self.negated(constant));
        }
        if constant != self.one() {
            term.factors.push(Atom::Constant(constant));
        }
    }
}

pub struct Sum {
    pub ring: Ring,
    pub terms: SmallVec<[Term; 2]>,
    /// The instruction at the root of the tree.
    pub value: Option<Value>,
    /// Whether the terms have changed, so that the tree must be built again.
    pub is_dirty: bool,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    block: Option<Block>,
    leaves: u32,
    /// Whether it is part of its user's tree.
    is_inner: bool,
    sum: Option<SumId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Add,
    Subtract,
    Negate,
    Multiply,
    Shift,
    MultiplyAdd,
}

pub struct Forms {
    pub sums: Table<SumId, Sum>,
    pub uses: SideTable<Value, u32>,
    pub mode: FloatMode,
    has_fma: bool,
    block: Option<Block>,
    entries: SideTable<Value, Entry>,
}

#[inline]
pub fn classify(func: &Function, value: Value) -> Option<(Kind, Ring)> {
    let instr = &func[value];
    let (kind, is_float) = match instr.alu()? {
        AluOp::Fadd => (Kind::Add, true),
        AluOp::Fsub => (Kind::Subtract, true),
        AluOp::Fneg => (Kind::Negate, true),
        AluOp::Fmul => (Kind::Multiply, true),
        AluOp::Ffma => (Kind::MultiplyAdd, true),
        AluOp::Iadd => (Kind::Add, false),
        AluOp::Isub => (Kind::Subtract, false),
        AluOp::Imul => (Kind::Multiply, false),
        AluOp::Ishl if matches!(func[func.arg(value, 1)].op, Op::Const(_)) => (Kind::Shift, false),
        _ => return None,
    };
    let is_free = instr.shape.lanes == 1 && instr.shape.bits > 1 && (!is_float || instr.flags.is_empty());
    is_free.then_some((kind, Ring { is_float, bits: instr.shape.bits }))
}

impl Forms {
    pub fn new(func: &Function, mode: FloatMode, has_fma: bool) -> Self {
        let entries = func.value_table(Entry::default());
        Self { sums: Table::default(), uses: func.use_counts(), mode, has_fma, block: None, entries }
    }

    /// Whether the last multiplication of each term of a sum is free, being fused with the addition.
    pub fn fuses(&self, ring: Ring) -> bool {
        ring.is_float && self.has_fma
    }

    /// The sum that an atom is the root of, in this block.
    pub fn sum_of(&self, atom: Atom) -> Option<SumId> {
        let Atom::Lane(value, _) = atom else { return None };
        self.entries[value].sum.filter(|_| self.entries[value].block == self.block)
    }

    /// The sum that an atom is the root of, if nothing else uses it.
    pub fn private_sum(&self, atom: Atom, ring: Ring) -> Option<SumId> {
        let is_private =
            |&id: &SumId| self.sums[id].ring == ring && self.sums[id].value.is_some_and(|value| self.uses[value] == 1);
        self.sum_of(atom).filter(is_private)
    }

    /// Forgets a private sum whose terms have moved into its user.
    pub fn retire(&mut self, id: SumId) {
        (self.sums[id].terms, self.sums[id].is_dirty) = (SmallVec::new(), false);
    }

    pub fn add(&mut self, ring: Ring, terms: SmallVec<[Term; 2]>) -> Atom {
        Atom::New(self.sums.push(Sum { ring, terms, value: None, is_dirty: true }))
    }

    /// Flattens the trees of a block. Says whether any has more than one instruction, without which nothing can gain.
    pub fn read(&mut self, func: &Function, block: Block) -> bool {
        self.block = Some(block);
        let mut any_inner = false;
        for &value in &func[block].instrs {
            let Some((kind, ring)) = classify(func, value) else { continue };
            let mut leaves = func.srcs(value).len() as u32;
            for (index, src) in func.srcs(value).iter().enumerate() {
                let entry = self.entries[src.value];
                let is_factor = matches!((kind, index), (Kind::Multiply | Kind::Shift, _) | (Kind::MultiplyAdd, 0 | 1));
                if entry.block == self.block
                    && self.uses[src.value] == 1
                    && leaves + entry.leaves <= MAX_LEAVES
                    && let Some((inner, inner_ring)) = classify(func, src.value)
                    && inner_ring == ring
                    && (!is_factor || self.is_product(func, src.value, inner))
                {
                    (self.entries[src.value].is_inner, any_inner) = (true, true);
                    leaves += entry.leaves - 1;
                }
            }
            self.entries[value] = Entry { block: self.block, leaves, is_inner: false, sum: None };
        }
        if !any_inner {
            return false;
        }
        self.sums.clear();
        for &value in &func[block].instrs {
            if let Some((_, ring)) = classify(func, value).filter(|_| !self.entries[value].is_inner) {
                let mut sum = Sum { ring, terms: SmallVec::new(), value: Some(value), is_dirty: false };
                let plain_additions = self.terms(func, value, false, &mut sum);
                // Grouped well, a sum needs a plain addition only to join two terms that are no products.
                let needed = sum.terms.iter().filter(|term| term.factors.len() < 2).count().saturating_sub(1);
                sum.is_dirty |= self.fuses(ring) && plain_additions > needed;
                self.entries[value].sum = Some(self.sums.push(sum));
            }
        }
        true
    }

    fn is_product(&self, func: &Function, value: Value, kind: Kind) -> bool {
        let negated = || Some(func.arg(value, 0)).filter(|&inner| self.entries[inner].is_inner);
        match kind {
            Kind::Negate => negated()
                .is_none_or(|inner| classify(func, inner).is_some_and(|(kind, _)| self.is_product(func, inner, kind))),
            _ => matches!(kind, Kind::Multiply | Kind::Shift),
        }
    }

    /// Adds the terms of an instruction of the tree to its sum. Counts the additions there that have no product to fuse.
    fn terms(&self, func: &Function, value: Value, negative: bool, sum: &mut Sum) -> usize {
        let Some((kind, _)) = classify(func, value) else { return 0 };
        let srcs = func.srcs(value);
        if let Kind::Multiply | Kind::Shift | Kind::MultiplyAdd = kind {
            let mut product = Product { term: Term { factors: smallvec![], negative }, constants: smallvec![] };
            self.factors(func, value, kind, &mut product);
            product.finish(sum);
        }
        let addends: &[(usize, bool)] = match kind {
            Kind::Add => &[(0, false), (1, false)],
            Kind::Subtract => &[(0, false), (1, true)],
            Kind::Negate => &[(0, true)],
            Kind::MultiplyAdd => &[(2, false)],
            Kind::Multiply | Kind::Shift => &[],
        };
        let (mut plain_additions, mut fuses) = (0, !matches!(kind, Kind::Add | Kind::Subtract));
        for &(index, flips) in addends {
            if self.is_inner(srcs[index].value) {
                let before = sum.terms.len();
                plain_additions += self.terms(func, srcs[index].value, negative != flips, sum);
                fuses |= matches!(&sum.terms[before..], [only] if only.factors.len() > 1);
            } else {
                let mut product = Product {
                    term: Term { factors: smallvec![], negative: negative != flips },
                    constants: smallvec![],
                };
                product.leaf(func, srcs[index]);
                product.finish(sum);
            }
        }
        plain_additions + usize::from(!fuses)
    }

    fn is_inner(&self, value: Value) -> bool {
        self.entries[value].is_inner && self.entries[value].block == self.block
    }

    fn factors(&self, func: &Function, value: Value, kind: Kind, product: &mut Product) {
        let srcs = func.srcs(value);
        match kind {
            Kind::Negate => product.term.negative ^= true,
            Kind::Shift => product.constants.extend(
                func.const_lane(srcs[1].value, 0).map(|count| 1 << (count % u64::from(func[value].shape.bits))),
            ),
            _ => {}
        }
        for &src in &srcs[..if let Kind::Negate | Kind::Shift = kind { 1 } else { 2 }] {
            match self.is_inner(src.value).then(|| classify(func, src.value)).flatten() {
                Some((kind, _)) => self.factors(func, src.value, kind, product),
                None => product.leaf(func, src),
            }
        }
    }
}

struct Product {
    term: Term,
    constants: SmallVec<[u64; 2]>,
}

impl Product {
    fn leaf(&mut self, func: &Function, src: Src) {
        match func.const_lane(src.value, src.swizzle.lane(0)) {
            Some(constant) => self.constants.push(constant),
            None => self.term.factors.push(Atom::Lane(src.value, src.swizzle.lane(0))),
        }
    }

    fn finish(mut self, sum: &mut Sum) {
        let count = self.term.factors.len() + self.constants.len();
        self.term.factors.sort_unstable();
        self.constants.iter().for_each(|&constant| sum.ring.scale(&mut self.term, constant));
        sum.is_dirty |= self.constants.len() > 1 && self.term.factors.len() < count;
        sum.terms.push(self.term);
    }
}
