//! Spreading a tree's blocks over the thread pool.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::tree::Claim;
use super::{Pool, Tree, refusal};
use crate::block::{Block, Family, Stop};
use crate::order::Order;
use crate::{Fault, Launch};

/// What the workers of one host launch share.
pub(crate) struct Shared {
    state: Mutex<State>,
    fault: OnceLock<Fault>,
    max_workers: usize,
}

struct State {
    tree: Tree,
    workers: usize,
}

impl Shared {
    pub fn with_tree<R>(&self, change: impl FnOnce(&mut Tree) -> R) -> R {
        change(&mut self.lock().tree)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs `root` and its descendants. Call it on the thread pool.
pub(crate) fn run_tree(root: &Launch, pool: &Pool, order: Order) -> Result<(), Fault> {
    root.check().map_err(|cause| refusal(root, cause))?;
    let shared = Arc::new(Shared {
        max_workers: if order.is_shuffled() { 1 } else { rayon::current_num_threads() },
        state: Mutex::new(State { tree: Tree::new(root.clone(), pool.share(), order), workers: 1 }),
        fault: OnceLock::new(),
    });
    rayon::scope(|scope| work(&shared, scope));
    shared.fault.get().cloned().map_or(Ok(()), Err)
}

/// Runs blocks until none is runnable. Whoever makes more runnable is still here to take them, and
/// calls for help if there is a surplus; so a chain of small grids wakes no other thread.
fn work<'scope>(shared: &'scope Arc<Shared>, scope: &rayon::Scope<'scope>) {
    let mut block = Block::new(Some(shared.clone()));
    let mut finished: Option<Claim> = None;
    while shared.fault.get().is_none() {
        let mut state = shared.lock();
        if let Some(claim) = &finished {
            state.tree.finish(claim);
        }
        let Some(claim) = state.tree.claim(shared.max_workers) else {
            state.workers -= 1;
            return;
        };
        let order = state.tree.order.fork();
        let wants_help = state.tree.has_work() && state.workers < shared.max_workers;
        state.workers += usize::from(wants_help);
        drop(state);

        if wants_help {
            scope.spawn(|scope| work(shared, scope));
        }
        if let Err(fault) = run_claim(shared, &mut block, &claim, order) {
            shared.fault.get_or_init(|| fault);
        }
        finished = Some(claim);
    }
}

fn run_claim(shared: &Shared, block: &mut Block, claim: &Claim, mut order: Order) -> Result<(), Fault> {
    for turn in claim.turns.clone() {
        block.begin(&claim.launch, claim.permutation.at(turn), Family::Tree(claim.grid), order.fork());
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
