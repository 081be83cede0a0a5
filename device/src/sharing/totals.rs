//! How the warps of a resident team combine a total from each.
//!
//! Every block merges the same totals in the same order, so all get the same bits. A team's room starts with two
//! slots for each block, which meetings use in turn, and then two for each block's part in a [`Relay`].

use bytemuck::Pod;

use super::resident::{self, Signature, Team, WARPS, WarpTotals, warp_in_block};
use super::team::await_team;
use crate::atomic::Atomic;
use crate::atomic::Ordering::Relaxed;
use crate::reduction::Reducer;
use crate::warp::{self, FULL_MASK, WARP_SIZE};
use crate::{memory, thread};

const SLOT_BYTES: u32 = 256;

/// What the slots take of a room, for each block. A relay's are twice the size.
pub const BYTES_PER_BLOCK: u32 = 6 * SLOT_BYTES;

/// The total of the warps before the caller's, by [`Team::warp`], and that of all.
pub struct Totals<T> {
    pub before: T,
    pub all: T,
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
    let inclusive = warp::scan_totals::<T, R>(if lane < WARPS { WarpTotals::get(lane) } else { R::NOTHING });
    let below = warp::shuffle_up(FULL_MASK, inclusive, 1);
    Totals {
        before: if lane == 0 { R::NOTHING } else { below },
        all: warp::shuffle(FULL_MASK, inclusive, WARP_SIZE - 1),
    }
}

/// For a block's first warp. Gives the total of the blocks before its own and that of all, where its own is `own`.
#[inline(always)]
fn scan_blocks<T, R: Reducer<T>, Raw: Copy>(
    team: Team,
    own: R::Total,
    load: impl Fn(u32) -> Raw,
    mut unpack: impl FnMut(Raw) -> R::Total,
) -> Totals<R::Total> {
    let (rank, blocks) = (team.rank(), team.blocks());
    if blocks == 1 {
        return Totals { before: R::NOTHING, all: own };
    }
    let (mut before, mut all, mut block) = (R::NOTHING, R::NOTHING, warp::lane_id());
    while block < blocks {
        let at = |nth: u32| load((block + nth * WARP_SIZE).min(blocks - 1));
        // Small totals go several at a time, so that their loads overlap.
        let loaded = if size_of::<Raw>() <= 16 { [at(0), at(1), at(2), at(3), at(4)] } else { [at(0); 5] };
        let mut take = |raw| {
            let total = unpack(raw);
            all = if block < blocks { R::merge(all, total) } else { all };
            before = if block < rank { all } else { before };
            block += WARP_SIZE;
        };
        take(loaded[0]);
        if size_of::<Raw>() <= 16 {
            take(loaded[1]);
            take(loaded[2]);
            take(loaded[3]);
            take(loaded[4]);
        }
    }
    Totals { before: warp::merge_totals(before, R::merge), all: warp::merge_totals(all, R::merge) }
}

/// For a block's first warp. Gives each warp of the block its lane's `total`.
#[inline(always)]
fn hand_out<T: Pod>(total: T) {
    if warp::lane_id() < WARPS {
        WarpTotals::set(warp::lane_id(), total);
    }
}

#[inline(always)]
fn hand_in<T: Pod>(total: T) {
    // The warp's other lanes may still be reading what the last call left here.
    warp::sync_warp(FULL_MASK);
    if warp::lane_id() == 0 {
        WarpTotals::set(warp_in_block(), total);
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
                unsafe { memory::store_element::<_, false>(slots(self, self.meetings()), self.rank(), all) };
            }
        };
        let all = self.meet_with(signature, publish, |_| {
            let (slots, [before, all]) =
                (slots::<R::Total>(self, self.meetings().wrapping_sub(1)), own.get());
            // SAFETY: the slot of a member.
            let of_block = |block: u32| unsafe { memory::load_element::<_, false>(slots, block) };
            let blocks = scan_blocks::<T, R, _>(self, all, of_block, |total| total);
            hand_out(R::merge(blocks.before, before));
            blocks.all
        });
        Totals { before: WarpTotals::get(warp_in_block()), all }
    }

    /// A meeting at which all get what `make` gave the team's leader.
    #[inline(always)]
    #[track_caller]
    pub fn broadcast<T: Pod>(self, signature: Signature, make: impl FnOnce() -> T) -> T {
        let value = if self.is_leader() { make() } else { T::zeroed() };
        let publish = || {
            if self.is_leader() && self.blocks() > 1 {
                // SAFETY: the first slot. *Slots in turn*: all have read what it held.
                unsafe { memory::store_element::<T, false>(slots(self, self.meetings()), 0, value) };
            }
        };
        self.meet_with(signature, publish, |_| match self.rank() {
            0 => value,
            // SAFETY: the same slot.
            _ => unsafe { memory::load_element::<T, false>(slots(self, self.meetings().wrapping_sub(1)), 0) },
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
    /// Only a block's first warp knows these: the total of all earlier rounds, and its own part in this one.
    carried: R::Total,
    own: Totals<R::Total>,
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
        let relay =
            Self { team, round: 0, carried: R::NOTHING, own: Totals { before: R::NOTHING, all: R::NOTHING } };
        if thread::thread_idx_x() < 2 && team.blocks() > 1 {
            let words = Self::words(team, thread::thread_idx_x());
            (0..Self::WORDS).for_each(|word| words(team.rank(), word).store(0, Relaxed));
        }
        team.meet(signature);
        relay
    }

    /// The words of all blocks in `round`. The team must have more than one block.
    #[inline(always)]
    fn words(team: Team, round: u32) -> impl Fn(u32, usize) -> Atomic<u64> {
        let blocks = team.blocks();
        let first = slots::<R::Total>(team, 0).wrapping_byte_add((2 * blocks * SLOT_BYTES) as usize);
        let first = first.cast::<u64>().wrapping_add((round % 2 * blocks) as usize * Self::WORDS);
        // SAFETY: inside the relay's slots, which are only used atomically.
        move |block, word| unsafe { Atomic::global(first.add(block as usize * Self::WORDS + word)) }
    }

    /// Starts a round, to which each warp brings a `total`.
    #[inline(always)]
    #[track_caller]
    pub fn send(&mut self, total: R::Total) {
        self.round += 1;
        hand_in(total);
        resident::require_all(true);
        if warp_in_block() > 0 {
            return;
        }
        self.own = scan_warps::<T, R>();
        if warp::lane_id() == 0 && self.team.blocks() > 1 {
            let (words, rank) = (Self::words(self.team, self.round), self.team.rank());
            for (word, bytes) in bytemuck::bytes_of(&self.own.all).chunks(4).enumerate() {
                let mut padded = [0; 4];
                padded[..bytes.len()].copy_from_slice(bytes);
                let tagged = u64::from(self.round) << 32 | u64::from(u32::from_ne_bytes(padded));
                words(rank, word).store(tagged, Relaxed);
            }
        }
    }

    /// Ends the round. Each warp gets the total of all earlier rounds, and of the warps before it.
    #[inline(always)]
    #[track_caller]
    pub fn receive(&mut self) -> R::Total {
        let mut has_all = true;
        if warp_in_block() == 0 {
            match await_team(|| self.try_receive(), |is_deserted| warp::any(FULL_MASK, is_deserted)) {
                Some(blocks) => {
                    hand_out(R::merge(R::merge(self.carried, blocks.before), self.own.before));
                    self.carried = R::merge(self.carried, blocks.all);
                }
                None => has_all = false,
            }
        }
        resident::require_all(has_all);
        WarpTotals::get(warp_in_block())
    }

    /// Gives nothing if some block has yet to send.
    #[inline(always)]
    fn try_receive(&self) -> Option<Totals<R::Total>> {
        let words = Self::words(self.team, self.round);
        let load = |block| {
            let (mut total, mut rounds) = (R::NOTHING, 0);
            for (word, bytes) in bytemuck::bytes_of_mut(&mut total).chunks_mut(4).enumerate() {
                let tagged = words(block, word).load(Relaxed);
                rounds |= (tagged >> 32) as u32 ^ self.round;
                bytes.copy_from_slice(&(tagged as u32).to_ne_bytes()[..bytes.len()]);
            }
            (total, rounds)
        };
        let mut other_rounds = 0;
        let totals = scan_blocks::<T, R, _>(self.team, self.own.all, load, |(total, rounds)| {
            other_rounds |= rounds;
            // A user's reduction need not take what is no total of its own.
            if rounds == 0 { total } else { R::NOTHING }
        });
        warp::all(FULL_MASK, other_rounds == 0).then_some(totals)
    }

    /// The total of all rounds. It is a meeting.
    #[inline(always)]
    #[track_caller]
    pub fn end(self, signature: Signature) -> R::Total {
        self.team.meet_with(signature, || (), |_| self.carried)
    }
}
