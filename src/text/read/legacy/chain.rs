//! A path such as `lights[2 + ssa_4].color`, which instructions held themselves before derefs were instructions.

use crate::ir::{AluOp, Deref, DerefKind, Flags, Modes, Op, Shape, Src, Type, TypeKind, Value, Var};
use crate::text::read::body::Body;
use crate::text::read::fragment::type_name;
use crate::text::read::scan::{Parsed, Scanner, fail};
use crate::text::read::variable::implied_variable;

/// Longer than any real path. A name may hold `.` and `[`, so each of those is tried as its end.
const LONGEST_PATH: usize = 512;

const POINTER: Shape = Shape::scalar(32);

impl<'t> Body<'_, 't> {
    /// Reads a path to a place that holds `moved`, and says whether the place's type could be worked out.
    /// In a fragment, an undeclared variable gets `mode`.
    pub(super) fn variable_chain(
        &mut self,
        line: &mut Scanner<'t>,
        moved: Option<Shape>,
        mode: Modes,
    ) -> Parsed<(Value, bool)> {
        let var = self.chain_root(line, moved, mode)?;
        let variable = &self.reader.shader.module.variables[var];
        let mut deref = Deref { kind: DerefKind::Var(var), modes: variable.mode, ty: variable.ty };
        let mut pointer = self.emit(Op::Deref(deref), POINTER, Flags::empty(), &[]);
        let (start, mut is_typed) = (line.offset(), true);
        while matches!(line.peek(), Some(b'.' | b'[')) && line.offset() - start <= LONGEST_PATH {
            let (kind, index) = self.chain_link(line)?;
            let leaf = moved.filter(|_| !matches!(line.peek(), Some(b'.' | b'[')));
            let ty = self.part_type(deref.ty, kind, leaf);
            is_typed = !self.reader.shader.module.types.name(ty).contains('.');
            deref = Deref { kind, ty, ..deref };
            let srcs: Vec<_> = [pointer].into_iter().chain(index).map(Src::new).collect();
            pointer = self.emit(Op::Deref(deref), POINTER, Flags::empty(), &srcs);
        }
        Ok((pointer, is_typed))
    }

    /// Reads the longest name that is a variable's.
    fn chain_root(&mut self, line: &mut Scanner<'t>, moved: Option<Shape>, mode: Modes) -> Parsed<Var> {
        let token = { *line }.take_while(|byte| !b" \t,)".contains(&byte));
        let token = &token[..token.floor_char_boundary(LONGEST_PATH)];
        let mut names = [token].into_iter().chain(token.rmatch_indices(['.', '[']).map(|(end, _)| &token[..end]));
        let shortest = names.clone().last().unwrap_or(token);
        let (name, var) = match names.find_map(|name| Some((name, *self.reader.variables.get(name)?))) {
            Some(found) => found,
            None if self.is_fragment && !shortest.is_empty() => {
                let module = &mut self.reader.shader.module;
                let whole = moved.filter(|_| shortest == token);
                let ty = module.types.intern(&whole.map_or("block".into(), |shape| type_name(shape, None)));
                let var = implied_variable(module, shortest, ty, mode, None);
                self.reader.variables.insert(shortest, var);
                (shortest, var)
            }
            None => return fail(line.offset(), format!("the variable `{shortest}` is not declared")),
        };
        if name.is_empty() {
            return line.expected("a variable");
        }
        line.eat(name);
        Ok(var)
    }

    fn chain_link(&mut self, line: &mut Scanner<'t>) -> Parsed<(DerefKind, Option<Value>)> {
        if line.eat(".") {
            return Ok((DerefKind::Member(self.reader.shader.module.names.intern_ref(line.word())), None));
        }
        line.expect("[")?;
        let link = if line.eat("*") {
            (DerefKind::Wildcard, None)
        } else if line.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            let base: i32 = line.number("an index")?;
            if line.eat("+") {
                let step = Src::new(self.operand(line)?);
                let base = Src::new(self.emit(Op::Const(base as u64), POINTER, Flags::empty(), &[]));
                (
                    DerefKind::DynamicElement,
                    Some(self.emit(Op::Alu(AluOp::Iadd), POINTER, Flags::empty(), &[step, base])),
                )
            } else {
                (DerefKind::Element(base), None)
            }
        } else {
            (DerefKind::DynamicElement, Some(self.operand(line)?))
        };
        line.expect("]").map(|()| link)
    }

    /// The text gives no member's type. That of a leaf follows from the value moved, and others get made-up names.
    fn part_type(&mut self, parent: Type, kind: DerefKind, leaf: Option<Shape>) -> Type {
        let module = &mut self.reader.shader.module;
        let name = match (module.types.kind(parent), kind, leaf) {
            (TypeKind::Array { element, .. }, ..) => return element,
            (_, _, Some(shape)) => type_name(shape, None),
            (_, DerefKind::Member(member), None) => format!("{}.{}", module.types.name(parent), module.names[member]),
            _ => format!("{}.element", module.types.name(parent)),
        };
        module.types.intern(&name)
    }
}
