//! Variables, and the kinds of memory that they live in.

use super::{Access, Name, Type, handle};

handle! {
    /// A variable, global or local.
    pub Var
}

bitflags::bitflags! {
    /// A set of kinds of memory. In lower case, the names are those of NIR text.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Modes: u32 {
        const SYSTEM = 1;
        const UNIFORM = 1 << 1;
        const SHADER_IN = 1 << 2;
        const SHADER_OUT = 1 << 3;
        const IMAGE = 1 << 4;
        const SHADER_CALL_DATA = 1 << 5;
        const RAY_HIT_ATTRIB = 1 << 6;
        const UBO = 1 << 7;
        const PUSH_CONST = 1 << 8;
        const SSBO = 1 << 9;
        const CONSTANT = 1 << 10;
        const TASK_PAYLOAD = 1 << 11;
        const NODE_PAYLOAD = 1 << 12;
        const NODE_PAYLOAD_IN = 1 << 13;
        const PIXEL_LOCAL_IN = 1 << 14;
        const PIXEL_LOCAL_OUT = 1 << 15;
        const PIXEL_LOCAL = 1 << 16;
        const RESOURCE_HEAP = 1 << 17;
        const SAMPLER_HEAP = 1 << 18;
        const SHADER_TEMP = 1 << 19;
        const FUNCTION_TEMP = 1 << 20;
        const SHARED = 1 << 21;
        const GLOBAL = 1 << 22;
    }
}

impl Modes {
    /// Memory that nothing writes while the shader runs. A system value can change, as `demote` shows.
    pub const READ_ONLY: Self =
        Self::UNIFORM.union(Self::SHADER_IN).union(Self::UBO).union(Self::PUSH_CONST).union(Self::CONSTANT);
    /// Memory that one invocation has to itself, and that nobody sees afterwards.
    pub const PRIVATE: Self = Self::SHADER_TEMP.union(Self::FUNCTION_TEMP);
    /// Memory that the application can bind, or point to, in more than one way at once.
    pub const BUFFERS: Self = Self::SSBO.union(Self::GLOBAL);

    /// These modes, and those whose memory may be the same.
    #[inline]
    pub fn with_aliases(self) -> Self {
        if self.intersects(Self::BUFFERS) { self | Self::BUFFERS } else { self }
    }
}

/// A `decl_var` line. The parts that no pass reads are kept as text.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// As printed, with any `#N` that sets it apart.
    pub name: Box<str>,
    pub ty: Type,
    pub mode: Modes,
    pub access: Access,
    /// The text between `decl_var ` and the type.
    pub qualifiers: Name,
    /// The text inside the parentheses after the name, such as `~0, 0, 2`.
    pub location: Option<Box<str>>,
    pub compact: bool,
    /// The text after ` = `. Its floats are rounded to six decimals, so they must never be folded.
    pub initializer: Option<Box<str>>,
    /// False for an input or output that only derefs name, so that its qualifiers are unknown. Mesa prints one
    /// declaration for each location, and so leaves out such things as the first source of dual-source blending.
    pub is_listed: bool,
}
