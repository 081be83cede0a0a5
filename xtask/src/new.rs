//! `cargo xtask new`: writes `examples/starter` under another name, pointed at dynpar and its tools.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use toml::Value;

use crate::{setup, workspace};

macro_rules! starter {
    ($($file:literal),*) => {
        [$(($file, include_str!(concat!("../../examples/starter/", $file)))),*]
    };
}

const CONFIG: &str = ".cargo/config.toml";

const STARTER: [(&str, &str); 9] = starter![
    ".cargo/config.toml",
    ".cargo/lib64/.keep",
    ".gitignore",
    "Cargo.toml",
    "build.rs",
    "kernels/Cargo.toml",
    "kernels/src/lib.rs",
    "rust-toolchain.toml",
    "src/main.rs"
];

/// The libraries that a project names, each with its folder.
const LIBRARIES: [(&str, &str); 3] =
    [("dynpar", "host"), ("dynpar-build", "builder"), ("dynpar-device", "device")];

/// Cargo has folders of these names where it puts the program.
const CARGOS_NAMES: [&str; 4] = ["build", "deps", "examples", "incremental"];

#[derive(clap::Args)]
pub struct Options {
    /// The folder to write, which must be empty if it exists
    dir: PathBuf,
    /// The package's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Depend on dynpar at this git URL, and not on this checkout
    #[arg(long, value_name = "URL", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    git: Option<String>,
    /// Depend on dynpar's packages of this checkout's version, from a registry
    #[arg(long, conflicts_with = "git")]
    packages: bool,
}

pub fn project(options: &Options) -> Result<()> {
    let dir = &std::path::absolute(&options.dir)?;
    let exists = match fs::read_dir(dir).map(|mut entries| entries.next().is_none()) {
        Ok(true) => true,
        Ok(false) => bail!("{} is not empty: name a new folder", dir.display()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => false,
        Err(error) => return Err(error).with_context(|| format!("cannot use {} as a folder", dir.display())),
    };
    let name =
        options.name.clone().unwrap_or_else(|| dir.file_name().unwrap_or_default().to_string_lossy().into());
    check_name(&name)?;
    setup::everything(false)?;
    write(dir, exists, &files(&name, options)?).with_context(|| format!("cannot write {}", dir.display()))?;
    eprintln!(
        "new: wrote `{name}`. In {}, try `cargo run --release` and `cargo test --release`",
        dir.display()
    );
    Ok(())
}

/// The name goes into manifests and into Rust's paths.
fn check_name(name: &str) -> Result<()> {
    let is_allowed = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_');
    ensure!(
        name.starts_with(|first: char| first.is_ascii_lowercase()) && name.chars().all(is_allowed),
        "{name:?} cannot name a package: give `--name` one of a-z, 0-9, `-` and `_` that starts with a letter"
    );
    let is_a_librarys = LIBRARIES.iter().any(|(library, _)| *library == name.replace('_', "-"));
    ensure!(
        !is_a_librarys && !CARGOS_NAMES.contains(&name),
        "dynpar or cargo uses the name `{name}`: give another with `--name`"
    );
    Ok(())
}

fn files(name: &str, options: &Options) -> Result<Vec<(&'static str, String)>> {
    let renamed = |text: &str| {
        let parts = text.split("starter_").map(|part| part.replace("starter", name));
        parts.collect::<Vec<_>>().join(&(name.replace('-', "_") + "_"))
    };
    let mut files = Vec::new();
    for (file, template) in STARTER {
        let text = match file {
            "Cargo.toml" => with_sources(&renamed(template), options)?,
            CONFIG => template.to_owned() + &installed_tools()?,
            _ => renamed(template),
        };
        files.push((file, text));
    }
    // The versions that dynpar is tested with. Cargo prunes the rest.
    let lock = workspace::root().join("Cargo.lock");
    files.push((
        "Cargo.lock",
        fs::read_to_string(&lock).with_context(|| format!("cannot read {}", lock.display()))?,
    ));
    Ok(files)
}

fn with_sources(manifest: &str, options: &Options) -> Result<String> {
    let mut text = String::new();
    for line in manifest.lines() {
        let Some((library, folder)) =
            LIBRARIES.iter().find(|(name, _)| line.starts_with(&format!("{name} = {{")))
        else {
            text.extend([line, "\n"]);
            continue;
        };
        let source = match &options.git {
            Some(url) => format!("git = {}", Value::from(url.as_str())),
            None if options.packages => format!("version = {}", Value::from(env!("CARGO_PKG_VERSION"))),
            None => format!("path = {}", quoted(&workspace::root().join(folder))?),
        };
        text += &format!("{library} = {{ {source} }}\n");
    }
    Ok(text)
}

/// Settings for what set-up has put into the checkout, where no search would find it.
fn installed_tools() -> Result<String> {
    let tools =
        [("CUDA_TOOLKIT_ROOT_DIR", setup::folder("cuda")), ("DYNPAR_RUST_SRC", setup::folder("rust-src"))];
    let installed = tools.iter().filter(|(_, folder)| folder.is_dir());
    installed.map(|(variable, folder)| Ok(format!("{variable} = {}\n", quoted(folder)?))).collect()
}

fn quoted(path: &Path) -> Result<Value> {
    path.to_str().map(Value::from).with_context(|| format!("cargo cannot name {path:?}: move the checkout"))
}

/// Writes the files out of sight, and then moves them into place.
fn write(dir: &Path, exists: bool, files: &[(&str, String)]) -> io::Result<()> {
    let parent = if exists { dir } else { dir.parent().unwrap_or(dir) };
    fs::create_dir_all(parent)?;
    let staging = tempfile::tempdir_in(parent)?;
    let project = staging.path().join("project");
    for (file, text) in files {
        let path = project.join(file);
        fs::create_dir_all(path.parent().unwrap_or(&project))?;
        fs::write(path, text)?;
    }
    if !exists {
        return fs::rename(project, dir);
    }
    // The folder itself must stay, since a shell may be in it.
    let entries = fs::read_dir(project)?.collect::<io::Result<Vec<_>>>()?;
    entries.iter().try_for_each(|entry| fs::rename(entry.path(), dir.join(entry.file_name())))
}
