//! Finds the shaders in a stream of text, holding one at a time.
//!
//! A dump starts at `shader: MESA_SHADER_`, or at a declaration, and ends with its last function. Loose code
//! resembles the IR of driver backends, so it counts, as one fragment, only in a stream that has no dump.

mod classify;
mod partial;
mod plain;
mod prefix;

use super::{MAX_SHADER_BYTES, ReadError, read};
use crate::ir::Shader;
use classify::Kind;
use partial::{Part, Partial};
use std::io::{self, BufRead, Read};

/// How much of a line outside a dump is looked at in one go.
const NOISE_CHUNK: usize = 64 << 10;

/// The text of one shader, without its log's prefixes.
#[derive(Clone, Debug)]
pub struct Dump {
    pub text: String,
    /// The line of the stream that the text starts on, counted from 1.
    pub first_line: usize,
    /// The line of an `impl` whose closing brace never came.
    unclosed: Option<usize>,
}

impl Dump {
    /// Reads the shader. An error names a line of the stream.
    pub fn read(&self) -> Result<Shader, ReadError> {
        read(&self.text).map_err(|mut error| {
            error.line += self.first_line - 1;
            if let Some(line) = self.unclosed.filter(|_| !error.message.contains("cut short")) {
                error.message =
                    format!("the dump is cut short (the `impl` of line {line} never ends): {}", error.message);
            }
            if self.text.trim_end().contains('\r') && !self.text.trim_end().contains('\n') {
                error.message = "the lines end in a lone CR; save the text with LF or CRLF".into();
            }
            error
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("no NIR found; a dump has a line such as `shader: MESA_SHADER_FRAGMENT` or `impl main {{`")]
    NoNir,
    #[error("this is SPIR-V, not NIR text; Mesa's `spirv2nir` converts it")]
    SpirV,
    #[error("no NIR found: the text is UTF-16; save it as UTF-8")]
    Utf16,
    #[error("no NIR found: the lines end in a lone CR; save the text with LF or CRLF")]
    LoneCarriageReturns,
    #[error("the shader that starts on line {0} is longer than the limit of {limit} MiB", limit = MAX_SHADER_BYTES >> 20)]
    TooLong(usize),
    #[error("line {0} is longer than the limit of {limit} MiB; is this text?", limit = MAX_SHADER_BYTES >> 20)]
    EndlessLine(usize),
}

impl LogError {
    /// Why a stream that opens with these bytes has no NIR.
    fn for_opening(bytes: &[u8]) -> Self {
        match bytes {
            [0x03, 0x02, 0x23, 0x07, ..] | [0x07, 0x23, 0x02, 0x03, ..] => Self::SpirV,
            _ if bytes.starts_with(b"; SPIR-V") => Self::SpirV,
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Self::Utf16,
            _ if !bytes.contains(&b'\n') && bytes.contains(&b'\r') => Self::LoneCarriageReturns,
            _ => Self::NoNir,
        }
    }
}

/// The shaders of a file or log, in order. A stream without any gives one error.
pub struct Dumps<R> {
    source: R,
    /// How many lines have been read to their end.
    lines_read: usize,
    line: Vec<u8>,
    /// How much of the current line has been read outside a dump.
    noise_read: usize,
    partial: Option<Partial>,
    /// The first stretch of loose code.
    fragment: Option<Dump>,
    /// What to say if the stream turns out to hold no NIR; `None` once it has given something.
    if_barren: Option<LogError>,
    /// Whether the rest of an overlong dump is being passed over.
    is_skipping: bool,
    is_over: bool,
}

impl<R: BufRead> Dumps<R> {
    pub fn new(source: R) -> Self {
        let (line, if_barren) = (Vec::new(), Some(LogError::NoNir));
        Self {
            source,
            lines_read: 0,
            line,
            noise_read: 0,
            partial: None,
            fragment: None,
            if_barren,
            is_skipping: false,
            is_over: false,
        }
    }

    fn find_next(&mut self) -> Result<Option<Dump>, LogError> {
        if self.lines_read == 0 && self.if_barren.is_some() {
            self.if_barren = Some(LogError::for_opening(self.source.fill_buf()?));
        }
        loop {
            self.copy_plain_lines()?;
            let room = self
                .partial
                .as_ref()
                .map_or(NOISE_CHUNK, |partial| MAX_SHADER_BYTES.saturating_sub(partial.text.len()) + 1);
            let limit = if self.partial.as_ref().is_some_and(|partial| partial.part == Part::BetweenFunctions) {
                room.min(NOISE_CHUNK)
            } else {
                room
            };
            self.line.clear();
            let length = (&mut self.source).take(limit as u64).read_until(b'\n', &mut self.line)?;
            let number = self.lines_read + 1;
            let is_whole = self.line.ends_with(b"\n");
            self.lines_read += usize::from(is_whole);
            self.noise_read = if is_whole || self.partial.is_some() { 0 } else { self.noise_read + length };
            if self.noise_read > MAX_SHADER_BYTES {
                return Err(LogError::EndlessLine(number));
            }
            if length == 0 {
                let last = self.partial.take().and_then(|partial| self.conclude(partial));
                return Ok(last.or_else(|| self.fragment.take().filter(|_| self.if_barren.is_some())));
            }
            if length == room
                && let Some(partial) = self.partial.take()
            {
                (self.is_skipping, self.line) = (true, Vec::new());
                return Err(LogError::TooLong(partial.first_line));
            }
            if let Some(dump) = self.follow_line(number).and_then(|partial| self.conclude(partial)) {
                return Ok(Some(dump));
            }
        }
    }

    /// Copies in bulk the lines of a body that can neither change the depth nor start another dump.
    fn copy_plain_lines(&mut self) -> io::Result<()> {
        if let Some(partial) = &mut self.partial
            && matches!(partial.part, Part::Body { .. })
            && partial.prefix.is_empty()
        {
            let buffer = self.source.fill_buf()?;
            let buffer = &buffer[..buffer.len().min(MAX_SHADER_BYTES.saturating_sub(partial.text.len()))];
            let plain = &buffer[..memchr::memchr3(b'{', b'}', b'M', buffer).unwrap_or(buffer.len())];
            let length = memchr::memrchr(b'\n', plain).map_or(0, |newline| newline + 1);
            partial.text.extend_from_slice(&plain[..length]);
            partial.certain = partial.text.len();
            self.lines_read += memchr::memchr_iter(b'\n', plain).count();
            self.source.consume(length);
        }
        Ok(())
    }

    /// Acts on the line just read, and gives the dump that it ends, if any.
    fn follow_line(&mut self, number: usize) -> Option<Partial> {
        let line = str::from_utf8(&self.line).map_or_else(|_| String::from_utf8_lossy(&self.line), Into::into);
        let line = plain::plain(&line);
        let line = line.trim_start_matches('\u{feff}');
        let header = classify::header_start(line);
        if header.is_none() && self.partial.as_mut().is_some_and(|partial| partial.take(line, number)) {
            return None;
        }
        let ended = self.partial.take();
        self.is_skipping &= header.is_none();
        let wants_fragment = self.if_barren.is_some() && self.fragment.is_none() && ended.is_none();
        let may_start = !self.is_skipping && (wants_fragment || line.contains("decl_") || line.contains("impl"));
        let start = header.or_else(|| {
            let (start, kind) = may_start.then(|| classify::headless_start(line)).flatten()?;
            (wants_fragment || kind != Kind::Code).then_some(start)
        });
        if let Some(start) = start {
            self.partial = Some(Partial::new(line, start, number, header.is_some()));
        }
        ended
    }

    /// Gives a finished dump, or holds it back if it is only loose code.
    fn conclude(&mut self, partial: Partial) -> Option<Dump> {
        if partial.is_declared {
            return Some(partial.into_dump());
        }
        self.fragment.get_or_insert_with(|| partial.into_dump());
        None
    }
}

impl<R: BufRead> Iterator for Dumps<R> {
    type Item = Result<Dump, LogError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_over {
            return None;
        }
        let found = self.find_next().transpose();
        self.is_over = matches!(found, None | Some(Err(LogError::Io(_) | LogError::EndlessLine(_))));
        let if_barren = self.if_barren.take();
        found.or(if_barren.map(Err))
    }
}
