//! Random memory accesses, calls, and operations across invocations.

use super::Generator;
use super::values::Kind;
use crate::ir::Intrinsic::{self, *};
use crate::ir::{
    AluOp, BaseType, Deref, DerefKind, Flags, Indices, Modes, Op, Shape, Src, Stage, Tex, TypeKind, Value,
};

const WORD: Shape = Shape::scalar(32);
const UINT: Kind = Kind::Int(32);
const FLOAT: Kind = Kind::Float(32);

impl Generator<'_> {
    pub fn read_inputs(&mut self) {
        if self.stage == Stage::Compute {
            let index = self.intrinsic(LoadLocalInvocationIndex, "", WORD, &[]);
            self.pool.add(UINT, index);
        } else {
            for name in ["shade", "tag"] {
                let input = self.root(name);
                self.load(input);
            }
        }
        for _ in 0..3 {
            let setting = self.setting();
            self.load(setting);
        }
    }

    pub fn initialize_locals(&mut self) {
        let mut places = ["count", "weight", "point"].map(|name| self.root(name)).to_vec();
        let (table, pairs) = (self.root("table"), self.root("pairs"));
        places.extend((0..4).map(|index| self.child(table, DerefKind::Element(index), "uint")));
        for index in 0..2 {
            let pair = self.child(pairs, DerefKind::Element(index), "Pair");
            places.extend([self.member(pair, "key", "uint"), self.member(pair, "place", "vec2")]);
        }
        places.into_iter().for_each(|place| self.store(place, u16::MAX));
    }

    pub fn read_parameters(&mut self) {
        let [pointer, int, float] =
            [0, 1, 2].map(|at| self.intrinsic(LoadParam, &format!("param_idx={at}"), WORD, &[]));
        self.pointer = Some(self.cast(pointer, Modes::FUNCTION_TEMP, "uint"));
        self.pool.add(UINT, int);
        self.pool.add(FLOAT, float);
    }

    pub fn effect(&mut self) {
        match self.rng.u32(..20) {
            0..6 => {
                let place = self.place();
                self.load(place);
            }
            6..11 => {
                let (place, mask) = (self.place(), self.rng.u16(..) | self.rng.u16(..));
                self.store(place, mask);
            }
            11..13 => {
                let setting = self.setting();
                self.load(setting);
            }
            13 if !self.helpers.is_empty() => self.call(),
            14 | 15 if self.stage == Stage::Compute => self.cooperate(),
            14 | 15 => self.shade(),
            _ => {
                let kind = self.any_kind();
                self.observe(kind);
            }
        }
    }

    /// Makes the latest value of a kind visible from outside.
    pub fn observe(&mut self, kind: Kind) {
        if let Some(pointer) = self.pointer {
            return self.store(pointer, 1);
        }
        let Some(mut value) = self.pool.latest(kind) else { return };
        let (scalar, prefix) = match kind {
            Kind::Bool | Kind::Int(32) => ("uint".into(), "u".into()),
            Kind::Float(32) => ("float".into(), String::new()),
            Kind::Float(64) => ("double".into(), "d".into()),
            Kind::Float(bits) => (format!("float{bits}_t"), format!("f{bits}")),
            Kind::Int(bits) => (format!("uint{bits}_t"), format!("u{bits}")),
        };
        if kind == Kind::Bool {
            value = self.builder().alu(AluOp::B2i32, &[value]);
        }
        let lanes = self.func[value].shape.lanes;
        let ty = if lanes == 1 { scalar } else { format!("{prefix}vec{lanes}") };
        let buffer = self.buffer(2, "Results");
        let array = self.member(buffer, &format!("of_{ty}"), &format!("{ty}[{}]", self.recipe.instructions + 100));
        let place = self.child(array, DerefKind::Element(self.results_written), &ty);
        self.results_written += 1;
        self.store_value(place, value, u16::MAX);
    }

    fn call(&mut self) {
        let pointer = self.pointer.unwrap_or_else(|| self.root("count"));
        let srcs = [pointer, self.value(UINT, 1), self.value(FLOAT, 1)].map(Src::new);
        let callee = self.choose(self.helpers);
        self.builder().instr(Op::Call(callee), Shape::NONE, Flags::empty(), &srcs);
        self.load(pointer);
    }

    /// A barrier, an atomic or a subgroup operation.
    fn cooperate(&mut self) {
        let value = self.value(UINT, 1);
        let (kind, result) = match self.rng.u32(..8) {
            0..3 if self.open.is_empty() && self.pointer.is_none() => {
                let modes = self.choose(&["shared", "ssbo|global"]);
                let scopes = "execution_scope=WORKGROUP, memory_scope=WORKGROUP";
                self.intrinsic(
                    Barrier,
                    &format!("{scopes}, mem_semantics=ACQ|REL, mem_modes={modes}"),
                    Shape::NONE,
                    &[],
                );
                return;
            }
            0 | 3 => {
                let place = self.word_in_buffer();
                (UINT, self.intrinsic(DerefAtomic, "access=none, atomic_op=iadd", WORD, &[place, value]))
            }
            1 | 4 => (UINT, self.intrinsic(Reduce, "reduction_op=iadd, cluster_size=0", WORD, &[value])),
            5 => (UINT, self.intrinsic(ReadFirstInvocation, "", WORD, &[value])),
            6 => {
                let vote = self.value(Kind::Bool, 1);
                (Kind::Bool, self.intrinsic(VoteAny, "", Shape::BOOL, &[vote]))
            }
            _ => {
                let vote = self.value(Kind::Bool, 1);
                (UINT, self.intrinsic(Ballot, "", Shape::new(32, 4), &[vote]))
            }
        };
        self.pool.add(kind, result);
    }

    /// A discard, a derivative or a texture sample.
    fn shade(&mut self) {
        // A large shader with many discards would hardly ever run to its end.
        if self.pointer.is_none() && self.rng.usize(..self.recipe.instructions.max(1)) < 40 {
            let (first, second) = (self.condition(), self.condition());
            let rare = self.builder().alu(AluOp::Iand, &[first, second]);
            let op = self.choose(&[TerminateIf, DemoteIf]);
            self.intrinsic(op, "", Shape::NONE, &[rare]);
            return;
        }
        let place = self.value(FLOAT, 2);
        let whole_quad = self.open.is_empty() && self.pointer.is_none();
        let result = if whole_quad && self.chance(40) {
            let op = self.choose(&[Ddx, Ddy]);
            self.intrinsic(op, "fp-fast-math", Shape::new(32, 2), &[place])
        } else {
            let picture = self.root("picture");
            let mut sources = vec![("texture_deref", picture), ("sampler_deref", picture), ("coord", place)];
            sources.extend((!whole_quad).then(|| ("lod", self.value(FLOAT, 1))));
            let (roles, srcs): (Vec<_>, Vec<_>) =
                sources.iter().map(|&(role, src)| (role.into(), Src::new(src))).unzip();
            let op = if whole_quad { "tex" } else { "txl" };
            let tex = Tex { op: op.into(), result: BaseType::Float, roles: roles.into(), settings: ", 2D".into() };
            let op = Op::Tex(self.module.textures.intern(tex));
            self.builder().instr(op, Shape::new(32, 4), Flags::empty(), &srcs)
        };
        self.pool.add(FLOAT, result);
    }

    /// A scalar or vector that can be both read and written.
    fn place(&mut self) -> Value {
        match (self.rng.u32(..12), self.pointer, self.stage) {
            (0..2, ..) => self.word_in_buffer(),
            (2, _, Stage::Compute) => {
                let tile = self.root("tile");
                self.element(tile, 8, "uint")
            }
            (3, _, Stage::Compute) => self.root("total"),
            (2, ..) => self.root("color"),
            (_, Some(pointer), _) => pointer,
            (3..5, ..) => self.root("count"),
            (5, ..) => self.root("weight"),
            (6 | 7, ..) => self.root("point"),
            (8, ..) => {
                let point = self.root("point");
                let lane = self.element(point, 4, "float");
                // Mesa notes an alignment with a cast that changes nothing else.
                if self.rng.bool() { self.cast(lane, self.target(lane).modes, "float") } else { lane }
            }
            (9, ..) => {
                let table = self.root("table");
                self.element(table, 4, "uint")
            }
            _ => {
                let pairs = self.root("pairs");
                let pair = self.element(pairs, 2, "Pair");
                let (name, ty) = self.choose(&[("key", "uint"), ("place", "vec2")]);
                self.member(pair, name, ty)
            }
        }
    }

    fn word_in_buffer(&mut self) -> Value {
        let binding = self.rng.u32(..2);
        let buffer = self.buffer(binding, "Words");
        let words = self.member(buffer, "words", "uint[]");
        self.element(words, 4, "uint")
    }

    fn setting(&mut self) -> Value {
        let settings = self.root("settings");
        let (name, ty) = self.choose(&[("scale", "vec4"), ("size", "uvec4"), ("seed", "uint"), ("bias", "float")]);
        let member = self.member(settings, name, ty);
        match ty {
            "vec4" if self.chance(50) => self.element(member, 4, "float"),
            "uvec4" if self.chance(50) => self.element(member, 4, "uint"),
            _ => member,
        }
    }

    fn buffer(&mut self, binding: u32, ty: &str) -> Value {
        let (first, shape) = (self.builder().constant(32, 0), Shape::new(32, 2));
        let indices = format!("desc_set=0, binding={binding}, desc_type=SSBO, resource_type=SSBO");
        let resource = self.intrinsic(VulkanResourceIndex, &indices, shape, &[first]);
        let descriptor = self.intrinsic(LoadVulkanDescriptor, "desc_type=SSBO", shape, &[resource]);
        self.cast(descriptor, Modes::SSBO, ty)
    }

    fn root(&mut self, name: &str) -> Value {
        let var = self.variable(name);
        let (modes, ty) = (self.module.variables[var].mode, self.module.variables[var].ty);
        self.builder().instr(Op::Deref(Deref { kind: DerefKind::Var(var), modes, ty }), WORD, Flags::empty(), &[])
    }

    fn cast(&mut self, pointer: Value, modes: Modes, ty: &str) -> Value {
        let kind = DerefKind::Cast(self.module.names.intern_ref("ptr_stride=0, align_mul=0, align_offset=0"));
        self.link(kind, modes, ty, &[Src::new(pointer)])
    }

    fn member(&mut self, parent: Value, name: &str, ty: &str) -> Value {
        let kind = DerefKind::Member(self.module.names.intern_ref(name));
        self.child(parent, kind, ty)
    }

    /// One of the first `length` elements, which must be a power of two, by a constant or a computed index.
    fn element(&mut self, parent: Value, length: i32, ty: &str) -> Value {
        let index = self.value(UINT, 1);
        if self.chance(65) || self.func[index].is_const() {
            let kind = DerefKind::Element(self.rng.i32(0..length));
            return self.child(parent, kind, ty);
        }
        let index = self.with_constant(AluOp::Iand, index, length as u64 - 1);
        self.link(DerefKind::DynamicElement, self.target(parent).modes, ty, &[parent, index].map(Src::new))
    }

    fn child(&mut self, parent: Value, kind: DerefKind, ty: &str) -> Value {
        self.link(kind, self.target(parent).modes, ty, &[Src::new(parent)])
    }

    fn link(&mut self, kind: DerefKind, modes: Modes, ty: &str, srcs: &[Src]) -> Value {
        let (deref, shape) = (Deref { kind, modes, ty: self.module.types.intern(ty) }, self.func[srcs[0].value].shape);
        self.builder().instr(Op::Deref(deref), shape, Flags::empty(), srcs)
    }

    fn target(&self, pointer: Value) -> Deref {
        self.func[pointer].deref().expect("places are derefs")
    }

    fn contents(&self, place: Value) -> (Kind, Shape) {
        match self.module.types.kind(self.target(place).ty) {
            TypeKind::Vector(BaseType::Float, shape) => (Kind::Float(shape.bits), shape),
            TypeKind::Vector(_, shape) => (Kind::Int(shape.bits), shape),
            _ => unreachable!("places are scalars or vectors"),
        }
    }

    fn load(&mut self, place: Value) {
        let (kind, shape) = self.contents(place);
        let value = self.intrinsic(LoadDeref, "access=none", shape, &[place]);
        self.pool.add(kind, value);
    }

    fn store(&mut self, place: Value, mask: u16) {
        let (kind, shape) = self.contents(place);
        let value = self.value(kind, shape.lanes);
        self.store_value(place, value, mask);
    }

    fn store_value(&mut self, place: Value, value: Value, mask: u16) {
        let lanes = self.func[value].shape.lanes;
        let mask = Indices::mask_text((mask & ((1 << lanes) - 1)).max(1), lanes);
        self.intrinsic(StoreDeref, &format!("wrmask={mask}, access=none"), Shape::NONE, &[place, value]);
    }

    fn intrinsic(&mut self, op: Intrinsic, indices: &str, shape: Shape, args: &[Value]) -> Value {
        let indices = self.module.indices.intern_ref(indices);
        self.builder().intrinsic(op, indices, shape, args)
    }
}
