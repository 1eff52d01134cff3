//! The integration tests, a topic a module.

mod analyze;
mod cases;
mod command;
mod control_flow;
mod generate;
mod liveness;
mod logs;
mod memory;
mod memory_hazards;
mod motion;
mod opcodes;
mod reading;
mod registers;
mod repair;
mod support;
mod tangled;
mod validator;
mod trips;
