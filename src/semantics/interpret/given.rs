//! Inputs that the user sets by name.

use super::{Inputs, Tracked};
use crate::ir::bit_mask;
use indexmap::IndexMap;

/// For a place such as `light.color`, the text of each lane.
pub type Given = IndexMap<String, Vec<String>>;

/// What is known of the numbers in a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Floats,
    Integers,
    /// The value's spelling decides.
    Either,
}

/// How a load's place is laid out.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    /// A variable, member or element of this many lanes.
    Lanes(usize),
    /// Lowered memory, named like `ubo[0]+16`, with this many bytes from lane to lane.
    Bytes(u64),
    Unknown,
}

impl Inputs<'_> {
    /// The value that the user gave for a lane of a place.
    pub(super) fn given_for(
        &mut self,
        place: &str,
        extent: Extent,
        lane: usize,
        bits: u8,
        holds: Holds,
    ) -> Option<Tracked> {
        let (name, index) = locate(&self.given, place, extent, lane)?;
        let texts = &self.given[name];
        let text = texts.get(index)?;
        self.used.insert(name.into());
        if let Extent::Lanes(width) = extent
            && name == place
            && texts.len() > width
        {
            self.misfits.insert(format!("`{name}` has {width} lanes, and is given {} values", texts.len()));
        }
        let value = parse(text, bits, holds);
        if value.is_none() {
            self.misfits.insert(format!("`{text}` does not fit the {bits}-bit type of `{name}`"));
        }
        value
    }
}

/// The setting that covers a lane, and which of its values does.
fn locate<'g>(given: &'g Given, place: &str, extent: Extent, lane: usize) -> Option<(&'g str, usize)> {
    let setting = |name: &str, index| Some((given.get_key_value(name)?.0.as_str(), index));
    match extent {
        Extent::Bytes(step) => {
            let (block, start) = split_offset(place)?;
            given.iter().rev().find_map(|(name, texts)| {
                let (_, first) = split_offset(name).filter(|&(other, _)| other == block)?;
                let distance = start.checked_add(lane as u64 * step)?.checked_sub(first)?;
                let index = distance / step;
                (distance % step == 0 && index < texts.len() as u64).then_some((name.as_str(), index as usize))
            })
        }
        Extent::Lanes(2..) => setting(place, lane),
        _ => setting(place, lane).or_else(|| {
            let (whole, index) = place.strip_suffix(']')?.rsplit_once('[')?;
            setting(whole, index.parse().ok()?)
        }),
    }
}

fn split_offset(name: &str) -> Option<(&str, u64)> {
    let (block, offset) = name.rsplit_once('+')?;
    Some((block, offset.parse().ok()?))
}

fn parse(text: &str, bits: u8, holds: Holds) -> Option<Tracked> {
    let integer = |value: i128| {
        let fits = (-(1 << (bits - 1))..=bit_mask(bits).into()).contains(&value);
        fits.then(|| Tracked::int(bits, value as u64))
    };
    if let Some(hex) = text.strip_prefix("0x") {
        return integer(i128::from_str_radix(hex, 16).ok()?);
    }
    let text = match text {
        "true" => "1",
        "false" => "0",
        number => number,
    };
    match (holds, text.parse::<i128>()) {
        (Holds::Floats, _) | (Holds::Either, Err(_)) if bits >= 16 => Some(Tracked::float(bits, text.parse().ok()?)),
        (_, Ok(whole)) => integer(whole),
        _ => integer(text.parse::<f64>().ok().filter(|number| number.fract() == 0.0)? as i128),
    }
}
