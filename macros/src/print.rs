//! `println!`: a format string as a row of calls, so that a GPU needs no `core::fmt` for a simple line.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Lit, LitStr, Result, Token};

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let line = Ident::new("line", Span::mixed_site());
    let values = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(input.clone())?;
    // The compiler takes every other line, and explains any mistake in it.
    let calls =
        simple_calls(values, &line).unwrap_or_else(|| quote!(#line.format(::core::format_args!(#input));));
    Ok(quote!({
        #[allow(unused_imports)]
        use ::dynpar_device::print::Unknown as _;
        let mut #line = ::dynpar_device::print::Line::default();
        #calls
        #line.finish();
    }))
}

/// None unless all braces are `{}` or `{name}`, with no more than a width, a precision and `x`.
fn simple_calls(values: Punctuated<Expr, Token![,]>, line: &Ident) -> Option<TokenStream> {
    let mut values = values.into_iter();
    let format = match values.next() {
        None => LitStr::new("", Span::call_site()),
        Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(format), .. })) => format,
        Some(_) => return None,
    };
    let (mut calls, mut text) = (TokenStream::new(), String::new());
    let source = format.value();
    let mut rest = source.as_str();
    while let Some(next) = rest.chars().next() {
        if rest.starts_with("{{") || rest.starts_with("}}") {
            text.push(next);
            rest = &rest[2..];
        } else if next == '{' || next == '}' {
            let (inside, after) = rest.strip_prefix('{')?.split_once('}')?;
            let (name, spec) = inside.split_once(':').unwrap_or((inside, ""));
            let value = if name.is_empty() {
                values.next().filter(|value| !matches!(value, Expr::Assign(_)))?.into_token_stream()
            } else {
                let mut name: Ident = syn::parse_str(name).ok()?;
                name.set_span(format.span());
                name.into_token_stream()
            };
            let (braces, spec) = (format!("{{:{spec}}}"), parse_spec(spec)?);
            calls.extend(quote! {
                #line.text(#text);
                if let ::core::option::Option::Some(__unknown) =
                    ::dynpar_device::print::Value(&(#value)).print(&mut #line, #spec)
                {
                    #line.format(::core::format_args!(#braces, __unknown));
                }
            });
            text.clear();
            rest = after;
        } else {
            text.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    values.next().is_none().then(|| quote!(#calls #line.text(#text);))
}

fn parse_spec(spec: &str) -> Option<TokenStream> {
    let hex = spec.ends_with('x');
    let spec = spec.strip_suffix('x').unwrap_or(spec);
    let number = |text: &str| {
        text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse::<u32>().ok()).flatten()
    };
    let (width, precision) = match spec.split_once('.') {
        Some((width, precision)) => (width, number(precision).map(|digits| quote!(Some(#digits)))?),
        None => (spec, quote!(None)),
    };
    let zeros = width.starts_with('0');
    let width = if width.is_empty() { 0 } else { number(width)? };
    Some(
        quote!(::dynpar_device::print::Spec { width: #width, zeros: #zeros, precision: ::core::option::Option::#precision, hex: #hex }),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_values_alternate() {
        let expansion = expand(quote!("a{{{}}} {name:06.2}%s", 1 + 2)).unwrap().to_string().replace(' ', "");
        let parts = [
            "text(\"a{\")",
            "&(1+2)",
            "text(\"}\")",
            "&(name)",
            "width:6u32,zeros:true",
            "Some(2u32)",
            "text(\"%s\")",
        ];
        let positions =
            parts.map(|part| expansion.find(part).unwrap_or_else(|| panic!("{part} in {expansion}")));
        assert!(positions.is_sorted());
    }

    #[test]
    fn any_other_line_goes_to_the_compiler_whole() {
        for input in [
            quote!("{} {:?}", 1, 2),
            quote!("{0}", 1),
            quote!("{a}", a = 1),
            quote!("{}", a = 1),
            quote!("{}"),
            quote!("{"),
            quote!(concat!("a", "b")),
        ] {
            let expansion = expand(input.clone()).unwrap().to_string();
            assert!(expansion.contains(&quote!(format_args!(#input)).to_string()), "{expansion}");
        }
    }
}
