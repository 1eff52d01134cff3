//! Says quickly whether the facts of an ALU instruction are worth working out.

use crate::ir::AluOp;

/// What is known of an instruction, besides its opcode.
#[derive(Clone, Copy)]
pub struct Prospect {
    /// For each [leading source](crate::ir::Function::leading_sources), whether it has any facts.
    pub is_known: [bool; 3],
    /// Whether the first two sources are one value.
    pub is_square: bool,
    /// Whether the result has one bit.
    pub is_flag: bool,
}

impl Prospect {
    /// A table, since a branch on the opcode would often be mispredicted.
    #[inline(always)]
    pub fn is_good_for(self, op: AluOp) -> bool {
        static ANSWERS: [u32; AluOp::ALL.len()] = Prospect::tabulate();
        let Self { is_known: [a, b, c], is_square, is_flag } = self;
        let case = [a, b, c, is_square, is_flag].iter().rev().fold(0, |case, &holds| case << 1 | u32::from(holds));
        ANSWERS[op as usize] >> case & 1 == 1
    }

    const fn decide(self, op: AluOp) -> bool {
        use AluOp::*;
        let [a, b, c] = self.is_known;
        match op {
            Fmul | Ffma if self.is_square => true,
            Fadd | Fsub | Fmul | Ffma | Fneg | Frcp | Frsq | Flog2 | F2f16 | F2f32 | F2i32 | F2u32 => a && b && c,
            Mov | Iadd | Isub | Ineg | Inot | Ixor => a && b,
            Bcsel => b && c,
            Iand | Ior => a || b,
            // Copy propagation leaves a `vecN` only to users that ask nothing of it.
            Vec2 | Vec3 | Vec4 | Fdiv | Flrp | Fdot2 | Fdot3 | Fdot4 => false,
            _ => !self.is_flag,
        }
    }

    /// For each opcode, a bit for each case.
    const fn tabulate() -> [u32; AluOp::ALL.len()] {
        let (mut answers, mut entry) = ([0; _], 0);
        while entry < 32 * AluOp::ALL.len() {
            let (op, case) = (entry / 32, entry % 32);
            let is_known = [case & 1 != 0, case & 2 != 0, case & 4 != 0];
            let prospect = Self { is_known, is_square: case & 8 != 0, is_flag: case & 16 != 0 };
            answers[op] |= (prospect.decide(AluOp::ALL[op]) as u32) << case;
            entry += 1;
        }
        answers
    }
}
