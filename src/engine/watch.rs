//! Lets tools see, and veto, what the drivers do.

use crate::ir::{AluOp, Block, Flags, Function, Value};
use crate::lang::RuleId;

/// Why a rule whose pattern matched was not applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    BitSize,
    /// A matched instruction has these flags, which deny a freedom that the rule needs.
    Flags(Flags),
    /// The shader flushes denormals or rounds toward zero, and the rule could then change a result.
    FloatMode,
    /// The clause at this position in the condition does not hold.
    Condition(u16),
    /// Two uses of one intrinsic differ in their indices or sizes.
    Indices,
    /// The right side would read as a float what the left only passes on, and that may be an integer.
    MayBeInteger,
    /// A computed constant has no value, as after a division by zero, or an opcode on constants cannot be folded.
    NoValue,
    /// The vectors' widths do not fit the right side.
    Lanes,
    /// The right side names a value that does not dominate the phi.
    NotAvailable,
    TargetLacks(AluOp),
    /// Other instructions need the matched ones too, so the code would get dearer.
    Shared,
    /// Another rule gained more.
    Outdone(RuleId),
}

/// Every method does nothing by default.
#[expect(unused_variables)]
pub trait RuleWatcher {
    /// Asked just before each application. Returning false skips it.
    fn allow(&mut self, rule: RuleId) -> bool {
        true
    }

    /// `at` is the instruction being matched, where there is one.
    fn missed(&mut self, rule: RuleId, at: Option<Value>, miss: Miss) {}

    /// A rule made the instruction `new` in place of `old`, or for it.
    fn built(&mut self, rule: RuleId, old: Option<Value>, new: Value) {}

    /// The users of `old` now read `new`: by a rule or, without one, by folding or value numbering.
    fn replaced(&mut self, rule: Option<RuleId>, old: Value, new: Value) {}

    /// A rule rewrote one of the operands of `user`.
    fn rewrote_operand(&mut self, rule: RuleId, user: Value) {}

    /// A rule matched at the instruction `at`, and goes into the first round of an e-graph.
    fn seeded(&mut self, rule: RuleId, at: Value) {}

    /// An application added this many nodes to an e-graph. Extraction may or may not take them.
    fn grew(&mut self, rule: RuleId, nodes: usize) {}

    /// Whether [`Self::egraph`] is to be called for a block.
    fn wants_egraph(&mut self, block: Block) -> bool {
        false
    }

    fn egraph(&mut self, func: &Function, block: Block, view: EGraphView) {}
}

pub struct Unwatched;

impl RuleWatcher for Unwatched {}

/// A saturated e-graph: the nodes of each class.
pub type EGraphView = Vec<Vec<ViewNode>>;

#[derive(Clone, Debug)]
pub struct ViewNode {
    /// An opcode, a constant or a swizzle; empty for a value from outside.
    pub label: String,
    /// The instruction that the node came from.
    pub value: Option<Value>,
    pub rule: Option<RuleId>,
    /// Positions in the view.
    pub children: Vec<usize>,
    pub is_extracted: bool,
}
