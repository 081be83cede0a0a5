//! Indices, barriers, warp collectives, shared memory and panics.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use super::*;

fn me() -> u32 {
    thread::thread_idx()[0]
}

#[test]
fn every_thread_of_a_3d_grid_runs_once() {
    for machine in machines() {
        let seen = &Mutex::new(Vec::new());
        let launch =
            grid(1, 1, move || seen.lock().unwrap().push((thread::block_idx(), thread::thread_idx())));
        run(&machine, Launch { blocks: [3, 2, 2], threads: [5, 3, 3], ..launch }).unwrap();
        let seen = seen.lock().unwrap();
        let distinct = BTreeSet::from_iter(seen.iter().copied());
        assert_eq!((seen.len(), distinct.len()), (540, 540));
        assert_eq!(distinct.last(), Some(&([2, 1, 1], [4, 2, 2])));
    }
}

#[test]
fn a_barrier_counts_votes_and_skips_returned_threads() {
    for machine in machines() {
        let body = || {
            let cells = thread::static_shared(TypeId::of::<u8>(), 400).cast::<u32>();
            if me() < 100 {
                // SAFETY: the array has 100 cells, and the barrier parts the writes from the reads.
                unsafe {
                    cells.add(me() as usize).write(me());
                    assert_eq!(thread::barrier(me() < 7, 1), 7);
                    assert_eq!(cells.add(99 - me() as usize).read(), 99 - me());
                }
            }
        };
        assert_eq!(run(&machine, grid(3, 1024, body)), Ok(()));
    }
}

#[test]
fn collectives_work_in_a_partial_warp() {
    for machine in machines() {
        let body = || {
            let lane = thread::lane();
            if lane == 3 {
                return;
            }
            let live = if me() < 32 { !8 } else { 0xf7 };
            assert_eq!(thread::ballot(!0, true), live);
            let next = (lane + 1) % 32;
            assert_eq!(thread::shuffle(!0, lane + 10, lane + 1), (next + 10) * (live >> next & 1));
            if lane < 2 {
                thread::sync_warp(3);
            }
            assert_eq!(thread::ballot(!0, lane < 2), 3);
        };
        assert_eq!(run(&machine, grid(2, 40, body)), Ok(()));
    }
}

#[test]
fn active_lanes_agree_and_a_seed_sometimes_splits_them() {
    let masks = |machine: &Machine| {
        let masks = &Mutex::new(BTreeSet::new());
        let body = move || {
            let mask = thread::active_mask(me() as usize % 2);
            assert_eq!(thread::ballot(mask, true), mask);
            masks.lock().unwrap().insert(mask);
        };
        run(machine, grid(8, 64, body)).unwrap();
        masks.lock().unwrap().clone()
    };
    assert_eq!(masks(&Machine::new()), [0x5555_5555, 0xaaaa_aaaa].into());
    assert!(masks(&seeded(1)).len() > 2);
}

#[test]
fn what_would_hang_a_gpu_is_a_fault() {
    for machine in machines() {
        let two_barriers = run(&machine, grid(4, 64, || _ = thread::barrier(true, me() as usize / 40)));
        assert!(matches!(two_barriers, Err(Cause::DivergentBarrier { .. })));
        let mixed = || if me() == 0 { thread::sync_warp(3) } else { _ = thread::barrier(true, 0) };
        assert_eq!(run(&machine, grid(1, 2, mixed)), Err(Cause::Deadlock { thread: 0, mask: 3 }));
        assert_eq!(
            run(&machine, grid(1, 1, || thread::sync_warp(2))),
            Err(Cause::NotInMask { thread: 0, mask: 2 })
        );
        assert_eq!(run(&machine, grid(1, 1, thread::grid_sync)), Err(Cause::NotCooperative));
        assert!(matches!(run(&machine, grid(1, 1025, || {})), Err(Cause::Configuration { .. })));
    }
}

#[test]
fn shared_memory_is_fresh_for_each_block() {
    let body = || {
        let (scratch, (dynamic, bytes)) = (thread::block_scratch(), thread::dynamic_shared());
        // SAFETY: both are in bounds, and the block has one thread.
        let firsts = unsafe { (scratch.add(127).replace(1), dynamic.add(19).replace(0)) };
        assert_eq!((firsts, bytes), ((0, 0xa5), 20));
        assert!([scratch, dynamic, &mut 0].iter().all(|&address| thread::is_local_or_shared(address)));
        assert!(!thread::is_local_or_shared(&*Box::new(0)));
    };
    assert_eq!(run(&Machine::new(), Launch { shared_bytes: 20, ..grid(50, 1, body) }), Ok(()));
}

#[test]
fn a_polling_thread_lets_the_writer_run() {
    for machine in machines() {
        let turn = &AtomicU32::new(69);
        let body = move || {
            while turn.load(SeqCst) != me() {
                thread::pause();
            }
            turn.fetch_sub(1, SeqCst);
        };
        run(&machine, grid(1, 70, body)).unwrap();
        assert_eq!(turn.load(SeqCst), u32::MAX);
    }
}

#[test]
fn a_cooperative_grid_meets_at_its_barrier() {
    for machine in machines() {
        let count = &AtomicU32::new(0);
        let body = move || {
            for round in 1..4 {
                count.fetch_add(1, SeqCst);
                thread::grid_sync();
                assert_eq!(count.load(SeqCst), round * 200);
                thread::grid_sync();
            }
        };
        // SAFETY: the closures borrow only what outlives the run.
        let run = |launch| unsafe { machine.run_cooperative(&launch) }.map_err(|fault| fault.cause);
        assert_eq!(run(grid(5, 40, body)), Ok(()));
        assert_eq!(run(grid(9, 1024, body)), Err(Cause::CooperativeTooLarge { threads: 9216 }));
        assert_eq!(run(grid(1, 1, || child(Stream::Tail, || {}))), Err(Cause::CooperativeParent));
    }
}

#[test]
fn a_panic_is_caught_with_its_place() {
    let body = || {
        let (caught, line) = (thread::catch_panic(|| assert!(me() != 1, "thread {}", me())), line!());
        let expected = thread::Panicked { file: file!().into(), line, message: "thread 1".into() };
        assert_eq!(caught, (me() == 1).then_some(expected));
    };
    assert_eq!(run(&Machine::new(), grid(1, 3, body)), Ok(()));
    let uncaught = run(&Machine::new(), grid(1, 3, || assert!(me() != 2, "oops"))).unwrap_err().to_string();
    assert!(uncaught.starts_with("thread 2 panicked at") && uncaught.ends_with("oops"), "{uncaught}");
}

#[test]
#[should_panic = "only inside a kernel"]
fn the_host_has_no_thread_index() {
    assert!(!thread::in_kernel());
    thread::thread_idx();
}
