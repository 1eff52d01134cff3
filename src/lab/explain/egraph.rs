//! Draws the e-graph of one block for Graphviz.

use super::spell::kind_of;
use crate::engine::{EGraphView, RuleWatcher, ViewNode};
use crate::ir::{Block, Function, FunctionId, Shader};
use crate::lab::wording::{dot_string, one_line};
use crate::lang::{Errors, Library};
use crate::pipeline::{Action, Observer, Optimizer, RunError, SATURATE};
use crate::text;
use indexmap::IndexMap;

#[derive(Debug, thiserror::Error)]
pub enum DrawError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Pipeline(#[from] Errors),
    #[error("the result has no block b{0} that can be reached in its entry point")]
    NoBlock(usize),
}

/// The e-graph of the block that the result's entry point prints at `position`: the pipeline's last in which a rule
/// added a node or, if there is none, the one that a further `saturate` would build.
pub fn egraph_dot(optimizer: &Optimizer, input: &Shader, position: usize) -> Result<String, DrawError> {
    let mut result = input.clone();
    optimizer.run(&mut result)?;
    let func = &result.functions[result.entry_point().ok_or(DrawError::NoBlock(position))?];
    let block = func.blocks().nth(position).ok_or(DrawError::NoBlock(position))?;
    let capture = |optimizer: &Optimizer, shader: &Shader, takes_any| {
        let mut camera = Camera { block, takes_any, entry_point: None, is_inside: false, view: None };
        optimizer.run_observed(&mut shader.clone(), &mut camera).map(|()| camera.view)
    };
    let (view, when) = match capture(optimizer, input, false)? {
        Some(view) => (Some(view), "in the pipeline"),
        None => (capture(&Optimizer::new(optimizer.library, SATURATE.name)?, &result, true)?, "after the pipeline"),
    };
    let title = format!("b{position}, saturated {when}; the filled nodes were extracted");
    Ok(dot(&view.ok_or(DrawError::NoBlock(position))?, func, optimizer.library, &title))
}

struct Camera {
    block: Block,
    takes_any: bool,
    entry_point: Option<FunctionId>,
    is_inside: bool,
    view: Option<EGraphView>,
}

impl RuleWatcher for Camera {
    fn wants_egraph(&mut self, block: Block) -> bool {
        self.is_inside && block == self.block
    }

    fn egraph(&mut self, func: &Function, _: Block, mut view: EGraphView) {
        if self.takes_any || view.iter().flatten().any(|node| node.rule.is_some()) {
            for node in view.iter_mut().flatten().filter(|node| node.label.is_empty()) {
                node.label = node.value.map_or_default(|value| kind_of(func, value));
            }
            self.view = Some(view);
        }
    }
}

impl Observer for Camera {
    fn before(&mut self, _: &Action, shader: &Shader) -> bool {
        self.entry_point = shader.entry_point();
        true
    }

    fn enter(&mut self, function: FunctionId) {
        self.is_inside = self.entry_point == Some(function);
    }
}

/// A dashed box for each class. A node has its number if it is in the result, and the rule that made it if one did.
fn dot(view: &EGraphView, result: &Function, library: &Library, title: &str) -> String {
    let (numbers, homes) = (text::value_numbers(result).0, result.def_blocks());
    let label = |node: &ViewNode| {
        let number = node.value.filter(|&value| homes[value].is_some()).map(|value| format!("%{} = ", numbers[value]));
        let rule = node.rule.map(|rule| format!("\n{}", one_line(&library.rules[rule].full_name())));
        dot_string(&format!("{}{}{}", number.unwrap_or_default(), node.label, rule.unwrap_or_default()))
    };
    let mut out = format!("digraph egraph {{\n    compound=true;\n    label={};\n", dot_string(title));
    out += "    node [shape=box, color=gray50];\n    edge [color=gray70];\n";
    let mut edges = String::new();
    for (class, nodes) in view.iter().enumerate() {
        out += &format!("    subgraph cluster_{class} {{\n        label=\"\"; style=dashed;\n");
        // Extraction lists an instruction of the block both as itself and as a node.
        let mut distinct = IndexMap::<_, &ViewNode>::new();
        for node in nodes {
            let shown = distinct.entry((&node.label, &node.children)).or_insert(node);
            *shown = if node.is_extracted { node } else { shown };
        }
        for (index, node) in distinct.into_values().enumerate() {
            let fill = if node.is_extracted { ", style=filled, fillcolor=palegreen, color=black" } else { "" };
            out += &format!("        n{class}_{index} [label={}{fill}];\n", label(node));
            for (operand, &child) in node.children.iter().enumerate() {
                // Graphviz cannot clip an edge at the cluster that it starts in.
                let head = if child == class { String::new() } else { format!(", lhead=cluster_{child}") };
                let colour = if node.is_extracted { ", color=black" } else { "" };
                let role = if node.children.len() > 1 { (operand + 1).to_string() } else { String::new() };
                edges += &format!("    n{class}_{index} -> n{child}_0 [taillabel=\"{role}\"{head}{colour}];\n");
            }
        }
        out += "    }\n";
    }
    out + &edges + "}\n"
}
