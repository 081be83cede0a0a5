//! Work that is recorded once and replayed many times.

use std::fmt;
use std::sync::Arc;

use crate::runtime::Timeline;
use crate::{Device, Result, Stream};

/// A sequence of launches, copies and fills that runs as one CUDA graph, which makes small ones cheaper.
///
/// It keeps its modules, buffers and pinned memory alive. A replay takes its turn on those, and gets its budget,
/// as a launch does. Dropping the graph waits for its replays.
///
/// ```
/// use dynpar::{Device, Grid, Image};
/// use dynpar_device::{SliceMut, kernel};
///
/// #[kernel]
/// fn double(value: SliceMut<u32>) {
///     value.set(0, 2 * value.get(0));
/// }
///
/// # fn main() -> dynpar::Result<()> {
/// let gpu = Device::cpu();
/// let (module, mut value) = (gpu.load(&Image::cpu_only())?, gpu.upload(&[1_u32])?);
/// let graph = gpu.record(|stream| {
///     module.launcher().stream(stream).launch::<double>(Grid::new(1, 1), (&mut value,))?;
///     Ok(())
/// })?;
/// for _ in 0..10 {
///     graph.replay()?;
/// }
/// graph.wait()?;
/// assert_eq!(value.read(0)?, 1024);
/// # Ok(())
/// # }
/// ```
pub struct Graph {
    device: Device,
    /// The context knows the graph by this.
    recorder: Arc<Timeline>,
}

impl Device {
    /// Makes a graph of the work that `work` puts into the stream that it is given. None of that runs now.
    ///
    /// Work that names no stream, or another, is not recorded, and runs at once.
    pub fn record(&self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<Graph> {
        let graph = Graph { device: self.clone(), recorder: self.context().begin_graph(self.unreported())? };
        work(&Stream::new(self, graph.recorder.clone()))?;
        self.context().finish_graph(&graph.recorder).map(|()| graph)
    }
}

impl Graph {
    /// Runs it in the device's stream, and on a GPU returns without waiting.
    pub fn replay(&self) -> Result<()> {
        self.replay_on(&self.device.own_stream())
    }

    /// The same in `stream`. Replays of one graph never overlap.
    pub fn replay_on(&self, stream: &Stream) -> Result<()> {
        self.device.check_same(&stream.device, "stream")?;
        self.device.context().replay(&self.recorder, &stream.timeline).map(|work| self.device.note(work))
    }

    /// Waits for its replays, and fails if any has since the last wait.
    ///
    /// The replays behind a failed one still run. If nobody waits, [`Device::synchronize`] reports the failure.
    pub fn wait(&self) -> Result<()> {
        self.device.context().wait_for_graph(&self.recorder)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.device.context().remove_graph(&self.recorder);
        self.device.context().tidy();
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("device", &self.device).finish_non_exhaustive()
    }
}
