//! Follows each public path to the item that it names, from one library into another.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustdoc_types::{Attribute, Crate, Id, Item, ItemEnum, ItemKind, ItemSummary};

/// A type, a value and a macro may share a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Namespace {
    Type,
    Value,
    Macro,
}

/// A path that a user can write.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Export {
    pub path: String,
    namespace: Namespace,
}

/// Where an item is defined, private modules included. Unlike an [`Id`], it is the same in each crate's JSON.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Definition {
    path: Vec<String>,
    namespace: Namespace,
}

impl From<&ItemSummary> for Definition {
    fn from(summary: &ItemSummary) -> Self {
        let namespace = match summary.kind {
            ItemKind::Function | ItemKind::Constant | ItemKind::Static => Namespace::Value,
            ItemKind::Macro | ItemKind::ProcAttribute | ItemKind::ProcDerive => Namespace::Macro,
            _ => Namespace::Type,
        };
        Self { path: summary.path.clone(), namespace }
    }
}

pub type Exports = BTreeMap<Export, Definition>;
/// The one name by which signatures refer to each exported item.
pub type Names = BTreeMap<Definition, String>;

/// One version of all the libraries, by crate name.
pub struct Libraries(pub BTreeMap<String, Crate>);

impl Libraries {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut crates = BTreeMap::new();
        for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let path = entry?.path();
            let mut library: Crate = serde_json::from_slice(&fs::read(&path)?).with_context(|| {
                format!("cannot read {}: use the Rust that rust-toolchain.toml names", path.display())
            })?;
            // A hidden module stays, since its members may be re-exported.
            library.index.retain(|_, item| !is_hidden(item) || matches!(item.inner, ItemEnum::Module(_)));
            crates.insert(library.index[&library.root].name.clone().unwrap_or_default(), library);
        }
        ensure!(!crates.is_empty(), "{} holds no JSON of rustdoc's", folder.display());
        Ok(Self(crates))
    }

    pub fn exports(&self) -> Exports {
        let mut exports = Exports::new();
        for (name, library) in &self.0 {
            self.add_members(name, library, library.root, &mut Vec::new(), &mut exports);
        }
        exports
    }

    /// Names the libraries' own items by their shortest public path, and others by their definition.
    pub fn names(&self, exports: &Exports) -> Names {
        let mut exports: Vec<_> = exports.iter().collect();
        exports.sort_by_key(|(export, _)| export.path.matches("::").count());
        let mut names = Names::new();
        for (export, definition) in exports {
            let name = if self.owns(definition) { export.path.clone() } else { definition.path.join("::") };
            names.entry(definition.clone()).or_insert(name);
        }
        names
    }

    pub fn owns(&self, definition: &Definition) -> bool {
        self.0.contains_key(&definition.path[0])
    }

    fn locate(&self, definition: &Definition) -> Option<(&Crate, Id)> {
        let library = self.0.get(&definition.path[0])?;
        let (id, _) = library.paths.iter().find(|(_, summary)| Definition::from(*summary) == *definition)?;
        Some((library, *id))
    }

    /// Adds what the module `id` exports under `prefix`. `open` has the modules that led here, as
    /// re-exports may form a cycle.
    fn add_members(
        &self,
        prefix: &str,
        library: &Crate,
        id: Id,
        open: &mut Vec<(*const Crate, Id)>,
        exports: &mut Exports,
    ) {
        let Some(ItemEnum::Module(module)) = library.index.get(&id).map(|item| &item.inner) else { return };
        if open.contains(&(library, id)) {
            return;
        }
        open.push((library, id));
        let mut members = Vec::new();
        for item in module.items.iter().filter_map(|id| library.index.get(id)) {
            members.extend(match &item.inner {
                ItemEnum::Use(import) => import.id.map(|id| ((!import.is_glob).then_some(&import.name), id)),
                ItemEnum::Module(inner) if inner.is_stripped || is_hidden(item) => None,
                _ => item.name.as_ref().map(|name| (Some(name), item.id)),
            });
        }
        // A glob has no name. It comes last, because a named item shadows it.
        members.sort_by_key(|(name, _)| name.is_none());
        for (name, id) in members {
            let definition = library.paths.get(&id).map(Definition::from);
            let path = name.map_or(prefix.to_owned(), |name| format!("{prefix}::{name}"));
            if let (Some(_), Some(definition)) = (name, &definition) {
                let export = Export { path: path.clone(), namespace: definition.namespace };
                exports.entry(export).or_insert(definition.clone());
            }
            // Rustdoc gives no path to a private module, though a glob may export its members.
            let place = definition.map_or(Some((library, id)), |definition| self.locate(&definition));
            if let Some((library, id)) = place {
                self.add_members(&path, library, id, open, exports);
            }
        }
        open.pop();
    }
}

fn is_hidden(item: &Item) -> bool {
    item.attrs.iter().any(|attribute| matches!(attribute, Attribute::Other(text) if text == "#[doc(hidden)]"))
}
