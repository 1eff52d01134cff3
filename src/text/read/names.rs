//! The names of a function's values.

use super::scan::decimal;
use crate::ir::Value;
use rustc_hash::FxHashMap;

/// How far past those defined so far a number may be and still index a table. Larger ones are hashed.
const NUMBER_HEADROOM: usize = 4096;

#[derive(Default)]
pub struct Names<'t> {
    numbered: Vec<Option<Value>>,
    others: FxHashMap<&'t str, Value>,
    count: usize,
    /// The source-level names that debug info adds, as in `%7.sum`.
    pub debug_names: FxHashMap<Value, &'t str>,
}

#[inline]
fn number(name: &str) -> Option<usize> {
    decimal(name).filter(|_| name.len() == 1 || !name.starts_with('0')).and_then(|number| number.try_into().ok())
}

impl<'t> Names<'t> {
    #[inline]
    pub fn get(&self, name: &str) -> Option<Value> {
        number(name).and_then(|number| *self.numbered.get(number)?).or_else(|| self.others.get(name).copied())
    }

    /// Gives a name its value, and returns the one that it had.
    #[inline]
    pub fn define(&mut self, name: &'t str, value: Value) -> Option<Value> {
        self.count += 1;
        match number(name).filter(|&number| number < 4 * self.count + NUMBER_HEADROOM) {
            Some(number) => {
                if number >= self.numbered.len() {
                    self.numbered.resize(2 * number + 64, None);
                }
                let hashed = || (!self.others.is_empty()).then(|| self.others.get(name).copied()).flatten();
                self.numbered[number].replace(value).or_else(hashed)
            }
            None => self.others.insert(name, value),
        }
    }
}
