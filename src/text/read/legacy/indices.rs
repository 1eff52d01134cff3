//! The older spellings of an intrinsic's indices.

use crate::ir::{Indices, Intrinsic};
use crate::text::read::scan::{Parsed, Scanner};

/// The qualifier of each bit of a numeric `access`, from the lowest.
const ACCESS_BITS: [&str; 9] = [
    "coherent",
    "restrict",
    "volatile",
    "writeonly",
    "readonly",
    "non-uniform",
    "reorderable",
    "non-temporal",
    "include-helpers",
];

const INTERPOLATIONS: [&str; 5] = ["NONE", "SMOOTH", "FLAT", "NOPERSPECTIVE", "EXPLICIT"];

/// The indices that there were before the printer named them.
const EARLIEST: [&str; 6] = ["base", "write_mask", "stream_id", "ucp_id", "desc_set", "binding"];

/// Today's spelling of one `key=value`, if that differs.
pub fn modern_item(key: &str, value: &str, op: Option<Intrinsic>) -> Option<String> {
    let number = value.parse::<u32>().ok();
    Some(match (key, number) {
        ("access", Some(0)) => "access=none".into(),
        ("access", None) if value.is_empty() => "access=none".into(),
        ("access", Some(bits)) => {
            let name = |bit: usize| ACCESS_BITS.get(bit).map_or_else(|| format!("bit{bit}"), |&name| name.into());
            format!("access={}", (0..32).filter(|bit| bits >> bit & 1 == 1).map(name).collect::<Vec<_>>().join("|"))
        }
        ("wrmask" | "write_mask", Some(mask)) => {
            format!("wrmask={}", Indices::mask_text(mask.try_into().ok()?, if mask < 16 { 4 } else { 16 }))
        }
        ("interp_mode", Some(mode)) => format!("interp_mode=INTERP_MODE_{}", INTERPOLATIONS.get(mode as usize)?),
        ("image_dim", _) if value == "true" || value == "false" => format!("image_array={value}"),
        ("type", _) => format!("{}_type={value}", if op?.info().has_result { "dest" } else { "src" }),
        ("location", _) => format!("io location={value}"),
        ("desc-set" | "stream-id" | "ucp-id", _) => format!("{}={value}", key.replace('-', "_")),
        _ => return None,
    })
}

/// Reads `(0, 15) /* base=0 */ /* wrmask=xyzw */` or `(base=0, wrmask=xyzw /*15*/)`, as `key=value` items.
pub(super) fn named_indices(mut line: Scanner, op: Option<Intrinsic>) -> Parsed<String> {
    if !line.eat("(") {
        return line.finish().map(|()| String::new());
    }
    let (mut text, mut depth) = (String::new(), 1);
    while depth > 0 {
        text += line.take_while(|byte| !b"()/".contains(&byte));
        let mark = ["(", ")", "/"].into_iter().find(|mark| line.rest().starts_with(mark));
        match mark {
            None => return line.expected("`)`"),
            Some("/") if line.block_comment().is_some() => {}
            Some(mark) => {
                line.eat(mark);
                depth += i32::from(mark == "(") - i32::from(mark == ")");
                text += if depth > 0 { mark } else { "" };
            }
        }
    }
    if text.contains(|c: char| c.is_ascii_alphabetic()) || text.trim().is_empty() {
        return line.finish().map(|()| text);
    }
    let mut items: Vec<_> =
        std::iter::from_fn(|| line.block_comment()).filter(|item| item.contains('=')).map(String::from).collect();
    if items.is_empty() {
        let mut keys = op.iter().flat_map(|op| op.info().indices).filter(|key| EARLIEST.contains(key));
        let item = |(position, number): (usize, &str)| match keys.next() {
            Some(key) => format!("{key}={}", number.trim()),
            None => format!("index{position}={}", number.trim()),
        };
        items = text.split(',').enumerate().map(item).collect();
    }
    line.finish().map(|()| items.join(", "))
}
