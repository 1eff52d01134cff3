//! Reads intrinsics.

use super::body::Body;
use super::instr::Sources;
use super::scan::{Parsed, Scanner, respaced, without_comment};
use crate::ir::{Flags, Indices, IndicesId, Intrinsic, Op, Shape, Src, Swizzle, Value};

impl<'t> Body<'_, 't> {
    /// Reads what follows the `@`.
    #[inline]
    pub fn intrinsic(&mut self, mut line: Scanner<'t>, shape: Shape) -> Parsed<Value> {
        let name = line.word();
        if name.is_empty() {
            return line.expected("an intrinsic's name");
        }
        let srcs = self.arguments(&mut line)?;
        let known = Intrinsic::from_name(name).filter(|op| {
            usize::from(op.info().sources) == srcs.len() && op.info().has_result == (shape != Shape::NONE)
        });
        let mut indices = match self.reader.indices.get(&(known, line.rest())) {
            Some(&indices) => indices,
            None => self.new_indices(known, line)?,
        };
        let module = &mut self.reader.shader.module;
        if let Some(op) = known
            && module.indices[indices].write_mask.is_none()
            && let Some(stored) = stored_source(op)
        {
            let lanes = self.func[srcs[stored].value].shape.lanes.max(1);
            let mask = format!("wrmask={}", Indices::mask_text(u16::MAX >> (16 - lanes), lanes));
            indices = module.indices.intern_ref(joined(&mask, module.indices[indices].text()).as_str());
        }
        let op = match known {
            Some(op) => Op::Intrinsic(op, indices),
            None => Op::UnknownIntrinsic(module.names.intern_ref(name), indices),
        };
        Ok(self.emit(op, shape, Flags::empty(), &srcs))
    }

    #[inline]
    fn arguments(&mut self, line: &mut Scanner<'t>) -> Parsed<Sources> {
        let (mut srcs, mut inside) = (Sources::new(), *line);
        if inside.eat("(") && matches!(inside.peek(), Some(b'%' | b')')) {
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

    fn new_indices(&mut self, op: Option<Intrinsic>, mut line: Scanner<'t>) -> Parsed<IndicesId> {
        let spelling = line.rest();
        let mut text = String::new();
        if !line.is_done() {
            let inside = without_comment(line.rest()).strip_prefix('(').and_then(|text| text.strip_suffix(')'));
            match inside.filter(|inside| !inside.contains('%')) {
                Some(inside) => text = tidied(inside),
                None => return line.expected("indices in parentheses, such as `(access=none)`"),
            }
        }
        let indices = Indices::from(text.as_str());
        if indices.get("wrmask").is_some_and(|mask| !mask.bytes().all(|letter| Swizzle::lane_named(letter).is_some())) {
            return line.expected("a write mask such as `wrmask=xy`");
        }
        // An access that says nothing of itself may be neither reordered nor speculated.
        if indices.access.is_none() && op.is_some_and(|op| op.info().indices.contains(&"access")) {
            text = joined(&text, "access=none");
        }
        let indices = self.reader.shader.module.indices.intern_ref(text.as_str());
        self.reader.indices.insert((op, spelling), indices);
        Ok(indices)
    }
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

fn joined(first: &str, second: &str) -> String {
    if first.is_empty() || second.is_empty() { format!("{first}{second}") } else { format!("{first}, {second}") }
}

/// Indices with Mesa's spacing, which puts none inside `preserve:sz,inf,nan`.
fn tidied(text: &str) -> String {
    let mut tidy = String::new();
    for item in text.split(',').map(respaced).filter(|item| !item.is_empty()) {
        if !tidy.is_empty() {
            tidy += if item == "inf" || item == "nan" { "," } else { ", " };
        }
        tidy += &item.replace(" =", "=").replace("= ", "=");
    }
    tidy
}
