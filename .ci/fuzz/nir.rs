//! Any bytes give shaders or errors, and each shader that is read prints to text that reads back unchanged.
//!
//!     mkdir -p .ci/fuzz/corpus/nir
//!     cargo fuzz run --dev --fuzz-dir .ci/fuzz --sanitizer none nir .ci/fuzz/corpus/nir tests/cases

#![no_main]

use codespan_reporting::term::termcolor::NoColor;
use ruleopt::text::{self, Dumps};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for dump in Dumps::new(bytes).flatten() {
        match dump.read() {
            Ok(shader) => {
                let printed = text::print(&shader);
                let again = text::read(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
                assert_eq!(text::print(&again), printed);
            }
            Err(error) => error.emit("input", &mut NoColor::new(Vec::new())).unwrap(),
        }
    }
});
