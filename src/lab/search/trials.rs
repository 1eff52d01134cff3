//! The pipelines tried so far, and the budget that is left.

use super::bench::{Bench, Figures, Measured};
use super::genome::Genome;
use super::journal::Journal;
use super::{Objective, REFERENCE, Ratios, Search, SearchError};
use crate::ir::Shader;
use crate::text;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};
use std::time::Instant;

pub struct Trials<'a, 'l> {
    search: &'a Search,
    bench: &'a mut Bench<'l>,
    shaders: &'a [Shader],
    journal: Option<Journal>,
    reference: Figures,
    /// The goal's bound or, if that is more, the work of the start.
    max_work: u64,
    /// `None` for a pipeline that failed. The first is the start.
    tried: IndexMap<Genome, Option<Ratios>>,
    best: (Genome, Ratios),
    started: Instant,
    progress: &'a mut dyn FnMut(usize, Ratios),
}

impl<'a, 'l> Trials<'a, 'l> {
    pub fn new(
        search: &'a Search,
        bench: &'a mut Bench<'l>,
        shaders: &'a [Shader],
        [reference, start]: [&Genome; 2],
        progress: &'a mut dyn FnMut(usize, Ratios),
    ) -> Result<Self, SearchError> {
        let (started, with_pressure) = (Instant::now(), search.goal.objective == Objective::Pressure);
        let mut measure = |genome, passes: &str| {
            let measured = bench.measure(&[genome], shaders, with_pressure).swap_remove(0);
            measured.map_err(|cause| SearchError::Fails { passes: passes.into(), cause })
        };
        let reference = measure(reference, REFERENCE)?;
        let first = measure(start, &search.start)?;
        let max_work = first.work.max((search.goal.max_work * reference.work as f64) as u64);
        let first = Ratios::new(first, reference, shaders.len());
        let open = |path| {
            // The reference's figures stand in for the code of the passes.
            let mut hasher = FxHasher::default();
            (&search.then, max_work, reference.log_cost, reference.log_pressure, reference.work).hash(&mut hasher);
            bench.library.sources.items().iter().for_each(|source| source.text.hash(&mut hasher));
            shaders.iter().for_each(|shader| text::print(shader).hash(&mut hasher));
            Journal::open(path, hasher.finish())
        };
        let journal = search.journal.as_deref().map(open).transpose()?;
        let tried = IndexMap::from([(start.clone(), Some(first))]);
        Ok(Self {
            search,
            bench,
            shaders,
            journal,
            reference,
            max_work,
            tried,
            best: (start.clone(), first),
            started,
            progress,
        })
    }

    /// The start does not count.
    pub fn count(&self) -> usize {
        self.tried.len() - 1
    }

    pub fn is_spent(&self) -> bool {
        self.count() >= self.search.budget
            || self.search.time_limit.is_some_and(|limit| self.started.elapsed() >= limit)
    }

    pub fn is_new(&self, genome: &Genome) -> bool {
        !self.tried.contains_key(genome)
    }

    pub fn best(&self) -> &Genome {
        &self.best.0
    }

    /// Tries the new ones, as far as the budget goes. Gives those that beat the best before them, the best first.
    pub fn try_all(&mut self, genomes: impl IntoIterator<Item = Genome>) -> Result<Vec<Genome>, SearchError> {
        let mut new: IndexSet<_> = genomes.into_iter().filter(|genome| self.is_new(genome)).collect();
        new.truncate(if self.is_spent() { 0 } else { self.search.budget - self.count() });
        let (results, mut better) = (self.measure(&new)?, Vec::new());
        let score = |(genome, ratios): &(Genome, Ratios)| self.search.goal.score(genome, *ratios);
        for (genome, result) in new.into_iter().zip(results) {
            let ratios = result.ok().map(|figures| Ratios::new(figures, self.reference, self.shaders.len()));
            better.extend(ratios.map(|ratios| (genome.clone(), ratios)).filter(|new| score(new) < score(&self.best)));
            self.tried.insert(genome, ratios);
        }
        better.sort_by(|a, b| score(a).total_cmp(&score(b)));
        if let Some(best) = better.first() {
            self.best = best.clone();
        }
        let count = self.count();
        (self.progress)(count, self.best.1);
        Ok(better.into_iter().map(|(genome, _)| genome).collect())
    }

    fn measure(&mut self, genomes: &IndexSet<Genome>) -> Result<Vec<Measured>, SearchError> {
        let recall = |genome: &Genome| self.journal.as_ref()?.known.get(&genome.to_string()).cloned();
        let mut results: Vec<_> = genomes.iter().map(recall).collect();
        let missing: Vec<_> = (0..genomes.len()).filter(|&index| results[index].is_none()).collect();
        if !missing.is_empty() {
            let unknown: Vec<_> = missing.iter().map(|&index| &genomes[index]).collect();
            let with_pressure = self.search.goal.objective == Objective::Pressure;
            let measured = self.bench.measure_within(&unknown, self.shaders, with_pressure, self.max_work);
            for (index, result) in missing.into_iter().zip(measured) {
                if let Some(journal) = &mut self.journal {
                    journal.record(genomes[index].to_string(), result.clone())?;
                }
                results[index] = Some(result);
            }
        }
        Ok(results.into_iter().flatten().collect())
    }

    /// The pipelines that no other beats in both cost and work, from the quickest on.
    pub fn front(&self) -> Vec<(Genome, Ratios)> {
        let mut all: Vec<_> = self.tried.iter().filter_map(|(genome, ratios)| Some((genome, (*ratios)?))).collect();
        all.sort_by(|(_, a), (_, b)| a.work.total_cmp(&b.work).then(a.cost.total_cmp(&b.cost)));
        let mut lowest = f64::INFINITY;
        all.retain(|(_, ratios)| {
            let is_cheaper = ratios.cost < lowest;
            lowest = lowest.min(ratios.cost);
            is_cheaper
        });
        all.into_iter().map(|(genome, ratios)| (genome.clone(), ratios)).collect()
    }
}
