//! Admission under loom. Each test holds an invariant of `README.md`, and is named after it.

use core::mem::offset_of;
use core::ptr::NonNull;

use super::queue::QueueRef;
use super::{Request, gate, submit, submit_ranges, take_for_ranges};
use crate::abi::{Arena, Capacity, Class, Frame, Grid, Header, KernelInfo, Outcome, Settings};
use crate::sys::{self, RawStream, model};

const KERNEL: &KernelInfo = &KernelInfo::new::<()>("model", true, 1, 0);

/// The header of a host launch, with a clean outcome and arena.
pub(crate) fn root(budget: u32) -> Header {
    let capacity = Capacity { launches: 8, range_bytes: 1 << 16, task_bytes: 0, team_bytes: 0 };
    let arena = model::allocate(capacity.bytes() as usize);
    // SAFETY: both lie in the arena. Frames past the budget are never used.
    unsafe {
        arena.write_bytes(0, offset_of!(Arena, frames) + budget as usize * size_of::<Frame>());
        arena.cast::<Capacity>().write(capacity);
    }
    let settings = Settings {
        budget,
        max_depth: 8,
        max_tail_chain: 8,
        max_levels: 8,
        warp_range: 32,
        multiprocessors: 2,
        architecture: 90,
    };
    Header::root(model::zeroed::<Outcome>() as u64, Some(arena as u64), settings)
}

/// Starts the calling block as one of a kernel with a `Scope`. False if its grid parks.
pub(crate) fn enter(header: Header) -> bool {
    // SAFETY: every header here comes from `root`, or from a launch under it.
    unsafe { gate::scoped_grid_runs(&header, KERNEL, false) }
}

fn launch(class: Class) {
    let stream = match class {
        Class::FireAndForget => RawStream::FireAndForget,
        Class::Block | Class::Named => RawStream::Block,
        Class::Ranges | Class::Levels | Class::Tail => RawStream::Tail,
    };
    let request = Request {
        entry: sys::address_of(|_| {}),
        kernel: KERNEL,
        args: NonNull::dangling().as_ptr(),
        stream,
        grid: Grid::new(1, 1),
        arg_words: 0,
        position: 0,
        class,
    };
    // SAFETY: the block has entered, and the request is of a kernel with no arguments.
    unsafe {
        match class {
            Class::Ranges => {
                submit_ranges(&request, take_for_ranges(crate::runtime::context::header()).unwrap())
            }
            _ => submit::<()>(&request).unwrap(),
        }
    }
}

/// The headers of the launches that CUDA has got since the last call, in its order.
fn issued() -> Vec<Header> {
    // SAFETY: every launch's parameter starts with a header.
    let header =
        |(launch, _): (dynpar_cpu::Launch, _)| unsafe { launch.params.as_ptr().cast::<Header>().read() };
    model::launches().into_iter().map(header).collect()
}

/// Runs a grid of one block that makes these launches, all within the budget.
fn children<const N: usize>(parent: Header, classes: [Class; N]) -> [Header; N] {
    model::as_block(0, 1, || {
        assert!(enter(parent));
        classes.into_iter().for_each(launch);
    });
    issued().try_into().ok().unwrap()
}

fn runs(header: Header) -> bool {
    model::as_block(0, 1, || enter(header))
}

/// Starts a grid of one block that makes one launch.
fn spawn_launcher(header: Header) -> loom::thread::JoinHandle<()> {
    model::spawn(0, 1, move || {
        assert!(enter(header));
        launch(Class::FireAndForget);
    })
}

#[test]
fn one_owner_for_each_slot_and_the_rest_are_queued() {
    model::check(|| {
        let root = root(3);
        model::grid(2, move |_| {
            enter(root);
            (0..2).for_each(|_| launch(Class::FireAndForget));
        });
        let mut slots: Vec<_> = issued().iter().map(|child| child.slot).collect();
        slots.sort_unstable();
        assert_eq!(slots, [1, 2]);
        // SAFETY: the grid has ended, and the stack has an entry for each queued launch.
        unsafe {
            let queue = QueueRef::of(&root);
            assert_eq!((*queue.state()).ready_len, 2);
            assert_ne!(*queue.ready(0), *queue.ready(1));
        }
    });
}

#[test]
fn marks_reach_every_ancestor_when_two_grids_queue_at_once() {
    model::check(|| {
        let [child, outer_tail] = children(root(6), [Class::FireAndForget, Class::Tail]);
        let [a, b, inner_tail] = children(child, [Class::FireAndForget, Class::FireAndForget, Class::Tail]);
        for grandchild in [a, b].map(spawn_launcher) {
            grandchild.join().unwrap();
        }
        assert!(issued().is_empty());
        assert!(!runs(inner_tail) && !runs(outer_tail));
    });
}

#[test]
fn marks_reach_past_a_grid_whose_only_tail_launch_queues() {
    model::check(|| {
        let [child, outer_tail] = children(root(4), [Class::FireAndForget, Class::Tail]);
        let [inner_tail] = children(child, [Class::Tail]);
        model::grid(2, move |block| {
            if enter(inner_tail) && block == 1 {
                launch(Class::FireAndForget);
            }
        });
        assert!(!runs(outer_tail));
    });
}

#[test]
fn one_verdict_for_a_tail_launch_that_marks_its_own_parent() {
    model::check(|| {
        let [first, second] = children(root(3), [Class::Tail, Class::Tail]);
        let ran = model::grid(2, move |_| enter(first).then(|| launch(Class::FireAndForget)).is_some());
        assert_eq!(ran, [true; 2]);
        assert!(!runs(second));
    });
}

#[test]
fn one_verdict_in_an_ordered_stream_while_a_sibling_queues() {
    model::check(|| {
        let [sibling, ordered] = children(root(3), [Class::FireAndForget, Class::Block]);
        let sibling = spawn_launcher(sibling);
        let ran = model::grid(2, move |_| enter(ordered));
        sibling.join().unwrap();
        assert_eq!(ran[0], ran[1]);
    });
}

#[test]
fn own_work_first_though_a_tail_launch_races_with_it() {
    for own in [Class::Ranges, Class::Levels] {
        model::check(move || {
            let root = root(4);
            model::grid(2, move |block| {
                enter(root);
                launch([own, Class::Tail][block as usize]);
            });
            let first = issued()[0];
            let is_users = first.tail_chain == 1;
            assert!(!is_users || !runs(first), "a tail launch ran before its parent's loops or worklist");
        });
    }
}
