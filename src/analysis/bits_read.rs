//! Which bits of each value anything depends on, from one backward sweep. All lanes of a vector share one mask.

use crate::ir::{AluOp, Cfg, Flags, Function, SideTable, Value, bit_mask};

/// For each value, a mask that covers every bit whose change could show. A value made later has all its bits read.
pub fn bits_read(func: &Function, cfg: &Cfg) -> SideTable<Value, u64> {
    // Kept inverted while it is built, so that the table's default means "all read".
    let mut unread = func.value_table(0u64);
    for &block in cfg.order() {
        func[block].instrs.iter().for_each(|&value| unread[value] = u64::MAX);
    }
    for &block in cfg.order() {
        func[block].phis.iter().flat_map(|&phi| func.srcs(phi)).for_each(|src| unread[src.value] = 0);
    }
    for &block in cfg.order().iter().rev() {
        if let Some(branch) = func.if_after(block) {
            unread[func[branch].condition] = 0;
        }
        for &value in func[block].instrs.iter().rev() {
            // Other bits could make an instruction wrap, which it has promised not to.
            let op = func[value].alu().filter(|_| !func[value].flags.intersects(Flags::NO_WRAP));
            let wanted = !unread[value] & bit_mask(func[value].shape.bits);
            for (index, src) in func.srcs(value).iter().enumerate() {
                unread[src.value] &=
                    op.and_then(|op| source_bits(func, value, op, index, wanted)).map_or(0, |read| !read);
            }
        }
    }
    unread.map(|unread| !unread)
}

/// The bits of source `index` on which the `wanted` bits of the result depend; `None` for all.
fn source_bits(func: &Function, value: Value, op: AluOp, index: usize, wanted: u64) -> Option<u64> {
    use AluOp::*;
    let bits = func[value].shape.bits;
    let constant = |index: usize| {
        if let crate::ir::Op::Const(pattern) = func[func.arg(value, index)].op { Some(pattern) } else { None }
    };
    let count = || constant(1).map(|count| count % u64::from(bits));
    let up_to_highest = bit_mask(wanted.bit_width() as u8);
    let field = |offset: u64, width: u64| {
        (width < 32 && offset.checked_add(width)? <= bits.into()).then(|| bit_mask(width as u8) << (offset % 64))
    };
    Some(match (op, index) {
        (Mov | Inot | Ixor | U2u8 | U2u16 | U2u32 | U2u64, _) | (Bcsel, 1..) => wanted,
        _ if op.is_vec() => wanted,
        _ if bits == 1 => return None,
        (Iand, _) => wanted & constant(1 - index).unwrap_or(u64::MAX),
        (Ior, _) => wanted & !constant(1 - index).unwrap_or(0),
        (Iadd | Isub | Imul | Ineg, _) => up_to_highest,
        (I2i8 | I2i16 | I2i32 | I2i64, _) => up_to_highest,
        (Ishl | Ushr | Ishr, 1) => u64::from(bits) - 1,
        (Ishl, _) => count().map_or(up_to_highest, |count| wanted >> count),
        (Ushr, _) => wanted << count()?,
        (Ishr, _) => wanted << count()? | u64::from(wanted > bit_mask(bits) >> count()?) << (bits - 1),
        (ExtractU8 | ExtractI8, 0) => field(constant(1)?.checked_mul(8)?, 8)?,
        (ExtractU16 | ExtractI16, 0) => field(constant(1)?.checked_mul(16)?, 16)?,
        (Ubfe | Ibfe | UbitfieldExtract | IbitfieldExtract, 0) => field(constant(1)?, constant(2)?)?,
        (Ubfe | Ibfe, _) | (Bfm, _) => 31,
        _ => return None,
    })
}
