//! The figures by which one version of a shader is compared with another.

use super::peak_pressure;
use crate::ir::{Construct, Cost, Link, Shader, Target};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measures {
    pub cost: Cost,
    /// Instructions, phis, jumps, ifs and loops.
    pub instructions: u64,
    pub loops: u64,
    /// The peak register pressure.
    pub pressure: u64,
}

impl Measures {
    pub fn of(shader: &Shader, target: &Target) -> Self {
        let mut measures =
            Self { cost: target.shader_cost(shader), pressure: peak_pressure(shader), ..Self::default() };
        for block in shader.bodies().flat_map(|(_, func)| func.blocks().map(move |block| &func[block])) {
            measures.instructions += (block.phis.len() + block.instrs.len()) as u64 + u64::from(block.jump.is_some());
            measures.instructions += u64::from(matches!(block.next(), Link::Construct(_)));
            measures.loops += u64::from(matches!(block.next(), Link::Construct(Construct::Loop(_))));
        }
        measures
    }
}
