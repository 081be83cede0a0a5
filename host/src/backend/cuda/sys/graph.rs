//! Capturing streams, and the graphs that come of that. A context must be current.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Release;

use super::symbols::*;
use super::{P, Stream, check, fetch, out};
use crate::Result;

const CAPTURE_MODE_RELAXED: i32 = 2;
const CAPTURE_STATUS_NONE: i32 = 0;
const USER_OBJECT_NO_DESTRUCTOR_SYNC: u32 = 1;

/// While any thread captures a graph, the driver by default refuses to allocate, free or wait, and spoils the capture.
/// This lifts that for one thread. It is right for calls whose effects no graph should repeat.
pub struct Relaxed {
    mode: i32,
}

impl Relaxed {
    pub fn new() -> Self {
        let mut relaxed = Self { mode: CAPTURE_MODE_RELAXED };
        relaxed.exchange();
        relaxed
    }

    fn exchange(&mut self) {
        // SAFETY: it swaps one `int`, and fails only for one that is no mode.
        unsafe { cuThreadExchangeStreamCaptureMode(out(&mut self.mode)) };
    }
}

impl Drop for Relaxed {
    fn drop(&mut self) {
        self.exchange();
    }
}

impl Stream {
    /// The number and the graph of its capture, if it is in one.
    fn capture(self) -> Result<Option<(u64, P)>> {
        let (mut id, mut graph) = (0_u64, null_mut());
        // SAFETY: the stream is live, and it writes an `int`, a number and a handle.
        let status: i32 = fetch("asking after a capture", |status| unsafe {
            cuStreamGetCaptureInfo_v2(
                self.raw() as P,
                status,
                out(&mut id),
                out(&mut graph),
                null_mut(),
                null_mut(),
            )
        })?;
        Ok((status != CAPTURE_STATUS_NONE).then_some((id, graph)))
    }

    pub fn capture_id(self) -> Result<Option<u64>> {
        Ok(self.capture()?.map(|(id, _)| id))
    }

    /// A flag that is set once the graph that it is capturing, and every copy of that, is gone and has run its last.
    pub fn watch_capture(self) -> Result<Arc<AtomicBool>> {
        unsafe extern "C" fn set(flag: P) {
            // SAFETY: the driver calls this once, with what `into_raw` gave.
            unsafe { Arc::from_raw(flag.cast::<AtomicBool>()) }.store(true, Release);
        }
        let (doing, flag) = ("joining a capture", Arc::new(AtomicBool::new(false)));
        let graph = self.capture()?.map_or(null_mut(), |(_, graph)| graph);
        // SAFETY: it writes one handle. The graph takes a reference of its own to that, and ours is released once.
        unsafe {
            let object: usize = fetch(doing, |object| {
                cuUserObjectCreate(
                    object,
                    Arc::into_raw(flag.clone()) as P,
                    set as P,
                    1,
                    USER_OBJECT_NO_DESTRUCTOR_SYNC,
                )
            })?;
            let retained = check(doing, cuGraphRetainUserObject(graph, object as P, 1, 0));
            cuUserObjectRelease(object as P, 1);
            retained.map(|()| flag)
        }
    }

    pub fn begin_capture(self) -> Result<()> {
        // SAFETY: the stream is live.
        check("beginning a graph", unsafe { cuStreamBeginCapture_v2(self.raw() as P, CAPTURE_MODE_RELAXED) })
    }

    pub fn end_capture(self) -> Result<GraphExec> {
        let doing = "making a graph";
        // SAFETY: the stream is live, each call writes one handle, and an executable needs its graph no longer.
        unsafe {
            let graph: usize = fetch(doing, |graph| cuStreamEndCapture(self.raw() as P, graph))?;
            let executable =
                fetch(doing, |executable| cuGraphInstantiateWithFlags(executable, graph as P, 0));
            cuGraphDestroy(graph as P);
            executable.map(GraphExec)
        }
    }
}

/// An executable graph, which is destroyed with this value. The driver does not let two threads use one at once.
pub struct GraphExec(usize);

impl GraphExec {
    /// # Safety
    ///
    /// Its work must be sound to run again.
    pub unsafe fn launch(&mut self, stream: Stream) -> Result<()> {
        // SAFETY: both are live, and the caller vouches for the work.
        check("launching a graph", unsafe { cuGraphLaunch(self.0 as P, stream.raw() as P) })
    }
}

impl Drop for GraphExec {
    fn drop(&mut self) {
        // SAFETY: it is live, and is not used again.
        unsafe { cuGraphExecDestroy(self.0 as P) };
    }
}
