//! The three sizes of float, as bit patterns.

use super::Rounding;
use half::f16;

/// The number that a 16, 32 or 64-bit pattern stands for.
#[inline]
pub fn float_value(pattern: u64, bits: u8) -> f64 {
    match bits {
        32 => f32::from_bits(pattern as u32).into(),
        16 => f16::from_bits(pattern as u16).to_f64_const(),
        _ => f64::from_bits(pattern),
    }
}

/// The pattern of the nearest float of that size. Every NaN gives one pattern, since machines differ on payloads.
#[inline]
pub fn float_pattern(value: f64, bits: u8) -> u64 {
    match bits {
        32 if value.is_nan() => 0x7FC0_0000,
        32 => (value as f32).to_bits().into(),
        16 if value.is_nan() => 0x7E00,
        16 => f16::from_f32_const(round_to_odd(value)).to_bits().into(),
        _ if value.is_nan() => 0x7FF8 << 48,
        _ => value.to_bits(),
    }
}

/// Narrows so that a second rounding gives what one would. `f16::from_f64` rounds twice on some machines.
fn round_to_odd(value: f64) -> f32 {
    let inexact = f64::from(value as f32) != value;
    f32::from_bits(rounded_pattern(value, 32, Rounding::TowardZero) as u32 | u32::from(inexact))
}

/// Like [`float_pattern`], in any direction.
pub(super) fn rounded_pattern(value: f64, bits: u8, rounding: Rounding) -> u64 {
    let nearest = float_pattern(value, bits);
    let away_from_zero = match rounding {
        Rounding::Nearest => return nearest,
        Rounding::TowardZero => false,
        Rounding::Up => value > 0.0,
        Rounding::Down => value < 0.0,
    };
    let size = float_value(nearest, bits).abs();
    if away_from_zero { nearest + u64::from(size < value.abs()) } else { nearest - u64::from(size > value.abs()) }
}

pub fn smallest_normal(bits: u8) -> f64 {
    match bits {
        16 => f16::MIN_POSITIVE.to_f64_const(),
        32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}

pub fn largest_finite(bits: u8) -> f64 {
    match bits {
        16 => f16::MAX.to_f64_const(),
        32 => f32::MAX.into(),
        _ => f64::MAX,
    }
}

/// The distance from 1 to the next float.
pub fn epsilon(bits: u8) -> f64 {
    match bits {
        16 => 1.0 / 1024.0,
        32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}
