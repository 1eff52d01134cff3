//! NIR as text: finding shaders in a log, reading them and printing them.
