//! `#[derive(KernelArg)]`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Data, DataEnum, DeriveInput, Error, Fields, Meta, Result, Token, Type, parse_quote, parse_quote_spanned,
};

const STRUCT_REPRS: &[&str] = &["C", "transparent"];
const ENUM_REPRS: &[&str] = &["u32", "C", "u8", "u16", "u64", "usize", "i8", "i16", "i32", "i64", "isize"];

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let input: DeriveInput = syn::parse2(input)?;
    let ident = &input.ident;
    if let Some(lifetime) = input.generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "a kernel argument borrows nothing: hold a `Slice<T>` or a `SliceMut<T>` instead of a reference",
        ));
    }
    let (fields, variants, reprs) = match &input.data {
        Data::Struct(data) => (&data.fields, TokenStream::new(), STRUCT_REPRS),
        Data::Enum(data) => (&Fields::Unit, variants_of(data)?, ENUM_REPRS),
        Data::Union(_) => {
            return Err(Error::new_spanned(ident, "only a struct or an enum can derive `KernelArg`"));
        }
    };
    check_layout(&input, reprs)?;

    // Bounding the fields, not the parameters, admits a `Slice<T>` whose `T` is no argument itself.
    let mut generics = input.generics.clone();
    if !generics.params.is_empty() {
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.push(parse_quote!(Self: ::core::marker::Copy + 'static));
        let is_generic = |ty: &&Type| {
            input.generics.type_params().any(|parameter| mentions(ty.to_token_stream(), &parameter.ident))
        };
        for ty in fields.iter().map(|field| &field.ty).filter(is_generic) {
            predicates.push(parse_quote_spanned!(ty.span()=> #ty: ::dynpar_device::KernelArg));
        }
    }
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let members = || fields.iter().map(|field| &field.ty).zip(fields.members());
    let visits = members().map(|(ty, member)| visit(ty, quote!(self.#member)));
    let layouts = members().map(|(ty, member)| {
        let (name, layout) = (quote!(#member).to_string(), layout_of(ty));
        quote!(.text(#name).part(#layout))
    });
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #impl_generics ::dynpar_device::KernelArg for #ident #type_generics #where_clause {
            const LAYOUT: ::dynpar_device::abi::Fingerprint =
                ::dynpar_device::abi::Fingerprint::of_shape::<Self>() #(#layouts)* #variants;

            #[inline(always)]
            fn visit(&self, __visitor: &mut impl ::dynpar_device::ArgVisitor) {
                #(#visits)*
            }
        }
    })
}

/// An expression for the layout of `ty`, with that of what it is a view of.
pub fn layout_of(ty: &Type) -> TokenStream {
    quote!({
        #[allow(unused_imports)]
        use ::dynpar_device::abi::{Opaque as _, PlainParameter as _};
        ::dynpar_device::abi::Parameter::<#ty>::LAYOUT.part(::dynpar_device::abi::Elements::<#ty>::LAYOUT)
    })
}

/// A statement that shows `value` to `__visitor`. It does not compile unless `ty` can be an argument.
pub fn visit(ty: &Type, value: TokenStream) -> TokenStream {
    // Named apart from its call, so that an error points at the type.
    let call = quote_spanned!(ty.span()=> ::dynpar_device::abi::Parameter::<#ty>::visit);
    quote!({
        #[allow(unused_imports)]
        use ::dynpar_device::abi::PlainParameter as _;
        let __visit = #call;
        __visit(&#value, __visitor);
    })
}

fn mentions(tokens: TokenStream, name: &syn::Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(ident) => ident == *name,
        _ => false,
    })
}

/// The calls that add each variant's name and number to a fingerprint.
fn variants_of(data: &DataEnum) -> Result<TokenStream> {
    let calls = data.variants.iter().map(|variant| {
        if !variant.fields.is_empty() {
            let message = "an enum that is a kernel argument has no fields: put them in a struct beside it";
            return Err(Error::new_spanned(&variant.fields, message));
        }
        let (ident, name) = (&variant.ident, variant.ident.to_string());
        Ok(quote!(.text(#name).number(Self::#ident {} as usize)))
    });
    calls.collect()
}

/// The type must have one of these `reprs`. The first is what the message suggests.
fn check_layout(input: &DeriveInput, reprs: &[&str]) -> Result<()> {
    let mut is_fixed = false;
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")) {
        for repr in attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)? {
            if repr.path().is_ident("packed") {
                return Err(Error::new_spanned(
                    repr,
                    "a kernel argument's fields must be aligned: remove `packed`",
                ));
            }
            is_fixed |= reprs.iter().any(|name| repr.path().is_ident(name));
        }
    }
    if is_fixed {
        return Ok(());
    }
    Err(Error::new_spanned(
        &input.ident,
        format!(
            "a kernel argument must be laid out alike on the host and the GPU: add `#[repr({})]`",
            reprs[0]
        ),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_text(input: &str) -> Result<String> {
        Ok(expand(input.parse()?)?.to_string().replace(' ', ""))
    }

    #[test]
    fn every_field_is_visited() {
        for (input, members) in [
            ("#[repr(C)] struct S { a: u8, b: Slice<f32> }", &["a", "b"][..]),
            ("#[repr(C, align(16))] struct S(u8, u16);", &["0", "1"]),
            ("#[repr(transparent)] struct S<T>(T);", &["0"]),
            ("#[repr(align(8))] #[repr(C)] struct S;", &[]),
        ] {
            let expansion = expand_text(input).unwrap();
            let visited: Vec<_> = expansion.split("(&self.").skip(1).map(|rest| &rest[..1]).collect();
            assert_eq!(visited, members, "{input}");
        }
    }

    #[test]
    fn a_generic_struct_bounds_its_fields() {
        let expansion = expand_text("#[repr(C)] struct S<T> where T: Pod { a: Slice<T> }").unwrap();
        assert!(expansion.contains("whereT:Pod,"));
        assert!(expansion.contains("Slice<T>:::dynpar_device::KernelArg"));
    }

    #[test]
    fn misuse_is_explained() {
        for (input, fix) in [
            ("struct S(u8);", "add `#[repr(C)]`"),
            ("#[repr(align(8))] struct S(u8);", "add `#[repr(C)]`"),
            ("#[repr(C, packed(2))] struct S(u8);", "remove `packed`"),
            ("enum S { A }", "add `#[repr(u32)]`"),
            ("#[repr(u8)] enum S { A, B(u8) }", "has no fields"),
            ("#[repr(C)] union S { a: u8 }", "only a struct"),
            ("#[repr(C)] struct S<'a>(&'a u8);", "borrows nothing"),
        ] {
            let message = expand_text(input).unwrap_err().to_string();
            assert!(message.contains(fix), "{input}: {message}");
        }
    }
}
