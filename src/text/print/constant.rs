//! Prints constants: every likely reading at the definition, and one at each use.

use super::Output;
use super::body::Printer;
use super::usage::Usage;
use crate::ir::{BaseType, Value, sign_extend};

/// From here on a float is printed with an exponent.
const EXPONENT_FROM: f64 = 1e6;
const MILLIONTHS: u64 = 1_000_000;

#[derive(Clone, Copy)]
enum Notation {
    Boolean,
    PaddedHex,
    Hex,
    Float,
    Signed,
    Unsigned,
}

impl Printer<'_> {
    pub fn constant_definition(&mut self, value: Value) {
        let (shape, usage) = (self.func[value].shape, self.usage[value]);
        self.out.text("load_const (");
        self.lanes(value, if shape.bits == 1 { Notation::Boolean } else { Notation::PaddedHex });
        if shape.bits > 1 {
            let func = self.func;
            let lanes = || (0..shape.lanes).filter_map(|lane| func.const_lane(value, lane));
            let may_be_integer = usage != Usage::FLOAT;
            let readings = [
                (Notation::Float, shape.bits > 8 && usage != Usage::INTEGER),
                (Notation::Signed, may_be_integer && lanes().any(|lane| sign_extend(lane, shape.bits) < 0)),
                (Notation::Unsigned, may_be_integer && lanes().any(|lane| lane >= 10)),
            ];
            for (notation, _) in readings.into_iter().filter(|&(_, is_shown)| is_shown) {
                self.out.text(if shape.lanes > 1 { ") = (" } else { " = " });
                self.lanes(value, notation);
            }
        }
        self.out.text(")");
    }

    pub fn inline_constant(&mut self, value: Value, base: BaseType) {
        let notation = match (base, self.func[value].shape.bits) {
            (BaseType::Bool, _) | (_, 1) => Notation::Boolean,
            (BaseType::Float, 16..) => Notation::Float,
            _ => Notation::Hex,
        };
        self.out.text(" (");
        self.lanes(value, notation);
        self.out.text(")");
    }

    fn lanes(&mut self, value: Value, notation: Notation) {
        let shape = self.func[value].shape;
        for lane in 0..shape.lanes {
            let pattern = self.func.const_lane(value, lane).unwrap_or(0);
            let out = self.out.comma(lane.into());
            match notation {
                Notation::Boolean => out.text(if pattern == 0 { "false" } else { "true" }),
                Notation::PaddedHex => out.hex(pattern, u32::from(shape.bits) / 4),
                Notation::Hex => out.hex(pattern, pattern.checked_ilog2().unwrap_or(0) / 4 + 1),
                Notation::Float => out.float(pattern, shape.bits),
                Notation::Signed => {
                    let signed = sign_extend(pattern, shape.bits);
                    out.text(if signed < 0 { "" } else { "+" }).number(signed)
                }
                Notation::Unsigned => out.number(pattern),
            };
        }
    }
}

impl Output {
    fn hex(&mut self, pattern: u64, digits: u32) -> &mut Self {
        let digit = |place: u32| char::from(b"0123456789abcdef"[(pattern >> (4 * place)) as usize & 0xF]);
        self.text("0x").0.extend((0..digits).rev().map(digit));
        self
    }

    /// As C's `%f`, or `%e` for a large number.
    fn float(&mut self, pattern: u64, bits: u8) -> &mut Self {
        let magnitude = match bits {
            16 => half::f16::from_bits(pattern as u16).to_f64(),
            32 => f32::from_bits(pattern as u32).into(),
            _ => f64::from_bits(pattern),
        }
        .abs();
        self.text(if sign_extend(pattern, bits) < 0 { "-" } else { "" });
        if !magnitude.is_finite() {
            self.text(if magnitude.is_nan() { "nan" } else { "inf" })
        } else if magnitude >= EXPONENT_FROM {
            let text = format!("{magnitude:.6e}");
            let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
            self.text(mantissa).text(if exponent.len() < 2 { "e+0" } else { "e+" }).text(exponent)
        } else if bits == 64 {
            self.text(&format!("{magnitude:.6}"))
        } else {
            // The product of a single and a million is exact in a double, and this is far quicker than `format!`.
            let scaled = (magnitude * MILLIONTHS as f64).round_ties_even() as u64;
            let mut fraction = itoa::Buffer::new();
            self.number(scaled / MILLIONTHS).text(".").text(&fraction.format(MILLIONTHS + scaled % MILLIONTHS)[1..])
        }
    }
}
