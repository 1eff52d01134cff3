//! A declarative rewrite-rule engine and pass language for NIR, Mesa's shader IR.
//!
//! Each module uses only those listed before it.

pub mod ir;

pub mod text;

pub mod semantics;

pub mod analysis;

pub mod lang;

pub mod engine;

pub mod passes;

pub mod pipeline;

pub mod verify;

pub mod lab;
