//! The kinds of number that inputs are drawn from.
//!
//! Random bits would fail every bounds check and make every loop endless. So each part of a seed has a style: small
//! counts, the shader's own constants, floats from one range.

use super::Hints;
use super::address::mix;

#[derive(Clone, Copy, Debug)]
enum Ints {
    Between(i64, i64),
    /// At or next to a constant that the shader compares with.
    Compared,
    /// Bits that are also floats of a moderate size, at 16 bits and at 32.
    Packed,
    PowerOfTwo,
    /// Few bits are set, as in a word of flags.
    Sparse,
    Any,
}

#[derive(Clone, Copy, Debug)]
enum Floats {
    Between(f64, f64),
    /// Positive, with a binary exponent between these.
    Magnitudes(f64, f64),
    /// On either side of a constant that the shader compares with.
    Compared,
}

#[derive(Clone, Copy, Debug)]
pub struct Style {
    salt: u64,
    uniforms: &'static [Ints],
    data: &'static [Ints],
    floats: Floats,
    /// Out of 16, the chance of a round float or of one that the shader compares with.
    roundness: u64,
    /// Out of 16, the chance of a NaN, an infinity or -0. Many of them suit a small shader, and few a large one.
    specials: u64,
    /// Workgroups and vertices are numbered from below this.
    pub ids: u64,
}

/// The styles of the first seeds: uniforms, data, floats, roundness and ids. Later seeds mix them.
type Row = (&'static [Ints], &'static [Ints], Floats, u64, u64);
const ROWS: [Row; 16] = {
    use Floats::{Between as Range, Magnitudes};
    use Ints::*;
    [
        (&[Between(4, 9)], &[Packed], Range(0.05, 1.0), 0, 1),
        (&[Between(0, 3), Compared], &[Between(0, 5), Compared], Range(-1.0, 1.5), 2, 1),
        (&[Between(1, 2)], &[Between(0, 2), Packed], Range(0.0, 1.0), 11, 1),
        (&[Between(5, 40)], &[Any], Range(0.1, 3.0), 1, 3),
        (&[PowerOfTwo], &[Packed, Between(0, 255)], Range(-3.0, 3.0), 0, 2),
        (&[Between(0, 1), Between(1, 6), Any], &[Any, Between(0, 3)], Range(0.01, 0.5), 5, 1),
        (&[Any, Between(-3, 3), Compared], &[Any, Between(-3, 3), Compared], Range(-2.0, 30.0), 3, 40),
        (&[Between(1, 4), Between(30, 300), Between(256, 2000)], &[Between(0, 9), Packed], Range(1.0, 2.5), 0, 2),
        (&[Between(1, 3), Compared], &[Any], Range(0.0, 1.0), 0, 2),
        (&[Between(0, 1)], &[Sparse, Between(0, 1)], Range(-1.0, 1.0), 0, 2),
        (&[Between(1, 3), Between(1, 3), Between(500, 70_000)], &[Packed], Magnitudes(-10.0, 0.0), 0, 3),
        (&[Between(2, 5)], &[Between(0, 40)], Range(0.3, 0.7), 0, 4),
        (&[Compared, Between(1, 8)], &[Compared, Any], Floats::Compared, 0, 2),
        (&[Between(1, 3), Between(30, 130)], &[Any], Range(0.0, 1.0), 1, 3),
        (&[Sparse, Between(0, 4)], &[Between(-300, 300)], Magnitudes(-4.0, 10.0), 0, 2),
        (&[Between(1, 12)], &[Packed, Any], Range(-0.02, 0.02), 2, 1),
    ]
};

impl Style {
    /// How many seeds have a style of their own.
    pub const PLAIN: u64 = ROWS.len() as u64;

    pub fn new(salt: u64) -> Self {
        let row = |part| ROWS[if salt < Self::PLAIN { salt } else { mix(salt, part) >> 8 } as usize % ROWS.len()];
        Self {
            salt,
            uniforms: row(0).0,
            data: row(1).1,
            floats: row(2).2,
            roundness: row(3).3,
            specials: match salt % 16 {
                5 => 1,
                13 => 8,
                _ => 0,
            },
            ids: row(4).4,
        }
    }

    pub fn hash(&self, key: u64) -> u64 {
        mix(self.salt, key)
    }

    /// Whether textures should have few colours, so that neighbouring texels are often equal.
    pub fn has_flat_textures(&self) -> bool {
        self.roundness > 8
    }

    pub fn integer(&self, key: u64, is_data: bool, hints: &Hints) -> u64 {
        let hash = self.hash(key);
        let kinds = if is_data { self.data } else { self.uniforms };
        let choice = mix(hash, 0);
        match kinds[(choice >> 8) as usize % kinds.len()] {
            Ints::Between(low, high) => (low + (hash % (high - low + 1) as u64) as i64) as u64,
            Ints::Compared => {
                let step = [0, 0, 0, 0, 0, 0, 1, -1][choice as usize % 8];
                hints.compared_ints[hash as u32 as usize % hints.compared_ints.len()].wrapping_add_signed(step)
            }
            Ints::Packed => hash & 0x87FF_87FF_87FF_87FF | 0x3800_3800_3800_3800,
            Ints::PowerOfTwo => 1 << (hash % 9),
            Ints::Sparse => hash & mix(hash, 1) & mix(hash, 2),
            Ints::Any => hash,
        }
    }

    pub fn float(&self, key: u64, hints: &Hints) -> f64 {
        let hash = self.hash(key);
        let pick = |values: &[f64]| values[(hash >> 16) as u16 as usize % values.len()];
        let between = |low: f64, high: f64| low + (high - low) * fraction(hash);
        if hash >> 4 & 15 < self.specials {
            pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0])
        } else if hash & 15 >= self.roundness {
            match self.floats {
                Floats::Between(low, high) => between(low, high),
                Floats::Magnitudes(low, high) => libm::exp2(between(low, high)),
                Floats::Compared => match pick(&hints.compared_floats) {
                    0.0 => between(-0.1, 0.1),
                    constant => between(0.0, 2.0) * constant,
                },
            }
        } else if hash & 1 << 8 == 0 {
            pick(&[0.0, 0.0, -0.0, 1.0, 1.0, 1.0, 0.5, 2.0, 3.0, -1.0])
        } else {
            pick(&hints.compared_floats)
        }
    }
}

/// A number from 0 to 1.
pub fn fraction(hash: u64) -> f64 {
    (hash >> 40) as f64 / f64::from(1 << 24)
}
