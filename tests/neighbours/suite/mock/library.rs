//! A `libcuda.so.1` that passes every call to the test that has loaded it. The build script compiles this alone.

use std::sync::OnceLock;

type Handler = extern "C" fn(name: *const u8, name_len: usize, words: &[usize; 10]) -> i32;

static HANDLER: OnceLock<Handler> = OnceLock::new();

#[unsafe(no_mangle)]
extern "C" fn set_handler(handler: Handler) {
    HANDLER.get_or_init(|| handler);
}

/// Each takes more words than its caller passes. The handler ignores those, and the high half of an `int`.
macro_rules! pass_on {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(
            a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize, i: usize, j: usize,
        ) -> i32 {
            let name = stringify!($name);
            HANDLER.wait()(name.as_ptr(), name.len(), &[a, b, c, d, e, f, g, h, i, j])
        }
    )*};
}

pass_on! {
    cuCtxGetCurrent cuCtxGetLimit cuCtxPopCurrent_v2 cuCtxPushCurrent_v2 cuCtxSetCurrent cuCtxSetLimit
    cuCtxSynchronize cuDeviceGet cuDeviceGetAttribute cuDeviceGetCount cuDeviceGetName
    cuDevicePrimaryCtxRetain cuDeviceTotalMem_v2 cuDriverGetVersion cuEventCreate cuEventDestroy_v2
    cuEventQuery cuEventRecord cuEventSynchronize cuGetErrorString cuGraphDestroy cuGraphExecDestroy
    cuGraphInstantiateWithFlags cuGraphLaunch cuGraphRetainUserObject cuInit cuLaunchKernel cuLinkCreate_v2
    cuMemAlloc_v2 cuMemFreeHost cuMemFree_v2 cuMemHostAlloc cuMemHostGetDevicePointer_v2 cuMemcpyAsync
    cuMemcpyDtoHAsync_v2 cuMemcpyHtoDAsync_v2 cuMemsetD32Async cuMemsetD8Async cuModuleGetFunction
    cuModuleLoadData cuModuleUnload cuStreamBeginCapture_v2 cuStreamCreate cuStreamDestroy_v2
    cuStreamEndCapture cuStreamGetCaptureInfo_v2 cuStreamQuery cuStreamSynchronize cuStreamWaitEvent
    cuThreadExchangeStreamCaptureMode cuUserObjectCreate cuUserObjectRelease
}
