//! Lets the blocks of one grid find each other, agree, and meet at a barrier.
//!
//! CUDA does not promise that blocks run at the same time, so a *team* is only the blocks that have
//! been seen to start. No block here waits for one that has not.

use crate::atomic::Atomic;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::runtime::{context, failure};
use crate::sys;
use crate::tuning::{POLLS_PER_PANIC_CHECK, ROLL_CALLS};

const MEMBER_BITS: u32 = 12;

/// The most blocks in a team.
pub const MAX_MEMBERS: u32 = (1 << MEMBER_BITS) - 1;

/// The size of a team with a block on each multiprocessor.
#[inline(always)]
pub fn full_size() -> u32 {
    u32::from(context::header().settings.multiprocessors).min(MAX_MEMBERS)
}

/// A block's place in its team.
#[derive(Clone, Copy)]
pub struct Member {
    pub rank: u32,
    /// The team's size.
    pub blocks: u32,
    pub note: u32,
}

/// What a team's first block settles for all.
#[derive(Clone, Copy)]
pub struct Charter {
    /// The most members, and at least 1.
    pub most: u32,
    /// Any number below [`Self::NOTES`].
    pub note: u32,
}

impl Charter {
    pub const NOTES: u32 = 32;
    pub const PLAIN: Self = Self { most: MAX_MEMBERS, note: 0 };
}

/// A word that starts as 0, through which a grid forms one team and agrees on one number.
///
/// From the lowest bit up: the blocks that asked to join, `CLOSED`, the team's size, the note,
/// `DECIDING`, `DECIDED`, and in the upper half the number.
#[derive(Clone, Copy)]
pub struct Roster(pub Atomic<u64>);

impl Roster {
    const CLOSED: u64 = 1 << MEMBER_BITS;
    const SIZE_SHIFT: u32 = MEMBER_BITS + 1;
    const NOTE_SHIFT: u32 = Self::SIZE_SHIFT + MEMBER_BITS;
    const DECIDING: u64 = 1 << 30;
    const DECIDED: u64 = 1 << 31;

    /// Gives nothing if the team has started without this block. At most `wanted` blocks may call it, and
    /// `wanted` is at most [`MAX_MEMBERS`].
    ///
    /// The first block runs `found`. All members get its note, and see what that block wrote before.
    #[inline(always)]
    pub fn join(self, wanted: u32, found: impl FnOnce() -> Charter) -> Option<Member> {
        let before = self.0.fetch_add(1, Relaxed);
        if before & Self::CLOSED != 0 {
            return None;
        }
        let count = |word: u64| word as u32 & MAX_MEMBERS;
        let rank = count(before);
        if rank == 0 {
            let Charter { most, note } = found();
            let (mut calls, mut seen) = (ROLL_CALLS, 1);
            while calls > 0 && seen < wanted.min(most) {
                sys::pause();
                (calls, seen) = (calls - 1, count(self.0.load(Relaxed)));
            }
            // The count only rises. But unless `seen` has a use, ptxas drops the loop.
            let blocks = count(self.0.fetch_or(Self::CLOSED, Relaxed)).max(seen).min(most);
            let terms = u64::from(blocks) << Self::SIZE_SHIFT | u64::from(note) << Self::NOTE_SHIFT;
            self.0.fetch_or(terms, Release);
            return Some(Member { rank, blocks, note });
        }
        loop {
            let word = self.0.load(Acquire);
            match count(word >> Self::SIZE_SHIFT) {
                0 => sys::pause(),
                blocks => {
                    let note = (word >> Self::NOTE_SHIFT) as u32 % Charter::NOTES;
                    return (rank < blocks).then_some(Member { rank, blocks, note });
                }
            }
        }
    }

    /// Runs `decide` on one block, and gives every block its result. If `decide` ends with a fence, they also
    /// see what that block saw.
    ///
    /// Thousands of atomics on one word would queue, so only a block that `is_eager` skips a first look.
    #[inline(always)]
    pub fn agree(self, is_eager: bool, decide: impl FnOnce() -> u32) -> u32 {
        let mut word = if is_eager { 0 } else { self.0.load(Acquire) };
        if word & Self::DECIDING == 0 && self.0.fetch_or(Self::DECIDING, Relaxed) & Self::DECIDING == 0 {
            let number = decide();
            self.0.fetch_or(Self::DECIDED | u64::from(number) << 32, Relaxed);
            return number;
        }
        while word & Self::DECIDED == 0 {
            sys::pause();
            word = self.0.load(Acquire);
        }
        (word >> 32) as u32
    }
}

/// A word at which a team meets.
///
/// Its low `SUM_BITS` are a sum that members add to. Above them it counts the members that have arrived, and
/// those that raised a flag, so one load tells a waiting block all three. It is never cleared: a meeting counts
/// from where the last one left the word. A team that meets at two words in turn can use them for ever, since no
/// member comes back to one before all have read it.
#[derive(Clone, Copy)]
pub struct Barrier(pub Atomic<u64>);

/// Whether other members run on the caller's multiprocessor. Each acquire empties its cache, so they would suffer
/// from a poll that makes one. The other way takes one more trip to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cache {
    Own,
    Shared,
}

/// What every member learns at a [`Barrier`].
#[derive(Clone, Copy)]
pub struct Meeting {
    pub sum: u64,
    pub any_flag: bool,
    /// Where the word's next meeting counts from.
    pub word: u64,
}

impl Barrier {
    pub const SUM_BITS: u32 = u64::BITS - 2 * MEMBER_BITS;

    /// Adds `term` to the sum, waits for all `blocks` members, and then sees what they wrote. Gives nothing if it
    /// sees that a thread of the launch has ended early, since a member may then never come.
    #[inline(always)]
    pub fn meet(self, from: u64, blocks: u32, term: u32, flag: bool, cache: Cache) -> Option<Meeting> {
        self.0.fetch_add((1 | u64::from(flag) << MEMBER_BITS) << Self::SUM_BITS | u64::from(term), Release);
        let poll = || {
            let word = if cache == Cache::Own { self.0.load(Acquire) } else { self.0.load(Relaxed) };
            let added = word.wrapping_sub(from);
            ((added >> Self::SUM_BITS) as u32 & MAX_MEMBERS == blocks).then_some(Meeting {
                sum: added & ((1 << Self::SUM_BITS) - 1),
                any_flag: added >> (Self::SUM_BITS + MEMBER_BITS) != 0,
                word,
            })
        };
        let meeting = await_team(poll, |is_deserted| is_deserted)?;
        if cache == Cache::Shared {
            self.0.load(Acquire);
        }
        Some(meeting)
    }
}

/// Polls for what other members are to write, unless a thread of the launch has ended early. Lanes that poll
/// together must `agree` on that.
#[inline(always)]
pub fn await_team<T>(poll: impl Fn() -> Option<T>, agree: impl Fn(bool) -> bool) -> Option<T> {
    let mut polls = 0_u32;
    loop {
        if let Some(found) = poll() {
            return Some(found);
        }
        polls = polls.wrapping_add(1);
        if polls.is_multiple_of(POLLS_PER_PANIC_CHECK) && agree(failure::any_deserter()) {
            return None;
        }
        sys::pause();
    }
}

/// A word that starts as 0, and finds the last of some blocks to finish. None waits, so they need not be a team.
#[derive(Clone, Copy)]
pub struct Departures(pub Atomic<u64>);

impl Departures {
    /// Tells the last of `blocks` whether any raised its `flag`, and shows it what they all wrote. The others
    /// get nothing.
    #[inline(always)]
    pub fn leave(self, blocks: u32, flag: bool) -> Option<bool> {
        let before = self.0.fetch_add(1 | u64::from(flag) << 32, Release);
        if before as u32 + 1 < blocks {
            return None;
        }
        sys::fence::<false>(false);
        Some(flag || before >> 32 != 0)
    }
}

#[cfg(test)]
mod models {
    use super::*;
    use crate::sys::model::{self, Plain};

    fn word() -> Atomic<u64> {
        // SAFETY: it lasts as long as the model, and is only used atomically.
        unsafe { Atomic::global(model::zeroed()) }
    }

    #[test]
    fn members_agree_on_the_size_and_have_each_rank_once() {
        model::check(|| {
            let roster = Roster(word());
            // Wanting 1 ends the roll call at once, so that a block can come too late.
            let members = Vec::from_iter(
                model::grid(2, move |_| roster.join(1, || Charter::PLAIN)).into_iter().flatten(),
            );
            let mut ranks = Vec::from_iter(members.iter().map(|member| member.rank as usize));
            ranks.sort_unstable();
            assert_eq!(ranks, Vec::from_iter(0..members.len().max(1)));
            assert!(members.iter().all(|member| member.blocks as usize == members.len()));
        });
    }

    #[test]
    fn one_block_decides_for_all() {
        model::check(|| {
            let (roster, decider) = (Roster(word()), Plain::new());
            model::grid(2, move |block| {
                let number = roster.agree(block == 0, || {
                    decider.set(block.into());
                    sys::fence::<false>(false);
                    u32::MAX - block
                });
                assert_eq!(u64::from(u32::MAX - number), decider.get());
            });
        });
    }

    #[test]
    fn a_barrier_shows_each_member_all_writes_the_sum_and_the_flag() {
        model::check(|| {
            let (barrier, notes) = (Barrier(word()), [Plain::new(), Plain::new()]);
            model::grid(2, move |block| {
                notes[block as usize].set(7);
                barrier.0.fetch_add(10 + u64::from(block), Relaxed);
                let meeting =
                    barrier.meet(0, 2, 0, block == 1, [Cache::Own, Cache::Shared][block as usize]).unwrap();
                assert_eq!((meeting.sum, meeting.any_flag, notes.map(Plain::get)), (21, true, [7, 7]));
            });
        });
    }

    #[test]
    fn two_words_in_turn_keep_each_meeting_apart() {
        model::check(|| {
            let (words, notes) = ([word(), word()], [Plain::new(), Plain::new()]);
            model::grid(2, move |block| {
                let mut from = [0; 2];
                for nth in 0..3 {
                    // Each meeting stands between one block's write and the other's read, or that and the next write.
                    match (block as usize == nth / 2, nth % 2) {
                        (true, 0) => notes[nth / 2].set(7),
                        (false, 1) => assert_eq!(notes[0].get(), 7),
                        _ => {}
                    }
                    let meeting = Barrier(words[nth % 2])
                        .meet(from[nth % 2], 2, nth as u32, nth == 0, Cache::Own)
                        .unwrap();
                    assert_eq!((meeting.sum, meeting.any_flag), (2 * nth as u64, nth == 0));
                    from[nth % 2] = meeting.word;
                }
            });
        });
    }

    #[test]
    fn members_keep_to_the_charter_and_see_what_its_writer_did() {
        for most in [1, 2] {
            model::check(move || {
                let (roster, written) = (Roster(word()), Plain::new());
                let members = model::grid(2, move |_| {
                    let member = roster.join(1, || {
                        written.set(7);
                        Charter { most, note: 31 }
                    });
                    member.map(|member| (member.blocks, member.note, written.get()))
                });
                let members = Vec::from_iter(members.into_iter().flatten());
                let blocks = members.len() as u32;
                assert!(blocks <= most && members.iter().all(|&seen| seen == (blocks, 31, 7)));
            });
        }
    }

    #[test]
    fn one_block_leaves_last_and_sees_all_writes() {
        model::check(|| {
            let (departures, notes) = (Departures(word()), [(); 3].map(|()| Plain::new()));
            let seen = model::grid(3, move |block| {
                notes[block as usize].set(7);
                departures.leave(3, block == 1).map(|any_flag| (any_flag, notes.map(Plain::get)))
            });
            assert_eq!(Vec::from_iter(seen.into_iter().flatten()), [(true, [7; 3])]);
        });
    }
}
