//! Textures. A filtered one is a smooth function of its coordinates, so that rounding there has only a small effect.

use super::address::{digest, mix};
use super::machine::{Frame, Machine};
use super::style::fraction;
use super::{Marks, Tracked};
use crate::ir::{BaseType, Tex, Value};
use crate::semantics::epsilon;

const FLOAT_ROLES: [&str; 8] = ["coord", "lod", "bias", "min_lod", "comparator", "projector", "ddx", "ddy"];

/// The operands of a texture instruction in one lane.
#[derive(Default)]
struct Query {
    texture: u64,
    sampler: u64,
    /// A weighted sum of the coordinates and the like, to which a zero adds nothing, and its error bound.
    phase: f64,
    error: f64,
    /// The same for integers, in which an offset counts as a coordinate.
    position: u64,
    has_gradient: bool,
    /// Those of all the operands.
    marks: Marks,
}

impl Machine<'_, '_, '_> {
    pub(super) fn sample(&mut self, frame: &mut Frame, value: Value, tex: &Tex) {
        let bits = frame.func[value].shape.bits;
        let is_size = matches!(&*tex.op, "txs" | "query_levels" | "texture_samples");
        let is_fetch = tex.op.starts_with("txf") || is_size || &*tex.op == "samples_identical";
        let is_float = tex.result == BaseType::Float && bits >= 16;
        let is_hint = |word: &&str| word.ends_with("non-uniform") || ["skip_helpers", ""].contains(word);
        let settings = tex.settings.split([',', ' ']).filter(|word| !is_hint(word)).map(digest).fold(0, mix);
        for lane in self.active {
            let query = query(frame, value, tex, lane, is_fetch);
            let present = self.active.0
                | self.lost.0
                | self.settings.excused
                | u32::MAX.unbounded_shl(self.invocations.len() as u32);
            let lacks_quad = !tex.has_explicit_lod() && !is_fetch && present >> (lane & !3) & 0xF != 0xF;
            // No bias is plain sampling, and no gradient is level 0.
            let op = match &*tex.op {
                "txb" => "tex",
                "txd" if !query.has_gradient => "txl",
                op => op,
            };
            let image = mix(mix(digest(op), settings), query.texture);
            for component in 0..frame.width(value) {
                let channel = mix(image, component as u64);
                let result = if lacks_quad {
                    Tracked::undefined(bits)
                } else if is_size {
                    Tracked::int(bits, 2 + self.inputs.hash(mix(channel, query.position)) % 30)
                } else if is_fetch {
                    self.inputs.value(mix(channel, query.position), bits, is_float, true)
                } else {
                    self.filter(mix(mix(channel, query.sampler), query.position), &query, bits, is_float)
                };
                frame.set(value, component, lane, result.marked(query.marks & Marks::UNDEFINED));
            }
        }
    }

    fn filter(&self, channel: u64, query: &Query, bits: u8, is_float: bool) -> Tracked {
        let rate = 1.0 + 2.0 * fraction(mix(channel, self.inputs.seed.base()));
        let wave = 0.5 + 0.5 * libm::sin(rate * query.phase + 7.0 * self.inputs.fraction(channel));
        if !is_float || self.inputs.style(query.texture, false).has_flat_textures() {
            return self.inputs.value(mix(channel, (3.0 * wave) as u64), bits, is_float, true);
        }
        let texel = Tracked::float(bits, wave);
        let error = if query.error == 0.0 { 0.0 } else { rate * query.error + epsilon(bits) };
        Tracked { error: error as f32, ..texel }.marked(query.marks & (Marks::INEXACT | Marks::EXTREME))
    }
}

fn query(frame: &Frame, value: Value, tex: &Tex, lane: usize, is_fetch: bool) -> Query {
    let mut query = Query::default();
    for (role, src) in tex.roles.iter().zip(frame.func.srcs(value)) {
        let axis = digest(if is_fetch && &**role == "offset" { "coord" } else { role });
        for (operand, component) in frame.components(src.value, lane).zip(0..) {
            let weight = mix(axis, component);
            query.marks |= operand.marks;
            if role.starts_with("texture_") {
                query.texture = query.texture.wrapping_add(operand.pattern.wrapping_mul(weight | 1));
            } else if role.starts_with("sampler_") {
                query.sampler = query.sampler.wrapping_add(operand.pattern.wrapping_mul(weight | 1));
            } else if !is_fetch && FLOAT_ROLES.contains(&&**role) && operand.bits >= 16 {
                let (number, weight) = (operand.word().float(), 1.0 + 2.0 * fraction(weight));
                query.phase += weight * number;
                query.error += weight * f64::from(operand.error);
                query.has_gradient |= role.starts_with("dd") && number != 0.0;
                query.marks |= if number.is_finite() { Marks::empty() } else { Marks::UNDEFINED };
            } else {
                query.position = query.position.wrapping_add((operand.word().signed() as u64).wrapping_mul(weight));
            }
        }
    }
    query
}
