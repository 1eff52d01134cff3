//! Seeded random shaders for property tests and benchmarks. Each is valid, and each of its loops ends.

mod control;
mod effects;
mod values;

use crate::ir::{Block, Builder, Function, FunctionId, Module, Param, Shader, Shape, Stage, Value, Var};
use crate::text;
use control::Open;
use fastrand::Rng;
use values::{Kind, Pool};

/// How a generated shader is laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outline {
    /// Ifs, loops and calls, nested a few deep.
    #[default]
    Mixed,
    /// One block.
    Long,
    /// A row of small ifs and loops, across which many values stay live.
    Wide,
    /// Ifs and loops nested this deep, again and again.
    Deep(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    /// About how many instructions to make.
    pub instructions: usize,
    pub outline: Outline,
}

impl Default for Recipe {
    fn default() -> Self {
        Self { instructions: 200, outline: Outline::Mixed }
    }
}

const COMPUTE: &str = "shader: MESA_SHADER_COMPUTE
workgroup_size: 8, 1, 1
decl_var shared INTERP_MODE_NONE none uint[8] tile
decl_var shared INTERP_MODE_NONE none vec4 total
";

const FRAGMENT: &str = "shader: MESA_SHADER_FRAGMENT
decl_var uniform INTERP_MODE_NONE restrict sampler2D picture (~0, 0, 3)
decl_var shader_in INTERP_MODE_NONE none vec4 shade (VARYING_SLOT_VAR0.xyzw, 0, 0)
decl_var shader_in INTERP_MODE_FLAT none uvec2 tag (VARYING_SLOT_VAR1.xy, 0, 0)
decl_var shader_out INTERP_MODE_NONE none vec4 color (FRAG_RESULT_DATA0.xyzw, 0, 0)
";

/// The first two buffers may be one.
const COMMON: &str = "decl_var push_const INTERP_MODE_NONE none Settings settings
decl_var ssbo INTERP_MODE_NONE none Words left (~0, 0, 0)
decl_var ssbo INTERP_MODE_NONE none Words right (~0, 0, 1)
decl_var ssbo INTERP_MODE_NONE restrict Results results (~0, 0, 2)
decl_function main () (entrypoint)

impl main {
    decl_var  INTERP_MODE_NONE none uint count
    decl_var  INTERP_MODE_NONE none float weight
    decl_var  INTERP_MODE_NONE none vec4 point
    decl_var  INTERP_MODE_NONE none uint[4] table
    decl_var  INTERP_MODE_NONE none Pair[2] pairs
    block b0:
}
";

/// Helpers stay small and few, so that inlining them cannot multiply the size of a shader.
const MAX_HELPERS: usize = 2;
const HELPER_INSTRUCTIONS: usize = 25;

/// The shader for a seed, made in time linear in its size.
pub fn generate(seed: u64, recipe: &Recipe) -> Shader {
    let mut rng = Rng::with_seed(seed);
    let header = if rng.bool() { COMPUTE } else { FRAGMENT };
    let mut shader = text::read(&format!("{header}{COMMON}")).expect("the declarations are valid");
    let main = shader.entry_point().expect("the declarations have an entry point");
    let mut helpers = Vec::new();
    for index in 0..if recipe.outline == Outline::Mixed { rng.usize(..=MAX_HELPERS) } else { 0 } {
        let mut func = Function::new(&format!("helper{index}"));
        func.params = vec![Param { shape: Shape::scalar(32), name: None }; 3];
        let recipe = Recipe { instructions: HELPER_INSTRUCTIONS, ..*recipe };
        Generator::new(&mut rng, &mut shader.module, &mut func, &helpers, recipe).helper_body();
        helpers.push(shader.functions.push(func));
    }
    Generator::new(&mut rng, &mut shader.module, &mut shader.functions[main], &helpers, *recipe).main_body();
    shader
}

/// Fills one function.
struct Generator<'a> {
    rng: &'a mut Rng,
    module: &'a mut Module,
    func: &'a mut Function,
    /// The functions that this one may call. Each takes a pointer to a `uint`, a `uint` and a `float`.
    helpers: &'a [FunctionId],
    recipe: Recipe,
    stage: Stage,
    /// Where the next instruction goes.
    block: Block,
    /// The values that dominate that place.
    pool: Pool,
    /// The ifs and loops around it, outermost first.
    open: Vec<Open>,
    /// The positions of the loops in `open`.
    loops: Vec<usize>,
    /// A helper's pointer parameter.
    pointer: Option<Value>,
    results_written: i32,
}

impl<'a> Generator<'a> {
    fn new(
        rng: &'a mut Rng,
        module: &'a mut Module,
        func: &'a mut Function,
        helpers: &'a [FunctionId],
        recipe: Recipe,
    ) -> Self {
        let (stage, block, pool) = (module.stage(), func.entry(), Pool::default());
        let (open, loops) = (Vec::new(), Vec::new());
        Self { rng, module, func, helpers, recipe, stage, block, pool, open, loops, pointer: None, results_written: 0 }
    }

    fn main_body(&mut self) {
        self.read_inputs();
        self.initialize_locals();
        self.statements();
        Kind::ALL.into_iter().for_each(|kind| self.observe(kind));
    }

    fn helper_body(&mut self) {
        self.read_parameters();
        self.statements();
        self.observe(Kind::Int(32));
    }

    fn statements(&mut self) {
        let end = self.func.value_count() + self.recipe.instructions;
        let mut descending = true;
        while self.func.value_count() < end {
            let depth = self.open.len();
            let (opens, closes) = match self.recipe.outline {
                Outline::Mixed => (if depth < 4 { 14 } else { 0 }, 22),
                Outline::Long => (0, 0),
                Outline::Wide => (if depth == 0 { 50 } else { 0 }, 50),
                Outline::Deep(limit) => {
                    descending = depth < limit && (descending || depth == 0);
                    if descending { (50, 0) } else { (0, 50) }
                }
            };
            if self.chance(opens) {
                self.open_construct();
            } else if depth > 0 && self.chance(closes) {
                self.close_region();
            } else if self.chance(60) {
                self.compute();
            } else {
                self.effect();
            }
        }
        while !self.open.is_empty() {
            self.close_region();
        }
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn choose<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn builder(&mut self) -> Builder<'_> {
        Builder::at_end(self.func, self.block)
    }

    fn variable(&self, name: &str) -> Var {
        let named = self.module.variables.iter().find(|(_, variable)| &*variable.name == name);
        named.expect("only declared variables are used").0
    }
}
