//! The host's side of the CUDA back end, on a mock driver.

mod admission;
mod errors;
mod memory;

use admission::*;
use anyhow::Result;
use dynpar::{Device, Module};
use errors::*;
use memory::*;

use crate::{KERNELS, Named, named};

pub const CASES: Named<fn() -> Result<()>> = named![
    a_broken_driver_is_not_taken_for_none,
    mps_is_named,
    fatal_errors_lose_the_context,
    a_late_limit_can_only_shrink_budgets,
    the_context_is_current_only_when_asked_for,
    two_copies_keep_within_one_pool,
    copies_that_start_at_once_find_each_other,
    captured_graphs_take_at_most_half_the_pool,
    a_stream_of_ours_can_be_captured_once_it_is_idle,
    poll_frees_nothing,
    an_arena_goes_with_its_module,
    a_buffer_takes_the_place_of_idle_arenas,
    traces_and_kept_launches_take_bounded_memory,
    mixed_launches_leave_nothing_behind,
];

fn open() -> Result<Module> {
    Ok(Device::cuda()?.load(&KERNELS)?)
}
