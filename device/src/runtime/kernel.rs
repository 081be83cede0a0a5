//! What `#[kernel]` implements.

use super::scope::Scope;
use crate::abi::{ArgList, ArgVisitor, Entry, Fingerprint, KernelInfo, Params};

/// The parameter of `K`'s entry.
pub type ParamsOf<K> = Params<<<K as Kernel>::Args as ArgList>::Packed>;

/// A function marked [`#[kernel]`](macro@crate::kernel). The macro turns it into a type of the same
/// name, which implements this trait.
///
/// # Safety
///
/// Only the macro implements it: the entry must take exactly `Args`, each of which is a `KernelArg` or a `Pod`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a kernel", note = "mark the function `#[kernel]`")]
pub unsafe trait Kernel: Sized + 'static {
    /// The arguments after the `Scope`, as a tuple.
    type Args: ArgList;

    #[doc(hidden)]
    const INFO: &'static KernelInfo;

    #[doc(hidden)]
    const TRACED: bool = true;

    /// For each argument, its layout with that of what it is a view of.
    #[doc(hidden)]
    const LAYOUTS: &'static [Fingerprint] = &[];

    /// Shows the visitor each view and raw pointer among the arguments.
    #[doc(hidden)]
    fn visit(_: &Self::Args, _: &mut impl ArgVisitor) {}

    #[doc(hidden)]
    fn entry() -> Entry;

    #[doc(hidden)]
    fn run(scope: Scope, args: Self::Args);
}

/// A kernel that the host can launch: any that is not generic, and the listed instances of one
/// that is.
///
/// # Safety
///
/// Only the macro implements it: the symbol must name this kernel's entry.
#[diagnostic::on_unimplemented(
    message = "the host cannot launch `{Self}`",
    note = "list the instances of a generic kernel: `#[kernel(instances(<f32>, <u32>))]`"
)]
pub unsafe trait HostKernel: Kernel {
    #[doc(hidden)]
    const SYMBOL: &'static str;

    /// Tells apart the kernels that one macro made from the same tokens, which share a symbol.
    #[doc(hidden)]
    const PLACE: Fingerprint = Fingerprint::EMPTY;
}

/// The layout of `K`'s `nth` argument.
pub const fn argument_layout<K: Kernel>(nth: usize) -> Fingerprint {
    K::LAYOUTS[nth]
}

/// The name of `K`, with its module's.
pub fn name_of<K: Kernel>() -> &'static str {
    // SAFETY: the macro builds `INFO` with `KernelInfo::new`.
    unsafe { K::INFO.name() }
}
