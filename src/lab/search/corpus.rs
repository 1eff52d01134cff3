//! Holds a corpus in memory, and splits it.

use super::SearchError;
use crate::ir::Shader;
use crate::pipeline::batch::{Event, Input, for_each_shader};

/// Every shader counts alike in a score, so a huge one costs much time and says no more. Where there is a choice,
/// training passes over those that are this many times the median size.
const HUGE: usize = 8;

/// A shader that cannot be read is told to `report`, and left out.
pub fn load<'i>(inputs: &'i [Input], mut report: impl FnMut(Event<'i, ()>) + Send) -> Vec<Shader> {
    let mut shaders = Vec::new();
    let Ok(()) = for_each_shader::<_, !>(
        inputs,
        |_, shader, _| Ok(shader),
        |event| {
            report(event.map(|_, shader| shaders.push(shader)));
            Ok(())
        },
    );
    shaders
}

pub struct Split {
    pub training: Vec<Shader>,
    pub held_out: Vec<Shader>,
}

impl Split {
    /// Holds out `percent` of the shaders, drawn evenly, and trains on at most `sample` of the rest.
    pub fn new(mut shaders: Vec<Shader>, percent: u8, sample: usize, seed: u64) -> Result<Self, SearchError> {
        if shaders.len() < 2 {
            return Err(SearchError::TooFewShaders);
        }
        let mut rng = fastrand::Rng::with_seed(seed);
        // Drawn as `u32`, which is the same on every machine.
        shaders.sort_by_cached_key(|_| rng.u32(..));
        let mut training = shaders.split_off((shaders.len() * usize::from(percent) / 100).clamp(1, shaders.len() - 1));
        let mut sizes: Vec<_> = training.iter().map(Shader::size).collect();
        sizes.sort_unstable();
        training.sort_by_cached_key(|shader| shader.size() > HUGE * sizes[sizes.len() / 2]);
        training.truncate(sample.max(1));
        Ok(Self { training, held_out: shaders })
    }
}
