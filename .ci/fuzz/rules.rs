//! Any text gives a library, or errors that can be shown.
//!
//!     mkdir -p .ci/fuzz/corpus/rules
//!     cargo fuzz run --dev --fuzz-dir .ci/fuzz --sanitizer none rules .ci/fuzz/corpus/rules rules -- -max_len=2000

#![no_main]

use ruleopt::lang::{Library, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(errors) = Library::load(&[Source::new("input.rules", text.to_owned())], &[]) {
        assert!(!errors.to_string().is_empty());
    }
});
