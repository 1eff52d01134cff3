//! What the analyses claim of random programs, held to the values that the constant folder gives.

use fastrand::Rng;
use ruleopt::analysis::{FactTable, Facts, bits_read};
use ruleopt::ir::{AluOp, BaseType, Cfg, FloatMode, Function, Op, Shader, SideTable, Value, bit_mask, sign_extend};
use ruleopt::semantics::{float_pattern, float_value, fold};
use ruleopt::text;

const SIZES: [u8; 5] = [1, 8, 16, 32, 64];
const INTEGER_OPS: &str = "iand iand ior ixor inot iadd iadd isub ineg imul iabs ishl ushr ishr imin imax umin umax udiv \
    umod imod idiv umul_high usub_sat u2u8 u2u16 u2u32 u2u64 i2i8 i2i16 i2i32 i2i64 unpack_64_2x32_split_x \
    unpack_64_2x32_split_y unpack_32_2x16_split_x unpack_32_2x16_split_y extract_u8 extract_i8 extract_u16 extract_i16 \
    ubfe ibfe ubitfield_extract ibitfield_extract bfm b2i8 b2i32 uadd_carry usub_borrow isign bit_count find_lsb \
    ufind_msb ifind_msb mov bcsel ilt ige ult uge ieq ine";
const FLOAT_OPS: &str = "fneg fabs fcanonicalize fadd fadd fsub fmul fmul ffma fmin fmin fmax fmax fsat ffloor fceil \
    ftrunc fround_even ffract fsign fsqrt fexp2 fsin fcos frcp frsq b2f16 b2f32 b2f64 slt i2f16 i2f32 i2f64 u2f16 u2f32 \
    u2f64 f2f16 f2f32 f2f64 f2i32 f2u32 bcsel flt fge";
/// IEEE; denormals flushed; rounding toward zero.
const MODES: [FloatMode; 3] = [FloatMode(0), FloatMode(0b111 << 3), FloatMode(0b111 << 9)];

fn number(rng: &mut Rng, bits: u8, is_float: bool) -> u64 {
    let sign = 1 << (bits - 1);
    let pattern = if is_float && bits >= 16 {
        let plain = [0.0, 1.0, 0.5, 2.0, 3.0, 1.0 / 3.0, 0.1, 10.0, 2048.0, 65504.0, 1e-7, 1e-20, 3e38, 1e-200, 1e300];
        let size = match rng.u32(..8) {
            0 => [1, sign - 1, float_pattern(f64::INFINITY, bits), rng.u64(..)][rng.usize(..4)],
            1 => float_pattern(plain[rng.usize(1..5)], bits) + rng.u64(..3) - 1,
            _ => float_pattern(plain[rng.usize(..plain.len())], bits),
        };
        size | if rng.u32(..3) == 0 { sign } else { 0 }
    } else {
        let (power, small) = (1u64 << rng.u8(..bits), rng.u64(..4));
        [small, small, !small, rng.u64(..34), power, power - 1, !(power - 1), sign - 1, sign, rng.u64(..)]
            [rng.usize(..10)]
    };
    pattern & bit_mask(bits)
}

/// A fragment, with the size of each value so far.
struct Writer {
    rng: Rng,
    text: String,
    sizes: Vec<u8>,
}

impl Writer {
    fn define(&mut self, bits: u8, definition: &str) -> usize {
        self.text += &format!("{bits} %v{} = {definition}\n", self.sizes.len());
        self.sizes.push(bits);
        self.sizes.len() - 1
    }

    fn operand(&mut self, bits: u8, is_float: bool) -> usize {
        let recent: Vec<_> = (0..self.sizes.len()).rev().filter(|&at| self.sizes[at] == bits).take(4).collect();
        match self.rng.u32(..8) {
            2.. if !recent.is_empty() && self.rng.u32(..4) > 0 => recent[self.rng.usize(..recent.len())],
            0 => self.define(bits, "undefined"),
            _ if bits == 1 => self.define(bits, "undefined"),
            _ => {
                let (pattern, digits) = (number(&mut self.rng, bits, is_float), usize::from(bits / 4));
                self.define(bits, &format!("load_const (0x{pattern:0digits$x})"))
            }
        }
    }

    fn instruction(&mut self, names: &str, usual: u8) -> usize {
        let names: Vec<_> = names.split(' ').collect();
        let op = AluOp::from_name(names[self.rng.usize(..names.len())]).unwrap();
        let types = || op.info().sources.iter().chain([&op.info().result]).filter(|ty| ty.bits.is_none());
        let wanted = if self.rng.u32(..8) == 0 { SIZES[self.rng.usize(..5)] } else { usual };
        let free = match types().next().map(|ty| ty.base) {
            Some(BaseType::Bool) => 1,
            _ if types().any(|ty| ty.base == BaseType::Float) => wanted.max(16),
            _ if matches!(op, AluOp::Iand | AluOp::Ior | AluOp::Inot) && self.rng.u32(..4) == 0 => 1,
            _ => wanted,
        };
        let sources =
            op.info().sources.iter().map(|ty| self.operand(ty.bits.unwrap_or(free), ty.base == BaseType::Float));
        let sources: Vec<_> = sources.map(|source| format!("%v{source}")).collect();
        self.define(op.info().result.bits.unwrap_or(free), &format!("{op} {}", sources.join(", ")))
    }
}

/// Instructions before an `if`, and in one of its arms. Each `undefined` stands for an input.
fn program(seed: u64, ops: &str) -> Shader {
    let mut writer = Writer { rng: Rng::with_seed(seed), text: String::new(), sizes: Vec::new() };
    let usual = SIZES[1 + seed as usize % 4];
    (0..10).for_each(|_| _ = writer.instruction(ops, usual));
    let mut condition = writer.instruction(if ops == FLOAT_OPS { "flt fge" } else { "ilt ige ult uge ieq ine" }, usual);
    if seed.is_multiple_of(3) {
        condition = writer.instruction("iand ior inot", 1);
    }
    if writer.sizes[condition] != 1 {
        condition = writer.define(1, "undefined");
    }
    let (open, close) = if writer.rng.bool() { ("", "} else {\n}") } else { ("} else {\n", "}") };
    writer.text += &format!("if %v{condition} {{\n{open}");
    let last = (0..6).map(|_| writer.instruction(ops, usual)).last().unwrap();
    writer.text += &format!("@observe (%v{last})\n{close}\n");
    text::read(&writer.text).unwrap_or_else(|error| panic!("{error}\n{}", writer.text))
}

/// The values of the instructions that run, or `None` for those that are undefined.
fn run(
    func: &Function,
    seed: u64,
    mode: FloatMode,
    mut alter: impl FnMut(Value, u64) -> u64,
) -> SideTable<Value, Option<u64>> {
    let (mut rng, mut values) = (Rng::with_seed(seed), func.value_table(None));
    let is_float = rng.bool();
    for value in func.values() {
        let (bits, srcs) = (func[value].shape.bits, func.srcs(value));
        let operands: Option<Vec<[u64; 1]>> = srcs.iter().map(|src| values[src.value].map(|bits| [bits])).collect();
        let result = match func[value].op {
            Op::Const(pattern) => Some(pattern),
            Op::Undef => Some(number(&mut rng, bits, is_float)),
            Op::Alu(op) => operands.and_then(|operands| {
                let free = op.free_size(srcs.iter().map(|src| func[src.value].shape.bits)).unwrap_or(bits);
                Some(fold(op, free, &operands.iter().map(|lanes| &lanes[..]).collect::<Vec<_>>(), mode)?[0])
            }),
            _ => None,
        };
        values[value] = result.map(|result| alter(value, result));
    }
    values
}

fn admits(facts: &Facts, pattern: u64, bits: u8, mode: FloatMode) -> bool {
    let (int, float) = (facts.int, facts.float);
    // Float facts are about what an opcode reads, which is zero for a denormal that is flushed.
    let as_read = || fold(AluOp::Fcanonicalize, bits, &[&[pattern]], mode).unwrap()[0];
    let as_float = || match float_value(as_read(), bits) {
        value if value.is_nan() => float.may_be_nan,
        value => (float.lower..=float.upper).contains(&value) && (!float.is_integral || value.floor() == value),
    };
    pattern & int.zeros == 0
        && pattern & int.ones == int.ones
        && (int.min..=int.max).contains(&sign_extend(pattern, bits))
        && (int.lower()..=int.upper()).contains(&pattern)
        && (bits < 16 || as_float())
}

fn check_facts(ops: &str, modes: &[FloatMode]) {
    let (mut informative, mut narrowed) = (0, 0);
    for seed in 0..3000 {
        let shader = program(seed, ops);
        let func = shader.bodies().next().unwrap().1;
        let (cfg, mut table) = (Cfg::new(func), FactTable::new(func, &shader.module));
        let condition = func[func.if_after(func.entry()).unwrap()].condition;
        // What is claimed of each value, and for which value of the condition.
        let (mut claims, mut outer) = (Vec::new(), Vec::new());
        for &block in cfg.dominator_order() {
            table.enter(func, &cfg, block);
            let arm = cfg.succs(func.entry()).iter().position(|&first| first == block).map(|arm| arm == 0);
            for &value in func[block].instrs.iter().filter(|&&value| func[value].has_result()) {
                table.record(func, value);
                claims.push((arm, value, table.get(func, value, 0)));
            }
            if block == func.entry() {
                outer.clone_from(&claims);
            }
            let again = outer.iter().map(|&(_, value, facts)| (value, facts, table.get(func, value, 0)));
            for (value, _, facts) in again.filter(|(_, before, now)| before != now) {
                claims.push((arm, value, facts));
                narrowed += usize::from(value != condition);
            }
        }
        informative += claims
            .iter()
            .filter(|(_, value, facts)| func[*value].alu().is_some() && *facts != Facts::unknown(facts.int.bits))
            .count();
        for (inputs, &mode) in (0..12).zip(modes.iter().cycle()) {
            let values = run(func, seed << 8 | inputs, mode, |_, result| result);
            let taken = values[condition].map(|truth| truth != 0);
            for (_, value, facts) in claims.iter().filter(|(arm, ..)| arm.is_none() || *arm == taken) {
                let Some(pattern) = values[*value] else { continue };
                let operands = || func.srcs(*value).iter().map(|src| values[src.value]).collect::<Vec<_>>();
                let is_admitted = admits(facts, pattern, func[*value].shape.bits, mode);
                assert!(
                    is_admitted,
                    "seed {seed}, {mode:?}: {:?} of {:x?} is {pattern:#x}, against {facts:?}",
                    func[*value],
                    operands()
                );
            }
        }
    }
    // Claiming nothing would be sound too.
    assert!(informative > 20_000 && narrowed > 300, "{informative} facts, of which {narrowed} from conditions");
}

#[test]
fn integer_facts_hold() {
    check_facts(INTEGER_OPS, &MODES[..1]);
}

#[test]
fn float_facts_hold_in_every_mode() {
    check_facts(FLOAT_OPS, &MODES);
}

#[test]
fn facts_hold_across_types() {
    check_facts(&format!("{INTEGER_OPS} {FLOAT_OPS}"), &MODES);
}

#[test]
fn bits_that_are_not_read_make_no_difference() {
    let mut partly_read = 0;
    for seed in 0..4000 {
        let shader = program(seed, INTEGER_OPS);
        let func = shader.bodies().next().unwrap().1;
        let read = bits_read(func, &Cfg::new(func));
        let observer = func.values().last().unwrap();
        let observed = [func.arg(observer, 0), func[func.if_after(func.entry()).unwrap()].condition];
        let unread =
            |value: Value| if func[value].is_const() { 0 } else { !read[value] & bit_mask(func[value].shape.bits) };
        partly_read += func.values().filter(|&value| unread(value) != 0 && read[value] != 0).count();
        let mut rng = Rng::with_seed(seed);
        for inputs in (0..8).map(|inputs| seed << 8 | inputs) {
            let plain = run(func, inputs, MODES[0], |_, result| result);
            let altered = run(func, inputs, MODES[0], |value, result| result ^ rng.u64(..) & unread(value));
            // An operand that nothing depends on may have become undefined.
            for (plain, altered) in observed.iter().filter_map(|&value| plain[value].zip(altered[value])) {
                assert_eq!(plain, altered, "seed {seed}\n{}", text::print(&shader));
            }
        }
    }
    assert!(partly_read > 1000, "{partly_read}");
}
