//! The CPU back end, on `dynpar-cpu`.

pub mod approximate;
mod memory;
#[cfg(test)]
pub mod model;
mod runtime;

use core::any::TypeId;
use core::mem::MaybeUninit;
use core::panic::Location;
use core::sync::atomic::Ordering;

#[cfg(not(test))]
use dynpar_cpu::thread as cpu;
pub use dynpar_cpu::thread::{Role, go_straight_on, is_checked, is_direct, is_watched, spread};
pub use dynpar_cpu::{Entry, check};
pub use memory::*;
pub use runtime::*;

pub use self::cpu::{ballot, block_scratch as context};
pub use self::cpu::{block_dim, block_idx, clock_ns, exit, grid_dim, lane, pause, sync_warp, thread_idx};
#[cfg(test)]
use self::model::thread as cpu;

/// What an atomic operation does to its word.
#[derive(Clone, Copy)]
#[cfg_attr(not(test), expect(dead_code, reason = "only a model asks for the ordering"))]
enum Access {
    Load(Ordering),
    Store(Ordering),
    Update(Ordering),
}

/// The threads in a block of a resident team. Each is a coroutine, and more would only slow every step.
pub const TEAM_THREADS: u32 = 64;

/// Whether to check rules whose breach is safe, and that would cost a GPU time.
pub const CHECKS_RULES: bool = true;

pub fn mark_cold() {}

pub fn mark_body() {}

pub fn mark_queueing() {}

pub fn mark_forking() {}

pub fn mark_meeting() {}

pub fn seems_in_team(look: impl FnOnce() -> bool) -> bool {
    look()
}

pub fn keep_rolled() {}

pub fn in_registers<T: Copy>(value: T) -> T {
    value
}

pub fn is_never(_: bool) -> bool {
    false
}

pub fn is_unobserved<T>(_: *const T) -> bool {
    false
}

pub fn sleep(_: u32) {
    pause();
}

/// The lanes that have the caller's `key`. The whole warp must call it.
pub fn lanes_with(key: u32) -> u32 {
    let mut own = [0; 32];
    let keys = shuffle_plain(u32::MAX, (&raw mut own).expose_provenance(), 0);
    let keys = core::ptr::with_exposed_provenance_mut::<[u32; 32]>(keys);
    // SAFETY: the first lane has lent its array, and waits below. Each lane writes its own word, and reads after all have.
    let keys = unsafe {
        (*keys)[lane() as usize] = key;
        sync_warp(u32::MAX);
        *keys
    };
    sync_warp(u32::MAX);
    keys.iter().rfold(0, |lanes, &theirs| lanes << 1 | u32::from(theirs == key))
}

fn site(location: &'static Location<'static>) -> usize {
    // One call may be compiled more than once, so the location's address is no identity.
    (location.file().len() << 48) ^ ((location.line() as usize) << 16) ^ location.column() as usize
}

#[track_caller]
pub fn barrier() {
    barrier_count(false);
}

#[track_caller]
pub fn barrier_count(predicate: bool) -> u32 {
    cpu::barrier(predicate, site(Location::caller()))
}

/// `instance` tells apart the copies of a generic caller.
#[track_caller]
pub fn active_mask(instance: usize) -> u32 {
    cpu::active_mask(site(Location::caller()) ^ instance.rotate_left(20))
}

/// What `value` is in lane `source`, or in this lane if that one is gone.
pub fn shuffle<T: Copy>(mask: u32, value: MaybeUninit<T>, source: u32) -> MaybeUninit<T> {
    let address = (&raw const value).expose_provenance() as u64;
    // Only an address of a value of this size may come back, whatever the other lanes wait in.
    let shuffle = |half| cpu::tagged_shuffle(size_of::<T>() as u32, mask, half, source % 32);
    let [low, high] = [address as u32, (address >> 32) as u32].map(shuffle);
    let theirs = core::ptr::with_exposed_provenance::<MaybeUninit<T>>(
        (u64::from(high) << 32 | u64::from(low)) as usize,
    );
    // SAFETY: the source lane lent its `value`, and waits in `sync_warp` until all have read it.
    let result = if theirs.is_null() { value } else { unsafe { theirs.read() } };
    cpu::sync_warp(mask);
    result
}

/// The same for a value with no padding, whose lanes may disagree on the type without harm.
pub fn shuffle_plain<T: bytemuck::Pod>(mask: u32, mut value: T, source: u32) -> T {
    for bytes in bytemuck::bytes_of_mut(&mut value).chunks_mut(4) {
        let mut word = [0; 4];
        word[..bytes.len()].copy_from_slice(bytes);
        let word = cpu::shuffle(mask, u32::from_ne_bytes(word), source % 32).to_ne_bytes();
        bytes.copy_from_slice(&word[..bytes.len()]);
    }
    value
}

pub fn shuffle_xor<T: bytemuck::Pod>(mask: u32, value: T, bits: u32) -> T {
    shuffle_plain(mask, value, lane() ^ bits)
}

pub fn shuffle_up<T: bytemuck::Pod>(mask: u32, value: T, delta: u32) -> T {
    shuffle_plain(mask, value, lane().checked_sub(delta).unwrap_or(lane()))
}

pub fn static_shared<Site: 'static, T: 'static>() -> *mut T {
    cpu::static_shared(TypeId::of::<(Site, T)>(), size_of::<T>()).cast()
}

pub fn dynamic_shared() -> (*mut u8, u32) {
    cpu::dynamic_shared()
}

pub fn shared_to_generic<T>(address: *mut T) -> *mut T {
    address
}

pub fn is_local_or_shared(address: u64) -> bool {
    cpu::is_local_or_shared(address as *const u8)
}

/// A view may hold a GPU's address, or outlive its buffer, anywhere but in a kernel.
#[track_caller]
#[inline]
pub fn require_kernel() {
    assert!(cpu::in_kernel(), "only a kernel can use a view's elements; on the host, use the `Buffer`");
}

/// Says whether the calling thread is in the code between steps, where it may not touch what steps write.
pub fn set_between_steps(is_between: bool) {
    if is_between { Role::BetweenSteps } else { Role::Scheduler }.take_over();
}

/// Stands before each use of memory that a step may write.
#[track_caller]
#[inline]
pub fn require_step() {
    assert!(
        !Role::BetweenSteps.is_current(),
        "every thread of a team runs the code between steps, so it cannot use what steps write; put this in `once`"
    );
}

pub fn cores() -> u32 {
    dynpar_cpu::Machine::workers() as u32
}

pub fn is_unwinding() -> bool {
    std::thread::panicking()
}

/// Runs a thread's body, and gives `report` the file, line and message of a panic in it.
#[inline]
pub fn guard(body: impl FnOnce(), report: impl FnOnce(&str, u32, &str)) {
    let _thread = check::is_checked().then(check::thread);
    if let Some(panic) = cpu::catch_panic(body) {
        report(&panic.file, panic.line, &panic.message);
    }
}

/// The executor has a barrier of its own, which can tell when it would hang.
pub fn grid_barrier(_in_memory: impl FnOnce()) {
    cpu::grid_sync();
}

/// Prints a line that ends in a newline and a zero.
pub fn print(line: &[u8]) {
    // As on a GPU, output that cannot be written is lost, and is no failure of the kernel.
    _ = std::io::Write::write_all(&mut std::io::stdout(), &line[..line.len() - 1]);
}

pub fn sqrt_f32(x: f32) -> f32 {
    x.sqrt()
}

pub fn sqrt_f64(x: f64) -> f64 {
    x.sqrt()
}

pub fn fma_f32(a: f32, b: f32, c: f32) -> f32 {
    a.mul_add(b, c)
}

pub fn fma_f64(a: f64, b: f64, c: f64) -> f64 {
    a.mul_add(b, c)
}
