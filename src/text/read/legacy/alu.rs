//! Source modifiers, and opcodes that have been renamed or replaced.

use crate::ir::{AluOp, BaseType, Flags, Intrinsic, Op, Shape, Src, Value};
use crate::text::read::body::Body;
use crate::text::read::scan::{Parsed, Scanner};

const RENAMED: [(&str, &str); 15] = [
    ("imov", "mov"),
    ("fmov", "mov"),
    ("fne", "fneu"),
    ("fne32", "fneu32"),
    ("fne16", "fneu16"),
    ("fdot_replicated2", "fdot2_replicated"),
    ("fdot_replicated3", "fdot3_replicated"),
    ("fdot_replicated4", "fdot4_replicated"),
    ("pack_double_2x32", "pack_64_2x32"),
    ("pack_double_2x32_split", "pack_64_2x32_split"),
    ("unpack_double_2x32", "unpack_64_2x32"),
    ("unpack_double_2x32_split_x", "unpack_64_2x32_split_x"),
    ("unpack_double_2x32_split_y", "unpack_64_2x32_split_y"),
    ("f2d", "f2f64"),
    ("d2f", "f2f32"),
];

/// The kinds that a conversion's name joins with a `2`. Doubles once had a letter of their own.
fn conversion(name: &str) -> Option<(char, char)> {
    let letter = |byte: u8| b"fdiub".contains(&byte).then_some(if byte == b'd' { 'f' } else { byte.into() });
    match name.as_bytes() {
        [from, b'2', to, size @ ..] if size.iter().all(u8::is_ascii_digit) => letter(*from).zip(letter(*to)),
        _ => None,
    }
}

fn derivative(name: &str) -> Option<Intrinsic> {
    name.strip_prefix('f').and_then(Intrinsic::from_name).filter(|op| op.is_derivative())
}

/// Whether [`Body::replacement`] stands in for an opcode.
pub fn is_replaced(name: &str) -> bool {
    derivative(name).is_some() || matches!(conversion(name), Some(('f' | 'i', 'b')))
}

/// Today's opcode for an old name with a result of `bits` bits.
pub fn modern_opcode(name: &str, bits: u8) -> Option<AluOp> {
    let renamed = RENAMED.iter().find(|entry| entry.0 == name).map_or(name, |entry| entry.1);
    let op = AluOp::from_name(renamed).or_else(|| {
        let (from, to) = conversion(name).filter(|_| name.len() == 3)?;
        AluOp::from_name(&format!("{from}2{to}{bits}"))
    })?;
    Some(widened(op, bits))
}

/// Booleans had 32 bits until 2018, under the opcodes that now give one bit.
fn widened(op: AluOp, bits: u8) -> AluOp {
    if op.info().result.base != BaseType::Bool || op.info().result.bits != Some(1) || bits == 1 {
        return op;
    }
    let reduction = op.name().strip_prefix('b').map(|rest| format!("b{bits}{rest}"));
    AluOp::from_name(&reduction.unwrap_or_else(|| format!("{op}{bits}"))).unwrap_or(op)
}

impl<'t> Body<'_, 't> {
    /// Reads an operand such as `-abs(ssa_1.x)`. The source's type says which negation is meant.
    #[cold]
    pub fn modified_operand(
        &mut self,
        line: &mut Scanner<'t>,
        read: u8,
        is_sized: bool,
        is_float: bool,
        flags: Flags,
    ) -> Parsed<Src> {
        let (negates, takes_magnitude) = (line.eat("-"), line.eat("abs("));
        let mut src = self.swizzled_operand(line, read, is_sized)?;
        if takes_magnitude {
            line.expect(")")?;
        }
        let (magnitude, negation) = if is_float { (AluOp::Fabs, AluOp::Fneg) } else { (AluOp::Iabs, AluOp::Ineg) };
        for (op, _) in [(magnitude, takes_magnitude), (negation, negates)].into_iter().filter(|&(_, applies)| applies) {
            let flags = if is_float { flags & Flags::FLOAT } else { Flags::empty() };
            let value = self.emit(Op::Alu(op), Shape::new(self.bits_of(src), read), flags, &[src]);
            src = self.func.whole(value);
        }
        Ok(src)
    }

    /// An input of a fragment has no size yet, and most have 32 bits.
    fn bits_of(&self, src: Src) -> u8 {
        Some(self.func[src.value].shape.bits).filter(|&bits| bits != 0).unwrap_or(32)
    }

    /// A value that holds just the `lanes` lanes which an operand reads.
    pub fn unswizzled(&mut self, src: Src, lanes: u8) -> Value {
        if self.func[src.value].shape.lanes == lanes && src == self.func.whole(src.value) {
            return src.value;
        }
        self.emit(Op::Alu(AluOp::Mov), Shape::new(self.bits_of(src), lanes), Flags::empty(), &[src])
    }

    /// The instruction that stands for an opcode which is gone: a derivative, or a conversion to a boolean.
    pub fn replacement(&mut self, name: &str, shape: Shape, flags: Flags, srcs: &[Src]) -> Option<Value> {
        let &[src] = srcs else { return None };
        if let Some(op) = derivative(name) {
            let source = Src::new(self.unswizzled(src, shape.lanes));
            let op =
                self.intrinsic_op(op, if flags.is_empty() { "fp-fast-math" } else { "exact, preserve:sz,inf,nan" });
            return Some(self.emit(op, shape, Flags::empty(), &[source]));
        }
        let (op, flags) = match conversion(name)? {
            ('f', 'b') => (AluOp::Fneu, flags),
            ('i', 'b') => (AluOp::Ine, Flags::empty()),
            _ => return None,
        };
        let zero = self.emit(Op::Const(0), Shape::scalar(self.bits_of(src)), Flags::empty(), &[]);
        Some(self.emit(Op::Alu(widened(op, shape.bits)), shape, flags, &[src, Src::new(zero)]))
    }
}
