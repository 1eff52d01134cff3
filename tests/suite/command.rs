//! The `ruleopt` command on files and folders, and `split`.

use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};
use tempfile::TempDir;

const GOOD: &str = "32 %sum = iadd %a, %b\n32 %out = isub %sum, %b\n";
const BAD: &str = "32 %sum = iadd %a, %b\n32 %out = isub %sum\n";
const LOG: &str = include_str!("../data/driver.log");

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ruleopt"));
        command.current_dir(&self.0).args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Standard output and standard error of a run that must end with `status`.
    #[track_caller]
    fn run(&self, args: &[&str], status: i32) -> (String, String) {
        let Output { status: found, stdout, stderr } = self.command(args).output().unwrap();
        let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert_eq!(found.code(), Some(status), "{stderr}");
        (stdout, stderr)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let entries = walkdir::WalkDir::new(&self.0).sort_by_file_name().into_iter().flatten();
        let name = |entry: walkdir::DirEntry| entry.path().strip_prefix(&self.0).unwrap().display().to_string();
        entries.filter(|entry| entry.file_type().is_file()).map(name).collect()
    }
}

#[test]
fn a_folder_is_mirrored_and_a_bad_shader_stops_nothing() {
    let folder =
        Folder::with(&[("in/a.nir", BAD), ("in/é è/b.nir", GOOD), ("in/notes.txt", ""), ("out/a.nir", "kept")]);
    let (_, errors) = folder.run(&["in", "-o", "out", "--stats", "stats.jsonl"], 2);
    assert!(errors.contains("in/a.nir:2:1") && errors.contains("2 │ 32 %out = isub %sum"), "{errors}");
    assert!(!errors.contains('\x1b'));
    assert_eq!(folder.read("out/a.nir"), "kept");
    assert!(!folder.read("out/é è/b.nir").contains("isub"));
    let record: serde_json::Value = serde_json::from_str(&folder.read("stats.jsonl")).unwrap();
    assert_eq!(record["file"], "in/é è/b.nir");
    assert!(record["cost_after"].as_u64() < record["cost_before"].as_u64() && record["optimize_us"].is_f64());
    assert_eq!(folder.files().len(), 6);
}

#[test]
fn results_come_in_the_order_of_the_input_on_any_number_of_threads() {
    let shader = |index: usize| {
        format!("shader: MESA_SHADER_COMPUTE\nname: {index}\n{}", "@demote\n".repeat(1 + 4000 / (1 + index)))
    };
    let folder = Folder::with(&[("x.log", &(0..600).map(shader).collect::<String>())]);
    let (output, _) = folder.run(&["x.log", "--jobs", "5", "--passes", "none"], 0);
    assert!(output.lines().filter_map(|line| line.strip_prefix("name: ")?.parse::<usize>().ok()).eq(0..600));
}

#[test]
fn the_good_shaders_of_a_bad_log_replace_no_earlier_result() {
    let folder = Folder::with(&[("x.log", &LOG.replace("@demote", "@demote (%7)")), ("old.nir", "kept")]);
    folder.run(&["x.log", "-o", "new.nir"], 2);
    assert_eq!(folder.read("new.nir").matches("shader: ").count(), 2);
    assert!(folder.run(&["x.log", "-o", "old.nir"], 2).1.contains("left as it was"));
    assert_eq!(folder.read("old.nir"), "kept");
}

#[test]
fn no_result_replaces_another_or_an_input() {
    let folder = Folder::with(&[("a/x.nir", GOOD), ("b/x.nir", GOOD)]);
    assert!(folder.run(&["a", "b", "-o", "out"], 2).1.contains("both a/x.nir and b/x.nir"));
    assert!(folder.run(&["a", "--stats", "a/x.nir"], 2).1.contains("would replace a shader"));
    assert!(folder.run(&["a", "-o", "b/x.nir"], 2).1.contains("need a folder"));
    for _ in 0..2 {
        folder.run(&["a", "-o", "a/out"], 0);
    }
    assert_eq!(folder.files(), ["a/out/x.nir", "a/x.nir", "b/x.nir"]);
    assert_eq!(folder.read("a/x.nir"), GOOD);
}

#[test]
fn rules_replace_the_built_in_ones_or_add_to_them() {
    let rule = "\u{feff}rule square:\r\n\timul(ineg(x), ineg(x)) => imul(x, x);";
    let folder = Folder::with(&[
        ("x.nir", &format!("{GOOD}32 %n = ineg %a\n32 %q = imul %n, %n")),
        ("my.rules", rule),
        ("bad.rules", "rule r: imull(x) => x;"),
    ]);
    let has = |option: &str| {
        ["isub", "ineg"]
            .map(|op| folder.run(&[option, "my.rules", "x.nir", "--passes", "rewrite; dce"], 0).0.contains(op))
    };
    assert_eq!((has("--rules"), has("--add")), ([true, false], [false, false]));
    assert!(folder.run(&["--add", "bad.rules", "x.nir"], 2).1.contains("bad.rules:1:9"));
}

#[test]
fn a_run_can_be_inspected() {
    let folder = Folder::with(&[("x.nir", GOOD)]);
    assert!(folder.run(&["--list-passes"], 0).0.contains("  dce "));
    let (pipeline, _) = folder.run(&["--print-pipeline"], 0);
    assert_eq!(folder.run(&["--print-pipeline", "--passes", &pipeline], 0).0, pipeline);
    let (_, trace) =
        folder.run(&["x.nir", "--passes", "rewrite; dce", "--validate", "--print-changed", "--time-passes"], 0);
    assert!(trace.contains("+++ x.nir after rewrite") && trace.contains("  total"), "{trace}");
    assert!(trace.lines().any(|line| line.starts_with('-') && line.contains("isub")), "{trace}");
    assert!(folder.run(&["completions", "bash"], 0).0.contains("--print-changed"));
}

#[test]
fn shards_part_the_files() {
    let folder = Folder::with(&[("in/a.nir", GOOD), ("in/b.nir", GOOD), ("in/c.nir", GOOD)]);
    folder.run(&["in", "--shard", "1/2", "-o", "one"], 0);
    folder.run(&["in", "--shard", "2/2", "-o", "two"], 0);
    assert_eq!(folder.files()[3..], ["one/a.nir", "one/c.nir", "two/b.nir"]);
}

#[test]
fn split_names_by_stage_and_drops_repeats() {
    let folder = Folder::with(&[("x.log", LOG)]);
    assert!(folder.run(&["split", "x.log", "-o", "out"], 0).1.contains("2 shaders written to out, 1 repeats"));
    let mut stages: Vec<_> =
        folder.files().iter().filter_map(|name| Some(name.strip_prefix("out/")?[16..].to_owned())).collect();
    stages.sort();
    assert_eq!(stages, [".frag.nir", ".vert.nir"]);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::with(&[]);
    let mut child = folder.command(&["-", "--stats", "stats.jsonl"]).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(GOOD.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr, folder.files()), (Some(0), Vec::new(), Vec::new()));
}

#[cfg(target_os = "linux")]
#[test]
fn devices_are_written_and_a_full_one_is_reported() {
    let folder = Folder::with(&[("in/a.nir", GOOD), ("in/b.nir", GOOD)]);
    folder.run(&["in", "-o", "/dev/null"], 0);
    assert_eq!(folder.run(&["in", "-o", "/dev/stdout"], 0).0.matches("impl main").count(), 2);
    assert!(folder.run(&["in", "-o", "/dev/full"], 2).1.contains("cannot write"));
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_halfway_leaves_the_old_file() {
    let folder = Folder::with(&[("out.nir", "kept"), ("x.nir", &"@demote\n".repeat(5000))]);
    let script = "ulimit -f 1; exec \"$0\" --passes none x.nir -o out.nir";
    let output = Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_ruleopt")]).current_dir(&folder.0).output();
    assert_eq!(output.unwrap().status.code(), Some(2));
    assert_eq!((folder.read("out.nir"), folder.files().len()), ("kept".into(), 2));
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_no_stray_file() {
    let folder = Folder::with(&[("out.nir", "kept")]);
    let mut child = folder.command(&["-", "-o", "out.nir"]).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(LOG.as_bytes()).unwrap();
    while folder.files().len() < 2 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert!(!child.wait().unwrap().success());
    assert_eq!((folder.files(), folder.read("out.nir")), (vec!["out.nir".into()], "kept".into()));
}
