//! Runs the builder the way cargo runs a build script: this program starts itself as the script.

mod compilers;
mod kernel_crates;
mod linking;
mod project;
mod toolkits;

use dynpar_toolkit::{RustSrc, Toolkit};
use libtest_mimic::{Arguments, Trial};

/// Names each function as a test, to be ignored unless `$ready`.
macro_rules! trials {
    ($ready:expr, $module:ident: $($test:ident),+ $(,)?) => {
        vec![$(
            Trial::test(concat!(stringify!($module), "::", stringify!($test)), || {
                $module::$test();
                Ok(())
            })
            .with_ignored_flag(!$ready)
        ),+]
    };
}

fn main() -> Result<(), dynpar_build::Error> {
    if let Some(builder) = project::builder_from_env() {
        return builder.build().map(drop);
    }
    let has_linker = Toolkit::find().is_ok_and(|toolkit| toolkit.linker().is_some());
    let has_rust_src = RustSrc::find().is_ok();
    let groups = [
        trials!(true, toolkits: a_missing_archive_lists_the_places_tried, a_bad_architecture_names_its_origin),
        trials!(cfg!(unix), toolkits: native_without_a_gpu_says_so),
        trials!(has_linker && cfg!(unix), toolkits: an_empty_cubin_fails_the_build, native_asks_the_driver),
        trials!(has_linker, toolkits: without_a_linker_the_ptx_is_still_embedded),
        trials!(toolkits::cuda_12().is_some(), toolkits: cuda_12_links_what_it_knows),
        trials!(has_linker, linking:
            the_environment_overrides_the_script,
            the_report_says_what_each_kernel_lost,
            an_architecture_that_the_archive_lacks_is_named,
            an_empty_intersection_is_an_error,
            an_undefined_symbol_is_demangled,
            foreign_ptx_joins_the_module,
            launch_bounds_survive_a_large_function,
            an_unbounded_stack_is_named,
            unchanged_ptx_is_not_linked_again,
            bad_inputs_are_explained,
        ),
        trials!(has_linker && has_rust_src, kernel_crates:
            a_crate_builds_despite_the_hosts_flags,
            an_edit_rebuilds_and_nothing_else_does,
            compile_errors_are_rustcs_own,
            features_follow_the_host,
            a_git_dependency_builds,
            a_patched_registry_dependency_builds,
            a_package_that_cargo_is_verifying_finds_its_unpublished_kernels,
            a_missing_crate_is_explained,
        ),
        trials!(has_linker && has_rust_src && cfg!(target_os = "linux"), compilers:
            each_pass_and_repair_fires,
            line_info_names_the_users_lines,
            what_cannot_be_built_names_its_kernel,
            a_missing_toolchain_is_explained,
            an_untested_compiler_is_blamed_first,
            without_llvms_library_only_what_needs_a_repair_is_refused,
        ),
    ];
    libtest_mimic::run(&Arguments::from_args(), groups.into_iter().flatten().collect()).exit()
}
