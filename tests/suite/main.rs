//! The integration tests, a topic a module.

mod analyze;
mod blame;
mod cases;
mod command;
mod control_flow;
mod equiv;
mod generate;
mod liveness;
mod logs;
mod memory;
mod memory_hazards;
mod motion;
mod mutation;
mod opcodes;
mod reading;
mod pipelines;
mod prove;
mod registers;
mod repair;
mod support;
mod tangled;
mod validator;
mod trips;
