//! The order of child grids, and the pool.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use dynpar_cpu::Stream::{Block, FireAndForget, Named, Tail};

use super::*;

#[derive(Default)]
struct Log(Mutex<String>);

impl Log {
    fn note(&self, letter: char) {
        self.0.lock().unwrap().push(letter);
    }

    fn child(&self, stream: Stream, letter: char) {
        child(stream, move || self.note(letter));
    }
}

fn order_on(machine: &Machine, root: fn(&Log)) -> String {
    let log = &Log::default();
    run(machine, grid(1, 1, move || root(log))).unwrap();
    log.0.lock().unwrap().clone()
}

/// Every order that some machine gives.
fn orders(root: fn(&Log)) -> Vec<String> {
    machines().map(|machine| order_on(&machine, root)).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn tails_follow_all_descendants_and_each_other() {
    let root = |log: &Log| {
        child(Tail, move || {
            log.child(Tail, 'e');
            log.child(FireAndForget, 'd');
        });
        log.child(Tail, 'f');
        child(FireAndForget, move || {
            log.child(Tail, 'c');
            log.child(Block, 'b');
        });
        log.note('a');
    };
    assert_eq!(orders(root).pop().unwrap().len(), 6);
    assert!(orders(root).iter().all(|order| order.ends_with("def") && order.replace('a', "") == "bcdef"));
}

#[test]
fn an_ordered_stream_waits_for_descendants_and_nothing_else() {
    let root = |log: &Log| {
        child(Block, move || log.child(Tail, 'a'));
        log.child(Block, 'b');
        log.child(FireAndForget, 'x');
    };
    assert_eq!(orders(root), ["abx", "axb", "xab"]);
}

#[test]
fn an_event_orders_two_streams() {
    let root = |log: &Log| {
        let (first, second, event) =
            (thread::create_stream(), thread::create_stream(), thread::create_event());
        log.child(Named(first), 'a');
        thread::record_event(event, Named(first));
        log.child(Named(first), 'x');
        thread::wait_event(Named(second), event);
        thread::destroy_event(event);
        log.child(Named(second), 'b');
        thread::destroy_stream(second);
    };
    assert_eq!(orders(root), ["abx", "axb"]);
}

#[test]
fn misused_handles_are_faults() {
    let machine = Machine::new();
    let escapes = || {
        let stream = thread::create_stream();
        child(Tail, move || child(Named(stream), || {}));
    };
    assert_eq!(run(&machine, grid(1, 1, escapes)), Err(Cause::UnknownHandle));
    let on_tail = || thread::record_event(thread::create_event(), Tail);
    assert_eq!(run(&machine, grid(1, 1, on_tail)), Err(Cause::EventOnUnorderedStream));
}

#[test]
fn a_seed_repeats_its_order() {
    let root = |log: &Log| ('a'..='z').for_each(|letter| log.child(FireAndForget, letter));
    assert_eq!(order_on(&seeded(5), root), order_on(&seeded(5), root));
    assert_ne!(order_on(&seeded(5), root), order_on(&seeded(6), root));
}

#[test]
fn an_empty_grid_runs_nothing_and_holds_nothing_up() {
    let root = |log: &Log| {
        // SAFETY: it never runs.
        unsafe { thread::launch(grid(0, 1, move || log.note('x')), Block) };
        log.child(Block, 'a');
    };
    assert_eq!(orders(root), ["a"]);
}

#[test]
fn a_finished_child_keeps_its_slot() {
    for mut machine in machines() {
        machine.set_pending_limit(100);
        let fan_out = |blocks| run(&machine, grid(blocks, 1, || child(FireAndForget, || {})));
        assert_eq!(fan_out(101), Err(Cause::PoolOverflow { child: "test", limit: 100 }));
        assert_eq!(fan_out(100), Ok(()));
    }
}

fn recurse(count: &AtomicU32, stream: Stream, batch: u32, links: u32) {
    count.fetch_add(1, SeqCst);
    for _ in 0..batch {
        child(FireAndForget, move || _ = count.fetch_add(1, SeqCst));
    }
    if links > 1 {
        child(stream, move || recurse(count, stream, batch, links - 1));
    }
}

#[test]
fn deep_long_and_wide_trees_fit_the_default_pool() {
    for (stream, batch, links) in [(FireAndForget, 0, 2000), (Tail, 0, 200_000), (Tail, 999, 1000)] {
        let count = &AtomicU32::new(0);
        run(&Machine::new(), grid(1, 1, move || recurse(count, stream, batch, links))).unwrap();
        assert_eq!(count.load(SeqCst), (batch + 1) * links);
    }
}
