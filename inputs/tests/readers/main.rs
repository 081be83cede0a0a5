//! Tests of the file readers and the generators.
//!
//! The cases in `real_files` need `DYNPAR_DATA_DIR`, and are reported as ignored without it.

use libtest_mimic::{Arguments, Trial};

/// A trial for each of some functions that panic on failure, named after its module and itself.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$(libtest_mimic::Trial::test(
            format!("{}::{}", module_path!().trim_start_matches("readers::"), stringify!($test)),
            || {
                $test();
                Ok(())
            },
        )),*]
    };
}

mod dialects;
mod edge_lists;
mod fixture;
mod formats;
mod generators;
mod large;
mod lists;
mod properties;
mod real_files;
mod savings;

fn main() {
    if std::env::var_os(savings::READ_STDIN).is_some() {
        return savings::print_graph_on_stdin();
    }
    let trials: Vec<Trial> = [
        dialects::trials,
        edge_lists::trials,
        formats::trials,
        generators::trials,
        large::trials,
        lists::trials,
        properties::trials,
        real_files::trials,
        savings::trials,
    ]
    .iter()
    .flat_map(|trials| trials())
    .collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
