//! The integration tests, a topic a module.

mod generate;
mod opcodes;
