//! Checks that rules and optimization runs keep the meaning of shaders.
