//! Writes each shader of some logs to a file of its own.

use super::{Event, Failure, Input, for_each_shader, write_file};
use crate::ir::{Shader, Stage};
use crate::text;
use rustc_hash::FxHashSet;
use std::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SplitCounts {
    pub written: usize,
    pub repeats: usize,
}

/// Writes each distinct shader, in today's syntax, as `HASH.STAGE.nir`. `report` is told of each path written.
pub fn split<'a>(
    inputs: &'a [Input],
    folder: &Path,
    mut report: impl FnMut(Event<'a, &Path>) + Send,
) -> Result<SplitCounts, Failure> {
    let (mut seen, mut counts) = (FxHashSet::default(), SplitCounts::default());
    let name_and_print = |_, shader: Shader, _| {
        let text = text::print(&shader);
        Ok((format!("{:016x}.{}.nir", fingerprint(&text), stage_name(&shader)), text))
    };
    for_each_shader(inputs, name_and_print, |event| {
        match event {
            Event::Done(_, (name, _)) if seen.contains(&name) => counts.repeats += 1,
            Event::Done(found, (name, text)) => {
                let path = folder.join(&name);
                write_file(&path, &text)?;
                seen.insert(name);
                counts.written += 1;
                report(Event::Done(found, &path));
            }
            Event::Failed(failure) => report(Event::Failed(failure)),
            Event::Finished(input) => report(Event::Finished(input)),
        }
        Ok(())
    })?;
    Ok(counts)
}

/// 64-bit FNV-1a. File names must not change with the machine or a library's version.
fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// The file extension that GLSL tools use for the stage.
fn stage_name(shader: &Shader) -> String {
    match shader.module.stage() {
        Stage::Vertex => "vert".into(),
        Stage::TessControl => "tesc".into(),
        Stage::TessEval => "tese".into(),
        Stage::Geometry => "geom".into(),
        Stage::Fragment => "frag".into(),
        Stage::Compute => "comp".into(),
        Stage::Other => {
            let name = shader.module.header_value("shader").unwrap_or_default().trim_start_matches("MESA_SHADER_");
            name.chars().filter(char::is_ascii_alphanumeric).take(16).collect::<String>().to_ascii_lowercase()
        }
    }
}
