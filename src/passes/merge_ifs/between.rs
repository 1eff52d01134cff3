//! Finds new places for the phis and instructions between two ifs that are to merge.
//!
//! What does not depend on the first `if` can go before it. The rest stays, which is after the merged `if`, and each
//! arm that needs it gets a version of its own: a phi's source, or a copy.

use super::adjacent::{Pair, Reads, Use};
use crate::ir::{Arm, Construct, Cost, Function, Op, Purity, SideTable, Value};
use crate::passes::Context;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

#[derive(Clone, Copy, Default)]
struct Fate {
    /// It can run before the first `if`.
    can_lead: bool,
    /// Which arms of the first `if` come to need it.
    needed: [bool; 2],
    /// How many of its uses will read it no longer.
    lost_uses: u32,
}

pub struct Between(IndexMap<Value, Fate, FxBuildHasher>);

/// What stands for the values between the ifs in one arm.
#[derive(Default)]
pub struct Versions(FxHashMap<Value, Value>);

impl Versions {
    pub fn of(&self, value: Value) -> Value {
        self.0.get(&value).copied().unwrap_or(value)
    }

    pub fn redirect(&self, func: &mut Function, place: Use, uses: &mut SideTable<Value, u32>) {
        let old = place.value(func);
        if let Some(&new) = self.0.get(&old) {
            place.set(func, new);
            uses[old] = uses[old].saturating_sub(1);
            uses[new] += 1;
        }
    }
}

impl Between {
    /// `None` if something cannot move, or the merge would make the code dearer. `uses` bears on the cost alone.
    pub fn sort(
        func: &Function,
        cx: &Context,
        pair: &Pair,
        arms: &[Reads; 2],
        uses: &SideTable<Value, u32>,
    ) -> Option<Self> {
        let mut fates: IndexMap<_, _, _> = func[pair.seam].phis.iter().map(|&phi| (phi, Fate::default())).collect();
        for &value in &func[pair.seam].instrs {
            if func.purity(cx.module, value) != Purity::Pure {
                return None;
            }
            let leads = |value: Value| fates.get(&value).is_none_or(|fate: &Fate| fate.can_lead);
            let can_lead = func.can_speculate(cx.module, value) && func.srcs(value).iter().all(|src| leads(src.value));
            fates.insert(value, Fate { can_lead, ..Fate::default() });
        }
        let mut between = Self(fates);
        for target in Arm::BOTH {
            for place in &arms[target as usize].uses {
                between.lose_use(place.value(func), pair.leading_to(target));
            }
        }
        between.lose_use(func[pair.second].condition, pair.undecided().into_iter());
        let (saved, added) = between.weigh(func, cx, uses);
        let phi_cost = |&phi: &Value| cx.target.cost(Op::Phi, func[phi].shape);
        let is_gain = if pair.undecided().is_some() {
            let join = &func[func[pair.second].after()].phis;
            added + join.iter().map(phi_cost).sum::<Cost>() <= saved
        } else {
            added <= saved + cx.target.construct_cost(Construct::If(pair.second))
        };
        is_gain.then_some(between)
    }

    fn lose_use(&mut self, value: Value, needed_in: impl Iterator<Item = Arm>) {
        if let Some(fate) = self.0.get_mut(&value) {
            fate.lost_uses += 1;
            needed_in.for_each(|arm| fate.needed[arm as usize] = true);
        }
    }

    /// Passes needs on from users to their sources. Gives the cost of what falls dead, and that of the copies.
    fn weigh(&mut self, func: &Function, cx: &Context, uses: &SideTable<Value, u32>) -> (Cost, Cost) {
        let (mut saved, mut added) = (0, 0);
        for index in (0..self.0.len()).rev() {
            let Some((&value, &fate)) = self.0.get_index(index) else { continue };
            let price = cx.target.cost(func[value].op, func[value].shape);
            let is_dead = fate.lost_uses >= uses[value] && !fate.leads();
            saved += if is_dead { price } else { 0 };
            if func[value].op == Op::Phi {
                continue;
            }
            added += if fate.can_lead { 0 } else { price * fate.needed.iter().filter(|&&it| it).count() as Cost };
            for src in func.srcs(value) {
                if let Some(source) = self.0.get_mut(&src.value) {
                    source.lost_uses += u32::from(is_dead);
                    source.needed = [0, 1].map(|arm| source.needed[arm] || fate.needed[arm]);
                }
            }
        }
        (saved, added)
    }

    /// Whether anything will stand after the merged `if`, and so no longer before the jumps in it.
    pub fn leaves_values_behind(&self) -> bool {
        self.0.values().any(|fate| !fate.leads())
    }

    /// Moves and copies the instructions, and gives each arm's versions.
    pub fn distribute(&self, func: &mut Function, pair: &Pair, uses: &mut SideTable<Value, u32>) -> [Versions; 2] {
        let mut versions = [Versions::default(), Versions::default()];
        let before = func[pair.first].before();
        func[pair.seam].instrs.retain(|value| !self.0[value].leads());
        for (&value, fate) in &self.0 {
            if fate.leads() {
                func[before].instrs.push(value);
                continue;
            }
            for arm in Arm::BOTH.into_iter().filter(|&arm| fate.needed[arm as usize]) {
                let (end, versions) = (func[pair.first].arm(arm).last, &mut versions[arm as usize]);
                let version = func.phi_source(value, end).unwrap_or_else(|| {
                    let copy = func.duplicate(value);
                    for src in func.srcs_mut(copy) {
                        src.value = versions.of(src.value);
                        uses[src.value] += 1;
                    }
                    func[end].instrs.push(copy);
                    copy
                });
                versions.0.insert(value, version);
            }
        }
        self.drop_dead(func, pair, uses);
        versions
    }

    /// Takes what has fallen dead off the use counts, so that it does not hold up the next merge.
    fn drop_dead(&self, func: &Function, pair: &Pair, uses: &mut SideTable<Value, u32>) {
        for &phi in func[pair.seam].phis.iter().filter(|phi| self.0[*phi].lost_uses >= uses[**phi]).collect::<Vec<_>>()
        {
            func.srcs(phi).iter().for_each(|src| uses[src.value] = uses[src.value].saturating_sub(1));
        }
    }
}

impl Fate {
    fn leads(self) -> bool {
        self.can_lead && self.needed != [false; 2]
    }
}
