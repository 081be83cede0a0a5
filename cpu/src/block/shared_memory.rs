//! A block's shared memory.

use std::any::TypeId;

/// Shared memory starts out undefined on a GPU, so a kernel that counts on zeros must fail here too.
const JUNK: u128 = u128::from_ne_bytes([0xa5; 16]);

const SCRATCH_WORDS: usize = 8;

/// What CUDA gives a block.
const MAX_BYTES: usize = 48 * 1024;

/// The shared memory that an H100 gives a block whose host launch has asked for more than 48 KiB.
pub const MAX_LARGE_SHARED_BYTES: usize = 227 * 1024;

#[derive(Default)]
pub(crate) struct SharedMemory {
    /// The scratch words, then the dynamic memory.
    words: Vec<u128>,
    dynamic_bytes: u32,
    statics: Vec<(TypeId, Vec<u128>)>,
}

impl SharedMemory {
    pub fn begin(&mut self, dynamic_bytes: u32) {
        self.dynamic_bytes = dynamic_bytes;
        self.words.clear();
        self.words.resize(SCRATCH_WORDS, 0);
        self.words.resize(SCRATCH_WORDS + dynamic_bytes.div_ceil(16) as usize, JUNK);
        self.statics.clear();
    }

    #[inline]
    pub fn scratch(&mut self) -> *mut u8 {
        self.words.as_mut_ptr().cast()
    }

    pub fn dynamic(&mut self) -> (*mut u8, u32) {
        (self.scratch().wrapping_add(16 * SCRATCH_WORDS), self.dynamic_bytes)
    }

    pub fn fixed(&mut self, key: TypeId, bytes: usize) -> *mut u8 {
        let words = bytes.div_ceil(16).max(1);
        let known = self.statics.iter().position(|(other, memory)| *other == key && memory.len() == words);
        let at = known.unwrap_or_else(|| {
            self.statics.push((key, vec![JUNK; words]));
            self.statics.len() - 1
        });
        self.statics[at].1.as_mut_ptr().cast()
    }

    pub fn is_too_large(&self) -> bool {
        16 * (self.words.len() + self.statics.iter().map(|(_, memory)| memory.len()).sum::<usize>())
            > if 16 * self.words.len() > MAX_BYTES { MAX_LARGE_SHARED_BYTES } else { MAX_BYTES }
    }

    pub fn contains(&self, address: usize) -> bool {
        let holds = |memory: &Vec<u128>| address.wrapping_sub(memory.as_ptr() as usize) < 16 * memory.len();
        holds(&self.words) || self.statics.iter().any(|(_, memory)| holds(memory))
    }
}
