//! Keeps line information out of the other passes' way, so that a profiled kernel is the one that ships.
//!
//! A `.loc` has no semicolon, and would hide the statement after it. While the passes run, it is a comment.

const DIRECTIVE: &str = "\n\t.loc\t";
const COMMENT: &str = "\n\t// dynpar-line\t";

pub fn hide(ptx: &str) -> String {
    ptx.replace(DIRECTIVE, COMMENT)
}

pub fn reveal(ptx: &str) -> String {
    ptx.replace(COMMENT, DIRECTIVE)
}
