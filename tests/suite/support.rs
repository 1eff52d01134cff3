//! What several topics need.

use ruleopt::ir::{DerefKind, Modes, Shader};
use ruleopt::lang::Library;
use ruleopt::pipeline::Optimizer;
use ruleopt::text;
use ruleopt::verify::{Verdict, equiv};
use std::sync::LazyLock;
use std::{fs, path::Path};

/// A shader after some passes, each of which is validated.
pub fn optimized(shader: &Shader, passes: &str) -> Shader {
    static LIBRARY: LazyLock<Library> = LazyLock::new(Library::builtin);
    let mut shader = shader.clone();
    let optimizer = Optimizer::new(&LIBRARY, passes).unwrap().validating(true);
    optimizer.run(&mut shader).unwrap_or_else(|fault| panic!("{passes}: {fault}"));
    shader
}

/// Fails if the interpreter tells the two apart.
pub fn assert_equivalent(before: &Shader, after: &Shader, context: &str) {
    if let Verdict::Differ(difference) = equiv(before, after) {
        panic!("{context}: {difference:?}");
    }
}

/// The input of a case, such as `memory/volatile`.
pub fn case(name: &str) -> Shader {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/cases/{name}.nir"));
    text::read(&fs::read_to_string(path).unwrap()).unwrap()
}

/// A shader that does nothing but store these lanes to an output.
fn storing(output: &str, lanes: &[u32]) -> Shader {
    let count = lanes.len();
    let (shape, ty) =
        if count == 1 { ("32".into(), "uint".into()) } else { (format!("32x{count}"), format!("uvec{count}")) };
    let lanes: Vec<String> = lanes.iter().map(|lane| format!("{lane:#010x}")).collect();
    let (lanes, mask) = (lanes.join(", "), &"xyzw"[..count]);
    let fragment = format!(
        "{shape} %value = load_const ({lanes})
         32 %output = deref_var &{output} (shader_out {ty})
         @store_deref (%output, %value) (wrmask={mask}, access=none)"
    );
    text::read(&fragment).unwrap()
}

/// Like [`equiv`], but blind to every output but one.
pub fn stores(shader: &Shader, output: &str, lanes: &[u32]) -> bool {
    let mut shader = shader.clone();
    for func in shader.functions.items_mut() {
        for block in func.blocks().collect::<Vec<_>>() {
            let is_other_output = |store| {
                let target = func.srcs(store).first().and_then(|src| func[src.value].deref());
                matches!(target.map(|deref| deref.kind), Some(DerefKind::Var(var))
                    if shader.module.variables[var].mode == Modes::SHADER_OUT && &*shader.module.variables[var].name != output)
            };
            func[block].instrs = func[block].instrs.iter().copied().filter(|&value| !is_other_output(value)).collect();
        }
    }
    matches!(equiv(&storing(output, lanes), &shader), Verdict::Agree { .. })
}
