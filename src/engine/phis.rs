//! The [views](PhiView) in which a rule sees a phi of the block that a walk has reached.

use super::survey::Survey;
use crate::ir::{Arm, Construct, LanesId, Link, Op, Value};
use crate::lang::PhiView;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::hash::BuildHasher;

/// Most functions have no more, so their table need not grow.
const USUAL_PHIS: usize = 28;

/// A phi's source, for comparing: equal constants are one thing, and so is each phi's own result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Incoming {
    Value(Value),
    Constant(u64),
    Lanes(LanesId),
    Undef,
    Itself,
}

impl Survey<'_> {
    pub fn phi_operands(&self, phi: Value, view: PhiView) -> Option<SmallVec<Value, 3>> {
        // The views hold for a phi as a whole, at its own place.
        if self.homes[phi].is_some() {
            return None;
        }
        Some(match (view, self.func[self.block].prev()) {
            (PhiView::Common { or_self, or_undef }, _) => SmallVec::from([self.common_source(phi, or_self, or_undef)?]),
            (PhiView::Twin, _) => SmallVec::from([self.twin(phi)?]),
            (PhiView::Gate, Link::Construct(Construct::If(branch))) => {
                let arm = |arm| self.func.phi_source(phi, self.func[branch].arm(arm).last);
                SmallVec::from([self.func[branch].condition, arm(Arm::Then)?, arm(Arm::Else)?])
            }
            (PhiView::Gate, _) => return None,
        })
    }

    /// Lets later phis of the block find this one as their twin.
    pub fn note_phi(&mut self, phi: Value) {
        if self.func[self.block].phis.len() > 1 {
            self.phis.reserve(if self.phis.is_empty() { USUAL_PHIS } else { 0 });
            self.phis.insert(self.phi_hash(phi), phi);
        }
    }

    #[inline(always)]
    fn incoming(&self, phi: Value, source: Value) -> Incoming {
        match self.func[source].op {
            Op::Const(pattern) => Incoming::Constant(pattern),
            Op::ConstLanes(lanes) => Incoming::Lanes(lanes),
            Op::Undef => Incoming::Undef,
            _ if source == phi => Incoming::Itself,
            _ => Incoming::Value(source),
        }
    }

    fn phi_hash(&self, phi: Value) -> u64 {
        let sources =
            self.func.srcs(phi).iter().map(|src| FxBuildHasher.hash_one((src.pred, self.incoming(phi, src.value))));
        sources.fold(FxBuildHasher.hash_one((self.block, self.func[phi].shape)), |sum, hash| {
            sum.wrapping_add(hash ^ hash >> 29)
        })
    }

    fn twin(&self, phi: Value) -> Option<Value> {
        let other = *(self.func[self.block].phis[0] != phi).then(|| self.phis.get(&self.phi_hash(phi)))??;
        let keys = |phi| {
            let keys = self.func.srcs(phi).iter().map(|src| (src.pred, self.incoming(phi, src.value)));
            let mut keys: SmallVec<_, 2> = keys.collect();
            keys.sort_unstable();
            keys
        };
        let is_beside = self.homes[other] == Some(self.block) && self.func[other].shape == self.func[phi].shape;
        (is_beside && keys(other) == keys(phi)).then_some(other)
    }

    #[inline]
    fn common_source(&self, phi: Value, or_self: bool, or_undef: bool) -> Option<Value> {
        let mut common = None;
        for src in self.func.srcs(phi) {
            match self.incoming(phi, src.value) {
                Incoming::Itself if or_self => {}
                Incoming::Undef if or_undef => {}
                incoming if common.get_or_insert((incoming, src.value)).0 != incoming => return None,
                _ => {}
            }
        }
        common.map(|(_, value)| value)
    }
}
