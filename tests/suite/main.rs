//! The integration tests, a topic a module.

mod analyze;
mod cases;
mod control_flow;
mod generate;
mod liveness;
mod memory;
mod memory_hazards;
mod opcodes;
mod registers;
mod repair;
mod support;
mod tangled;
