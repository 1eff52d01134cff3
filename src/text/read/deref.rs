//! Reads derefs.

use super::body::Body;
use super::scan::{Parsed, Scanner, fail, respaced, without_comment};
use super::variable::{implied_variable, is_declarable, split_parenthesized};
use crate::ir::{Deref, DerefKind, Flags, Modes, Op, Shape, Src, Type, Value, bit_mask};
use crate::text::words::{PRECISIONS, mode_named};

pub const UNKNOWN_LAYOUT: &str = "ptr_stride=0, align_mul=0, align_offset=0";

impl<'t> Body<'_, 't> {
    #[inline]
    pub fn deref_variable(&mut self, mut line: Scanner<'t>, shape: Shape) -> Parsed<Value> {
        line.expect("&")?;
        let deref = match self.variable_derefs.get(line.rest()) {
            Some(&deref) => deref,
            None => self.new_variable_deref(line)?,
        };
        Ok(self.emit(Op::Deref(deref), shape, Flags::empty(), &[]))
    }

    fn new_variable_deref(&mut self, line: Scanner<'t>) -> Parsed<Deref> {
        let (name, pointee) = split_parenthesized(without_comment(line.rest()));
        let declared = self.reader.variables.get(name).map(|&var| self.reader.shader.module.variables[var].mode);
        self.reader.global_means_private |= self.written_lanes.is_some()
            && declared == Some(Modes::SHADER_TEMP)
            && pointee.is_some_and(|text| text.starts_with("global"));
        let pointee = pointee.map(|text| self.pointee_named(text, line.offset())).transpose()?;
        let module = &mut self.reader.shader.module;
        let var = match (self.reader.variables.get(name), pointee) {
            (Some(&var), _) => var,
            (None, Some((mode, ty)))
                if self.is_fragment && mode.bits().is_power_of_two()
                    || [Modes::SHADER_IN, Modes::SHADER_OUT].contains(&mode) =>
            {
                let type_name = module.types.name(ty);
                if !is_declarable(name, type_name) {
                    return fail(
                        line.offset(),
                        format!("no variable can have the name `{name}` and the type `{type_name}`"),
                    );
                }
                let var = implied_variable(module, name, ty, mode, None);
                module.variables[var].is_listed = self.is_fragment;
                *self.reader.variables.entry(name).or_insert(var)
            }
            _ => return fail(line.offset(), format!("the variable `{name}` is not declared")),
        };
        let variable = &mut module.variables[var];
        let (modes, ty) = pointee.unwrap_or((variable.mode, variable.ty));
        // A declaration that names no mode is local or global by its place, which a fragment does not show.
        let is_first_mention = !std::mem::replace(&mut self.reader.mentioned[var], true);
        if self.is_fragment && is_first_mention && self.reader.size == 0 && variable.mode | modes == Modes::PRIVATE {
            variable.mode = if modes == Modes::PRIVATE { variable.mode } else { modes };
        }
        let deref = Deref { kind: DerefKind::Var(var), modes, ty };
        self.variable_derefs.insert(line.rest(), deref);
        Ok(deref)
    }

    pub fn deref_member(&mut self, mut line: Scanner<'t>, shape: Shape) -> Parsed<Value> {
        line.expect("&")?;
        let parent = self.operand(&mut line)?;
        line.expect("->")?;
        let start = line;
        let mut member = line.take_while(|byte| byte != b'(');
        // Parentheses that touch the name are part of it, if the mode and type still follow.
        if !member.is_empty()
            && !member.ends_with([' ', '\t'])
            && respaced(without_comment(line.rest())).contains(") (")
        {
            line = start;
            member = line.balanced([b"(", b")"], |byte| byte.is_ascii_whitespace());
        }
        let member = member.trim_ascii_end();
        if member.is_empty() {
            return fail(start.offset(), "this member is ambiguous, having no name; strip the module's debug names");
        }
        let kind = DerefKind::Member(self.reader.shader.module.names.intern_ref(member));
        let (modes, ty) = self.pointee(&mut line)?;
        line.finish()?;
        Ok(self.emit(Op::Deref(Deref { kind, modes, ty }), shape, Flags::empty(), &[Src::new(parent)]))
    }

    /// Reads a `deref_array` or, if `is_offset`, a `deref_ptr_as_array`.
    pub fn deref_index(&mut self, mut line: Scanner<'t>, shape: Shape, is_offset: bool) -> Parsed<Value> {
        ["&", "(", "*"].into_iter().try_for_each(|mark| line.expect(mark))?;
        let parent = Src::new(self.operand(&mut line)?);
        [")", "["].into_iter().try_for_each(|mark| line.expect(mark))?;
        let (kind, index) = self.subscript(&mut line, shape.bits, is_offset)?;
        let (modes, ty) = self.pointee(&mut line)?;
        let flags = if line.eat("(in bounds)") { Flags::IN_BOUNDS } else { Flags::empty() };
        line.finish()?;
        let op = Op::Deref(Deref { kind, modes, ty });
        Ok(match index {
            Some(index) => self.emit(op, shape, flags, &[parent, Src::new(index)]),
            None => self.emit(op, shape, flags, &[parent]),
        })
    }

    /// Reads an index and its `]`, for a pointer of `bits` bits.
    fn subscript(&mut self, line: &mut Scanner<'t>, bits: u8, is_offset: bool) -> Parsed<(DerefKind, Option<Value>)> {
        let dynamic = if is_offset { DerefKind::DynamicOffset } else { DerefKind::DynamicElement };
        let subscript = match line.peek() {
            Some(b'*') if !is_offset && line.eat("*") => (DerefKind::Wildcard, None),
            Some(b'0'..=b'9' | b'-') => {
                let start = *line;
                let digits = line.take_while(|byte| byte.is_ascii_digit() || byte == b'-');
                let Ok(index) = digits.parse::<i64>() else { return start.expected("an index") };
                match i32::try_from(index) {
                    Ok(index) if is_offset => (DerefKind::Offset(index), None),
                    Ok(index) => (DerefKind::Element(index), None),
                    Err(_) => {
                        let op = Op::Const(index as u64 & bit_mask(bits));
                        (dynamic, Some(self.emit(op, Shape::scalar(bits), Flags::empty(), &[])))
                    }
                }
            }
            _ => (dynamic, Some(self.operand(line)?)),
        };
        line.expect("]").map(|()| subscript)
    }

    pub fn deref_cast(&mut self, mut line: Scanner<'t>, shape: Shape) -> Parsed<Value> {
        line.expect("(")?;
        line.balanced([b"(", b")"], |byte| byte == b')');
        line.expect(")")?;
        let parent = self.operand(&mut line)?;
        let (modes, ty) = self.pointee(&mut line)?;
        let layout = match line.eat("(") {
            true => line.through(b')')?,
            false => line.block_comment().filter(|text| text.starts_with("ptr_stride=")).unwrap_or(UNKNOWN_LAYOUT),
        };
        line.finish()?;
        let names = &mut self.reader.shader.module.names;
        let kind = DerefKind::Cast(names.find(layout).unwrap_or_else(|| names.intern(respaced(layout).into())));
        Ok(self.emit(Op::Deref(Deref { kind, modes, ty }), shape, Flags::empty(), &[Src::new(parent)]))
    }

    /// Reads a text such as `(ssbo uint[4])`.
    #[inline]
    fn pointee(&mut self, line: &mut Scanner<'t>) -> Parsed<(Modes, Type)> {
        if !line.eat("(") {
            return line.expected("a mode and a type, such as `(ssbo uint)`");
        }
        let offset = line.offset();
        let text = line.balanced([b"(", b")"], |byte| byte == b')');
        line.expect(")")?;
        self.pointee_named(text, offset)
    }

    #[inline]
    fn pointee_named(&mut self, text: &'t str, offset: usize) -> Parsed<(Modes, Type)> {
        if let Some(&known) = self.reader.pointees.get(text) {
            return Ok(known);
        }
        let mut words = text.split_ascii_whitespace();
        let modes = words.next().and_then(|modes| modes.split('|').map(mode_named).collect());
        let type_name = words.skip_while(|word| PRECISIONS.contains(word)).collect::<Vec<_>>().join(" ");
        let Some(modes) = modes.filter(|_| !type_name.is_empty()) else {
            return fail(offset, format!("expected a mode and a type, such as `ssbo uint`, not `{text}`"));
        };
        // For half a year of the old syntax, `global` was the name of `shader_temp`.
        let is_misnamed = modes == Modes::GLOBAL && self.reader.global_means_private;
        let pointee =
            (if is_misnamed { Modes::SHADER_TEMP } else { modes }, self.reader.shader.module.types.intern(&type_name));
        self.reader.pointees.insert(text, pointee);
        Ok(pointee)
    }
}
