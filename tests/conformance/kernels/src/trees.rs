//! Runs any launch tree that the host describes, and stamps its work with a logical clock.

use dynpar_device::prelude::*;
use dynpar_device::{Event, Stream};
use dynpar_device::{Pod, Zeroable};

/// A grid, a loop or a worklist's run.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[bytemuck(crate = "dynpar_device::bytemuck")]
#[repr(C)]
pub struct Node {
    pub blocks: u32,
    /// For a loop its indices, and for a worklist its levels.
    pub threads: u32,
    /// A loop or a worklist has at most one step, which launches fire-and-forget.
    pub steps: [u32; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "dynpar_device::bytemuck")]
#[repr(C)]
pub struct Step {
    /// The thread of the grid that takes it.
    pub thread: u32,
    pub action: u32,
    /// 0 for the block's stream, else one of the thread's two named ones.
    pub stream: u32,
    pub node: u32,
}

impl Step {
    pub const FORGET: u32 = 0;
    pub const TAIL: u32 = 1;
    pub const ORDERED: u32 = 2;
    pub const RECORD: u32 = 3;
    pub const WAIT: u32 = 4;
    pub const LOOP: u32 = 5;
    pub const LEVELS: u32 = 6;
}

#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Script {
    pub nodes: Slice<Node>,
    pub steps: Slice<Step>,
    /// For each node its stamps, the complement of the first, and the last. Then the clock.
    pub stamps: SliceMut<u32>,
    pub list: Worklist<u32>,
}

impl Script {
    #[inline(always)]
    fn stamp(self, node: u32) {
        let now = self.stamps.at(self.stamps.len() - 1).fetch_add(1, Ordering::AcqRel) + 1;
        crate::bump(self.stamps, 3 * node);
        self.stamps.at(3 * node + 1).fetch_max(!now, Ordering::Relaxed);
        self.stamps.at(3 * node + 2).fetch_max(now, Ordering::Relaxed);
    }

    #[inline(always)]
    fn grid(self, node: u32) -> Grid {
        Grid::new(self.nodes.get(node).blocks, self.nodes.get(node).threads)
    }

    /// One index of a loop, or one level of a worklist.
    #[inline(always)]
    fn visit(self, scope: Scope, node: u32, index: u32) {
        let Node { threads: len, steps: [start, end], .. } = self.nodes.get(node);
        self.stamp(node);
        if index == len / 2 && start < end {
            let child = self.steps.get(start).node;
            scope.launch::<grid>(self.grid(child), FireAndForget, (self, child));
        }
        self.stamp(node);
    }
}

#[kernel]
pub fn grid(scope: Scope, script: Script, own: u32) {
    script.stamp(own);
    let (mut streams, mut event): ([Option<Stream>; 2], Option<Event>) = ([None, None], None);
    let [start, end] = script.nodes.get(own).steps;
    for step in (start..end).map(|at| script.steps.get(at)).filter(|step| step.thread == thread::index_1d()) {
        let Step { action, stream, node, .. } = step;
        let named = match stream {
            0 => None,
            _ => Some(&*streams[stream as usize % 2].get_or_insert_with(|| scope.stream())),
        };
        let (shape, args) = (script.grid(node), (script, node));
        match (action, named, &event) {
            (Step::FORGET, ..) => scope.launch::<grid>(shape, FireAndForget, args),
            (Step::TAIL, ..) => scope.launch::<grid>(shape, Tail, args),
            (Step::ORDERED, None, _) => scope.launch::<grid>(shape, BlockStream, args),
            (Step::ORDERED, Some(named), _) => scope.launch::<grid>(shape, named, args),
            (Step::RECORD, None, _) => event = Some(scope.record(BlockStream)),
            (Step::RECORD, Some(named), _) => event = Some(scope.record(named)),
            (Step::WAIT, None, Some(event)) => scope.wait_event(BlockStream, event),
            (Step::WAIT, Some(named), Some(event)) => scope.wait_event(named, event),
            (Step::LOOP, ..) => {
                scope.for_each_nested(0..shape.threads.x, move |scope, at| script.visit(scope, node, at));
            }
            (Step::LEVELS, ..) => {
                script.list.push(0);
                script.list.run(scope, move |scope, level, at| {
                    script.visit(scope, node, at);
                    if at + 1 < script.nodes.get(node).threads {
                        level.push(at + 1);
                    }
                });
            }
            _ => {}
        }
    }
    script.stamp(own);
}
