//! `compare`, `explain` and `search`, run from a shell as a user would.

mod arguments;
mod compare;
mod explain;
mod search;
mod tutorials;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// A scratch folder with `examples` in it, and the command on the `PATH`.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.run(r#"cp -R "$SOURCE/examples" ."#);
        desk
    }

    fn with(self, name: &str, text: &str) -> Self {
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn shell(&self, script: &str) -> Command {
        let own = Path::new(env!("CARGO_BIN_EXE_ruleopt")).parent().unwrap().to_owned();
        let path = env::join_paths([own].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.0).env("PATH", path);
        command.env("SOURCE", env!("CARGO_MANIFEST_DIR")).env("XDG_CACHE_HOME", self.0.path());
        command
    }

    /// Standard output and standard error, of a script that must end with this status.
    fn expect(&self, status: i32, script: &str) -> [String; 2] {
        let output = self.shell(script).output().unwrap();
        let texts = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{script}\n{}", texts.concat());
        texts
    }

    fn run(&self, script: &str) -> String {
        let [output, _] = self.expect(0, script);
        output
    }

    fn json(&self, script: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(script)).unwrap()
    }

    fn refuses(&self, script: &str, message: &str) {
        assert_has(&self.expect(2, script)[1], message);
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
