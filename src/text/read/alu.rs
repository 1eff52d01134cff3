//! Reads ALU instructions.

use super::body::Body;
use super::instr::Sources;
use super::scan::{Parsed, Scanner, fail};
use crate::ir::{AluOp, Flags, Op, Shape, Src, Swizzle, Value};
use crate::text::words::{EXACTNESS, PRESERVED, meaning_of};

impl<'t> Body<'_, 't> {
    /// Reads what follows the opcode.
    #[inline]
    pub fn alu(&mut self, name: &str, mut line: Scanner<'t>, shape: Shape) -> Parsed<Value> {
        let mut flags = Flags::empty();
        while line.eat_adjacent(".") {
            let start = line;
            flags |= match line.word() {
                "nsw" => Flags::NO_SIGNED_WRAP,
                "nuw" => Flags::NO_UNSIGNED_WRAP,
                _ => return start.expected("`nsw` or `nuw`"),
            };
        }
        let known = AluOp::from_name(name);
        let types = known.map_or(&[][..], |op| op.info().sources);
        let mut srcs = Sources::new();
        loop {
            let read = types.get(srcs.len()).and_then(|ty| ty.lanes).unwrap_or(shape.lanes);
            srcs.push(self.swizzled_operand(&mut line, read)?);
            if !line.eat(",") {
                break;
            }
        }
        line.finish()?;
        if line.eat("//") {
            flags |= float_flags(line.rest());
        }
        let op = known.map_or_else(|| Op::UnknownAlu(self.reader.shader.module.names.intern_ref(name)), Op::Alu);
        Ok(self.emit(op, shape, flags, &srcs))
    }

    /// Reads an operand of which the instruction reads `read` lanes.
    #[inline]
    fn swizzled_operand(&mut self, line: &mut Scanner<'t>, read: u8) -> Parsed<Src> {
        let offset = line.offset();
        let value = self.operand(line)?;
        let width = self.func[value].shape.lanes;
        if !line.eat(".") {
            // An input of a fragment has no width yet.
            if width != read && width != 0 {
                return fail(
                    offset,
                    format!("this value has {width} lanes and {read} are read, so it needs a swizzle"),
                );
            }
            return Ok(Src::swizzled(value, Swizzle::identity(read)));
        }
        let (start, letters) = (*line, line.word());
        match letters.bytes().map(Swizzle::lane_named).collect() {
            Some(swizzle) if letters.len() == usize::from(read) => Ok(Src::swizzled(value, swizzle)),
            _ => start.expected(&format!("a swizzle of {read} lanes")),
        }
    }
}

/// The flags that open a comment such as `exact, preserve:sz,nan`.
fn float_flags(comment: &str) -> Flags {
    let mut is_preserving = false;
    let words = comment.split([',', ':', ' ', '\t']).filter(|word| !word.is_empty());
    let flags = words.map_while(|word| match word {
        "preserve" => {
            is_preserving = true;
            Some(Flags::empty())
        }
        _ => meaning_of(&EXACTNESS, word).or_else(|| meaning_of(&PRESERVED, word).filter(|_| is_preserving)),
    });
    flags.collect()
}
