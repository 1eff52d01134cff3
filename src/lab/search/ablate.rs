//! What each step of a pipeline is worth: the figures without it.

use super::bench::Bench;
use super::genome::{Genome, Head, Token};
use super::{Ratios, SearchError};
use crate::ir::Shader;
use crate::lab::wording::{counted, one_line};
use crate::lang::Library;
use serde::Serialize;

/// One line of a pipeline.
#[derive(Clone, Debug, Serialize)]
pub struct Worth {
    pub step: String,
    pub depth: usize,
    /// The pipeline without the step, over the whole one. A loop or an `if changed` runs once in its place.
    pub without: Option<Ratios>,
    /// Why the pipeline fails without the step, if it does.
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Ablation {
    pub shaders: usize,
    pub steps: Vec<Worth>,
}

pub fn ablate(library: &Library, passes: &str, shaders: &[Shader]) -> Result<Ablation, SearchError> {
    let mut bench = Bench::new(library, "")?;
    let whole = bench.genome(passes)?;
    let without = |at: usize| {
        let mut genome = whole.clone();
        match whole.0[at] {
            // Empty braces stay a step that changes nothing, for any `if changed` after them.
            Token::Call(_) => drop(genome.0.splice(at..=at, [Token::Open(Head::Block), Token::Close])),
            Token::Open(Head::Block) | Token::Close => return None,
            Token::Open(_) => genome.0[at] = Token::Open(Head::Block),
        }
        Some(genome)
    };
    let variants: Vec<Option<Genome>> = (0..whole.0.len()).map(without).collect();
    let genomes: Vec<_> = variants.iter().flatten().chain([&whole]).collect();
    let mut results = bench.measure(&genomes, shaders, true).into_iter();
    let reference =
        results.next_back().transpose().map_err(|cause| SearchError::Fails { passes: passes.into(), cause })?;
    let (mut steps, mut depth) = (Vec::new(), 0);
    for (token, variant) in whole.0.iter().zip(&variants) {
        depth -= usize::from(*token == Token::Close);
        let result = variant.as_ref().and_then(|_| results.next());
        let figures = result.clone().and_then(Result::ok).zip(reference);
        steps.push(Worth {
            step: token.to_string(),
            depth,
            without: figures.map(|(figures, reference)| Ratios::new(figures, reference, shaders.len())),
            failure: result.and_then(Result::err),
        });
        depth += usize::from(matches!(token, Token::Open(_)));
    }
    Ok(Ablation { shaders: shaders.len(), steps })
}

impl Ablation {
    pub fn text(&self) -> String {
        let row = |worth: &Worth| {
            let percents = worth.without.iter().flat_map(|ratios| [ratios.cost, ratios.pressure, ratios.work]);
            let figures: String = percents.map(|ratio| format!("{:>+9.2}%", 100.0 * (ratio - 1.0))).collect();
            let failure = worth.failure.as_ref().map(|cause| format!("  // fails without it: {cause}"));
            let line =
                format!("{figures:<30}  {}{}{}", "    ".repeat(worth.depth), worth.step, failure.unwrap_or_default());
            one_line(&line) + "\n"
        };
        format!(
            "The change on {} without each step. A loop or an `if changed` runs once in its place.\n\n{:>10}{:>10}{:>10}\n{}",
            counted(self.shaders, "shader"),
            "cost",
            "pressure",
            "work",
            self.steps.iter().map(row).collect::<String>()
        )
    }
}
