//! Runs the `sh` blocks of the tutorials. A `text` block after one shows lines of its output, whose figures may drift.

use super::Desk;

fn without_figures(line: &str) -> String {
    line.chars().filter(|letter| !letter.is_ascii_digit() && !" +-".contains(*letter)).collect()
}

fn follow(tutorial: &str) {
    let (desk, mut output, mut commands) = (Desk::new(), String::new(), 0);
    for block in tutorial.split("```").skip(1).step_by(2) {
        if let Some(script) = block.strip_prefix("sh\n") {
            let status = script.split_once("# exits with ").map_or(0, |(_, rest)| rest.trim().parse().unwrap());
            (output, commands) = (desk.expect(status, script).concat(), commands + 1);
        } else if let Some(shown) = block.strip_prefix("text\n") {
            for line in shown.lines().filter(|line| *line != "...") {
                let is_printed = output.lines().any(|real| without_figures(real) == without_figures(line));
                assert!(is_printed, "the tutorial shows\n{line}\nbut the command printed\n{output}");
            }
        }
    }
    assert!(commands > 3);
}

#[test]
fn peephole() {
    follow(include_str!("../../../docs/tutorial-peephole.md"));
}

#[test]
fn ordering() {
    follow(include_str!("../../../docs/tutorial-ordering.md"));
}
