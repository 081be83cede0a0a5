//! A list's levels as the steps of a resident team. Nothing in them can launch, so the list's door stays closed.

use core::mem::MaybeUninit;
use core::ops::Range;

use bytemuck::Pod;

use super::level::{self, is_runnable};
use super::{Level, Worklist, claim, storage};
use crate::atomic::Ordering::Relaxed;
use crate::ranges::Job;
use crate::ranges::team::run_loops;
use crate::runtime::{Scope, context};
use crate::sharing::resident::{Signature, Team};
use crate::sharing::warp_stage::{self, Outer, Track};
use crate::slice::check_index;
use crate::steps::Steps;
use crate::sys::{self, on_cpu};
use crate::{thread, warp};

/// The tasks of one level, as [`Steps::levels`] gives them. They are gone when that level ends.
#[derive(Clone, Copy)]
pub struct Frontier<T> {
    pub(super) level: Level<T>,
    /// At most the list's capacity.
    pub(super) len: u32,
}

#[expect(clippy::len_without_is_empty, reason = "a level with no tasks does not run")]
impl<T: Pod> Frontier<T> {
    /// Its level, through which steps push the next one's tasks.
    #[inline(always)]
    pub fn level(self) -> Level<T> {
        self.level
    }

    /// The number of tasks, which is never 0.
    #[inline(always)]
    pub fn len(self) -> u32 {
        self.len
    }

    /// The task at `position`. They are in no order.
    ///
    /// # Panics
    ///
    /// If `position` is out of bounds. On the CPU back end, also between steps and after the level has ended.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, position: u32) -> T {
        self.level.require_current();
        check_index(position, self.len);
        // SAFETY: just checked.
        unsafe { self.level.task(position) }
    }

    /// A step that runs the loop that `visit` gives for each task. It tells whether any was shared.
    #[inline(always)]
    pub(super) fn run_ranges<J: Job>(
        self,
        team: Team,
        scope: Scope,
        visit: impl Fn(T) -> (Range<u32>, J) + 'static,
    ) -> bool {
        team.gather_warp();
        let visit = move |position| Some(visit(self.get(position)));
        // SAFETY: the warp has just been gathered.
        unsafe { run_loops(team, scope, 0, self.len, visit) }
    }
}

/// A run on a team. Every thread has one, and makes the same calls.
pub struct Run<T> {
    team: Team,
    track: Track,
    pub level: Level<T>,
    /// Those of `level`, which may be more than the list holds.
    pub tasks: u64,
}

impl<T: Pod> Run<T> {
    /// Counts `level` and begins it, after `acquire` has run on one thread. Its pushes go through `track`.
    #[inline(always)]
    #[track_caller]
    pub fn open(team: Team, level: Level<T>, track: Track, acquire: impl FnOnce()) -> Self {
        let tasks = team.broadcast(Signature::new::<Self>(0, 0), || {
            acquire();
            claim::seal(level.list.storage(), level.index)
        });
        let run = Self { team, track, level, tasks };
        run.begin();
        run
    }

    /// Counts the next level and begins it. The team must have met since the last push, and since the last level began.
    #[inline(always)]
    #[track_caller]
    pub fn advance(&mut self) {
        self.level.index = self.level.index.wrapping_add(1);
        let counter = self.level.list.storage().counter(self.level.index);
        self.tasks = match self.track {
            Track::First => warp_stage::count(),
            Track::Second => self.team.in_each_block(|| storage::pushed(counter.load(Relaxed))),
        };
        self.begin();
    }

    #[inline(always)]
    #[track_caller]
    fn begin(&self) {
        let (list, index) = (self.level.list.storage(), self.level.index);
        // SAFETY: the list outlives the launch, and the team has met.
        unsafe {
            warp_stage::aim(self.track, list.target::<T>(index.wrapping_add(1)), index.wrapping_add(1))
        };
        // The last warp is the least likely to have tasks.
        if thread::thread_idx_x() == sys::TEAM_THREADS - 1 {
            level::begin(list, index, self.team.rank());
            if self.team.rank() == 0 && is_runnable(list, index, self.tasks) {
                level::count();
            }
        }
        if sys::CHECKS_RULES {
            // The check of a level reads what that thread has written.
            self.team.in_each_block(|| ());
        }
    }

    /// The level's tasks, if it can run.
    #[inline(always)]
    pub fn runnable(&self) -> Option<Frontier<T>> {
        is_runnable(self.level.list.storage(), self.level.index, self.tasks).then(|| self.frontier())
    }

    /// Those of them that fit, which may be none.
    #[inline(always)]
    pub fn frontier(&self) -> Frontier<T> {
        Frontier { level: self.level, len: self.tasks.min(self.level.list.capacity.into()) as u32 }
    }

    /// Frees the lists, in this order. If one has tasks left, the host hears why.
    #[inline(always)]
    #[track_caller]
    pub fn close<const N: usize>(runs: [Self; N]) {
        let (team, left) = (runs[0].team, runs.iter().fold(0, |left, run| left | run.tasks));
        // Every block must have counted the last level before its counter is cleared.
        let signature = Signature::new::<Self>(runs[0].level.index, left as u32);
        team.meet(signature);
        team.broadcast(signature, || {
            runs.iter().for_each(|run| level::end(run.level.list.storage(), run.tasks))
        });
    }
}

/// Gives the block `TRACKS` stages for each warp, and puts it behind the door of `list`. Its first thread gets what
/// those replace.
#[inline(always)]
#[track_caller]
pub fn enter<T: Pod, Site: 'static, const TRACKS: usize>(
    team: Team,
    list: Worklist<T>,
    keep: impl FnOnce(Outer, *mut u32),
) {
    team.in_each_block(|| {
        // SAFETY: the others wait, and the last meeting emptied their stages.
        keep(unsafe { warp_stage::open::<Site, TRACKS>() }, context::held_door());
        list.storage().door().hold();
    });
}

impl Steps {
    /// Runs `list` until no tasks are left, with steps of the caller's choice for each level.
    ///
    /// `each_level` is code between steps. Its steps read the level's tasks from the [`Frontier`], or pass them over,
    /// and push those of the next. So a search can choose for each level how to find the next one.
    ///
    /// ```
    /// use dynpar_device::prelude::*;
    ///
    /// /// Notes the sum of each level's tasks.
    /// #[kernel]
    /// fn halve(scope: Scope, list: Worklist<u32>, sums: SliceMut<u32>) {
    ///     list.push(7);
    ///     scope.steps(move |all| {
    ///         all.levels(list, |tasks| {
    ///             let sum = all.reduce(0..tasks.len(), move |at| tasks.get(at), Sum);
    ///             all.once(move || sums.set(tasks.level().index(), sum));
    ///             all.for_each(0..2 * tasks.len(), move |_, at| match tasks.get(at / 2) / 2 {
    ///                 0 => {}
    ///                 half => tasks.level().push(half),
    ///             });
    ///         });
    ///     });
    /// }
    ///
    /// let gpu = dynpar::Device::cpu();
    /// let (mut list, mut sums) = (gpu.worklist::<u32>(4)?, gpu.zeros::<u32>(3)?);
    /// gpu.load(&dynpar::Image::cpu_only())?.launch::<halve>(Grid::new(1, 1), (&mut list, &mut sums))?.wait()?;
    /// assert_eq!(sums.to_vec()?, [7, 6, 4]);
    /// # Ok::<(), dynpar::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the list is in another run. A level with more tasks than the list holds ends all steps, with an error.
    #[inline(always)]
    #[track_caller]
    pub fn levels<T: Pod>(self, list: Worklist<T>, mut each_level: impl FnMut(Frontier<T>)) {
        on_cpu! {
            let _role = sys::Role::Scheduler.assume();
            let mut each_level = |frontier| {
                let _role = sys::Role::BetweenSteps.assume();
                each_level(frontier);
            };
        }
        let team = self.team;
        // This run may lie inside a level of another list. Volatile, what that had takes no registers meanwhile.
        let mut outer = MaybeUninit::<(Outer, *mut u32)>::uninit();
        let kept = outer.as_mut_ptr();
        // SAFETY: a local variable.
        enter::<T, Frontier<T>, 1>(team, list, |stages, door| unsafe { kept.write_volatile((stages, door)) });
        let mut run = Run::open(team, Level { list, index: 0 }, Track::First, || list.acquire_alone(&list));
        while let Some(frontier) = run.runnable() {
            let meetings = team.meetings();
            each_level(frontier);
            if team.meetings() == meetings {
                team.gather_warp();
                team.meet(Signature::new::<Frontier<T>>(0, 0));
            }
            run.advance();
        }
        team.gather_warp();
        let is_cut_short = run.tasks > 0;
        Run::close([run]);
        if is_cut_short {
            team.stop();
        }
        let leave = || {
            if warp::lane_id() == 0 {
                // SAFETY: this thread wrote it. The others wait, and `close` has emptied their stages.
                unsafe {
                    let (stages, door) = kept.read_volatile();
                    warp_stage::restore(stages);
                    context::hold_door(door);
                }
            }
        };
        // This meeting also counts the outer list's next level again.
        team.meet_with(Signature::new::<Run<T>>(0, 0), leave, |_| ());
    }
}
