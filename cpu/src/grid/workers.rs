//! Spreading a tree's blocks over a leader and its helpers.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use super::tree::Claim;
use super::{Tree, interleaved, refusal};
use crate::block::{Block, Membership, Stop};
use crate::choices::Choices;
use crate::launch::GridRecord;
use crate::machine::Conditions;
use crate::{Fault, Machine, leaders};

/// What the workers of one host launch share.
pub(crate) struct SharedTree {
    pub run: Conditions,
    state: Mutex<State>,
    /// Wakes the leader, for blocks to run or for the end.
    news: Condvar,
    fault: OnceLock<Fault>,
}

struct State {
    tree: Tree,
    /// The helpers that were asked for and have not left, whether or not they have come.
    helpers: usize,
    /// The workers that hold a claim.
    busy: usize,
    leader_waits: bool,
}

impl SharedTree {
    pub fn with_tree<R>(&self, change: impl FnOnce(&mut Tree) -> R) -> R {
        change(&mut self.lock().tree)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs `root` and its descendants. Call it on a leader.
pub(crate) fn run_tree(root: GridRecord, run: &Conditions, mut choices: Choices) -> Result<(), Fault> {
    root.check().map_err(|cause| refusal(&root, cause))?;
    crate::check::begin_tree();
    let tree = Tree::new(root, run.pool.share(), choices.fork());
    let shared = Arc::new(SharedTree {
        run: run.clone(),
        state: Mutex::new(State { tree, helpers: 0, busy: 0, leader_waits: false }),
        news: Condvar::new(),
        fault: OnceLock::new(),
    });
    if choices.is_shuffled() {
        return interleaved::run(&shared, choices);
    }
    work(&shared, true);
    // A helper that has yet to come keeps the tree, but must not keep its slots.
    shared.with_tree(Tree::free_slots);
    shared.fault.get().cloned().map_or(Ok(()), Err)
}

/// Runs blocks until none is runnable, and the leader until none is running either. A worker that makes blocks
/// runnable takes them itself, and calls another only if some are left over. So a chain of small grids wakes no other
/// thread.
fn work(shared: &Arc<SharedTree>, is_leader: bool) {
    let (mut block, workers) = (Block::new(&shared.run, Some(shared.clone())), Machine::workers());
    let mut state = shared.lock();
    loop {
        let Some(claim) = shared.fault.get().is_none().then(|| state.tree.claim(workers)).flatten() else {
            if is_leader && state.busy > 0 {
                state.leader_waits = true;
                state = shared.news.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            state.helpers -= usize::from(!is_leader);
            if state.busy == 0 && state.leader_waits {
                shared.news.notify_one();
            }
            return;
        };
        state.busy += 1;
        let wakes_leader = state.tree.has_work() && std::mem::take(&mut state.leader_waits);
        let wants_help = state.tree.has_work() && !wakes_leader && state.helpers + 1 < workers;
        state.helpers += usize::from(wants_help);
        drop(state);

        if wakes_leader {
            shared.news.notify_one();
        } else if wants_help {
            let shared = shared.clone();
            leaders::ask_for_help(move || work(&shared, false));
        }
        if let Err(fault) = run_claim(shared, &mut block, &claim) {
            shared.fault.get_or_init(|| fault);
        }
        state = shared.lock();
        state.busy -= 1;
        state.tree.finish(&claim);
    }
}

fn run_claim(shared: &SharedTree, block: &mut Block, claim: &Claim) -> Result<(), Fault> {
    for turn in claim.turns.clone() {
        block.begin(
            &claim.launch,
            claim.permutation.at(turn),
            Membership::Tree(claim.grid),
            Choices::default(),
        );
        while block.run()? != Stop::Done {
            // The block that this one polls may be the one that faulted.
            if shared.fault.get().is_some() {
                return Ok(());
            }
            std::thread::yield_now();
        }
    }
    Ok(())
}
