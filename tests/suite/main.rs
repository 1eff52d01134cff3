//! The integration tests, a topic a module.

mod cases;
mod generate;
mod opcodes;
