//! Tries a rule on one sample, in the interpreter's domain. Nothing is called refuted unless it fails here.

use super::evaluate::{Lane, Model, Side};
use super::instance::{Instance, own_width};
use super::sample::{Sample, made_up_fact};
use crate::ir::{Flags, Handle, Swizzle, Target, bit_mask};
use crate::lang::{BindingId, Environment, Expr, Fact, Freedoms, Literal, Scalar, SizeVar, Term, TermKind};
use crate::semantics::{Marks, Tracked, Tracker, Word, epsilon};
use fastrand::Rng;
use std::cell::Cell;
use std::fmt;
use std::sync::LazyLock;

/// How many zeros on the left side are tried with both signs, under `nsz`.
const MAX_FREE_ZEROS: u32 = 10;
/// How often a rule about real numbers is evaluated with disturbed rounding before a difference is believed.
const NOISY_TRIALS: u64 = 48;
/// Far more than rounding does to small round numbers, even at 16 bits.
const ROUNDING_SLACK: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trial {
    /// The condition fails, or the left side is undefined.
    Inapplicable,
    Holds,
    /// The sides differ, but rounding or some value of an `undef` may account for it.
    Unsure,
    Fails,
}

/// Inputs on which a rule is wrong, and what each side makes of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Counterexample {
    /// The variables and facts, each with its value.
    pub inputs: Vec<(String, String)>,
    /// The terms of each side, operands first, each with its value.
    pub left: Vec<(String, String)>,
    pub right: Vec<(String, String)>,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = [("with", &self.inputs), ("left", &self.left), ("right", &self.right)];
        let lines = parts.iter().flat_map(|(title, rows)| {
            rows.iter()
                .zip(0..)
                .map(move |((term, value), row)| format!("{:6} {term} = {value}", if row == 0 { title } else { "" }))
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

struct Concrete<'a> {
    instance: &'a Instance<'a>,
    sample: &'a Sample,
    tracker: Tracker,
    has_value: Cell<bool>,
    /// The value of each `undef` on the left side.
    witness: Cell<u64>,
    /// A bit for each zero on the left side whose sign is to be changed, and how many zeros were seen.
    flips: Cell<u64>,
    zeros: Cell<u32>,
}

impl<'a> Concrete<'a> {
    fn new(instance: &'a Instance<'a>, sample: &'a Sample, noise: Option<u64>) -> Self {
        let tracker = Tracker::new(noise);
        tracker.flags.set(if instance.is_real() { Flags::PRESERVE_ALL } else { Flags::FLOAT });
        let (witness, flips, zeros) = Default::default();
        Self { instance, sample, tracker, has_value: Cell::new(true), witness, flips, zeros }
    }

    fn sides(&self, lane: u8) -> (Lane<Tracked>, Lane<Tracked>) {
        let right = self.evaluate(&self.instance.rhs, Side::Right, lane);
        self.zeros.set(0);
        (self.evaluate(&self.instance.rule.lhs, Side::Left, lane), right)
    }

    fn same(&self, want: Tracked, got: Tracked) -> bool {
        let instance = self.instance;
        if !instance.compares_floats() {
            let reads_some = instance.rule.exprs().any(|expr| *expr == Expr::BitsRead);
            return (want.pattern ^ got.pattern) & if reads_some { self.sample.bits_read } else { !0 } == 0;
        }
        let (a, b) = (want.word().float(), got.word().float());
        let is_close = || (a - b).abs() <= 4.0 * (f64::from(want.error + got.error) + epsilon(want.bits) * a.abs());
        if instance.forgives_rounding && a != b && (a - b).abs() <= ROUNDING_SLACK * a.abs().clamp(1.0, f64::MAX) {
            return true;
        }
        a.is_nan() && b.is_nan() || a == b && instance.needs.contains(Freedoms::NSZ) || instance.is_real() && is_close()
    }

    /// `None` if the left side is undefined.
    fn agrees(&self, lane: u8) -> Option<bool> {
        let (left, right) = self.sides(lane);
        let is_same = left.value.pattern == right.value.pattern || self.same(left.value, right.value);
        (left.defined.is_true() && left.value.is_defined()).then_some(right.defined.is_true() && is_same)
    }

    fn judge(&self, lane: u8) -> Trial {
        match self.agrees(lane) {
            _ if !self.has_value.get() => return Trial::Inapplicable,
            None => return Trial::Inapplicable,
            Some(true) => return Trial::Holds,
            Some(false) => {}
        }
        let agrees_with = |choice: &Cell<u64>, value| {
            choice.set(value);
            let agrees = self.agrees(lane) != Some(false);
            choice.set(0);
            agrees
        };
        if self.instance.needs.contains(Freedoms::NSZ)
            && (1..1 << self.zeros.get().min(MAX_FREE_ZEROS)).any(|flips| agrees_with(&self.flips, flips))
        {
            return Trial::Holds;
        }
        let undefs: Vec<_> = self.instance.rule.lhs.walk().filter(|term| term.kind == TermKind::Undef).collect();
        if let Some(undef) = undefs.first() {
            let bits = self.instance.bits(undef.size);
            let mut witnesses =
                self.sample.inputs.iter().copied().chain([self.sides(lane).1.value.pattern, !0]).chain(1..256);
            if witnesses.any(|witness| agrees_with(&self.witness, witness)) {
                return Trial::Holds;
            }
            if undefs.len() > 1 || bits > 8 {
                return Trial::Unsure;
            }
        }
        if self.instance.is_real() && self.hinges_on_rounding(lane) { Trial::Unsure } else { Trial::Fails }
    }

    fn hinges_on_rounding(&self, lane: u8) -> bool {
        let (left, right) = self.sides(lane);
        let jumps = |calm: Lane<Tracked>, shaken: Lane<Tracked>| {
            let loose = Tracked { error: 4.0 * calm.value.error, ..calm.value };
            calm.defined.is_true() != shaken.defined.is_true()
                || calm.value.pattern != shaken.value.pattern && !self.same(loose, shaken.value)
        };
        let overflows = self.tracker.neared_overflow.get();
        overflows
            || (0..NOISY_TRIALS).any(|noise| {
                let shaken = Concrete::new(self.instance, self.sample, Some(noise)).sides(lane);
                jumps(left, shaken.0) || jumps(right, shaken.1)
            })
    }

    fn variable(&self, binding: BindingId, lane: u8) -> Word {
        match self.instance.resolve(binding, lane) {
            Ok(named) => self.evaluate(named, Side::Left, self.instance.lane_of(binding, lane)).value.word(),
            Err(input) => self.input(input).word(),
        }
    }

    /// A term as text, with its value.
    fn row(&self, term: &Term, side: Side) -> (String, String) {
        let is_root = std::ptr::eq(term, &self.instance.rule.lhs) || std::ptr::eq(term, &self.instance.rhs);
        let is_float = self.instance.gives_float(term)
            || self.instance.passes_float_input(term)
            || is_root && self.instance.compares_floats();
        let lanes = (0..own_width(term).unwrap_or(self.instance.width)).map(|lane| {
            let Lane { value, defined } = self.evaluate(term, side, lane);
            if defined.is_true() { show(value.word(), is_float) } else { "undefined".into() }
        });
        (self.spell(term), list(lanes))
    }

    fn spell(&self, term: &Term) -> String {
        let operands = || term.operands.iter().map(|operand| self.spell(operand)).collect::<Vec<_>>().join(", ");
        match &term.kind {
            &TermKind::Variable(binding) => self.instance.rule.bindings[binding].name.to_string(),
            TermKind::Literal(Literal::Int(value)) => value.to_string(),
            TermKind::Literal(Literal::Float(value)) => format!("{value:?}"),
            TermKind::Computed(expr) => match expr.eval(&AtLane(self, 0)) {
                Some(value) => format!("{{{}}}", show_scalar(value)),
                None => "{}".into(),
            },
            TermKind::Undef => "undef".into(),
            TermKind::Alu(op) => format!("{op}({})", operands()),
            TermKind::Intrinsic(op) => format!("@{op}({})", operands()),
            &TermKind::Lanes(swizzle, count) => {
                let letters = Swizzle::letters(swizzle.lanes(count).fold(0, u8::max) + 1);
                format!(
                    "{}.{}",
                    operands(),
                    swizzle.lanes(count).map(|lane| char::from(letters[usize::from(lane)])).collect::<String>()
                )
            }
            TermKind::Gather => format!("vec({}...)", operands()),
            TermKind::Phi(_) => format!("phi({})", operands()),
        }
    }

    fn rows(&self, root: &Term, side: Side) -> Vec<(String, String)> {
        let terms: Vec<_> = root.walk().filter(|&term| !term.operands.is_empty() || std::ptr::eq(term, root)).collect();
        let mut rows = Vec::new();
        for row in terms.into_iter().rev().map(|term| self.row(term, side)) {
            if !rows.contains(&row) {
                rows.push(row);
            }
        }
        rows
    }
}

fn list(lanes: impl Iterator<Item = String>) -> String {
    let lanes: Vec<_> = lanes.collect();
    if lanes.len() == 1 { lanes.concat() } else { format!("({})", lanes.join(", ")) }
}

fn show(word: Word, is_float: bool) -> String {
    match word.bits {
        1 => (word.pattern == 1).to_string(),
        16.. if is_float => format!("{} ({:#x})", Tracked::from(word).marked(Marks::FLOAT), word.pattern),
        _ if word.pattern < 10 => word.pattern.to_string(),
        _ => format!("{} ({:#x})", word.signed(), word.pattern),
    }
}

fn show_scalar(value: Scalar) -> String {
    match value {
        Scalar::Int(value) if value > 0xFF => format!("{value:#x}"),
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) => format!("{value:?}"),
        Scalar::Bool(value) => value.to_string(),
    }
}

impl Model for Concrete<'_> {
    type Domain = Tracker;
    type Value = Tracked;

    fn domain(&self) -> &Tracker {
        &self.tracker
    }

    fn instance(&self) -> &Instance<'_> {
        self.instance
    }

    fn input(&self, index: usize) -> Tracked {
        Tracked::int(self.instance.inputs[index].bits, self.sample.inputs[index])
    }

    fn undef(&self, side: Side, bits: u8, earlier: usize) -> Tracked {
        let junk = self.sample.junk ^ self.sample.seed.wrapping_mul(earlier as u64);
        Tracked::int(bits, if side == Side::Left { self.witness.get() } else { junk })
    }

    fn computed(&self, expr: &Expr, lane: u8, bits: u8) -> Tracked {
        match expr.eval(&AtLane(self, lane)) {
            Some(Scalar::Float(value)) => {
                let rounded = Tracked::float(bits, value);
                let error = if self.instance.is_real() { (rounded.word().float() - value).abs() as f32 } else { 0.0 };
                Tracked { error, ..rounded }
            }
            Some(value) => Tracked::int(bits, value.pattern(bits)),
            None => {
                self.has_value.set(false);
                Tracked::int(bits, 0)
            }
        }
    }

    fn take_required(&self) -> Tracked {
        self.truth(!self.tracker.poisoned.take())
    }

    fn float(&self, side: Side, value: Tracked) -> Tracked {
        if side == Side::Right || value.word().float() != 0.0 {
            return value;
        }
        let position = self.zeros.replace(self.zeros.get() + 1);
        Tracked { pattern: value.pattern ^ (self.flips.get().unbounded_shr(position) & 1) << (value.bits - 1), ..value }
    }

    fn literal(&self, value: Tracked) -> Tracked {
        let number = value.word().float();
        let is_rounded = self.instance.is_real() && number.is_finite() && (number * 64.0).fract() != 0.0;
        if is_rounded { Tracked { error: (number.abs() * epsilon(value.bits)) as f32, ..value } } else { value }
    }
}

struct AtLane<'a>(&'a Concrete<'a>, u8);

impl Environment for AtLane<'_> {
    fn constant(&self, binding: BindingId) -> (u64, u8) {
        let word = self.0.variable(binding, self.1);
        (word.pattern, word.bits)
    }

    fn size(&self, size: SizeVar) -> u8 {
        self.0.instance.bits(size)
    }

    fn fact(&self, fact: Fact, binding: BindingId) -> Scalar {
        let (sample, lane) = (self.0.sample, self.0.instance.lane_of(binding, self.1));
        let chosen = sample.facts.iter().find(|(key, _)| *key == (fact, binding, lane)).map(|&(_, value)| value);
        let key = (fact as u64) << 32 | (binding.index() as u64) << 8 | u64::from(lane);
        chosen.unwrap_or_else(|| made_up_fact(fact, self.0.variable(binding, lane), Rng::with_seed(sample.seed ^ key)))
    }

    fn bits_read(&self) -> u64 {
        self.0.sample.bits_read & bit_mask(self.size(self.0.instance.rule.lhs.size))
    }

    /// Never consulted, since an instance has decided every `has(...)`.
    fn target(&self) -> &Target {
        static NONE: LazyLock<Target> = LazyLock::new(|| Target::new("none"));
        &NONE
    }
}

pub fn trial(instance: &Instance, sample: &Sample) -> Trial {
    let concrete = Concrete::new(instance, sample, None);
    if !(0..instance.condition_width()).all(|lane| instance.condition.holds(&AtLane(&concrete, lane)) == Some(true)) {
        return Trial::Inapplicable;
    }
    let worst = (0..instance.width).map(|lane| concrete.judge(lane)).max_by_key(|&trial| trial as u8);
    worst.filter(|_| concrete.has_value.get()).unwrap_or(Trial::Inapplicable)
}

/// Spells out a sample that fails.
pub fn explain(instance: &Instance, sample: &Sample) -> Counterexample {
    let (concrete, rule) = (Concrete::new(instance, sample, None), instance.rule);
    let values = instance.inputs.iter().zip(&sample.inputs).collect::<Vec<_>>();
    let variable = |lanes: &[(&super::instance::Input, &u64)]| {
        let shown = lanes.iter().map(|(input, pattern)| show(Word::new(input.bits, **pattern), input.is_float));
        (format!("{}@{}", rule.bindings[lanes[0].0.binding].name, lanes[0].0.bits), list(shown))
    };
    let mut inputs: Vec<_> = values.chunk_by(|a, b| a.0.binding == b.0.binding).map(variable).collect();
    for expr in rule.exprs() {
        let name = match *expr {
            Expr::BitsRead => "bits_read()".into(),
            Expr::Fact(fact, binding) => {
                let name = Fact::NAMED.iter().find(|named| named.1 == fact).map_or("", |named| named.0);
                format!("{name}({})", rule.bindings[binding].name)
            }
            _ => continue,
        };
        let row = (name, expr.eval(&AtLane(&concrete, 0)).map_or(String::new(), show_scalar));
        if !inputs.contains(&row) {
            inputs.push(row);
        }
    }
    Counterexample {
        inputs,
        left: concrete.rows(&rule.lhs, Side::Left),
        right: concrete.rows(&instance.rhs, Side::Right),
    }
}

/// The bits of a literal, a computed constant or a `#constant` in a sample.
pub fn constant_of(instance: &Instance, sample: &Sample, term: &Term, lane: u8) -> u64 {
    Concrete::new(instance, sample, None).evaluate(term, Side::Right, lane).value.pattern
}
