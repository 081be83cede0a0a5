//! What the device code leaves in the compiler's output for the builder to find.
//!
//! Rust has no way to say these things, so most travel as comments in `asm!`. Each has a macro arm,
//! because `asm!` takes only literals, and a constant for the builder.

/// The text of a marker, by its name in lower case.
#[doc(hidden)]
#[macro_export]
macro_rules! __marker {
    (kernel) => {
        "// dynpar-kernel "
    };
    (cold) => {
        "// dynpar-cold"
    };
    (body) => {
        "// dynpar-body"
    };
    (panic_handler) => {
        "// dynpar-panic-handler"
    };
    (queues) => {
        "// dynpar-queues"
    };
    (forks) => {
        "// dynpar-forks"
    };
    (meets) => {
        "// dynpar-meets"
    };
    (not_in_team) => {
        "0; // dynpar-in-team"
    };
    (foreign) => {
        "// dynpar-foreign "
    };
    (shared_array) => {
        ".shared .align 16 .b8 dynpar_array["
    };
    (builtin) => {
        "dynpar_builtin_"
    };
    (bounds_check) => {
        "dynpar_builtin_bounds_check"
    };
    (free_heap) => {
        "dynpar_free_heap"
    };
    (drain) => {
        "dynpar_drain"
    };
}

/// Starts the line of `key=value` pairs that describes an entry.
pub const KERNEL: &str = __marker!(kernel);

/// Stands in a rarely called function, which is to be held to few registers.
pub const COLD: &str = __marker!(cold);

/// Stands in a rarely called function that holds a loop's body, and so needs more registers than a cold one.
pub const BODY: &str = __marker!(body);

/// Stands in the panic handler, which never formats a panic's arguments.
pub const PANIC_HANDLER: &str = __marker!(panic_handler);

/// Stands in code that needs a launch queue and a drain.
pub const QUEUES: &str = __marker!(queues);

/// Stands in code that needs task memory.
pub const FORKS: &str = __marker!(forks);

/// Stands where a resident team meets, in a function that is to be inlined whatever its size. Such code needs
/// the teams' rooms.
pub const MEETS: &str = __marker!(meets);

/// Ends an instruction whose 0 is to become 1 in a function where a team meets.
pub const NOT_IN_TEAM: &str = __marker!(not_in_team);

/// Comes before the name of another compiler's kernel, which Rust-CUDA can declare only as a function.
pub const FOREIGN: &str = __marker!(foreign);

/// Declares the array of a `shared_array!`, up to its size.
pub const SHARED_ARRAY: &str = __marker!(shared_array);

/// Starts the symbol of a function that stands in for an instruction that LLVM gets wrong.
pub const BUILTIN: &str = __marker!(builtin);

/// The builtin that stands in for `core`'s panic at an index out of bounds.
pub const BOUNDS_CHECK: &str = __marker!(bounds_check);

/// The symbol of the entry that frees all that a module's kernels have allocated.
pub const FREE_HEAP: &str = __marker!(free_heap);

/// The symbol of the entry that issues queued launches.
pub const DRAIN: &str = __marker!(drain);

/// Part of the symbol of a static whose one purpose is to keep an entry from being optimised away.
pub const KEEPER: &str = "DYNPAR_ENTRY_KEEPER";

/// The clamp of a shuffle that moves a closure's captures. The hardware ignores its sixth bit.
pub const CAPTURE_CLAMP: u32 = 63;

/// The symbol of one of several kernels that a macro made from the same tokens, by its place.
pub fn twin_symbol(symbol: &str, place: u32) -> impl core::fmt::Display {
    core::fmt::from_fn(move |f| write!(f, "{symbol}_{place:08x}"))
}
