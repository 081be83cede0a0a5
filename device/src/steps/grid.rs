//! The child grid whose blocks become a resident team.

use dynpar_macros::kernel;

use crate::abi::{Captured, Grid};
use crate::children::stream::Place;
use crate::runtime::Scope;
use crate::sharing::resident::Team;
use crate::sharing::team;
use crate::sys::TEAM_THREADS;

/// Runs `work` on every thread of a team, once the calling grid and its other work are complete.
#[inline(always)]
pub fn launch<F: FnOnce(Scope, Team) + Copy + Send + 'static>(scope: Scope, work: F) {
    scope.launch_at::<resident<F>>(
        Grid::new(team::full_size(), TEAM_THREADS),
        Place::LEVELS,
        (Captured(work),),
    );
}

#[kernel(max_threads = 1024, min_blocks = 1)]
fn resident<F: FnOnce(Scope, Team) + Copy + Send + 'static>(scope: Scope, work: Captured<F>) {
    // SAFETY: `launch` made this grid.
    if let Some(team) = unsafe { Team::form() } {
        work.0(scope, team);
        team.dissolve();
    }
}
