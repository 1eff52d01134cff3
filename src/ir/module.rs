//! A shader, and the tables that its functions share.

use super::{
    BaseType, FloatMode, Function, Header, Indices, IndicesId, Interner, Stage, Table, Types, Var, Variable, handle,
};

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
    pub header: Header,
    /// The variables declared outside functions, in order.
    pub globals: Vec<Var>,
    pub variables: Table<Var, Variable>,
    pub types: Types,
    pub names: Interner<Name, Box<str>>,
    pub indices: Interner<IndicesId, Indices>,
    pub textures: Interner<TexId, Tex>,
}

impl Module {
    /// The text after `key:` in the header.
    pub fn header_value(&self, key: &str) -> Option<&str> {
        self.header.value(key)
    }

    pub fn stage(&self) -> Stage {
        self.header.stage
    }

    /// The size of a workgroup, if the header fixes it.
    pub fn workgroup_size(&self) -> Option<[u32; 3]> {
        self.header.workgroup_size
    }

    pub fn float_mode(&self) -> FloatMode {
        self.header.float_mode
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
