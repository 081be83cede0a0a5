//! NVIDIA GPUs, through PTX.

pub mod approximate;
mod block;
#[cfg_attr(not(feature = "rust-cuda"), path = "stock.rs")]
#[cfg_attr(feature = "rust-cuda", path = "rust_cuda.rs")]
mod compiler;
mod memory;
mod runtime;

use core::arch::asm;
use core::mem::MaybeUninit;

pub use block::*;
pub use compiler::*;
pub use memory::*;
pub use runtime::*;

/// The address of a kernel's entry.
pub type Entry = *const ();

/// The threads in a block of a resident team. The largest block fills a multiprocessor with the fewest
/// blocks to wait for, and leaves each thread 64 registers.
pub const TEAM_THREADS: u32 = 1024;

pub const CHECKS_RULES: bool = false;

/// Reads a special register that is fixed for the thread's life.
macro_rules! special {
    ($name:literal) => {{
        let value: u32;
        // SAFETY: it reads a register and nothing else.
        unsafe { asm!(concat!("mov.u32 {}, %", $name, ";"), out(reg32) value, options(pure, nomem, nostack)) };
        value
    }};
}

#[inline(always)]
pub fn lane() -> u32 {
    special!("laneid")
}

/// For traces alone: PTX leaves this clock unspecified in code that was written for another architecture.
#[inline(always)]
pub fn clock_ns() -> u64 {
    let now;
    // SAFETY: it reads a register and nothing else.
    unsafe { asm!("mov.u64 {}, %globaltimer;", out(reg64) now, options(nomem, nostack)) };
    now
}

/// Marks the calling function, which is never inlined, for the builder to hold to few registers.
#[inline(always)]
pub fn mark_cold() {
    // SAFETY: a comment.
    unsafe { asm!(crate::__marker!(cold), options(nomem, nostack)) };
}

/// The same for one that holds a loop's body, and may have more.
#[inline(always)]
pub fn mark_body() {
    // SAFETY: a comment.
    unsafe { asm!(crate::__marker!(body), options(nomem, nostack)) };
}

/// Tells the builder that every kernel which can get here needs a drain.
#[inline(always)]
pub fn mark_queueing() {
    // SAFETY: a comment.
    unsafe { asm!(crate::__marker!(queues), options(nomem, nostack)) };
}

/// The same for task memory.
#[inline(always)]
pub fn mark_forking() {
    // SAFETY: a comment.
    unsafe { asm!(crate::__marker!(forks), options(nomem, nostack)) };
}

/// Tells the builder to inline the calling function, and that it needs the teams' rooms.
#[inline(always)]
pub fn mark_meeting() {
    // SAFETY: a comment.
    unsafe { asm!(crate::__marker!(meets), options(nomem, nostack)) };
}

/// Whether the caller seems to be a resident team's. The builder makes that a constant, where the CPU back end must `look`.
#[inline(always)]
pub fn seems_in_team(_look: impl FnOnce() -> bool) -> bool {
    let answer: u32;
    // SAFETY: it only sets a register.
    unsafe {
        asm!(concat!("mov.u32 {}, ", crate::__marker!(not_in_team)), out(reg32) answer, options(nomem, nostack))
    };
    answer != 0
}

/// Keeps ptxas from unrolling the loop whose body starts with it.
#[inline(always)]
pub fn keep_rolled() {
    // SAFETY: a directive.
    unsafe { asm!(".pragma \"nounroll\";", options(nomem, nostack)) };
}

/// Called in a polling loop. The load that polls is pause enough.
#[inline(always)]
pub fn pause() {}

/// The same for a loop in which thousands of warps may poll for long.
#[inline(always)]
pub fn sleep(nanos: u32) {
    // SAFETY: it only waits.
    unsafe { asm!("nanosleep.u32 {};", in(reg32) nanos, options(nomem, nostack)) };
}

/// Gives `value` back. LLVM leaves a struct on the stack if it is only ever copied whole, and this takes it apart.
#[inline(always)]
pub fn in_registers<T: Copy>(value: T) -> T {
    let same = |mut word: MaybeUninit<u32>| {
        // SAFETY: a comment.
        unsafe { asm!("// {}", inout(reg32) word, options(pure, nomem, nostack)) };
        word
    };
    if size_of::<T>() <= 128 {
        // SAFETY: no word has changed.
        unsafe { each_word(MaybeUninit::new(value), same).assume_init() }
    } else {
        value
    }
}

/// The lanes that have the caller's `key`. The whole warp must call it.
#[inline(always)]
pub fn lanes_with(key: u32) -> u32 {
    let lanes;
    // SAFETY: it only compares registers.
    unsafe { asm!("match.any.sync.b32 {}, {}, -1;", out(reg32) lanes, in(reg32) key, options(nostack)) };
    lanes
}

/// What `value` is in lane `source`. If that lane is gone, the bits mean nothing. All lanes must be at
/// the same call.
#[inline(always)]
pub fn shuffle<T: Copy>(mask: u32, value: MaybeUninit<T>, source: u32) -> MaybeUninit<T> {
    each_word(value, |word| shuffle_word(mask, word, source, crate::sys::marker::CAPTURE_CLAMP))
}

#[inline(always)]
fn each_word<T: Copy>(
    value: MaybeUninit<T>,
    change: impl Fn(MaybeUninit<u32>) -> MaybeUninit<u32>,
) -> MaybeUninit<T> {
    #[repr(C)]
    #[derive(Clone, Copy)]
    union Padded<T: Copy> {
        value: MaybeUninit<T>,
        _alignment: [u32; 0],
    }
    let mut padded = Padded { value };
    let words = (&raw mut padded).cast::<MaybeUninit<u32>>();
    unrolled!(size_of::<Padded<T>>() / 4, |at| {
        // SAFETY: the union is a whole number of aligned words.
        unsafe { words.add(at).write(change(words.add(at).read())) };
    });
    // SAFETY: any bits are a `MaybeUninit`.
    unsafe { padded.value }
}

#[inline(always)]
pub fn shuffle_plain<T: bytemuck::Pod>(mask: u32, value: T, source: u32) -> T {
    // SAFETY: the hardware gives some bits, and any bits are a `Pod`.
    unsafe { each_word(MaybeUninit::new(value), |word| shuffle_word(mask, word, source, 31)).assume_init() }
}

/// From the lane whose number differs in `bits`. It needs no register for that number.
#[inline(always)]
pub fn shuffle_xor<T: bytemuck::Pod>(mask: u32, value: T, bits: u32) -> T {
    // SAFETY: as for `shuffle_plain`.
    unsafe { each_word(MaybeUninit::new(value), |word| shuffle_word_xor(mask, word, bits)).assume_init() }
}

/// From the lane `delta` below, which is less than 32, or else from the caller.
#[inline(always)]
pub fn shuffle_up<T: bytemuck::Pod>(mask: u32, value: T, delta: u32) -> T {
    // SAFETY: as for `shuffle_plain`.
    unsafe { each_word(MaybeUninit::new(value), |word| shuffle_word_up(mask, word, delta)).assume_init() }
}

/// Never inlined, since each copy of the `asm!` would be an array of its own. The builder removes the calls.
#[inline(never)]
#[expect(clippy::extra_unused_type_parameters, reason = "each `Site` must get an instance of its own")]
pub fn static_shared<Site: 'static, T: 'static>() -> *mut T {
    let address;
    // SAFETY: it declares an array and takes its address.
    unsafe {
        asm!(
            concat!("{{ ", crate::__marker!(shared_array), "{}]; mov.u64 {}, dynpar_array; }}"),
            const if size_of::<T>() == 0 { 1 } else { size_of::<T>() },
            out(reg64) address,
            options(nomem, nostack),
        );
    }
    address
}

#[inline(always)]
pub fn dynamic_shared() -> (*mut u8, u32) {
    (dynamic_shared_base(), special!("dynamic_smem_size"))
}

#[inline(always)]
pub fn shared_to_generic<T>(address: *mut T) -> *mut T {
    let generic: u64;
    // SAFETY: arithmetic on an address.
    unsafe {
        asm!("cvta.shared.u64 {}, {};", out(reg64) generic, in(reg64) address as u64, options(pure, nomem, nostack))
    };
    generic as *mut T
}

#[inline(always)]
pub fn is_local_or_shared(address: u64) -> bool {
    let found: u32;
    // SAFETY: arithmetic on an address.
    unsafe {
        asm!(
            "{{ .reg .pred l, s; isspacep.local l, {0}; isspacep.shared s, {0}; or.pred l, l, s; selp.u32 {1}, 1, 0, l; }}",
            in(reg64) address,
            out(reg32) found,
            options(pure, nomem, nostack),
        );
    }
    found != 0
}

#[inline(always)]
pub fn require_kernel() {}

#[inline(always)]
pub fn set_between_steps(_: bool) {}

#[inline(always)]
pub fn require_step() {}

#[inline(always)]
pub fn is_unwinding() -> bool {
    false
}

#[inline(always)]
pub fn guard(body: impl FnOnce(), _report: impl FnOnce(&str, u32, &str)) {
    body();
}

/// Ends this thread alone. A trap would destroy the context.
#[inline(always)]
pub fn exit() -> ! {
    // SAFETY: barriers and shuffles go on without a thread that has exited.
    unsafe { asm!("exit;", options(noreturn, nostack)) }
}

/// A GPU has no instruction for it.
#[inline(always)]
pub fn grid_barrier(in_memory: impl FnOnce()) {
    in_memory();
}

macro_rules! arithmetic {
    ($($name:ident($($arg:ident),*): $ty:ty, $reg:ident = $text:literal;)*) => {$(
        #[inline(always)]
        pub fn $name($($arg: $ty),*) -> $ty {
            let result;
            // SAFETY: arithmetic on registers.
            unsafe { asm!($text, out($reg) result, $(in($reg) $arg.to_bits(),)* options(pure, nomem, nostack)) };
            <$ty>::from_bits(result)
        }
    )*};
}
arithmetic! {
    sqrt_f32(x): f32, reg32 = "sqrt.rn.f32 {}, {};";
    sqrt_f64(x): f64, reg64 = "sqrt.rn.f64 {}, {};";
    fma_f32(a, b, c): f32, reg32 = "fma.rn.f32 {}, {}, {}, {};";
    fma_f64(a, b, c): f64, reg64 = "fma.rn.f64 {}, {}, {}, {};";
}
