//! How the warps of a resident team combine a total from each.
//!
//! Every block merges the same totals in the same order, so all get the same bits. A team's room starts with two
//! slots for each block, which meetings use in turn, and then two for each block's part in a [`Relay`].

use bytemuck::Pod;

use super::resident::{self, Signature, Team, WARPS, warp_in_block};
use super::team::await_team;
use crate::atomic::Atomic;
use crate::atomic::Ordering::Relaxed;
use crate::reduction::Reducer;
use crate::shared::Shared;
use crate::warp::{self, FULL_MASK, WARP_SIZE};
use crate::{memory, shared_array, sys, thread};

const SLOT_BYTES: u32 = 256;

/// What the slots take of a room, for each block. A relay's are twice the size.
pub const BYTES_PER_BLOCK: u32 = 6 * SLOT_BYTES;

/// The total of the warps before the caller's, by [`Team::warp`], and that of all.
pub struct Totals<T> {
    pub before: T,
    pub all: T,
}

/// A value for each warp of the block.
#[inline(always)]
fn of_warps<T: Pod>() -> Shared<T> {
    shared_array![T; WARPS as usize]
}

/// The slots of one meeting. `nth` is its number.
#[inline(always)]
fn slots<T>(team: Team, nth: u32) -> *mut T {
    const { assert!(size_of::<T>() <= SLOT_BYTES as usize, "a step's value may have 256 bytes at most") };
    team.room().0.wrapping_add((nth % 2 * team.blocks() * SLOT_BYTES) as usize).cast()
}

/// For a block's first warp. Gives each lane the total of the warps before its number, and that of the block.
#[inline(always)]
fn scan_warps<T, R: Reducer<T>>() -> Totals<R::Total> {
    let lane = warp::lane_id();
    let inclusive = warp::scan_totals::<T, R>(if lane < WARPS { of_warps().get(lane) } else { R::NOTHING });
    let below = warp::shuffle_up(FULL_MASK, inclusive, 1);
    Totals {
        before: if lane == 0 { R::NOTHING } else { below },
        all: warp::shuffle(FULL_MASK, inclusive, WARP_SIZE - 1),
    }
}

/// For a block's first warp, given what [`scan_warps`] gave it. Leaves for each warp the total of all before it, and
/// gives that of the team. Both start from `carried`.
#[inline(always)]
fn scan_blocks<T, R: Reducer<T>>(
    team: Team,
    carried: R::Total,
    own: Totals<R::Total>,
    mut of_block: impl FnMut(u32) -> R::Total,
) -> R::Total {
    let (rank, blocks, lane) = (team.rank(), team.blocks(), warp::lane_id());
    let (mut before, mut all) = (R::NOTHING, own.all);
    if blocks > 1 {
        all = R::NOTHING;
        let mut block = lane;
        while block < blocks {
            // Small totals go several at a time, so that their loads overlap.
            let at_once = if size_of::<R::Total>() <= 16 { 5 } else { 1 };
            let mut totals = [R::NOTHING; 5];
            for (nth, total) in (0..at_once).zip(&mut totals) {
                if block + nth * WARP_SIZE < blocks {
                    *total = of_block(block + nth * WARP_SIZE);
                }
            }
            for (_, total) in (0..at_once).zip(totals) {
                all = R::merge(all, total);
                before = if block < rank { all } else { before };
                block += WARP_SIZE;
            }
        }
        (before, all) = (warp::merge_totals(before, R::merge), warp::merge_totals(all, R::merge));
    }
    if lane < WARPS {
        of_warps().set(lane, R::merge(R::merge(carried, before), own.before));
    }
    R::merge(carried, all)
}

#[inline(always)]
fn hand_in<T: Pod>(total: T) {
    // The warp's other lanes may still be reading what the last call left here.
    warp::sync_warp(FULL_MASK);
    if warp::lane_id() == 0 {
        of_warps().set(warp_in_block(), total);
    }
}

impl Team {
    /// A meeting to which each warp brings a `total`.
    #[inline(always)]
    #[track_caller]
    pub fn combine<T, R: Reducer<T>>(self, signature: Signature, total: R::Total) -> Totals<R::Total> {
        hand_in(total);
        let own = core::cell::Cell::new([R::NOTHING; 2]);
        let publish = || {
            let Totals { before, all } = scan_warps::<T, R>();
            own.set([before, all]);
            if warp::lane_id() == 0 && self.blocks() > 1 {
                // SAFETY: the block's slot. *Slots in turn*: all have read what it held.
                unsafe {
                    memory::store::<_, false>(
                        slots::<R::Total>(self, self.meetings()).add(self.rank() as usize),
                        all,
                    )
                };
            }
        };
        let all = self.meet_with(signature, publish, |_| {
            let (slots, [before, all]) =
                (slots::<R::Total>(self, self.meetings().wrapping_sub(1)), own.get());
            // SAFETY: the slot of a member.
            let of_block = |block: u32| unsafe { memory::load::<_, false>(slots.add(block as usize)) };
            scan_blocks::<T, R>(self, R::NOTHING, Totals { before, all }, of_block)
        });
        Totals { before: of_warps().get(warp_in_block()), all }
    }

    /// A meeting at which all get what `make` gave the team's leader.
    #[inline(always)]
    #[track_caller]
    pub fn broadcast<T: Pod>(self, signature: Signature, make: impl FnOnce() -> T) -> T {
        let value = if self.is_leader() { make() } else { T::zeroed() };
        let publish = || {
            if self.is_leader() && self.blocks() > 1 {
                // SAFETY: the first slot. *Slots in turn*: all have read what it held.
                unsafe { memory::store::<T, false>(slots(self, self.meetings()), value) };
            }
        };
        self.meet_with(signature, publish, |_| match self.rank() {
            0 => value,
            // SAFETY: the same slot.
            _ => unsafe { memory::load::<T, false>(slots(self, self.meetings().wrapping_sub(1))) },
        })
    }
}

/// Combines totals round after round, with a running total and no meeting.
///
/// A meeting waits until all that a block has written has reached memory, which would stall a scan in every round.
/// Here each word of a total travels with its round's number, and orders nothing else.
pub struct Relay<T, R: Reducer<T>> {
    team: Team,
    round: u32,
    /// Only a block's first warp knows it.
    carried: R::Total,
}

/// A total padded to whole words.
#[repr(C, align(4))]
struct Words<T>(T);

impl<T, R: Reducer<T>> Relay<T, R> {
    const WORDS: usize = size_of::<Words<R::Total>>() / 4;

    /// It is a meeting.
    #[inline(always)]
    #[track_caller]
    pub fn begin(team: Team, signature: Signature) -> Self {
        let relay = Self { team, round: 0, carried: R::NOTHING };
        if thread::thread_idx_x() < 2 && team.blocks() > 1 {
            (0..Self::WORDS)
                .for_each(|word| relay.word(thread::thread_idx_x(), team.rank(), word).store(0, Relaxed));
        }
        team.meet(signature);
        relay
    }

    /// The team must have more than one block.
    #[inline(always)]
    fn word(&self, round: u32, block: u32, word: usize) -> Atomic<u64> {
        let blocks = self.team.blocks();
        let first = slots::<R::Total>(self.team, 0)
            .wrapping_byte_add((2 * blocks * SLOT_BYTES) as usize)
            .cast::<u64>();
        // SAFETY: inside the relay's slots, which are only used atomically.
        unsafe { Atomic::global(first.add((round % 2 * blocks + block) as usize * Self::WORDS + word)) }
    }

    /// Each warp brings a `total`, and gets that of all earlier rounds and of the warps before it.
    #[inline(always)]
    #[track_caller]
    pub fn pass(&mut self, total: R::Total) -> R::Total {
        self.round += 1;
        hand_in(total);
        resident::require_all(true);
        let mut has_all = true;
        if warp_in_block() == 0 {
            let own = scan_warps::<T, R>();
            if warp::lane_id() == 0 && self.team.blocks() > 1 {
                self.send(own.all);
            }
            // A load that finds an earlier round is not waited for at once, or the loads would not overlap.
            let sum = |is_late: &mut bool| {
                let own = Totals { before: own.before, all: own.all };
                scan_blocks::<T, R>(self.team, self.carried, own, |block| self.receive(block, is_late))
            };
            let attempt = || {
                let mut is_late = false;
                let all = sum(&mut is_late);
                (!warp::any(FULL_MASK, is_late)).then_some(all)
            };
            match await_team(attempt, |is_deserted| warp::any(FULL_MASK, is_deserted)) {
                Some(all) => self.carried = all,
                None => has_all = false,
            }
        }
        resident::require_all(has_all);
        of_warps().get(warp_in_block())
    }

    #[inline(always)]
    fn send(&self, total: R::Total) {
        for (word, bytes) in bytemuck::bytes_of(&total).chunks(4).enumerate() {
            let mut padded = [0; 4];
            padded[..bytes.len()].copy_from_slice(bytes);
            let tagged = u64::from(self.round) << 32 | u64::from(u32::from_ne_bytes(padded));
            self.word(self.round, self.team.rank(), word).store(tagged, Relaxed);
        }
    }

    /// The total of `block` in this round, unless it `is_late`.
    #[inline(always)]
    fn receive(&self, block: u32, is_late: &mut bool) -> R::Total {
        let mut total = R::NOTHING;
        for (word, bytes) in bytemuck::bytes_of_mut(&mut total).chunks_mut(4).enumerate() {
            let tagged = self.word(self.round, block, word).load(Relaxed);
            *is_late |= (tagged >> 32) as u32 != self.round;
            bytes.copy_from_slice(&(tagged as u32).to_ne_bytes()[..bytes.len()]);
        }
        sys::in_registers(total)
    }

    /// The total of all rounds. It is a meeting.
    #[inline(always)]
    #[track_caller]
    pub fn end(self, signature: Signature) -> R::Total {
        self.team.meet_with(signature, || (), |_| self.carried)
    }
}
