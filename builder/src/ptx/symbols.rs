//! Gives each kernel that the host launches the symbol that the host will ask for.
//!
//! Two kernels that one macro made from the same tokens ask for the same symbol. Each then gets its
//! place added, and the host tries that form first.

use std::collections::HashMap;

use dynpar_device::abi::marker;
use dynpar_toolkit::ptx::{split, tokens};

use super::Marker;

/// A module that cannot be read is left for the parser to refuse.
pub fn export(ptx: &str) -> String {
    let Ok(items) = split(ptx) else { return ptx.to_owned() };
    let mut claims: HashMap<String, Vec<_>> = HashMap::new();
    for item in &items {
        if let Some(entry) = item.name_after(".entry")
            && let Ok(Marker { symbol: Some(symbol), place, .. }) = Marker::in_body(item.body)
        {
            claims.entry(symbol).or_default().push((entry, place));
        }
    }
    let mut symbols = HashMap::new();
    for (symbol, entries) in &claims {
        for &(entry, place) in entries {
            let twin = (entries.len() > 1).then(|| marker::twin_symbol(symbol, place).to_string());
            symbols.insert(entry, twin.unwrap_or_else(|| symbol.clone()));
        }
    }

    let mut text = String::with_capacity(ptx.len());
    for item in &items {
        let is_exported = item.name_after(".entry").is_some_and(|entry| symbols.contains_key(entry));
        let keeper = tokens(item.head).any(|(_, token)| token.contains(marker::KEEPER));
        // One that is still exported was never called, and as a private function it is dropped.
        let is_builtin = item.name_after(".func").is_some_and(|name| name.starts_with(marker::BUILTIN));
        // What comes before a keeper's own line may be the module's header.
        let head =
            if keeper { item.head.rsplit_once('\n').map_or("", |(before, _)| before) } else { item.head };
        for part in [head, item.body] {
            let mut copied = 0;
            for (at, token) in tokens(part) {
                let replacement = match token {
                    ".entry" if is_exported && !item.has(".visible") => ".visible .entry",
                    ".visible" if is_builtin => "",
                    _ if let Some(symbol) = symbols.get(token) => symbol,
                    _ => continue,
                };
                text.extend([&part[copied..at], replacement]);
                copied = at + token.len();
            }
            text.push_str(&part[copied..]);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_twins_get_their_places() {
        let entry = |name, symbol, place| {
            format!(".entry {name}() {{ {}symbol={symbol} place={place}\n}}\n", marker::KERNEL)
        };
        let keeper = format!(".address_size 64\n.global .u64 a_{} = a;", marker::KEEPER);
        let generic = ".entry d() { mov.u64 %rd1, b; }";
        let module =
            [&keeper, &entry("a", "fill", 1), &entry("b", "fill", 255), &entry("c", "sum", 3), generic];
        let text = export(&module.concat());
        let lines: Vec<_> = text.lines().filter_map(|line| Some(line.split_once("()")?.0)).collect();
        let expected = [".address_size 64.visible .entry fill_00000001", ".visible .entry fill_000000ff"];
        assert_eq!(lines, [expected[0], expected[1], ".visible .entry sum", ".entry d"]);
        assert!(text.ends_with("%rd1, fill_000000ff; }"));
    }
}
