//! Builds the choice of one of several values by its number. A number that is out of range gives any of them.

use crate::ir::{AluOp, Builder, Cost, Src, Target, Value, sign_extend};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Up to this many options, comparing with each number takes no more instructions than testing each bit.
const MAX_CHAIN: usize = 4;
const WORD_BITS: u32 = 32;

#[derive(Clone)]
pub struct Chooser<'a> {
    index: Value,
    target: &'a Target,
    /// Whether each bit of the index is set, where that has been built.
    bits: FxHashMap<u32, Value>,
}

impl<'a> Chooser<'a> {
    pub fn new(index: Value, target: &'a Target) -> Self {
        Self { index, target, bits: FxHashMap::default() }
    }

    pub fn value(&mut self, build: &mut Builder, options: &[Value]) -> Value {
        if options.len() > MAX_CHAIN {
            return self.tree(build, options.to_vec(), 0);
        }
        options.iter().zip(0..).skip(1).filter(|(option, _)| **option != options[0]).fold(
            options[0],
            |other, (&option, number)| {
                let is_chosen = build.equals(self.index, number);
                build.alu(AluOp::Bcsel, &[is_chosen, option, other])
            },
        )
    }

    /// Halves the options once for each bit of the index from `bit` on. Equal choices are built once.
    fn tree(&mut self, build: &mut Builder, mut options: Vec<Value>, mut bit: u32) -> Value {
        while options.len() > 1 {
            let (mut built, is_last) = (FxHashMap::default(), options.len() == 2);
            let choose = |pair: &[Value]| match *pair {
                [clear, set] if clear != set => *built.entry((clear, set)).or_insert_with(|| {
                    let is_set = self.test(build, bit, is_last);
                    build.alu(AluOp::Bcsel, &[is_set, set, clear])
                }),
                _ => pair[0],
            };
            options = options.chunks(2).map(choose).collect();
            bit += 1;
        }
        options[0]
    }

    fn test(&mut self, build: &mut Builder, bit: u32, is_highest: bool) -> Value {
        *self.bits.entry(bit).or_insert_with(|| {
            let size = build.func[self.index].shape.bits;
            let weight = build.constant(size, 1 << bit);
            if is_highest {
                return build.alu(AluOp::Uge, &[self.index, weight]);
            }
            let args = [build.alu(AluOp::Iand, &[self.index, weight]), build.constant(size, 0)];
            build.alu(AluOp::Ine, &args)
        })
    }

    /// Chooses among constant vectors, given as the options for each lane.
    pub fn constant(&mut self, build: &mut Builder, bits: u8, columns: &[Vec<u64>]) -> Value {
        let lanes: SmallVec<Src, 4> = columns.iter().map(|column| Src::new(self.scalar(build, bits, column))).collect();
        build.vec(&lanes)
    }

    /// The cheaper of a plain choice and a field of packed words.
    fn scalar(&mut self, build: &mut Builder, bits: u8, options: &[u64]) -> Value {
        let attempt = |packs: bool| {
            let (mut chooser, mut code) = (self.clone(), Vec::new());
            let mut aside = Builder::into_list(build.func, &mut code);
            let value = if packs {
                chooser.packed(&mut aside, bits, options)?
            } else {
                let options = constants(&mut aside, bits, options);
                chooser.value(&mut aside, &options)
            };
            let cost: Cost = code.iter().map(|&new| self.target.cost(build.func[new].op, build.func[new].shape)).sum();
            Some((cost, chooser, code, value))
        };
        let cheapest = [false, true].into_iter().filter_map(attempt).min_by_key(|attempt| attempt.0);
        let (_, chooser, code, value) = cheapest.expect("a plain choice always exists");
        *self = chooser;
        code.into_iter().for_each(|new| _ = build.place(new));
        value
    }

    /// Packs the bits in which the options are not all zero, or all copies of the sign, into words.
    fn packed(&mut self, build: &mut Builder, bits: u8, options: &[u64]) -> Option<Value> {
        (bits <= 32 && build.func[self.index].shape.bits == 32).then_some(())?;
        let signed = |option: u64| sign_extend(option, bits);
        let width = |is_signed: bool, shift: u32| {
            let needs = |&option: &u64| match signed(option) >> shift {
                field if is_signed => (field ^ field >> 63).cast_unsigned().bit_width() + 1,
                _ => (option >> shift).bit_width(),
            };
            options.iter().map(needs).max().unwrap_or(1).next_power_of_two()
        };
        let zeros = options.iter().fold(0, |any, option| any | option).trailing_zeros().min(WORD_BITS - 1);
        let layouts = [(false, 0), (true, 0), (false, zeros), (true, zeros)];
        let words_of =
            |&(is_signed, shift): &(bool, u32)| (width(is_signed, shift) * options.len() as u32).div_ceil(WORD_BITS);
        let (is_signed, shift) = layouts.into_iter().min_by_key(words_of)?;
        let width = Some(width(is_signed, shift)).filter(|&width| width < WORD_BITS)?;

        let field =
            |option: u64| (if is_signed { signed(option) as u64 } else { option }) >> shift & ((1 << width) - 1);
        let pack = |options: &[u64]| options.iter().rev().fold(0, |word, &option| word << width | field(option));
        let words: Vec<u64> = options.chunks((WORD_BITS / width) as usize).map(pack).collect();
        let words = constants(build, 32, &words);
        let word = self.tree(build, words, (WORD_BITS / width).ilog2());
        // These two take their offset modulo the size of a word.
        let extract = if is_signed { AluOp::Ibfe } else { AluOp::Ubfe };
        let args = [word, shifted(build, self.index, width.ilog2()), build.constant(32, width.into())];
        let field = build.alu(extract, &args);
        let value = shifted(build, field, shift);
        Some(match bits {
            1 => {
                let zero = build.constant(32, 0);
                build.alu(AluOp::Ine, &[value, zero])
            }
            8 => build.alu(AluOp::U2u8, &[value]),
            16 => build.alu(AluOp::U2u16, &[value]),
            _ => value,
        })
    }
}

fn shifted(build: &mut Builder, value: Value, count: u32) -> Value {
    if count == 0 {
        return value;
    }
    let count = build.constant(32, count.into());
    build.alu(AluOp::Ishl, &[value, count])
}

/// One instruction for each different number.
fn constants(build: &mut Builder, bits: u8, numbers: &[u64]) -> Vec<Value> {
    let mut built = FxHashMap::default();
    numbers.iter().map(|&number| *built.entry(number).or_insert_with(|| build.constant(bits, number))).collect()
}
