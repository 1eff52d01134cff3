//! Builds the changed trees, each where its root stood. What they replace is left to be removed as unused.

use super::forms::Forms;
use super::terms::{Atom, AtomKind, Ring, SumId, Term};
use crate::ir::{AluOp, Block, Builder, Flags, Function, Replacements, SideTable, Src, Target, Value};
use smallvec::SmallVec;

pub fn emit(func: &mut Function, block: Block, target: &Target, forms: &Forms, replacements: &mut Replacements) {
    let mut dirty =
        forms.sums.iter().filter(|(_, sum)| sum.is_dirty).filter_map(|(id, sum)| Some((id, sum.value?))).peekable();
    if dirty.peek().is_none() {
        return;
    }
    let (before, mut list) = (std::mem::take(&mut func[block].instrs), Vec::new());
    let mut emitter =
        Emitter { builder: Builder::into_list(func, &mut list), target, forms, built: SideTable::default() };
    for value in before {
        match dirty.next_if(|&(_, root)| root == value) {
            Some((id, _)) => replacements.set(value, emitter.root(id)),
            None => _ = emitter.builder.place(value),
        }
    }
    func[block].instrs = list;
}

struct Emitter<'a> {
    builder: Builder<'a>,
    target: &'a Target,
    forms: &'a Forms,
    built: SideTable<SumId, Option<Signed>>,
}

/// A value, or its negation. Negating an integer is not free, so that is put off until a subtraction can do it.
#[derive(Clone, Copy)]
struct Signed {
    src: Src,
    negative: bool,
}

impl Emitter<'_> {
    fn root(&mut self, id: SumId) -> Value {
        let (ring, made_before) = (self.forms.sums[id].ring, self.builder.func.value_count());
        let Signed { src, negative } = self.sum(id);
        let is_new = crate::ir::Handle::index(src.value) >= made_before;
        match (negative, ring.is_float) {
            (true, true) => self.alu(AluOp::Fneg, &[src]).value,
            (true, false) => self.alu(AluOp::Ineg, &[src]).value,
            (false, true) if !is_new && self.forms.mode.flushes_denormals(ring.bits) => {
                self.alu(AluOp::Fcanonicalize, &[src]).value
            }
            _ if self.builder.func[src.value].shape.lanes > 1 => self.alu(AluOp::Mov, &[src]).value,
            _ => src.value,
        }
    }

    fn alu(&mut self, op: AluOp, srcs: &[Src]) -> Src {
        Src::new(self.builder.alu_swizzled(op, 1, Flags::empty(), srcs))
    }

    fn constant(&mut self, bits: u8, pattern: u64) -> Src {
        Src::new(self.builder.constant(bits, pattern))
    }

    fn sum(&mut self, id: SumId) -> Signed {
        if let Some(built) = self.built[id] {
            return built;
        }
        let ring = self.forms.sums[id].ring;
        let is_constant = |term: &Term| term.factors.iter().all(|factor| factor.as_constant().is_some());
        // Float products come last, each to be fused with the sum so far. An integer's constant does, to become an offset.
        let mut terms: SmallVec<&Term, 8> = self.forms.sums[id].terms.iter().collect();
        terms.sort_by_key(|term| {
            if ring.is_float { (term.factors.len() > 1, is_constant(term)) } else { (is_constant(term), false) }
        });
        let [add, subtract, negate] = if ring.is_float {
            [AluOp::Fadd, AluOp::Fsub, AluOp::Fneg]
        } else {
            [AluOp::Iadd, AluOp::Isub, AluOp::Ineg]
        };
        let mut total: Option<Signed> = None;
        for term in terms {
            let next = self.product(term, ring);
            total = Some(match total {
                None => next,
                Some(total) if total.negative == next.negative => {
                    Signed { src: self.alu(add, &[total.src, next.src]), ..next }
                }
                Some(total) => {
                    let [a, b] = if next.negative { [total.src, next.src] } else { [next.src, total.src] };
                    let (op, b) = if self.target.has(subtract) { (subtract, b) } else { (add, self.alu(negate, &[b])) };
                    Signed { src: self.alu(op, &[a, b]), negative: false }
                }
            });
        }
        let total = total.unwrap_or_else(|| Signed { src: self.constant(ring.bits, 0), negative: false });
        self.built[id] = Some(total);
        total
    }

    /// A constant factor takes the term's sign.
    fn product(&mut self, term: &Term, ring: Ring) -> Signed {
        let (mut product, mut negative) = (None, term.negative);
        let one = [Atom::constant(ring.one())];
        for &factor in if term.factors.is_empty() { &one } else { &term.factors[..] } {
            let next = match (factor.kind(), product) {
                (AtomKind::Lane(src), _) => src,
                (AtomKind::New(id), _) => {
                    let inner = self.sum(id);
                    negative ^= inner.negative;
                    inner.src
                }
                (AtomKind::Constant(constant), Some(shifted))
                    if !ring.is_float && constant.is_power_of_two() && self.target.has(AluOp::Ishl) =>
                {
                    let count = self.constant(32, constant.trailing_zeros().into());
                    product = Some(self.alu(AluOp::Ishl, &[shifted, count]));
                    continue;
                }
                (AtomKind::Constant(constant), _) => self
                    .constant(ring.bits, if std::mem::take(&mut negative) { ring.negated(constant) } else { constant }),
            };
            let multiply = if ring.is_float { AluOp::Fmul } else { AluOp::Imul };
            product = Some(product.map_or(next, |product| self.alu(multiply, &[product, next])));
        }
        Signed { src: product.expect("a term has at least the factor 1"), negative }
    }
}
