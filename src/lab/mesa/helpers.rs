//! Mesa's conditions on variables and expressions (`nir_search_helpers.h`), as conditions of a rule.

use crate::ir::BaseType::{self, Float, Int, Uint};
use Subject::*;

/// What a helper is attached to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// A variable.
    Value,
    /// A variable, which the helper requires to be a constant.
    Constant,
    /// The same, with at most 32 bits. At 64 the helper also compares the lanes with each other.
    NarrowConstant,
    /// A variable that is marked as a constant. The helper accepts anything else.
    MarkedConstant,
    /// An expression.
    Instruction,
    /// The whole pattern.
    Root,
}

pub struct Helper {
    pub name: String,
    pub subject: Subject,
    /// The type that the opcode must read the subject as, for a helper that looks at that.
    pub read_as: Option<BaseType>,
    /// Tests that must all hold, as `Expr::text` writes them. `$` is the subject, and `%%` is its bit size.
    tests: Vec<String>,
}

impl Helper {
    pub fn tests<'a>(&'a self, subject: &'a str, bits: &'a str) -> impl Iterator<Item = String> + 'a {
        self.tests.iter().map(move |test| test.replace("%%", bits).replace('$', subject))
    }
}

const PLAIN: &[(&str, Subject, &[&str])] = &[
    ("is_used_once", Instruction, &["used_once($)"]),
    ("only_lower_8_bits_used", Root, &["bits_read() <= 0xff"]),
    ("only_lower_16_bits_used", Root, &["bits_read() <= 0xffff"]),
    ("is_not_const", Value, &["!is_constant($)"]),
    ("is_a_number", Value, &["is_number($)"]),
    ("is_integral", Value, &["is_integral($)"]),
    ("is_finite", Value, &["is_number($)", "float_lower($) > -inf", "float_upper($) < inf"]),
    ("is_finite_not_zero", Value, &["is_number($)", "float_lower($) > -inf", "float_upper($) < inf", NOT_ZERO]),
    ("is_nan", Constant, &["float($) != float($)"]),
    ("is_bitcount2", Constant, &["count_ones(unsigned($)) == 2"]),
    ("is_ult_32", Constant, &["unsigned($) < 32"]),
    ("is_ult_0xfffc07fc", Constant, &["unsigned($) < 0xfffc07fc"]),
    ("is_first_5_bits_uge_2", Constant, &["(unsigned($) & 31) >= 2"]),
    ("is_5lsb_not_zero", Constant, &["(unsigned($) & 31) != 0"]),
    ("is_not_uint_zero", Constant, &["unsigned($) != 0"]),
    ("is_not_uint_max", Constant, &["signed($) != -1"]),
    ("is_upper_half_zero", Constant, &["(unsigned($) >> (%% / 2)) == 0"]),
    ("is_upper_half_negative_one", Constant, &["(signed($) >> (%% / 2)) == -1"]),
    ("is_lower_half_zero", Constant, &["(unsigned($) % (1 << (%% / 2))) == 0"]),
    ("is_lower_half_negative_one", Constant, &["(~signed($) % (1 << (%% / 2))) == 0"]),
    ("is_const_bitmask", Constant, &["is_pow2(unsigned($) + 1)", "signed($) != -1"]),
    ("is_const_bfm", Constant, &["is_pow2((unsigned($) >> trailing_zeros(unsigned($))) + 1)", "signed($) != -1"]),
    ("is_16_bits", NarrowConstant, &["unsigned($) <= 0xffff"]),
    ("is_2x_16_bits", NarrowConstant, &["unsigned($) <= 0x7fff"]),
    ("is_neg2x_16_bits", NarrowConstant, &["unsigned($) <= 0x4000"]),
];

const TYPED: &[(&str, Subject, BaseType, &[&str])] = &[
    ("is_pos_power_of_two", Constant, Int, &["is_pow2(signed($))"]),
    ("is_pos_power_of_two", Constant, Uint, &["is_pow2(unsigned($))"]),
    ("is_neg_power_of_two", Constant, Int, &["is_pow2(-signed($))", "-signed($) < (1 << (%% - 1))"]),
    ("is_odd", Constant, Int, &["(signed($) & 1) == 1"]),
    ("is_odd", Constant, Uint, &["(unsigned($) & 1) == 1"]),
    ("is_not_const_zero", MarkedConstant, Int, &["signed($) != 0"]),
    ("is_not_const_zero", MarkedConstant, Uint, &["unsigned($) != 0"]),
    ("is_not_const_zero", MarkedConstant, Float, &["float($) != 0.0"]),
];

const NOT_ZERO: &str = "float_lower($) > 0.0 || float_upper($) < 0.0";

/// Each gives `is_NAME`, which a NaN passes, and `is_a_number_NAME`.
const RANGES: &[(&str, &[&str])] = &[
    ("lt_zero", &["float_upper($) < 0.0"]),
    ("not_positive", &["float_upper($) <= 0.0"]),
    ("gt_zero", &["float_lower($) > 0.0"]),
    ("not_negative", &["float_lower($) >= 0.0"]),
    ("not_zero", &[NOT_ZERO]),
    ("zero_to_one", &["float_lower($) >= 0.0", "float_upper($) <= 1.0"]),
    ("gt_0_and_lt_1", &["float_lower($) > 0.0", "float_upper($) < 1.0"]),
    ("le_pos_one", &["float_upper($) <= 1.0"]),
    ("ge_pos_one", &["float_lower($) >= 1.0"]),
];

/// Those with the most tests come first.
pub static HELPERS: std::sync::LazyLock<Vec<Helper>> = std::sync::LazyLock::new(|| {
    let mut helpers = Vec::new();
    let mut add = |name: &str, subject, read_as, tests: &[&str]| {
        let tests = tests.iter().map(|&test| test.into()).collect();
        helpers.push(Helper { name: name.into(), subject, read_as, tests });
    };
    PLAIN.iter().for_each(|&(name, subject, tests)| add(name, subject, None, tests));
    TYPED.iter().for_each(|&(name, subject, ty, tests)| add(name, subject, Some(ty), tests));
    for &(range, tests) in RANGES {
        add(&format!("is_{range}"), Value, None, tests);
        add(&format!("is_a_number_{range}"), Value, None, &[&["is_number($)"], tests].concat());
    }
    for factor in [2, 4, 8, 16, 32, 64] {
        let test = format!("(zeros($) & {0}) == {0}", factor - 1);
        add(&format!("is_unsigned_multiple_of_{factor}"), Value, None, &[&test]);
    }
    helpers.sort_by_key(|helper| std::cmp::Reverse(helper.tests.len()));
    helpers
});
