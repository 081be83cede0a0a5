//! Threads, warps, blocks and shared memory.

use dynpar_device::prelude::*;
use dynpar_device::warp::FULL_MASK;

use crate::Bed;

planted! {
    "blocks.rs";
    count, 1 x 1024: Race, "element 0 of a view of 4096 `u32`", "`blocks::count`, block [0, 0, 0], thread", "sync_threads";
    barrier_between_blocks, 2 x 64: Race, "block [0, 0, 0], thread 0", "block [1, 0, 0], thread 1", "blocks of a grid";
    plain_read_of_a_counter, 1 x 64: Race, "an atomic write", "a read";
    unmarked_flag, 4 x 32: Race, "a write", "allow_race";
    reverse, 1 x 64: Race, "of a shared array of 64 `u32`";
    second_barrier, 1 x 64: Race, "a read", "a write";
    other_warp, 1 x 64: Race, "thread 0", "thread 40";
    lane_outside_the_mask, 1 x 32: Race, "thread 9", "thread 2";
    shuffle_orders_nothing, 1 x 32: Race, "sync_warp";
    last_block, 16 x 1: Race, "element 1";
    store_ends_a_release, 1 x 1: Race, "element 5";
    fences, 2 x 1: Race, "element 1";
    fence_too_narrow, 2 x 1: Race, "element 1";
    one_reader_left_out, 1 x 256: Race, "thread 77", "thread 0";
    wide_and_narrow, 1 x 2: Race, "shared array";
    unwritten, 1 x 32: UnwrittenShared, "element 32 of a shared array of 33", "thread 31";
    unwritten_counter, 1 x 32: UnwrittenShared, "element 1 of a shared array of 4";
    reduce_after_return, 1 x 256: MissingThreads, "the block operation", "lacks 156";
    warp_after_return, 1 x 32: MissingThreads, "the warp operation", "lacks 12";
    shuffle_from_nobody, 1 x 20: MissingThreads, "thread 19", "lacks 12";
}

#[kernel]
fn count(bed: Bed) {
    match bed.is_sound {
        true => _ = bed.bump(0),
        false => bed.data.set(0, bed.data.get(0) + 1), // !
    }
}

#[kernel]
fn barrier_between_blocks(bed: Bed) {
    if thread::index_1d() == 0 {
        bed.data.set(0, 1); // !
    }
    thread::sync_threads();
    if thread::index_1d() == if bed.is_sound { 63 } else { 65 } {
        bed.data.get(0); // !
    }
}

#[kernel]
fn plain_read_of_a_counter(bed: Bed) {
    bed.data.at(0).fetch_sub(1, Ordering::Relaxed); // !
    match bed.is_sound {
        true => bed.data.at(0).load(Ordering::Relaxed).max(bed.data.get_cached_or(0, 0)),
        false => bed.data.cached().get(0), // !
    };
}

#[kernel]
fn unmarked_flag(bed: Bed) {
    let raise = || bed.data.set(0, 1); // !
    if bed.is_sound { allow_race(raise) } else { raise() }
}

#[kernel]
fn reverse(bed: Bed) {
    let (tile, own) = (shared_array![u32; 64], thread::thread_idx_x());
    tile.set(own, own); // !
    if bed.is_sound {
        thread::sync_threads();
    }
    bed.data.set(own, tile.get(63 - own)); // !
}

#[kernel]
fn second_barrier(bed: Bed) {
    let (tile, own) = (shared_array![u32; 64], thread::thread_idx_x());
    for round in 0..2 {
        tile.set(own, round); // !
        thread::sync_threads();
        tile.get(63 - own); // !
        if bed.is_sound {
            thread::sync_threads_or(true);
        }
    }
}

#[kernel]
fn other_warp(bed: Bed) {
    if thread::thread_idx_x() == 0 {
        bed.data.set(0, 1); // !
    }
    warp::sync_warp(FULL_MASK);
    if thread::thread_idx_x() == if bed.is_sound { 31 } else { 40 } {
        bed.data.get(0); // !
    }
}

#[kernel]
fn lane_outside_the_mask(bed: Bed) {
    let lane = warp::lane_id();
    if lane == 2 {
        bed.data.set(0, 1); // !
    }
    warp::sync_warp(0xff << (lane / 8 * 8));
    if bed.is_sound && (lane == 7 || lane == 9) {
        warp::sync_warp(1 << 7 | 1 << 9);
    }
    if lane == 9 {
        bed.data.get(0); // !
    }
}

#[kernel]
fn shuffle_orders_nothing(bed: Bed) {
    bed.data.set(warp::lane_id(), 1); // !
    let next = warp::shuffle_xor(FULL_MASK, warp::lane_id(), 1);
    if bed.is_sound {
        warp::sync_warp(FULL_MASK);
    }
    bed.data.get(next); // !
}

#[kernel]
fn last_block(bed: Bed) {
    bed.data.set(100 + thread::block_idx_x(), 1); // !
    if bed.data.at(0).fetch_add(1, if bed.is_sound { Ordering::AcqRel } else { Ordering::Release }) == 15 {
        (100..116).for_each(|at| _ = bed.data.get(at)); // !
    }
}

#[kernel]
fn store_ends_a_release(scope: Scope, bed: Bed) {
    #[kernel]
    fn relay(bed: Bed) {
        let (flag, own) = (bed.data.at(0), thread::block_idx_x());
        // Each waits only for one that has started.
        match bed.bump(1) {
            0 => {
                bed.data.set(5, own); // !
                flag.store(1, Ordering::Release);
            }
            1 => {
                while flag.load(Ordering::Relaxed) != 1 {}
                if bed.is_sound {
                    _ = flag.swap(2, Ordering::Relaxed)
                } else {
                    flag.store(2, Ordering::Relaxed)
                }
                bed.bump(2);
            }
            _ => {
                while bed.data.at(2).load(Ordering::Relaxed) == 0 {}
                flag.load(Ordering::Acquire);
                bed.data.get(5); // !
            }
        }
    }
    launch!(scope, relay<<<3, 1, 0, FireAndForget>>>(bed));
}

#[kernel]
fn fences(bed: Bed) {
    bed.data.set(1 + thread::block_idx_x() * 10, 1); // !
    thread::device_fence();
    if bed.bump(0) == 1 {
        if bed.is_sound {
            thread::device_fence();
        }
        bed.data.get(11 - thread::block_idx_x() * 10); // !
    }
}

#[kernel]
fn fence_too_narrow(bed: Bed) {
    let fence = if bed.is_sound { thread::device_fence } else { thread::block_fence };
    bed.data.set(1 + thread::block_idx_x() * 10, 1); // !
    fence();
    if bed.bump(0) == 1 {
        fence();
        bed.data.get(11 - thread::block_idx_x() * 10); // !
    }
}

/// The writer follows all readers but one, which is neither the first nor the last.
#[kernel]
fn one_reader_left_out(bed: Bed) {
    let own = thread::thread_idx_x();
    bed.data.get(1); // !
    bed.data
        .at(0)
        .fetch_add(1, if own == 77 && !bed.is_sound { Ordering::Relaxed } else { Ordering::Release });
    if own == 0 {
        while bed.data.at(0).load(Ordering::Acquire) < 256 {}
        bed.data.set(1, 1); // !
    }
}

#[kernel]
fn wide_and_narrow(bed: Bed) {
    match thread::thread_idx_x() {
        0 => shared::dynamic::<u64>().set(0, 1), // !
        _ => shared::dynamic::<u8>().set(if bed.is_sound { 8 } else { 7 }, 1), // !
    }
}

#[kernel]
fn unwritten(bed: Bed) {
    let (tile, own) = (shared_array![u32; 33], thread::thread_idx_x());
    tile.set(own, own);
    thread::sync_threads();
    tile.get(if bed.is_sound { (own + 1) % 32 } else { own + 1 }); // !
}

#[kernel]
fn unwritten_counter(bed: Bed) {
    let counts = shared::dynamic::<u32>();
    if thread::first_in_block() {
        counts.at(bed.is_sound.into()).store(0, Ordering::Relaxed);
    }
    thread::sync_threads();
    counts.at(1).fetch_add(1, Ordering::Relaxed); // !
}

#[kernel]
fn reduce_after_return(bed: Bed) {
    if thread::thread_idx_x() < 100 || bed.is_sound {
        block::reduce(1_u32, Sum); // !
    }
}

#[kernel]
fn warp_after_return(bed: Bed) {
    if warp::lane_id() < 20 || bed.is_sound {
        warp::reduce(1_u32, Sum); // !
    }
}

#[kernel]
fn shuffle_from_nobody(bed: Bed) {
    warp::inclusive_scan(1_u32, Sum);
    warp::shuffle_down(if bed.is_sound { (1 << 20) - 1 } else { FULL_MASK }, 1_u32, 1); // !
}
