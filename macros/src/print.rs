//! `println!`: a format string as a row of calls, so that a GPU needs no `core::fmt`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, Lit, LitStr, Result, Token};

const SUPPORTED: &str =
    "a kernel prints `{}` or `{name}`, with a width, a precision or `x`, as in `{:08x}` and `{value:6.2}`";

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let mut values = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(input)?.into_iter();
    let format = match values.next() {
        None => LitStr::new("", Span::call_site()),
        Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(format), .. })) => format,
        Some(other) => return Err(Error::new_spanned(other, "expected a format string")),
    };
    let refuse = |message: &str| Error::new(format.span(), message);
    let line = Ident::new("line", Span::mixed_site());
    let (mut calls, mut text) = (Vec::new(), String::new());
    let source = format.value();
    let mut rest = source.as_str();
    while let Some(next) = rest.chars().next() {
        if rest.starts_with("{{") || rest.starts_with("}}") {
            text.push(next);
            rest = &rest[2..];
        } else if next == '{' || next == '}' {
            let (inside, after) = rest
                .strip_prefix('{')
                .and_then(|rest| rest.split_once('}'))
                .ok_or_else(|| refuse("unmatched brace: write `{{` or `}}` to print one"))?;
            let (name, spec) = inside.split_once(':').unwrap_or((inside, ""));
            let value = if name.is_empty() {
                values.next().ok_or_else(|| refuse("more `{}` than values"))?.into_token_stream()
            } else {
                let name: Ident = syn::parse_str(name).map_err(|_| refuse(SUPPORTED))?;
                Ident::new(&name.to_string(), format.span()).into_token_stream()
            };
            let spec = parse_spec(spec).ok_or_else(|| refuse(SUPPORTED))?;
            calls.push(quote!(#line.text(#text); ::dynpar_device::print::Print::print(&(#value), &mut #line, #spec);));
            text.clear();
            rest = after;
        } else {
            text.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    if let Some(extra) = values.next() {
        return Err(Error::new_spanned(extra, "no `{}` is left for this value"));
    }
    Ok(quote!({
        let mut #line = ::dynpar_device::print::Line::default();
        #(#calls)*
        #line.text(#text);
        #line.finish();
    }))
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
    fn mistakes_are_explained() {
        for (input, message) in [
            (quote!("{:?}", 1), SUPPORTED),
            (quote!("{0}", 1), SUPPORTED),
            (quote!("{}"), "more `{}` than values"),
            (quote!("", 1), "no `{}` is left"),
            (quote!("{"), "unmatched brace"),
            (quote!(text), "expected a format string"),
        ] {
            assert!(expand(input).unwrap_err().to_string().starts_with(message));
        }
    }
}
