//! System values, each within the range that an optimizer may assume.

use super::address::{digest, mix};
use super::{Inputs, MAX_INVOCATIONS, Tracked};

impl Inputs<'_> {
    /// One lane of a system value.
    pub(super) fn system(&self, name: &str, component: usize, invocation: usize, bits: u8) -> Tracked {
        let key = mix(digest(name), component as u64);
        self.remember(mix(key, invocation as u64), bits, || {
            let pixel = || {
                let quads = if self.style(component as u64, false).ids > 2 { 512 } else { 8 };
                2 * (self.hash(component as u64) % quads) + (invocation as u64 >> component & 1)
            };
            let is_float = ["coord", "_pos", "tess_level", "barycentric"].iter().any(|part| name.contains(part));
            match name {
                "frag_coord" if component < 2 && bits >= 16 => Tracked::float(bits, pixel() as f64 + 0.5),
                "pixel_coord" => Tracked::int(bits, pixel()),
                "helper_invocation" => Tracked::int(bits, 0),
                _ if bits == 1 => Tracked::int(1, (!self.hash(key).is_multiple_of(3)).into()),
                _ if is_float && bits >= 16 => {
                    Tracked::float(bits, 0.05 + 0.9 * self.fraction(mix(key, invocation as u64)))
                }
                _ => Tracked::int(bits, self.identifier(name, component.min(2), invocation as u64)),
            }
        })
    }

    /// The place in its workgroup of the first invocation that runs.
    fn first_index(&self, size: [u32; 3]) -> u64 {
        let (key, lanes) = (digest("local_invocation_index"), self.lanes() as u64);
        let (style, groups) = (self.style(key, false), (volume(size) / lanes).max(1));
        // The first and last invocations of a workgroup often have duties of their own.
        let group = match style.hash(key) % 4 {
            _ if style.ids == 1 => 0,
            0 => groups - 1,
            1 => style.hash(0) % groups,
            _ => style.hash(0) % (2 * style.ids) % groups,
        };
        group * lanes
    }

    fn identifier(&self, name: &str, axis: usize, invocation: u64) -> u64 {
        let size = self.hints.workgroup.unwrap_or([MAX_INVOCATIONS as u32, 1, 1]);
        let small = |name| {
            let key = mix(digest(name), axis as u64);
            self.hash(key) % self.style(key, false).ids
        };
        let index = self.first_index(size) + invocation;
        let (least, most) = self.hints.subgroup_sizes;
        let subgroup = [32, 4, 64, 8, 32, 16][self.seed.base() as usize % 6].min(most).max(least);
        let subgroup = subgroup.max(self.lanes().next_power_of_two() as u64);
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

pub fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}
