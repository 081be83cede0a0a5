//! `launch!` and `try_launch!`: CUDA's chevrons as a method call.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, Result, Token, Type};

const SHAPE: &str = "expected `scope, child<<<blocks, threads, shared_bytes, stream>>>(arguments)`";

pub fn expand(input: TokenStream, method: &str) -> Result<TokenStream> {
    let Launch { scope, kernel, configuration, arguments } = syn::parse2(input)?;
    let [blocks, threads, shared_bytes, stream] = configuration;
    let method = Ident::new(method, Span::call_site());
    Ok(quote! {
        (#scope).#method::<#kernel>(
            ::dynpar_device::Grid::new(#blocks, #threads).with_shared_bytes(#shared_bytes),
            #stream,
            #arguments,
        )
    })
}

struct Launch {
    scope: Expr,
    kernel: Type,
    configuration: [Expr; 4],
    /// A tuple, with the span of the user's parentheses.
    arguments: TokenStream,
}

impl Parse for Launch {
    fn parse(input: ParseStream) -> Result<Self> {
        let start = input.span();
        let misshapen = || Error::new(start, SHAPE);
        let scope = input.parse().map_err(|_| misshapen())?;
        input.parse::<Token![,]>().map_err(|_| misshapen())?;

        // The closing chevrons are found from the end, so the expressions may hold `>>` themselves.
        let mut tokens: Vec<_> = input.parse::<TokenStream>()?.into_iter().collect();
        tokens.pop_if(|token| is_punct(token, ','));
        let arguments = match tokens.pop() {
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis => group,
            _ => return Err(misshapen()),
        };
        for _ in 0..3 {
            tokens.pop_if(|token| is_punct(token, '>')).ok_or_else(misshapen)?;
        }
        let (kernel, configuration) = split_at_chevrons(&tokens).ok_or_else(misshapen)?;

        let values = expressions(arguments.stream())?;
        Ok(Self {
            scope,
            kernel,
            configuration: parse_configuration(configuration)?,
            arguments: quote_spanned!(arguments.span()=> (#(#values,)*)),
        })
    }
}

/// Splits at a `<<<` that follows a whole type: the first that expressions follow, if any does.
fn split_at_chevrons(tokens: &[TokenTree]) -> Option<(Type, TokenStream)> {
    let splits = tokens.windows(3).enumerate().filter_map(|(at, window)| {
        if !window.iter().all(|token| is_punct(token, '<')) {
            return None;
        }
        let kernel = syn::parse2(tokens[..at].iter().cloned().collect()).ok()?;
        Some((kernel, tokens[at + 3..].iter().cloned().collect::<TokenStream>()))
    });
    splits.min_by_key(|(_, configuration)| expressions(configuration.clone()).is_err())
}

fn parse_configuration(tokens: TokenStream) -> Result<[Expr; 4]> {
    expressions(tokens.clone())?.try_into().map_err(|_| {
        Error::new_spanned(
            tokens,
            "a launch gives four values, as in `<<<blocks, threads, 0, FireAndForget>>>`: the third is \
             the bytes of dynamic shared memory, and the fourth is the stream (`FireAndForget`, \
             `Tail`, `BlockStream`, or `&stream`)",
        )
    })
}

fn expressions(tokens: TokenStream) -> Result<Vec<Expr>> {
    let list = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens)?;
    Ok(list.into_iter().collect())
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_text(input: &str) -> Result<String> {
        Ok(expand(input.parse()?, "launch")?.to_string().replace(' ', ""))
    }

    #[test]
    fn chevrons_become_a_method_call() {
        assert_eq!(
            expand_text("scope, a::child<<<2, (8, 8), 16, &stream>>>(x),").unwrap(),
            "(scope).launch::<a::child>(::dynpar_device::Grid::new(2,(8,8)).with_shared_bytes(16),&stream,(x,),)"
        );
    }

    #[test]
    fn a_child_may_be_generic() {
        for kernel in ["child::<T>", "child<T>", "child<Pair<A,B>,{N>>1}>", "child<<<T>::A>::B>"] {
            let expansion = expand_text(&format!("s, {kernel}<<<1, 1, 0, Tail>>>()")).unwrap();
            assert!(expansion.starts_with(&format!("(s).launch::<{kernel}>(")), "{expansion}");
        }
    }

    #[test]
    fn expressions_may_hold_angle_brackets() {
        let expansion = expand_text(
            "s, k<<<<T>::N >> 2, if a < b { 1 << 3 } else { 1 }, f::<A, B>(), Tail>>>(|a, b| a > b, 1)",
        );
        assert!(expansion.unwrap().ends_with(
            "new(<T>::N>>2,ifa<b{1<<3}else{1}).with_shared_bytes(f::<A,B>()),Tail,(|a,b|a>b,1,),)"
        ));
    }

    #[test]
    fn a_missing_stream_names_the_streams() {
        for configuration in ["", "1, 1", "1, 1, 0", "1, 1, Tail", "1, 1, 0, Tail, 5"] {
            let error = expand_text(&format!("s, k<<<{configuration}>>>()")).unwrap_err();
            assert!(error.to_string().contains("`FireAndForget`, `Tail`, `BlockStream`, or `&stream`"));
        }
    }

    #[test]
    fn other_mistakes_show_the_shape() {
        for input in
            ["", "k<<<1, 1, 0, Tail>>>()", "s, k(1)", "s, k<<<1, 1, 0, Tail>>>", "s, k<<1, 1, 0, Tail>>>()"]
        {
            assert_eq!(expand_text(input).unwrap_err().to_string(), SHAPE, "{input}");
        }
    }
}
