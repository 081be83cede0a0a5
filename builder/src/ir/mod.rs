//! Mends rustc's LLVM IR where LLVM would make wrong PTX of it, or none.

mod arithmetic;
mod atomics;
pub mod lines;
mod module;
mod panics;
pub mod teams;

use std::collections::BTreeSet;
use std::ffi::CStr;

use dynpar_device::abi::marker;

pub use module::Module;

/// One instruction, without its metadata.
struct Instruction<'a> {
    opcode: &'a str,
    /// All that follows the opcode, split at its outermost commas.
    operands: Vec<&'a str>,
}

/// What stands in for an instruction, and gives its result if it has one.
struct Replacement {
    instruction: String,
    /// A function that it calls, if the module lacks that.
    helper: Option<String>,
}

/// A kind of instruction that LLVM cannot be left to compile.
pub struct Repair {
    /// The Rust that it comes from.
    pub source: &'static str,
    /// What to write where the repair cannot be made.
    pub way_out: &'static str,
    replace: fn(&Instruction) -> Option<Replacement>,
}

/// Every repair.
const REPAIRS: [Repair; 4] = [
    Repair { source: "`%` on floats", way_out: "call `libm::fmod`", replace: arithmetic::remainder },
    Repair {
        source: "a cast between a float and a 128-bit integer",
        way_out: "go through 64 bits",
        replace: arithmetic::wide_cast,
    },
    Repair {
        source: "a read-modify-write on one of `core`'s atomics",
        way_out: "use the atomics of a view, from `at`",
        replace: atomics::read_modify_write,
    },
    Repair { source: "`compiler_fence`", way_out: "use `fence`", replace: atomics::compiler_fence },
];

impl<'a> Instruction<'a> {
    /// The part of `line` before the opcode, and the instruction.
    fn parse(line: &'a str) -> Option<(&'a str, Self)> {
        let code = line.strip_prefix("  ")?;
        let code = if code.starts_with('%') { code.split_once(" = ")?.1 } else { code };
        let (opcode, rest) = code.trim_start_matches("tail ").split_once(' ')?;
        let (mut depth, mut is_quoted) = (0, false);
        let operands = rest.split(|character| {
            is_quoted ^= character == '"';
            depth += i32::from(!is_quoted && "([{<".contains(character));
            depth -= i32::from(!is_quoted && ")]}>".contains(character));
            character == ',' && depth == 0 && !is_quoted
        });
        let operands = operands.map(str::trim).filter(|operand| !operand.starts_with('!')).collect();
        Some((&line[..line.len() - code.len()], Self { opcode, operands }))
    }
}

fn repair(line: &str) -> Option<(&'static Repair, &str, Replacement)> {
    let (result, instruction) = Instruction::parse(line)?;
    REPAIRS.iter().find_map(|repair| Some((repair, result, (repair.replace)(&instruction)?)))
}

/// What LLVM must run on the repaired module, to inline the helpers and remove what is now unused.
pub const CLEAN_UP: &CStr = c"always-inline,cgscc(function-attrs),function(dse),globaldce";

/// The module with every repair made.
pub fn repaired(ir: &str) -> String {
    let (mut text, mut helpers) = (String::with_capacity(ir.len()), BTreeSet::new());
    let builtin = format!("@{}", marker::BUILTIN);
    for line in panics::forget_arguments(&panics::keep_bounds(ir)).lines() {
        match (repair(line), line.strip_prefix("define ")) {
            (Some((_, result, Replacement { instruction, helper })), _) => {
                // LLVM drops all line information if one call lacks its own.
                let place = line.find(", !dbg ").and_then(|at| line[at + 2..].split(',').next());
                text.extend(
                    [result, &instruction]
                        .into_iter()
                        .chain(place.into_iter().flat_map(|place| [", ", place])),
                );
                helpers.extend(helper);
            }
            (_, Some(head)) if head.contains(&builtin) => text.extend(["define internal ", head]),
            _ => text.push_str(line),
        }
        text.push('\n');
    }
    text.extend(helpers);
    text
}

/// A function that needs a repair, and which.
pub fn first_in_need<'a>(module: &Module<'a>) -> Option<(&'a str, &'static Repair)> {
    let needs = |body: &str| body.lines().find_map(repair).map(|(repair, ..)| repair);
    module.functions.iter().find_map(|function| Some((function.symbol, needs(function.body)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_become_calls() {
        for (line, call) in [
            (
                "%r = frem nnan float %x, 7.0, !dbg !3",
                "%r = call float @dynpar_builtin_frem_float_float(float %x, float 7.0), !dbg !3",
            ),
            (
                "%\"a, b\" = uitofp nneg i128 %x to double",
                "%\"a, b\" = call double @dynpar_builtin_uitofp_i128_double(i128 %x)",
            ),
            (
                "%1 = tail call noundef i128 @llvm.fptosi.sat.i128.f32(float %x) #4",
                "%1 = call i128 @dynpar_builtin_fptosi_float_i128(float %x)",
            ),
            (
                "%1 = atomicrmw xchg ptr getelementptr (i8, ptr @S, i64 4), i32 1 release, align 4",
                "%1 = call i32 @dynpar.xchg.i32.release(ptr getelementptr (i8, ptr @S, i64 4), i32 1)",
            ),
            (
                "%1 = cmpxchg weak ptr %p, i8 0, i8 %v release acquire, align 1",
                "%1 = call { i8, i1 } @dynpar.cmpxchg.i8.release.acquire(ptr %p, i8 0, i8 %v)",
            ),
        ] {
            assert_eq!(repaired(&format!("  {line}")).lines().next().unwrap().trim(), call);
        }
    }

    #[test]
    fn all_else_is_kept() {
        let ir = "@frem = constant [9 x i8] c\"  frem a, b\"\n  %r = uitofp i64 %x to float\n  fence acquire\n  ret void\n";
        assert_eq!(repaired(ir), ir);
    }
}
