//! What is written inside `#[kernel(...)]`.

use std::ops::RangeInclusive;

use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, Parser};
use syn::{AngleBracketedGenericArguments, Error, LitInt, Result, Token};

pub const MAX_BLOCK_THREADS: u32 = 1024;

#[derive(Default)]
pub struct Options {
    pub max_threads: Option<u32>,
    pub min_blocks: Option<u32>,
    pub min_arch: Option<u32>,
    pub instances: Vec<AngleBracketedGenericArguments>,
}

impl Options {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        syn::meta::parser(|meta| options.parse_one(&meta)).parse2(tokens.clone())?;
        if options.min_blocks.is_some() && options.max_threads.is_none() {
            return Err(Error::new_spanned(
                tokens,
                "`min_blocks` needs the size of a block: add `max_threads = N`",
            ));
        }
        Ok(options)
    }

    fn parse_one(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        let name = meta.path.get_ident().map(ToString::to_string);
        match name.as_deref() {
            Some("max_threads") => {
                number(meta, &mut self.max_threads, 1..=MAX_BLOCK_THREADS, "the most threads in a block")
            }
            Some("min_blocks") => {
                number(meta, &mut self.min_blocks, 1..=32, "the blocks that fit on a multiprocessor")
            }
            Some("min_arch") => number(
                meta,
                &mut self.min_arch,
                10..=999,
                "a compute capability as 10 × major + minor, such as 80",
            ),
            Some("instances") => {
                let list;
                syn::parenthesized!(list in meta.input);
                let instances = list
                    .parse_terminated(AngleBracketedGenericArguments::parse, Token![,])
                    .map_err(|error| {
                        Error::new(
                            error.span(),
                            "write each instance in angle brackets: `instances(<f32>, <u32>)`",
                        )
                    })?;
                self.instances.extend(instances);
                Ok(())
            }
            _ => Err(meta.error(
                "unknown option: `#[kernel]` takes `max_threads`, `min_blocks`, `min_arch` and `instances`",
            )),
        }
    }
}

fn number(
    meta: &ParseNestedMeta,
    slot: &mut Option<u32>,
    range: RangeInclusive<u32>,
    meaning: &str,
) -> Result<()> {
    if slot.is_some() {
        return Err(meta.error("this option is given twice: remove one"));
    }
    let (low, high) = (range.start(), range.end());
    let refuse = |span| Error::new(span, format!("expected a number from {low} to {high}: {meaning}"));
    let literal: LitInt = meta.value()?.parse().map_err(|error| refuse(error.span()))?;
    let value = literal.base10_parse().ok().filter(|value| range.contains(value));
    *slot = Some(value.ok_or_else(|| refuse(literal.span()))?);
    Ok(())
}
