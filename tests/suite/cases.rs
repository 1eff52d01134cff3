//! Text-in, text-out cases. `tests/cases/TOPIC/NAME.nir` starts with `// passes: TEXT`, and `NAME.out` holds the
//! result. A `NAME.rules` beside it takes the place of the built-in rules. `BLESS=1` rewrites the results.

use ruleopt::lang::{Library, Source};
use ruleopt::pipeline::Optimizer;
use ruleopt::text;
use ruleopt::verify::{Verdict, equiv};
use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn optimize(path: &Path, builtin: &Library) -> Result<String, Box<dyn Error>> {
    let input = fs::read_to_string(path)?;
    let passes = input.lines().next().and_then(|line| line.strip_prefix("// passes:")).ok_or("no `// passes:` line")?;
    let rules = path.with_extension("rules");
    let own = if rules.exists() { Some(Library::load(&Source::read_all(&[rules])?, &[])?) } else { None };
    let before = text::read(&input)?;
    let mut shader = before.clone();
    Optimizer::new(own.as_ref().unwrap_or(builtin), passes)?.validating(true).run(&mut shader)?;
    let output = text::print(&shader);
    if text::print(&text::read(&output)?) != output {
        return Err("the output does not read back as it is".into());
    }
    match equiv(&before, &shader) {
        verdict @ Verdict::Differ(_) => Err(format!("input and output {verdict}").into()),
        _ => Ok(output),
    }
}

fn check(path: &Path, builtin: &Library) -> Result<(), Box<dyn Error>> {
    let (output, expected_path) = (optimize(path, builtin)?, path.with_extension("out"));
    let expected = fs::read_to_string(&expected_path).unwrap_or_default();
    if output == expected {
        Ok(())
    } else if env::var_os("BLESS").is_some() {
        Ok(fs::write(expected_path, output)?)
    } else {
        Err(similar::TextDiff::from_lines(&expected, &output).unified_diff().to_string().into())
    }
}

#[test]
fn outputs_are_as_expected() {
    let builtin = Library::builtin();
    let files = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).sort_by_file_name();
    let paths = files.into_iter().map(|entry| entry.unwrap().into_path());
    let cases: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "nir")).collect();
    assert!(!cases.is_empty());
    let failures: Vec<_> = cases
        .iter()
        .filter_map(|path| Some(format!("{}:\n{}", path.display(), check(path, &builtin).err()?)))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
