//! The functions of a module of IR, for saying which kernel an error belongs to.

use dynpar_toolkit::demangle;

use crate::ptx::Marker;
use crate::reach::{Mentions, listed};

pub struct Module<'a> {
    text: &'a str,
    pub functions: Vec<Function<'a>>,
}

pub struct Function<'a> {
    pub symbol: &'a str,
    /// The line of its `define`.
    pub head: &'a str,
    /// The lines between its braces.
    pub body: &'a str,
    /// Where they start in the module.
    start: usize,
    pub is_kernel: bool,
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str) -> Self {
        let function = |(at, _)| {
            let (head, rest) = text[at + 1..].split_once('\n')?;
            let (body, _) = rest.split_once("\n}")?;
            let (start, is_kernel) = (text.len() - rest.len(), head.contains(" ptx_kernel "));
            Some(Function { symbol: symbols(head).next()?, head, body, start, is_kernel })
        };
        Self { text, functions: text.match_indices("\ndefine ").filter_map(function).collect() }
    }

    /// The module with nothing in the bodies of all but its first `count` functions.
    pub fn with_first(&self, count: usize) -> String {
        let (mut text, mut copied) = (String::new(), 0);
        for function in &self.functions[count..] {
            text.extend([&self.text[copied..function.start], "  unreachable"]);
            copied = function.start + function.body.len();
        }
        text + &self.text[copied..]
    }

    /// The kernels that use the function `symbol`, and the function itself if it is none of them.
    pub fn describe(&self, symbol: &'a str) -> String {
        let mut mentions = Mentions::default();
        self.functions.iter().for_each(|function| mentions.add(function.symbol, symbols(function.body)));
        for mut line in self.text.lines().filter(|line| line.starts_with('@')).map(symbols) {
            line.next().into_iter().for_each(|data| mentions.add(data, &mut line));
        }
        let kernel = |symbol: &str| self.functions.iter().find(|it| it.is_kernel && it.symbol == symbol);
        let users = mentions.leading_to([symbol], |symbol| kernel(symbol).is_some());
        let names = listed(users.into_iter().filter_map(kernel).map(|kernel| {
            // In IR the comment ends where its string does.
            let markers = kernel.body.split('"').filter_map(|text| Marker::in_body(text).ok()?.name);
            markers.take(1).next().unwrap_or_else(|| demangle(kernel.symbol))
        }));
        match (kernel(symbol), names.is_empty()) {
            (Some(_), _) => format!("the kernel {names}"),
            (None, true) => format!("the function `{}`", demangle(symbol)),
            (None, false) => format!("the function `{}`, which the kernel {names} uses", demangle(symbol)),
        }
    }
}

/// The names after each `@`.
fn symbols(text: &str) -> impl Iterator<Item = &str> {
    text.split('@').skip(1).filter_map(|rest| match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_.$-".contains(letter)).next(),
    })
}
