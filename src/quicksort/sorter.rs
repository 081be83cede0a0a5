//! The memory and the launches of a sort of unsigned integers.

use std::ops::Not;

use dynpar::{Buffer, Grid, HostKernel, Kernel, Module, Slice, Worklist, WorklistBuffer};
use dynpar_kernels::quicksort::{
    Frontier, Key, Segment, Sort, TILE_KEYS, dynamic, flat, flat_start, most_tiles, naive, progress_words,
};
use dynpar_kernels::tiles::{Copies, THREADS};

use crate::harness::{Strategy, Tally, dynamic_limits, naive_limits};

#[derive(Debug)]
pub struct Sorter<K: Key> {
    module: Module,
    naive: Module,
    /// No sorted input is all this.
    wrong_key: K,
    input: Buffer<K>,
    result: Buffer<K>,
    spare: Buffer<K>,
    progress: Buffer<u64>,
    frontiers: [Buffer<Segment>; 2],
    frontier_len: Buffer<u32>,
    tiles: WorklistBuffer<Segment>,
}

impl<K: Key + Not<Output = K>> Sorter<K>
where
    flat_start<K>: HostKernel + Kernel<Args = (Sort<K>, Frontier)>,
    flat<K>: HostKernel + Kernel<Args = (Sort<K>, Slice<Segment>, Frontier)>,
    naive<K>: HostKernel + Kernel<Args = (Sort<K>,)>,
    dynamic<K>: HostKernel + Kernel<Args = (Sort<K>, Worklist<Segment>)>,
{
    pub fn new(module: &Module, keys: &[K]) -> dynpar::Result<Self> {
        let device = module.device();
        let input = device.upload(keys)?;
        let (len, tiles) = (keys.len() as u32, most_tiles(keys.len() as u32) as usize);
        Ok(Self {
            module: module.with_limits(dynamic_limits())?,
            // The segments that wait do not overlap, but those being issued hold their room meanwhile.
            naive: module.with_limits(naive_limits::<(Sort<K>, Segment)>(2 * tiles as u64))?,
            wrong_key: keys.first().map_or(K::MAX, |&key| !key),
            input,
            result: device.zeros(keys.len())?,
            spare: device.zeros(keys.len())?,
            progress: device.zeros(progress_words(len) as usize)?,
            frontiers: [device.zeros(tiles)?, device.zeros(tiles)?],
            frontier_len: device.zeros(1)?,
            tiles: device.worklist(tiles)?,
        })
    }

    pub fn poison(&mut self) -> dynpar::Result<()> {
        self.result.fill(self.wrong_key)?;
        self.spare.fill(self.wrong_key)
    }

    pub fn result(&self) -> dynpar::Result<Vec<K>> {
        self.result.to_vec()
    }

    pub fn launch(&mut self, strategy: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        if self.input.is_empty() {
            return Ok(());
        }
        let keys = Copies {
            input: self.input.as_slice_mut(),
            result: self.result.as_slice_mut(),
            spare: self.spare.as_slice_mut(),
        };
        let (sort, one_block) =
            (Sort { keys, progress: self.progress.as_slice_mut() }, Grid::new(1, THREADS));
        match strategy {
            Strategy::Flat | Strategy::FlatWarp => self.run_levels(sort),
            Strategy::Naive => tally.add(self.naive.launch::<naive<K>>(one_block, (sort,))?),
            Strategy::Dynamic => {
                let grid = Grid::new(sort.keys.input.len().div_ceil(TILE_KEYS * THREADS), THREADS);
                tally.add(self.module.launch::<dynamic<K>>(grid, (sort, &mut self.tiles))?)
            }
        }
    }

    fn run_levels(&mut self, sort: Sort<K>) -> dynpar::Result<()> {
        let args = (sort, self.next_frontier()?);
        _ = self.module.launch::<flat_start<K>>(Grid::new(1, THREADS), args)?;
        loop {
            let tiles = self.frontier_len.read(0)?;
            if tiles == 0 {
                return Ok(());
            }
            self.frontiers.swap(0, 1);
            let args = (sort, self.frontiers[0].as_slice(), self.next_frontier()?);
            _ = self.module.launch::<flat<K>>(Grid::new(tiles, THREADS), args)?;
        }
    }

    fn next_frontier(&mut self) -> dynpar::Result<Frontier> {
        self.frontier_len.fill(0)?;
        Ok(Frontier { tiles: self.frontiers[1].as_slice_mut(), len: self.frontier_len.as_slice_mut() })
    }
}
