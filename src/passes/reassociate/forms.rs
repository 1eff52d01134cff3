//! The trees of one block as sums of products.

use super::terms::{Atom, AtomKind, Ring, SumId, Term, Terms};
use crate::ir::{AluOp, Block, FloatMode, Function, Op, SideTable, Src, Table, Value, handle};
use smallvec::SmallVec;

/// A tree is cut where it would get more leaves than this, since pairs of them are counted.
pub const MAX_LEAVES: u8 = 24;

/// Room for the sums that regrouping adds to most blocks.
const SPARE_SUMS: usize = 4;

pub struct Sum {
    pub ring: Ring,
    pub terms: Terms,
    /// The instruction at the root of the tree.
    pub value: Option<Value>,
    /// Whether the terms have changed, so that the tree must be built again.
    pub is_dirty: bool,
    /// Whether a factor was the root of another tree, when the terms were read.
    had_roots: bool,
}

impl Sum {
    pub fn rebuilt(ring: Ring, terms: Terms, value: Option<Value>) -> Self {
        Self { ring, terms, value, is_dirty: true, had_roots: true }
    }

    /// False only if [`Forms::sum_of`] finds nothing for any factor.
    #[inline]
    pub fn may_nest(&self) -> bool {
        self.had_roots | self.is_dirty
    }
}

handle!(NodeId);

/// An instruction that can be part of a tree.
#[derive(Clone, Copy)]
struct Node {
    value: Value,
    kind: Kind,
    ring: Ring,
    leaves: u8,
    /// Whether it is a product, perhaps negated, and so can be a factor of another.
    is_product: bool,
    /// Whether it is part of its user's tree.
    is_inner: bool,
    /// Whether any leaf below it is the root of another tree of the block.
    has_roots: bool,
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
    /// The nodes of the block that was read last, in order.
    nodes: Table<NodeId, Node>,
    node_of: SideTable<Value, Option<NodeId>>,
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
    pub fn new(func: &Function, uses: SideTable<Value, u32>, mode: FloatMode, has_fma: bool) -> Self {
        let mut nodes = Table::default();
        nodes.reserve(64);
        Self { sums: Table::default(), uses, mode, has_fma, nodes, node_of: func.value_table(None) }
    }

    /// The instructions of the block that can be part of a tree.
    pub fn members(&self) -> impl Iterator<Item = Value> {
        self.nodes.items().iter().map(|node| node.value)
    }

    /// Whether the last multiplication of each term of a sum is free, being fused with the addition.
    pub fn fuses(&self, ring: Ring) -> bool {
        ring.is_float && self.has_fma
    }

    /// The sum that an atom is the root of, in this block.
    #[inline]
    pub fn sum_of(&self, atom: Atom) -> Option<SumId> {
        let AtomKind::Lane(src) = atom.kind() else { return None };
        self.nodes[self.node_of[src.value]?].sum
    }

    /// The sum that an atom is the root of, if nothing else uses it.
    #[inline]
    pub fn private_sum(&self, atom: Atom, ring: Ring) -> Option<SumId> {
        let is_private =
            |&id: &SumId| self.sums[id].ring == ring && self.sums[id].value.is_some_and(|value| self.uses[value] == 1);
        self.sum_of(atom).filter(is_private)
    }

    /// Forgets a private sum whose terms have moved into its user.
    pub fn retire(&mut self, id: SumId) {
        (self.sums[id].terms, self.sums[id].is_dirty) = (SmallVec::new(), false);
    }

    pub fn add(&mut self, ring: Ring, terms: Terms) -> Atom {
        Atom::new(self.sums.push(Sum::rebuilt(ring, terms, None)))
    }

    /// Flattens the trees of a block. Says whether any has more than one instruction, without which nothing can gain.
    pub fn read(&mut self, func: &Function, block: Block) -> bool {
        self.nodes.items().iter().for_each(|node| self.node_of[node.value] = None);
        self.nodes.clear();
        let mut any_inner = false;
        for &value in &func[block].instrs {
            let Some((kind, ring)) = classify(func, value) else { continue };
            let srcs = func.srcs(value);
            let is_product = matches!(kind, Kind::Multiply | Kind::Shift | Kind::Negate);
            let mut node = Node {
                value,
                kind,
                ring,
                leaves: srcs.len() as u8,
                is_product,
                is_inner: false,
                has_roots: false,
                sum: None,
            };
            for (index, src) in srcs.iter().enumerate() {
                let Some(inner) = self.node_of[src.value].map(|id| &mut self.nodes[id]) else { continue };
                let is_factor = matches!(kind, Kind::Multiply | Kind::Shift | Kind::MultiplyAdd) & (index < 2);
                if (self.uses[src.value] == 1)
                    & (inner.ring == ring)
                    & (node.leaves + inner.leaves <= MAX_LEAVES)
                    & (!is_factor | inner.is_product)
                {
                    (inner.is_inner, any_inner) = (true, true);
                    node.leaves += inner.leaves - 1;
                    node.is_product &= inner.is_product;
                    node.has_roots |= inner.has_roots;
                } else {
                    node.has_roots = true;
                }
            }
            self.node_of[value] = Some(self.nodes.push(node));
        }
        if any_inner {
            self.flatten(func);
        }
        any_inner
    }

    fn flatten(&mut self, func: &Function) {
        self.sums.clear();
        self.sums.reserve(self.nodes.items().iter().filter(|node| !node.is_inner).count() + SPARE_SUMS);
        let mut sums = std::mem::take(&mut self.sums);
        for root in self.nodes.handles() {
            let node @ Node { value, is_inner: false, .. } = self.nodes[root] else { continue };
            let id = sums.push(Sum {
                ring: node.ring,
                terms: SmallVec::new(),
                value: Some(value),
                is_dirty: false,
                had_roots: node.has_roots,
            });
            let sum = &mut sums[id];
            let plain_additions = self.terms(func, value, node.kind, false, sum);
            // Grouped well, a sum needs a plain addition only to join two terms that are no products.
            let needed = || sum.terms.iter().filter(|term| term.factors.len() < 2).count().saturating_sub(1);
            sum.is_dirty |= plain_additions > 0 && self.fuses(node.ring) && plain_additions > needed();
            self.nodes[root].sum = Some(id);
        }
        self.sums = sums;
    }

    /// What an operand does, if it is part of its user's tree.
    #[inline]
    fn inner(&self, src: Src) -> Option<Kind> {
        let node = &self.nodes[self.node_of[src.value]?];
        node.is_inner.then_some(node.kind)
    }

    /// Adds the terms of an instruction of the tree to its sum. Counts the additions there that have no product to fuse.
    fn terms(&self, func: &Function, value: Value, kind: Kind, negative: bool, sum: &mut Sum) -> usize {
        let srcs = func.srcs(value);
        let addends = match kind {
            Kind::Add | Kind::Subtract | Kind::Negate => srcs,
            Kind::Multiply | Kind::Shift | Kind::MultiplyAdd => {
                sum.push_product(negative, |product| self.factors(func, value, kind, product));
                &srcs[2..]
            }
        };
        let (mut plain_additions, mut fuses) = (0, !matches!(kind, Kind::Add | Kind::Subtract));
        for (index, &src) in addends.iter().enumerate() {
            let negative = negative != (kind == Kind::Negate || kind == Kind::Subtract && index == 1);
            if let Some(kind) = self.inner(src) {
                let before = sum.terms.len();
                plain_additions += self.terms(func, src.value, kind, negative, sum);
                fuses |= matches!(&sum.terms[before..], [only] if only.factors.len() > 1);
            } else {
                sum.push_product(negative, |product| product.leaf(func, src));
            }
        }
        plain_additions + usize::from(!fuses)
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
            match self.inner(src) {
                Some(kind) => self.factors(func, src.value, kind, product),
                None => product.leaf(func, src),
            }
        }
    }
}

/// A term that is being read.
struct Product<'a> {
    term: &'a mut Term,
    constants: SmallVec<u64, 2>,
}

impl Product<'_> {
    #[inline(always)]
    fn leaf(&mut self, func: &Function, src: Src) {
        match func.src_const(src, 0) {
            Some(constant) => self.constants.push(constant),
            None => self.term.factors.push(Atom::lane(src)),
        }
    }
}

impl Sum {
    #[inline(always)]
    fn push_product(&mut self, negative: bool, read: impl FnOnce(&mut Product)) {
        self.terms.push(Term { factors: SmallVec::new(), negative });
        let Some(term) = self.terms.last_mut() else { return };
        let mut product = Product { term, constants: SmallVec::new() };
        read(&mut product);
        let Product { term, constants } = product;
        let count = term.factors.len() + constants.len();
        match &mut term.factors[..] {
            [] | [_] => {}
            [a, b] => (*a, *b) = ((*a).min(*b), (*a).max(*b)),
            many => many.sort_unstable(),
        }
        constants.iter().for_each(|&constant| self.ring.scale(term, constant));
        self.is_dirty |= constants.len() > 1 && term.factors.len() < count;
    }
}
