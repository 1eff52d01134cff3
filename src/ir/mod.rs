//! NIR's structured SSA form.
//!
//! A [`Shader`] is a [`Module`] (variables, types and other tables) and its [`Function`]s. A function holds
//! dense tables of instructions, blocks, ifs and loops, named by small typed handles. There are no use lists:
//! a pass counts uses when it needs them, and redirects them in one sweep with [`Replacements`].

mod alu;
mod builder;
mod cfg;
mod changed;
mod close;
mod control;
mod copy;
mod edits;
mod effects;
mod function;
mod handle;
mod header;
mod indices;
mod instr;
mod intrinsic;
mod lanes;
mod module;
mod motion;
mod pointers;
mod replace;
mod resources;
mod sift;
mod splice;
mod ssa;
mod swizzle;
mod target;
mod types;
mod validate;
mod variable;

pub use alu::{AluInfo, AluOp, AluProperties, AluType, BaseType};
pub use builder::Builder;
pub use cfg::Cfg;
pub use changed::Changed;
pub use close::close_loops;
pub use control::{
    Arm, Block, BlockData, BranchHint, Construct, Cursor, If, IfData, Jump, Link, Loop, LoopData, LoopHint, Region,
    Span, Visit,
};
pub use copy::Copier;
pub use edits::Edits;
pub use effects::Purity;
pub use function::{Function, Param};
pub use handle::{Handle, Interner, SideTable, Table};
pub use header::{FloatMode, Header, Stage};
pub use indices::{Access, Indices, IndicesId};
pub use instr::{Deref, DerefKind, Flags, Instr, LanesId, Op, Shape, Src, Value, bit_mask, sign_extend};
pub use intrinsic::{Intrinsic, IntrinsicInfo, IntrinsicProperties};
pub use lanes::set_lanes;
pub use module::{FunctionId, Module, Name, Shader, Tex, TexId};
pub use motion::{Extracted, MotionError};
pub use replace::Replacements;
pub use sift::sift;
pub use ssa::{Slot, SsaBuilder, repair_ssa};
pub use swizzle::{MAX_LANES, Swizzle};
pub use target::{Cost, Price, Target};
pub use types::{Type, TypeKind, Types};
pub use validate::{Invalid, Site, validate};
pub use variable::{Modes, Var, Variable};

pub(crate) use handle::handle;
