//! Tells the code of a resident team that it is that, which a user's closure cannot know when it is compiled.
//!
//! The answer is a constant, so ptxas keeps only one of the ways to push a task. Both are right anywhere.

use dynpar_device::abi::marker;
use dynpar_toolkit::ptx::split;

pub fn tell(ptx: &str) -> String {
    let Ok(items) = split(ptx) else { return ptx.to_owned() };
    let (mut text, mut copied) = (String::with_capacity(ptx.len()), 0);
    for item in items.iter().filter(|item| item.body.contains(marker::MEETS)) {
        let start = item.body.as_ptr().addr() - ptx.as_ptr().addr();
        text.extend([&ptx[copied..start], &item.body.replace(marker::NOT_IN_TEAM, "1;")]);
        copied = start + item.body.len();
    }
    text + &ptx[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_function_that_meets_is_told() {
        let (no, meets) = (marker::NOT_IN_TEAM, marker::MEETS);
        let module = |answer| {
            format!(".entry a() {{\nmov.u32 %r, {no}\n}}\n.entry b() {{\n{meets}\nmov.u32 %r, {answer}\n}}\n")
        };
        assert_eq!(tell(&module(no)), module("1;"));
    }
}
