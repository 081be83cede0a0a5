//! A [team](super::team) that stays for a whole run of steps. All its threads go through the same meetings.
//!
//! `../steps/README.md` gives the protocol and names its invariants.

use core::panic::Location;

use bytemuck::Pod;

use super::cells::Cells;
use super::offer::on_one_lane;
use super::room::Room;
use super::team::{self, Barrier, Cache, Member, Roster};
use super::{identity, warp_stage};
use crate::abi::STOPPED_FIRST;
use crate::admission::FrameRef;
use crate::atomic::Atomic;
use crate::atomic::Ordering::Relaxed;
use crate::runtime::context::{self, outcome_word};
use crate::runtime::{self, failure};
use crate::sys::{self, TEAM_THREADS};
use crate::thread;
use crate::warp::{self, FULL_MASK, WARP_SIZE};

/// The warps in each block.
pub const WARPS: u32 = TEAM_THREADS / WARP_SIZE;

/// How often the lanes of a warp try to come together. CUDA does not promise that the first try succeeds.
const GATHER_TRIES: u32 = 64;

/// What a block knows of its team, in shared memory.
#[repr(C)]
struct State {
    /// Where each barrier's next meeting counts from.
    from: [u64; 2],
    /// The same for the queue's counter.
    queue_from: u64,
    room_address: u64,
    room_bytes: u32,
    room: u32,
    rank: u32,
    /// 0 in a block that came too late.
    blocks: u32,
    meetings: u32,
    steps: u32,
    /// These two are cleared at each meeting.
    queued: u32,
    turns: u32,
}

macro_rules! state {
    ($team:expr, $field:ident $([$nth:expr])?: $ty:ty) => {
        // SAFETY: a field of the block's state, which is only used atomically.
        unsafe {
            let field = $team.0.wrapping_byte_add(core::mem::offset_of!(State, $field)).cast::<$ty>();
            Atomic::<$ty, true>::new(field $(.wrapping_add($nth as usize % 2))?)
        }
    };
}

/// Stands for a step's place in the source, its closures and its range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Signature(u32);

impl Signature {
    #[inline(always)]
    #[track_caller]
    pub fn new<Closures: 'static>(start: u32, len: u32) -> Self {
        let place = Location::caller();
        let call =
            identity::<Closures>() as u32 ^ (place.line() << 8 | place.column()).wrapping_mul(0xc2b2_ae35);
        // Few enough bits that the sum over any team fits a barrier's.
        Self(
            call.wrapping_add(start.wrapping_mul(0x85eb_ca6b)).wrapping_add(len.wrapping_mul(0x9e37_79b1))
                >> 4,
        )
    }
}

/// The calling block's team.
#[derive(Clone, Copy)]
pub struct Team(*mut State);

#[inline(always)]
fn frame_word(nth: u32) -> Atomic<u64> {
    // SAFETY: `form` is only called in a kernel with a `Scope`.
    unsafe { FrameRef::of(context::header()) }.crew(nth)
}

#[inline(always)]
pub fn warp_in_block() -> u32 {
    thread::thread_idx_x() / WARP_SIZE
}

/// What a block's first warp tells the others.
type Mailbox<T> = Cells<T, 0, 1>;
/// Where each warp is.
type Signatures = Cells<u32, 1, { WARPS as usize }>;
/// What each warp brings to a meeting, and takes from it.
pub type WarpTotals<T> = Cells<T, 2, { WARPS as usize }>;

impl Team {
    /// Gives nothing to a block that came too late.
    ///
    /// # Safety
    ///
    /// Every thread of a child grid with a `Scope` must call it, once. The grid must have at most
    /// [`full_size`](team::full_size) blocks of `TEAM_THREADS`.
    #[inline(always)]
    pub unsafe fn form() -> Option<Self> {
        let team = Self(sys::static_shared::<State, State>());
        if thread::first_in_block() {
            team.enlist();
        }
        thread::sync_threads();
        (team.blocks() > 0).then_some(team)
    }

    #[inline(never)]
    fn enlist(self) {
        sys::mark_cold();
        let member = Roster(frame_word(0)).join(team::full_size(), || Room::take().charter());
        let Member { rank, blocks, note } = member.unwrap_or(Member { rank: 0, blocks: 0, note: 0 });
        let (address, room_bytes) = Room::of_note(note).memory();
        let state = State {
            from: [0; 2],
            queue_from: 0,
            room_address: address as u64,
            room_bytes,
            room: note,
            rank,
            blocks,
            meetings: 0,
            steps: 0,
            queued: 0,
            turns: 0,
        };
        // SAFETY: the block's own memory, which no other thread touches before the barrier.
        unsafe { sys::shared_to_generic(self.0).write(state) };
    }

    /// The last meeting, which shows that all have ended together.
    #[inline(always)]
    pub fn dissolve(self) {
        self.gather_warp();
        self.meet(Signature::new::<Self>(0, 0));
        if self.is_leader() {
            outcome_word!(steps).fetch_add(state!(self, steps: u32).load(Relaxed).into(), Relaxed);
            Room::of_note(state!(self, room: u32).load(Relaxed)).free();
        }
    }

    #[inline(always)]
    pub fn rank(self) -> u32 {
        state!(self, rank: u32).load(Relaxed)
    }

    #[inline(always)]
    pub fn blocks(self) -> u32 {
        state!(self, blocks: u32).load(Relaxed)
    }

    #[inline(always)]
    pub fn warps(self) -> u32 {
        self.blocks() * WARPS
    }

    /// The calling warp's number, where a block's warps follow each other.
    #[inline(always)]
    pub fn warp(self) -> u32 {
        self.rank() * WARPS + warp_in_block()
    }

    /// The block's `nth` piece of work, where neighbouring pieces go to different blocks. So a few pieces get many
    /// multiprocessors, and so does a run of heavy ones.
    #[inline(always)]
    pub fn interleaved(self, nth: u32) -> u32 {
        nth * self.blocks() + self.rank()
    }

    /// True for one thread of the team.
    #[inline(always)]
    pub fn is_leader(self) -> bool {
        thread::thread_idx_x() == 0 && self.rank() == 0
    }

    /// The address and the size of its room. With more than one block, that has
    /// [`MEMBER_BYTES`](super::room::MEMBER_BYTES) for each.
    #[inline(always)]
    pub fn room(self) -> (*mut u8, u32) {
        (
            state!(self, room_address: u64).load(Relaxed) as *mut u8,
            state!(self, room_bytes: u32).load(Relaxed),
        )
    }

    /// How many meetings the block has been through. Only its first warp may ask during one.
    #[inline(always)]
    pub fn meetings(self) -> u32 {
        state!(self, meetings: u32).load(Relaxed)
    }

    /// A counter for the block's warps, which is 0 after each meeting.
    #[inline(always)]
    pub fn turns(self) -> Atomic<u32, true> {
        state!(self, turns: u32)
    }

    /// The same for what they have seen of the queue. If it is not 0 in some block, all hear so at the meeting.
    #[inline(always)]
    pub fn queued(self) -> Atomic<u32, true> {
        state!(self, queued: u32)
    }

    /// The queue's counter, which is never cleared, and its value when the queue was last empty.
    #[inline(always)]
    pub fn queue(self) -> (Atomic<u64>, Atomic<u64, true>) {
        (frame_word(3), state!(self, queue_from: u64))
    }

    /// Counts a step against `max_levels`. Past that, the next meeting is the last.
    #[inline(always)]
    pub fn count_step(self) {
        if thread::thread_idx_x() == 0 {
            let steps = state!(self, steps: u32);
            steps.store(steps.load(Relaxed).saturating_add(1), Relaxed);
        }
    }

    /// *Same step*: returns only to a whole warp whose lanes are all at this call. The code between steps may have
    /// parted them, and lanes that wait in different operations would wait for ever.
    #[inline(always)]
    #[track_caller]
    pub fn gather_warp(self) {
        // A constant would have the loop unrolled.
        let mut tries = sys::in_registers(GATHER_TRIES);
        while sys::active_mask(0) != FULL_MASK {
            sys::keep_rolled();
            if tries == 0 {
                desert();
            }
            tries -= 1;
            warp::sync_warp(FULL_MASK);
        }
    }

    /// Waits for every thread of the team, and then sees all that they wrote and pushed.
    #[inline(always)]
    #[track_caller]
    pub fn meet(self, signature: Signature) {
        self.meet_with(signature, || (), |_| ());
    }

    /// The same, where each block's first warp runs `before` once its block is there, and `after` once the team is.
    /// That hears whether any block has [`queued`](Self::queued), and the block gets its first lane's result.
    #[inline(always)]
    #[track_caller]
    pub fn meet_with<T: Pod>(
        self,
        signature: Signature,
        before: impl FnOnce(),
        after: impl FnOnce(bool) -> T,
    ) -> T {
        sys::mark_meeting();
        warp_stage::flush();
        self.in_first_warp(
            signature,
            #[inline(always)]
            || {
                before();
                warp::sync_warp(FULL_MASK);
                let news =
                    on_one_lane(|| self.arrive(signature).map_or(0, |any_queued| 1 + u32::from(any_queued)));
                warp::sync_warp(FULL_MASK);
                if news > 0 { Some(after(news > 1)) } else { None }
            },
        )
    }

    /// Once the block's threads are all here with one signature, runs `act` on its first warp while the others wait.
    /// Gives all the first lane's result. If there is none, the block ends.
    #[inline(always)]
    #[track_caller]
    fn in_first_warp<T: Pod>(self, signature: Signature, act: impl FnOnce() -> Option<T>) -> T {
        Signatures::set(warp_in_block(), signature.0);
        require_all(warp::shuffle(FULL_MASK, signature.0, 0) == signature.0);
        let mut goes_on = true;
        if warp_in_block() == 0 {
            let agrees = warp::all(FULL_MASK, Signatures::get(warp::lane_id()) == signature.0);
            let value = if agrees { act() } else { None };
            goes_on = value.is_some();
            if let Some(value) = value.filter(|_| warp::lane_id() == 0) {
                Mailbox::set(0, value);
            }
        }
        require_all(goes_on);
        Mailbox::get(0)
    }

    /// One thread's part in a meeting. Gives nothing if the team is to end.
    #[inline(always)]
    fn arrive(self, signature: Signature) -> Option<bool> {
        // LLVM may have left the closure around this as a function of its own.
        sys::mark_meeting();
        if state!(self, steps: u32).load(Relaxed) > context::header().settings.max_levels {
            outcome_word!(steps_endless).store(1, Relaxed);
            note_stop();
            return None;
        }
        let (nth, blocks) = (self.meetings(), self.blocks());
        let (from, has_queued) = (state!(self, from[nth]: u64), self.queued().load(Relaxed) != 0);
        let meeting = Barrier(frame_word(1 + nth % 2)).meet(
            from.load(Relaxed),
            blocks,
            signature.0,
            has_queued,
            Cache::Own,
        )?;
        if !meeting.any_flag {
            warp_stage::note_count();
        }
        from.store(meeting.word, Relaxed);
        state!(self, meetings: u32).store(nth.wrapping_add(1), Relaxed);
        self.queued().store(0, Relaxed);
        self.turns().store(0, Relaxed);
        (meeting.sum == u64::from(blocks) * u64::from(signature.0)).then_some(meeting.any_flag)
    }

    /// Runs `read` on each block's first thread while the others wait, and gives the block its result. The team does not meet.
    #[inline(always)]
    #[track_caller]
    pub fn in_each_block<T: Pod>(self, read: impl FnOnce() -> T) -> T {
        self.gather_warp();
        self.in_first_warp(Signature::new::<T>(0, 0), || {
            Some(if warp::lane_id() == 0 { read() } else { T::zeroed() })
        })
    }

    /// Ends the team, once the outcome says why. Every thread calls it.
    #[inline(always)]
    pub fn stop(self) -> ! {
        if thread::thread_idx_x() == 0 {
            note_stop();
        }
        sys::exit()
    }
}

#[inline(always)]
fn note_stop() {
    outcome_word!(team_stopped).fetch_max(if failure::any_panic() { 1 } else { STOPPED_FIRST }, Relaxed);
    failure::raise_alarm();
}

/// A block's barrier, which returns only if `holds` for every thread, and none has ended.
#[inline(always)]
#[track_caller]
pub fn require_all(holds: bool) {
    if thread::sync_threads_count(holds) != TEAM_THREADS {
        desert();
    }
}

/// Ends a thread that cannot go on with its team. If no failure explains that, the threads have disagreed.
#[cold]
#[inline(never)]
#[track_caller]
fn desert() -> ! {
    sys::mark_cold();
    if thread::thread_idx_x() == 0 && !failure::any_deserter() {
        runtime::fail(
            "a team's threads disagree on the next step or its range; between steps, use only captures and what \
             steps return",
        );
    }
    sys::exit()
}
