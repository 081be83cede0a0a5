//! Lets LLVM see that a panic's arguments are never formatted, and keeps the numbers of an index out of bounds.
//!
//! The device crate's handler keeps only a literal message, and tells one from the lowest bit of the
//! pointer to the arguments. LLVM takes that for a use of the arguments, so each panic would keep their
//! formatting code, and every kernel that can panic would reserve that code's registers.

use dynpar_device::abi::marker;

use super::Module;

/// Has each failed index call the device crate, with the same arguments as it gave `core`.
pub fn keep_bounds(ir: &str) -> String {
    let module = Module::parse(ir);
    let find = |part| module.functions.iter().find(|function| function.symbol.contains(part));
    match (find("4core9panicking18panic_bounds_check"), find(marker::BOUNDS_CHECK)) {
        // The index, the length and the location.
        (Some(core), Some(own)) if core.head.matches(" %").count() == 3 => {
            ir.replace(&format!("call fastcc void @{}(", core.symbol), &format!("call void @{}(", own.symbol))
        }
        _ => ir.to_owned(),
    }
}

/// Marks each pointer that the handler only compares or takes for a number as never followed.
pub fn forget_arguments(ir: &str) -> String {
    let module = Module::parse(ir);
    let Some(handler) =
        module.functions.iter().find(|function| function.body.contains(marker::PANIC_HANDLER))
    else {
        return ir.to_owned();
    };
    let (mut head, mut body) = (handler.head.to_owned(), handler.body.to_owned());
    let cast = |line: &'_ str| Some(line.split_once(" = ptrtoint ptr ")?.1.split(' ').next()?.to_owned());
    for pointer in handler.body.lines().filter_map(cast) {
        let mentions = |line: &&str| line.split([' ', ',', '(', ')']).any(|word| word == pointer);
        let is_harmless = |line: &str| line.contains(" = ptrtoint ") || line.contains(" = icmp ");
        if handler.body.lines().filter(mentions).all(is_harmless) {
            for end in [',', ')'] {
                head = head.replace(&format!(" {pointer}{end}"), &format!(" readnone {pointer}{end}"));
            }
            body = body.replace(&format!("ptrtoint ptr {pointer} "), &format!("ptrtoaddr ptr {pointer} "));
        }
    }
    ir.replacen(&format!("{}\n{}", handler.head, handler.body), &format!("{head}\n{body}"), 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_that_is_followed_is_left_alone() {
        let ir = format!(
            "\ndefine void @handler(ptr %a, ptr %ab) {{\n  call void asm \"{}\"\n  %1 = ptrtoint ptr %a to i64\n  \
             %2 = ptrtoint ptr %ab to i64\n  %3 = load i8, ptr %ab, align 1\n}}",
            marker::PANIC_HANDLER
        );
        let expected = ir.replacen("ptr %a,", "ptr readnone %a,", 1).replacen("ptrtoint", "ptrtoaddr", 1);
        assert_eq!(forget_arguments(&ir), expected);
    }
}
