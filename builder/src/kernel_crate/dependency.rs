//! Turns a dependency, as `cargo metadata` reports it, back into a manifest's entry.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use serde_json::Value;
use toml::Table;

pub fn on_path(name: &str, folder: &Path) -> Table {
    table([("package", name), ("path", &folder.to_string_lossy())])
}

/// The caller's own entry for the package, less its features.
pub fn as_declared(caller: &Value, name: &str) -> Option<Table> {
    let declared = declaration(caller, name)?;
    if let Some(path) = declared["path"].as_str() {
        return Some(on_path(name, Path::new(path)));
    }
    let mut entry = table([("package", name)]);
    match declared["source"].as_str().and_then(|source| source.strip_prefix("git+")) {
        Some(source) => {
            let (url, reference) = source.split_once('?').unwrap_or((source, ""));
            entry.extend(table([("git", url)]));
            entry.extend(table(reference.split_once('=')));
        }
        None => {
            entry.extend(table([("version", declared["req"].as_str()?)]));
            entry.extend(table(declared["registry"].as_str().map(|index| ("registry-index", index))));
        }
    }
    Some(entry)
}

/// Turns on `extra` and what the caller turns on, so that both builds see the same kernels.
pub fn set_features(entry: &mut Table, caller: &Value, name: &str, extra: &[String]) {
    let mut features: BTreeSet<&str> = extra.iter().map(String::as_str).collect();
    let enabled = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    if let Some(declared) = declaration(caller, name) {
        entry.insert("default-features".into(), (declared["uses_default_features"] != false).into());
        features.extend(strings(&declared["features"]));
        let key = declared["rename"].as_str().unwrap_or(name);
        let implied = enabled.split(',').flat_map(|feature| strings(&caller["features"][feature]));
        let forwarded = implied.filter_map(|implied| implied.split_once('/'));
        features
            .extend(forwarded.filter(|(to, _)| to.trim_end_matches('?') == key).map(|(_, feature)| feature));
    }
    entry.insert("features".into(), Vec::from_iter(features).into());
}

fn declaration<'a>(caller: &'a Value, name: &str) -> Option<&'a Value> {
    let matching = caller["dependencies"].as_array()?.iter().filter(|dependency| dependency["name"] == name);
    // A normal dependency has no `kind`, and goes before one for tests or build scripts.
    matching.min_by_key(|dependency| dependency["kind"].is_string())
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn table<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Table {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use toml::toml;

    use super::*;

    #[test]
    fn each_kind_of_source_is_declared_again() {
        for (mut declared, entry) in [
            (json!({"path": "/a b/k"}), toml! { package = "k" path = "/a b/k" }),
            (json!({"source": "git+file:///r"}), toml! { package = "k" git = "file:///r" }),
            (json!({"source": "git+file:///r?tag=v1"}), toml! { package = "k" git = "file:///r" tag = "v1" }),
            (json!({"source": "registry+x", "req": "^0.1"}), toml! { package = "k" version = "^0.1" }),
        ] {
            declared["name"] = "k".into();
            let caller = json!({"dependencies": [{"name": "k", "kind": "dev", "path": "/other"}, declared]});
            assert_eq!(as_declared(&caller, "k"), Some(entry));
            assert_eq!(as_declared(&caller, "absent"), None);
        }
    }
}
