//! Runs the cases about rules under both drivers, and holds them to results that were worked out by hand.
//!
//! A case may set inputs with `// given: a = 1; v = 0.5 2.0`, and say what its first invocation then writes with
//! `// stores: out = 3`.

use crate::support::assert_equivalent;
use ruleopt::ir::{AluOp, Op, Shader, bit_mask};
use ruleopt::lang::{Library, Source};
use ruleopt::pipeline::Optimizer;
use ruleopt::semantics::{Given, Tracked, float_pattern, float_value};
use ruleopt::text;
use ruleopt::verify::{RunOptions, execute};
use std::fs;
use std::path::{Path, PathBuf};

struct Case {
    path: PathBuf,
    text: String,
    shader: Shader,
    library: Library,
}

fn cases() -> impl Iterator<Item = Case> {
    let (root, builtin) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases"), Library::builtin());
    let files =
        ["copy", "phi", "rules", "sharing"].into_iter().flat_map(move |it| fs::read_dir(root.join(it)).unwrap());
    let paths = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "nir"));
    paths.map(move |path| {
        let (text, rules) = (fs::read_to_string(&path).unwrap(), Source::read_all(&[path.with_extension("rules")]));
        let library = rules.map_or_else(|_| builtin.clone(), |rules| Library::load(&rules, &[]).unwrap());
        Case { shader: text::read(&text).unwrap(), path, text, library }
    })
}

impl Case {
    fn header(&self, key: &str) -> &str {
        self.text.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)).unwrap_or("")
    }

    fn values(&self, key: &str) -> Given {
        let pairs = self.header(key).split(';').filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, lanes)| (name.trim().into(), lanes.split_whitespace().map(String::from).collect())).collect()
    }

    /// The case's own passes, and the same with `saturate` for `rewrite`.
    fn pipelines(&self) -> [String; 2] {
        [self.header("passes:").into(), self.header("passes:").replace("rewrite", "saturate")]
    }

    fn optimized(&self, passes: &str) -> Shader {
        let mut shader = self.shader.clone();
        let outcome = Optimizer::new(&self.library, passes).unwrap().validating(true).run(&mut shader);
        outcome.map(|()| shader).unwrap_or_else(|fault| panic!("{}: {fault}", self.path.display()))
    }
}

fn is_spelt(value: Tracked, text: &str) -> bool {
    let integer = text.strip_prefix("0x").map_or(text.parse(), |hex| i128::from_str_radix(hex, 16));
    match integer {
        Ok(integer) => value.pattern == integer as u64 & bit_mask(value.bits),
        _ if text == "NaN" => float_value(value.pattern, value.bits).is_nan(),
        _ => value.pattern == float_pattern(text.parse().unwrap(), value.bits),
    }
}

#[test]
fn results_are_the_ones_worked_out() {
    let mut checked = 0;
    for case in cases() {
        let options = RunOptions { given: case.values("given:"), ..RunOptions::default() };
        for passes in case.pipelines().iter().map(String::as_str).chain(["none", "default"]) {
            let (shader, context) = (case.optimized(passes), format!("{} under {passes}", case.path.display()));
            assert_equivalent(&case.shader, &shader, &context);
            let run = execute(&shader, &case.library.target, &options, None).run;
            let writes = run.invocations[0].events.iter().flat_map(|event| &event.writes);
            let cells: Vec<_> = writes.flat_map(|writes| writes.new.sorted()).collect();
            for (name, lanes) in case.values("stores:") {
                let is_named = |address| run.names[address].split(['[', '.']).next() == Some(&name);
                let stored: Vec<_> = cells.iter().filter(|(at, _)| is_named(at)).map(|&(_, value)| value).collect();
                let is_right = stored.len() == lanes.len()
                    && stored.iter().zip(&lanes).all(|(&value, text)| is_spelt(value, text));
                assert!(is_right, "{context}: {name} is {stored:?}, not {lanes:?}");
                checked += 1;
            }
        }
    }
    assert!(checked > 250, "{checked}");
}

#[test]
fn saturate_finds_what_rewrite_does() {
    for case in cases() {
        let shaders = case.pipelines().map(|passes| case.optimized(&passes));
        let [eager, saturated] = shaders.each_ref().map(|shader| case.library.target.shader_cost(shader));
        // Copies are free, so those of defined values are counted apart.
        let [eager_copies, saturated_copies] = shaders.each_ref().map(|shader| {
            let func = shader.bodies().next().unwrap().1;
            let copies =
                func.values().filter(|&value| func[value].alu().is_some_and(|op| op.is_vec() || op == AluOp::Mov));
            copies.filter(|&copy| func[func.arg(copy, 0)].op != Op::Undef).count()
        });
        let shown = || {
            format!(
                "{}:\n{}",
                case.path.display(),
                text::diff(&text::print(&shaders[0]), &text::print(&shaders[1]), "rewrite", "saturate")
            )
        };
        assert!((saturated, saturated_copies) <= (eager, eager_copies), "{}", shown());
    }
}
