//! Runs the crate's own protocols under [`loom`], which tries their interleavings and weak orderings.
//!
//! To write a model, call [`check`] from a unit test:
//!
//! 1. Make the global memory with [`zeroed`], and set it up with ordinary writes.
//! 2. Run the real functions in [`grid`] or [`spawn`]. Each thread of a model is a block of one thread, with
//!    a context of its own, so barriers and warp operations return at once. Loom allows four such threads in
//!    all, and two or three keep a test quick. [`as_block`] needs no thread.
//! 3. Assert on what they return, on memory, or on [`launches`].
//!
//! Loom sees every atomic and fence on global memory, and `sys::pause`, which a polling loop must call. It
//! does not see ordinary reads and writes: put a [`Plain`] beside data that a protocol must make visible.
//! `admission::models::root` gives a header with an arena. The tests below are the smallest examples.

use std::alloc::{Layout, alloc, dealloc};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::Ordering::{self, Relaxed, Release};

use dynpar_cpu::{Launch, Stream};
use loom::sync::atomic::AtomicUsize;
use loom::thread::JoinHandle;

use super::Access;

/// The most words of global memory that one model may use atomically.
const MAX_WORDS: usize = 48;

/// Nearly every race needs fewer, and each one more multiplies a test's time.
const MAX_PREEMPTIONS: usize = 3;

/// A word of global memory. Loom's atomic holds an index into `values`, so that it can be made before the
/// word is known: loom takes an atomic that is made in the middle of a race for a race itself.
struct Word {
    values: Vec<Vec<u8>>,
    /// What the model last left in memory. Anything else there is from an ordinary write.
    latest: Vec<u8>,
}

/// One interleaving's state.
#[derive(Default)]
struct Execution {
    /// One for each of `words`, and the rest for words to come.
    atomics: Vec<Rc<AtomicUsize>>,
    words: Vec<Word>,
    /// Indices into `words`, by address and size.
    places: BTreeMap<(usize, usize), usize>,
    plain: Vec<loom::cell::Cell<u64>>,
    allocations: Vec<(*mut u8, Layout)>,
    launches: Vec<(Launch, Stream)>,
    /// Stands for whatever CUDA uses to put launches in order.
    launch_counter: Option<Rc<AtomicUsize>>,
}

impl Drop for Execution {
    fn drop(&mut self) {
        // SAFETY: `allocate` made each with this layout, and the model's threads have ended.
        self.allocations.iter().for_each(|&(start, layout)| unsafe { dealloc(start, layout) });
    }
}

#[derive(Clone, Copy)]
struct Block {
    index: u32,
    blocks: u32,
    context: *mut u8,
}

thread_local! {
    /// Loom runs all threads of a model on the test's own.
    static EXECUTION: RefCell<Option<Execution>> = const { RefCell::new(None) };
}

loom::thread_local! {
    static BLOCK: Cell<Option<Block>> = Cell::new(None);
}

pub(super) fn is_running() -> bool {
    EXECUTION.with_borrow(Option::is_some)
}

fn with<R>(body: impl FnOnce(&mut Execution) -> R) -> R {
    EXECUTION.with_borrow_mut(|execution| body(execution.as_mut().expect("call this inside `model::check`")))
}

/// Runs `model` once for each way in which its threads can interleave and see each other's writes.
pub fn check(model: impl Fn() + Send + Sync + 'static) {
    struct Running;
    impl Drop for Running {
        fn drop(&mut self) {
            EXECUTION.set(None);
        }
    }
    let _running = Running;
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(MAX_PREEMPTIONS);
    builder.check(move || {
        let (mut execution, atomic) = (Execution::default(), || AtomicUsize::new(0).into());
        execution.atomics.resize_with(MAX_WORDS, atomic);
        execution.launch_counter = Some(atomic());
        EXECUTION.set(Some(execution));
        model();
    });
}

/// Global memory that may hold anything. It is aligned to 256, and lasts until the interleaving ends.
pub fn allocate(bytes: usize) -> *mut u8 {
    let layout = Layout::from_size_align(bytes.max(1), 256).unwrap();
    // SAFETY: the size is not 0.
    let start = unsafe { alloc(layout) };
    assert!(!start.is_null(), "no memory for a model");
    with(|execution| execution.allocations.push((start, layout)));
    start
}

/// The same for a `T` whose bytes are all zero.
pub fn zeroed<T>() -> *mut T {
    let start = allocate(size_of::<T>()).cast::<T>();
    // SAFETY: it has room for one.
    unsafe { start.write_bytes(0, 1) };
    start
}

/// Runs `body` on the calling thread as block `index` of a grid of `blocks`, with a context of zeros.
pub fn as_block<R>(index: u32, blocks: u32, body: impl FnOnce() -> R) -> R {
    let block = Block { index, blocks, context: zeroed::<[u8; 128]>().cast() };
    let outer = BLOCK.with(|current| current.replace(Some(block)));
    let result = body();
    BLOCK.with(|current| current.set(outer));
    result
}

/// The same on a new thread, which sees all that the caller has done.
pub fn spawn<R: 'static>(index: u32, blocks: u32, body: impl FnOnce() -> R + 'static) -> JoinHandle<R> {
    loom::thread::spawn(move || as_block(index, blocks, body))
}

/// Runs a grid's blocks at once, and returns what each gave. The caller then sees all that they did, as a
/// tail launch would.
pub fn grid<R: 'static>(blocks: u32, body: impl FnOnce(u32) -> R + Clone + 'static) -> Vec<R> {
    let start = |index| {
        let body = body.clone();
        spawn(index, blocks, move || body(index))
    };
    let threads: Vec<_> = (0..blocks).map(start).collect();
    threads.into_iter().map(|thread| thread.join().unwrap()).collect()
}

/// Takes the launches made so far, in the order in which CUDA got them. Nothing runs them.
pub fn launches() -> Vec<(Launch, Stream)> {
    with(|execution| std::mem::take(&mut execution.launches))
}

/// Ordinary data, which starts as 0. The model fails if a write to it is not ordered with every other use.
#[derive(Clone, Copy)]
pub struct Plain(usize);

impl Plain {
    /// Call it before the threads that use the result start.
    pub fn new() -> Self {
        with(|execution| {
            execution.plain.push(loom::cell::Cell::new(0));
            Self(execution.plain.len() - 1)
        })
    }

    pub fn get(self) -> u64 {
        with(|execution| execution.plain[self.0].get())
    }

    pub fn set(self, value: u64) {
        with(|execution| execution.plain[self.0].set(value));
    }
}

/// Lets loom choose when an atomic happens and what it finds, then runs `operation` on that value.
///
/// # Safety
///
/// `address` must be that of a live word, which is all that `operation` touches.
pub(super) unsafe fn access<W, R>(address: *mut W, access: Access, operation: impl FnOnce() -> R) -> R {
    let (address, size) = (address.cast::<u8>(), size_of::<W>());
    // SAFETY: the caller's promise. A model's threads take turns, and switch only inside loom's calls.
    let read = || unsafe { std::slice::from_raw_parts(address, size) }.to_vec();
    // SAFETY: as for `read`.
    let write = |bytes: &[u8]| unsafe { address.copy_from(bytes.as_ptr(), size) };

    let (word, atomic, version) = with(|Execution { atomics, words, places, .. }| {
        let (place, now) = ((address.addr(), size), read());
        if places.get(&place).is_none_or(|&word| words[word].latest != now) {
            assert!(words.len() < MAX_WORDS, "the model uses too many words; raise `MAX_WORDS`");
            places.insert(place, words.len());
            words.push(Word { values: vec![now.clone()], latest: now });
        }
        let word = &mut words[places[&place]];
        word.values.push(Vec::new());
        (places[&place], atomics[places[&place]].clone(), word.values.len() - 1)
    });
    let found = match access {
        Access::Load(order) => atomic.load(order),
        Access::Update(order) => atomic.swap(version, order),
        // Loom does not order a plain store after an update that it races with, and so would lose the store.
        Access::Store(order) => atomic.swap(version, order),
    };
    with(|execution| {
        let word = &mut execution.words[word];
        write(&word.values[found]);
        let result = operation();
        if !matches!(access, Access::Load(_)) {
            (word.values[version], word.latest) = (read(), read());
        }
        write(&word.latest);
        result
    })
}

pub(super) fn fence(order: Ordering) {
    loom::sync::atomic::fence(order);
}

/// `dynpar_cpu::thread`, with a model's answers while one runs.
pub(super) mod thread {
    pub use dynpar_cpu::thread::*;

    use super::{BLOCK, Block, Launch, Relaxed, Release, Stream, fence, is_running, with};

    fn block() -> Block {
        BLOCK.with(|block| block.get()).expect("call this inside `model::grid`, `spawn` or `as_block`")
    }

    macro_rules! answers {
        ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty = $answer:expr;)*) => {$(
            pub fn $name($($argument: $ty),*) -> $result {
                if is_running() { $answer } else { dynpar_cpu::thread::$name($($argument),*) }
            }
        )*};
    }
    answers! {
        in_kernel() -> bool = true;
        thread_idx() -> [u32; 3] = [0; 3];
        block_dim() -> [u32; 3] = [1; 3];
        block_idx() -> [u32; 3] = [block().index, 0, 0];
        grid_dim() -> [u32; 3] = [block().blocks, 1, 1];
        block_scratch() -> *mut u8 = block().context;
        lane() -> u32 = 0;
        clock_ns() -> u64 = 1;
        pause() -> () = loom::thread::yield_now();
        barrier(predicate: bool, site: usize) -> u32 = predicate.into();
        active_mask(site: usize) -> u32 = 1;
        ballot(mask: u32, predicate: bool) -> u32 = predicate.into();
        shuffle(mask: u32, value: u32, source: u32) -> u32 = if source == 0 { value } else { 0 };
        tagged_shuffle(tag: u32, mask: u32, value: u32, source: u32) -> u32 = shuffle(mask, value, source);
        sync_warp(mask: u32) -> () = ();
        is_local_or_shared(address: *const u8) -> bool = false;
    }

    /// A launch publishes its thread's earlier writes, then takes its place. It acquires nothing.
    ///
    /// # Safety
    ///
    /// As for the function that it stands in for.
    pub unsafe fn launch_as(token: dynpar_cpu::check::Token, launch: Launch, stream: Stream) {
        if !is_running() {
            // SAFETY: the caller's promise.
            return unsafe { dynpar_cpu::thread::launch_as(token, launch, stream) };
        }
        fence(Release);
        with(|execution| execution.launch_counter.clone()).unwrap().fetch_add(1, Relaxed);
        with(|execution| execution.launches.push((launch, stream)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::{self, AtomicWord, Update, Word};

    fn pass_a_message(publish: Ordering) {
        check(move || {
            let (flag, message) = (zeroed::<u32>(), Plain::new());
            // SAFETY: the flag is live, and only used atomically.
            grid(2, move |block| unsafe {
                if block == 0 {
                    message.set(7);
                    u32::update::<false>(flag, Update::Add, 1, publish);
                } else {
                    while u32::load_acquire::<false>(flag) == 0 {
                        sys::pause();
                    }
                    assert_eq!(message.get(), 7);
                }
            });
        });
    }

    #[test]
    fn a_release_publishes_plain_data() {
        pass_a_message(Release);
    }

    #[test]
    #[should_panic = "Causality violation"]
    fn a_relaxed_update_does_not() {
        pass_a_message(Relaxed);
    }

    #[test]
    fn ordinary_writes_and_atomics_see_each_other() {
        check(|| {
            let word = zeroed::<u64>();
            for start in [5, 20] {
                // SAFETY: the word is live, and is used atomically while the grid runs.
                unsafe {
                    word.write(start);
                    grid(2, move |_| u64::update::<false>(word, Update::Add, 1, Relaxed));
                    assert_eq!(word.read(), start + 2);
                }
            }
        });
    }
}
