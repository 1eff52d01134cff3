//! Reads intrinsics.

use super::body::Body;
use super::instr::Sources;
use super::legacy::{modern_intrinsic, modern_item};
use super::scan::{Parsed, Scanner, fail, respaced, without_comment};
use crate::ir::{Flags, Indices, Intrinsic, Op, Shape, Src, Swizzle, Value};

/// All that decides an intrinsic's op: its name and indices as written, its number of sources, and if it has a result.
pub type Spelling<'t> = (&'t str, &'t str, usize, bool);

impl<'t> Body<'_, 't> {
    /// Reads what follows the `@`.
    #[inline]
    pub fn intrinsic(&mut self, mut line: Scanner<'t>, shape: Shape) -> Parsed<Value> {
        let (offset, name) = (line.offset(), line.word());
        if name.is_empty() {
            return line.expected("an intrinsic's name");
        }
        let srcs = self.arguments(&mut line)?;
        let spelling = (name, line.rest(), srcs.len(), shape != Shape::NONE);
        let op = match self.reader.intrinsics.get(&spelling) {
            Some(&op) => op,
            None => {
                let op = self.resolve_intrinsic(name, index_list(line)?, srcs.len(), shape, offset)?;
                *self.reader.intrinsics.entry(spelling).or_insert(op)
            }
        };
        Ok(self.emit_intrinsic(op, shape, &srcs))
    }

    #[inline]
    pub fn arguments(&mut self, line: &mut Scanner<'t>) -> Parsed<Sources> {
        let (mut srcs, mut inside) = (Sources::new(), *line);
        if inside.eat("(") && (matches!(inside.peek(), Some(b'%' | b')')) || inside.is_at_operand()) {
            while !inside.eat(")") {
                if !srcs.is_empty() && !inside.eat(",") {
                    return inside.expected("`,` or `)`");
                }
                srcs.push(Src::new(self.operand(&mut inside)?));
            }
            *line = inside;
        }
        Ok(srcs)
    }

    pub fn intrinsic_op(&mut self, op: Intrinsic, indices: &str) -> Op {
        Op::Intrinsic(op, self.reader.shader.module.indices.intern_ref(indices))
    }

    /// The op for a name and indices of any version. One whose sources have since changed is unknown.
    pub fn resolve_intrinsic(
        &mut self,
        name: &str,
        indices: &str,
        sources: usize,
        shape: Shape,
        offset: usize,
    ) -> Parsed<Op> {
        if indices.contains("//") {
            return fail(offset, "a comment cannot start inside the indices");
        }
        let fits = |op: &Intrinsic| {
            usize::from(op.info().sources) == sources && op.info().has_result == (shape != Shape::NONE)
        };
        let listed = Intrinsic::from_name(name).filter(|&op| op != Intrinsic::Barrier || !indices.trim().is_empty());
        let (op, implied) = match listed {
            Some(op) => (Some(op).filter(|op| fits(op) || has_never_changed(*op)), String::new()),
            None => modern_intrinsic(name)
                .filter(|(op, _)| fits(op))
                .map_or((None, String::new()), |(op, more)| (Some(op), more)),
        };
        if let Some(op) = op.filter(|op| !fits(op)) {
            let result = if op.info().has_result { "a" } else { "no" };
            return fail(offset, format!("`{op}` takes {} sources and gives {result} result", op.info().sources));
        }
        let mut text = tidied(&format!("{indices},{implied}"), op);
        let parsed = Indices::from(text.as_str());
        if parsed.get("wrmask").is_some_and(|mask| !mask.bytes().all(|letter| Swizzle::lane_named(letter).is_some())) {
            return fail(offset, "a write mask names lanes, as in `wrmask=xy`");
        }
        // An access that says nothing of itself may be neither reordered nor speculated.
        if parsed.access.is_none() && op.is_some_and(|op| op.info().indices.contains(&"access")) {
            text = tidied(&format!("{text},access=none"), op);
        }
        let module = &mut self.reader.shader.module;
        let indices = module.indices.intern_ref(text.as_str());
        Ok(op.map_or_else(
            || Op::UnknownIntrinsic(module.names.intern_ref(name), indices),
            |op| Op::Intrinsic(op, indices),
        ))
    }

    /// Appends an intrinsic. A store without a write mask writes every lane.
    #[inline]
    pub fn emit_intrinsic(&mut self, mut op: Op, shape: Shape, srcs: &[Src]) -> Value {
        if let Op::Intrinsic(intrinsic, indices) = op
            && let Some(stored) = stored_source(intrinsic)
            && let indices = &self.reader.shader.module.indices[indices]
            && indices.write_mask.is_none()
        {
            let lanes = self.func[srcs[stored].value].shape.lanes.max(1);
            let text = format!("wrmask={},{}", Indices::mask_text(u16::MAX >> (16 - lanes), lanes), indices.text());
            op = self.intrinsic_op(intrinsic, &tidied(&text, Some(intrinsic)));
        }
        self.emit(op, shape, Flags::empty(), srcs)
    }
}

/// The text inside the parentheses that end a line, if there are any.
fn index_list<'t>(mut line: Scanner<'t>) -> Parsed<&'t str> {
    if line.is_done() {
        return Ok("");
    }
    let inside = without_comment(line.rest()).strip_circumfix('(', ')');
    let inside = inside.filter(|inside| !inside.contains('%'));
    inside.map_or_else(|| line.expected("indices in parentheses, such as `(access=none)`"), Ok)
}

/// Whether every Mesa that had the intrinsic gave it today's sources, so that others are a mistake.
fn has_never_changed(op: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(op, LoadDeref | StoreDeref | CopyDeref | DerefAtomic | DerefAtomicSwap | LoadParam)
        || matches!(op, DeclReg | LoadReg | StoreReg | LoadRegIndirect | StoreRegIndirect)
        || matches!(op, Terminate | TerminateIf | Demote | DemoteIf | LoadVulkanDescriptor)
        || op.is_derivative()
}

/// Which source is the value stored, for an intrinsic whose write mask may be left out.
#[inline]
fn stored_source(op: Intrinsic) -> Option<usize> {
    use Intrinsic::*;
    match op {
        StoreDeref => Some(1),
        StoreReg | StoreRegIndirect | StoreOutput | StoreSsbo | StoreShared | StoreGlobal | StoreScratch => Some(0),
        _ => None,
    }
}

/// Indices in today's spelling and spacing, which puts no space inside `preserve:sz,inf,nan`.
fn tidied(text: &str, op: Option<Intrinsic>) -> String {
    let mut tidy = String::with_capacity(text.len());
    for item in text.split(',').map(respaced).filter(|item| !item.is_empty()) {
        if !tidy.is_empty() {
            tidy += if item == "inf" || item == "nan" { "," } else { ", " };
        }
        match item.split_once('=').map(|(key, value)| (key.trim_end(), value.trim_start())) {
            Some((key, value)) => tidy += &modern_item(key, value, op).unwrap_or_else(|| format!("{key}={value}")),
            None => tidy += &item,
        }
    }
    tidy
}
