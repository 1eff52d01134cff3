//! Texture instructions from before they printed their result type.

use crate::ir::{BaseType, Flags, Modes, Op, Shape, Src, Tex, Value};
use crate::text::read::body::Body;
use crate::text::read::instr::{MAX_TEXTURE_SOURCES, Sources};
use crate::text::read::scan::{Parsed, Scanner, respaced};

pub fn is_texture_op(name: &str) -> bool {
    name.starts_with("tx")
        || matches!(name, "tex" | "lod" | "tg4" | "query_levels" | "texture_samples" | "samples_identical")
}

impl<'t> Body<'_, 't> {
    /// Reads items such as `ssa_3 (coord), 0 (texture) tex[1] (sampler)`, whose commas came and went.
    pub fn untyped_texture(&mut self, op: &str, mut line: Scanner<'t>, shape: Shape) -> Parsed<Value> {
        let (mut srcs, mut roles, mut settings) = (Sources::new(), Vec::<Box<str>>::new(), String::new());
        while !line.is_done() && srcs.len() < MAX_TEXTURE_SOURCES {
            if line.is_at_operand() {
                srcs.push(Src::new(self.operand(&mut line)?));
                line.expect("(")?;
                roles.push(line.through(b')')?.replace("comparitor", "comparator").into());
            } else if line.peek().is_some_and(|byte| byte.is_ascii_digit() || byte == b'[') {
                settings += &format!(", {})", respaced(line.through(b')')?));
            } else if line.eat("{") {
                settings += &format!(", {{ {} }} {})", respaced(line.through(b'}')?), line.through(b')')?);
            } else if let Some(hint) =
                ["texture non-uniform", "sampler non-uniform", "sparse"].into_iter().find(|hint| line.eat_word(hint))
            {
                settings += &format!(", {hint}");
            } else {
                srcs.push(Src::new(self.variable_chain(&mut line, None, Modes::UNIFORM)?.0));
                line.expect("(")?;
                roles.push(format!("{}_deref", line.word()).into());
                line.expect(")")?;
            }
            line.eat(",");
        }
        line.finish()?;
        // At first the sampler stood for the texture too.
        if let Some(sampler) = roles.iter().position(|role| &**role == "sampler_deref")
            && !roles.iter().any(|role| &**role == "texture_deref")
        {
            srcs.push(srcs[sampler]);
            roles.push("texture_deref".into());
        }
        let result =
            if matches!(op, "txs" | "query_levels" | "texture_samples") { BaseType::Int } else { BaseType::Float };
        let tex = Tex { op: op.into(), result, roles: roles.into(), settings: settings.into() };
        let tex = self.reader.shader.module.textures.intern(tex);
        Ok(self.emit(Op::Tex(tex), shape, Flags::empty(), &srcs))
    }
}
