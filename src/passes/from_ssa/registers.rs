//! Declares, loads and stores registers.

use crate::ir::{Builder, Flags, Function, Indices, IndicesId, Intrinsic, Module, Op, Shape, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Register {
    declaration: Value,
    shape: Shape,
    load: IndicesId,
    store: IndicesId,
}

impl Register {
    pub fn load(self, build: &mut Builder) -> Value {
        build.intrinsic(Intrinsic::LoadReg, self.load, self.shape, &[self.declaration])
    }

    pub fn store(self, build: &mut Builder, value: Value) {
        build.intrinsic(Intrinsic::StoreReg, self.store, Shape::NONE, &[value, self.declaration]);
    }
}

#[derive(Default)]
pub struct Registers {
    declarations: Vec<Value>,
    /// The indices of a declaration, a load and a store.
    indices: FxHashMap<Shape, [IndicesId; 3]>,
}

impl Registers {
    pub fn declare(&mut self, func: &mut Function, module: &mut Module, shape: Shape) -> Register {
        let [declare, load, store] = *self.indices.entry(shape).or_insert_with(|| {
            let (Shape { bits, lanes }, mask) = (shape, Indices::mask_text(shape.lane_mask(), shape.lanes));
            // Nothing here knows which values are uniform, and a divergent register can hold either kind.
            let texts = [
                format!("num_components={lanes}, num_array_elems=0, bit_size={bits}, divergent=1"),
                "base=0, legacy_fabs=0, legacy_fneg=0".into(),
                format!("base=0, wrmask={mask}, legacy_fsat=0"),
            ];
            texts.map(|text| module.indices.intern_ref(text.as_str()))
        });
        let op = Op::Intrinsic(Intrinsic::DeclReg, declare);
        let declaration = func.create(op, Shape::scalar(32), Flags::empty(), &[]);
        self.declarations.push(declaration);
        Register { declaration, shape, load, store }
    }

    pub fn into_declarations(self) -> Vec<Value> {
        self.declarations
    }
}
