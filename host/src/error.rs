//! Everything that can go wrong on the host, or be reported to it.

use std::fmt;

use dynpar_device::{Grid, LaunchError};

use crate::failure::Chevrons;
use crate::{FailedLaunch, Fault, KernelPanic};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Its message gives the cause and the fix.
///
/// Versions are (major, minor), and architectures are 10 × major + minor.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    /// A kernel could not launch a child, and did not handle that itself.
    #[error(transparent)]
    Launch(Box<FailedLaunch>),
    /// A thread panicked or failed a bounds check. The device still works.
    #[error(transparent)]
    Panic(Box<KernelPanic>),
    /// A level of a worklist had more tasks than fit.
    #[error(
        "in `{kernel}`, a level of a worklist pushed {needed} tasks, but its capacity is {capacity}; make the worklist larger"
    )]
    WorklistFull { kernel: String, needed: u64, capacity: u64 },
    /// A worklist never ran out of tasks.
    #[error(
        "in `{kernel}`, a worklist still had tasks after {max_levels} levels; end the recursion, or raise `max_levels`"
    )]
    WorklistEndless { kernel: String, max_levels: u32 },
    /// A loop over steps never ended.
    #[error(
        "in `{kernel}`, a loop went on for more than {max_levels} steps; end the loop, or raise `max_levels`"
    )]
    StepsEndless { kernel: String, max_levels: u32 },
    /// A `filter` or a `flat_map` had more elements than its buffer.
    #[error(
        "in `{kernel}`, a step has {needed} elements to write, but its buffer holds {capacity}; make the buffer larger"
    )]
    OutputFull { kernel: String, needed: u64, capacity: u64 },
    /// The waiting tasks of a recursion did not fit in [`Limits::task_bytes`](crate::Limits::task_bytes).
    #[error(
        "in `{kernel}`, a recursion needs more than its {bytes} bytes of task memory; see that it ends, or raise `task_bytes`"
    )]
    TaskMemoryFull { kernel: String, bytes: u64 },
    /// The CPU back end met something that would hang a GPU or leave its results undefined.
    #[error(transparent)]
    Fault(Box<Fault>),
    /// A fault has ended the CUDA context.
    #[error("the CUDA context is lost, and all its memory with it: {detail}; then restart the process")]
    ContextLost { detail: String },
    /// More than one launch that nobody waited for has failed. Never empty, and oldest first.
    #[error("{} launches failed; the first: {}", .0.len(), .0.first().map(ToString::to_string).unwrap_or_default())]
    Several(Vec<Error>),

    /// The host's own launch has a shape that CUDA refuses.
    #[error("cannot launch `{kernel}`{}: {cause}{}", Chevrons(*grid), host_advice(*cause))]
    Configuration { kernel: String, grid: Grid, cause: LaunchError },
    /// More dynamic shared memory than the device has for the kernel.
    #[error(
        "on this device a block of `{kernel}` can have {most} bytes of dynamic shared memory, not {asked}; ask for less"
    )]
    SharedMemoryTooLarge { kernel: String, asked: u32, most: u32 },
    /// The kernel's `min_arch` is above what the module runs as.
    #[error("kernel `{kernel}` needs sm_{needs} or later, but on this GPU its module runs as sm_{has}")]
    KernelNeedsNewerGpu { kernel: String, needs: u32, has: u32 },
    /// The module has no such entry.
    #[error(
        "the module has no kernel `{kernel}`; load the image of the crate that defines it, and declare a C++ kernel `extern \"C\"`"
    )]
    NoSuchKernel { kernel: String },
    /// The host's build of a kernel and the GPU's disagree on an argument, counted from 1 after the `Scope`.
    #[error(
        "argument {argument} of `{kernel}`, a `{type_name}`, has one layout on the host and another on the GPU; give the kernel crate the same features in Cargo.toml as in `CudaBuilder::features`"
    )]
    LayoutMismatch { kernel: String, argument: usize, type_name: &'static str },
    /// A cooperative launch of a kernel that has a `Scope`, or with a trace.
    #[error(
        "`{kernel}` cannot be cooperative and also take a `Scope` or be traced: CUDA forbids device launches in a cooperative grid"
    )]
    CooperativeScope { kernel: String },
    /// A cooperative grid that cannot be resident at once.
    #[error(
        "a cooperative launch of `{kernel}` has room for {fit} blocks of this size, not {blocks}; use fewer and loop"
    )]
    CooperativeTooLarge { kernel: String, blocks: u64, fit: u32 },
    /// An argument is a view of no live buffer.
    #[error(
        "an argument of `{kernel}` is a view of a buffer that has been dropped, or of memory that was never registered; keep the buffer until the launch, or see `Device::register`"
    )]
    StaleView { kernel: String },
    /// An argument is a view of another device's buffer.
    #[error("an argument of `{kernel}` is a view of another device's buffer; upload the data to this device")]
    ViewOfOtherDevice { kernel: String },
    /// One argument can change what another counts on staying the same.
    #[error(
        "among the arguments of `{kernel}`, a `SliceMut` overlaps a `Slice`; pass a `SliceMut` for both, or use two buffers"
    )]
    AliasedViews { kernel: String },
    /// A stream or buffer was used with a device that it does not belong to.
    #[error("the {what} belongs to another device")]
    OtherDevice { what: &'static str },

    /// Work that has gone into a graph was waited for.
    #[error(
        "this work is being recorded into a graph, and runs only when that is replayed; wait for the replay"
    )]
    OnlyRecorded,
    /// The stream of [`Device::record`](crate::Device::record) was kept.
    #[error("this stream belongs to a recording that has ended; use it only inside `Device::record`")]
    RecordingOver,
    /// Something that cannot be part of a graph.
    #[error("a graph cannot hold {what}; do that outside the recording or the capture")]
    NotRecordable { what: &'static str },
    /// Other code began to capture a stream of dynpar's too early.
    #[error(
        "this stream was captured while it had work that nobody had waited for; synchronize it before the capture"
    )]
    CapturedWhileBusy,
    /// A graph was replayed inside [`Pinned::read`](crate::Pinned::read) or `write`.
    #[error(
        "the graph copies pinned memory that is being read or written; replay it once that closure has returned"
    )]
    PinnedInUse,

    /// More elements than a view can index.
    #[error("a buffer holds at most {} elements, not {len}; split the data", u32::MAX)]
    TooLong { len: u64 },
    /// The device has no room.
    #[error("out of device memory for {bytes} bytes; use less data, or smaller queues in `Limits`")]
    OutOfMemory { bytes: u64 },
    /// The two sides of a copy differ in length.
    #[error("cannot copy {given} elements into a buffer of {len}; the lengths must be equal")]
    LengthMismatch { given: usize, len: usize },
    /// An index past a buffer's end.
    #[error("index {index} is out of bounds for a buffer of {len} elements")]
    OutOfBounds { index: usize, len: usize },
    /// A range that is no part of its buffer.
    #[error("the range {start}..{end} runs backwards or past the end of a buffer of {len} elements")]
    BadRange { start: usize, end: usize, len: usize },
    /// The two sides of a copy share elements.
    #[error("the source and the target of a copy overlap; copy through a second buffer")]
    OverlappingCopy,
    /// Foreign memory at an address that no such element can have.
    #[error("{address:#x} is not the address of elements aligned to {alignment} bytes")]
    BadAddress { address: u64, alignment: usize },
    /// A limit was given a value that it cannot have.
    #[error("the {name} cannot be {value}: {problem}")]
    Limit { name: &'static str, value: u64, problem: String },

    /// The driver's library could not be opened.
    #[error(
        "the NVIDIA driver is missing: {library} did not load ({detail}); install the driver, or use the CPU back end"
    )]
    NoDriver { library: &'static str, detail: String },
    /// The driver is there, but has no GPU to offer.
    #[error(
        "the NVIDIA driver found no usable GPU: {detail}; check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or use the CPU back end"
    )]
    NoGpu { detail: String },
    /// The driver is there, but does not start.
    #[error(
        "the NVIDIA driver is installed but does not start: {detail}; see what `nvidia-smi` says, and after an update of the driver restart the machine"
    )]
    BrokenDriver { detail: String },
    /// The process is a client of the Multi-Process Service.
    #[error(
        "this GPU is shared through MPS, which allows no kernel that launches kernels: {detail}; run the program outside MPS"
    )]
    NoDeviceLaunchUnderMps { detail: String },
    /// There are fewer GPUs than that.
    #[error("there is no GPU {ordinal}: the driver lists {count}, numbered from 0")]
    NoSuchGpu { ordinal: u32, count: u32 },
    /// There is no context to adopt.
    #[error("no GPU's primary context is current on this thread; use `Device::cuda_ordinal`")]
    NoPrimaryContext,
    /// The CPU back end was asked for something that only CUDA has.
    #[error("the CPU back end cannot use {what}; open a CUDA device")]
    NeedsGpu { what: &'static str },
    /// A GPU was given [`Image::cpu_only`](crate::Image::cpu_only).
    #[error(
        "this image has no GPU code; build the kernels with dynpar-build and load `include_kernels!`, or use the CPU back end"
    )]
    CpuOnlyImage,
    /// Nothing in the image fits the GPU.
    #[error(
        "the image `{image}` has no {what} for this GPU, sm_{gpu}; it has {built}; build it for this architecture"
    )]
    NoCodeForGpu { image: &'static str, what: &'static str, gpu: u32, built: String },
    /// What should be `libcudadevrt.a` is not.
    #[error("cannot link with libcudadevrt.a: {detail}")]
    BadArchive { detail: String },
    /// `libcudadevrt.a` has no code for the GPU.
    #[error(
        "libcudadevrt.a lacks this GPU's architecture, sm_{gpu}: it has {holds:?}; build with a CUDA toolkit that supports the GPU"
    )]
    ArchiveLacksGpu { gpu: u32, holds: Vec<u32> },
    /// The toolkit that built the program is too new for the driver.
    #[error("libcudadevrt.a is from CUDA {}.{}, which is newer than the driver's {}.{}; update the driver, or build with an older toolkit", archive.0, archive.1, driver.0, driver.1)]
    ArchiveTooNew { archive: (u32, u32), driver: (u32, u32) },
    /// The driver's linker failed.
    #[error("the driver could not link the kernels: {log}")]
    Link { log: String },
    /// Any other refusal by the driver.
    #[error("the CUDA driver failed while {doing}: {detail}")]
    Driver { doing: &'static str, detail: String },
}

fn host_advice(cause: LaunchError) -> &'static str {
    if cause == LaunchError::TooMuchSharedMemory { ", or use `Launcher::large_shared_memory`" } else { "" }
}

/// The same as `Display`, since `unwrap` and a `main` that returns an error print this.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
