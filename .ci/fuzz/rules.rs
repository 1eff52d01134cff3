//! Any text gives a library whose rules can be indexed, or errors that can be shown.
//!
//!     mkdir -p .ci/fuzz/corpus/rules
//!     cargo fuzz run --dev --fuzz-dir .ci/fuzz --sanitizer none rules .ci/fuzz/corpus/rules rules -- -max_len=2000

#![no_main]

use ruleopt::lang::{Library, Source};
use ruleopt::pipeline::Optimizer;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let library = Library::load_alone(&[Source::new("input.rules", text.to_owned())]);
    if let Err(errors) = library.and_then(|library| Optimizer::new(&library, "rewrite; saturate").map(drop)) {
        assert!(!errors.to_string().is_empty());
    }
});
