//! The procedural macros of `dynpar-device`. Depend on that crate, which re-exports them: their
//! expansions name it as `::dynpar_device`.

mod kernel;
mod kernel_arg;
mod launch;
mod print;

use proc_macro::TokenStream;

/// Makes a function a kernel.
///
/// The function becomes a type of the same name, which a launch names. Its first parameter may be
/// a `Scope`, which lets it launch; up to 16 arguments follow, each a `Pod` or a `KernelArg`. It
/// returns nothing, and may be generic over types and constants.
///
/// | option | meaning |
/// | --- | --- |
/// | `max_threads = 256` | The most threads in a block. A larger launch is refused. |
/// | `min_blocks = 4` | Leave registers for this many blocks on a multiprocessor. Needs `max_threads`. |
/// | `min_arch = 80` | The lowest compute capability that it runs on, as 10 × major + minor. |
/// | `instances(<f32>, <u32>)` | The instances of a generic kernel that the host can launch. |
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let span = proc_macro::Span::call_site();
    let crate_name = std::env::var("CARGO_CRATE_NAME").unwrap_or_default();
    let origin = kernel::Origin::new(crate_name, &span.file(), span.line());
    finish(kernel::expand(options.into(), item.into(), &origin))
}

/// Launches a child grid: `launch!(scope, child<<<blocks, threads, shared_bytes, stream>>>(args))`.
///
/// The stream is `FireAndForget`, `Tail`, `BlockStream` or `&stream`, and is never left out. A
/// generic child is written `child::<T>` or `child<T>`. This is `Scope::launch` in CUDA's notation.
#[proc_macro]
pub fn launch(input: TokenStream) -> TokenStream {
    finish(launch::expand(input.into(), "launch"))
}

/// Like [`launch!`], for a kernel that handles a failed launch itself: `Scope::try_launch` in
/// CUDA's notation.
#[proc_macro]
pub fn try_launch(input: TokenStream) -> TokenStream {
    finish(launch::expand(input.into(), "try_launch"))
}

/// Prints a line from a kernel, of up to 254 bytes. A GPU's lines appear when the host next waits.
///
/// It takes all that `std`'s does. `{}` and `{name}` cost little for numbers, `bool`, `char` and `&str`, also with a
/// width, a precision or `x`: `println!("row {row:4}: {:.3}", sum)`. In a line that has only such braces, a float
/// without a precision gets up to six decimals.
///
/// All else, such as `{:?}`, `{:#x}` or a `Display` of your own, goes through `core::fmt`. On a GPU that takes
/// registers and stack from the whole kernel, and the build warns of its calls through pointers.
#[proc_macro]
pub fn println(input: TokenStream) -> TokenStream {
    finish(print::expand(input.into()))
}

/// Lets a `Copy` struct or enum be a kernel's argument.
///
/// A struct must be `repr(C)` or `repr(transparent)`. Each field must be a `KernelArg`, or else a `Pod` whose type is
/// not generic. An enum must have no fields, and a `repr` such as `u32`.
#[proc_macro_derive(KernelArg)]
pub fn derive_kernel_arg(input: TokenStream) -> TokenStream {
    finish(kernel_arg::expand(input.into()))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}
