//! The bit sizes at which Mesa applies an entry. Unlike a rule's, they do not depend on whether an integer fits:
//! Mesa cuts it to the size at hand.

use super::entry::{Kind, Node};
use crate::ir::{AluType, BaseType, Handle, Table};
use crate::lang::{BitSizes, Literal, SizeVar, free_sizes};
use rustc_hash::FxHashMap;

/// Gives each node of some sides of one entry its `size`, and says what each size can be. Roots have the same size.
pub fn infer<'n>(sides: impl IntoIterator<Item = &'n mut Node>) -> Table<SizeVar, BitSizes> {
    let mut sides: Vec<_> = sides.into_iter().collect();
    let mut classes = Classes::default();
    let root = classes.fresh(BitSizes::ANY);
    sides.iter_mut().for_each(|side| classes.visit(side, root));
    sides.iter_mut().for_each(|side| side.for_each(&mut |node| node.size = classes.find(node.size)));
    classes.allowed
}

#[derive(Default)]
struct Classes {
    parents: Table<SizeVar, SizeVar>,
    allowed: Table<SizeVar, BitSizes>,
    variables: FxHashMap<String, SizeVar>,
}

impl Classes {
    fn fresh(&mut self, allowed: BitSizes) -> SizeVar {
        self.parents.push(SizeVar::new(self.allowed.len()));
        self.allowed.push(allowed)
    }

    fn find(&self, mut size: SizeVar) -> SizeVar {
        while self.parents[size] != size {
            size = self.parents[size];
        }
        size
    }

    fn restrict(&mut self, size: SizeVar, allowed: BitSizes) {
        let size = self.find(size);
        self.allowed[size] = self.allowed[size].intersection(allowed);
    }

    fn visit(&mut self, node: &mut Node, size: SizeVar) {
        node.size = size;
        self.restrict(size, node.bits.map_or(BitSizes::ANY, BitSizes::only));
        let free = match &node.kind {
            Kind::Number(Literal::Int(_)) => return,
            Kind::Number(_) => return self.restrict(size, BaseType::Float.bit_sizes().iter().copied().collect()),
            Kind::Bool(_) => return self.restrict(size, BitSizes::only(1)),
            Kind::Variable { name, .. } => {
                let first = *self.variables.entry(name.clone()).or_insert(size);
                let (first, size) = (self.find(first), self.find(size));
                self.restrict(first, self.allowed[size]);
                return self.parents[size] = first;
            }
            Kind::Conversion(family) => {
                self.restrict(size, family.iter().filter_map(|op| op.info().result.bits).collect());
                self.fresh(BitSizes::ANY)
            }
            Kind::Op(op) => match op.info().result {
                AluType { bits: Some(bits), .. } => {
                    self.restrict(size, BitSizes::only(bits));
                    self.fresh(BitSizes::ANY)
                }
                AluType { base, .. } => {
                    self.restrict(size, free_sizes(*op, base));
                    size
                }
            },
        };
        let Some(op) = node.op() else { return };
        for (operand, source) in node.operands.iter_mut().zip(op.info().sources) {
            if source.bits.is_none() {
                self.restrict(free, free_sizes(op, source.base));
            }
            let size = source.bits.map_or(free, |bits| self.fresh(BitSizes::only(bits)));
            self.visit(operand, size);
        }
    }
}
