//! Gives each `shared_array!` a constant address.
//!
//! Rust cannot declare a shared array of its own for each instance of a generic function, so the
//! device crate declares it inside a function that is never inlined. Calling that costs registers and
//! hides the address from ptxas. This moves the array to the top of the module and removes the calls.

use super::items::{split, tokens};

/// What such a function declares, up to the size.
const DECLARATION: &str = ".shared .align 16 .b8 dynpar_array[";

/// A module that cannot be read is left for the parser to refuse.
pub fn hoist(mut ptx: String) -> String {
    let array = |item: &super::Item| {
        let (bytes, _) = item.body.split_once(DECLARATION)?.1.split_once(']')?;
        Some((item.name_after(".func")?.to_owned(), bytes.to_owned()))
    };
    let arrays: Vec<_> = split(&ptx).unwrap_or_default().iter().filter_map(array).collect();
    let after_header = tokens(&ptx).skip_while(|&(_, token)| token != ".address_size").nth(1);
    let Some(top) = after_header.map(|(at, size)| at + size.len()) else { return ptx };
    for (function, bytes) in arrays {
        let array = format!("{function}_array");
        ptx = without_calls(&ptx, &function, &array);
        ptx.insert_str(top, &format!("\n.shared .align 16 .b8 {array}[{bytes}];"));
    }
    ptx
}

/// Turns `call (result), function, (); ld.param.b64 register, [result];` into a `mov`.
fn without_calls(ptx: &str, function: &str, array: &str) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for (at, _) in ptx.match_indices(function) {
        let words: Vec<_> = tokens(&ptx[at..]).take(16).collect();
        let [(_, name), (_, ","), (_, "("), (_, ")"), (_, ";"), (_, "ld.param.b64"), (_, register), ..] =
            words[..]
        else {
            continue;
        };
        let end = words[7..].iter().find(|&&(_, token)| token == ";");
        if let (true, Some(start), Some((end, _))) = (name == function, ptx[..at].rfind("call"), end) {
            text.extend([&ptx[copied..start], &format!("mov.u64 {register}, {array}")]);
            copied = at + end;
        }
    }
    text + &ptx[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_call_becomes_the_address_of_one_array() {
        let ptx = hoist(format!(
            ".address_size 64
            .func (.param .b64 out) tile() {{ {{ {DECLARATION}96]; mov.u64 %rd1, dynpar_array; }} }}
            .entry k() {{
                call.uni (retval0), tile, (); ld.param.b64 %rd2, [retval0];
                call.uni (retval0),\ntile,\n(\n);\nld.param.b64 %rd3, [retval0+0];
                call.uni (retval0), tile2, (); ld.param.b64 %rd4, [retval0];
            }}"
        ));
        assert!(ptx.starts_with(".address_size 64\n.shared .align 16 .b8 tile_array[96];"));
        assert!(ptx.contains("mov.u64 %rd2, tile_array;") && ptx.contains("mov.u64 %rd3, tile_array;"));
        assert_eq!(ptx.matches("call").count(), 1);
    }
}
