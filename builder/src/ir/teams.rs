//! Inlines the closures that hold steps.
//!
//! Such a closure is too large for LLVM to inline by itself, and its author cannot be asked to mark it. Left as a call,
//! it reads its captures from the stack and keeps them in registers, where a kernel reads its parameters for free.

use std::ffi::CStr;

use dynpar_device::abi::marker;

use super::Module;

/// [`CLEAN_UP`](super::CLEAN_UP), and then what takes the captures off the stack.
pub const CLEAN_UP: &CStr =
    c"always-inline,cgscc(function-attrs),function(sroa,early-cse,instcombine<no-verify-fixpoint>,dse),globaldce";

/// The module with each function that meets a team marked `alwaysinline`, unless there are none.
pub fn inlined(ir: &str) -> Option<String> {
    let (mut text, mut copied) = (String::new(), 0);
    for function in Module::parse(ir).functions {
        let head = function.head.as_ptr().addr() - ir.as_ptr().addr();
        // LLVM lists a function's attributes in a comment on the line above it.
        let is_barred = ir[..head].lines().next_back().is_some_and(|above| above.contains(" noinline"));
        if let Some(attributes) = function.head.rfind(" #")
            && function.body.contains(marker::MEETS)
            && !(function.is_kernel || is_barred)
        {
            text.extend([&ir[copied..head + attributes], " alwaysinline"]);
            copied = head + attributes;
        }
    }
    (copied > 0).then(|| text + &ir[copied..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_closures_that_meet_are_marked() {
        let function = |above: &str, head: &str, said: &str| {
            format!(
                "\n; Function Attrs:{above}\ndefine {head} #1 {{\n  call void asm \"{said}\", \"\"()\n}}\n"
            )
        };
        let others = function("", "ptx_kernel void @kernel()", marker::MEETS)
            + &function(" noinline", "void @barred()", marker::MEETS)
            + &function("", "void @plain()", "");
        assert_eq!(inlined(&others), None);
        let module = |head| function(" inlinehint", head, marker::MEETS) + &others;
        assert_eq!(inlined(&module("void @steps()")), Some(module("void @steps() alwaysinline")));
    }
}
