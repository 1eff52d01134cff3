//! The integration tests, a topic a module.

mod opcodes;
