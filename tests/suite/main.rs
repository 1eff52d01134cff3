//! The integration tests, a topic a module.

mod cases;
mod control_flow;
mod generate;
mod opcodes;
mod tangled;
