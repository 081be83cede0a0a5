//! Chooses where a warp's ranges run. Only speed depends on it. Amounts of work are in steps of 32 indices.

use crate::reduction::Sum;
use crate::runtime::Scope;
use crate::sharing::crowd::Crowd;
use crate::tuning::{
    HELPERS, HELPERS_IN_SMALL_GRID, INNER_PATIENCE, LAUNCH_WORTH, LONE_RANGE, LONG_RANGE,
    LONG_RANGE_IN_FULL_GRID, NESTED_COST, NESTED_HELPERS, PARTS_OF_LONG_RANGE, PATIENCE_PER_WAVE,
    SPARSE_GRID,
};
use crate::warp::{self, WARP_SIZE};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Keep,
    /// To the grid's other warps.
    Offer,
    Child,
}

/// What `warp_range` comes to. A body that `nests` is taken to cost more.
#[inline(always)]
fn unit(scope: Scope, nests: bool) -> u32 {
    (scope.warp_range / WARP_SIZE / if nests { NESTED_COST } else { 1 }).min(1 << 12)
}

/// The steps from which a range is worth an offer of its own. The more of the device a grid fills, the less an
/// offer gains.
#[inline(always)]
fn long(scope: Scope, nests: bool, crowd: Crowd) -> f32 {
    let filled = if nests { 0.0 } else { (crowd.warps / crowd.resident_warps).min(1.0) };
    unit(scope, nests) as f32 * (LONG_RANGE + filled * (LONG_RANGE_IN_FULL_GRID - LONG_RANGE))
}

#[inline(always)]
pub fn least_part(scope: Scope, nests: bool) -> u32 {
    ((long(scope, nests, Crowd::here(scope)) / PARTS_OF_LONG_RANGE) as u32).max(1)
}

#[inline(always)]
pub fn is_sparse(crowd: Crowd) -> bool {
    SPARSE_GRID * crowd.warps < crowd.resident_warps
}

/// Unless some lane's range is worth it, a warp keeps them all without asking [`choose`].
#[inline(always)]
pub fn is_worth_asking(scope: Scope, nests: bool, len: u32) -> bool {
    // Many short nested ranges may add up to too much.
    len / WARP_SIZE >= (unit(scope, nests) / 2).max(1) || nests && len > 0 && is_sparse(Crowd::here(scope))
}

/// Whether a warp of any grid could lose its [`patience`] with 32 ranges of this length.
#[inline(always)]
pub fn is_worth_a_launch(scope: Scope, len: u32) -> bool {
    len as f32 > unit(scope, false) as f32 * LAUNCH_WORTH
}

/// How many times more a warp takes on here than at the end of its grid, outside any loop's body. Work that is
/// over before the last blocks have started delays nothing, and a body's work is already spread by its loop.
#[inline(always)]
fn slack(scope: Scope, nests: bool, crowd: Crowd) -> f32 {
    let waves = (crowd.warps_to_come / crowd.resident_warps - 1.0).max(0.0);
    (if nests { 1.0 } else { 1.0 + PATIENCE_PER_WAVE * waves })
        * if scope.level > 0 { INNER_PATIENCE } else { 1.0 }
}

/// The most that a warp runs itself rather than launch a child grid.
#[inline(always)]
pub fn patience(scope: Scope, nests: bool) -> u32 {
    (unit(scope, nests) as f32 * LAUNCH_WORTH * slack(scope, nests, Crowd::here(scope))) as u32
}

/// The whole warp calls it, each lane with the length of its range.
#[inline(always)]
pub fn choose(scope: Scope, nests: bool, len: u32) -> Route {
    let (crowd, steps) = (Crowd::here(scope), len / WARP_SIZE);
    let (load, least) = match nests && is_sparse(crowd) {
        true => (warp::reduce(len.min(1 << 26), Sum) / WARP_SIZE, 0),
        false => (warp::reduce(steps.min(1 << 26), Sum), LONE_RANGE),
    };
    let helpers = match (nests, 2.0 * crowd.warps < crowd.resident_warps) {
        (true, _) => NESTED_HELPERS,
        (false, true) => HELPERS_IN_SMALL_GRID,
        (false, false) => HELPERS,
    };
    // The cap bounds how long a float sum's chain of additions can get.
    let long = (long(scope, nests, crowd) * slack(scope, nests, crowd)).min(4096.0);
    let has_long = warp::any(warp::FULL_MASK, steps as f32 >= long);
    if load as f32 > patience(scope, nests) as f32 * helpers.min(crowd.warps) && len > least {
        Route::Child
    } else if has_long && steps >= least_part(scope, nests) {
        Route::Offer
    } else {
        Route::Keep
    }
}
