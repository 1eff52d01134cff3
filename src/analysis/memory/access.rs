//! Lists the instructions that read or write memory that can change.

use super::{Place, Places};
use crate::ir::{
    Access, Block, Cfg, Construct, Function, Indices, Intrinsic, IntrinsicProperties, Modes, Module, Op, Purity,
    SideTable, Span, Value,
};
use std::ops::Range;

/// Some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Some lanes of a scalar or vector.
    Lanes(Place, u16),
    /// An aggregate, or a component that is chosen at run time.
    Whole(Place),
    /// Anything in these modes, or nothing if there are none.
    Modes(Modes),
}

impl Reach {
    pub const NOTHING: Self = Self::Modes(Modes::empty());
    pub const EVERYTHING: Self = Self::Modes(Modes::all());

    pub fn place(self) -> Option<Place> {
        match self {
            Self::Lanes(place, _) | Self::Whole(place) => Some(place),
            Self::Modes(_) => None,
        }
    }

    pub fn lanes(self) -> u16 {
        if let Self::Lanes(_, lanes) = self { lanes } else { u16::MAX }
    }
}

/// The first three can be removed or merged. A volatile, coherent or atomic access is `Fixed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Copy,
    Fixed,
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryAccess {
    pub instr: Value,
    pub kind: AccessKind,
    pub reads: Reach,
    pub writes: Reach,
    /// For a load or store of one component, its lane. The reach is then in terms of the whole vector.
    pub component: Option<u8>,
}

/// The accesses of a function in text order. Pure loads are left out.
#[derive(Clone, Debug)]
pub struct Accesses {
    pub places: Places,
    all: Vec<MemoryAccess>,
    by_block: SideTable<Block, Range<u32>>,
}

impl Accesses {
    /// `intrinsics` are those of [`Analyses::intrinsics`](crate::analysis::Analyses::intrinsics).
    pub fn new(func: &Function, module: &Module, cfg: &Cfg, intrinsics: &[(Block, Value)]) -> Self {
        let (all, by_block) = (Vec::with_capacity(intrinsics.len()), func.block_table(0..0));
        let (mut accesses, mut rest) =
            (Self { places: Places::default(), all, by_block }, intrinsics.iter().peekable());
        for &block in cfg.order() {
            let start = accesses.all.len() as u32;
            while let Some(&(_, value)) = rest.next_if(|&&(home, _)| home == block) {
                accesses.all.extend(accesses.places.access(func, module, value));
            }
            accesses.by_block[block] = start..accesses.all.len() as u32;
        }
        accesses
    }

    pub fn all(&self) -> &[MemoryAccess] {
        &self.all
    }

    /// False only if no access can be about the same place as another, or as the other end of a copy.
    pub fn may_repeat(&self) -> bool {
        let mut is_named = SideTable::filled(self.places.nodes.len(), false);
        let named = self.all.iter().flat_map(|access| [access.reads.place(), access.writes.place()]).flatten();
        named.map(|place| self.places.nodes[place].root).any(|root| std::mem::replace(&mut is_named[root], true))
    }

    /// Where in [`Self::all`] the accesses of a span of blocks are.
    pub fn range(&self, span: Span) -> Range<usize> {
        self.by_block[span.first].start as usize..self.by_block[span.last].end as usize
    }

    pub fn in_block(&self, block: Block) -> Range<usize> {
        self.range(Span { first: block, last: block })
    }

    pub fn inside(&self, func: &Function, construct: Construct) -> Range<usize> {
        let around = func.around(construct);
        self.by_block[around.first].end as usize..self.by_block[around.last].start as usize
    }
}

impl Places {
    /// What an instruction does to memory that can change, if anything.
    pub fn access(&mut self, func: &Function, module: &Module, instr: Value) -> Option<MemoryAccess> {
        let fixed = |reads, writes| MemoryAccess { instr, kind: AccessKind::Fixed, reads, writes, component: None };
        let purity = func.purity(module, instr);
        // Memory that only this shader writes is of no use unless it changes, whatever a load of it claims.
        let names_own_memory = || {
            let deref =
                (func[instr].intrinsic() == Some(Intrinsic::LoadDeref)).then(|| func[func.arg(instr, 0)].deref());
            deref.flatten().is_some_and(|deref| deref.modes.intersects(Modes::PRIVATE | Modes::SHARED))
        };
        if purity < Purity::Removable && !names_own_memory() {
            return None;
        }
        let Op::Intrinsic(op, indices) = func[instr].op else {
            return Some(fixed(Reach::EVERYTHING, Reach::EVERYTHING));
        };
        let indices = &module.indices[indices];
        let through_pointer = match op {
            Intrinsic::LoadDeref | Intrinsic::StoreDeref => self.load_or_store(func, module, instr, indices),
            Intrinsic::CopyDeref => self.copy(func, module, instr, indices),
            Intrinsic::DerefAtomic | Intrinsic::DerefAtomicSwap => {
                self.of(func, module, func.arg(instr, 0)).map(Reach::Whole).map(|reach| fixed(reach, reach))
            }
            _ => None,
        };
        through_pointer.or_else(|| {
            let (mut reads, writes) = modes_touched(op, indices, purity);
            if func.reads_private_handle(instr) {
                reads |= Modes::PRIVATE;
            }
            (!(reads | writes).is_empty()).then(|| fixed(Reach::Modes(reads), Reach::Modes(writes)))
        })
    }

    fn load_or_store(
        &mut self,
        func: &Function,
        module: &Module,
        instr: Value,
        indices: &Indices,
    ) -> Option<MemoryAccess> {
        let place = self.of(func, module, func.arg(instr, 0))?;
        let stored = func.srcs(instr).get(1).map(|src| src.value);
        let shape = func[stored.unwrap_or(instr)].shape;
        let mask = indices.write_mask.unwrap_or(u16::MAX) & shape.lane_mask();
        let component = self.as_lane(module, place);
        let fits = module.types.shape(self.ty(place)) == Some(shape);
        if !fits || self.is_ordered(place, indices.access.unwrap_or_default()) {
            // As a write too, so that no plain load after it is answered from before it.
            let reach = Reach::Whole(place);
            return Some(MemoryAccess { instr, kind: AccessKind::Fixed, reads: reach, writes: reach, component: None });
        }
        let reach = component.map_or(Reach::Lanes(place, mask), |(vector, lane)| Reach::Lanes(vector, mask << lane));
        let (kind, reads, writes) = match stored {
            Some(_) => (AccessKind::Store, Reach::NOTHING, reach),
            None => (AccessKind::Load, reach, Reach::NOTHING),
        };
        Some(MemoryAccess { instr, kind, reads, writes, component: component.map(|(_, lane)| lane) })
    }

    fn copy(&mut self, func: &Function, module: &Module, instr: Value, indices: &Indices) -> Option<MemoryAccess> {
        let (target, source) = (self.of(func, module, func.arg(instr, 0))?, self.of(func, module, func.arg(instr, 1))?);
        let qualifiers = indices.copy_access();
        let is_ordered = self.is_ordered(target, qualifiers) || self.is_ordered(source, qualifiers);
        let kind = if is_ordered { AccessKind::Fixed } else { AccessKind::Copy };
        let reads = if is_ordered { Reach::EVERYTHING } else { Reach::Whole(source) };
        Some(MemoryAccess { instr, kind, reads, writes: Reach::Whole(target), component: None })
    }

    /// Whether others may watch or change a place between any two accesses.
    fn is_ordered(&self, place: Place, qualifiers: Access) -> bool {
        (qualifiers | self.nodes[place].access).intersects(Access::VOLATILE | Access::COHERENT | Access::ATOMIC)
    }
}

/// The modes that an intrinsic may read and write, where it names no place.
fn modes_touched(op: Intrinsic, indices: &Indices, purity: Purity) -> (Modes, Modes) {
    use Intrinsic::*;
    let both = |modes| (modes, modes);
    match op {
        Barrier => both(barrier_modes(indices).unwrap_or(Modes::PRIVATE.complement())),
        EmitVertex | EmitVertexWithCounter | EndPrimitive | EndPrimitiveWithCounter => both(Modes::SHADER_OUT),
        // What was stored so far is final, and whether the invocation is a helper changes.
        Terminate | TerminateIf | Demote | DemoteIf => (Modes::PRIVATE.complement(), Modes::SYSTEM),
        // A texel buffer can be a view of a storage buffer.
        ImageDerefLoad | ImageDerefSparseLoad if purity != Purity::Effect => (Modes::BUFFERS, Modes::empty()),
        ImageDerefStore | ImageDerefAtomic | ImageDerefAtomicSwap => both(Modes::BUFFERS),
        DeclReg | LoadReg | LoadRegIndirect | StoreReg | StoreRegIndirect => both(Modes::empty()),
        _ if purity == Purity::Effect => both(Modes::all()),
        _ if op.info().properties.intersects(IntrinsicProperties::SUBGROUP | IntrinsicProperties::QUAD) => {
            both(Modes::empty())
        }
        _ => (Modes::all(), Modes::empty()),
    }
}

fn barrier_modes(indices: &Indices) -> Option<Modes> {
    let names = indices.get("mem_modes")?.split('|').filter(|name| !name.is_empty());
    let modes: Modes = names.map(|name| Modes::from_name(&name.to_uppercase())).collect::<Option<_>>()?;
    // Waiting for each other is how invocations hand over what their group shares.
    let waits = indices.get("execution_scope") != Some("NONE");
    Some(if waits { modes | Modes::SHARED | Modes::SHADER_OUT | Modes::TASK_PAYLOAD } else { modes })
}
