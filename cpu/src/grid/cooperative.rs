//! A grid whose blocks are all resident, and take turns on one worker.

use std::sync::Arc;

use super::refusal;
use crate::block::{Block, Membership, Stop};
use crate::choices::Choices;
use crate::launch::GridRecord;
use crate::machine::Conditions;
use crate::{Cause, Fault, MAX_COOPERATIVE_THREADS};

pub(crate) fn run_cooperative(
    launch: GridRecord,
    run: &Conditions,
    mut choices: Choices,
) -> Result<(), Fault> {
    launch.check().map_err(|cause| refusal(&launch, cause))?;
    let threads = launch.block_count().saturating_mul(launch.thread_count());
    if threads > u64::from(MAX_COOPERATIVE_THREADS) {
        return Err(refusal(&launch, Cause::CooperativeTooLarge { threads }));
    }
    let launch = Arc::new(launch);
    let begin = |index| {
        let mut block = Block::new(run, None);
        block.begin(&launch, index, Membership::Cooperative, choices.fork());
        block
    };
    let mut running: Vec<_> = (0..launch.block_count()).map(begin).collect();
    let (mut paused, mut arrived) = (Vec::new(), Vec::new());
    while !running.is_empty() {
        let mut block = running.swap_remove(choices.index(running.len()));
        match block.run()? {
            Stop::Done => {}
            Stop::Preempted => running.push(block),
            Stop::Paused => paused.push(block),
            Stop::GridBarrier => arrived.push(block),
        }
        if running.is_empty() {
            running.append(if paused.is_empty() { &mut arrived } else { &mut paused });
        }
    }
    Ok(())
}
