//! The build script: generates the opcode enums, the rule parser and the list of built-in rule files.

mod opcodes;

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in ["src/ir/tables", "grammar", "rules"] {
        println!("cargo::rerun-if-changed={input}");
    }
    fs::write(out.join("alu_table.rs"), opcodes::alu(&fs::read_to_string("src/ir/tables/opcodes.tsv")?))?;
    let intrinsics = fs::read_to_string("src/ir/tables/intrinsics.tsv")?;
    fs::write(out.join("intrinsic_table.rs"), opcodes::intrinsics(&intrinsics))?;
    fs::write(out.join("builtin_rules.rs"), builtin_rules()?)?;
    lalrpop::Configuration::new().set_in_dir("grammar").set_out_dir(&out).process()
}

/// An array of `(path, text)` for each file of `rules/`, in name order.
fn builtin_rules() -> Result<String, Box<dyn Error>> {
    let mut names = Vec::new();
    for entry in fs::read_dir("rules")? {
        names.extend(entry?.file_name().into_string().ok().filter(|name| name.ends_with(".rules")));
    }
    names.sort();
    let entry =
        |name| format!(r#"("rules/{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/{name}"))),"#);
    Ok(format!("&[{}]", names.iter().map(entry).collect::<String>()))
}
