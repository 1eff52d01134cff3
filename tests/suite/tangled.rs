//! Small random programs that are nearly all control flow: flags, repeated tests, counted loops, jumps and dead code.
//! With so few variables, the patterns that the control-flow passes look for turn up in almost every one.

use fastrand::Rng;
use std::fmt::Write;

const NUMBERS: usize = 4;
const FLAGS: usize = 2;

pub fn program(seed: u64) -> String {
    let mut writer = Writer { rng: Rng::with_seed(seed), text: String::new(), values: 0, budget: 0, counters: 0 };
    writer.line("shader: MESA_SHADER_FRAGMENT");
    writer.line("decl_var shader_in INTERP_MODE_FLAT none ivec4 in (VARYING_SLOT_VAR0.xyzw, 0, 0)");
    writer.line("decl_var shader_out INTERP_MODE_NONE none int[4] out (FRAG_RESULT_DATA0.x, 0, 0)");
    writer.line("decl_function main () (entrypoint)\ndecl_function helper ()");
    writer.function("main", true);
    writer.function("helper", false);
    writer.text
}

struct Writer {
    rng: Rng,
    text: String,
    values: usize,
    budget: usize,
    counters: usize,
}

#[derive(Clone, Copy)]
struct Scope {
    depth: usize,
    in_loop: bool,
    may_continue: bool,
    may_call: bool,
}

impl Writer {
    fn line(&mut self, line: &str) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn value(&mut self, size: &str, definition: &str) -> String {
        self.values += 1;
        self.line(&format!("{size} %{} = {definition}", self.values));
        format!("%{}", self.values)
    }

    fn constant(&mut self, number: usize) -> String {
        self.value("32", &format!("load_const ({number:#010x})"))
    }

    fn load(&mut self, size: &str, name: &str, ty: &str) -> String {
        let place = self.value("32", &format!("deref_var &{name} (function_temp {ty})"));
        self.value(size, &format!("@load_deref ({place}) (access=none)"))
    }

    fn store(&mut self, name: &str, ty: &str, value: &str) {
        let place = self.value("32", &format!("deref_var &{name} (function_temp {ty})"));
        self.line(&format!("@store_deref ({place}, {value}) (wrmask=x, access=none)"));
    }

    fn function(&mut self, name: &str, is_main: bool) {
        self.line(&format!("impl {name} {{"));
        (0..NUMBERS).for_each(|index| self.line(&format!("decl_var  INTERP_MODE_NONE none int n{index}")));
        (0..FLAGS).for_each(|index| self.line(&format!("decl_var  INTERP_MODE_NONE none bool f{index}")));
        (0..4).for_each(|index| self.line(&format!("decl_var  INTERP_MODE_NONE none int i{index}")));
        for index in 0..NUMBERS {
            let input = self.input(index);
            self.store(&format!("n{index}"), "int", &input);
        }
        (0..FLAGS).for_each(|index| self.set_flag(index));
        for index in (0..4).filter(|_| is_main) {
            let (place, zero) = (self.output(index), self.constant(0));
            self.line(&format!("@store_deref ({place}, {zero}) (wrmask=x, access=none)"));
        }
        self.budget = self.rng.usize(4..if is_main { 30 } else { 12 });
        while self.budget > 0 {
            self.statement(Scope { depth: 0, in_loop: false, may_continue: false, may_call: is_main });
        }
        (0..self.rng.usize(1..4)).for_each(|_| self.emit());
        self.line("}");
    }

    fn input(&mut self, lane: usize) -> String {
        let place = self.value("32", "deref_var &in (shader_in ivec4)");
        let (all, mask) = (self.value("32x4", &format!("@load_deref ({place}) (access=none)")), self.constant(3));
        self.value("32", &format!("iand {all}.{}, {mask}", &"xyzw"[lane..=lane]))
    }

    fn output(&mut self, index: usize) -> String {
        let all = self.value("32", "deref_var &out (shader_out int[4])");
        self.value("32", &format!("deref_array &(*{all})[{index}] (shader_out int)"))
    }

    fn operand(&mut self) -> String {
        let (kind, index) = (self.rng.usize(..8), self.rng.usize(..4));
        match kind {
            0 | 1 => self.constant(index),
            2 => self.input(index),
            3 if self.counters > 0 => self.load("32", &format!("i{}", index % self.counters), "int"),
            _ => self.load("32", &format!("n{index}"), "int"),
        }
    }

    fn number(&mut self) -> String {
        let (a, op) = (self.operand(), self.rng.choice(["iadd", "iadd", "imul", "ixor", ""]).unwrap());
        if op.is_empty() {
            return a;
        }
        let b = self.operand();
        self.value("32", &format!("{op} {a}, {b}"))
    }

    fn condition(&mut self) -> String {
        let index = self.rng.usize(..FLAGS);
        let truth = match self.rng.usize(..20) {
            0 => self.truth(),
            1..12 => self.load("1", &format!("f{index}"), "bool"),
            _ => self.comparison(),
        };
        if self.rng.usize(..4) == 0 { self.value("1", &format!("inot {truth}")) } else { truth }
    }

    fn truth(&mut self) -> String {
        let truth = self.rng.bool();
        self.value("1", &format!("load_const ({truth})"))
    }

    fn comparison(&mut self) -> String {
        let (a, b, op) = (self.operand(), self.operand(), self.rng.choice(["ilt", "ige", "ieq", "ine"]).unwrap());
        self.value("1", &format!("{op} {a}, {b}"))
    }

    fn set_flag(&mut self, index: usize) {
        let value =
            if self.rng.usize(..3) < usize::from(self.budget > 0) * 2 { self.truth() } else { self.comparison() };
        self.store(&format!("f{index}"), "bool", &value);
    }

    /// Stores a number in an output, or mixes it in so that the order of such steps shows.
    fn emit(&mut self) {
        let (index, mut value) = (self.rng.usize(..2), self.number());
        let place = self.output(index);
        if self.rng.usize(..3) > 0 {
            let (old, factor) = (self.value("32", &format!("@load_deref ({place}) (access=none)")), self.constant(31));
            let scaled = self.value("32", &format!("imul {old}, {factor}"));
            value = self.value("32", &format!("iadd {scaled}, {value}"));
        }
        self.line(&format!("@store_deref ({place}, {value}) (wrmask=x, access=none)"));
    }

    fn statement(&mut self, scope: Scope) {
        self.budget = self.budget.saturating_sub(1);
        let (inner, index) = (Scope { depth: scope.depth + 1, ..scope }, self.rng.usize(..NUMBERS));
        match self.rng.usize(..if scope.depth < 5 && self.budget > 0 { 20 } else { 10 }) {
            0..4 => {
                let value = self.number();
                self.store(&format!("n{index}"), "int", &value);
            }
            4..7 => self.set_flag(index % FLAGS),
            7 if scope.may_call && index == 0 => self.line("call helper"),
            7..10 => self.emit(),
            10..13 if self.counters < 4 => self.repeat(Scope { in_loop: true, ..inner }),
            _ => self.branch(inner),
        }
    }

    fn branch(&mut self, scope: Scope) {
        let condition = self.condition();
        self.line(&format!("if {condition} {{"));
        self.arm(scope);
        self.line("} else {");
        self.arm(scope);
        self.line("}");
    }

    fn arm(&mut self, scope: Scope) {
        for _ in 0..self.rng.choice([0, 0, 1, 1, 2, 3]).unwrap() {
            self.statement(scope);
        }
        match self.rng.usize(..40) {
            0..7 if scope.in_loop => self.line("break"),
            7..9 if scope.may_continue => self.line("continue"),
            9 | 10 => self.line("return"),
            11 if self.rng.usize(..4) == 0 => self.line("@demote"),
            _ => {}
        }
    }

    /// A counted loop or one that runs once. The counter steps first, so that a `continue` cannot skip it.
    fn repeat(&mut self, scope: Scope) {
        let counter = format!("i{}", self.counters);
        let (zero, bound) = (self.constant(0), self.rng.usize(..5));
        let bound = if bound == 4 { self.input(0) } else { self.constant(bound) };
        self.store(&counter, "int", &zero);
        self.counters += 1;
        self.line("loop {");
        let count = self.load("32", &counter, "int");
        let is_counted = self.rng.usize(..4) > 0;
        if is_counted {
            let done = self.value("1", &format!("ige {count}, {bound}"));
            self.line(&format!("if {done} {{\nbreak\n}} else {{\n}}"));
        }
        let one = self.constant(1);
        let next = self.value("32", &format!("iadd {count}, {one}"));
        self.store(&counter, "int", &next);
        (0..self.rng.usize(1..5)).for_each(|_| self.statement(Scope { may_continue: is_counted, ..scope }));
        if !is_counted {
            let jump = if self.rng.usize(..8) == 0 { "return" } else { "break" };
            self.line(jump);
        }
        self.line("}");
        self.counters -= 1;
    }
}

/// A random order of the control-flow passes and the clean-ups between them.
pub fn pipeline(seed: u64) -> String {
    const STEPS: [&str; 15] = [
        "dead_cf",
        "flatten",
        "flatten(limit = 2)",
        "merge_ifs",
        "merge_ifs",
        "merge_arms",
        "simplify_loops",
        "unroll",
        "unroll(growth = 1000)",
        "gcm",
        "schedule",
        "inline",
        "lower_returns",
        "rewrite; dce",
        "rewrite; dce",
    ];
    let mut rng = Rng::with_seed(seed);
    let steps: Vec<_> = (0..rng.usize(1..9)).map(|_| STEPS[rng.usize(..STEPS.len())]).collect();
    let start = rng.choice(["", "vars_to_ssa; ", "vars_to_ssa; rewrite; dce; ", "vars_to_ssa; rewrite; dead_cf; "]);
    format!("{}{}", start.unwrap(), steps.join("; "))
}
