//! The control-flow graph and dominator tree that a function's structure implies.
//!
//! Text order is a reverse post-order, and every back edge goes to a loop header that dominates its source. So one
//! pass of Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm" over forward edges is enough.

use super::{Arm, Block, Construct, Function, Jump, Link, Loop, Region, SideTable};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Node {
    position: u32,
    region: Region,
    innermost_loop: Option<Loop>,
    loop_depth: u32,
    first_pred: u32,
    preds: u32,
    /// The second part says how many there are.
    succs: ([Block; 2], u8),
    reachable: bool,
    idom: Option<Block>,
    /// A dominator further up, as in Myers's skew-binary lists, so that a climb takes logarithmic time.
    shortcut: Block,
    depth: u32,
    /// The block's subtree covers `first..first + size` of the dominator order.
    first: u32,
    size: u32,
}

/// Edges, nesting and dominance. It stays true until the control-flow tree or a jump changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Cfg {
    order: Vec<Block>,
    dominator_order: Vec<Block>,
    preds: Vec<Block>,
    nodes: SideTable<Block, Node>,
}

impl Cfg {
    pub fn new(func: &Function) -> Self {
        let entry = func.entry();
        let blank = Node {
            position: u32::MAX,
            region: Region::Body,
            innermost_loop: None,
            loop_depth: 0,
            first_pred: 0,
            preds: 0,
            succs: ([entry; 2], 0),
            reachable: false,
            idom: None,
            shortcut: entry,
            depth: 0,
            first: 0,
            size: 0,
        };
        let (order, nodes) = (Vec::with_capacity(func.block_count()), func.block_table(blank));
        let mut cfg = Self { order, dominator_order: Vec::new(), preds: Vec::new(), nodes };
        cfg.nodes[entry].reachable = true;
        func.blocks().for_each(|block| cfg.add(func, block));
        cfg.list_preds();
        cfg.number_dominator_tree();
        cfg
    }

    /// Takes the next block in text order. All the forward edges into it have been seen.
    fn add(&mut self, func: &Function, block: Block) {
        let nesting = |block: Block| (self.region(block), self.innermost_loop(block), self.loop_depth(block));
        let (region, innermost_loop, loop_depth) = match func[block].prev() {
            Link::Construct(construct) => nesting(func.around(construct).first),
            Link::Edge(Region::Body) => (Region::Body, None, 0),
            Link::Edge(region @ Region::Loop(repeat)) => (region, Some(repeat), nesting(func[repeat].before()).2 + 1),
            Link::Edge(region @ Region::Arm(branch, _)) => {
                let (_, innermost_loop, loop_depth) = nesting(func[branch].before());
                (region, innermost_loop, loop_depth)
            }
        };
        let mut node =
            Node { position: self.order.len() as u32, region, innermost_loop, loop_depth, ..self.nodes[block] };
        if let Some(parent) = node.idom {
            let depth = |block: Block| self.nodes[block].depth;
            let near = self.nodes[parent].shortcut;
            let far = self.nodes[near].shortcut;
            node.shortcut = if depth(parent) - depth(near) == depth(near) - depth(far) { far } else { parent };
            (node.depth, node.reachable) = (depth(parent) + 1, true);
        }
        (node.succs, node.size) = (successors(func, block, innermost_loop), node.reachable.into());
        self.nodes[block] = node;
        self.order.push(block);
        for &succ in &node.succs.0[..node.succs.1.into()] {
            self.nodes[succ].preds += 1;
            if node.reachable && !self.contains(succ) {
                self.nodes[succ].idom =
                    Some(self.idom(succ).map_or(block, |other| self.common_dominator(other, block)));
            }
        }
    }

    fn list_preds(&mut self) {
        let mut end = 0;
        for &block in &self.order {
            end += self.nodes[block].preds;
            self.nodes[block].first_pred = end;
        }
        self.preds = vec![self.order[0]; end as usize];
        for &block in self.order.iter().rev() {
            let (succs, count) = self.nodes[block].succs;
            for &succ in &succs[..count.into()] {
                self.nodes[succ].first_pred -= 1;
                self.preds[self.nodes[succ].first_pred as usize] = block;
            }
        }
    }

    fn number_dominator_tree(&mut self) {
        // From the last child back, each subtree first learns how much of its parent's comes after it.
        for &block in self.order.iter().rev() {
            if let Some(parent) = self.nodes[block].idom {
                self.nodes[parent].size += self.nodes[block].size;
                self.nodes[block].first = self.nodes[parent].size - 1;
            }
        }
        self.dominator_order = vec![self.order[0]; self.nodes[self.order[0]].size as usize];
        for &block in &self.order {
            if let Some(parent) = self.nodes[block].idom {
                let first = self.nodes[parent].first + self.nodes[parent].size - self.nodes[block].first;
                self.nodes[block].first = first;
                self.dominator_order[first as usize] = block;
            }
        }
    }

    /// Every block, in text order.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The reachable blocks in a pre-order of the dominator tree that puts each after its forward predecessors.
    pub fn dominator_order(&self) -> &[Block] {
        &self.dominator_order
    }

    /// Whether a block is part of the function, and not a deleted one.
    pub fn contains(&self, block: Block) -> bool {
        self.nodes[block].position != u32::MAX
    }

    /// A block's place in text order, which is also its printed number.
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.nodes[block].position as usize
    }

    /// In text order, unreachable ones included.
    #[inline]
    pub fn preds(&self, block: Block) -> &[Block] {
        let node = &self.nodes[block];
        &self.preds[node.first_pred as usize..][..node.preds as usize]
    }

    /// Empty for a block that leaves the function.
    #[inline]
    pub fn succs(&self, block: Block) -> &[Block] {
        let (succs, count) = &self.nodes[block].succs;
        &succs[..(*count).into()]
    }

    /// The ifs and loops that hold a block, from the innermost out.
    pub fn enclosing(&self, func: &Function, block: Block) -> impl Iterator<Item = Construct> {
        let around = |block: Block| match self.region(block) {
            Region::Body => None,
            Region::Arm(branch, _) => Some(Construct::If(branch)),
            Region::Loop(repeat) => Some(Construct::Loop(repeat)),
        };
        std::iter::successors(around(block), move |&inner| around(func.around(inner).first))
    }

    /// The list that holds a block.
    pub fn region(&self, block: Block) -> Region {
        self.nodes[block].region
    }

    #[inline]
    pub fn innermost_loop(&self, block: Block) -> Option<Loop> {
        self.nodes[block].innermost_loop
    }

    #[inline]
    pub fn loop_depth(&self, block: Block) -> u32 {
        self.nodes[block].loop_depth
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].reachable
    }

    /// Every loop, outer ones before those that they hold.
    pub fn loops<'a>(&'a self, func: &'a Function) -> impl DoubleEndedIterator<Item = Loop> + 'a {
        self.order().iter().filter_map(|&block| self.innermost_loop(block).filter(|&it| func[it].header() == block))
    }

    /// Whether a block lies within a loop, at any depth.
    #[inline]
    pub fn is_inside(&self, func: &Function, block: Block, repeat: Loop) -> bool {
        (self.position(func[repeat].header())..self.position(func[repeat].after())).contains(&self.position(block))
    }

    /// The immediate dominator; `None` for the entry and for unreachable blocks.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block].idom
    }

    /// Whether every path to `b` passes through `a`. That holds for any `a` if `b` is unreachable.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (&self.nodes[a], &self.nodes[b]);
        b.first.wrapping_sub(a.first) < a.size || !b.reachable
    }

    pub fn dominates_others(&self, block: Block) -> bool {
        self.nodes[block].size > 1
    }

    /// The deepest block that dominates two reachable blocks.
    #[inline(always)]
    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        if a == b { a } else { self.climb_until_equal(a, b) }
    }

    fn climb_until_equal(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            if self.position(a) < self.position(b) {
                std::mem::swap(&mut a, &mut b);
            }
            let Node { shortcut, idom, .. } = self.nodes[a];
            a = if self.position(shortcut) >= self.position(b) { shortcut } else { idom.unwrap_or(self.order[0]) };
        }
        a
    }
}

fn successors(func: &Function, block: Block, innermost_loop: Option<Loop>) -> ([Block; 2], u8) {
    let only = match (func[block].jump, func[block].next()) {
        (Some(Jump::Break), _) => innermost_loop.map(|repeat| func[repeat].after()),
        (Some(Jump::Continue), _) => innermost_loop.map(|repeat| func[repeat].header()),
        (Some(Jump::Return | Jump::Halt), _) | (None, Link::Edge(Region::Body)) => None,
        (None, Link::Construct(Construct::If(branch))) => {
            return (Arm::BOTH.map(|arm| func[branch].arm(arm).first), 2);
        }
        (None, Link::Construct(Construct::Loop(repeat)) | Link::Edge(Region::Loop(repeat))) => {
            Some(func[repeat].header())
        }
        (None, Link::Edge(Region::Arm(branch, _))) => Some(func[branch].after()),
    };
    ([only.unwrap_or(block); 2], only.is_some().into())
}
