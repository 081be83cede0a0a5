//! The crate's imports run one way.

use std::fs;
use std::path::Path;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use proc_macro2::{TokenStream, TokenTree};

/// The top-level modules. Each may use only those before it.
const LAYERS: [&str; 22] = [
    "tuning",
    "sys",
    "abi",
    "memory",
    "atomic",
    "runtime",
    "thread",
    "reduction",
    "slice",
    "shared",
    "warp",
    "block",
    "grid",
    "math",
    "print",
    "admission",
    "children",
    "sharing",
    "ranges",
    "steps",
    "worklist",
    "forks",
];

/// Macros can be named only through the root.
const MACROS: [&str; 3] = ["__entry", "__marker", "shared_array"];

type Module = Vec<String>;

/// The paths that `tokens` start with: one, or one for each name in a `use`'s braces.
fn paths(mut so_far: Module, tokens: &[TokenTree]) -> Vec<Module> {
    match tokens {
        [TokenTree::Group(group), ..] => {
            let inner: Vec<_> = group.stream().into_iter().collect();
            inner
                .split(|token| token.to_string() == ",")
                .flat_map(|part| paths(so_far.clone(), part))
                .collect()
        }
        [TokenTree::Ident(name), rest @ ..] => {
            match &*name.to_string() {
                "crate" => so_far.clear(),
                "super" => _ = so_far.pop(),
                "self" => {}
                name => so_far.push(name.to_owned()),
            }
            match rest {
                [a, b, rest @ ..] if a.to_string() == ":" && b.to_string() == ":" => paths(so_far, rest),
                _ => vec![so_far],
            }
        }
        _ => Vec::new(),
    }
}

/// What code in `module` names through `crate::` or `super::`. A macro's `$crate` counts where it expands.
fn mentions(module: &Module, code: TokenStream, found: &mut Vec<Module>) {
    let tokens: Vec<_> = code.into_iter().collect();
    let word = |at: usize| tokens.get(at).map(ToString::to_string).unwrap_or_default();
    for (at, token) in tokens.iter().enumerate() {
        let before = |steps| word(at.wrapping_sub(steps));
        match token {
            TokenTree::Group(group) if before(2) == "mod" => {
                mentions(&[module.clone(), vec![before(1)]].concat(), group.stream(), found);
            }
            TokenTree::Group(group) => mentions(module, group.stream(), found),
            TokenTree::Ident(name)
                if (name == "crate" || name == "super") && word(at + 1) == ":" && before(1) != "$" =>
            {
                found.extend(paths(module.clone(), &tokens[at..]));
            }
            _ => {}
        }
    }
}

/// Each file below `folder` but the root's, with its module.
fn sources(folder: &Path, parent: &Module) -> Vec<(Module, String)> {
    let mut all = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module = [parent.clone(), Vec::from_iter((name != "mod").then(|| name.to_owned()))].concat();
        if path.is_dir() {
            all.extend(sources(&path, &module));
        } else if name != "lib" && path.extension().is_some_and(|extension| extension == "rs") {
            all.push((module, fs::read_to_string(path).unwrap()));
        }
    }
    all
}

/// The imports that go up a layer or through the root, and the siblings that import each other.
fn offences(sources: &[(Module, String)]) -> Vec<String> {
    let layer =
        |module: &Module| LAYERS.iter().position(|layer| module.first().is_some_and(|top| top == layer));
    let (mut offences, mut edges) = (Vec::new(), Vec::new());
    for (module, code) in sources {
        let mut found = Vec::new();
        mentions(module, code.parse().unwrap(), &mut found);
        for path in found.iter().filter(|path| path.first().is_some_and(|top| !MACROS.contains(&&**top))) {
            if layer(path).is_none() || layer(path) > layer(module) {
                offences.push(format!("{} uses {}", module.join("::"), path.join("::")));
            }
            let common = module.iter().zip(path).take_while(|(a, b)| a == b).count();
            if let (Some(from), Some(to)) = (module.get(..=common), path.get(..=common)) {
                edges.push((from.join("::"), to.join("::")));
            }
        }
    }
    let graph = DiGraphMap::<&str, ()>::from_edges(edges.iter().map(|(from, to)| (&**from, &**to)));
    let circles = kosaraju_scc(&graph).into_iter().filter(|circle| circle.len() > 1);
    offences.extend(circles.map(|mut circle| {
        circle.sort_unstable();
        format!("a circle: {}", circle.join(", "))
    }));
    offences
}

#[test]
fn imports_run_one_way() {
    let sources = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Vec::new());
    assert!(sources.len() > LAYERS.len());
    assert_eq!(offences(&sources), [""; 0]);
}

#[test]
fn each_kind_of_offence_is_found() {
    let source = |path: &str, code: &str| (path.split("::").map(str::to_owned).collect(), code.to_owned());
    let sources = [
        source("sys", "use crate::{tuning::A, warp::{self, B}};"),
        source("warp", "fn f() { crate::Scope::new() }"),
        source("abi", "use self::a::A;"),
        source("abi::a", "use super::{Parent, b::B};"),
        source("abi::b", "use crate::abi::a::A;"),
    ];
    let expected = ["sys uses warp", "sys uses warp::B", "warp uses Scope::new", "a circle: abi::a, abi::b"];
    assert_eq!(offences(&sources), expected);
}
