//! Float flags for text that prints none, and header lines that have changed.
//!
//! Before Mesa 26 an instruction was either exact (`fadd!`) or open to every inexact rewrite. An execution mode that
//! preserved signed zeros, infinities or NaNs, or that flushed denormals, turned those rewrites off for its bit size.

use crate::ir::{BaseType, Flags, FloatMode, Function, Header, Module, Op, Shader, Value};

const MODE_KEY: &str = "float_controls_execution_mode";

/// Each control has a bit for each of three sizes. These count such groups from the lowest bit.
const FLUSH: u32 = 1;
const FIRST_PRESERVE: u32 = 2;
/// Today's layout has the two denormal groups, and then the two of rounding.
const GROUPS_TODAY: u32 = 4;

/// Today's spelling of a header key.
pub fn modernize_key(key: &str) -> &str {
    match key {
        "workgroup-size" | "local-size" => "workgroup_size",
        "shared-size" => "shared_size",
        _ => key,
    }
}

/// Brings a shader from before float flags up to date. `is_known_old` says that its code showed its age.
pub fn modernize_floats(shader: &mut Shader, is_known_old: bool) {
    let FloatMode(mode) = shader.module.float_mode();
    let is_old =
        is_known_old || shader.module.header_value("subgroup_size").is_some() || mode >> (3 * GROUPS_TODAY) != 0;
    if !is_old {
        return;
    }
    let group = |index: u32| mode >> (3 * index) & 7;
    // One group once preserved all three things, and later each had its own. No size rounds in two ways.
    let has_three =
        shader.module.header_value("source_blake3").is_some() || mode >> 15 != 0 || group(3) & group(4) != 0;
    let rounding = FIRST_PRESERVE + if has_three { 3 } else { 1 };
    let strict_sizes = (FLUSH..rounding).fold(0, |sizes, index| sizes | group(index));
    modernize_header(&mut shader.module, FloatMode(mode & 0o77 | group(rounding) << 6 | group(rounding + 1) << 9));
    for func in shader.functions.items_mut() {
        let values: Vec<_> = func.values().collect();
        for &value in &values {
            if float_sizes(func, value) & strict_sizes != 0 {
                func[value].flags |= Flags::FLOAT;
            }
        }
        preserve_for_exact_users(func, values);
    }
}

/// Leaves no line by which the header could be taken for old again.
fn modernize_header(module: &mut Module, mode: FloatMode) {
    let modernize = |line: &str| match line.split_once(": ") {
        Some((MODE_KEY, _)) => (mode.0 != 0).then(|| format!("{MODE_KEY}: {:#010x}", mode.0)).into_iter().collect(),
        Some(("subgroup_size", size)) => {
            // Smaller numbers name ways in which the size may vary.
            let (most, least) =
                size.parse::<u32>().ok().filter(|&size| size >= 4).map_or((128, 1), |size| (size, size));
            vec![format!("max_subgroup_size: {most}"), format!("min_subgroup_size: {least}")]
        }
        Some(("divergence_analysis_run", _)) => Vec::new(),
        _ => vec![line.into()],
    };
    module.header =
        Header::new(module.header.lines().iter().flat_map(|line| modernize(line)).map(Into::into).collect());
}

/// A bit for each of 16, 32 and 64, set if an ALU instruction reads or gives floats of that size.
fn float_sizes(func: &Function, value: Value) -> u32 {
    let Op::Alu(op) = func[value].op else { return 0 };
    let sources = op.info().sources.iter().zip(func.srcs(value).iter().map(|src| src.value));
    let floats = sources.chain([(&op.info().result, value)]).filter(|(ty, _)| ty.base == BaseType::Float);
    floats.fold(0, |sizes, (_, value)| sizes | 1 << (func[value].shape.bits / 32))
}

/// Today an instruction without flags promises a finite result. It made no such promise to an exact user such as
/// `fneu! x, x`, so what feeds one keeps its infinities and NaNs.
fn preserve_for_exact_users(func: &mut Function, mut pending: Vec<Value>) {
    pending.retain(|&value| func[value].flags.contains(Flags::EXACT));
    let mut seen = func.value_table(false);
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut seen[value], true) && matches!(func[value].op, Op::Alu(_) | Op::Phi) {
            if func[value].alu().is_some_and(|op| op.involves_float()) {
                func[value].flags |= Flags::PRESERVE_INF | Flags::PRESERVE_NAN;
            }
            pending.extend(func.srcs(value).iter().map(|src| src.value));
        }
    }
}
