//! Shows a kernel's signature in its docs, since rustdoc sees only a struct.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ItemFn;

/// The attribute that follows the kernel's own docs.
pub fn signature(function: &ItemFn) -> TokenStream {
    let sig = &function.sig;
    let parameters: String = sig.inputs.iter().map(|input| format!("\n    {},", tidy(input))).collect();
    let (name, generics, end) =
        (&sig.ident, tidy(&sig.generics), if parameters.is_empty() { "" } else { "\n" });
    let bounds = sig.generics.where_clause.iter().map(|clause| format!(" {}", tidy(clause)));
    let bounds: String = bounds.collect();
    let text = format!("\n```text\n#[kernel]\nfn {name}{generics}({parameters}{end}){bounds}\n```");
    if function.attrs.iter().any(|attribute| attribute.path().is_ident("doc")) {
        quote!(#[doc = #text])
    } else {
        // The compiler must not see it, or `missing_docs` would be content.
        quote!(#[cfg_attr(doc, doc = #text)])
    }
}

/// Tokens print with a space between any two. This leaves those that rustfmt would.
fn tidy(tokens: impl ToTokens) -> String {
    let mut text = tokens.into_token_stream().to_string().replace('\n', " ");
    for (spaced, tight) in [
        (" :", ":"),
        (":: ", "::"),
        (" <", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        (" ;", ";"),
        ("* const ", "*const "),
        ("* mut ", "*mut "),
    ] {
        text = text.replace(spaced, tight);
    }
    text
}
