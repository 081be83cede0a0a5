//! A launch as a kernel asks for it, and as it is kept until it runs.

use crate::abi::{Class, Dim3, Grid, Header, KernelInfo, Record};
use crate::runtime::{context, failure};
use crate::sys::{ArgWord, RawStream};

pub struct Request {
    pub entry: *const (),
    pub kernel: *const KernelInfo,
    pub args: *const ArgWord,
    pub stream: RawStream,
    pub grid: Grid,
    pub arg_words: u32,
    /// In an ordered stream, a number above that of every launch that it must follow.
    pub position: u32,
    pub class: Class,
}

impl Class {
    /// [`Header::HELPER`] for a grid that runs its parent's closures, and else 0.
    #[inline(always)]
    pub fn helper_flag(self) -> u32 {
        if matches!(self, Self::Ranges | Self::Levels) { Header::HELPER } else { 0 }
    }

    /// The flag in the header of such a grid.
    #[inline(always)]
    pub fn gate(self) -> u32 {
        match self {
            Self::FireAndForget | Self::Ranges => 0,
            Self::Block | Self::Named => Header::STREAM_GATE,
            Self::Levels | Self::Tail => Header::TAIL_GATE,
        }
    }
}

impl Record {
    /// `request.grid` has been checked, so its sizes fit.
    #[inline(always)]
    pub fn of(request: &Request, parent: &Header) -> Self {
        let Grid { blocks, threads, shared_bytes, .. } = request.grid;
        let first_id = match parent.flags & Header::TRACE {
            0 => 0,
            // SAFETY: a kernel that launches has an arena, where only the drain writes this.
            _ => unsafe { (*parent.arena).first_id },
        };
        Self {
            entry: request.entry,
            kernel: request.kernel,
            // A tail launch is inlined, and the search would cost its kernel registers.
            parent_kernel: if request.class == Class::Tail {
                context::kernel()
            } else {
                failure::blamed_kernel()
            },
            blocks_x: blocks.x,
            blocks_yz: blocks.y | blocks.z << 16,
            threads: threads.x | threads.y << 11 | threads.z << 22,
            shared_bytes: shared_bytes as u16,
            class: request.class,
            depth: parent.depth + u32::from(request.class.nests()),
            tail_chain: parent.tail_chain + u32::from(request.class == Class::Tail),
            parent_id: first_id.wrapping_add(parent.slot),
            next_cell: 0,
        }
    }

    #[inline(always)]
    pub fn grid(&self) -> Grid {
        let blocks = Dim3::new(self.blocks_x, self.blocks_yz & 0xffff, self.blocks_yz >> 16);
        let threads = Dim3::new(self.threads & 0x7ff, self.threads >> 11 & 0x7ff, self.threads >> 22);
        Grid::new(blocks, threads).with_shared_bytes(self.shared_bytes.into())
    }

    /// # Safety
    ///
    /// It must be the record of a launch.
    #[inline(always)]
    pub unsafe fn arg_words(&self) -> u32 {
        // SAFETY: a launch's record points to its kernel's static description.
        unsafe { (*self.kernel).kept_words() }
    }
}
