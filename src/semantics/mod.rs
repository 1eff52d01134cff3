//! What each opcode means, and an interpreter for whole shaders.
