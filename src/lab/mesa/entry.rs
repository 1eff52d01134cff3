//! One rule as Mesa writes it: read from Python's values, and displayed as Python.

use super::Reason;
use super::checkout::{Raw, RawEntry};
use crate::ir::{AluOp, BaseType, Flags, Handle, Swizzle};
use crate::lang::{BitSizes, Freedoms, Literal, MAX_PATTERN_TERMS, SizeVar, conversion_family};
use std::fmt;

/// A pattern with more commutative opcodes than this must say so, and one with fewer must not.
const MAX_COMMUTATIVE: usize = 8;
const MANY_COMMUTATIVE: &str = "many-comm-expr";

const FREEDOMS: [(&str, Freedoms); 4] =
    [("contract", Freedoms::CONTRACT), ("nsz", Freedoms::NSZ), ("nnan", Freedoms::NNAN), ("ninf", Freedoms::NINF)];
/// The widest first.
const PRESERVES: [(&str, Flags); 3] = [
    ("preserve_nan_inf_sz", Flags::PRESERVE_ALL),
    ("preserve_nan_inf", Flags::PRESERVE_NAN.union(Flags::PRESERVE_INF)),
    ("preserve_sz", Flags::PRESERVE_SIGNED_ZERO),
];

pub struct Entry {
    pub search: Node,
    pub replace: Node,
    /// A C expression over the driver's options.
    pub gate: Option<String>,
}

#[derive(Clone)]
pub struct Node {
    pub kind: Kind,
    pub operands: Vec<Node>,
    /// The size that is written after `@`.
    pub bits: Option<u8>,
    /// Nodes that must have one size share this, once sizes are inferred.
    pub size: SizeVar,
    /// The C function that must accept what is matched.
    pub helper: Option<String>,
    pub swizzle: Vec<u8>,
    pub needs: Freedoms,
    pub sets: Flags,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Op(AluOp),
    /// A conversion without a size, as the opcodes that it stands for.
    Conversion(&'static [AluOp]),
    Variable {
        name: String,
        is_constant: bool,
    },
    Number(Literal),
    Bool(bool),
}

impl Entry {
    pub fn parse(raw: &RawEntry) -> Result<Self, Reason> {
        let (search, replace) = (Node::parse(&raw.search)?, Node::parse(&raw.replace)?);
        if search.walk().count().max(replace.walk().count()) > MAX_PATTERN_TERMS {
            return Err(format!("one side has more than {MAX_PATTERN_TERMS} terms"));
        }
        Ok(Self { search, replace, gate: Some(raw.gate.clone()) })
    }
}

impl Node {
    pub fn new(kind: Kind, operands: Vec<Node>) -> Self {
        let (size, needs, sets) = (SizeVar::new(0), Freedoms::empty(), Flags::empty());
        Self { kind, operands, bits: None, size, helper: None, swizzle: Vec::new(), needs, sets }
    }

    /// The opcode; for a conversion, any of its family.
    pub fn op(&self) -> Option<AluOp> {
        match self.kind {
            Kind::Op(op) => Some(op),
            Kind::Conversion(family) => Some(family[0]),
            _ => None,
        }
    }

    /// The name of the opcode or the variable.
    pub fn name(&self) -> &str {
        match &self.kind {
            Kind::Op(op) => op.name(),
            Kind::Conversion(family) => family[0].name().trim_end_matches(|c: char| c.is_ascii_digit()),
            Kind::Variable { name, .. } => name,
            Kind::Number(_) | Kind::Bool(_) => "",
        }
    }

    pub fn gives_float(&self) -> bool {
        self.swizzle.is_empty() && self.op().is_some_and(|op| op.info().result.base == BaseType::Float)
    }

    /// How many lanes a pattern gives, if it says. Mesa reads an opcode of fixed width from its first lane on.
    pub fn lanes(&self) -> Option<u8> {
        let info = self.op()?.info();
        let per_lane = self.operands.iter().zip(info.sources).filter(|(_, source)| source.lanes.is_none());
        match self.swizzle.len() {
            0 => info.result.lanes.or_else(|| per_lane.filter_map(|(operand, _)| operand.lanes()).min()),
            count => Some(count as u8),
        }
    }

    /// This node and all below it, in pre-order.
    pub fn walk(&self) -> impl Iterator<Item = &Node> {
        let mut stack = vec![self];
        std::iter::from_fn(move || stack.pop().inspect(|node| stack.extend(node.operands.iter().rev())))
    }

    pub fn for_each(&mut self, change: &mut impl FnMut(&mut Node)) {
        change(self);
        self.operands.iter_mut().for_each(|operand| operand.for_each(change));
    }

    fn parse(raw: &Raw) -> Result<Self, Reason> {
        let leaf = |kind| Ok(Self::new(kind, Vec::new()));
        match raw {
            Raw::Bool(value) => leaf(Kind::Bool(*value)),
            Raw::Float { float } => leaf(Kind::Number(Literal::Float(f64::from_bits(*float)))),
            Raw::Int { int } => leaf(Kind::Number(Literal::Int(int.parse().map_err(|_| malformed(int))?))),
            Raw::Text(text) => Self::parse_word(text, None),
            Raw::Tuple(parts) => match &parts[..] {
                [Raw::Text(head), operands @ ..] => {
                    Self::parse_word(head, Some(operands.iter().map(Self::parse).collect::<Result<_, _>>()?))
                }
                _ => Err("a tuple does not start with an opcode".into()),
            },
        }
    }

    /// Reads `[~!#]name[@bits][(conditions)][.swizzle]`, which is an opcode if it has operands.
    fn parse_word(text: &str, operands: Option<Vec<Node>>) -> Result<Self, Reason> {
        fn split(text: &str, mark: char) -> (&str, Option<&str>) {
            text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
        }
        let (rest, swizzle) = split(text, '.');
        let (rest, conditions) = split(rest, '(');
        let (marked, bits) = split(rest, '@');
        let name = marked.trim_start_matches(['~', '!', '#']);
        let kind = match (&operands, conversion_family(name)) {
            (None, _) if name.is_empty() || !name.bytes().all(|c| c.is_ascii_alphabetic()) => {
                return Err(malformed(text));
            }
            (None, _) => Kind::Variable { name: name.into(), is_constant: marked.contains('#') },
            (Some(_), Some(family)) => Kind::Conversion(family),
            (Some(_), None) => Kind::Op(AluOp::from_name(name).ok_or_else(|| format!("unknown opcode `{name}`"))?),
        };
        let mut node = Self::new(kind, operands.unwrap_or_default());
        if node.op().is_some_and(|op| op.info().sources.len() != node.operands.len()) {
            return Err(format!("`{name}` has the wrong number of operands"));
        }
        let size = |bits: &str| bits.parse().ok().and_then(|bits| BitSizes::only(bits).single());
        node.bits = bits.map(|bits| size(bits).ok_or_else(|| malformed(text))).transpose()?;
        let lanes: Option<_> = swizzle.unwrap_or("").bytes().map(Swizzle::lane_named).collect();
        node.swizzle = lanes.ok_or_else(|| malformed(text))?;
        node.needs.set(Freedoms::INEXACT, marked.contains('~'));
        node.sets.set(Flags::EXACT, marked.contains('!'));
        for word in conditions.iter().flat_map(|list| list.trim_end_matches(')').split(',')) {
            if let Some(&(_, freedom)) = FREEDOMS.iter().find(|(name, _)| *name == word) {
                node.needs |= freedom;
            } else if let Some(&(_, flags)) = PRESERVES.iter().find(|(name, _)| *name == word) {
                node.sets |= flags;
            } else if word != MANY_COMMUTATIVE && node.helper.replace(word.into()).is_some() {
                return Err(malformed(text));
            }
        }
        Ok(node)
    }

    /// Whether Mesa takes two operands to be so alike that swapping them is pointless.
    fn is_like(&self, other: &Node) -> bool {
        let number = |node: &Node| match node.kind {
            Kind::Number(Literal::Int(value)) => Some(value as f64),
            Kind::Number(Literal::Float(value)) => Some(value),
            Kind::Bool(value) => Some(value.into()),
            _ => None,
        };
        (self.name(), number(self), self.operands.len()) == (other.name(), number(other), other.operands.len())
            && self.operands.iter().zip(&other.operands).all(|(a, b)| a.is_like(b))
    }

    fn write(&self, f: &mut fmt::Formatter, mut conditions: Vec<&'static str>) -> fmt::Result {
        let mark = match self.kind {
            Kind::Bool(value) => return f.write_str(if value { "True" } else { "False" }),
            Kind::Number(number @ Literal::Float(value)) if !value.is_finite() => {
                return write!(f, "float('{number}')");
            }
            Kind::Number(number) => return write!(f, "{number}"),
            Kind::Variable { is_constant: true, .. } => "'#",
            Kind::Variable { .. } => "'",
            _ if self.needs.contains(Freedoms::INEXACT) => "('~",
            _ if self.sets.intersects(Flags::EXACT) => "('!",
            _ => "('",
        };
        write!(f, "{mark}{}", self.name())?;
        self.bits.iter().try_for_each(|bits| write!(f, "@{bits}"))?;
        conditions.extend(FREEDOMS.iter().filter(|&&(_, freedom)| self.needs.contains(freedom)).map(|(name, _)| name));
        // Mesa preserves NaNs and infinities only together.
        conditions.extend(PRESERVES[1..].iter().filter(|&&(_, set)| self.sets.intersects(set)).map(|(name, _)| name));
        let conditions: Vec<_> = self.helper.as_deref().into_iter().chain(conditions).collect();
        if !conditions.is_empty() {
            write!(f, "({})", conditions.join(","))?;
        }
        write!(f, "{}'", swizzle_suffix(&self.swizzle))?;
        for operand in &self.operands {
            f.write_str(", ")?;
            operand.write(f, Vec::new())?;
        }
        f.write_str(if self.operands.is_empty() { "" } else { ")" })
    }
}

/// `.xy`, or nothing for no lanes. Both languages write it alike.
pub fn swizzle_suffix(lanes: &[u8]) -> String {
    let Some(highest) = lanes.iter().max() else { return String::new() };
    let letters = Swizzle::letters(highest + 1);
    std::iter::once('.').chain(lanes.iter().map(|&lane| char::from(letters[usize::from(lane)]))).collect()
}

fn malformed(text: &str) -> Reason {
    format!("`{text}` is not understood")
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let swaps =
            |node: &&Node| node.op().is_some_and(AluOp::is_commutative) && !node.operands[0].is_like(&node.operands[1]);
        let is_many = self.search.walk().filter(swaps).count() > MAX_COMMUTATIVE;
        f.write_str("(")?;
        self.search.write(f, if is_many { vec![MANY_COMMUTATIVE] } else { Vec::new() })?;
        f.write_str(", ")?;
        self.replace.write(f, Vec::new())?;
        self.gate.iter().try_for_each(|gate| write!(f, ", '{gate}'"))?;
        f.write_str(")")
    }
}
