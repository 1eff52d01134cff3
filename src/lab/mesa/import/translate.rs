//! Writes one entry as a rule.

use crate::ir::{AluOp, BaseType, Flags, Table, bit_mask};
use crate::lab::mesa::entry::{Entry, Kind, Node, swizzle_suffix};
use crate::lab::mesa::helpers::{HELPERS, Subject};
use crate::lab::mesa::{Reason, gate, sizes};
use crate::lang::{BitSizes, Expr, Freedoms, Literal, Rule, SizeVar, is_untyped, spelling};
use crate::semantics::{float_pattern, float_value};
use rustc_hash::FxHashMap;

/// The rule, from its left side to its last clause.
pub fn rule(mut entry: Entry, arrow: &str) -> Result<String, Reason> {
    leave_flushing_to_the_engine(&mut entry);
    let sizes = sizes::infer([&mut entry.search, &mut entry.replace]);
    let Entry { search, replace, gate } = &entry;
    if search.walk().chain(replace.walk()).any(|node| sizes[node.size].is_empty()) {
        return Err("it does arithmetic on one-bit values, or its sizes conflict".into());
    }
    let mut writer = Writer { sizes, tests: Vec::new(), widths: FxHashMap::default(), names: 0, is_matching: true };
    let root = Place { lanes: search.lanes(), ..Place::default() };
    let left = writer.term(search, root)?;
    writer.is_matching = false;
    let ty = search.op().filter(|&op| !is_untyped(op)).map(|op| op.info().result.base);
    let mut text = format!("{left} {arrow} {}", writer.term(replace, Place { ty, ..root })?);

    let needs: Freedoms = search.walk().map(|node| node.needs).collect();
    let flags: Flags = replace.walk().map(|node| node.sets).collect();
    let sets: Vec<_> = Rule::FLAG_NAMES.iter().filter(|(_, set)| flags.contains(*set)).map(|(name, _)| *name).collect();
    let gate = gate.as_deref().map(gate::from_c).transpose()?.filter(|gate| *gate != Expr::Bool(true));
    let gates = gate.iter().flat_map(Expr::clauses).map(|test| test.text(&Table::default()));
    let mut tests: Vec<_> = gates.chain(writer.tests).collect();
    if tests.len() > 1 {
        tests.iter_mut().filter(|test| test.contains("||")).for_each(|test| *test = format!("({test})"));
    }
    for (keyword, clause) in [("needs", needs.to_string()), ("sets", sets.join(", ")), ("if", tests.join(" && "))] {
        if !clause.is_empty() {
            text += &format!("  {keyword} {clause}");
        }
    }
    Ok(text)
}

/// In a shader that flushes denormals, the engine puts in the `fcanonicalize` that Mesa writes out, and keeps one that
/// a rule would drop.
fn leave_flushing_to_the_engine(Entry { search, replace, gate }: &mut Entry) {
    let flush = Kind::Op(AluOp::Fcanonicalize);
    if search.kind == flush {
        if search.operands[0].bits.map(gate::unless_flushing) == *gate && !replace.gives_float() {
            *gate = None;
        }
    } else if search.gives_float() && replace.kind == flush && !replace.operands[0].gives_float() {
        *replace = replace.operands.remove(0);
    }
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// The type that the opcode above declares. Nothing is above a root.
    declared: Option<BaseType>,
    /// The type that the checker will want, which passes through opcodes that only move bits.
    ty: Option<BaseType>,
    lanes: Option<u8>,
}

struct Writer<'e> {
    sizes: Table<SizeVar, BitSizes>,
    tests: Vec<String>,
    /// How many lanes each variable was matched with, where that is fixed.
    widths: FxHashMap<&'e str, Option<u8>>,
    /// How many names have been made up. They end in a number, which Mesa's cannot.
    names: usize,
    is_matching: bool,
}

impl<'e> Writer<'e> {
    fn term(&mut self, node: &'e Node, place: Place) -> Result<String, Reason> {
        let size = node.bits.map_or_default(|bits| format!("@{bits}"));
        let (text, width) = match (&node.kind, node.op()) {
            (_, Some(op)) => (self.expression(node, op, &size, place)?, op.info().result.lanes),
            (Kind::Variable { name, is_constant }, _) => {
                let is_plain = spelling(name) == *name && !["true", "false", "inf", "nan", "undef"].contains(&&**name);
                let spelt = if is_plain { name.clone() } else { format!("{name}_") };
                let is_constant = self.helper(node, &spelt, place)? || *is_constant;
                let width = *self.widths.entry(name).or_insert(place.lanes);
                (format!("{}{spelt}{size}", if is_constant { "#" } else { "" }), width)
            }
            (&Kind::Number(number), _) => return self.number(number, self.sizes[node.size], place),
            (kind, _) => return Ok((*kind == Kind::Bool(true)).to_string()),
        };
        // Mesa reads as many lanes as the place takes, from the first on.
        let mut lanes = node.swizzle.clone();
        if let Some(wanted) = place.lanes {
            if lanes.is_empty() && width.is_some_and(|width| width > wanted) {
                lanes.extend(0..wanted);
            }
            lanes.truncate(wanted.into());
        }
        if self.is_matching && !lanes.is_empty() && node.op().is_none() {
            return Err("it reads one variable at two widths".into());
        }
        let is_named = node.op().is_some() && node.helper.is_some();
        Ok(if is_named && !lanes.is_empty() { format!("({text})") } else { text } + &swizzle_suffix(&lanes))
    }

    fn expression(&mut self, node: &'e Node, op: AluOp, size: &str, place: Place) -> Result<String, Reason> {
        let is_named =
            HELPERS.iter().any(|it| it.subject == Subject::Instruction && node.helper.as_ref() == Some(&it.name));
        let name = if is_named { self.fresh_name("t") } else { String::new() };
        self.helper(node, &name, place)?;
        let mut operands = Vec::new();
        for (operand, source) in node.operands.iter().zip(op.info().sources) {
            let ty = if is_untyped(op) && source.base != BaseType::Bool { place.ty } else { Some(source.base) };
            let lanes = source.lanes.or(place.lanes);
            operands.push(self.term(operand, Place { declared: Some(source.base), ty, lanes })?);
        }
        Ok(format!("{name}{}{}{size}({})", if is_named { " = " } else { "" }, node.name(), operands.join(", ")))
    }

    /// Adds the tests of the node's helper. Says whether they need the node to be a constant.
    fn helper(&mut self, node: &Node, name: &str, place: Place) -> Result<bool, Reason> {
        let Some(wanted) = &node.helper else { return Ok(false) };
        let fits = |subject| match (subject, &node.kind) {
            (Subject::Value | Subject::Constant, Kind::Variable { .. }) => true,
            (Subject::NarrowConstant, Kind::Variable { .. }) => !self.sizes[node.size].contains(64),
            (Subject::MarkedConstant, Kind::Variable { is_constant, .. }) => *is_constant,
            (Subject::Instruction, _) => node.op().is_some(),
            (Subject::Root, _) => place.declared.is_none(),
            _ => false,
        };
        let mut namesakes = HELPERS.iter().filter(|helper| helper.name == *wanted).peekable();
        let there = if namesakes.peek().is_some() { " in this place" } else { "" };
        let helper = namesakes
            .find(|helper| fits(helper.subject) && helper.read_as.is_none_or(|ty| place.declared == Some(ty)))
            .ok_or_else(|| format!("no condition says what `{wanted}` does{there}"))?;
        for test in helper.tests(name, &format!("bits({name})")) {
            if !self.tests.contains(&test) {
                self.tests.push(test);
            }
        }
        Ok(matches!(helper.subject, Subject::Constant | Subject::NarrowConstant))
    }

    /// To Mesa a number is only bits, whatever its place reads them as.
    fn number(&mut self, number: Literal, sizes: BitSizes, place: Place) -> Result<String, Reason> {
        let wants_integer = place.ty.is_some_and(|ty| ty != BaseType::Float);
        let fits = |value: i128, bits: u8| (-1 << (bits - 1)..1 << bits).contains(&value);
        let is_exact = |value: f64, bits| float_value(float_pattern(value, bits), bits) == value;
        let literal = match (number, sizes.single()) {
            (Literal::Int(0), _) if place.ty == Some(BaseType::Float) => Literal::Float(0.0),
            (Literal::Int(value), single) if place.ty == Some(BaseType::Float) => {
                let float = single.filter(|&bits| bits >= 16).map(|bits| float_value(number.pattern(bits), bits));
                let float = float.filter(|float| !float.is_nan());
                Literal::Float(float.ok_or_else(|| format!("no float has the bits of the integer {value}"))?)
            }
            (Literal::Int(value), Some(bits)) if !fits(value, bits) => Literal::Int(value & i128::from(bit_mask(bits))),
            (Literal::Int(value), None) if sizes.iter().any(|bits| bits > 1 && !fits(value, bits)) => {
                if !self.is_matching {
                    return Ok(format!("{{{number}}}"));
                }
                return Ok(self.constant_where(|k| format!("(unsigned({k}) - {number}) % (1 << bits({k})) == 0")));
            }
            // Mesa compares doubles, so a float that a size cannot hold does not match at that size.
            (Literal::Float(value), _) if self.is_matching && !sizes.iter().all(|bits| is_exact(value, bits)) => {
                return Ok(self.constant_where(|k| format!("float({k}) == {number}")));
            }
            (Literal::Float(_), Some(bits)) if wants_integer => Literal::Int(number.pattern(bits).into()),
            (Literal::Float(value), None) if wants_integer && self.is_matching && value != 0.0 => {
                return Ok(self.constant_where(|k| format!("float({k}) == {number}")));
            }
            _ => number,
        };
        Ok(literal.to_string())
    }

    fn constant_where(&mut self, test: impl Fn(&str) -> String) -> String {
        let name = self.fresh_name("k");
        self.tests.push(test(&name));
        format!("#{name}")
    }

    fn fresh_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }
}
