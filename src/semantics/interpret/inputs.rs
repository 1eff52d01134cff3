//! The seeded contents of everything that a shader reads.
//!
//! Random bits would fail every bounds check and make every loop endless. So each seed picks a style: small counts,
//! the shader's own constants, floats from one range. Memory is made up as it is first read, in the type that the
//! reader asks for, and is then kept, so that a second shader that reads it in other pieces sees the same bytes.

use super::address::{Address, digest, mix};
use super::{Cells, Hints, Tracked};
use crate::ir::Stage;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// The invocations of a run are the bits of a `u32`.
pub const MAX_INVOCATIONS: usize = 32;

/// Inputs set by the user: for a place such as `light.color`, the text of each lane.
pub type Given = IndexMap<String, Vec<String>>;

#[derive(Clone, Copy, Debug)]
enum Ints {
    Between(i64, i64),
    /// At or next to a constant that the shader compares with.
    Compared,
    /// Bits that are also floats of a moderate size, at 16 bits and at 32.
    Packed,
    PowerOfTwo,
    Any,
}

#[derive(Clone, Copy, Debug)]
struct Style {
    uniforms: &'static [Ints],
    data: &'static [Ints],
    floats: (f64, f64),
    /// Out of 16, the chance of a round float or of one that the shader compares with.
    roundness: u64,
    /// Invocations are numbered from below this.
    ids: u64,
}

const STYLES: [Style; 8] = {
    use Ints::*;
    [
        Style { uniforms: &[Between(4, 9)], data: &[Packed], floats: (0.05, 1.0), roundness: 0, ids: 1 },
        Style {
            uniforms: &[Between(0, 3), Compared],
            data: &[Between(0, 5), Compared],
            floats: (-1.0, 1.5),
            roundness: 2,
            ids: 1,
        },
        Style { uniforms: &[Between(1, 2)], data: &[Between(0, 2), Packed], floats: (0.0, 1.0), roundness: 11, ids: 1 },
        Style { uniforms: &[Between(5, 40)], data: &[Any], floats: (0.1, 3.0), roundness: 1, ids: 3 },
        Style { uniforms: &[PowerOfTwo], data: &[Packed, Between(0, 255)], floats: (-3.0, 3.0), roundness: 0, ids: 2 },
        Style {
            uniforms: &[Between(0, 1), Between(1, 6), Any],
            data: &[Any, Between(0, 3)],
            floats: (0.01, 0.5),
            roundness: 5,
            ids: 1,
        },
        Style {
            uniforms: &[Any, Between(-3, 3), Compared],
            data: &[Any, Between(-3, 3), Compared],
            floats: (-2.0, 30.0),
            roundness: 3,
            ids: 40,
        },
        Style {
            uniforms: &[Between(1, 4), Between(30, 300), Between(256, 2000)],
            data: &[Between(0, 9), Packed],
            floats: (1.0, 2.5),
            roundness: 0,
            ids: 2,
        },
    ]
};

/// The world that one or more runs see.
pub struct Inputs<'a> {
    pub(super) hints: &'a Hints,
    seed: u64,
    style: Style,
    memory: Cells,
    results: RefCell<FxHashMap<(u64, u8), Tracked>>,
    /// How many invocations run, at most [`MAX_INVOCATIONS`]. A smaller workgroup lowers it.
    pub invocations: usize,
    /// Whether all storage buffers that are not `restrict` are one.
    pub alias_buffers: bool,
    pub given: Given,
    /// The names in `given` that a run has read.
    pub used: IndexSet<String>,
}

impl<'a> Inputs<'a> {
    pub fn new(hints: &'a Hints, seed: u64) -> Self {
        // The first seeds go through the styles, and later ones mix them.
        let pick =
            |part| STYLES[if seed < STYLES.len() as u64 { seed } else { mix(seed, part) >> 8 } as usize % STYLES.len()];
        let mut style = Style { data: pick(1).data, floats: pick(2).floats, roundness: pick(3).roundness, ..pick(0) };
        if seed >= STYLES.len() as u64 && seed % 2 == 1 {
            style.ids += 2;
        }
        let (memory, results, given, used) = Default::default();
        Self { hints, seed, style, memory, results, invocations: 4, alias_buffers: seed % 3 == 2, given, used }
    }

    pub(super) fn lanes(&self) -> usize {
        let size = self.hints.workgroup.map_or(u64::MAX, volume);
        (self.invocations.clamp(1, MAX_INVOCATIONS) as u64).min(size) as usize
    }

    pub(super) fn hash(&self, key: u64) -> u64 {
        mix(self.seed, key)
    }

    /// Whether the inputs of neighbouring fragments are close, as within a triangle.
    pub(super) fn is_smooth(&self) -> bool {
        self.hints.stage == Stage::Fragment && self.seed % 4 != 3
    }

    /// What memory holds before the shader runs.
    pub(super) fn initial(&mut self, address: Address, bits: u8, is_float: bool, is_data: bool) -> Tracked {
        if let Some(value) = self.memory.get(address, bits) {
            return value;
        }
        let fresh = self.value(address.0, bits, is_float, is_data);
        if !self.memory.overlaps(address, bits) {
            self.memory.write(address, fresh);
            return fresh;
        }
        let mut gaps = Vec::new();
        let value = self.memory.read(address, bits, &mut |at, _| {
            gaps.push((at, Tracked::int(8, fresh.pattern >> (8 * at.0.wrapping_sub(address.0)))));
            gaps[gaps.len() - 1].1
        });
        gaps.into_iter().for_each(|(at, byte)| self.memory.write(at, byte));
        value
    }

    /// The result of something that is not modelled. It keeps the type that was first guessed for it.
    pub(super) fn result(&self, key: u64, bits: u8, is_float: bool) -> Tracked {
        *self.results.borrow_mut().entry((key, bits)).or_insert_with(|| self.value(key, bits, is_float, false))
    }

    /// The value that the user gave for a lane of a place, or for an element `name[i]` of what they named.
    pub(super) fn given_for(&mut self, name: &str, lane: usize, bits: u8, is_float: bool) -> Option<Tracked> {
        let element =
            || name.strip_suffix(']')?.rsplit_once('[').and_then(|(whole, at)| Some((whole, at.parse().ok()?)));
        let (name, lane) = if self.given.contains_key(name) { (name, lane) } else { element()? };
        let text = self.given.get(name)?.get(lane)?.as_str();
        let value = match (text, text.strip_prefix("0x")) {
            ("true" | "false", _) => Tracked::int(bits, (text == "true").into()),
            (_, Some(hex)) => Tracked::int(bits, u64::from_str_radix(hex, 16).ok()?),
            _ if bits >= 16 && (is_float || text.parse::<i128>().is_err()) => Tracked::float(bits, text.parse().ok()?),
            _ => Tracked::int(bits, text.parse::<i128>().ok()? as u64),
        };
        self.used.insert(name.into());
        Some(value)
    }

    /// A value in the seed's style. Data is what buffers and images hold, as opposed to sizes and settings.
    pub(super) fn value(&self, key: u64, bits: u8, is_float: bool, is_data: bool) -> Tracked {
        let hash = self.hash(key);
        if is_float && bits >= 16 {
            return Tracked::float(bits, self.float(hash));
        }
        let kinds = if is_data { self.style.data } else { self.style.uniforms };
        let choice = mix(hash, 0);
        let compared = &self.hints.compared_ints;
        let pattern = match kinds[(choice >> 8) as usize % kinds.len()] {
            _ if bits == 1 => hash,
            Ints::Between(low, high) => (low + (hash % (high - low + 1) as u64) as i64) as u64,
            Ints::Compared => {
                let step = [0, 0, 0, 0, 0, 0, 1, -1][choice as usize % 8];
                compared[hash as u32 as usize % compared.len()].wrapping_add_signed(step)
            }
            Ints::Packed => hash & 0x87FF_87FF_87FF_87FF | 0x3800_3800_3800_3800,
            Ints::PowerOfTwo => 1 << (hash % 9),
            Ints::Any => hash,
        };
        Tracked::int(bits, pattern)
    }

    fn float(&self, hash: u64) -> f64 {
        let pick = |values: &[f64]| values[(hash >> 16) as u16 as usize % values.len()];
        let (low, high) = self.style.floats;
        if self.seed % 8 == 5 && hash >> 4 & 15 == 0 {
            pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0])
        } else if hash & 15 >= self.style.roundness {
            low + (high - low) * fraction(hash)
        } else if hash & 1 << 8 == 0 {
            pick(&[0.0, 0.0, -0.0, 1.0, 1.0, 1.0, 0.5, 2.0, 3.0, -1.0])
        } else {
            pick(&self.hints.compared_floats)
        }
    }

    /// Whether textures should have few colours, so that neighbouring texels are often equal.
    pub(super) fn has_flat_textures(&self) -> bool {
        self.style.roundness > 8
    }

    /// One lane of a system value, within the range that an optimizer may assume.
    pub(super) fn system(&self, name: &str, component: usize, invocation: usize, bits: u8) -> Tracked {
        let key = mix(digest(name), component as u64);
        let own_key = mix(key, invocation as u64);
        let pixel = |axis: usize| (2 * (self.hash(axis as u64) % 8) + (invocation as u64 >> axis & 1)) as f64;
        let is_float = ["coord", "_pos", "tess_level", "barycentric"].iter().any(|part| name.contains(part));
        match name {
            "frag_coord" if component < 2 && bits >= 16 => Tracked::float(bits, pixel(component) + 0.5),
            "pixel_coord" => Tracked::int(bits, pixel(component) as u64),
            "helper_invocation" => Tracked::int(bits, 0),
            _ if bits == 1 => Tracked::int(1, (!self.hash(key).is_multiple_of(3)).into()),
            _ if is_float && bits >= 16 => Tracked::float(bits, 0.05 + 0.9 * fraction(self.hash(own_key))),
            _ => Tracked::int(bits, self.identifier(name, component.min(2), invocation as u64)),
        }
    }

    fn identifier(&self, name: &str, axis: usize, invocation: u64) -> u64 {
        let size = self.hints.workgroup.unwrap_or([MAX_INVOCATIONS as u32, 1, 1]);
        let lanes = self.lanes() as u64;
        let small = |name| self.hash(mix(digest(name), axis as u64)) % self.style.ids;
        // Now and then the last invocations of the workgroup run, which often have duties of their own.
        let groups = (volume(size) / lanes).max(1);
        let group = if self.seed % 7 == 6 { groups - 1 } else { self.hash(0) % self.style.ids % groups };
        let index = group * lanes + invocation;
        let (least, most) = self.hints.subgroup_sizes;
        let subgroup =
            [32, 4, 64, 8, 32, 16][self.seed as usize % 6].min(most).max(least).max(lanes.next_power_of_two());
        let local = || {
            index / size[..axis].iter().map(|&side| u64::from(side)).fold(1, u64::saturating_mul)
                % u64::from(size[axis])
        };
        match name {
            "local_invocation_index" => index,
            "local_invocation_id" => local(),
            "global_invocation_id" => small("workgroup_id") * u64::from(size[axis]) + local(),
            "workgroup_size" => size[axis].into(),
            "workgroup_id" => small("workgroup_id"),
            "num_workgroups" => small("workgroup_id") + 1 + small("num_workgroups"),
            "subgroup_size" => subgroup,
            "subgroup_invocation" => index % subgroup,
            "subgroup_id" => index / subgroup,
            "num_subgroups" => volume(size).div_ceil(subgroup),
            "vertex_id" | "vertex_id_zero_base" => small("vertex_id") + invocation,
            "invocation_id" => 0,
            _ if name.starts_with("base_") => small(name) % 2,
            _ => self.hash(mix(digest(name), axis as u64)) % 4,
        }
    }
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// A number from 0 to 1.
pub fn fraction(hash: u64) -> f64 {
    (hash >> 40) as f64 / f64::from(1 << 24)
}
