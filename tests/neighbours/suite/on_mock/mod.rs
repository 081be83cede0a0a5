//! The host's side of the CUDA back end, on a mock driver.

mod admission;
mod errors;
mod graphs;
mod memory;
mod streams;

use admission::*;
use anyhow::Result;
use dynpar::{Device, Module};
use errors::*;
use graphs::*;
use memory::*;
use streams::*;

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
    an_abandoned_recording_ends_before_its_memory_is_freed,
    a_new_buffer_does_not_pass_for_registered_memory_that_is_gone,
    a_foreign_launch_does_not_hide_a_budget_that_no_longer_fits,
    a_module_cannot_enlarge_the_stack_during_a_recording,
    a_capture_repairs_the_worklist_of_a_failed_launch,
    synchronize_waits_once,
    synchronize_covers_another_threads_default_stream,
    printing_a_stream_does_not_share_it,
    poll_frees_nothing,
    traces_of_many_sizes_take_bounded_memory,
    an_arena_goes_with_its_module,
    a_buffer_takes_the_place_of_idle_arenas,
    traces_and_kept_launches_take_bounded_memory,
    mixed_launches_leave_nothing_behind,
];

fn open() -> Result<Module> {
    Ok(Device::cuda()?.load(&KERNELS)?)
}
