//! A seeded run of a tree: a few blocks are resident, and take turns on one worker.

use std::sync::Arc;

use super::SharedTree;
use super::tree::Claim;
use crate::Fault;
use crate::block::{Block, Membership, Stop};
use crate::choices::Choices;

/// How many blocks may be resident; each tree draws one. CUDA promises no more than 1.
const RESIDENT_BLOCKS: [usize; 6] = [1, 2, 3, 4, 4, 8];

/// No third block starts beside this many threads. Each may need a stack, and a worker keeps only 1024.
const RESIDENT_THREADS: u64 = 1024;

pub(super) fn run(shared: &Arc<SharedTree>, mut choices: Choices) -> Result<(), Fault> {
    let capacity = RESIDENT_BLOCKS[choices.index(RESIDENT_BLOCKS.len())];
    let (mut resident, mut spare) = (Vec::<(Block, Claim)>::new(), Vec::new());
    loop {
        let threads: u64 = resident.iter().map(|(_, claim)| claim.launch.thread_count()).sum();
        let has_room = resident.len() < capacity && (threads < RESIDENT_THREADS || resident.len() == 1);
        // Starting a block is one more choice beside resuming each of those that have started.
        let at = choices.index(resident.len() + usize::from(has_room));
        if at == resident.len() {
            let Some(claim) = shared.with_tree(|tree| tree.claim(1)) else {
                if resident.is_empty() {
                    return Ok(());
                }
                continue;
            };
            if claim.turns.is_empty() {
                shared.with_tree(|tree| tree.finish(&claim));
                continue;
            }
            let mut block = spare.pop().unwrap_or_else(|| Block::new(&shared.run, Some(shared.clone())));
            let index = claim.permutation.at(claim.turns.start);
            block.begin(&claim.launch, index, Membership::Tree(claim.grid), choices.fork());
            resident.push((block, claim));
        }
        if resident[at].0.run()? == Stop::Done {
            let (block, claim) = resident.swap_remove(at);
            shared.with_tree(|tree| tree.finish(&claim));
            spare.push(block);
        }
    }
}
