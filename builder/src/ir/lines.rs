//! Charges inlined library code to the line of the user's that called it.
//!
//! LLVM gives PTX only the innermost line of each instruction, so every load would be shown in the device crate.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

const ATTACHMENT: &str = "!dbg ";

/// The module's metadata, by names such as `!12`.
struct Nodes<'a>(HashMap<&'a str, &'a str>);

impl<'a> Nodes<'a> {
    /// The node that `node` refers to as its `field`.
    fn link(&self, node: &str, field: &str) -> Option<&'a str> {
        self.0.get(node)?.split_once(field)?.1.split([',', ')']).next()
    }

    fn path(&self, location: &str) -> Option<PathBuf> {
        let file = self.0.get(self.link(self.link(location, "scope: ")?, " file: ")?)?;
        let text = |field| file.split_once(field)?.1.split('"').next().map(unescaped);
        Some(Path::new(&text("directory: \"")?).join(text("filename: \"")?))
    }
}

/// `libraries` are the folders of the code that is not the user's. Code that no user's line called keeps its own.
pub fn charged_to_callers(ir: &str, libraries: &[PathBuf]) -> String {
    let definitions = ir.lines().filter(|line| line.starts_with('!'));
    let nodes = Nodes(definitions.filter_map(|line| line.split_once(" = ")).collect());
    let is_users = |location: &&str| {
        nodes.path(location).is_some_and(|path| !libraries.iter().any(|folder| path.starts_with(folder)))
    };
    let mut parts = ir.split(ATTACHMENT);
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (own, rest) = part.split_at(part.find([',', ' ', '\n']).unwrap_or(part.len()));
        let mut callers = std::iter::successors(Some(own), |location| nodes.link(location, "inlinedAt: "));
        text.extend([ATTACHMENT, callers.find(is_users).unwrap_or(own), rest]);
    }
    text
}

/// LLVM writes a byte that is not plain ASCII as `\` and two hex digits.
fn unescaped(text: &str) -> String {
    let mut parts = text.split('\\');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(digits, 16).into_iter().chain(rest.bytes()));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_line_of_the_users_is_chosen() {
        let module = |load, store| {
            format!(
                r#"  load, !dbg !{load}, !noundef !0
  store, !dbg !{store}
  ret, !dbg !8
!1 = !DIFile(filename: "src/slice.rs", directory: "/caf\C3\A9/device")
!2 = !DIFile(filename: "/own/lib.rs", directory: "")
!3 = distinct !DISubprogram(name: "get", scope: !0, file: !1, line: 1)
!4 = distinct !DILexicalBlock(scope: !0, file: !2, line: 1)
!5 = !DILocation(line: 5, scope: !3, inlinedAt: !6)
!6 = !DILocation(line: 6, scope: !4, inlinedAt: !7)
!7 = distinct !DILocation(line: 7, scope: !4, inlinedAt: !8)
!8 = !DILocation(line: 8, scope: !3)
"#
            )
        };
        assert_eq!(charged_to_callers(&module(5, 7), &["/café/device".into()]), module(6, 7));
    }
}
