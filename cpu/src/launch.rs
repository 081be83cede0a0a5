//! What is launched, and into which stream.

use std::ops::Deref;

use crate::Cause;
use crate::check::Token;

/// A kernel's code. Every thread calls it with the address of [`Launch::params`].
pub type Entry = unsafe fn(*const u8);

/// One grid.
#[derive(Clone, Debug)]
pub struct Launch {
    /// What each thread runs.
    pub entry: Entry,
    /// The blocks in x, y and z. A grid of none runs nothing.
    pub blocks: [u32; 3],
    /// The threads of each block: from 1 to 1024 in all.
    pub threads: [u32; 3],
    /// The dynamic shared memory of each block.
    pub shared_bytes: u32,
    /// The parameters' bytes, aligned to 16.
    pub params: Vec<u128>,
    /// The kernel's name, for a [`Fault`](crate::Fault).
    pub name: &'static str,
}

/// A grid as the machine keeps it.
pub(crate) struct GridRecord {
    pub launch: Launch,
    /// Names it to the checker, if it is a user's.
    pub token: Token,
    /// What each block runs, if it is no launch but [spread](crate::thread::spread) work.
    pub parts: Option<Box<dyn Fn(u32) + Send + Sync>>,
}

impl Deref for GridRecord {
    type Target = Launch;

    fn deref(&self) -> &Launch {
        &self.launch
    }
}

/// What a child grid waits for before it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Nothing.
    FireAndForget,
    /// The launching grid, all that it launched into other streams, and its earlier tail launches.
    Tail,
    /// The earlier launches of the same block into this stream.
    Block,
    /// The earlier launches into a stream from [`create_stream`](crate::thread::create_stream).
    Named(u64),
}

impl Launch {
    pub(crate) fn into_record(self, token: Token) -> GridRecord {
        GridRecord { launch: self, token, parts: None }
    }

    pub(crate) fn block_count(&self) -> u64 {
        volume(self.blocks)
    }

    pub(crate) fn thread_count(&self) -> u64 {
        volume(self.threads)
    }

    pub(crate) fn check(&self) -> Result<(), Cause> {
        let [x, y, z] = self.blocks;
        let grid_fits = x <= i32::MAX as u32 && y <= 0xffff && z <= 0xffff;
        if grid_fits && (1..=1024).contains(&self.thread_count()) {
            Ok(())
        } else {
            Err(Cause::Configuration { child: self.name, blocks: self.blocks, threads: self.threads })
        }
    }
}

fn volume([x, y, z]: [u32; 3]) -> u64 {
    (u64::from(x) * u64::from(y)).saturating_mul(u64::from(z))
}

/// The position of the `linear`th element of a box, with x varying fastest.
#[inline]
pub(crate) fn position(linear: u64, [x, y, z]: [u32; 3]) -> [u32; 3] {
    if y == 1 && z == 1 {
        return [linear as u32, 0, 0];
    }
    let (x, y) = (u64::from(x), u64::from(y));
    [(linear % x) as u32, (linear / x % y) as u32, (linear / x / y) as u32]
}
