//! Keeps calls that never return from costing their callers registers.
//!
//! ptxas drops the `exit` after a call to a `.noreturn` function, and then takes the call to fall through to whatever
//! comes next. That is usually the next panic, whose arguments it then keeps across the call, and spills. Without the
//! directive it keeps the `exit`.

use dynpar_device::abi::marker;

const DIRECTIVE: &str = "\n.noreturn";

/// Takes the directive from the module's own functions. A definition is marked as cold in its place.
pub fn forget(ptx: &str) -> String {
    let (mut text, mut rest) = (String::with_capacity(ptx.len()), ptx);
    while let Some((before, after)) = rest.split_once(DIRECTIVE) {
        text.push_str(before);
        rest = after;
        if before.rsplit_once(".func").is_none_or(|(above, _)| above.trim_end().ends_with(".extern")) {
            text.push_str(DIRECTIVE);
        } else if let Some(body) = after.trim_start().strip_prefix('{') {
            text.extend(["\n{\n\t", marker::COLD]);
            rest = body;
        }
    }
    text + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_foreign_functions_keep_the_directive() {
        let module = |directive: &str, cold: &str| {
            format!(
                ".extern .func abort\n()\n.noreturn;\n.func fail\n(){directive};\n.func fail(){directive}\n{{{cold}\n\texit;\n}}\n"
            )
        };
        assert_eq!(forget(&module(DIRECTIVE, "")), module("", &format!("\n\t{}", marker::COLD)));
    }
}
