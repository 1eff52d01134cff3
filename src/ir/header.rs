//! The lines before a shader's first declaration, such as `shader: MESA_SHADER_VERTEX`.

/// The text is kept whole, and the lines that bear on optimization are decoded.
#[derive(Clone, Debug, Default)]
pub struct Header {
    lines: Vec<Box<str>>,
    pub(super) stage: Stage,
    pub(super) workgroup_size: Option<[u32; 3]>,
    pub(super) float_mode: FloatMode,
}

impl Header {
    pub fn new(lines: Vec<Box<str>>) -> Self {
        let header = Self { lines, ..Self::default() };
        Self {
            stage: header.value("shader").map_or(Stage::Other, Stage::named),
            workgroup_size: header.value("workgroup_size").and_then(workgroup_size),
            float_mode: header.value("float_controls_execution_mode").and_then(FloatMode::read).unwrap_or_default(),
            ..header
        }
    }

    pub fn lines(&self) -> &[Box<str>] {
        &self.lines
    }

    pub(super) fn value(&self, key: &str) -> Option<&str> {
        self.lines.iter().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
    }
}

fn workgroup_size(text: &str) -> Option<[u32; 3]> {
    let mut sizes = text.split(',').map(|size| size.trim().parse().ok());
    Some([sizes.next()??, sizes.next()??, sizes.next()??]).filter(|sizes| !sizes.contains(&0))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEval,
    Geometry,
    Fragment,
    Compute,
    #[default]
    Other,
}

impl Stage {
    fn named(name: &str) -> Self {
        match name {
            "MESA_SHADER_VERTEX" => Self::Vertex,
            "MESA_SHADER_TESS_CTRL" => Self::TessControl,
            "MESA_SHADER_TESS_EVAL" => Self::TessEval,
            "MESA_SHADER_GEOMETRY" => Self::Geometry,
            "MESA_SHADER_FRAGMENT" => Self::Fragment,
            "MESA_SHADER_COMPUTE" => Self::Compute,
            _ => Self::Other,
        }
    }
}

/// A shader's denormal and rounding modes: the bits of Mesa 26.1's `float_controls_execution_mode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatMode(pub u32);

impl FloatMode {
    fn read(text: &str) -> Option<Self> {
        u32::from_str_radix(text.strip_prefix("0x")?, 16).ok().map(Self)
    }

    /// Each control has three neighbouring bits, for 16, 32 and 64-bit floats.
    #[inline]
    fn has(self, first_bit: u8, bits: u8) -> bool {
        bits >= 16 && self.0 >> (first_bit + bits / 32) & 1 == 1
    }

    pub fn preserves_denormals(self, bits: u8) -> bool {
        self.has(0, bits)
    }

    pub fn flushes_denormals(self, bits: u8) -> bool {
        self.has(3, bits)
    }

    pub fn rounds_to_zero(self, bits: u8) -> bool {
        self.has(9, bits)
    }
}
