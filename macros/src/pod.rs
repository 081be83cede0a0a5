//! The derives `Pod` and `Zeroable`, for a crate that does not depend on bytemuck.
//!
//! bytemuck's own name that crate unless the type has an attribute, and a derive cannot add one. So they are
//! applied to a copy of the type that has it, and what they find holds for the original.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Data, DeriveInput, Field, Path, Result, parse_quote};

#[derive(Clone, Copy, PartialEq)]
pub enum Trait {
    Pod,
    Zeroable,
}

/// `via` is the crate that re-exports the derive.
pub fn expand(input: TokenStream, derived: Trait, via: &str) -> Result<TokenStream> {
    let input: DeriveInput = syn::parse2(input)?;
    let mut copy = DeriveInput { ident: format_ident!("__{}", input.ident), ..input.clone() };
    copy.attrs.retain(|attribute| ["repr", "zeroable"].iter().any(|name| attribute.path().is_ident(name)));
    // The other attributes belong to derives that the copy lacks.
    let strip = |field: &mut Field| field.attrs.clear();
    match &mut copy.data {
        Data::Struct(data) => data.fields.iter_mut().for_each(strip),
        Data::Union(data) => data.fields.named.iter_mut().for_each(strip),
        Data::Enum(data) => data.variants.iter_mut().for_each(|variant| {
            variant.attrs.clear();
            variant.fields.iter_mut().for_each(strip);
        }),
    }

    let path = named_crate(&input.attrs)?.unwrap_or_else(|| format!("::{via}::__private::bytemuck"));
    let bytemuck: Path = syn::parse_str(&path)?;
    let (name, derives, needs) = match derived {
        Trait::Zeroable => (quote!(Zeroable), quote!(#bytemuck::Zeroable), quote!(Sized)),
        Trait::Pod => (
            quote!(Pod),
            quote!(Clone, Copy, #bytemuck::Zeroable, #bytemuck::Pod),
            quote!(#bytemuck::Zeroable + ::core::marker::Copy + 'static),
        ),
    };
    let (ident, copy_ident, mut generics) = (&input.ident, &copy.ident, input.generics.clone());
    let (_, type_generics, _) = input.generics.split_for_impl();
    if !generics.params.is_empty() {
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.push(parse_quote!(#copy_ident #type_generics: #bytemuck::#name));
        predicates.push(parse_quote!(Self: #needs));
    }
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    Ok(quote! {
        const _: () = {
            #[derive(#derives)]
            #[bytemuck(crate = #path)]
            #[allow(warnings, clippy::all)]
            #copy

            #[automatically_derived]
            unsafe impl #impl_generics #bytemuck::#name for #ident #type_generics #where_clause {}
        };
    })
}

/// The path in `#[bytemuck(crate = "...")]`.
fn named_crate(attributes: &[Attribute]) -> Result<Option<String>> {
    let mut path = None;
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("bytemuck")) {
        attribute.parse_nested_meta(|meta| {
            path = Some(meta.value()?.parse::<syn::LitStr>()?.value());
            Ok(())
        })?;
    }
    Ok(path)
}
