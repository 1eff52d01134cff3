//! A rule at one choice of bit sizes and target features: the unit that is tested and proved.

use crate::ir::{BaseType, Handle, SideTable};
use crate::lang::{BinaryOp, BindingId, Expr, Freedoms, Rule, SizeVar, Term, TermKind, UnaryOp};

/// Beyond this many `has(...)` tests in one rule, the rest are left for the solver to decide.
const MAX_SWITCHES: usize = 10;

/// One lane of a variable that matches anything, or any constant.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub binding: BindingId,
    pub bits: u8,
    pub is_float: bool,
}

#[derive(Clone)]
pub struct Instance<'r> {
    pub rule: &'r Rule,
    /// The freedoms assumed, which need not be the rule's own.
    pub needs: Freedoms,
    /// Whether floats that are close count as the same, although special values must be kept.
    pub forgives_rounding: bool,
    /// The rule's own, with each `has(...)` decided.
    pub condition: Expr,
    pub rhs: Term,
    /// How many lanes of the result are compared.
    pub width: u8,
    pub inputs: Vec<Input>,
    sizes: Vec<u8>,
    widths: SideTable<BindingId, u8>,
    first_inputs: SideTable<BindingId, usize>,
    named: SideTable<BindingId, Option<&'r Term>>,
}

impl<'r> Instance<'r> {
    /// Every instance of a rule, those at 32 bits first.
    pub fn all(rule: &'r Rule, needs: Freedoms) -> Vec<Self> {
        let mut choices = vec![Vec::new()];
        for sizes in rule.sizes.items() {
            let preferred = [32, 16, 8, 64, 1].into_iter().filter(|&bits| sizes.contains(bits));
            let extend =
                |chosen: &Vec<u8>| preferred.clone().map(|bits| [&chosen[..], &[bits]].concat()).collect::<Vec<_>>();
            choices = choices.iter().flat_map(extend).collect();
        }
        let variants = variants(rule);
        let instances = |sizes: &Vec<u8>| {
            variants.iter().map(|variant| Self::new(rule, needs, variant.clone(), sizes.clone())).collect::<Vec<_>>()
        };
        choices.iter().flat_map(instances).collect()
    }

    fn new(rule: &'r Rule, needs: Freedoms, (condition, rhs): (Expr, Term), sizes: Vec<u8>) -> Self {
        // A right side that picks lanes can be right for scalars and wrong for vectors.
        let picks_lanes = rhs.walk().any(|term| matches!(term.kind, TermKind::Lanes(..)));
        let width = own_width(&rule.lhs).unwrap_or(1 + u8::from(picks_lanes));
        let (inputs, widths, first_inputs, named) = Default::default();
        let mut instance = Self {
            rule,
            needs,
            forgives_rounding: false,
            condition,
            rhs,
            width,
            inputs,
            sizes,
            widths,
            first_inputs,
            named,
        };
        let widest = widest(rule).max(width);
        demand(&rule.lhs, width, widest, &mut instance.widths);
        for term in instance.rhs.walk().filter(|term| matches!(term.kind, TermKind::Lanes(..))) {
            if matches!(term.operands[0].kind, TermKind::Variable(_)) {
                demand(term, 1, widest, &mut instance.widths);
            }
        }
        for (name, term) in rule.lhs.walk().filter_map(|term| Some((term.name?, term))) {
            instance.named[name] = Some(term);
        }
        let mut is_float = SideTable::filled(0, false);
        for term in rule.lhs.walk().chain(instance.rhs.walk()) {
            let sources = term.alu().map_or(&[][..], |op| op.info().sources);
            for (operand, _) in term.operands.iter().zip(sources).filter(|(_, ty)| ty.base == BaseType::Float) {
                operand.binding().into_iter().for_each(|binding| is_float[binding] = true);
            }
        }
        for (binding, declared) in rule.bindings.iter().filter(|&(binding, _)| instance.named[binding].is_none()) {
            let bits = instance.sizes[declared.size.index()];
            let input =
                Input { binding, bits, is_float: bits >= 16 && (is_float[binding] || declared.ty == BaseType::Float) };
            instance.first_inputs[binding] = instance.inputs.len();
            instance.inputs.extend(std::iter::repeat_n(input, instance.widths[binding].max(1).into()));
        }
        instance
    }

    pub fn bits(&self, size: SizeVar) -> u8 {
        self.sizes[size.index()]
    }

    /// The term that a binding names, or else its place among the inputs. A scalar is repeated to any width.
    pub fn resolve(&self, binding: BindingId, lane: u8) -> Result<&'r Term, usize> {
        self.named[binding].ok_or_else(|| self.first_inputs[binding] + usize::from(self.lane_of(binding, lane)))
    }

    pub fn lane_of(&self, binding: BindingId, lane: u8) -> u8 {
        lane.min(self.widths[binding].max(1) - 1)
    }

    /// In how many lanes the condition must hold.
    pub fn condition_width(&self) -> u8 {
        self.condition.bindings().map(|binding| self.widths[binding]).max().unwrap_or(1).max(1)
    }

    /// Whether the rule is judged as one about real numbers.
    pub fn is_real(&self) -> bool {
        self.needs.intersects(Freedoms::INEXACT | Freedoms::CONTRACT)
    }

    /// Whether the results are compared as floats, for which all NaNs are alike.
    pub fn compares_floats(&self) -> bool {
        let lhs = &self.rule.lhs;
        let is_relaxed = !self.needs.is_empty() && self.passes_float_input(lhs);
        let moves_floats = lhs.moves_bits() && (self.gives_float(&self.rhs) || is_relaxed);
        self.bits(lhs.size) >= 16 && (self.gives_float(lhs) || moves_floats)
    }

    pub fn gives_float(&self, term: &Term) -> bool {
        match term.kind {
            TermKind::Variable(binding) => self.named[binding].is_some_and(|named| self.gives_float(named)),
            _ if term.moves_bits() => term.operands.iter().any(|operand| self.gives_float(operand)),
            _ => term.alu().is_some_and(|op| op.info().result.base == BaseType::Float),
        }
    }

    /// Whether a term is, or only passes on, a variable that is read as a float somewhere.
    pub fn passes_float_input(&self, term: &Term) -> bool {
        match term.kind {
            TermKind::Variable(binding) => self.resolve(binding, 0).is_err_and(|input| self.inputs[input].is_float),
            _ => term.moves_bits() && term.operands.iter().any(|operand| self.passes_float_input(operand)),
        }
    }

    /// The sizes of the variables, such as `x@32, y@64`.
    pub fn label(&self) -> String {
        let sized =
            self.rule.bindings.items().iter().map(|binding| format!("{}@{}", binding.name, self.bits(binding.size)));
        sized.collect::<Vec<_>>().join(", ")
    }
}

/// The width of a term, if it cannot be repeated or applied lane by lane to any.
pub fn own_width(term: &Term) -> Option<u8> {
    match term.kind {
        TermKind::Lanes(_, count) => Some(count),
        TermKind::Alu(op) if !op.is_per_lane() => op.info().result.lanes,
        _ => term.operands.iter().filter_map(own_width).max(),
    }
}

/// The most lanes that any term of a rule has or picks from.
fn widest(rule: &Rule) -> u8 {
    let of_term = |term: &Term| match term.kind {
        TermKind::Lanes(swizzle, count) => count.max(swizzle.lanes(count).fold(1, u8::max) + 1),
        TermKind::Alu(op) => {
            op.info().sources.iter().chain([&op.info().result]).filter_map(|ty| ty.lanes).fold(1, u8::max)
        }
        _ => 1,
    };
    rule.lhs.walk().chain(rule.rhs.walk()).map(of_term).fold(1, u8::max)
}

/// Notes how many lanes each variable has, given that a term has `lanes`. What a swizzle picks from may have more
/// lanes than it names, and the rule may read those elsewhere, so it gets the `widest`.
fn demand(term: &Term, lanes: u8, widest: u8, widths: &mut SideTable<BindingId, u8>) {
    if let Some(binding) = term.binding() {
        widths[binding] = widths[binding].max(lanes);
    }
    for (index, operand) in term.operands.iter().enumerate() {
        let lanes = match term.kind {
            TermKind::Alu(op) => op.info().sources[index].lanes.unwrap_or(lanes),
            TermKind::Lanes(..) => widest,
            _ => lanes,
        };
        demand(operand, lanes, widest, widths);
    }
}

/// The distinct conditions and right sides that the targets give.
fn variants(rule: &Rule) -> Vec<(Expr, Term)> {
    let mut switches = Vec::new();
    for expr in rule.exprs().filter(|expr| matches!(expr, Expr::HasFeature(_) | Expr::HasOpcode(_))) {
        if !switches.contains(&expr) {
            switches.push(expr);
        }
    }
    let mut variants = Vec::new();
    for setting in 0..1u32 << switches.len().min(MAX_SWITCHES) {
        let is_on = |expr: &Expr| {
            switches.iter().take(MAX_SWITCHES).position(|&switch| switch == expr).map(|at| setting >> at & 1 == 1)
        };
        let (mut condition, mut rhs) = (rule.condition.clone().unwrap_or(Expr::Bool(true)), rule.rhs.clone());
        decide(&mut condition, &is_on);
        decide_term(&mut rhs, &is_on);
        let variant = (condition, rhs);
        if variant.0 != Expr::Bool(false) && !variants.contains(&variant) {
            variants.push(variant);
        }
    }
    variants
}

fn decide_term(term: &mut Term, is_on: &dyn Fn(&Expr) -> Option<bool>) {
    if let TermKind::Computed(expr) = &mut term.kind {
        decide(expr, is_on);
    }
    term.operands.iter_mut().for_each(|operand| decide_term(operand, is_on));
}

fn decide(expr: &mut Expr, is_on: &dyn Fn(&Expr) -> Option<bool>) {
    let operands = match expr {
        Expr::Unary(_, only) => std::slice::from_mut(&mut **only),
        Expr::Binary(_, pair) => &mut pair[..],
        Expr::Select(three) => &mut three[..],
        Expr::Call(_, arguments) => arguments,
        _ => return is_on(expr).into_iter().for_each(|value| *expr = Expr::Bool(value)),
    };
    operands.iter_mut().for_each(|operand| decide(operand, is_on));
    *expr = match (&*expr, expr.operands()) {
        (Expr::Unary(UnaryOp::Not, _), [Expr::Bool(value)]) => Expr::Bool(!value),
        (Expr::Binary(BinaryOp::And, _), [Expr::Bool(true), other] | [other, Expr::Bool(true)]) => other.clone(),
        (Expr::Binary(BinaryOp::Or, _), [Expr::Bool(false), other] | [other, Expr::Bool(false)]) => other.clone(),
        (Expr::Binary(BinaryOp::And, _), [Expr::Bool(false), _] | [_, Expr::Bool(false)]) => Expr::Bool(false),
        (Expr::Binary(BinaryOp::Or, _), [Expr::Bool(true), _]) => Expr::Bool(true),
        _ => return,
    };
}
