//! A checked rule: what the engine, the prover and the exporter all start from.

use super::{Expr, Span, spelling};
use crate::ir::{AluOp, BaseType, Flags, Intrinsic, Swizzle, Table, bit_mask, handle};
use crate::semantics::float_pattern;
use std::fmt;
use std::sync::Arc;

/// How many terms one side of a rule may have. Mesa's largest pattern has under 200.
pub const MAX_PATTERN_TERMS: usize = 255;

handle!(
    /// A rule of a [`Library`](super::Library).
    pub RuleId
);
handle!(
    /// A variable of a rule.
    pub BindingId
);
handle!(
    /// A bit size that some terms of a rule share.
    pub SizeVar
);

/// One instance of a `rule`. A template, a `<=>` or a conversion without a size gives several from one line.
#[derive(Clone, Debug)]
pub struct Rule {
    pub group: Arc<str>,
    pub name: Arc<str>,
    /// What sets this instance apart from the others of its line, such as `imin` or `reversed`; often empty.
    pub instance: String,
    pub doc: Arc<str>,
    pub span: Span,
    /// A disabled rule is checked, but never applied.
    pub disabled: bool,
    /// Whether the rule comes from `--add`. It then wins a tie with one that does not.
    pub added: bool,
    pub arrow: Arrow,
    pub lhs: Term,
    pub rhs: Term,
    /// It must hold in every lane.
    pub condition: Option<Expr>,
    pub needs: Freedoms,
    /// Flags that the new float instructions get, beyond those of the matched ones.
    pub sets: Flags,
    pub bindings: Table<BindingId, Binding>,
    /// What each size can be. Sizes are independent, and one that the left side does not use has one choice.
    pub sizes: Table<SizeVar, BitSizes>,
}

impl fmt::Display for Rule {
    /// The instance's name, such as `integer.idempotent[imin]`.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.full_name())?;
        if self.instance.is_empty() { Ok(()) } else { write!(f, "[{}]", self.instance) }
    }
}

/// An `example`: the left side of `rule` is the input, and its `sets` are the input's flags.
#[derive(Clone, Debug)]
pub struct Example {
    pub rule: Rule,
    /// Whether the input must stay as it is. The right side is then a copy of the left.
    pub stays: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrow {
    /// `=>`: the right side is the better form.
    OneWay,
    /// `~>`: worth trying, so only `saturate` applies it.
    Explore,
    /// `<=>`: like `~>`, and the library holds the opposite direction too.
    BothWays,
}

bitflags::bitflags! {
    /// What a rule `needs`. In lower case, the names are those of the language.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Freedoms: u8 {
        const INEXACT = 1;
        const CONTRACT = 1 << 1;
        const NSZ = 1 << 2;
        const NNAN = 1 << 3;
        const NINF = 1 << 4;
    }
}

impl Freedoms {
    /// The flags that stop the rule when any matched instruction has one.
    pub fn forbidden_by(self) -> Flags {
        let stoppers = [
            (Self::INEXACT, Flags::EXACT),
            (Self::CONTRACT, Flags::NO_CONTRACT),
            (Self::NSZ, Flags::PRESERVE_SIGNED_ZERO),
            (Self::NNAN, Flags::PRESERVE_NAN),
            (Self::NINF, Flags::PRESERVE_INF),
        ];
        stoppers.into_iter().filter(|&(freedom, _)| self.contains(freedom)).map(|(_, flags)| flags).collect()
    }
}

impl fmt::Display for Freedoms {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.iter_names().map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>().join(", "))
    }
}

/// A set of bit sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BitSizes(u8);

impl BitSizes {
    pub const ANY: Self = Self(1 | 8 | 16 | 32 | 64);

    /// Every size is a power of two, so it is its own bit of the set.
    pub fn only(bits: u8) -> Self {
        Self(if bits.is_power_of_two() { bits & Self::ANY.0 } else { 0 })
    }

    #[inline]
    pub fn contains(self, bits: u8) -> bool {
        self.0 & bits != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The size, if there is just one.
    #[inline]
    pub fn single(self) -> Option<u8> {
        self.0.is_power_of_two().then_some(self.0)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = u8> + Clone {
        [1, 8, 16, 32, 64].into_iter().filter(move |&bits| self.contains(bits))
    }
}

impl FromIterator<u8> for BitSizes {
    fn from_iter<I: IntoIterator<Item = u8>>(sizes: I) -> Self {
        Self(sizes.into_iter().fold(0, |set, bits| set | Self::only(bits).0))
    }
}

impl fmt::Display for BitSizes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.iter().map(|bits| bits.to_string()).collect::<Vec<_>>().join(" or "))
    }
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub name: Box<str>,
    pub size: SizeVar,
    /// Whether it matches only constants, and so has a value in expressions.
    pub is_constant: bool,
    /// How the operand where it first stands reads it.
    pub ty: BaseType,
}

/// A node of either side of a rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub kind: TermKind,
    pub size: SizeVar,
    /// Set by `name = term`, on the left side.
    pub name: Option<BindingId>,
    pub operands: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TermKind {
    Variable(BindingId),
    Literal(Literal),
    /// Right side only. An integer is cut to the term's size, and a float is rounded to it.
    Computed(Expr),
    Undef,
    Alu(AluOp),
    /// A pure intrinsic, with any indices. On the right side it takes them from the same one on the left.
    Intrinsic(Intrinsic),
    /// That many lanes of the operand.
    Lanes(Swizzle, u8),
    /// `vec(x...)`, left side only: a `vecN` in which the lanes being read are all lanes of the operand.
    Gather,
    /// The whole left side.
    Phi(PhiView),
}

/// A way to see a phi as a term with a fixed number of operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PhiView {
    /// `phi(x | self | undef ...)`: each source is the one operand or, where allowed, the phi or an undef.
    Common { or_self: bool, or_undef: bool },
    /// `phi(like(p))`: the operand is an earlier phi of the same block with the same sources.
    Twin,
    /// `phi(c ? a : b)`: the phi after `if c`.
    Gate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    /// Also `true` and `false`, as 1 and 0 of one bit.
    Int(i128),
    Float(f64),
}

impl Literal {
    /// The bits of the literal at one of the sizes that its term allows.
    pub fn pattern(self, bits: u8) -> u64 {
        match self {
            Self::Int(value) => value as u64 & bit_mask(bits),
            Self::Float(value) => float_pattern(value, bits),
        }
    }
}

impl Term {
    /// This term and all below it, in pre-order.
    pub fn walk(&self) -> impl Iterator<Item = &Term> {
        let mut stack: smallvec::SmallVec<&Term, 8> = smallvec::SmallVec::from([self]);
        std::iter::from_fn(move || {
            let term = stack.pop()?;
            stack.extend(term.operands.iter().rev());
            Some(term)
        })
    }

    pub fn alu(&self) -> Option<AluOp> {
        if let TermKind::Alu(op) = self.kind { Some(op) } else { None }
    }

    /// Whether the term only picks and hands on its operands' bits, whatever they stand for.
    pub fn moves_bits(&self) -> bool {
        match self.kind {
            TermKind::Alu(op) => op.is_vec() || matches!(op, AluOp::Mov | AluOp::Bcsel | AluOp::B32csel),
            TermKind::Lanes(..) | TermKind::Gather | TermKind::Phi(_) => true,
            _ => false,
        }
    }

    /// The variable that the term is, or that names it.
    pub fn binding(&self) -> Option<BindingId> {
        if let TermKind::Variable(binding) = self.kind { Some(binding) } else { self.name }
    }
}

impl Rule {
    /// The name that all the instances of a line share, such as `integer.idempotent`.
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.group, self.name)
    }

    /// That name as a pipeline must spell it.
    pub fn path(&self) -> String {
        format!("{}.{}", spelling(&self.group), spelling(&self.name))
    }

    /// What `sets` can name.
    pub const FLAG_NAMES: [(&str, Flags); 4] = [
        ("exact", Flags::EXACT),
        ("sz", Flags::PRESERVE_SIGNED_ZERO),
        ("inf", Flags::PRESERVE_INF),
        ("nan", Flags::PRESERVE_NAN),
    ];

    /// The condition and the computed constants, with all their parts.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let computed = self
            .rhs
            .walk()
            .filter_map(|term| if let TermKind::Computed(expr) = &term.kind { Some(expr) } else { None });
        self.condition.iter().chain(computed).flat_map(Expr::walk)
    }
}
