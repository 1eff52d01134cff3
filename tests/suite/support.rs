//! What several topics need.

use ruleopt::ir::Shader;
use ruleopt::lang::Library;
use ruleopt::pipeline::Optimizer;
use ruleopt::verify::{Verdict, equiv};
use std::sync::LazyLock;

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
