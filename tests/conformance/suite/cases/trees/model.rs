//! Launch trees, and the promises about their order.

use conformance_kernels::trees::{Node, Script, Step, grid};
use dynpar::{Grid, Report};

use crate::harness::Rig;

/// A grid, and what its threads do. A thread's number wraps to the size of the grid.
#[derive(Clone, Debug)]
pub struct Tree {
    pub blocks: u32,
    pub threads: u32,
    pub steps: Vec<(u32, Action)>,
}

/// Stream 0 is the block's own. 1 and 2 are the thread's named ones.
#[derive(Clone, Debug)]
pub enum Action {
    Forget(Tree),
    Tail(Tree),
    Ordered(u32, Tree),
    /// Replaces the thread's one event.
    Record(u32),
    Wait(u32),
    /// A loop of this length, one index of which may launch.
    Loop(u32, Option<Tree>),
    /// The same for a worklist's levels. There is one list, so all but a tree's first are loops.
    Levels(u32, Option<Tree>),
}

/// A tree as the kernel reads it.
#[derive(Default)]
struct Tables {
    nodes: Vec<Node>,
    steps: Vec<Step>,
    has_levels: bool,
}

impl Tables {
    fn add(&mut self, tree: &Tree) -> u32 {
        let own = self.nodes.len();
        self.nodes.push(Node::default());
        let steps = tree.steps.iter().map(|(thread, action)| {
            let (action, stream, node) = match *action {
                Action::Forget(ref child) => (Step::FORGET, 0, self.add(child)),
                Action::Tail(ref child) => (Step::TAIL, 0, self.add(child)),
                Action::Ordered(stream, ref child) => (Step::ORDERED, stream, self.add(child)),
                Action::Record(stream) => (Step::RECORD, stream, 0),
                Action::Wait(stream) => (Step::WAIT, stream, 0),
                Action::Levels(len, ref child) if !self.has_levels => {
                    self.has_levels = true;
                    (Step::LEVELS, 0, self.add_loop(len, child))
                }
                Action::Loop(len, ref child) | Action::Levels(len, ref child) => {
                    (Step::LOOP, 0, self.add_loop(len, child))
                }
            };
            Step { thread: thread % (tree.blocks * tree.threads), action, stream, node }
        });
        let steps: Vec<_> = steps.collect();
        let start = self.steps.len() as u32;
        self.steps.extend(steps);
        self.nodes[own] =
            Node { blocks: tree.blocks, threads: tree.threads, steps: [start, self.steps.len() as u32] };
        own as u32
    }

    fn add_loop(&mut self, len: u32, child: &Option<Tree>) -> u32 {
        let steps = child.iter().map(|child| (0, Action::Forget(child.clone()))).collect();
        self.add(&Tree { blocks: 1, threads: len, steps })
    }
}

/// The first and last stamps of some work.
#[derive(Clone, Copy, Debug)]
struct Span {
    first: u32,
    last: u32,
}

/// What a thread's next launch into each ordered stream, and a wait for its event, must follow.
#[derive(Clone, Copy, Default)]
struct Promised {
    streams: [u32; 3],
    event: u32,
    tail: u32,
}

fn require(holds: bool, node: u32, promise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("node {node} {promise}")) }
}

/// Checks a node and its descendants, and gives the span of them all.
fn check(tables: &Tables, stamps: &[u32], own: u32) -> Result<Span, String> {
    let Node { blocks, threads, steps: [start, end] } = tables.nodes[own as usize];
    let [count, not_first, last] = stamps.as_chunks::<3>().0[own as usize];
    require(
        count == 2 * blocks * threads,
        own,
        &format!("stamped {count} times, not {}", 2 * blocks * threads),
    )?;
    let mut whole = Span { first: !not_first, last };

    let mut promised = vec![Promised::default(); (blocks * threads) as usize];
    let mut block_streams = vec![Vec::new(); blocks as usize];
    let (mut levels, mut tails) = (Vec::new(), Vec::new());
    for &Step { thread, action, stream, node } in &tables.steps[start as usize..end as usize] {
        let Promised { streams, event, tail } = &mut promised[thread as usize];
        let behind = &mut streams[stream as usize];
        match action {
            Step::RECORD => *event = *behind,
            Step::WAIT => *behind = (*behind).max(*event),
            _ => {
                let span = check(tables, stamps, node)?;
                require(span.first > whole.first, node, "began before its parent")?;
                match action {
                    Step::ORDERED => {
                        require(span.first > *behind, node, "overtook its stream or an event")?;
                        *behind = span.last;
                        block_streams[(thread / threads) as usize]
                            .extend((stream == 0).then_some((node, span)));
                        whole.last = whole.last.max(span.last);
                    }
                    Step::TAIL => {
                        require(span.first > *tail, node, "overtook an earlier tail launch")?;
                        *tail = span.last;
                        tails.push((node, span));
                    }
                    Step::LEVELS => levels.push((node, span)),
                    _ => whole.last = whole.last.max(span.last),
                }
            }
        }
    }
    for mut stream in block_streams {
        one_after_another(0, &mut stream, "overlapped another launch in its block's stream")?;
    }
    whole.last =
        one_after_another(whole.last, &mut levels, "began its levels before its parent's work was done")?;
    whole.last =
        one_after_another(whole.last, &mut tails, "is a tail launch that overlapped its parent's work")?;
    Ok(whole)
}

/// Checks that no two overlap and all follow `end`, and gives the last stamp.
fn one_after_another(mut end: u32, spans: &mut [(u32, Span)], promise: &str) -> Result<u32, String> {
    spans.sort_by_key(|(_, span)| span.first);
    for &(node, span) in &*spans {
        require(span.first > end, node, promise)?;
        end = span.last;
    }
    Ok(end)
}

/// Runs the tree, and checks that each part ran exactly once and in order. Nodes are numbered in
/// preorder.
pub fn run_and_check(rig: &Rig, tree: &Tree) -> Result<Report, String> {
    let mut tables = Tables::default();
    tables.add(tree);
    let run = || -> dynpar::Result<_> {
        let (nodes, steps, list) = (rig.upload(&tables.nodes)?, rig.upload(&tables.steps)?, rig.worklist(1)?);
        let mut stamps = rig.zeros(3 * nodes.len() + 1)?;
        let script = Script {
            nodes: nodes.as_slice(),
            steps: steps.as_slice(),
            stamps: stamps.as_slice_mut(),
            list: list.view(),
        };
        Ok((rig.run::<grid>(Grid::new(tree.blocks, tree.threads), (script, 0))?, stamps.to_vec()?))
    };
    let (report, stamps) = run().map_err(|error| error.to_string())?;
    check(&tables, &stamps, 0).map(|_| report)
}
