//! Finding a kernel's entry in a module, and checking that it is the kernel that the host was built with.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use dynpar_device::abi::{Fingerprint, marker};
use dynpar_toolkit::demangle;
use dynpar_toolkit::stack::{KernelStack, Unbounded};

use super::sys::{Function, Module};
use crate::backend::Reach;
use crate::backend::{Call, Native};
use crate::image::BuiltKernel;
use crate::runtime::lock;
use crate::{Error, Result};

pub(super) struct Entry {
    pub function: Function,
    /// Why its stack may overflow, if it may.
    pub suspicion: Option<Arc<str>>,
    /// Whether it may need the launch queue, and task memory.
    pub reach: Reach,
    /// The dynamic shared memory that it may have, once that has been raised.
    pub large_shared: OnceLock<u32>,
    place: Option<Fingerprint>,
}

/// The entries of one module, each looked up when it is first launched.
pub(super) struct Entries {
    built: &'static [BuiltKernel],
    pub stacks: Vec<KernelStack>,
    /// By symbol. Kernels that one macro made can share theirs.
    found: Mutex<BTreeMap<Box<str>, Vec<Arc<Entry>>>>,
}

impl Entries {
    pub fn new(built: &'static [BuiltKernel], stacks: Vec<KernelStack>) -> Self {
        Self { built, stacks, found: Mutex::default() }
    }

    /// # Safety
    ///
    /// `module` must be the same in every call, and outlive all use of the results.
    pub unsafe fn get(&self, module: &Module, call: &Call) -> Result<Arc<Entry>> {
        let (mut found, place) = (lock(&self.found), call.native.map(|native| native.place));
        if let Some(entry) = found.get(call.symbol).into_iter().flatten().find(|entry| entry.place == place) {
            return Ok(entry.clone());
        }
        let built =
            call.native.map(|native| find_built(self.built, call.symbol, native)).transpose()?.flatten();
        let symbol = built.map_or(call.symbol, |built| built.symbol);
        // SAFETY: the caller's promise.
        let function = unsafe { module.function(symbol) }?;
        let function = function.ok_or_else(|| Error::NoSuchKernel { kernel: call.name().into() })?;
        let reach = built.map_or(Reach::ALL, |&BuiltKernel { queues, forks, meets, .. }| Reach {
            queues,
            forks,
            meets,
        });
        let entry = Arc::new(Entry {
            function,
            reach,
            suspicion: self.suspicion(symbol, call.name()),
            large_shared: OnceLock::new(),
            place,
        });
        found.entry(call.symbol.into()).or_default().push(entry.clone());
        Ok(entry)
    }

    fn suspicion(&self, symbol: &str, name: &str) -> Option<Arc<str>> {
        let text = match self.stacks.iter().find(|stack| stack.symbol == symbol)?.unbounded.first()? {
            Unbounded::Recursive(function) => format!("`{name}` recurses in `{}`", demangle(function)),
            Unbounded::Indirect(function) => {
                format!("`{name}` calls through a pointer in `{}`", demangle(function))
            }
        };
        Some(text.into())
    }
}

/// What the builder recorded of a Rust kernel. It fails if the two builds disagree on an argument.
fn find_built<'a>(built: &'a [BuiltKernel], symbol: &str, native: Native) -> Result<Option<&'a BuiltKernel>> {
    let twin = marker::twin_symbol(symbol, native.place.0).to_string();
    let Some(built) = built.iter().find(|built| built.symbol == symbol || built.symbol == twin) else {
        return Ok(None);
    };
    let mut arguments = built.layouts.iter().zip(native.type_names).enumerate();
    match arguments.find(|&(nth, (&on_gpu, _))| (native.layout)(nth) != Fingerprint(on_gpu)) {
        Some((nth, (_, type_name))) => Err(Error::LayoutMismatch {
            kernel: native.name.into(),
            argument: nth + 1,
            type_name: type_name(),
        }),
        None => Ok(Some(built)),
    }
}

#[cfg(test)]
mod tests {
    use dynpar_device::{KernelArg, Slice};

    use super::*;
    use crate::HostKernel;

    /// The same source, as each of several sets of features would see it.
    macro_rules! builds {
        ($($module:ident { $($field:ident: $ty:ty),* })*) => {$(
            mod $module {
                use super::*;

                #[derive(Clone, Copy, KernelArg, bytemuck::Pod, bytemuck::Zeroable)]
                #[repr(C)]
                pub struct Body { $($field: $ty),* }

                #[dynpar_device::kernel]
                pub fn by_value(_: u8, _: Body) {}

                #[dynpar_device::kernel]
                pub fn by_view(_: Slice<Body>) {}
            }
        )*};
    }
    builds! {
        gpu { mass: f32, speed: f32 }
        same { mass: f32, speed: f32 }
        wider { mass: f64, speed: f64 }
        swapped { speed: f32, mass: f32 }
        retyped { mass: u32, speed: f32 }
    }

    fn check<Gpu: HostKernel, Host: HostKernel>() -> Result<bool> {
        let on_gpu = Native::of::<Gpu>();
        let layouts = Vec::from_iter((0..on_gpu.type_names.len()).map(|nth| (on_gpu.layout)(nth).0)).leak();
        let built = [BuiltKernel {
            name: "k",
            symbol: "k",
            min_arch: 0,
            layouts,
            queues: false,
            forks: false,
            meets: false,
        }];
        find_built(&built, "k", Native::of::<Host>()).map(|found| found.is_some())
    }

    #[test]
    fn only_the_same_layout_passes() {
        assert!(check::<gpu::by_value, same::by_value>().unwrap());
        assert!(check::<gpu::by_view, same::by_view>().unwrap());
        for refused in [
            check::<gpu::by_value, wider::by_value>(),
            check::<gpu::by_value, swapped::by_value>(),
            check::<gpu::by_value, retyped::by_value>(),
        ] {
            let message = refused.unwrap_err().to_string();
            assert!(
                message.contains("argument 2 of `entries::by_value`") && message.contains("::Body`"),
                "{message}"
            );
        }
        assert!(check::<gpu::by_view, wider::by_view>().is_err());
        assert!(check::<gpu::by_view, swapped::by_view>().is_err());
        assert!(check::<gpu::by_view, retyped::by_view>().is_err());
    }

    #[test]
    fn kernels_from_one_expansion_have_places_of_their_own() {
        assert_eq!(gpu::by_value::SYMBOL, same::by_value::SYMBOL);
        assert_ne!(gpu::by_value::PLACE, same::by_value::PLACE);
    }
}
