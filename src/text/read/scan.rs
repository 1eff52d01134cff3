//! A cursor over one line. Every method skips the white space before what it reads.

use std::cell::Cell;

/// A complaint about a byte offset of the shader's text.
pub struct Fault {
    pub offset: usize,
    pub message: String,
}

pub type Parsed<T> = Result<T, Box<Fault>>;

#[cold]
pub fn fail<T>(offset: usize, message: impl Into<String>) -> Parsed<T> {
    Err(Box::new(Fault { offset, message: message.into() }))
}

/// Letters, digits, underscores and all that is not ASCII.
#[inline]
pub fn is_word_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

#[derive(Clone, Copy)]
pub struct Scanner<'t> {
    rest: &'t str,
    /// The offset of the line's end in the shader's text.
    end: usize,
}

/// The lines of a text, without their indentation and trailing white space.
pub fn lines(text: &str) -> impl Iterator<Item = Scanner<'_>> {
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]).map(move |newline| {
        let line = text[start..newline].trim_ascii_end();
        let end = start + line.len();
        start = newline + 1;
        Scanner { rest: unindent(line), end }
    })
}

/// Indentation is a third of a typical dump, so it is skipped a word at a time.
#[inline]
pub fn unindent(line: &str) -> &str {
    let (words, _) = line.as_bytes().as_chunks::<8>();
    line[8 * words.iter().take_while(|&word| word == b"        ").count()..].trim_ascii_start()
}

impl<'t> Scanner<'t> {
    /// A cursor over a line that stands alone.
    pub fn new(line: &'t str) -> Self {
        Self { rest: line.trim_ascii_end(), end: line.trim_ascii_end().len() }
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.end - self.rest().len()
    }

    #[inline]
    pub fn rest(&self) -> &'t str {
        match self.rest.as_bytes() {
            [b'!'..=u8::MAX, ..] => self.rest,
            _ => self.rest.trim_ascii_start(),
        }
    }

    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest();
        self.rest.as_bytes().first().copied()
    }

    /// Takes `text` if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, text: &str) -> bool {
        self.rest = self.rest();
        self.eat_adjacent(text)
    }

    /// Takes `text` if it comes next, with no space before it.
    #[inline(always)]
    pub fn eat_adjacent(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// Takes `word` if it comes next, and is not the start of a longer one.
    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let rest = self.rest().strip_prefix(word).filter(|rest| !rest.bytes().next().is_some_and(is_word_byte));
        rest.map(|rest| self.rest = rest).is_some()
    }

    #[inline(always)]
    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        let ending = if self.rest().is_empty() { ", but the line ends" } else { "" };
        fail(self.offset(), format!("expected {what}{ending}"))
    }

    /// Takes bytes while `wanted`, which must treat all that are not ASCII alike.
    #[inline(always)]
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'t str {
        let rest = self.rest();
        let taken;
        (taken, self.rest) = rest.split_at(rest.bytes().position(|byte| !wanted(byte)).unwrap_or(rest.len()));
        taken
    }

    /// A word, which may be empty.
    #[inline]
    pub fn word(&mut self) -> &'t str {
        self.take_while(is_word_byte)
    }

    /// All up to the next white space.
    pub fn token(&mut self) -> &'t str {
        self.take_while(|byte| !byte.is_ascii_whitespace())
    }

    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self, what: &str) -> Parsed<T> {
        let start = *self;
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        decimal(digits).and_then(|number| number.try_into().ok()).map_or_else(|| start.expected(what), Ok)
    }

    /// Takes all up to `closer`, and that too.
    #[inline]
    pub fn through(&mut self, closer: u8) -> Parsed<&'t str> {
        let inside = self.take_while(|byte| byte != closer);
        let Some(rest) = self.rest.get(1..) else { return self.expected(&format!("`{}`", char::from(closer))) };
        self.rest = rest;
        Ok(inside)
    }

    /// Takes all up to the first byte that `ends` it outside some brackets. If one stays open, they do not count.
    #[inline(always)]
    pub fn balanced(&mut self, [opening, closing]: [&[u8]; 2], ends: impl Fn(u8) -> bool) -> &'t str {
        let (depth, mut after) = (Cell::new(0usize), *self);
        let taken = after.take_while(|byte| {
            let is_inside = depth.get() > 0 || !ends(byte);
            let opened = depth.get() + usize::from(is_inside && opening.contains(&byte));
            depth.set(opened.saturating_sub(closing.contains(&byte).into()));
            is_inside
        });
        if depth.get() > 0 {
            return self.take_while(|byte| !ends(byte));
        }
        *self = after;
        taken
    }

    /// A function's name, which has spaces only inside angle brackets, as in `<T as Shape>::area`.
    pub fn function_name(&mut self) -> &'t str {
        let name = { *self }.balanced([b"<", b">"], |byte| byte.is_ascii_whitespace());
        // The `<` of `operator<` does not pair with a `>` among the parameters or arguments, or in a comment.
        let token = { *self }.token();
        let name = if token.ends_with(['<', '=']) || name.contains('%') || name.contains("//") { token } else { name };
        let name = name.find("{//").map_or(name, |brace| &name[..=brace]);
        self.rest = &self.rest()[name.len()..];
        name
    }

    /// Takes the rest of the line.
    #[inline]
    pub fn all(&mut self) -> &'t str {
        std::mem::take(&mut self.rest).trim_ascii_start()
    }

    /// Takes a `/* */` comment if one comes next, and gives its text.
    pub fn block_comment(&mut self) -> Option<&'t str> {
        let (comment, rest) = self.rest().strip_prefix("/*")?.split_once("*/")?;
        self.rest = rest;
        Some(comment.trim_ascii())
    }

    /// Passes over a `con` or `div` mark. Passes would make the marks stale, so none is kept.
    #[inline]
    pub fn skip_divergence(&mut self) {
        let _ = self.eat_word("con") || self.eat_word("div");
    }

    /// Whether only comments are left.
    #[inline]
    pub fn is_done(&mut self) -> bool {
        while self.peek() == Some(b'/') && self.block_comment().is_some() {}
        self.rest.is_empty() || self.rest.starts_with("//")
    }

    #[inline]
    pub fn finish(&mut self) -> Parsed<()> {
        if self.is_done() { Ok(()) } else { self.expected("the end of the line") }
    }
}

#[inline]
pub fn decimal(digits: &str) -> Option<u64> {
    let step = |number: u64, byte: u8| byte.is_ascii_digit().then(|| number * 10 + u64::from(byte - b'0'));
    (1..=19).contains(&digits.len()).then(|| digits.bytes().try_fold(0, step)).flatten()
}

/// The text before a `//` comment.
pub fn without_comment(text: &str) -> &str {
    let start = memchr::memchr_iter(b'/', text.as_bytes()).find(|&at| text[at..].starts_with("//"));
    text[..start.unwrap_or(text.len())].trim_ascii_end()
}

/// The text with one space between its words.
pub fn respaced(text: &str) -> String {
    text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}
