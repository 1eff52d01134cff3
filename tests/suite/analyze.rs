//! The reports of `ruleopt analyze`.

use crate::support::assert_equivalent;
use ruleopt::lab::analyze::{Section, control_flow_dot, report};
use ruleopt::text;

const LOOP: &str = include_str!("../cases/registers/lost_copy.nir");

#[test]
fn a_loop_has_live_sets_dominators_and_a_trip_count() {
    let shader = text::read(LOOP).unwrap();
    let report = report(&shader, &[Section::Live, Section::Dominators, Section::Loops]);
    for line in [
        "// live in: %1 %2 %3; peak pressure 3",
        "// live out: %1 %2 %3 %4",
        "//   b1 -> b2 b3",
        "//   b1 to b4: depth 1, trips 2",
        "//     %3 starts at 0, then iadd 1",
    ] {
        assert!(report.contains(line), "no `{line}` in\n{report}");
    }
    assert_equivalent(&shader, &text::read(&report).unwrap(), "the report as a shader");
}

#[test]
fn aliases_name_each_relation() {
    let shader = text::read(include_str!("../cases/memory/wildcard_copy.nir")).unwrap();
    let expected = "// aliases of main:\n//   %4 contains %10\n//   %4 contains %8\n//   %6 is within %1\n";
    assert!(report(&shader, &[Section::Aliases]).starts_with(expected));
    let shader = text::read(include_str!("../cases/memory/neighbouring_indices.nir")).unwrap();
    let expected = "// aliases of main:\n//   %8 may alias %10\n//   %9 may alias %10\n";
    assert_eq!(report(&shader, &[Section::Aliases]), expected);
}

#[test]
fn a_graph_has_every_edge_and_quotes_its_title() {
    let dot = control_flow_dot(&text::read(LOOP).unwrap(), r#"a"b\"#);
    assert!(dot.starts_with(r#"digraph "a\"b\\" {"#));
    assert_eq!(dot.matches(" -> ").count(), 6);
    assert!(dot.contains("f0_b4 -> f0_b1 [style=dashed];"));
}
