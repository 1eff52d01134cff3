//! Conversions written without a size, such as `u2u` for `u2u8` to `u2u64`. A rule that has them becomes one rule
//! for each choice of sizes.

use super::{Body, Checked};
use crate::ir::AluOp::{self, *};
use crate::lang::{BitSizes, Problem, SizeVar, Span, Term, TermKind};

/// Four conversions with independent sizes.
const MAX_INSTANCES: usize = 256;

/// The opcodes of one family.
pub type Conversion = &'static [AluOp];

pub const FAMILIES: [(&str, Conversion); 9] = [
    ("b2f", &[B2f16, B2f32, B2f64]),
    ("b2i", &[B2i8, B2i16, B2i32, B2i64]),
    ("f2f", &[F2f16, F2f32, F2f64]),
    ("f2i", &[F2i8, F2i16, F2i32, F2i64]),
    ("f2u", &[F2u8, F2u16, F2u32, F2u64]),
    ("i2f", &[I2f16, I2f32, I2f64]),
    ("i2i", &[I2i8, I2i16, I2i32, I2i64]),
    ("u2f", &[U2f16, U2f32, U2f64]),
    ("u2u", &[U2u8, U2u16, U2u32, U2u64]),
];

/// The opcodes that a name such as `u2u` stands for.
pub fn conversion_family(name: &str) -> Option<Conversion> {
    FAMILIES.iter().find(|(text, _)| *text == name).map(|&(_, family)| family)
}

pub fn result_sizes(family: Conversion) -> BitSizes {
    family.iter().filter_map(|op| op.info().result.bits).collect()
}

/// Until this runs, the term of such a conversion holds any opcode of its family.
pub fn instances(body: Body, conversions: &[(Conversion, SizeVar)], span: Span) -> Checked<Vec<Body>> {
    let mut bodies = vec![body];
    for &(_, size) in conversions {
        let choices = bodies[0].sizes[size];
        if choices.single().is_none() {
            if bodies.len() * choices.iter().count() > MAX_INSTANCES {
                let problem =
                    Problem::new(span, format!("the conversions here combine in more than {MAX_INSTANCES} ways"));
                return Err(problem.note("give some of them a size, as in `u2u32`"));
            }
            bodies = bodies.iter().flat_map(|body| choices.iter().map(move |bits| fixed(body, size, bits))).collect();
        }
    }
    for body in bodies.iter_mut().filter(|_| !conversions.is_empty()) {
        let bits_of = |size| body.sizes[size].single();
        choose_opcodes(&mut body.lhs, conversions, &bits_of);
        choose_opcodes(&mut body.rhs, conversions, &bits_of);
    }
    Ok(bodies)
}

fn fixed(body: &Body, size: SizeVar, bits: u8) -> Body {
    let mut body = body.clone();
    body.sizes[size] = BitSizes::only(bits);
    body.instance = if body.instance.is_empty() { bits.to_string() } else { format!("{}, {bits}", body.instance) };
    body
}

fn choose_opcodes(term: &mut Term, conversions: &[(Conversion, SizeVar)], bits_of: &impl Fn(SizeVar) -> Option<u8>) {
    if let TermKind::Alu(op) = &mut term.kind
        && let Some((family, _)) = conversions.iter().find(|(family, size)| *size == term.size && family.contains(op))
        && let Some(&sized) = family.iter().find(|member| member.info().result.bits == bits_of(term.size))
    {
        *op = sized;
    }
    term.operands.iter_mut().for_each(|operand| choose_opcodes(operand, conversions, bits_of));
}
