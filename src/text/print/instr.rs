//! Prints one instruction.

use super::body::{Printer, digits};
use super::usage::{self, Usage};
use crate::ir::{AluType, BaseType, Flags, FunctionId, IndicesId, Op, Src, Swizzle, Tex, Value};
use crate::text::words::{BASE_TYPES, EXACTNESS, PRESERVED, word_for};
use smallvec::SmallVec;

impl Printer<'_> {
    pub fn instruction(&mut self, value: Value) {
        let (instr, module) = (self.func[value], &self.shader.module);
        if instr.has_result() {
            self.result(value);
        }
        match instr.op {
            Op::Alu(op) => self.alu(value, op.name(), op.info().sources),
            Op::UnknownAlu(name) => self.alu(value, &module.names[name], &[]),
            Op::Const(_) | Op::ConstLanes(_) => self.constant_definition(value),
            Op::Undef => _ = self.out.text("undefined"),
            Op::Phi => self.phi(value),
            Op::Deref(deref) => self.deref(value, deref),
            Op::Intrinsic(op, indices) => self.intrinsic(value, op.name(), indices),
            Op::UnknownIntrinsic(name, indices) => self.intrinsic(value, &module.names[name], indices),
            Op::Tex(tex) => self.texture(value, &module.textures[tex]),
            Op::Call(callee) => self.call(value, callee),
        }
        self.out.text("\n");
    }

    fn result(&mut self, value: Value) {
        let (shape, number) = (self.func[value].shape, self.numbers[value]);
        let start = self.out.0.len();
        self.out.number(shape.bits);
        if shape.lanes > 1 {
            self.out.text("x").number(shape.lanes);
        }
        let size_width = self.out.0.len() - start;
        let padding = ("32x16 ".len() + self.number_width).saturating_sub(size_width + digits(number));
        self.out.spaces(padding).text("%").number(number).text(" = ");
    }

    /// A value and, if it is a constant, its lanes as `base` or else as its other uses suggest.
    #[inline]
    pub fn source(&mut self, value: Value, base: Option<BaseType>) {
        self.out.text("%").number(self.numbers[value]);
        if self.func[value].is_const() {
            let suggested = if self.usage[value] == Usage::FLOAT { BaseType::Float } else { BaseType::Uint };
            self.inline_constant(value, base.unwrap_or(suggested));
        }
    }

    fn alu(&mut self, value: Value, name: &str, types: &[AluType]) {
        let instr = self.func[value];
        self.out.text(name);
        if instr.flags.contains(Flags::NO_SIGNED_WRAP) {
            self.out.text(".nsw");
        }
        if instr.flags.contains(Flags::NO_UNSIGNED_WRAP) {
            self.out.text(".nuw");
        }
        self.out.text(" ");
        for (index, &src) in self.func.srcs(value).iter().enumerate() {
            let ty = types.get(index);
            self.out.comma(index);
            self.source(src.value, ty.map(|ty| ty.base));
            self.swizzle(src, ty.and_then(|ty| ty.lanes).unwrap_or(instr.shape.lanes));
        }
        if instr.flags.intersects(Flags::FLOAT) {
            self.float_flags(instr.flags);
        }
    }

    #[inline]
    fn swizzle(&mut self, src: Src, read: u8) {
        let width = self.func[src.value].shape.lanes;
        if read != width || src.swizzle != Swizzle::identity(read) {
            let letter = |lane| Swizzle::letters(width).get(usize::from(lane)).map_or('?', |&letter| letter.into());
            self.out.text(".").0.extend(src.swizzle.lanes(read).map(letter));
        }
    }

    fn float_flags(&mut self, flags: Flags) {
        self.out.text(" // ");
        let mut separator = "preserve:";
        if flags.intersects(Flags::EXACT) {
            self.out.text(word_for(&EXACTNESS, flags & Flags::EXACT | Flags::NO_TRANSFORM).unwrap_or("exact"));
            separator = ", preserve:";
        }
        for (_, word) in PRESERVED.iter().filter(|&&(flag, _)| flags.contains(flag)) {
            self.out.text(separator).text(word);
            separator = ",";
        }
    }

    fn phi(&mut self, phi: Value) {
        let position = |src: &Src| src.pred.map_or(0, |pred| self.cfg.position(pred));
        let mut sources: SmallVec<_, 4> = self.func.srcs(phi).iter().map(|src| (position(src), src.value)).collect();
        sources.sort_unstable();
        self.out.text("phi ");
        for (index, (position, value)) in sources.into_iter().enumerate() {
            self.out.comma(index).text("b").number(position).text(": ");
            self.source(value, None);
        }
    }

    fn intrinsic(&mut self, value: Value, name: &str, indices: IndicesId) {
        let (func, module) = (self.func, &self.shader.module);
        self.out.text("@").text(name);
        if !func.srcs(value).is_empty() {
            self.out.text(" (");
            for (index, src) in func.srcs(value).iter().enumerate() {
                self.out.comma(index);
                let is_const = func[src.value].is_const();
                self.source(src.value, is_const.then(|| usage::intrinsic_source(module, func, value, index)).flatten());
            }
            self.out.text(")");
        }
        let indices = module.indices[indices].text();
        if !indices.is_empty() {
            self.out.text(" (").text(indices).text(")");
        }
    }

    fn texture(&mut self, value: Value, tex: &Tex) {
        let base = word_for(&BASE_TYPES, tex.result).unwrap_or_default();
        self.out.text("(").text(base).number(self.func[value].shape.bits).text(")").text(&tex.op).text(" ");
        for (index, (src, role)) in self.func.srcs(value).iter().zip(&tex.roles).enumerate() {
            self.out.comma(index);
            self.source(src.value, Some(usage::texture_source(&tex.op, role)));
            self.out.text(" (").text(role).text(")");
        }
        self.out.text(&tex.settings);
    }

    fn call(&mut self, value: Value, callee: FunctionId) {
        let callee = &self.shader.functions[callee];
        self.out.text("call ").text(&callee.name).text(" ");
        for (index, (src, param)) in self.func.srcs(value).iter().zip(&callee.params).enumerate() {
            self.out.comma(index);
            if let Some(name) = param.name.as_deref().filter(|&name| name != "return") {
                self.out.text(name).text(" ");
            }
            self.source(src.value, None);
        }
    }
}
