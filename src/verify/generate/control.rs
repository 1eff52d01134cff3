//! Random ifs, loops, jumps and phis.

use super::Generator;
use super::values::{Kind, Mark};
use crate::ir::{AluOp, Arm, Cursor, Flags, If, Jump, Loop, Op, Shape, Src, Value};

/// Loops nested deeper run once, so that the work of a run stays in proportion to the size of the shader.
const REPEATING_DEPTH: usize = 3;

/// A construct that is being filled.
pub enum Open {
    If { branch: If, arm: Arm, scope: Mark, joins: Vec<Phi>, then_jumped: bool },
    Loop(OpenLoop),
}

pub struct OpenLoop {
    repeat: Loop,
    /// What the header defines is in scope after the loop.
    scope: Mark,
    counter: Value,
    counter_sources: Vec<Src>,
    next: Value,
    /// When to leave, for a loop that tests it last. Such a loop has no `continue`, which would skip the test.
    last_test: Option<Value>,
    carried: Vec<Phi>,
    exits: Vec<Phi>,
}

/// A phi whose sources are being collected.
pub struct Phi {
    value: Value,
    kind: Kind,
    sources: Vec<Src>,
}

impl Generator<'_> {
    pub fn open_construct(&mut self) {
        if self.chance(30) {
            return self.open_loop();
        }
        let condition = self.condition();
        let branch = self.func.insert_if(Cursor::end_of(self.func, self.block), condition);
        let joins = self.plan_phis();
        self.open.push(Open::If { branch, arm: Arm::Then, scope: self.pool.mark(), joins, then_jumped: false });
        self.block = self.func[branch].arm(Arm::Then).last;
    }

    fn open_loop(&mut self) {
        let start = self.choose(&[0, 0, 0, 1, 5]);
        let first = self.builder().constant(32, start);
        let end = if self.loops.len() >= REPEATING_DEPTH {
            self.builder().constant(32, start + 1)
        } else if self.chance(60) {
            let trips = self.rng.u64(..5);
            self.builder().constant(32, start + trips)
        } else {
            let any = self.value(Kind::Int(32), 1);
            let trips = self.with_constant(AluOp::Iand, any, 3);
            self.builder().alu(AluOp::Iadd, &[trips, first])
        };
        let mut carried = self.plan_phis();
        self.feed(&mut carried);
        let repeat = self.func.insert_loop(Cursor::end_of(self.func, self.block));
        // The block's handle has moved to the one after the loop.
        let before = self.func[repeat].before();
        carried.iter_mut().for_each(|phi| phi.sources[0].pred = Some(before));
        self.block = self.func[repeat].header();

        let counter = self.func.create(Op::Phi, Shape::scalar(32), Flags::empty(), &[]);
        self.func[self.block].phis.push(counter);
        self.pool.add(Kind::Int(32), counter);
        self.place_phis(&carried);
        let next = self.with_constant(AluOp::Iadd, counter, 1);
        let tests_last = self.chance(25);
        let op = self.choose(&[AluOp::Ige, AluOp::Uge]);
        let done = self.builder().alu(op, &[if tests_last { next } else { counter }, end]);
        let (scope, mut exits) = (self.pool.mark(), self.plan_phis());
        if !tests_last {
            self.break_if(done, &mut exits);
        }
        let (counter_sources, last_test) = (vec![Src::from_pred(before, first)], tests_last.then_some(done));
        self.loops.push(self.open.len());
        self.open.push(Open::Loop(OpenLoop {
            repeat,
            scope,
            counter,
            counter_sources,
            next,
            last_test,
            carried,
            exits,
        }));
    }

    /// Ends the innermost arm or loop body.
    pub fn close_region(&mut self) {
        if self.chance(50) {
            let kind = self.any_kind();
            self.observe(kind);
        }
        match self.open.pop() {
            Some(Open::If { branch, arm, scope, mut joins, then_jumped }) => {
                let jumps = self.chance(if then_jumped { 3 } else { 20 }) && self.jump();
                if !jumps {
                    self.feed(&mut joins);
                }
                // If the first arm leaves, the second dominates what follows.
                if jumps || !then_jumped {
                    self.pool.forget_since(scope);
                }
                if arm == Arm::Then {
                    self.block = self.func[branch].arm(Arm::Else).last;
                    self.open.push(Open::If { branch, arm: Arm::Else, scope, joins, then_jumped: jumps });
                    if self.chance(40) {
                        self.close_region();
                    }
                } else {
                    self.block = self.func[branch].after();
                    joins.retain(|phi| !phi.sources.is_empty());
                    self.place_phis(&joins);
                }
            }
            Some(Open::Loop(mut open)) => {
                self.loops.pop();
                if let Some(done) = open.last_test {
                    self.break_if(done, &mut open.exits);
                }
                self.go_round(&mut open);
                self.func.set_srcs(open.counter, &open.counter_sources);
                open.carried.iter().for_each(|phi| self.func.set_srcs(phi.value, &phi.sources));
                self.pool.forget_since(open.scope);
                self.block = self.func[open.repeat].after();
                self.place_phis(&open.exits);
            }
            None => {}
        }
    }

    /// Tries to end the current block with a jump.
    fn jump(&mut self) -> bool {
        let jump = match self.loops.last() {
            Some(&position) if self.rng.u32(..10) > 0 => {
                // The loop is taken out for a moment, so that its phis can be fed.
                let Open::Loop(mut open) = self.open.swap_remove(position) else { unreachable!("`loops` lists loops") };
                let continues = open.last_test.is_none() && self.chance(40);
                if continues {
                    self.go_round(&mut open);
                } else {
                    self.feed(&mut open.exits);
                }
                self.open.push(Open::Loop(open));
                let last = self.open.len() - 1;
                self.open.swap(position, last);
                if continues { Jump::Continue } else { Jump::Break }
            }
            // A large entry point with many returns would hardly ever run to its end.
            _ if self.pointer.is_some() || self.rng.usize(..self.recipe.instructions.max(1)) < 40 => Jump::Return,
            _ => return false,
        };
        self.func[self.block].jump = Some(jump);
        true
    }

    fn break_if(&mut self, condition: Value, exits: &mut [Phi]) {
        let (after, scope) = (self.block, self.pool.mark());
        let branch = self.func.insert_if(Cursor::end_of(self.func, after), condition);
        self.block = self.func[branch].arm(Arm::Then).last;
        self.feed(exits);
        self.func[self.block].jump = Some(Jump::Break);
        self.pool.forget_since(scope);
        self.block = after;
    }

    fn go_round(&mut self, open: &mut OpenLoop) {
        self.feed(&mut open.carried);
        open.counter_sources.push(Src::from_pred(self.block, open.next));
    }

    fn plan_phis(&mut self) -> Vec<Phi> {
        let count = self.rng.u32(..4);
        let plan = |_| {
            let kind = self.any_kind();
            let shape = Shape::new(kind.bits(), self.any_width());
            Phi { value: self.func.create(Op::Phi, shape, Flags::empty(), &[]), kind, sources: Vec::new() }
        };
        (0..count).map(plan).collect()
    }

    /// Gives each phi a source from the current block.
    fn feed(&mut self, phis: &mut [Phi]) {
        for phi in phis {
            let shape = self.func[phi.value].shape;
            let source = if self.chance(1) { self.builder().undef(shape) } else { self.value(phi.kind, shape.lanes) };
            phi.sources.push(Src::from_pred(self.block, source));
        }
    }

    fn place_phis(&mut self, phis: &[Phi]) {
        for phi in phis {
            self.func.set_srcs(phi.value, &phi.sources);
            self.func[self.block].phis.push(phi.value);
            self.pool.add(phi.kind, phi.value);
        }
    }
}
