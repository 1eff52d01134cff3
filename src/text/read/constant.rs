//! Reads the lanes of a constant.

use super::body::Body;
use super::scan::{Parsed, Scanner, fail, is_word_byte};
use crate::ir::{MAX_LANES, Op, Shape, bit_mask, sign_extend};
use smallvec::SmallVec;

pub type Lanes = SmallVec<u64, 4>;

impl Body<'_, '_> {
    /// Reads what follows `load_const`. Only the first spelling of each lane counts.
    pub fn constant(&mut self, line: &mut Scanner, shape: Shape) -> Parsed<Op> {
        line.expect("(")?;
        let offset = line.offset();
        let lanes = lanes(line, shape.bits)?;
        if lanes.len() != usize::from(shape.lanes) {
            return fail(offset, format!("expected {} lanes, not {}", shape.lanes, lanes.len()));
        }
        if line.eat("=") {
            line.through(b')')?;
        } else {
            line.expect(")")?;
        }
        while line.eat("=") {
            line.through(b')')?;
        }
        line.finish().map(|()| self.func.const_op(&lanes))
    }
}

/// Reads literals with commas between them.
pub fn lanes(line: &mut Scanner, bits: u8) -> Parsed<Lanes> {
    let mut lanes = Lanes::new();
    loop {
        let start = *line;
        let text = line.take_while(|byte| is_word_byte(byte) || matches!(byte, b'.' | b'-' | b'+'));
        // Mesa once padded 64-bit constants with spaces after the `0x`.
        let pattern = if text == "0x" { literal(&format!("0x{}", line.word()), bits) } else { literal(text, bits) };
        lanes.push(pattern.map_or_else(|| start.expected(&format!("a constant of {bits} bits")), Ok)?);
        line.block_comment();
        if lanes.len() > MAX_LANES || !line.eat(",") {
            return Ok(lanes);
        }
    }
}

/// Mesa prints hexadecimal and booleans. People also write integers and floats in decimal.
fn literal(text: &str, bits: u8) -> Option<u64> {
    let mask = bit_mask(bits);
    if let Some(hex) = text.strip_prefix("0x") {
        return u64::from_str_radix(hex, 16).ok().filter(|&pattern| pattern <= mask);
    }
    if let Ok(truth) = text.parse::<bool>() {
        return Some(if truth { mask } else { 0 });
    }
    if text.trim_start_matches(['-', '+']).bytes().all(|byte| byte.is_ascii_digit()) {
        let number = text.parse::<i128>().ok()?;
        let pattern = number as u64 & mask;
        return (number == pattern.into() || number == sign_extend(pattern, bits).into()).then_some(pattern);
    }
    match bits {
        16 => text.parse().ok().map(|number| half::f16::from_f64(number).to_bits().into()),
        32 => text.parse().ok().map(|number: f32| number.to_bits().into()),
        64 => text.parse().ok().map(f64::to_bits),
        _ => None,
    }
}
