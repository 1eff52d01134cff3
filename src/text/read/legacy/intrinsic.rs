//! `intrinsic name (sources) (indices)`, and intrinsics that have been renamed or merged.

use super::indices::named_indices;
use crate::ir::{Intrinsic, Modes, Shape, Src, Value};
use crate::text::read::body::Body;
use crate::text::read::instr::Sources;
use crate::text::read::scan::{Parsed, Scanner};

const RENAMED: [(&str, &str); 13] = [
    ("discard", "terminate"),
    ("discard_if", "terminate_if"),
    ("scoped_barrier", "barrier"),
    ("load_work_group_id", "load_workgroup_id"),
    ("load_num_work_groups", "load_num_workgroups"),
    ("load_local_group_size", "load_workgroup_size"),
    ("load_work_group_size", "load_workgroup_size"),
    ("load_var", "load_deref"),
    ("store_var", "store_deref"),
    ("copy_var", "copy_deref"),
    ("interp_var_at_centroid", "interp_deref_at_centroid"),
    ("interp_var_at_sample", "interp_deref_at_sample"),
    ("interp_var_at_offset", "interp_deref_at_offset"),
];

/// Each atomic operation was an intrinsic of its own, with these endings.
const ATOMICS: [(&str, &str); 14] = [
    ("add", "iadd"),
    ("imin", "imin"),
    ("umin", "umin"),
    ("imax", "imax"),
    ("umax", "umax"),
    ("and", "iand"),
    ("or", "ior"),
    ("xor", "ixor"),
    ("exchange", "xchg"),
    ("fadd", "fadd"),
    ("fmin", "fmin"),
    ("fmax", "fmax"),
    ("comp_swap", "cmpxchg"),
    ("fcomp_swap", "fcmpxchg"),
];

/// The execution scope, memory scope and modes of each barrier. Mesa moved no memory access across a control barrier.
const BARRIERS: [(&str, &str, &str, &str); 7] = [
    ("barrier", "WORKGROUP", "WORKGROUP", "shader_out|ssbo|shared|global"),
    ("control_barrier", "WORKGROUP", "WORKGROUP", "shader_out|ssbo|shared|global"),
    ("memory_barrier", "NONE", "DEVICE", "shader_out|image|ssbo|shared|global"),
    ("group_memory_barrier", "NONE", "WORKGROUP", "shader_out|image|ssbo|shared|global"),
    ("memory_barrier_buffer", "NONE", "DEVICE", "ssbo|global"),
    ("memory_barrier_image", "NONE", "DEVICE", "image"),
    ("memory_barrier_shared", "NONE", "WORKGROUP", "shared"),
];

/// Today's intrinsic for an old name, and the indices that now say what the name did.
pub fn modern_intrinsic(name: &str) -> Option<(Intrinsic, String)> {
    if let Some((_, execution, scope, modes)) = BARRIERS.iter().find(|barrier| barrier.0 == name) {
        let indices =
            format!("execution_scope={execution}, memory_scope={scope}, mem_semantics=ACQ|REL, mem_modes={modes}");
        return Some((Intrinsic::Barrier, indices));
    }
    if let Some((_, renamed)) = RENAMED.iter().find(|entry| entry.0 == name) {
        return Some((Intrinsic::from_name(renamed)?, String::new()));
    }
    let (memory, ending) = name.split_once("_atomic_")?;
    let (_, operation) = ATOMICS.iter().find(|entry| entry.0 == ending)?;
    let (memory, swap) = (memory.replace("var", "deref"), if ending.ends_with("swap") { "_swap" } else { "" });
    Some((Intrinsic::from_name(&format!("{memory}_atomic{swap}"))?, format!("atomic_op={operation}")))
}

impl<'t> Body<'_, 't> {
    /// Reads what follows `intrinsic`.
    pub fn old_intrinsic(&mut self, mut line: Scanner<'t>, shape: Shape) -> Parsed<Value> {
        let name = line.word();
        if name.is_empty() || line.peek() != Some(b'(') {
            return line.expected("an intrinsic's name and its sources");
        }
        let mut srcs = self.arguments(&mut line)?;
        let mut is_understood = true;
        // Until 2018 a list of variables came between the sources and the indices.
        let mut after = line;
        if after.eat("(") && after.through(b')').is_ok_and(|list| !list.contains('=')) && after.peek() == Some(b'(') {
            let stored = srcs.first().map(|src| self.func[src.value].shape).filter(|_| name == "store_var");
            let moved = stored.or((name.contains("var") && !name.contains("image")).then_some(shape));
            let mode = if name == "load_var" { Modes::SHADER_IN } else { Modes::SHADER_OUT };
            let mut places = Sources::new();
            line.expect("(")?;
            while !line.eat(")") {
                let (place, is_typed) =
                    self.variable_chain(&mut line, moved.filter(|&shape| shape != Shape::NONE), mode)?;
                places.push(Src::new(place));
                is_understood &= is_typed && name.contains("var");
                line.eat(",");
            }
            srcs.splice(..0, places);
        }
        let op = modern_intrinsic(name).map(|(op, _)| op).or_else(|| Intrinsic::from_name(name));
        let indices = named_indices(line, op)?;
        let name = if is_understood { name.into() } else { format!("{name}_of_variable") };
        let op = self.resolve_intrinsic(&name, &indices, srcs.len(), shape, line.offset())?;
        Ok(self.emit_intrinsic(op, shape, &srcs))
    }
}
