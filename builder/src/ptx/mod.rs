//! Reads a PTX module, and writes it again for one architecture.

mod builtins;
mod dead_ends;
mod foreign;
mod lines;
mod marker;
pub mod passes;
mod registers;
mod shared_arrays;
mod shuffles;
mod symbols;
mod teams;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

use dynpar_device::abi::marker::{FORKS, MEETS, QUEUES};
use dynpar_toolkit::ptx::{Item, split, tokens};
use dynpar_toolkit::{Arch, demangle};

use crate::reach::Mentions;
pub use marker::Marker;
pub use registers::LIMITING_ENTRY;

pub struct Ptx<'a> {
    pub text: &'a str,
    pub target: Arch,
    pub kernels: Vec<Kernel>,
    version: (u32, u32),
    /// What comes before the first item: `.version`, `.target` and `.address_size`.
    header: &'a str,
    items: Vec<Item<'a>>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub symbol: String,
    pub min_arch: u32,
    /// Whether the host can look it up. The linker may drop any other entry that nothing launches.
    pub is_visible: bool,
    /// Whether it, or any kernel that it can launch, may need the launch queue.
    pub queues: bool,
    /// The same for task memory.
    pub forks: bool,
    /// The same for a resident team's room.
    pub meets: bool,
    pub marker: Marker,
}

impl<'a> Ptx<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let text = text.trim_end_matches('\0');
        let (_, version) = directive(text, ".version")?;
        let version = parse_version(version).ok_or_else(|| format!("`{version}` is not a PTX version"))?;
        let (_, target) = directive(text, ".target")?;
        let target = target.parse::<Arch>().map_err(|error| error.to_string())?;
        let (at, size) = directive(text, ".address_size")?;
        let (header, rest) = text.split_at(at + size.len());

        let items = split(rest)?;
        let mentions = mentions(&items);
        let [queueing, forking, meeting] = [QUEUES, FORKS, MEETS].map(|marker| {
            // A call through a pointer may lead to any function of the module.
            let is_anywhere = rest.contains(marker);
            let may_meet = |item: &&Item| {
                item.body.contains(marker) || (is_anywhere && item.body.contains(".callprototype"))
            };
            mentions.leading_to(items.iter().filter(may_meet).filter_map(name_of), |_| false)
        });
        let mut kernels = Vec::new();
        for item in items.iter().filter(|item| !item.body.is_empty()) {
            let Some(symbol) = item.name_after(".entry") else { continue };
            let marker = Marker::in_body(item.body)?;
            kernels.push(Kernel {
                name: marker.name.clone().unwrap_or_else(|| demangle(symbol)),
                symbol: symbol.to_owned(),
                min_arch: marker.min_arch,
                is_visible: item.has(".visible") || item.has(".weak"),
                queues: queueing.contains(symbol),
                forks: forking.contains(symbol),
                meets: meeting.contains(symbol),
                marker,
            });
        }
        Ok(Self { text, target, kernels, version, header, items })
    }

    /// The compiler that wrote it, as far as its opening comment and its markers tell.
    pub fn compiler(&self) -> String {
        let is_rust = self.kernels.iter().any(|kernel| kernel.marker.name.is_some());
        let nvvm = self.header.split_once("Based on NVVM").and_then(|(_, rest)| rest.lines().next());
        match nvvm {
            Some(version) if is_rust => format!("Rust-CUDA (NVVM {})", version.trim()),
            Some(_) => "nvcc".to_owned(),
            None if is_rust => "rustc".to_owned(),
            None => "an unknown compiler".to_owned(),
        }
    }

    /// The architectures at which the set of runnable kernels grows, lowest first.
    pub fn thresholds(&self) -> BTreeSet<u32> {
        let base = self.target.number();
        self.kernels.iter().map(|kernel| kernel.min_arch.max(base)).chain([base]).collect()
    }

    /// The module for `arch`, with launch bounds on all kernels but the `unbounded` symbols.
    ///
    /// A kernel that needs a later architecture keeps its entry, which other kernels may name, and
    /// loses its body.
    pub fn render(&self, arch: Arch, unbounded: &[String]) -> String {
        let kernels: HashMap<_, _> =
            self.kernels.iter().map(|kernel| (kernel.symbol.as_str(), kernel)).collect();
        let mut parts = Vec::new();
        for item in &self.items {
            let kernel =
                item.name_after(".entry").filter(|_| !item.body.is_empty()).map(|symbol| kernels[symbol]);
            parts.push(match kernel {
                Some(kernel) if kernel.min_arch > arch.number() => (String::new(), "{\n\tret;\n}"),
                Some(kernel) if unbounded.contains(&kernel.symbol) => (String::new(), item.body),
                Some(kernel) if !item.has(".maxntid") => (kernel.marker.launch_bounds(), item.body),
                _ => (String::new(), item.body),
            });
        }
        let unused = self.unused_functions(parts.iter().map(|(_, body)| *body));
        let mut text = self.header_for(arch);
        for (item, (bounds, body)) in self.items.iter().zip(&parts) {
            if !item.name_after(".func").is_some_and(|name| unused.contains(name)) {
                text.extend([item.head, bounds, body]);
            }
        }
        if unbounded.iter().any(|symbol| symbol.starts_with(LIMITING_ENTRY)) {
            return text;
        }
        let is_kept = |item: &&Item| item.name_after(".func").is_some_and(|name| !unused.contains(name));
        text + &registers::limiting_entries(
            self.items.iter().filter(|item| !item.body.is_empty()).filter(is_kept),
        )
    }

    /// The names of the kernels that call the function `symbol`, directly or not.
    pub fn kernels_using(&self, symbol: &'a str) -> impl Iterator<Item = &str> {
        let is_kernel = |symbol: &str| self.kernels.iter().any(|kernel| kernel.symbol == symbol);
        let users = mentions(&self.items).leading_to([symbol], is_kernel);
        self.kernels.iter().filter(move |kernel| users.contains(&*kernel.symbol)).map(|kernel| &*kernel.name)
    }

    /// Private functions that these bodies never reach. They may hold instructions of a later GPU.
    fn unused_functions<'b>(&'b self, bodies: impl Iterator<Item = &'b str>) -> BTreeSet<&'b str> {
        let mut unreached = HashMap::new();
        let mut pending = Vec::new();
        for (item, body) in self.items.iter().zip(bodies) {
            match item.name_after(".func") {
                Some(_) if body.is_empty() => {}
                Some(name) if !item.has(".visible") && !item.has(".weak") => {
                    unreached.insert(name, body);
                }
                _ => pending.extend([item.head, body]),
            }
        }
        while let Some(text) = pending.pop() {
            pending.extend(tokens(text).filter_map(|(_, token)| unreached.remove(token)));
        }
        unreached.into_keys().collect()
    }

    fn header_for(&self, arch: Arch) -> String {
        // The lowest target that serves keeps the module within reach of older toolkits and drivers.
        let threshold = self.thresholds().into_iter().rfind(|&threshold| threshold <= arch.number());
        let target = match threshold {
            _ if !arch.is_portable() => arch,
            Some(threshold) if threshold > self.target.number() => Arch::new(threshold),
            _ => return self.header.to_owned(),
        };
        let (major, minor) = self.version.max(first_version_with(target));
        format!(".version {major}.{minor}\n.target {target}\n.address_size 64")
    }
}

fn name_of<'a>(item: &Item<'a>) -> Option<&'a str> {
    // A table of functions is named by the word before its size.
    let table = || tokens(item.head).map(|(_, token)| token).take_while(|&token| token != "[").last();
    item.name_after(".entry").or_else(|| item.name_after(".func")).or_else(table)
}

fn mentions<'a>(items: &[Item<'a>]) -> Mentions<'a> {
    let names: BTreeSet<_> = items.iter().filter_map(name_of).collect();
    let mut mentions = Mentions::default();
    for (item, name) in items.iter().filter_map(|item| Some((item, name_of(item)?))) {
        let words = tokens(item.head).chain(tokens(item.body)).map(|(_, token)| token);
        mentions.add(name, words.filter(|word| !word.starts_with('%') && names.contains(word)));
    }
    mentions
}

pub fn parse_version(text: &str) -> Option<(u32, u32)> {
    text.split_once('.').and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()))
}

fn directive<'a>(text: &'a str, name: &str) -> Result<(usize, &'a str), String> {
    let value = tokens(text).skip_while(|&(_, token)| token != name).nth(1);
    value.ok_or_else(|| format!("it has no `{name}` line"))
}

/// The first PTX version that has the architecture and its instructions.
fn first_version_with(arch: Arch) -> (u32, u32) {
    match arch.number() {
        88 => (9, 0),
        ..90 => (7, 8),
        90 => (8, 0),
        100 | 101 | 120 if !arch.is_portable() && !arch.is_specific() => (8, 8),
        100 | 101 => (8, 6),
        120 => (8, 7),
        103 | 121 => (8, 8),
        _ => (9, 0),
    }
}
