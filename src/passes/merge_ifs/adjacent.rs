//! Merges an `if` into the one before it, where taking an arm of the first decides the second: they test one
//! condition, or the second tests a flag that the first sets. This is jump threading that copies no arm.
//!
//! If both arms decide it, the second `if` disappears. If one does, and leads to an empty arm, the second `if` moves
//! into the other, where it may meet the `if` that set the flag there.

use super::between::Between;
use crate::analysis::{Assumed, Lane, evaluate};
use crate::ir::{
    AluOp, Arm, Block, BranchHint, Cfg, Changed, Construct, Cursor, Function, If, Jump, Loop, Region, SideTable, Span,
    Src, Value, Visit, bit_mask, close_loops,
};
use crate::passes::Context;
use smallvec::SmallVec;

/// Each merge reads the arms that it moves, and nested merges read them again. They may read each instruction this
/// often on average.
const READS_PER_INSTRUCTION: usize = 24;
/// The most instructions between two ifs that are sorted into those that go before, within and after.
const MAX_BETWEEN: usize = 200;

pub fn merge_adjacent(func: &mut Function, cx: &mut Context) -> Changed {
    let (changed, blocked) = sweep(func, cx, &[]);
    if blocked.is_empty() {
        return changed;
    }
    cx.analyses.invalidate(changed);
    close_loops(func, &cx.cfg(func), &blocked);
    changed | Changed::Instructions | sweep(func, cx, &blocked).0
}

/// Merges all that it can, and lists the loops that would have to be among the `closed` for it to merge more.
fn sweep(func: &mut Function, cx: &mut Context, closed: &[Loop]) -> (Changed, Vec<Loop>) {
    let cfg = cx.cfg(func);
    let (mut changed, mut blocked, mut uses) = (Changed::No, Vec::new(), None);
    let mut is_closed = SideTable::default();
    closed.iter().for_each(|&repeat| is_closed[repeat] = true);
    let mut fuel = READS_PER_INSTRUCTION * (func.value_count() + cfg.order().len());
    let mut seams = Vec::new();
    for &block in cfg.order() {
        let innermost = cfg.innermost_loop(block);
        seams.push(block);
        while let Some(seam) = seams.pop() {
            let Some(pair) = Pair::at(func, cx, &cfg, seam) else { continue };
            let uses = uses.get_or_insert_with(|| func.use_counts());
            let Some(arms) = pair.read_arms(func, innermost, &mut fuel) else { continue };
            let Some(between) = Between::sort(func, cx, &pair, &arms, uses) else { continue };
            let breaks = arms.iter().any(|arm| arm.breaks) && between.leaves_values_behind();
            if let Some(repeat) = innermost.filter(|&repeat| breaks && !is_closed[repeat]) {
                blocked.push(repeat);
                continue;
            }
            changed = Changed::ControlFlow;
            seams.extend(pair.merge(func, &between, &arms, uses));
        }
    }
    (changed, blocked)
}

/// Two ifs with one block between them.
pub struct Pair {
    pub first: If,
    pub second: If,
    pub seam: Block,
    /// For each arm of the first, the arm of the second that follows it, if that is known.
    pub follows: [Option<Arm>; 2],
}

/// A place that reads a value.
#[derive(Clone, Copy)]
pub enum Use {
    Source(Value, usize),
    Condition(If),
}

/// What an arm of the second `if` reads, on its way out too.
#[derive(Default)]
pub struct Reads {
    pub uses: Vec<Use>,
    /// Whether it can leave the loop around it.
    breaks: bool,
}

impl Use {
    pub fn value(self, func: &Function) -> Value {
        match self {
            Self::Source(user, index) => func.arg(user, index),
            Self::Condition(branch) => func[branch].condition,
        }
    }

    pub fn set(self, func: &mut Function, value: Value) {
        match self {
            Self::Source(user, index) => func.srcs_mut(user)[index].value = value,
            Self::Condition(branch) => func[branch].condition = value,
        }
    }
}

impl Pair {
    fn at(func: &Function, cx: &Context, cfg: &Cfg, seam: Block) -> Option<Self> {
        let (first, second) = (func.if_before(seam)?, func.if_after(seam)?);
        let is_dead_end = |end: Block| func[end].jump.is_some() || cfg.contains(end) && !cfg.is_reachable(end);
        if Arm::BOTH.iter().any(|&arm| is_dead_end(func[first].arm(arm).last))
            || func[seam].instrs.len() > MAX_BETWEEN
            || [first, second].iter().any(|&branch| func[branch].hint == BranchHint::DivergentAlwaysTaken)
        {
            return None;
        }
        let (mut test, mut is_negated) = (func[first].condition, false);
        if func[test].alu() == Some(AluOp::Inot) && func[func.arg(test, 0)].shape.lanes == 1 {
            (test, is_negated) = (func.arg(test, 0), true);
        }
        let boolean = |truth: bool| Assumed::Is(Some(u64::from(truth) * bit_mask(func[test].shape.bits)));
        let follows = Arm::BOTH.map(|arm| {
            let (end, holds) = (func[first].arm(arm).last, (arm == Arm::Then) != is_negated);
            let assume = |lane: Lane| match func.srcs(lane.value) {
                _ if lane.value == test => boolean(holds),
                _ if are_opposite(func, lane.value, test) => boolean(!holds),
                [Src { pred: Some(_), .. }, _] => {
                    func.phi_source(lane.value, end).map_or(Assumed::Nothing, Assumed::Like)
                }
                _ => Assumed::Nothing,
            };
            let truth = evaluate(func, cx.module.float_mode(), Lane::first(func[second].condition), assume);
            truth.map(|truth| Arm::taken_when(truth != 0))
        });
        let fits = match follows {
            [Some(a), Some(b)] => a != b,
            [Some(skipped), None] | [None, Some(skipped)] => {
                func.only_block(second, skipped).is_some_and(|block| func[block].is_empty())
            }
            [None, None] => false,
        };
        fits.then_some(Self { first, second, seam, follows })
    }

    /// The arm of the first `if` that does not decide the second.
    pub fn undecided(&self) -> Option<Arm> {
        Arm::BOTH.into_iter().find(|&arm| self.follows[arm as usize].is_none())
    }

    /// The arms of the first `if` from which an arm of the second can be reached.
    pub fn leading_to(&self, target: Arm) -> impl Iterator<Item = Arm> {
        Arm::BOTH.into_iter().filter(move |&arm| self.follows[arm as usize].is_none_or(|next| next == target))
    }

    fn read_arms(&self, func: &Function, innermost: Option<Loop>, fuel: &mut usize) -> Option<[Reads; 2]> {
        *fuel = fuel.checked_sub(func[self.seam].values().count())?;
        let mut read = |arm| read_arm(func, func[self.second].arm(arm), func[self.second].after(), innermost, fuel);
        Some([read(Arm::Then)?, read(Arm::Else)?])
    }

    /// Gives the blocks where ifs may newly have met.
    fn merge(
        &self,
        func: &mut Function,
        between: &Between,
        arms: &[Reads; 2],
        uses: &mut SideTable<Value, u32>,
    ) -> SmallVec<Block, 2> {
        let Self { first, second, seam, .. } = *self;
        let old_ends = Arm::BOTH.map(|arm| func[first].arm(arm).last);
        let versions = between.distribute(func, self, uses);
        let join = func[second].after();
        let mut joins = std::mem::take(&mut func[join].phis);
        let mut seams = SmallVec::new();
        let mut adopt = |func: &mut Function, arm: Arm, host: Region, from: Arm| {
            arms[arm as usize].uses.iter().for_each(|&place| versions[from as usize].redirect(func, place, uses));
            let code = func.take_region(Region::Arm(second, arm));
            func.append(host, code)
        };
        if let Some(open) = self.undecided() {
            let (closed, end) = (old_ends[open.other() as usize], old_ends[open as usize]);
            let skipped = self.follows[open.other() as usize].unwrap_or(Arm::Else);
            let skip = func[second].arm(skipped).last;
            let skipping: Vec<_> = joins.iter().map(|&phi| func.phi_source(phi, skip).unwrap_or(phi)).collect();
            let inner = func.insert_if(Cursor::end_of(func, end), versions[open as usize].of(func[second].condition));
            func[inner].hint = func[second].hint;
            for arm in Arm::BOTH {
                adopt(func, arm, Region::Arm(inner, arm), open);
            }
            for (&phi, skipping) in joins.iter().zip(skipping) {
                let within = func.duplicate(phi);
                func[end].phis.push(within);
                let skipping = versions[open.other() as usize].of(skipping);
                func.set_srcs(phi, &[Src::from_pred(end, within), Src::from_pred(closed, skipping)]);
                uses[within] += 1;
                uses[skipping] += 1;
            }
            seams.push(func[inner].before());
        } else {
            for (arm, next) in Arm::BOTH.into_iter().zip(self.follows.into_iter().flatten()) {
                seams.push(adopt(func, next, Region::Arm(first, arm), arm));
            }
            if func[first].hint == BranchHint::None {
                func[first].hint = func[second].hint;
            }
            let new_ends = Arm::BOTH.map(|arm| func[first].arm(arm).last);
            for phi in func[seam].phis.clone() {
                let edges = old_ends.into_iter().zip(new_ends).filter(|&(_, new)| func[new].jump.is_none());
                let srcs: Vec<_> =
                    edges.filter_map(|(old, new)| Some(Src::from_pred(new, func.phi_source(phi, old)?))).collect();
                func.set_srcs(phi, &srcs);
            }
        }
        func[seam].phis.append(&mut joins);
        func.remove(Construct::If(second));
        seams
    }
}

/// Whether two comparisons of the same operands always disagree.
fn are_opposite(func: &Function, a: Value, b: Value) -> bool {
    use AluOp::{Feq, Fneu, Ieq, Ige, Ilt, Ine, Uge, Ult};
    let Some((x, y)) = func[a].alu().zip(func[b].alu()) else { return false };
    [(Ieq, Ine), (Ilt, Ige), (Ult, Uge), (Feq, Fneu)].iter().any(|&pair| pair == (x, y) || pair == (y, x))
        && func[a].shape == func[b].shape
        && func.srcs(a) == func.srcs(b)
}

fn read_arm(func: &Function, arm: Span, join: Block, innermost: Option<Loop>, fuel: &mut usize) -> Option<Reads> {
    let (mut reads, mut loop_depth) = (Reads::default(), 0);
    for visit in func.walk(arm) {
        let count = reads.uses.len();
        match visit {
            Visit::Enter(Construct::If(branch)) => reads.uses.push(Use::Condition(branch)),
            Visit::Enter(Construct::Loop(_)) => loop_depth += 1,
            Visit::Leave(Construct::Loop(_)) => loop_depth -= 1,
            Visit::Block(block) => {
                for user in func[block].values() {
                    reads.uses.extend((0..func.srcs(user).len()).map(|index| Use::Source(user, index)));
                }
                let target = match (func[block].jump, innermost.filter(|_| loop_depth == 0)) {
                    (Some(Jump::Break), Some(repeat)) => {
                        reads.breaks = true;
                        Some(func[repeat].after())
                    }
                    (Some(Jump::Continue), Some(repeat)) => Some(func[repeat].header()),
                    _ => (block == arm.last).then_some(join),
                };
                for &phi in target.iter().flat_map(|&target| &func[target].phis) {
                    *fuel = fuel.checked_sub(func.srcs(phi).len())?;
                    let index = func.srcs(phi).iter().position(|src| src.pred == Some(block));
                    reads.uses.extend(index.map(|index| Use::Source(phi, index)));
                }
            }
            Visit::Else(_) | Visit::Leave(_) => {}
        }
        *fuel = fuel.checked_sub(1 + reads.uses.len() - count)?;
    }
    Some(reads)
}
