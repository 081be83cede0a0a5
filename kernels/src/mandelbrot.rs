//! The Mandelbrot set, pixel by pixel or by Mariani and Silver's method: a tile whose border has one
//! dwell is filled with it, and any other is split. That misses a filament too thin to touch a pixel
//! of the border, so a few pixels in a hundred million differ.

use bytemuck::{Pod, Zeroable};
use dynpar_device::prelude::*;

/// The side of the first tiles.
pub const ROOT_SIDE: u32 = 256;
/// The side of the tiles that are not split.
pub const LEAF_SIDE: u32 = 16;
/// A tile splits into this many by this many.
const SPLIT: u32 = 4;
/// The threads that work on a tile: enough to take a leaf's border at once.
pub const TILE_THREADS: u32 = 4 * LEAF_SIDE;

/// A square picture of part of the complex plane.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Picture {
    /// The dwell of each pixel, row by row.
    pub dwells: SliceMut<u32>,
    /// The pixels in a row: below 65,536.
    pub size: u32,
    /// The most iterations for a pixel.
    pub max_dwell: u32,
    /// The point of pixel (0, 0).
    pub corner: [f32; 2],
    /// The distance between pixels, along each axis.
    pub step: [f32; 2],
}

/// A square of the picture, which may reach past its edge. Its side is a power of two.
#[derive(Clone, Copy, Pod, Zeroable, KernelArg)]
#[repr(C)]
pub struct Tile {
    x: u32,
    y: u32,
    side: u32,
}

impl Picture {
    #[inline(always)]
    fn point(self, x: u32, y: u32) -> (f32, f32) {
        (math::fma(x as f32, self.step[0], self.corner[0]), math::fma(y as f32, self.step[1], self.corner[1]))
    }

    /// The inner loop of every strategy.
    #[inline(always)]
    fn dwell(self, x: u32, y: u32) -> u32 {
        let (c_re, c_im) = self.point(x, y);
        let (mut re, mut im, mut dwell) = (c_re, c_im, 0);
        while dwell < self.max_dwell && math::fma(re, re, im * im) < 4.0 {
            (re, im) = (math::fma(re, re, c_re - im * im), math::fma(re + re, im, c_im));
            dwell += 1;
        }
        dwell
    }

    #[inline(always)]
    fn set(self, x: u32, y: u32, dwell: u32) {
        if x < self.size && y < self.size {
            self.dwells.set(y * self.size + x, dwell);
        }
    }

    /// The dwell of the tile's border, if it has just one. A whole block calls it. The border of a
    /// leaf is drawn on the way.
    #[inline(always)]
    fn border_dwell(self, tile: Tile) -> Option<u32> {
        let last = tile.side - 1;
        let first = shared_array![u32; 1];
        let (rounds, mut common) = (4 * tile.side / TILE_THREADS, 0);
        // Each round samples the whole border, so most mixed tiles are found out in the first.
        for round in 0..rounds {
            let at = (thread::thread_idx_x() * rounds + round).min(4 * last - 1);
            let (x, y) = match at {
                _ if at < last => (at, 0),
                _ if at < 2 * last => (last, at - last),
                _ if at < 3 * last => (3 * last - at, last),
                _ => (0, 4 * last - at),
            };
            let dwell = self.dwell(tile.x + x, tile.y + y);
            if round == 0 {
                if thread::first_in_block() {
                    first.set(0, dwell);
                }
                thread::sync_threads();
                common = first.get(0);
            }
            if tile.side == LEAF_SIDE {
                self.set(tile.x + x, tile.y + y, dwell);
            }
            if thread::sync_threads_or(dwell != common) {
                return None;
            }
        }
        // A border outside the set could have all of the set inside it, and then it has the origin.
        let (low, high) = (self.point(tile.x, tile.y), self.point(tile.x + last, tile.y + last));
        let may_hide_set = common < self.max_dwell && low.0 * high.0 <= 0.0 && low.1 * high.1 <= 0.0;
        (!may_hide_set).then_some(common)
    }

    /// The `nth` of the first tiles.
    #[inline(always)]
    fn root(self, nth: u32) -> Tile {
        let across = self.size.div_ceil(ROOT_SIDE);
        Tile { x: nth % across * ROOT_SIDE, y: nth / across * ROOT_SIDE, side: ROOT_SIDE }
    }

    /// The `nth` part of a tile, unless it is outside the picture.
    #[inline(always)]
    fn part(self, tile: Tile, nth: u32) -> Option<Tile> {
        let side = tile.side / SPLIT;
        let part = Tile { x: tile.x + nth % SPLIT * side, y: tile.y + nth / SPLIT * side, side };
        (nth < SPLIT * SPLIT && part.x < self.size && part.y < self.size).then_some(part)
    }
}

/// The number of first tiles in a picture of `size` by `size` pixels.
pub fn root_tiles(size: u32) -> u32 {
    size.div_ceil(ROOT_SIDE).pow(2)
}

/// The most tiles that a level can have.
pub fn most_tiles(size: u32) -> u32 {
    size.div_ceil(LEAF_SIDE).pow(2)
}

/// This thread's share of `0..len`, among [`TILE_THREADS`].
#[inline(always)]
fn block_share(len: u32) -> impl Iterator<Item = u32> {
    (thread::thread_idx_x()..len).step_by(TILE_THREADS as usize)
}

/// A thread for each pixel, in a grid of two dimensions.
#[kernel]
pub fn flat(picture: Picture) {
    let (x, y) = thread::index_2d();
    picture.set(x, y, picture.dwell(x, y));
}

/// A block of [`TILE_THREADS`] for each of the [`root_tiles`], and a child grid for each tile.
#[kernel]
pub fn naive(scope: Scope, picture: Picture) {
    launch_for(scope, picture, picture.root(thread::block_idx_x()));
}

#[kernel]
fn naive_parts(scope: Scope, picture: Picture, whole: Tile) {
    if let Some(tile) = picture.part(whole, thread::block_idx_x()) {
        launch_for(scope, picture, tile);
    }
}

#[inline(always)]
fn launch_for(scope: Scope, picture: Picture, tile: Tile) {
    let (dwell, blocks) = (picture.border_dwell(tile), (tile.side / 16, tile.side / 16));
    match dwell {
        _ if !thread::first_in_block() => {}
        Some(dwell) => {
            launch!(scope, naive_fill<<<blocks, (16, 16), 0, FireAndForget>>>(picture, tile, dwell))
        }
        None if tile.side == LEAF_SIDE => {
            launch!(scope, naive_pixels<<<blocks, (16, 16), 0, FireAndForget>>>(picture, tile))
        }
        None => launch!(scope, naive_parts<<<SPLIT * SPLIT, TILE_THREADS, 0, FireAndForget>>>(picture, tile)),
    }
}

#[kernel]
fn naive_fill(picture: Picture, tile: Tile, dwell: u32) {
    let (x, y) = thread::index_2d();
    picture.set(tile.x + x, tile.y + y, dwell);
}

#[kernel]
fn naive_pixels(picture: Picture, tile: Tile) {
    let (x, y) = thread::index_2d();
    picture.set(tile.x + x, tile.y + y, picture.dwell(tile.x + x, tile.y + y));
}

/// A thread for each of the [`root_tiles`]. `tiles` needs room for [`most_tiles`].
#[kernel]
pub fn dynamic(scope: Scope, picture: Picture, tiles: Worklist<Tile>) {
    if thread::index_1d() < root_tiles(picture.size) {
        tiles.push(picture.root(thread::index_1d()));
    }
    tiles.run_blocks(scope, TILE_THREADS, move |_, level, tile| {
        const INSIDE: u32 = LEAF_SIDE - 2;
        if let Some(dwell) = picture.border_dwell(tile) {
            for at in block_share(tile.side * tile.side) {
                picture.set(
                    tile.x + (at & (tile.side - 1)),
                    tile.y + (at >> tile.side.trailing_zeros()),
                    dwell,
                );
            }
        } else if tile.side == LEAF_SIDE {
            for at in block_share(INSIDE * INSIDE) {
                let (x, y) = (tile.x + 1 + at % INSIDE, tile.y + 1 + at / INSIDE);
                picture.set(x, y, picture.dwell(x, y));
            }
        } else if let Some(part) = picture.part(tile, thread::thread_idx_x()) {
            level.push(part);
        }
    });
}
