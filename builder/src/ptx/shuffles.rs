//! Removes the shuffles that move a closure's unchanging captures between lanes.
//!
//! `for_each` and `reduce` shuffle a whole closure, word by word, to the lanes that help with its
//! range. Most of those words are kernel parameters, which every lane already has, or padding.
//! Neither LLVM nor ptxas sees that, and each such word costs an instruction and a register.
//!
//! The device crate marks these shuffles by their clamp. All lanes meet at the same instruction, so no
//! other shuffle depends on one.

use std::borrow::Cow;
use std::collections::HashMap;

use dynpar_device::abi::marker::CAPTURE_CLAMP;
use dynpar_toolkit::ptx::{Item, split, tokens};

/// Instructions whose result depends on their operands alone.
const PURE: [&str; 10] = ["mov", "cvt", "cvta", "shr", "shl", "and", "or", "prmt", "bfe", "bfi"];

/// The longest chain of instructions that is worth repeating.
const MAX_DEPTH: u32 = 6;

struct Statement<'a> {
    text: &'a str,
    opcode: &'a str,
    written: Vec<&'a str>,
    /// Registers, numbers and symbols.
    read: Vec<&'a str>,
}

impl<'a> Statement<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let mut words = tokens(text).skip_while(|&(_, token)| matches!(token, "{" | "}"));
        let (start, mut opcode) = words.next()?;
        let mut words: Vec<_> = words.map(|(_, token)| token).collect();
        if let Some(label) = words.iter().rposition(|&token| token == ":").filter(|_| opcode.starts_with('$'))
        {
            let rest = tokens(&text[start..]).nth(label + 2)?.0;
            return Self::parse(&text[start + rest..]);
        }
        if opcode == "@" {
            // A guarded instruction is never pure, but what it writes must be known.
            words.drain(..words.iter().position(|token| token.contains('.')).map_or(0, |at| at + 1));
            opcode = "@";
        }
        let first_operand = match words.first() {
            Some(&"[") => 0,
            Some(&"{") => words.iter().position(|&token| token == "}")?,
            _ => words.iter().position(|&token| token == ",").unwrap_or(0),
        };
        let is_word =
            |token: &&str| token.len() > 1 || token.starts_with(|first: char| first.is_ascii_alphanumeric());
        let (written, read) = words.split_at(first_operand);
        let [written, read] = [written, read].map(|words| words.iter().copied().filter(is_word).collect());
        Some(Self { text: &text[start..], opcode, written, read })
    }
}

struct Body<'a> {
    statements: Vec<Statement<'a>>,
    /// The one statement that writes a register, or `None` if several do.
    writer: HashMap<&'a str, Option<usize>>,
    parameters: Vec<&'a str>,
}

impl<'a> Body<'a> {
    /// Adds the statements that compute `register` from the parameters alone, if there are such.
    /// They are repeated at the shuffle, since a lane may have skipped the branch that they are in.
    fn recompute(&self, register: &str, depth: u32, into: &mut Vec<&'a str>) -> Option<()> {
        let statement = &self.statements[(*self.writer.get(register)?)?];
        // Repeating a vector's load must not undo a later write to another of its registers.
        statement.written.iter().all(|register| self.writer[register].is_some()).then_some(())?;
        let is_pure =
            statement.opcode.starts_with("ld.param") || PURE.contains(&statement.opcode.split('.').next()?);
        (depth <= MAX_DEPTH && is_pure).then_some(())?;
        // NVVM reads a parameter through a register that holds its address.
        for operand in &statement.read {
            if !operand.starts_with(|first: char| first.is_ascii_digit())
                && !self.parameters.contains(operand)
            {
                self.recompute(operand, depth + 1, into)?;
            }
        }
        into.push(statement.text);
        Some(())
    }

    fn replacement(&self, at: usize) -> Option<String> {
        let shuffle = &self.statements[at];
        let (&[to], &[from, _, clamp, ..]) = (&shuffle.written[..], &shuffle.read[..]) else {
            return None;
        };
        (shuffle.opcode == "shfl.sync.idx.b32" && clamp.parse() == Ok(CAPTURE_CLAMP)).then_some(())?;
        let mut others = self.statements.iter().enumerate().filter(|&(other, _)| other != at);
        // A first operand counts as written, but some instructions read theirs, as `brx.idx` does.
        if others.all(|(_, statement)| !statement.read.contains(&to) && !statement.written.contains(&to)) {
            return Some(format!("mov.b32 {to}, 0"));
        }
        let mut steps = Vec::new();
        self.recompute(from, 0, &mut steps)?;
        Some(format!("{}; mov.b32 {to}, {from}", steps.join("; ")))
    }
}

/// A module that cannot be read is left for the parser to refuse.
pub fn fold_all(ptx: &str) -> String {
    let Ok(items) = split(ptx) else { return ptx.to_owned() };
    // Only an entry's parameters are the same in every lane.
    let entry_head = |item: &Item<'_>| if item.has(".entry") { item.head.to_owned() } else { String::new() };
    items.iter().map(|item| item.head.to_owned() + &fold(&entry_head(item), item.body)).collect()
}

/// A body without its needless shuffles. `head` declares the parameters that no lane needs to be sent.
fn fold<'a>(head: &'a str, text: &'a str) -> Cow<'a, str> {
    // Another compiler may spell a `.loc` so that `lines::hide` misses it.
    if !text.contains(&format!(", {CAPTURE_CLAMP}, ")) || tokens(text).any(|(_, token)| token == ".loc") {
        return text.into();
    }
    let ends: Vec<_> = tokens(text).filter(|&(_, token)| token == ";").map(|(at, _)| at).collect();
    let starts = [0].into_iter().chain(ends.iter().map(|end| end + 1));
    let (statements, ends): (Vec<_>, Vec<usize>) = starts
        .zip(&ends)
        .filter_map(|(start, &end)| Some((Statement::parse(&text[start..end])?, end)))
        .unzip();
    let mut writer = HashMap::new();
    for (at, statement) in statements.iter().enumerate() {
        for &register in &statement.written {
            writer.entry(register).and_modify(|only| *only = None).or_insert(Some(at));
        }
    }
    let parameters = tokens(head).map(|(_, token)| token).filter(|token| token.contains("_param_")).collect();
    let body = Body { statements, writer, parameters };
    let (mut folded, mut copied) = (String::new(), 0);
    for (at, end) in ends.into_iter().enumerate() {
        if let Some(replacement) = body.replacement(at) {
            folded.extend([&text[copied..end - body.statements[at].text.len()], &replacement]);
            copied = end;
        }
    }
    (folded + &text[copied..]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What becomes of a marked shuffle of `%r1`, after `before`.
    fn folded(before: &str, clamp: u32, after: &str) -> String {
        let text =
            format!("{{\n{before}\n$L__1:\n\tshfl.sync.idx.b32 %r2, %r1, %r9, {clamp}, -1;\n{after}\n}}");
        let text = fold(".entry k(.param .b8 k_param_0[16])", &text).into_owned();
        text.split_once("$L__1:\n\t").unwrap().1.lines().next().unwrap().to_owned()
    }

    const USE: &str = "st.global.u32 [%rd1], %r2;";
    const HIGH_HALF: &str = "ld.param.b64 %rd1, [k_param_0+8]; mov.b64 {_, %r1}, %rd1;";

    #[test]
    fn a_parameter_is_read_again() {
        assert_eq!(folded(HIGH_HALF, 63, USE), format!("{HIGH_HALF} mov.b32 %r2, %r1;"));
    }

    #[test]
    fn a_parameter_is_read_again_through_its_address() {
        let load = "mov.u64 %rd1, k_param_0; ld.param.v2.u32 {%r3, %r1}, [%rd1+8];";
        assert_eq!(folded(load, 63, USE), format!("{load} mov.b32 %r2, %r1;"));
        assert!(folded(&format!("{load} mov.b32 %r3, 0;"), 63, USE).starts_with("shfl"));
    }

    #[test]
    fn padding_is_dropped() {
        assert_eq!(folded("", 63, ""), "mov.b32 %r2, 0;");
    }

    #[test]
    fn what_may_differ_between_lanes_is_still_shuffled() {
        for before in [
            "mov.u32 %r1, %tid.x;",
            "ld.global.u32 %r1, [%rd1];",
            "ld.param.b32 %r1, [retval0];",
            "ld.param.b32 %r3, [k_param_0]; mov.u32 %r4, %laneid; and.b32 %r1, %r3, %r4;",
            "ld.param.b32 %r1, [k_param_0]; $L__0: mov.b32 %r1, 7;",
            "ld.param.b32 %r1, [k_param_0]; { .reg .pred p; @p ld.global.nc.u32 %r1, [%rd1]; }",
            "@!%p1 ld.param.b32 %r1, [k_param_0];",
        ] {
            assert!(folded(before, 63, USE).starts_with("shfl"), "{before}");
        }
    }

    #[test]
    fn a_jump_table_reads_its_index() {
        assert!(folded("", 63, "brx.idx %r2, $L_table;").starts_with("shfl"));
    }

    #[test]
    fn a_body_with_line_information_is_left_alone() {
        assert!(
            folded(&format!("{HIGH_HALF}\n.loc 1 2 3\nmov.u32 %r1, %tid.x;"), 63, USE).starts_with("shfl")
        );
    }

    #[test]
    fn a_users_shuffle_is_left_alone() {
        assert!(folded(HIGH_HALF, 31, USE).starts_with("shfl"));
    }
}
