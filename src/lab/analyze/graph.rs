//! The dominator tree as text, and the control-flow graph as DOT.

use super::Subject;
use crate::analysis::{Liveness, Pressure};
use crate::ir::{Arm, Shader};
use crate::lab::wording::dot_string;

/// A line for each block that dominates others, with its children. A row of ifs makes the tree too deep to indent.
pub(super) fn dominator_tree(subject: &Subject) -> Vec<String> {
    let cfg = &subject.cfg;
    let mut children = subject.func.block_table(String::new());
    let mut unreachable = String::new();
    for &block in &cfg.order()[1..] {
        *cfg.idom(block).map_or(&mut unreachable, |parent| &mut children[parent]) +=
            &format!(" {}", subject.label(block));
    }
    let parents = cfg.order().iter().filter(|&&block| !children[block].is_empty());
    let lines = parents.map(|&block| format!("{} ->{}", subject.label(block), children[block]));
    lines.chain((!unreachable.is_empty()).then(|| format!("unreachable:{unreachable}"))).collect()
}

/// A Graphviz graph with a cluster for each function. Back edges are dashed, and unreachable blocks grey.
pub fn control_flow_dot(shader: &Shader, title: &str) -> String {
    let mut out = format!("digraph {} {{\n    node [shape=box];\n", dot_string(title));
    for (index, (_, func)) in shader.bodies().enumerate() {
        let subject = Subject::new(&shader.module, func);
        let cfg = &subject.cfg;
        let pressure = Pressure::new(func, &shader.module, cfg, &Liveness::new(func, cfg));
        out += &format!("    subgraph cluster_{index} {{\n        label={};\n", dot_string(&func.name));
        for &block in cfg.order() {
            let (label, size, peak) = (subject.label(block), func[block].values().count(), pressure.peak_in(block));
            let jump = func[block].jump.map_or_default(|jump| format!("\\n{}", jump.name()));
            let colour = if cfg.is_reachable(block) { "" } else { ", color=gray" };
            out += &format!(
                "        f{index}_{label} [label=\"{label}\\ninstructions: {size}\\npressure: {peak}{jump}\"{colour}];\n"
            );
            for &succ in cfg.succs(block) {
                let style = match func.if_after(block).filter(|_| func[block].jump.is_none()) {
                    Some(branch) => {
                        let negation = if func[branch].arm(Arm::Then).first == succ { "" } else { "not " };
                        format!(" [label=\"{negation}{}\"]", subject.name(func[branch].condition))
                    }
                    None if cfg.position(succ) <= cfg.position(block) => " [style=dashed]".into(),
                    None => String::new(),
                };
                out += &format!("        f{index}_{label} -> f{index}_{}{style};\n", subject.label(succ));
            }
        }
        out += "    }\n";
    }
    out + "}\n"
}
