//! The constant indices of an intrinsic, such as `wrmask=xyz, access=none`.

use super::{Swizzle, handle};
use std::borrow::Borrow;
use std::hash::{Hash, Hasher};

handle! {
    /// A list of indices, interned in its module.
    pub IndicesId
}

bitflags::bitflags! {
    /// The qualifiers of a variable or of one access.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Access: u16 {
        const COHERENT = 1;
        const RESTRICT = 1 << 1;
        const VOLATILE = 1 << 2;
        const READONLY = 1 << 3;
        const WRITEONLY = 1 << 4;
        const NON_UNIFORM = 1 << 5;
        const REORDERABLE = 1 << 6;
        const SPECULATABLE = 1 << 7;
        const ATOMIC = 1 << 8;
    }
}

impl Access {
    /// The qualifiers among some words. Other words are ignored.
    pub fn from_words<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        let named = |word| match word {
            "coherent" => Self::COHERENT,
            "restrict" => Self::RESTRICT,
            "volatile" => Self::VOLATILE,
            "readonly" => Self::READONLY,
            "writeonly" => Self::WRITEONLY,
            "non-uniform" => Self::NON_UNIFORM,
            "reorderable" => Self::REORDERABLE,
            "speculatable" => Self::SPECULATABLE,
            "atomic" => Self::ATOMIC,
            _ => Self::empty(),
        };
        words.into_iter().map(named).collect()
    }
}

/// Indices in Mesa 26.1's text, without the parentheses. The text is kept whole, and the common ones are decoded.
#[derive(Clone, Debug)]
pub struct Indices {
    text: Box<str>,
    /// `None` if there is no `access` index.
    pub access: Option<Access>,
    /// A bit for each lane written; `None` if there is no `wrmask` index.
    pub write_mask: Option<u16>,
    /// The `desc_set` and `binding` indices, if there are both.
    pub binding: Option<(u32, u32)>,
    /// Whether there is a `bit_size` index, as in each register's declaration.
    pub has_bit_size: bool,
}

impl Indices {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text of one index.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.text.split(',').find_map(|item| item.trim_ascii_start().strip_prefix(key)?.strip_prefix('='))
    }

    /// The qualifiers of both ends of a copy.
    pub fn copy_access(&self) -> Access {
        Access::from_words(self.text.split(['=', '|', ',']))
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        self.get(key)?.parse().ok()
    }

    /// The same indices with one of them changed.
    pub fn with(&self, key: &str, value: &str) -> Self {
        let changed = format!("{key}={value}");
        let items = self.text.split(", ").map(|item| if item.split('=').next() == Some(key) { &changed } else { item });
        Self::from(items.collect::<Vec<_>>().join(", ").as_str())
    }

    /// The text of a write mask over a vector of `width` lanes.
    pub fn mask_text(mask: u16, width: u8) -> String {
        let letters = Swizzle::letters(width).iter().enumerate();
        letters.filter(|(lane, _)| mask >> lane & 1 == 1).map(|(_, &letter)| char::from(letter)).collect()
    }
}

impl From<&str> for Indices {
    fn from(text: &str) -> Self {
        let has_bit_size = text.contains("bit_size=");
        let mut indices = Self { text: text.into(), access: None, write_mask: None, binding: None, has_bit_size };
        indices.access = indices.get("access").map(|words| Access::from_words(words.split('|')));
        let mask =
            |letters: &str| letters.bytes().filter_map(Swizzle::lane_named).fold(0, |mask, lane| mask | 1 << lane);
        indices.write_mask = indices.get("wrmask").map(mask);
        let number = |key| u32::try_from(indices.number(key)?).ok();
        indices.binding = number("desc_set").and_then(|set| Some((set, number("binding")?)));
        indices
    }
}

impl PartialEq for Indices {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Indices {}

impl Hash for Indices {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl Borrow<str> for Indices {
    fn borrow(&self) -> &str {
        &self.text
    }
}
