//! Any text gives a library, or errors that can be shown.
//!
//!     cargo fuzz run --dev --fuzz-dir tests/fuzz --sanitizer none rules tests/fuzz/corpus/rules rules -- -max_len=2000

#![no_main]

use ruleopt::lang::{Library, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(errors) = Library::load(&[Source::new("input.rules", text.to_owned())], &[]) {
        assert!(!errors.to_string().is_empty());
    }
});
