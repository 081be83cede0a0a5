//! The runtime's part of each block's shared memory.

use super::header::Header;

/// In `early_ticket`: none was drawn. No counter gets this far. Making an `Option` of a ticket would stall the
/// thread until the atomic that draws it has returned.
pub const NO_TICKET: u64 = u64::MAX;

#[repr(C)]
pub struct BlockContext {
    /// Without a `Scope`, only `outcome` and `flags` are set.
    pub header: Header,
    pub kernel: u64,
    /// For `sharing::stage` and `sharing::warp_stage`: an address and what lies there, or 0.
    pub stage: u64,
    /// A ticket drawn ahead for a tail launch, or `NO_TICKET`.
    pub early_ticket: u64,
    /// The address of the `sharing::door` that the block works behind, or 0. Its lowest bit is set once the
    /// block has launched anything.
    pub door: u64,
    /// The block's tail launches, where it is the whole grid.
    pub tails: u32,
    /// The place in the block's stream of its last launch.
    pub stream_clock: u32,
    /// What the first thread tells the others.
    pub broadcast: [u32; 4],
    /// In a worklist's team, the tickets for the tasks of its earlier levels.
    pub tickets_used: u32,
    /// Not 0 if the grid parks.
    pub parks: u32,
}

const _: () = assert!(size_of::<BlockContext>() <= 128);
