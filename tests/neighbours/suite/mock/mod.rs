//! A driver with one GPU, whose memory is the host's and whose kernels do nothing.
//!
//! Copies happen at once. A launch counts as running until the host has waited for it.

mod order;

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::HashMap;
use std::mem::offset_of;
use std::sync::{LazyLock, Mutex, MutexGuard};

use dynpar_device::abi::{Header, Outcome, Settings, marker};
use order::{Launches, Order, Root};

const NOT_READY: i32 = 600;
const OUT_OF_MEMORY: i32 = 2;

/// A kernel that dynpar did not compile. It takes no parameters.
pub const FOREIGN_ENTRY: &str = "foreign";

/// A larger fill is of memory that only kernels would read.
const MAX_FILL_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Mock {
    /// The status for each function that is to fail.
    pub faults: HashMap<&'static str, i32>,
    /// Whether the next launches report a panic.
    pub panics: bool,
    /// None unless a test wants it kept.
    pub order: Option<Order>,
    /// Of calls that wait until the whole GPU is idle.
    pub stalls: u32,
    /// Of calls that wait for one stream or event.
    pub waits: u32,
    pub device_bytes: usize,
    /// What `device_bytes` was when dynpar last ended a capture.
    pub bytes_at_end_of_capture: usize,
    pub peak_device_bytes: usize,
    pub memory_bytes: usize,
    pub last_budget: u32,
    /// Of drains that went into another stream than their kernel.
    pub detours: u32,
    pub pending_limit: usize,
    pub stack_bytes: usize,
    allocations: HashMap<usize, Layout>,
    /// As with the real driver, the next allocation of its size gets the same address.
    last_freed: Option<(usize, Layout)>,
    handles: usize,
    /// The last kernel that had a budget: its stream, and its place in the order.
    root: (usize, Option<Root>),
    /// The graph that each capturing stream is making.
    captures: HashMap<usize, usize>,
    graphs: HashMap<usize, Graph>,
    /// The pointer and the destructor of each user object.
    objects: HashMap<usize, (usize, extern "C" fn(usize))>,
}

#[derive(Default)]
struct Graph {
    budget: u32,
    objects: Vec<usize>,
    replays: Launches,
}

static MOCK: LazyLock<Mutex<Mock>> = LazyLock::new(|| {
    Mock { pending_limit: 2048, stack_bytes: 1 << 19, memory_bytes: 80 << 30, ..Mock::default() }.into()
});

thread_local! {
    static CONTEXTS: std::cell::RefCell<Vec<usize>> = const { std::cell::RefCell::new(Vec::new()) };
}

pub fn mock() -> MutexGuard<'static, Mock> {
    MOCK.lock().unwrap()
}

/// Makes it this process's driver: the loader gives a library that it already has to whoever asks for that name.
pub fn install() -> anyhow::Result<()> {
    extern "C" fn handle(name: *const u8, name_len: usize, words: &[usize; 10]) -> i32 {
        // SAFETY: the library passes a static string, and the words of a call that keeps the driver's rules.
        unsafe { mock().call(str::from_utf8_unchecked(std::slice::from_raw_parts(name, name_len)), *words) }
    }
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, include_bytes!(concat!(env!("OUT_DIR"), "/liblibrary.so")))?;
    // SAFETY: the library has no initialisers of its own, and that is the function's type.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(file.path())?));
        library.get::<extern "C" fn(extern "C" fn(_, _, &_) -> _)>(b"set_handler")?(handle);
    }
    Ok(())
}

impl Mock {
    pub fn new_handle(&mut self) -> usize {
        self.handles += 16;
        self.handles
    }

    pub fn begin_capture(&mut self, stream: usize) {
        let graph = self.new_handle();
        self.graphs.insert(graph, Graph::default());
        self.captures.insert(stream, graph);
    }

    /// Ends a capture of other code's, whose graph may from now on run at any time.
    pub fn end_capture(&mut self, stream: usize) -> usize {
        let handle = self.captures.remove(&stream).unwrap();
        let graph = self.graphs.get_mut(&handle).unwrap();
        graph.replays = self.order.as_mut().map_or(0, |order| order.launch(None, graph.budget));
        handle
    }

    pub fn destroy_graph(&mut self, graph: usize) {
        let Graph { objects, replays, .. } = self.graphs.remove(&graph).unwrap();
        self.order(|order| order.finish(replays));
        for (pointer, destructor) in objects.iter().filter_map(|object| self.objects.remove(object)) {
            destructor(pointer);
        }
    }

    fn order(&mut self, change: impl FnOnce(&mut Order)) {
        self.order.as_mut().map(change);
    }

    fn launch(&mut self, stream: usize, budget: u32) {
        match self.captures.get(&stream).and_then(|graph| self.graphs.get_mut(graph)) {
            Some(graph) => graph.budget = graph.budget.max(budget),
            None => self.order(|order| _ = order.launch(Some(stream), budget)),
        }
    }

    /// A tree counts from its kernel's start to its drain's end. One with no drain is not counted.
    fn launch_drain(&mut self, stream: usize) {
        let budget = self.last_budget;
        self.detours += u32::from(stream != self.root.0);
        match self.root.1.take() {
            Some(root) => self.order(|order| order.drain(stream, root, budget)),
            None => self.launch(stream, budget),
        }
    }

    /// # Safety
    ///
    /// `header` must be that of a Rust kernel's launch.
    unsafe fn launch_kernel(&mut self, stream: usize, header: *const Header) {
        let word = |offset| header.cast::<u8>().wrapping_add(offset);
        // SAFETY: a header starts with the outcome's address and the arena's, and ends with the settings.
        unsafe {
            let [outcome, arena] = header.cast::<[*mut Outcome; 2]>().read();
            let settings = size_of::<Header>() - size_of::<Settings>();
            if !arena.is_null() {
                self.last_budget = word(settings + offset_of!(Settings, budget)).cast::<u32>().read();
                let order = self.order.as_mut().filter(|_| !self.captures.contains_key(&stream));
                self.root = (stream, order.map(|order| order.root(stream)));
            }
            if self.panics {
                (*outcome).panics = 1;
                ((*outcome).alarm as *mut u32).write(1);
            }
        }
    }

    /// # Safety
    ///
    /// The words must be the parameters of the driver's function `name`.
    unsafe fn call(&mut self, name: &str, words: [usize; 10]) -> i32 {
        const CONTEXT: usize = 1;
        const PENDING_LAUNCH_COUNT: u32 = 4;
        const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
        const MULTIPROCESSOR_COUNT: u32 = 16;
        const HELPER: usize = 1;
        const KERNEL: usize = 2;
        const DRAIN: usize = 3;
        const CAPTURE_UNSUPPORTED: i32 = 900;
        const CAPTURE_ISOLATION: i32 = 905;

        if let Some(&status) = self.faults.get(name) {
            return status;
        }
        let [a, b, c, d, ..] = words;
        // SAFETY: the caller's promise.
        unsafe {
            let give = |value: usize| (a as *mut usize).write(value);
            let give_int = |value: u32| (a as *mut u32).write(value);
            match name {
                "cuDeviceGetCount" => give_int(1),
                "cuDeviceGet" => give_int(0),
                "cuDriverGetVersion" => give_int(13_000),
                "cuDeviceTotalMem_v2" => give(self.memory_bytes),
                "cuDeviceGetAttribute" => give_int(match b as u32 {
                    COMPUTE_CAPABILITY_MAJOR => 9,
                    MULTIPROCESSOR_COUNT => 132,
                    _ => 0,
                }),
                "cuGetErrorString" => (b as *mut *const std::ffi::c_char).write(c"the mock's words".as_ptr()),
                "cuDevicePrimaryCtxRetain" => give(CONTEXT),
                "cuCtxGetCurrent" => give(CONTEXTS.with_borrow(|stack| stack.last().copied().unwrap_or(0))),
                "cuCtxPushCurrent_v2" | "cuCtxSetCurrent" => CONTEXTS.with_borrow_mut(|stack| stack.push(a)),
                "cuCtxPopCurrent_v2" => _ = CONTEXTS.with_borrow_mut(Vec::pop),
                "cuCtxGetLimit" => {
                    give(if b as u32 == PENDING_LAUNCH_COUNT { self.pending_limit } else { self.stack_bytes })
                }
                "cuCtxSetLimit" if a as u32 == PENDING_LAUNCH_COUNT => self.pending_limit = b,
                "cuCtxSynchronize" => {
                    self.stalls += 1;
                    self.order(Order::finish_streams);
                }

                "cuMemAlloc_v2" | "cuMemHostAlloc" => {
                    if self.device_bytes + b > self.memory_bytes {
                        return OUT_OF_MEMORY;
                    }
                    let layout = Layout::from_size_align(b, 256).unwrap();
                    let reused = self.last_freed.take_if(|(_, freed)| *freed == layout);
                    let address =
                        reused.map_or_else(|| System.alloc(layout) as usize, |(address, _)| address);
                    self.allocations.insert(address, layout);
                    self.device_bytes += b;
                    self.peak_device_bytes = self.peak_device_bytes.max(self.device_bytes);
                    give(address);
                }
                "cuMemFree_v2" | "cuMemFreeHost" => {
                    let layout = self.allocations.remove(&a).unwrap();
                    if let Some((address, layout)) = self.last_freed.replace((a, layout)) {
                        System.dealloc(address as *mut u8, layout);
                    }
                    self.device_bytes -= layout.size();
                    self.stalls += 1;
                }
                "cuMemHostGetDevicePointer_v2" => give(b),
                "cuMemcpyAsync" | "cuMemcpyDtoHAsync_v2" | "cuMemcpyHtoDAsync_v2" => {
                    (a as *mut u8).copy_from(b as _, c)
                }
                "cuMemsetD8Async" if c <= MAX_FILL_BYTES => (a as *mut u8).write_bytes(b as u8, c),

                "cuModuleLoadData" | "cuStreamCreate" | "cuEventCreate" => give(self.new_handle()),
                "cuModuleUnload" => self.stalls += 1,
                "cuModuleGetFunction" => give(match std::ffi::CStr::from_ptr(c as _).to_str().unwrap() {
                    marker::DRAIN => DRAIN,
                    marker::FREE_HEAP | "sweep" | FOREIGN_ENTRY => HELPER,
                    _ => KERNEL,
                }),
                "cuLaunchKernel" if a == DRAIN => self.launch_drain(words[8]),
                "cuLaunchKernel" if a == KERNEL => {
                    self.launch_kernel(words[8], *(words[9] as *const *const Header))
                }

                "cuStreamQuery" | "cuStreamSynchronize" if self.captures.contains_key(&a) => {
                    return CAPTURE_UNSUPPORTED;
                }
                "cuStreamWaitEvent" if self.captures.contains_key(&a) => return CAPTURE_ISOLATION,
                "cuEventRecord" => self.order(|order| order.record(a, b)),
                "cuStreamWaitEvent" => self.order(|order| order.follow(a, b)),
                "cuStreamQuery" | "cuEventQuery"
                    if self.order.as_ref().is_some_and(|order| !order.is_over(a)) =>
                {
                    return NOT_READY;
                }
                "cuStreamSynchronize" | "cuEventSynchronize" => {
                    self.waits += 1;
                    self.order(|order| order.finish(order.end_of(a)))
                }

                "cuStreamBeginCapture_v2" => self.begin_capture(a),
                "cuStreamEndCapture" => {
                    self.bytes_at_end_of_capture = self.device_bytes;
                    (b as *mut usize).write(self.captures.remove(&a).unwrap())
                }
                "cuStreamGetCaptureInfo_v2" => {
                    let graph = self.captures.get(&a).copied().unwrap_or(0);
                    (b as *mut u32).write((graph != 0).into());
                    [c, d].into_iter().for_each(|place| (place as *mut usize).write(graph));
                }
                "cuGraphInstantiateWithFlags" => give(b),
                "cuGraphLaunch" => self.launch(b, self.graphs[&a].budget),
                "cuGraphExecDestroy" => self.destroy_graph(a),
                "cuUserObjectCreate" => {
                    let object = self.new_handle();
                    self.objects.insert(object, (b, std::mem::transmute::<usize, extern "C" fn(usize)>(c)));
                    give(object);
                }
                "cuGraphRetainUserObject" => self.graphs.get_mut(&a).unwrap().objects.push(b),
                _ => {}
            }
        }
        0
    }
}
