use super::*;

fn expand_text(options: &str, item: &str) -> Result<String> {
    let origin = Origin::new("demo".to_owned(), "src/spmv.rs", 3);
    let expansion = expand(options.parse()?, item.parse()?, &origin)?;
    syn::parse2::<syn::File>(expansion.clone())?;
    Ok(expansion.to_string().replace(' ', ""))
}

#[track_caller]
fn assert_holds(expansion: &str, parts: &[&str]) {
    for part in parts {
        assert!(expansion.contains(&part.replace(' ', "")), "no `{part}` in {expansion}");
    }
}

#[test]
fn a_plain_kernel_is_exported() {
    let item = "/// Doc.\n#[allow(unused)] pub fn row(scope: Scope, a: u8, mut b: f32) { b += 1.0; }";
    let expansion = expand_text("max_threads = 256, min_blocks = 4, min_arch = 80", item).unwrap();
    assert_holds(
        &expansion,
        &[
            "#[doc = \" Doc.\"] #[doc = ",
            "#[allow(non_camel_case_types, dead_code)] pub struct row",
            "type Args = (u8, f32,);",
            "(\"spmv::row\", true, 256u32, 80)",
            "#[allow(unused)] #[inline(always)] fn run(scope: Scope, (a, mut b,): Self::Args) { b += 1.0; }",
            "name=spmv::row max_threads=256 min_blocks=4 min_arch=80 place={} layouts={},{}",
        ],
    );
    let symbol = expansion.split('"').find(|text| text.starts_with("spmv_row_")).unwrap();
    assert_holds(&expansion, &[&format!("symbol: [\"{symbol}\"]"), &format!("str = \"{symbol}\"")]);
}

#[test]
fn a_generic_kernel_exports_only_its_instances() {
    let item = "fn fill<T: Copy, const N: usize>(value: [T; N]) where T: Send {}";
    let bare = expand_text("", item).unwrap();
    assert_holds(
        &bare,
        &[
            "symbol: [], generics: [T: Copy + 'static, const N: usize], where: [T: Send], turbofish: [T, N], kernel: fill<T, N>,",
            "(\"spmv::fill\", false, 1024u32, 0)",
            "max_threads=0 min_blocks=0 min_arch=0",
        ],
    );
    assert!(!bare.contains("HostKernel"));

    let listed = expand_text("instances(<f32, 1>, <Pair<u8>, 4>)", item).unwrap();
    assert_holds(&listed, &["HostKernel for fill<f32, 1>", "turbofish: [], kernel: fill<Pair<u8>, 4>,"]);
    let symbols: std::collections::BTreeSet<_> =
        listed.split('"').filter(|text| text.starts_with("spmv_fill_")).collect();
    assert_eq!(symbols.len(), 2);
}

#[test]
fn the_docs_name_each_parameter() {
    let item = "fn k<T: Pod + Send, const N: usize>(scope: Scope, rows: a::Slice<[T; N]>, at: *mut u8) where T: Eq {}";
    let attribute = documentation::signature(&syn::parse_str(item).unwrap()).to_string();
    let expected = "\nfn k<T: Pod + Send, const N: usize>(\n    scope: Scope,\n    rows: a::Slice<[T; N]>,\n    \
                    at: *mut u8,\n) where T: Eq\n";
    assert!(attribute.contains(&expected.replace('\n', "\\n")), "{attribute}");
    assert!(attribute.contains("cfg_attr"), "it would pass for the kernel's own docs");
}

#[test]
fn sixteen_arguments_are_the_most() {
    let item = |count| format!("fn k(scope: Scope, {}) {{}}", "_: u8,".repeat(count));
    assert!(expand_text("", &item(16)).is_ok());
    assert!(expand_text("", &item(17)).unwrap_err().to_string().contains("16 arguments"));
}

#[test]
fn misuse_is_explained() {
    for (options, item, fix) in [
        ("", "struct k;", "on a function"),
        ("", "fn k() -> u32 { 0 }", "returns nothing"),
        ("", "async fn k() {}", "`async`"),
        ("", "unsafe fn k() {}", "`unsafe` blocks"),
        ("", "const fn k() {}", "`const`"),
        ("", "extern \"C\" fn k() {}", "remove `extern`"),
        ("", "fn k<'a>() {}", "no lifetimes"),
        ("", "fn k(self) {}", "free function"),
        ("", "fn k(a: impl Copy) {}", "name the type"),
        ("", "fn k(a: &[f32]) {}", "cannot take a reference"),
        ("", "fn k(a: [&u8; 2]) {}", "cannot take a reference"),
        ("", "fn k(scope: &Scope) {}", "by value"),
        ("", "fn k(a: u8, scope: device::Scope) {}", "first parameter"),
        ("", "fn k(#[cfg(x)] a: u8) {}", "put it on the function"),
        ("min_blocks = 2", "fn k() {}", "add `max_threads"),
        ("max_threads = 1025", "fn k() {}", "from 1 to 1024"),
        ("max_threads = SIZE", "fn k() {}", "from 1 to 1024"),
        ("max_threads = 1, max_threads = 2", "fn k() {}", "twice"),
        ("min_arch = 8", "fn k() {}", "such as 80"),
        ("threads = 1", "fn k() {}", "unknown option"),
        ("instances(<f32>)", "fn k() {}", "not generic"),
        ("instances(f32)", "fn k<T>() {}", "angle brackets"),
        ("instances(<f32, 2>)", "fn k<T>() {}", "which has 1"),
    ] {
        let message = expand_text(options, item).unwrap_err().to_string();
        assert!(message.contains(fix), "{options} {item}: {message}");
    }
}
