//! A shader, and the tables that its functions share.

use super::{BaseType, Function, Indices, IndicesId, Interner, Table, Types, Var, Variable, handle};

handle!(
    /// A function of a shader.
    pub FunctionId
);
handle!(
    /// A piece of text, interned in its module.
    pub Name
);
handle!(
    /// The settings of a texture instruction, interned in its module.
    pub TexId
);

#[derive(Clone, Debug, Default)]
pub struct Shader {
    pub module: Module,
    pub functions: Table<FunctionId, Function>,
}

impl Shader {
    /// The function marked as the entry point or, in text that marks none, the one called `main` or the first.
    pub fn entry_point(&self) -> Option<FunctionId> {
        let first = |wanted: fn(&Function) -> bool| self.bodies().find(|(_, func)| wanted(func)).map(|(id, _)| id);
        first(Function::is_entry_point).or_else(|| first(|func| &*func.name == "main")).or_else(|| first(|_| true))
    }

    /// How many instructions and phis there are.
    pub fn size(&self) -> usize {
        let blocks = self.bodies().flat_map(|(_, func)| func.blocks().map(|block| &func[block]));
        blocks.map(|block| block.phis.len() + block.instrs.len()).sum()
    }

    /// The functions that have a body.
    pub fn bodies(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        self.functions.iter().filter(|(_, func)| func.has_body)
    }
}

/// All of a shader but its code.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The lines before the first declaration, such as `shader: MESA_SHADER_VERTEX`.
    pub header: Vec<Box<str>>,
    /// The variables declared outside functions, in order.
    pub globals: Vec<Var>,
    pub variables: Table<Var, Variable>,
    pub types: Types,
    pub names: Interner<Name, Box<str>>,
    pub indices: Interner<IndicesId, Indices>,
    pub textures: Interner<TexId, Tex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEval,
    Geometry,
    Fragment,
    Compute,
    Other,
}

impl Module {
    /// The text after `key:` in the header.
    #[inline(always)]
    pub fn header_value(&self, key: &str) -> Option<&str> {
        self.header.iter().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
    }

    pub fn stage(&self) -> Stage {
        match self.header_value("shader") {
            Some("MESA_SHADER_VERTEX") => Stage::Vertex,
            Some("MESA_SHADER_TESS_CTRL") => Stage::TessControl,
            Some("MESA_SHADER_TESS_EVAL") => Stage::TessEval,
            Some("MESA_SHADER_GEOMETRY") => Stage::Geometry,
            Some("MESA_SHADER_FRAGMENT") => Stage::Fragment,
            Some("MESA_SHADER_COMPUTE") => Stage::Compute,
            _ => Stage::Other,
        }
    }

    /// The size of a workgroup, if the header fixes it.
    pub fn workgroup_size(&self) -> Option<[u32; 3]> {
        let mut sizes = self.header_value("workgroup_size")?.split(',').map(|size| size.trim().parse().ok());
        Some([sizes.next()??, sizes.next()??, sizes.next()??]).filter(|sizes| !sizes.contains(&0))
    }

    pub fn float_mode(&self) -> FloatMode {
        let text = self.header_value("float_controls_execution_mode").and_then(|text| text.strip_prefix("0x"));
        FloatMode(text.and_then(|hex| u32::from_str_radix(hex, 16).ok()).unwrap_or(0))
    }
}

/// A shader's denormal and rounding modes: the bits of Mesa 26.1's `float_controls_execution_mode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatMode(pub u32);

impl FloatMode {
    /// Each control has three neighbouring bits, for 16, 32 and 64-bit floats.
    #[inline]
    fn has(self, first_bit: u8, bits: u8) -> bool {
        bits >= 16 && self.0 >> (first_bit + bits / 32) & 1 == 1
    }

    pub fn preserves_denormals(self, bits: u8) -> bool {
        self.has(0, bits)
    }

    pub fn flushes_denormals(self, bits: u8) -> bool {
        self.has(3, bits)
    }

    pub fn rounds_to_zero(self, bits: u8) -> bool {
        self.has(9, bits)
    }
}

/// What a texture instruction does, apart from its sources.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tex {
    /// Such as `tex`, `txl` or `txf`.
    pub op: Box<str>,
    pub result: BaseType,
    /// What each source is, such as `coord` or `texture_deref`.
    pub roles: Box<[Box<str>]>,
    /// The text after the sources, such as `, 0 (sampler), 2D`.
    pub settings: Box<str>,
}

impl Tex {
    /// Whether the result is known not to depend on the other lanes of the quad.
    pub fn has_explicit_lod(&self) -> bool {
        match &*self.op {
            "tg4" => !self.settings.contains("implicit lod"),
            op => matches!(op, "txl" | "txd" | "txf" | "txf_ms" | "txs" | "query_levels" | "texture_samples"),
        }
    }
}
