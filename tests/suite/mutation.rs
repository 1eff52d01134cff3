//! Measures how many planted miscompiles `equiv` catches. Some mutants change nothing, so no checker could catch all.
//!
//! Set `RULEOPT_SHADERS` to a folder to plant them in its shaders, and not in generated ones, and
//! `RULEOPT_MUTATION_SEED` to plant others.

use crate::support::optimized;
use fastrand::Rng;
use ruleopt::ir::{
    AluOp, BaseType, Block, Builder, Flags, Function, Intrinsic, Op, Shader, Src, Value, bit_mask, validate,
};
use ruleopt::pipeline::batch::{discover, read_one};
use ruleopt::semantics::{Hints, Inputs, Program, Seed, Settings, float_pattern, float_value, interpret};
use ruleopt::verify::{Recipe, equiv, generate};

const CONFUSED: [(AluOp, AluOp); 14] = {
    use AluOp::*;
    [
        (Fadd, Fsub),
        (Fmul, Fadd),
        (Ffma, Flrp),
        (Fmin, Fmax),
        (Flt, Fge),
        (Fneg, Fabs),
        (Fsqrt, Frsq),
        (Iadd, Isub),
        (Imul, Iadd),
        (Iand, Ior),
        (Ishl, Ushr),
        (Ieq, Ine),
        (Ilt, Ige),
        (Ult, Uge),
    ]
};

/// Plants one fault at an instruction, and names its kind.
fn mutate(func: &mut Function, block: Block, value: Value, rng: &mut Rng) -> Option<&'static str> {
    let (instr, mut srcs) = (func[value], func.srcs(value).to_vec());
    match (instr.op, rng.u32(..4)) {
        (Op::Intrinsic(Intrinsic::StoreDeref, _), _) => {
            func[block].instrs.retain(|&other| other != value);
            Some("store dropped")
        }
        (Op::Phi, _) if srcs.len() == 2 && srcs[0].value != srcs[1].value => {
            let kept = rng.usize(..2);
            func.srcs_mut(value)[1 - kept].value = srcs[kept].value;
            Some("phi source")
        }
        (Op::Alu(op), 0 | 1) => {
            let other = CONFUSED.iter().find_map(|&(a, b)| if op == a { Some(b) } else { (op == b).then_some(a) })?;
            func[value].op = Op::Alu(other);
            Some("opcode")
        }
        (Op::Alu(op), 2) if srcs.len() >= 2 && (srcs.len() == 3 || !op.is_commutative()) => {
            let last = srcs.len() - 1;
            srcs.swap(last - 1, last);
            func.set_srcs(value, &srcs);
            (srcs[last - 1] != srcs[last]).then_some("operands swapped")
        }
        (Op::Alu(op), _) => {
            let index = rng.usize(..srcs.len());
            let (src, shape) = (srcs[index], func[srcs[index].value].shape);
            let Some(pattern) = func.const_lane(src.value, src.swizzle.lane(0)) else {
                let lanes = src.swizzle.lanes(func.src_lanes(value, index));
                func.srcs_mut(value)[index].swizzle = lanes.map(|lane| (lane + 1) % shape.lanes).collect();
                return (shape.lanes > 1).then_some("swizzle");
            };
            let changed = match op.info().sources[index].base {
                BaseType::Float => float_pattern(float_value(pattern, shape.bits) * 1.25 + 0.125, shape.bits),
                _ => pattern.wrapping_add(1) & bit_mask(shape.bits),
            };
            let mut list = Vec::new();
            let constant = Builder::into_list(func, &mut list).instr(Op::Const(changed), shape, Flags::empty(), &[]);
            func[block].instrs.insert(0, constant);
            func.srcs_mut(value)[index] = Src::new(constant);
            Some("constant")
        }
        _ => None,
    }
}

/// The instructions of the entry point that a few runs reach.
fn executed(shader: &Shader) -> Vec<(Block, Value)> {
    let (program, main) = (Program::new(shader), shader.entry_point().unwrap());
    let hints = Hints::new(&program);
    let run = |seed| {
        interpret(
            &program,
            &mut Inputs::new(&hints, Seed(seed)),
            Settings { step_limit: 30_000, ..Settings::default() },
        )
    };
    let runs: Vec<_> = (0..8).map(run).filter(|run| run.failure.is_none()).collect();
    let func = &shader.functions[main];
    let blocks = func.blocks().filter(|&block| runs.iter().any(|run| run.visits[main][block] > 0));
    blocks.flat_map(|block| func[block].values().map(move |value| (block, value))).collect()
}

/// What is left of a shader once copies and dead code are gone. No arithmetic is simplified.
fn live_code(shader: &Shader) -> String {
    let passes = "fixpoint { vars_to_ssa; scalarize; rewrite(copy, phi); copy_prop_vars; dead_writes; dead_cf; dce; }";
    ruleopt::text::print(&optimized(shader, passes))
}

#[test]
fn most_planted_miscompiles_are_caught() {
    let folder = std::env::var_os("RULEOPT_SHADERS");
    let (shaders, each): (Vec<_>, _) = match &folder {
        Some(folder) => {
            (discover(&[folder.into()], None).unwrap().iter().map(|input| read_one(&input.path).unwrap()).collect(), 1)
        }
        None => ((0..120).map(|seed| optimized(&generate(seed, &Recipe::default()), "default")).collect(), 4),
    };
    let salt: u64 = std::env::var("RULEOPT_MUTATION_SEED").map_or(0, |text| text.parse().unwrap());
    let (mut planted, mut caught, mut idle) = (0, 0, 0);
    for (shader, seed) in shaders.iter().zip(0..) {
        let (sites, mut rng, main) =
            (executed(shader), Rng::with_seed(seed + (salt << 32)), shader.entry_point().unwrap());
        let mutants = (0..200).filter_map(|_| {
            let (mut mutant, &(block, value)) = (shader.clone(), rng.choice(&sites)?);
            let kind = mutate(&mut mutant.functions[main], block, value, &mut rng)?;
            validate(&mutant).is_ok().then_some((mutant, kind))
        });
        for (mutant, kind) in mutants.take(each) {
            let verdict = equiv(shader, &mutant);
            planted += 1;
            if verdict.differs() {
                caught += 1;
            } else if live_code(shader) == live_code(&mutant) {
                idle += 1;
            } else {
                println!("shader {seed}, {kind}: {verdict}");
            }
        }
    }
    println!("caught {caught} of {planted}; {idle} of the rest are in dead code");
    assert!(caught * 100 >= (planted - idle) * 90);
}
