//! Reads one shader, a line at a time. This file has what stands outside function bodies.

mod alu;
mod body;
mod constant;
mod continuing;
mod deref;
mod fragment;
mod instr;
mod intrinsic;
mod legacy;
mod names;
pub(super) mod scan;
mod signature;
mod variable;

use super::ReadError;
use crate::ir::{Function, FunctionId, Header, Modes, Op, Shader, SideTable, Type, Value, Var, Variable, validate};
use body::{Body, Offsets};
use rustc_hash::{FxHashMap, FxHashSet};
use scan::{Parsed, Scanner, fail, respaced};

/// The longest text of one shader. A million deeply indented instructions fit.
pub const MAX_SHADER_BYTES: usize = 256 << 20;

/// The most instructions and blocks in one shader: over ten times the largest known, and quick to refuse.
pub const MAX_INSTRUCTIONS: usize = 2_000_000;

/// The deepest nesting of ifs and loops. A large `switch` becomes a chain of ifs some hundreds deep.
pub const MAX_NESTING: usize = 10_000;

/// Reads and validates the text of one shader, or of a fragment of one.
pub fn read(text: &str) -> Result<Shader, ReadError> {
    let mut reader = Reader { text, ..Reader::default() };
    match reader.read() {
        Ok(()) => Ok(reader.shader),
        Err(fault) => Err(ReadError::at(text, fault.offset, fault.message)),
    }
}

/// A call, whose callee may be declared further down.
struct Call<'t> {
    caller: FunctionId,
    instr: Value,
    callee: &'t str,
}

#[derive(Default)]
struct Reader<'t> {
    text: &'t str,
    shader: Shader,
    header: Vec<Box<str>>,
    /// The instructions and blocks of the functions read so far.
    size: usize,
    /// Each variable in scope.
    variables: FxHashMap<&'t str, Var>,
    /// The latest function of each name, and how many share it.
    functions: FxHashMap<&'t str, (FunctionId, usize)>,
    calls: Vec<Call<'t>>,
    offsets: FxHashMap<FunctionId, Offsets>,
    /// Whether a deref has named each variable.
    mentioned: SideTable<Var, bool>,
    /// Whether the code is from a Mesa that printed no float flags.
    lacks_float_flags: bool,
    global_means_private: bool,
    register_widths: Option<FxHashMap<&'t str, u8>>,
    loops_with_continue: FxHashSet<usize>,
    // A dump repeats a few spellings many times over, so each is parsed once.
    pointees: FxHashMap<&'t str, (Modes, Type)>,
    declarations: FxHashMap<(&'t str, Modes), Variable>,
    intrinsics: FxHashMap<intrinsic::Spelling<'t>, Op>,
}

impl<'t> Reader<'t> {
    fn read(&mut self) -> Parsed<()> {
        if self.text.len() > MAX_SHADER_BYTES {
            return fail(0, format!("the shader is longer than the limit of {} MiB", MAX_SHADER_BYTES >> 20));
        }
        self.loops_with_continue = continuing::find_loops(self.text);
        let mut lines = scan::lines(self.text);
        let mut is_fragment = true;
        while let Some(mut line) = lines.next() {
            let start = line;
            if line.is_done() {
                continue;
            } else if line.eat_word("decl_var") {
                self.declare_variable(line, Modes::SHADER_TEMP)?;
            } else if line.eat_word("decl_function") || line.eat_word("decl_overload") {
                self.declare_function(line)?;
            } else if line.eat_word("impl") {
                let function = self.begin_function(line)?;
                Body::new(self, function, is_fragment).read_braced(start, &mut lines)?;
            } else if let Some(key) = header_key(line).filter(|_| self.shader.functions.is_empty()) {
                is_fragment &= key != "shader";
                self.header_line(key, line)?;
            } else if self.shader.bodies().next().is_none() {
                let function = self.function_named("main");
                Body::new(self, function, true).read_bare(std::iter::once(start).chain(&mut lines))?;
            } else {
                return start.expected("`decl_function` or `impl`");
            }
        }
        self.finish()
    }

    fn header_line(&mut self, key: &str, line: Scanner) -> Parsed<()> {
        if key == "shader" && !self.header.is_empty() {
            return fail(line.offset(), "a shader starts here, so the one before is cut short");
        }
        let tidy = match line.rest().split_once(':') {
            Some((_, value)) => format!("{}: {}", legacy::modernize_key(&respaced(key)), respaced(value)),
            None => respaced(key),
        };
        self.header.push(tidy.into());
        Ok(())
    }

    fn finish(&mut self) -> Parsed<()> {
        let functions = &mut self.shader.functions;
        if let Some((_, func)) = functions.iter().find(|(_, func)| func.is_entry_point() && !func.has_body) {
            return fail(self.text.len(), format!("the dump is cut short: `{}` has no `impl`", func.name));
        }
        let Some(entry) = self.shader.entry_point() else {
            let is_blank = self.header.is_empty() && self.shader.module.globals.is_empty();
            return fail(
                self.text.len(),
                if is_blank { "no NIR found" } else { "the dump is cut short: it has no code" },
            );
        };
        let is_alone = self.shader.bodies().count() == 1;
        let func = &mut self.shader.functions[entry];
        if !func.is_entry_point() && !func.is_exported() && (is_alone || &*func.name == "main") {
            func.attributes = format!("{} (entrypoint)", func.attributes).into();
        }
        if !self.header.iter().any(|line| line.starts_with("shader:")) {
            self.header.insert(0, "shader: MESA_SHADER_NONE".into());
        }
        self.shader.module.header = Header::new(std::mem::take(&mut self.header));
        self.link_calls()?;
        signature::infer_parameters(&mut self.shader);
        legacy::modernize_floats(&mut self.shader, self.lacks_float_flags);
        validate(&self.shader)
            .or_else(|invalid| fail(self.offsets[&invalid.function].of(invalid.site), invalid.problem))
    }

    fn link_calls(&mut self) -> Parsed<()> {
        for &Call { caller, instr, callee: name } in &self.calls {
            let offset = self.offsets[&caller].instrs[instr] as usize;
            self.shader.functions[caller][instr].op = match self.functions.get(name) {
                Some(&(callee, 1)) => Op::Call(callee),
                Some((_, count)) => {
                    let advice = "dump the shader after inlining, or build it with function names";
                    return fail(
                        offset,
                        format!("this call is ambiguous: {count} functions are called `{name}`; {advice}"),
                    );
                }
                None => return fail(offset, format!("`{name}` is not declared; is the dump cut short?")),
            };
        }
        Ok(())
    }

    fn add_function(&mut self, name: &'t str, func: Function) -> FunctionId {
        let function = self.shader.functions.push(func);
        let namesakes = self.functions.get(name).map_or(0, |&(_, count)| count);
        self.functions.insert(name, (function, namesakes + 1));
        function
    }

    /// The function that a body of this name belongs to, which need not have been declared.
    fn function_named(&mut self, name: &'t str) -> FunctionId {
        match self.functions.get(name) {
            Some(&(function, _)) if !self.shader.functions[function].has_body => function,
            _ => self.add_function(name, Function::new(&respaced(name))),
        }
    }

    fn begin_function(&mut self, mut line: Scanner<'t>) -> Parsed<FunctionId> {
        let name = line.function_name();
        let name = name.strip_suffix('{').map_or_else(|| line.expect("{").map(|()| name), Ok)?;
        line.finish()?;
        Ok(self.function_named(if name.is_empty() { "main" } else { name }))
    }
}

/// The key of a line such as `workgroup_size: 8, 8, 1`.
pub(super) fn header_key<'t>(mut line: Scanner<'t>) -> Option<&'t str> {
    let key = line.take_while(|byte| byte.is_ascii_alphanumeric() || b"_-. \t[]".contains(&byte)).trim_ascii_end();
    let is_label = key.split_ascii_whitespace().any(|word| word == "block");
    // Mesa prints this one, without a colon, for task and ray-tracing shaders.
    let is_stage = || key.split_ascii_whitespace().take(2).eq(["Unhandled", "stage"]);
    (key.starts_with(|c: char| c.is_ascii_alphabetic()) && !is_label && (line.eat(":") || is_stage())).then_some(key)
}
