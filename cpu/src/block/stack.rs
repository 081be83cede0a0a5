//! Coroutine stacks, pooled on each worker.

use std::cell::{Cell, RefCell};
use std::io;

use corosensei::stack::{DefaultStack, Stack, StackPointer};

/// Only the pages that a thread touches take memory.
pub(super) const STACK_BYTES: usize = 512 * 1024;

/// Enough for the largest block.
const MAX_SPARE: usize = 1024;

thread_local! {
    static SPARE: RefCell<Vec<ThreadStack>> = const { RefCell::new(Vec::new()) };
    static CREATED: Cell<usize> = const { Cell::new(0) };
}

pub(crate) struct ThreadStack {
    memory: DefaultStack,
    /// Unused bytes at the top. Without them the hot frames of all 32 lanes would have the same
    /// offset in their pages, and evict each other from the cache.
    stagger: usize,
}

impl ThreadStack {
    pub fn take() -> io::Result<Self> {
        if let Some(stack) = SPARE.with_borrow_mut(Vec::pop) {
            return Ok(stack);
        }
        let count = CREATED.replace(CREATED.get().wrapping_add(1));
        // Windows commits a stack's pages one by one from the very top.
        let stagger = if cfg!(windows) { 0 } else { count % 64 * 13 % 64 * 64 };
        Ok(Self { memory: DefaultStack::new(STACK_BYTES)?, stagger })
    }

    pub fn recycle(self) {
        SPARE.with_borrow_mut(|spare| {
            if spare.len() < MAX_SPARE {
                spare.push(self);
            }
        });
    }

    pub fn addresses(&self) -> (usize, usize) {
        (self.limit().get(), self.base().get())
    }
}

// SAFETY: it is a `DefaultStack`, guard page included, less under a page at the top; the base stays
// aligned, since the stagger is a multiple of 64.
unsafe impl Stack for ThreadStack {
    fn base(&self) -> StackPointer {
        let top = self.memory.base();
        StackPointer::new(top.get() - self.stagger).unwrap_or(top)
    }

    fn limit(&self) -> StackPointer {
        self.memory.limit()
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> corosensei::stack::StackTebFields {
        self.memory.teb_fields()
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, stack_limit: usize, guaranteed_stack_bytes: usize) {
        self.memory.update_teb_fields(stack_limit, guaranteed_stack_bytes);
    }
}
