//! The Mandelbrot set, pixel by pixel or by Mariani and Silver's method: a tile whose border has one
//! dwell is filled with it, and any other is split. That misses a filament too thin to touch a pixel
//! of the border, so a few pixels in ten million differ.
//!
//! Neighbouring tiles share the line between them, which is drawn before either is looked at.

use bytemuck::{Pod, Zeroable};
use dynpar_device::prelude::*;

/// The distance between the lines around a tile that is not split: it has 16 by 16 pixels inside.
const LEAF_PITCH: u32 = 17;
/// A tile splits into this many by this many.
const SPLIT: u32 = 4;
const ROOT_PITCH: u32 = LEAF_PITCH * SPLIT * SPLIT;
/// The threads that work on a tile.
pub const TILE_THREADS: u32 = 64;

/// The lines between a first tile's parts have a pixel for each thread of this many blocks.
const ROOT_STRETCHES: u32 = (2 * (SPLIT - 1) * (ROOT_PITCH - 1)).div_ceil(TILE_THREADS);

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

/// The pixels from (`x`, `y`) to `pitch` further each way, or to the picture's edge.
#[derive(Clone, Copy, Pod, Zeroable, KernelArg)]
#[repr(C)]
pub struct Tile {
    x: u32,
    y: u32,
    pitch: u32,
    /// If not 0, the task is to draw this stretch of the lines between the tile's parts, counted from 1.
    stretch: u32,
}

impl Tile {
    #[inline(always)]
    fn partition_len(self) -> u32 {
        2 * (SPLIT - 1) * (self.pitch - 1)
    }
}

/// What a tile's border says of its inside.
enum Verdict {
    Fill(u32),
    Pixels,
    Split,
}

impl Picture {
    #[inline(always)]
    fn point(self, x: u32, y: u32) -> (f32, f32) {
        (math::fma(x as f32, self.step[0], self.corner[0]), math::fma(y as f32, self.step[1], self.corner[1]))
    }

    /// The inner loop of every strategy.
    #[inline(always)]
    fn draw(self, x: u32, y: u32) {
        let (c_re, c_im) = self.point(x, y);
        let (mut re, mut im, mut left) = (c_re, c_im, self.max_dwell);
        while left > 0 && math::fma(re, re, im * im) < 4.0 {
            (re, im) = (math::fma(re, re, c_re - im * im), math::fma(re + re, im, c_im));
            left -= 1;
        }
        self.dwells.set(y * self.size + x, self.max_dwell - left);
    }

    /// How far the tile's last column and row are from its first.
    #[inline(always)]
    fn extent(self, tile: Tile) -> (u32, u32) {
        (tile.pitch.min(self.size - 1 - tile.x), tile.pitch.min(self.size - 1 - tile.y))
    }

    /// Reads the tile's border. A whole block calls it.
    #[inline(always)]
    fn judge(self, tile: Tile) -> Verdict {
        let (width, height) = self.extent(tile);
        let dwell = |x, y| self.dwells.get((tile.y + y) * self.size + tile.x + x);
        let (first, mut same) = (dwell(0, 0), true);
        for at in block_share(2 * tile.pitch + 2) {
            let (along, far) = (at / 2, at % 2);
            same &= dwell(along.min(width), far * height) == first;
            same &= dwell(far * width, along.min(height)) == first;
        }
        // A border outside the set could have all of the set inside it, and then it has the origin.
        let (low, high) = (self.point(tile.x, tile.y), self.point(tile.x + width, tile.y + height));
        let may_hide_set = first < self.max_dwell && low.0 * high.0 <= 0.0 && low.1 * high.1 <= 0.0;
        match thread::sync_threads_and(same && !may_hide_set) {
            true => Verdict::Fill(first),
            false if tile.pitch == LEAF_PITCH => Verdict::Pixels,
            false => Verdict::Split,
        }
    }

    /// Runs `action` on the pixel at (`x`, `y`) from the first inside the tile, if it is inside.
    #[inline(always)]
    fn if_inside(self, tile: Tile, (x, y): (u32, u32), action: impl FnOnce(u32, u32)) {
        let (width, height) = self.extent(tile);
        if x + 1 < width && y + 1 < height {
            action(tile.x + 1 + x, tile.y + 1 + y);
        }
    }

    /// Fills the tile's inside, 16 pixels of a row at a time. A whole block calls it.
    #[inline(always)]
    fn fill(self, tile: Tile, dwell: u32) {
        let ((width, height), thread) = (self.extent(tile), thread::thread_idx_x());
        for y in strided(tile.y + 1 + thread / 16, TILE_THREADS / 16, tile.y + height) {
            let first = y * self.size + tile.x;
            // From the start of a memory sector, since part of one costs a read as well as a write.
            let pixels = strided((first + 1) / 8 * 8 + thread % 16, 16, first + width);
            pixels.filter(|&at| at > first).for_each(|at| self.dwells.set(at, dwell));
        }
    }

    /// Draws the `nth` pixel of the lines between the tile's parts.
    #[inline(always)]
    fn draw_partition(self, tile: Tile, nth: u32) {
        let (line, along) = (nth / (tile.pitch - 1), nth % (tile.pitch - 1));
        let across = (line / 2 + 1) * (tile.pitch / SPLIT) - 1;
        let pixel = if line % 2 == 0 { (along, across) } else { (across, along) };
        // Where two lines cross, both write the same dwell.
        self.if_inside(tile, pixel, |x, y| allow_race(|| self.draw(x, y)));
    }

    /// The `nth` of the first tiles.
    #[inline(always)]
    fn root(self, nth: u32) -> Tile {
        let across = tiles_across(self.size, ROOT_PITCH);
        Tile { x: nth % across * ROOT_PITCH, y: nth / across * ROOT_PITCH, pitch: ROOT_PITCH, stretch: 0 }
    }

    /// The `nth` part of a tile, unless it has no inside.
    #[inline(always)]
    fn part(self, tile: Tile, nth: u32) -> Option<Tile> {
        let pitch = tile.pitch / SPLIT;
        let part =
            Tile { x: tile.x + nth % SPLIT * pitch, y: tile.y + nth / SPLIT * pitch, pitch, stretch: 0 };
        (nth < SPLIT * SPLIT && part.x.max(part.y) + 2 < self.size).then_some(part)
    }
}

#[inline(always)]
fn tiles_across(size: u32, pitch: u32) -> u32 {
    size.saturating_sub(1).div_ceil(pitch)
}

/// The number of first tiles in a picture of `size` by `size` pixels.
pub fn root_tiles(size: u32) -> u32 {
    tiles_across(size, ROOT_PITCH).pow(2)
}

/// The most tiles that a level can have.
pub fn most_tiles(size: u32) -> u32 {
    // A first tile has fewer stretches than leaves, unless the picture's edge cuts it.
    tiles_across(size, LEAF_PITCH).pow(2).max(root_tiles(size) * ROOT_STRETCHES)
}

/// The grid for [`root_lines`].
pub fn root_lines_grid(size: u32) -> Grid {
    Grid::new((size.div_ceil(128), tiles_across(size, ROOT_PITCH) + 1, 2), 128)
}

#[inline(always)]
fn strided(first: u32, step: u32, end: u32) -> impl Iterator<Item = u32> {
    core::iter::successors(Some(first), move |at| Some(at + step)).take_while(move |&at| at < end)
}

/// This thread's share of `0..len`, among [`TILE_THREADS`].
#[inline(always)]
fn block_share(len: u32) -> impl Iterator<Item = u32> {
    strided(thread::thread_idx_x(), TILE_THREADS, len)
}

/// A thread for each pixel, in a grid of two dimensions.
#[kernel]
pub fn flat(picture: Picture) {
    let (x, y) = thread::index_2d();
    if x.max(y) < picture.size {
        picture.draw(x, y);
    }
}

/// Draws the borders of the first tiles. It runs before [`naive`] or [`dynamic`].
#[kernel]
pub fn root_lines(picture: Picture) {
    let along = thread::index_1d();
    if along < picture.size {
        let across = (thread::block_idx_y() * ROOT_PITCH).min(picture.size - 1);
        let (x, y) = if thread::block_idx_z() == 0 { (along, across) } else { (across, along) };
        // Where two lines cross, both write the same dwell.
        allow_race(|| picture.draw(x, y));
    }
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
    let verdict = picture.judge(tile);
    if let Verdict::Split = verdict {
        block_share(tile.partition_len()).for_each(|nth| picture.draw_partition(tile, nth));
        thread::sync_threads();
    }
    let blocks = (tile.pitch - 1).div_ceil(16);
    match verdict {
        _ if !thread::first_in_block() => {}
        Verdict::Fill(dwell) => {
            launch!(scope, naive_fill<<<(blocks, blocks), (16, 16), 0, FireAndForget>>>(picture, tile, dwell))
        }
        Verdict::Pixels => launch!(scope, naive_pixels<<<1, (16, 16), 0, FireAndForget>>>(picture, tile)),
        Verdict::Split => {
            launch!(scope, naive_parts<<<SPLIT * SPLIT, TILE_THREADS, 0, FireAndForget>>>(picture, tile))
        }
    }
}

#[kernel]
fn naive_fill(picture: Picture, tile: Tile, dwell: u32) {
    picture.if_inside(tile, thread::index_2d(), |x, y| picture.dwells.set(y * picture.size + x, dwell));
}

#[kernel]
fn naive_pixels(picture: Picture, tile: Tile) {
    picture.if_inside(tile, thread::index_2d(), |x, y| picture.draw(x, y));
}

/// A thread for each of the [`root_tiles`]. `tiles` needs room for [`most_tiles`].
#[kernel]
pub fn dynamic(scope: Scope, picture: Picture, tiles: Worklist<Tile>) {
    if thread::index_1d() < root_tiles(picture.size) {
        tiles.push(picture.root(thread::index_1d()));
    }
    tiles.run_blocks(scope, TILE_THREADS, move |_, level, tile| {
        let own = thread::thread_idx_x();
        let push_parts = || picture.part(tile, own).into_iter().for_each(|part| level.push(part));
        if tile.stretch > 0 {
            let nth = (tile.stretch - 1) * TILE_THREADS + own;
            if nth < tile.partition_len() {
                picture.draw_partition(tile, nth);
            }
            return if tile.stretch == 1 {
                push_parts()
            };
        }
        match picture.judge(tile) {
            // Large fills wait for the leaves' level, whose arithmetic leaves the memory idle.
            Verdict::Fill(_) if tile.pitch == ROOT_PITCH && level.index() < 3 => {
                if own == 0 {
                    level.push(tile);
                }
            }
            Verdict::Fill(dwell) => picture.fill(tile, dwell),
            // Columns of 8, so that a warp's pixels are close together and take about as long.
            Verdict::Pixels => block_share(16 * 16).for_each(|at| {
                picture.if_inside(tile, (at % 8 + at / 128 * 8, at / 8 % 16), |x, y| picture.draw(x, y));
            }),
            // There are too few first tiles to keep the device busy with a block each.
            Verdict::Split if tile.pitch == ROOT_PITCH => {
                block_share(ROOT_STRETCHES).for_each(|nth| level.push(Tile { stretch: nth + 1, ..tile }));
            }
            Verdict::Split => {
                block_share(tile.partition_len()).for_each(|nth| picture.draw_partition(tile, nth));
                push_parts();
            }
        }
    });
}
