//! The memory passes on random shaders that do little but access a few places, so that accesses often meet.

use crate::support::{assert_equivalent, optimized};
use fastrand::Rng;
use ruleopt::text;

const DECLARATIONS: &str = "shader: MESA_SHADER_COMPUTE
workgroup_size: 4, 1, 1
decl_var ssbo INTERP_MODE_NONE none Grid left (~0, 0, 0)
decl_var ssbo INTERP_MODE_NONE none Grid right (~0, 0, 1)
decl_var ssbo INTERP_MODE_NONE restrict Log log (~0, 0, 2)
decl_var shared INTERP_MODE_NONE none uvec2[2][2] tile
decl_function main () (entrypoint)
impl main {
decl_var  INTERP_MODE_NONE none uvec2[2][2] first = null
decl_var  INTERP_MODE_NONE none uvec2[2][2] second = null
decl_var  INTERP_MODE_NONE none uint trips
32 %zero = load_const (0x00000000)
32 %one = load_const (0x00000001)
32 %first = deref_var &first (function_temp uvec2[2][2])
32 %second = deref_var &second (function_temp uvec2[2][2])
32 %trips = deref_var &trips (function_temp uint)
32 %tile = deref_var &tile (shared uvec2[2][2])
32 %left_block = deref_var &left (ssbo Grid)
32 %left = deref_struct &%left_block->cells (ssbo uvec2[2][2])
32 %right_block = deref_var &right (ssbo Grid)
32 %right = deref_struct &%right_block->cells (ssbo uvec2[2][2])
32 %log_block = deref_var &log (ssbo Log)
32 %log = deref_struct &%log_block->words (ssbo uint[])
32x3 %id = @load_workgroup_id
32 %x = mov %id.x
32 %y = mov %id.y
@store_deref (%trips, %zero) (wrmask=x, access=none)
";
const ARRAYS: [(&str, &str); 5] =
    [("first", "function_temp"), ("second", "function_temp"), ("tile", "shared"), ("left", "ssbo"), ("right", "ssbo")];
/// The type after each number of indices.
const TYPES: [&str; 4] = ["uvec2[2][2]", "uvec2[2]", "uvec2", "uint"];

struct Writer {
    rng: Rng,
    text: String,
    count: usize,
    arrays: Vec<(&'static str, &'static str)>,
    /// One index in this many is a run-time one.
    dynamic_odds: u32,
    /// The scalars in scope, and those among them that are 0 or 1.
    scalars: Vec<String>,
    indices: Vec<String>,
}

impl Writer {
    fn define(&mut self, shape: &str, instruction: &str) -> String {
        self.count += 1;
        self.text += &format!("{shape} %v{} = {instruction}\n", self.count);
        format!("%v{}", self.count)
    }

    fn scalar(&mut self) -> String {
        let recent = &self.scalars[self.scalars.len().saturating_sub(6)..];
        self.rng.choice(recent).unwrap().clone()
    }

    fn index(&mut self) -> String {
        if self.rng.u32(..self.dynamic_odds) > 0 {
            return self.rng.u8(..2).to_string();
        }
        if self.indices.is_empty() || self.rng.u8(..4) == 0 {
            let scalar = self.scalar();
            let index = self.define("32", &format!("iand {scalar}, %one"));
            self.indices.push(index);
        }
        self.rng.choice(&self.indices).unwrap().clone()
    }

    fn path(&mut self, (name, mode): (&str, &str), indices: &[String]) -> String {
        indices.iter().zip(&TYPES[1..]).fold(format!("%{name}"), |parent, (index, ty)| {
            self.define("32", &format!("deref_array &(*{parent})[{index}] ({mode} {ty})"))
        })
    }

    fn array(&mut self) -> (&'static str, &'static str) {
        *self.rng.choice(&self.arrays).unwrap()
    }

    /// A pointer with an index, or a wildcard, for each level.
    fn pointer(&mut self, wildcards: &[bool]) -> String {
        let indices: Vec<String> = wildcards.iter().map(|&all| if all { "*".into() } else { self.index() }).collect();
        let array = self.array();
        self.path(array, &indices)
    }

    fn load(&mut self) {
        let is_lane = self.rng.bool();
        let pointer = self.pointer(&[false; 3][..2 + usize::from(is_lane)]);
        let mut value =
            self.define(if is_lane { "32" } else { "32x2" }, &format!("@load_deref ({pointer}) (access=none)"));
        if !is_lane {
            let forms = [format!("mov {value}.x"), format!("mov {value}.y"), format!("isub {value}.x, {value}.y")];
            let form = self.rng.choice(forms).unwrap();
            value = self.define("32", &form);
        }
        let entry = self.define("32", &format!("deref_array &(*%log)[{}] (ssbo uint)", self.count));
        self.store_to(&entry, &value, "x");
        self.scalars.push(value);
    }

    fn store_to(&mut self, pointer: &str, value: &str, mask: &str) {
        self.text += &format!("@store_deref ({pointer}, {value}) (wrmask={mask}, access=none)\n");
    }

    fn store(&mut self) {
        let (old, fresh) = (self.scalar(), self.define("32", &format!("load_const ({:#010x})", self.count)));
        let mask = self.rng.choice(["x", "y", "xy", "lane", "lane"]).unwrap();
        if mask == "lane" {
            let (pointer, value) = (self.pointer(&[false; 3]), if self.rng.bool() { old } else { fresh });
            self.store_to(&pointer, &value, "x");
        } else {
            let (pointer, value) = (self.pointer(&[false; 2]), self.define("32x2", &format!("vec2 {old}, {fresh}")));
            self.store_to(&pointer, &value, mask);
        }
    }

    /// Between two arrays that cannot be one, as the result of an overlapping copy is undefined.
    fn copy(&mut self) {
        let (target, source) = (self.array(), self.array());
        if target.0 == source.0 || (target.1, source.1) == ("ssbo", "ssbo") {
            return;
        }
        let wildcards: Vec<bool> = (0..self.rng.usize(..3)).map(|_| self.rng.bool()).collect();
        if self.rng.bool() {
            let [to, from] = [target, source].map(|array| {
                let indices: Vec<String> =
                    wildcards.iter().map(|&all| if all { "*".into() } else { self.index() }).collect();
                self.path(array, &indices)
            });
            return self.text += &format!("@copy_deref ({to}, {from}) (dst_access=none, src_access=none)\n");
        }
        for element in 0..4 {
            let [to, from] =
                [target, source].map(|array| self.path(array, &[element / 2, element % 2].map(|i: u8| i.to_string())));
            let value = self.define("32x2", &format!("@load_deref ({from}) (access=none)"));
            self.store_to(&to, &value, "xy");
        }
    }

    fn open_if(&mut self) {
        let (a, b) = (self.scalar(), self.scalar());
        let condition = self.define("1", &format!("ult {a}, {b}"));
        self.text += &format!("if {condition} {{\n");
    }

    fn statements(&mut self, depth: u32, in_loop: bool) {
        let scope = (self.scalars.len(), self.indices.len());
        for _ in 0..self.rng.u32(..14 >> depth) + 1 {
            match self.rng.u8(..if depth < 3 { 20 } else { 15 }) {
                0..5 => self.load(),
                5..12 => self.store(),
                12..14 => self.copy(),
                14 if depth == 0 => {
                    self.text += "@barrier (execution_scope=WORKGROUP, memory_scope=DEVICE, mem_semantics=ACQ|REL, mem_modes=ssbo|shared)\n";
                }
                15..19 => {
                    self.open_if();
                    self.statements(depth + 1, in_loop);
                    self.text += self.rng.choice(["break\n", "continue\n", "", ""]).filter(|_| in_loop).unwrap_or("");
                    self.text += "} else {\n";
                    self.statements(depth + 1, in_loop);
                    self.text += "}\n";
                }
                19 => {
                    self.text += "loop {\n";
                    let trips = self.define("32", "@load_deref (%trips) (access=none)");
                    let next = self.define("32", &format!("iadd {trips}, %one"));
                    self.store_to("%trips", &next, "x");
                    let limit = self.define("32", &format!("load_const ({:#010x})", 2 + self.count / 40));
                    let done = self.define("1", &format!("uge {trips}, {limit}"));
                    self.text += &format!("if {done} {{\nbreak\n}}\n");
                    self.scalars.push(next);
                    self.statements(depth + 1, true);
                    self.text += "}\n";
                }
                _ => {}
            }
        }
        self.scalars.truncate(scope.0);
        self.indices.truncate(scope.1);
    }
}

fn shader_text(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (count, dynamic_odds) = (rng.usize(1..=3), rng.choice([2, 5, 1000]).unwrap());
    let (arrays, scalars) = (rng.choose_multiple(ARRAYS, count), vec!["%x".into(), "%y".into()]);
    let mut writer =
        Writer { rng, text: DECLARATIONS.into(), count: 0, arrays, dynamic_odds, scalars, indices: Vec::new() };
    writer.statements(0, false);
    (0..4).for_each(|_| writer.load());
    writer.text + "}\n"
}

#[test]
fn memory_passes_keep_behaviour_in_any_order() {
    let passes =
        ["vars_to_ssa", "copy_prop_vars", "dead_writes", "combine_stores", "widen_loads", "select_elements", "dce"];
    for seed in 0..200 {
        let (before, mut rng) = (text::read(&shader_text(seed)).unwrap(), Rng::with_seed(seed));
        let pipeline: Vec<&str> = (0..6).map(|_| rng.choice(passes).unwrap()).collect();
        let pipeline = pipeline.join("; ");
        assert_equivalent(&before, &optimized(&before, &pipeline), &format!("seed {seed}, {pipeline}"));
    }
}
