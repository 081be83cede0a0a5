//! Sharing out a context's pool of pending launches. A GPU hangs if the pool overflows.
//!
//! The pool is cut into tokens, and a launch with a budget of `n` holds `n` of them. A token passes
//! only to a launch that is ordered behind its last holder. So launches that can run at once hold
//! different tokens, and their budgets add up to no more than there are.

use dynpar_device::abi::MIN_BUDGET;

use crate::Result;

/// Slots that no budget covers, for what the driver keeps to itself.
const HEADROOM: u32 = 64;

/// One batch of launches may still hold its slots while the next takes its own.
const SLOTS_PER_TOKEN: u32 = 2;

/// The smallest pending limit under which a kernel can launch.
pub(crate) const MIN_PENDING_LIMIT: u32 = HEADROOM + SLOTS_PER_TOKEN * MIN_BUDGET;

pub(super) fn tokens_in(pending_limit: u32) -> u32 {
    pending_limit.saturating_sub(HEADROOM) / SLOTS_PER_TOKEN
}

/// A host launch.
pub(super) trait Holder: Clone {
    fn is_over(&self) -> bool;

    /// Whether it is sure to start after `earlier` has ended.
    fn is_behind(&self, earlier: &Self) -> bool;

    /// Makes it so.
    fn follow(&self, earlier: &Self) -> Result<()>;
}

pub(super) struct Ledger<H> {
    total: u32,
    /// Tokens by their last holder, oldest first. The rest are free.
    grants: Vec<(H, u32)>,
}

impl<H: Holder> Ledger<H> {
    pub fn new(pending_limit: u32) -> Self {
        Self { total: tokens_in(pending_limit), grants: Vec::new() }
    }

    pub fn held_by(holder: H, total: u32) -> Self {
        Self { total, grants: vec![(holder, total)] }
    }

    /// Those that must be over before it can shrink to `total`.
    pub fn holders_in_the_way(&self, total: u32) -> impl Iterator<Item = &H> {
        let mut held = 0;
        self.grants.iter().rev().filter(|(holder, _)| !holder.is_over()).filter_map(
            move |(holder, tokens)| {
                held += tokens;
                (held > total).then_some(holder)
            },
        )
    }

    /// The holders that are not over must have no more than `total` between them.
    pub fn resize(&mut self, total: u32) {
        self.total = total;
    }

    pub fn total(&self) -> u32 {
        self.total
    }

    /// Gives `launch` the budget that it wants, or all there is, and returns how much that was.
    ///
    /// When others hold the tokens, it waits its turn on the device instead of making do with
    /// fewer: a launch then behaves the same whatever else is running.
    pub fn grant(&mut self, launch: &H, wanted: u32) -> Result<u32> {
        let budget = wanted.min(self.total);
        self.grants.retain(|(holder, _)| !holder.is_over());
        let free = self.total - self.grants.iter().map(|(_, tokens)| tokens).sum::<u32>();

        let mut taken = 0;
        for (holder, tokens) in &mut self.grants {
            if launch.is_behind(holder) {
                taken += withdraw(tokens, budget - taken);
            }
        }
        taken += free.min(budget - taken);
        let ordered = self.grants.iter_mut().try_for_each(|(holder, tokens)| {
            if taken < budget && *tokens > 0 {
                launch.follow(holder)?;
                taken += withdraw(tokens, budget - taken);
            }
            Ok(())
        });
        // Also after an error: what was withdrawn is not free until its earlier holders are over.
        self.grants.push((launch.clone(), taken));
        self.grants.retain(|&(_, tokens)| tokens > 0);
        ordered.map(|()| budget)
    }
}

fn withdraw(tokens: &mut u32, wanted: u32) -> u32 {
    let taken = wanted.min(*tokens);
    *tokens -= taken;
    taken
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Error;

    /// Launches are bits. Each is ordered behind a set of the earlier ones.
    #[derive(Default)]
    struct Model {
        behind: Vec<u32>,
        budgets: Vec<u32>,
        last_on_stream: [Option<usize>; 4],
        over: u32,
        refuses_to_order: bool,
    }

    #[derive(Clone)]
    struct Launch<'a>(&'a RefCell<Model>, usize);

    impl Holder for Launch<'_> {
        fn is_over(&self) -> bool {
            self.0.borrow().over >> self.1 & 1 != 0
        }

        fn is_behind(&self, earlier: &Self) -> bool {
            self.0.borrow().behind[self.1] >> earlier.1 & 1 != 0
        }

        fn follow(&self, earlier: &Self) -> Result<()> {
            let model = &mut *self.0.borrow_mut();
            if model.refuses_to_order {
                return Err(Error::StaleView { kernel: String::new() });
            }
            model.behind[self.1] |= model.closure(earlier.1);
            Ok(())
        }
    }

    impl Model {
        fn closure(&self, launch: usize) -> u32 {
            self.behind[launch] | 1 << launch
        }

        /// The largest sum of budgets over launches of which none is behind another.
        fn worst_case(&self) -> u32 {
            let count = self.budgets.len();
            let members = |set: u32| (0..count).filter(move |launch| set >> launch & 1 != 0);
            (0..1 << count)
                .filter(|&set| members(set).all(|launch| self.behind[launch] & set == 0))
                .map(|set| members(set).map(|launch| self.budgets[launch]).sum())
                .max()
                .unwrap()
        }
    }

    fn launch<'a>(
        model: &'a RefCell<Model>,
        ledger: &mut Ledger<Launch<'a>>,
        stream: usize,
        wanted: u32,
    ) -> u32 {
        let index = {
            let model = &mut *model.borrow_mut();
            let index = model.behind.len();
            let before = model.last_on_stream[stream].replace(index);
            model.behind.push(model.over | before.map_or(0, |before| model.closure(before)));
            index
        };
        let budget = ledger.grant(&Launch(model, index), wanted).unwrap_or(0);
        model.borrow_mut().budgets.push(budget);
        budget
    }

    #[test]
    fn one_stream_shares_one_budget_and_leaves_the_rest() {
        let (model, mut ledger) = (&RefCell::default(), Ledger::new(2048));
        for _ in 0..5 {
            assert_eq!(launch(model, &mut ledger, 0, 960), 960);
        }
        assert_eq!(launch(model, &mut ledger, 1, 32), 32);
        assert_eq!(model.borrow().behind[5], 0);
        assert_eq!(launch(model, &mut ledger, 2, 960), 960);
        assert_eq!(model.borrow().behind[6], 0b11111);
    }

    #[test]
    fn a_small_launch_does_not_free_the_large_one_before_it() {
        let (model, mut ledger) = (&RefCell::default(), Ledger::new(2048));
        for (stream, wanted) in [(0, 960), (0, 2), (1, 500)] {
            launch(model, &mut ledger, stream, wanted);
        }
        assert_eq!(model.borrow().behind[2], 0b01);
    }

    #[test]
    fn a_finished_launch_holds_nothing_back() {
        let (model, mut ledger) = (&RefCell::default(), Ledger::new(2048));
        launch(model, &mut ledger, 0, 1024);
        *model.borrow_mut() = Model { over: 1, refuses_to_order: true, ..model.take() };
        assert_eq!(launch(model, &mut ledger, 1, 1024), 992);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn launches_that_can_overlap_never_pass_the_limit(
            limit in MIN_PENDING_LIMIT..5000,
            steps in prop::collection::vec((0..4_usize, 2..=1024_u32, 0..40_usize, prop::bool::weighted(0.1)), 1..11),
        ) {
            let (model, mut ledger) = (&RefCell::<Model>::default(), Ledger::new(limit));
            for (index, (stream, wanted, finished, refuses)) in steps.into_iter().enumerate() {
                model.borrow_mut().refuses_to_order = refuses;
                let budget = launch(model, &mut ledger, stream, wanted);
                prop_assert!(refuses || budget == wanted.min((limit - 64) / 2));
                if finished <= index {
                    let model = &mut *model.borrow_mut();
                    model.over |= model.closure(finished);
                }
            }
            prop_assert!(2 * model.borrow().worst_case() + 64 <= limit);
        }
    }
}
