//! Reads ALU instructions.

use super::body::Body;
use super::instr::Sources;
use super::legacy::{is_replaced, is_texture_op, modern_opcode};
use super::scan::{Parsed, Scanner, fail};
use crate::ir::{AluOp, BaseType, Flags, Op, Shape, Src, Swizzle, Value};
use crate::text::words::{EXACTNESS, PRESERVED, meaning_of};
use smallvec::SmallVec;

impl<'t> Body<'_, 't> {
    /// Reads what follows the opcode.
    #[inline]
    pub fn alu(&mut self, name: &str, mut line: Scanner<'t>, mut shape: Shape) -> Parsed<Value> {
        let is_old = self.written_lanes.is_some();
        let mut known = if is_old { modern_opcode(name, shape.bits) } else { AluOp::from_name(name) };
        if known.is_none() && is_old && is_texture_op(name) {
            return self.untyped_texture(name, line, shape);
        }
        let (mut flags, saturates) = self.suffixes(&mut line)?;
        let types = known.map_or(&[][..], |op| op.info().sources);
        if self.writes_register {
            shape.lanes = known.and_then(|op| op.info().result.lanes).unwrap_or(shape.lanes);
        }
        let (mut srcs, mut widths) = (Sources::new(), SmallVec::<u8, 4>::new());
        loop {
            let ty = types.get(srcs.len());
            let read = match ty {
                Some(ty) => ty.lanes.unwrap_or(shape.lanes),
                None if is_replaced(name) => shape.lanes,
                None => self.shown_width(line).unwrap_or(shape.lanes),
            };
            let is_sized = ty.map_or(read != shape.lanes, |ty| ty.lanes.is_some());
            srcs.push(if matches!(line.peek(), Some(b'-' | b'a')) {
                let is_float = name == "fmov" || ty.map_or(name.starts_with('f'), |ty| ty.base == BaseType::Float);
                self.modified_operand(&mut line, read, is_sized, is_float, flags)?
            } else {
                self.swizzled_operand(&mut line, read, is_sized)?
            });
            widths.push(read);
            if !line.eat(",") {
                break;
            }
        }
        line.finish()?;
        let marked = flags & Flags::FLOAT;
        if known.is_some_and(|op| !op.involves_float()) {
            flags -= marked;
        }
        if line.eat("//") {
            flags |= float_flags(line.rest());
        }
        if is_old && known == Some(AluOp::Bcsel) && self.func[srcs[0].value].shape.bits == 32 {
            known = Some(AluOp::B32csel);
        }
        let value = match known {
            Some(op) => self.emit(Op::Alu(op), shape, flags, &srcs),
            None => self.unlisted(name, shape, flags, &srcs, &widths),
        };
        Ok(if saturates { self.emit(Op::Alu(AluOp::Fsat), shape, marked, &[self.func.whole(value)]) } else { value })
    }

    /// Reads `.nsw` and `.nuw`, and the older `!` and `.sat`. Gives the flags, and whether the result saturates.
    #[inline]
    fn suffixes(&mut self, line: &mut Scanner) -> Parsed<(Flags, bool)> {
        let (mut flags, mut saturates) = (Flags::empty(), false);
        if line.eat_adjacent("!") {
            (flags, self.reader.lacks_float_flags) = (Flags::FLOAT, true);
        }
        while line.eat_adjacent(".") {
            let start = *line;
            match line.word() {
                "nsw" => flags |= Flags::NO_SIGNED_WRAP,
                "nuw" => flags |= Flags::NO_UNSIGNED_WRAP,
                "sat" => saturates = true,
                _ => return start.expected("`nsw`, `nuw` or `sat`"),
            }
        }
        Ok((flags, saturates))
    }

    /// How many lanes the next operand shows, which is all that tells what an unknown opcode reads.
    #[cold]
    fn shown_width(&self, mut line: Scanner<'t>) -> Option<u8> {
        let _modifiers = (line.eat("-"), line.eat("abs("));
        let value = self.names.get(line.value_name().ok()?)?;
        self.skip_annotations(&mut line, value).ok()?;
        let lanes = if line.eat(".") { line.word().len().try_into().ok()? } else { self.func[value].shape.lanes };
        AluOp::vec(lanes).map(|_| lanes)
    }

    /// An instruction whose opcode the table lacks.
    #[cold]
    fn unlisted(&mut self, name: &str, shape: Shape, flags: Flags, srcs: &[Src], widths: &[u8]) -> Value {
        let is_per_lane = widths.iter().all(|&width| width == shape.lanes);
        if let Some(value) = self.replacement(name, shape, flags, srcs) {
            return value;
        }
        let name = self.reader.shader.module.names.intern_ref(name);
        if is_per_lane {
            return self.emit(Op::UnknownAlu(name), shape, flags, srcs);
        }
        // A swizzle takes its length from the opcode, so this one can only be kept as an intrinsic, on whole values.
        let srcs: Sources =
            srcs.iter().zip(widths).map(|(&src, &lanes)| Src::new(self.unswizzled(src, lanes))).collect();
        let op = Op::UnknownIntrinsic(name, self.reader.shader.module.indices.intern_ref(""));
        self.emit(op, shape, Flags::empty(), &srcs)
    }

    /// Reads an operand of which the instruction reads `read` lanes, either by its opcode (`is_sized`) or its result.
    #[inline]
    pub fn swizzled_operand(&mut self, line: &mut Scanner<'t>, read: u8, is_sized: bool) -> Parsed<Src> {
        let offset = line.offset();
        let value = self.operand(line)?;
        let width = self.func[value].shape.lanes;
        if !line.eat(".") {
            // An input of a fragment has no width yet, and old text leaves out more swizzles.
            if width != read && width != 0 && self.written_lanes.is_none() {
                return fail(
                    offset,
                    format!("this value has {width} lanes and {read} are read, so it needs a swizzle"),
                );
            }
            let written = self.written_lanes.filter(|_| !is_sized);
            return Ok(Src::swizzled(value, written.unwrap_or(Swizzle::identity(read))));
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
