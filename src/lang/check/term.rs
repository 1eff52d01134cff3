//! Checks the two sides of a rule.

use super::conversion::{FAMILIES, conversion_family, result_sizes};
use super::{Checked, Checker, Side};
use crate::ir::{AluOp, AluType, BaseType, Intrinsic, MAX_LANES, Swizzle};
use crate::lang::ast::{Kind, Name, Syntax};
use crate::lang::{
    BinaryOp, BitSizes, Literal, MAX_PATTERN_TERMS, PhiView, Problem, ScalarType, SizeVar, Span, Term, TermKind,
    UnaryOp,
};

/// What is known of the place where a term stands.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub ty: Option<BaseType>,
    pub lanes: Option<u8>,
}

/// Whether an opcode only moves bits, so that its operands have the type of its place.
pub fn is_untyped(op: AluOp) -> bool {
    op.is_vec() || matches!(op, AluOp::Mov | AluOp::Bcsel | AluOp::B32csel)
}

/// The sizes of an unsized type of `op`. NIR has no use for arithmetic on single bits, so only logic matches them.
pub fn free_sizes(op: AluOp, base: BaseType) -> BitSizes {
    use AluOp::*;
    let is_logic = base == BaseType::Bool
        || is_untyped(op)
        || matches!(op, Iand | Ior | Ixor | Inot)
        || op.is_commutative() && op.info().result.base == BaseType::Bool;
    base.bit_sizes().iter().copied().filter(|&bits| bits > 1 || is_logic).collect()
}

pub fn float_sizes() -> BitSizes {
    BaseType::Float.bit_sizes().iter().copied().collect()
}

fn leaf(kind: TermKind, size: SizeVar) -> Term {
    Term { kind, size, name: None, operands: Vec::new() }
}

fn is_word(syntax: &Syntax, word: &str) -> bool {
    matches!(syntax.kind, Kind::Name(name) if name.text == word)
}

/// The value of a number, `true`, `false`, `inf` or `nan`, with any minus sign.
pub fn literal(syntax: &Syntax) -> Option<Literal> {
    Some(match &syntax.kind {
        Kind::Int(value) => Literal::Int(*value),
        Kind::Float(value) => Literal::Float(*value),
        Kind::Name(name) if name.text == "inf" => Literal::Float(f64::INFINITY),
        Kind::Name(name) if name.text == "nan" => Literal::Float(f64::NAN),
        Kind::Unary(UnaryOp::Negate, operand) => match literal(operand)? {
            Literal::Int(value) => Literal::Int(-value),
            Literal::Float(value) => Literal::Float(-value),
        },
        _ => return None,
    })
}

impl Checker {
    /// Checks the left side, and gives the width that its opcode fixes.
    pub(super) fn root(&mut self, syntax: &Syntax) -> Checked<(Term, Option<u8>)> {
        let term = self.term(syntax, Place::default())?;
        if term.walk().skip(1).any(|inner| matches!(inner.kind, TermKind::Phi(_))) {
            return Err(Problem::new(syntax.span, "a phi can only be the whole left side"));
        }
        let width = match term.kind {
            TermKind::Alu(op) => op.info().result.lanes,
            TermKind::Lanes(_, count) => Some(count),
            _ => None,
        };
        Ok((term, width))
    }

    pub(super) fn term(&mut self, syntax: &Syntax, place: Place) -> Checked<Term> {
        let span = syntax.span;
        self.terms += usize::from(!matches!(syntax.kind, Kind::Sized(_) | Kind::Named(..)));
        if self.terms > MAX_PATTERN_TERMS {
            return Err(Problem::new(span, format!("one side of a rule can have {MAX_PATTERN_TERMS} terms at most")));
        }
        let term = match &syntax.kind {
            _ if let Some(value) = literal(syntax) => self.literal_term(value, place, span)?,
            Kind::Name(Name { text: text @ ("true" | "false"), .. }) => {
                leaf(TermKind::Literal(Literal::Int((*text == "true").into())), self.sizes.fresh(BitSizes::only(1)))
            }
            Kind::Name(Name { text: "undef", .. }) => leaf(TermKind::Undef, self.sizes.fresh(BitSizes::ANY)),
            Kind::Name(name) => self.variable(name, false, place)?,
            Kind::Constant(name) => self.variable(name, true, place)?,
            Kind::Computed(expr) => self.computed(expr, place, span)?,
            Kind::Call(name, arguments) => self.call(name, arguments, place, span)?,
            Kind::Intrinsic(name, arguments) => self.intrinsic(name, arguments, span)?,
            Kind::Sized(parts) => {
                let term = self.term(&parts[0], place)?;
                let bits = if let Kind::Int(bits) = parts[1].kind { u8::try_from(bits).unwrap_or(0) } else { 0 };
                if BitSizes::only(bits).is_empty() {
                    return Err(Problem::new(parts[1].span, format!("a bit size is {}", BitSizes::ANY)));
                }
                self.sizes.restrict(term.size, BitSizes::only(bits), span)?;
                term
            }
            Kind::Lanes(operand, letters) => self.lanes(operand, letters, place)?,
            Kind::Named(name, inner) => {
                self.only_on(Side::Left, "a name for a term", span)?;
                let mut term = self.term(inner, place)?;
                if self.binding_named(name.text).is_some() || term.binding().is_some() {
                    return Err(Problem::new(name.span, "a term can have one name, and a name one term"));
                }
                term.name = Some(self.bind(name, term.size, place.ty, place.lanes));
                term
            }
            _ => {
                let problem = Problem::new(span, "expected an opcode, a variable or a constant");
                return Err(problem.note("a constant that is computed goes in braces, as in `{c + 1}`"));
            }
        };
        if self.side == Side::Right {
            self.built.push((term.size, span));
        }
        Ok(term)
    }

    fn only_on(&self, side: Side, what: &str, span: Span) -> Checked<()> {
        let name = if side == Side::Left { "matched" } else { "built" };
        if self.side == side {
            Ok(())
        } else {
            Err(Problem::new(span, format!("{what} can only be on the side that is {name}")))
        }
    }

    fn literal_term(&mut self, value: Literal, place: Place, span: Span) -> Checked<Term> {
        let (value, sizes) = match (value, place.ty) {
            (Literal::Float(_), Some(BaseType::Int | BaseType::Uint | BaseType::Bool)) => {
                return Err(Problem::new(span, "mismatched types: this is a float, where an integer is needed"));
            }
            (Literal::Int(value), Some(BaseType::Float)) => (Literal::Float(value as f64), float_sizes()),
            (Literal::Float(_), _) => (value, float_sizes()),
            (Literal::Int(number), _) => {
                (value, BitSizes::ANY.iter().filter(|&bits| (-1 << (bits - 1)..1 << bits).contains(&number)).collect())
            }
        };
        if sizes.is_empty() {
            return Err(Problem::new(span, "this does not fit in 64 bits"));
        }
        Ok(leaf(TermKind::Literal(value), self.sizes.fresh(sizes)))
    }

    fn variable(&mut self, name: &Name, is_constant: bool, place: Place) -> Checked<Term> {
        let binding = if self.side == Side::Left && self.binding_named(name.text).is_none() {
            let size = self.sizes.fresh(BitSizes::ANY);
            self.bind(name, size, place.ty, place.lanes)
        } else {
            self.bound(name)?
        };
        self.bindings[binding].is_constant |= is_constant && self.side == Side::Left;
        check_width(self.widths[binding], place, name.span)?;
        Ok(leaf(TermKind::Variable(binding), self.bindings[binding].size))
    }

    fn computed(&mut self, syntax: &Syntax, place: Place, span: Span) -> Checked<Term> {
        self.only_on(Side::Right, "a computed constant", span)?;
        let (expr, ty) = match place.ty {
            Some(BaseType::Float) => (self.expr_of(syntax, ScalarType::Float)?, ScalarType::Float),
            _ => self.expr(syntax)?,
        };
        let sizes = match ty {
            ScalarType::Float if place.ty.is_some_and(|wanted| wanted != BaseType::Float) => {
                let problem = Problem::new(span, "mismatched types: this is a float, where an integer is needed");
                return Err(problem.note("`to_int` converts it"));
            }
            ScalarType::Float => float_sizes(),
            ScalarType::Bool => BitSizes::only(1),
            ScalarType::Int => BitSizes::ANY,
        };
        Ok(leaf(TermKind::Computed(expr), self.sizes.fresh(sizes)))
    }

    fn call(&mut self, name: &Name, arguments: &[Syntax], place: Place, span: Span) -> Checked<Term> {
        if let "phi" | "vec" = name.text {
            self.only_on(Side::Left, &format!("`{}`", name.text), span)?;
            return self.view(name, arguments, place, span);
        }
        let family = conversion_family(name.text);
        let Some(op) = AluOp::from_name(name.text).or(family.map(|family| family[0])) else {
            if Intrinsic::from_name(name.text).is_some() {
                return self.intrinsic(name, arguments, span);
            }
            let known =
                AluOp::ALL.iter().map(|op| op.name()).chain(FAMILIES.map(|(text, _)| text)).chain(["phi", "vec"]);
            return Err(Problem::unknown(name.span, "opcode", name.text, known));
        };
        let info = op.info();
        check_arity(name, info.sources.len(), arguments, span)?;
        check_width(info.result.lanes, place, span)?;
        let free = self.sizes.fresh(BitSizes::ANY);
        let size_of = |checker: &mut Self, ty: &AluType| match ty.bits {
            Some(bits) => Ok(checker.sizes.fresh(BitSizes::only(bits))),
            None => {
                if ty.base == BaseType::Bool {
                    checker.sizes.mark_boolean(free);
                }
                checker.sizes.restrict(free, free_sizes(op, ty.base), span).map(|()| free)
            }
        };
        let size = match family {
            Some(family) => self.sizes.fresh(result_sizes(family)),
            None => size_of(self, &info.result)?,
        };
        self.conversions.extend(family.map(|family| (family, size)));
        if info.sources.iter().all(|source| source.bits.is_some()) && info.result.bits.is_some() {
            self.sizes.restrict(free, BitSizes::only(32), span)?;
        }
        let mut operands = Vec::with_capacity(arguments.len());
        for (source, argument) in info.sources.iter().zip(arguments) {
            let ty = if is_untyped(op) && source.base != BaseType::Bool { place.ty } else { Some(source.base) };
            let wanted = size_of(self, source)?;
            let operand =
                self.term(argument, Place { ty, lanes: source.lanes.or(place.lanes.filter(|_| op.is_per_lane())) })?;
            self.sizes.unify(operand.size, wanted, argument.span)?;
            operands.push(operand);
        }
        Ok(Term { operands, ..leaf(TermKind::Alu(op), size) })
    }

    /// `vec(x...)`, and the three ways to match a phi.
    fn view(&mut self, name: &Name, arguments: &[Syntax], place: Place, span: Span) -> Checked<Term> {
        let (kind, parts): (_, Vec<&Syntax>) = match (name.text, arguments) {
            ("vec", [Syntax { kind: Kind::Each(each), .. }]) => (TermKind::Gather, vec![each]),
            ("vec", _) => {
                let problem = Problem::new(span, "`vec` matches lanes of one value, as in `vec(x...)`");
                return Err(problem.note("for separate operands, write `vec2`, `vec3` and so on"));
            }
            (_, [Syntax { kind: Kind::Each(each), .. }]) => {
                let (view, common) = common_source(each)?;
                (TermKind::Phi(view), vec![common])
            }
            (_, [Syntax { kind: Kind::Call(Name { text: "like", .. }, twin), .. }]) if twin.len() == 1 => {
                (TermKind::Phi(PhiView::Twin), vec![&twin[0]])
            }
            (_, [Syntax { kind: Kind::Select(parts), .. }]) => (TermKind::Phi(PhiView::Gate), parts.iter().collect()),
            _ => {
                let forms = "write `phi(x | self ...)`, `phi(like(p))` or `phi(c ? a : b)`";
                return Err(Problem::new(span, "a phi has any number of sources").note(forms));
            }
        };
        let size = self.sizes.fresh(BitSizes::ANY);
        let mut operands = Vec::new();
        for part in &parts {
            let is_condition = parts.len() == 3 && operands.is_empty();
            let operand =
                self.term(part, if is_condition { Place { ty: Some(BaseType::Bool), lanes: Some(1) } } else { place })?;
            let wanted = if is_condition { self.sizes.fresh(BitSizes::only(1)) } else { size };
            self.sizes.unify(operand.size, wanted, part.span)?;
            operands.push(operand);
        }
        Ok(Term { operands, ..leaf(kind, size) })
    }

    fn intrinsic(&mut self, name: &Name, arguments: &[Syntax], span: Span) -> Checked<Term> {
        let known = Intrinsic::ALL.iter().map(|op| op.name());
        let op = Intrinsic::from_name(name.text)
            .ok_or_else(|| Problem::unknown(name.span, "intrinsic", name.text, known))?;
        if !op.is_pure() || !op.info().has_result {
            let problem = Problem::new(name.span, format!("`{op}` is not pure, so no rule can match or build it"));
            return Err(problem.note("its result depends on memory or on other lanes, or it has an effect"));
        }
        check_arity(name, op.info().sources.into(), arguments, span)?;
        let operands =
            arguments.iter().map(|argument| self.term(argument, Place::default())).collect::<Checked<Vec<_>>>()?;
        let size = self.sizes.fresh(BitSizes::ANY);
        match (self.side, self.intrinsics.iter().find(|(matched, ..)| *matched == op).cloned()) {
            (Side::Left, _) => self.intrinsics.push((op, size, operands.iter().map(|operand| operand.size).collect())),
            (Side::Right, Some((_, result, sources))) => {
                self.sizes.unify(size, result, span)?;
                for ((operand, source), argument) in operands.iter().zip(sources).zip(arguments) {
                    self.sizes.unify(operand.size, source, argument.span)?;
                }
            }
            (Side::Right, None) if op.info().indices.is_empty() => {}
            (Side::Right, None) => {
                let problem = Problem::new(span, format!("the indices of `{op}` are not known"));
                return Err(
                    problem.note("an intrinsic with indices can be built only if the rule matches the same one")
                );
            }
        }
        Ok(Term { operands, ..leaf(TermKind::Intrinsic(op), size) })
    }

    fn lanes(&mut self, operand: &Syntax, letters: &Name, place: Place) -> Checked<Term> {
        let lanes = letters.text.bytes().map(Swizzle::lane_named).collect::<Option<Vec<u8>>>();
        let Some(lanes) = lanes.filter(|lanes| lanes.len() <= MAX_LANES) else {
            return Err(Problem::new(letters.span, "a swizzle has up to 16 letters from `xyzw`, or from `a` to `p`"));
        };
        check_width(Some(lanes.len() as u8), place, letters.span)?;
        let inner = self.term(operand, Place { lanes: None, ..place })?;
        let width = match inner.kind {
            TermKind::Variable(binding) => self.widths[binding],
            _ => inner.alu().and_then(|op| op.info().result.lanes),
        };
        if let Some(width) = width.filter(|&width| lanes.iter().any(|&lane| lane >= width)) {
            return Err(Problem::new(letters.span, format!("the value has only {width} lanes")));
        }
        let kind = TermKind::Lanes(lanes.iter().copied().collect(), lanes.len() as u8);
        Ok(Term { size: inner.size, kind, name: None, operands: vec![inner] })
    }
}

/// Takes `x | self | undef` apart.
fn common_source<'a, 's>(mut syntax: &'a Syntax<'s>) -> Checked<(PhiView, &'a Syntax<'s>)> {
    let (span, mut choices) = (syntax.span, Vec::new());
    while let Kind::Binary(BinaryOp::BitOr, pair) = &syntax.kind {
        choices.push(&pair[1]);
        syntax = &pair[0];
    }
    choices.push(syntax);
    let or_self = choices.iter().any(|choice| is_word(choice, "self"));
    let undef = choices.iter().copied().find(|choice| is_word(choice, "undef"));
    choices.retain(|choice| !is_word(choice, "self") && !is_word(choice, "undef"));
    match (&choices[..], undef) {
        ([common], _) => Ok((PhiView::Common { or_self, or_undef: undef.is_some() }, common)),
        ([], Some(undef)) => Ok((PhiView::Common { or_self, or_undef: false }, undef)),
        _ => Err(Problem::new(span, "besides `self` and `undef`, the sources of a phi must be one pattern")),
    }
}

fn check_arity(name: &Name, wanted: usize, arguments: &[Syntax], span: Span) -> Checked<()> {
    if arguments.len() == wanted {
        return Ok(());
    }
    let plural = if wanted == 1 { "" } else { "s" };
    Err(Problem::new(span, format!("`{}` takes {wanted} operand{plural}, but has {}", name.text, arguments.len())))
}

/// A scalar can stand anywhere, since it is repeated.
fn check_width(has: Option<u8>, place: Place, span: Span) -> Checked<()> {
    match (has, place.lanes) {
        (Some(has), Some(wanted)) if has != wanted && has != 1 => {
            Err(Problem::new(span, format!("mismatched types: this has {has} lanes, where {wanted} are needed")))
        }
        _ => Ok(()),
    }
}
