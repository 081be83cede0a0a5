//! `#[kernel]`: turns a function into a type that implements `Kernel`.

mod documentation;
mod options;
mod origin;
mod signature;
#[cfg(test)]
mod tests;

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{
    AngleBracketedGenericArguments, Attribute, Error, GenericParam, Generics, ItemFn, Result, parse_quote,
};

use crate::kernel_arg::{layout_of, visit};
use options::{MAX_BLOCK_THREADS, Options};
pub use origin::Origin;
use signature::Parameters;

pub fn expand(options: TokenStream, item: TokenStream, origin: &Origin) -> Result<TokenStream> {
    let syn::Item::Fn(function) = syn::parse2(item.clone())? else {
        return Err(Error::new_spanned(item, "`#[kernel]` goes on a function"));
    };
    let mut generics = function.sig.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!('static));
    }
    let kernel = Kernel {
        options: Options::parse(options)?,
        parameters: Parameters::of(&function.sig)?,
        name: function.sig.ident.unraw().to_string(),
        function: &function,
        generics,
        origin,
    };
    let mut expansion = kernel.definition();
    expansion.extend(kernel.kernel_impl());
    if !kernel.is_generic() {
        expansion.extend(kernel.host_impl(None));
    }
    for instance in &kernel.options.instances {
        expansion.extend(kernel.instance(instance)?);
    }
    Ok(expansion)
}

struct Kernel<'a> {
    options: Options,
    parameters: Parameters<'a>,
    name: String,
    function: &'a ItemFn,
    /// The function's generics, with `'static` added.
    generics: Generics,
    origin: &'a Origin,
}

type Instance = AngleBracketedGenericArguments;

/// Whether an attribute describes the kernel to its users, rather than its body to the compiler.
fn is_for_users(attribute: &Attribute) -> bool {
    attribute.path().is_ident("doc") || attribute.path().is_ident("deprecated")
}

impl Kernel<'_> {
    fn is_generic(&self) -> bool {
        !self.generics.params.is_empty()
    }

    fn definition(&self) -> TokenStream {
        let ItemFn { attrs, vis, sig, .. } = self.function;
        let attrs = attrs.iter().filter(|attribute| is_for_users(attribute));
        let (ident, generics) = (&sig.ident, &self.generics);
        let types = generics.type_params().map(|parameter| &parameter.ident);
        let where_clause = &generics.where_clause;
        let signature = documentation::signature(self.function);
        // Braces keep the name out of the value namespace, so a variable may share it.
        quote! {
            #(#attrs)*
            #signature
            #[allow(non_camel_case_types, dead_code)]
            #vis struct #ident #generics #where_clause {
                _marker: ::core::marker::PhantomData<fn() -> (#(#types,)*)>,
            }
        }
    }

    fn kernel_impl(&self) -> TokenStream {
        let ItemFn { attrs, sig, block, .. } = self.function;
        let attrs = attrs.iter().filter(|attribute| !is_for_users(attribute));
        let ident = &sig.ident;
        let (impl_generics, type_generics, where_clause) = self.generics.split_for_impl();

        let Parameters { scope, arguments } = &self.parameters;
        let scoped = scope.is_some();
        let scope = scope.map_or_else(|| quote!(_: ::dynpar_device::Scope), ToTokens::to_token_stream);
        let patterns = arguments.iter().map(|argument| &argument.pat);
        let types = arguments.iter().map(|argument| &argument.ty);
        let args = quote_spanned!(sig.paren_token.span=> (#(#types,)*));

        let layouts = arguments.iter().map(|argument| layout_of(&argument.ty));
        let visits = (arguments.iter().zip((0..).map(syn::Index::from)))
            .map(|(argument, nth)| visit(&argument.ty, quote!(__args.#nth)));

        let path = self.origin.path(&self.name);
        let max_threads = self.options.max_threads.unwrap_or(MAX_BLOCK_THREADS);
        let min_arch = Literal::u32_unsuffixed(self.options.min_arch.unwrap_or(0));
        let entry = self.entry(None);
        quote! {
            #[automatically_derived]
            unsafe impl #impl_generics ::dynpar_device::Kernel for #ident #type_generics #where_clause {
                type Args = #args;

                const INFO: &'static ::dynpar_device::abi::KernelInfo =
                    &::dynpar_device::abi::KernelInfo::new::<Self::Args>(#path, #scoped, #max_threads, #min_arch);

                const LAYOUTS: &'static [::dynpar_device::abi::Fingerprint] = &[#(#layouts),*];

                #[inline(always)]
                fn visit(__args: &Self::Args, __visitor: &mut impl ::dynpar_device::ArgVisitor) {
                    #(#visits)*
                }

                #[inline(always)]
                fn entry() -> ::dynpar_device::abi::Entry {
                    #entry
                }

                #(#attrs)*
                #[inline(always)]
                fn run(#scope, (#(#patterns,)*): Self::Args) #block
            }
        }
    }

    /// The call that defines an entry and gives its address: the kernel's own, or an instance's.
    fn entry(&self, instance: Option<&Instance>) -> TokenStream {
        let ident = &self.function.sig.ident;
        let no_generics = Generics::default();
        let generics = if instance.is_some() { &no_generics } else { &self.generics };
        let symbol = generics.params.is_empty().then(|| self.symbol(instance));
        let parameters = generics.params.iter();
        let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let turbofish = generics.params.iter().map(|parameter| match parameter {
            GenericParam::Type(parameter) => &parameter.ident,
            GenericParam::Const(parameter) => &parameter.ident,
            GenericParam::Lifetime(parameter) => &parameter.lifetime.ident,
        });
        let (_, type_generics, _) = generics.split_for_impl();
        let kernel = quote!(#ident #type_generics #instance);
        let mut marker = format!(
            "name={} max_threads={} min_blocks={} min_arch={}",
            self.origin.ascii_path(&self.name),
            self.options.max_threads.unwrap_or(0),
            self.options.min_blocks.unwrap_or(0),
            self.options.min_arch.unwrap_or(0),
        );
        // What the host compares with its own build. The compiler fills the numbers in.
        let mut numbers = Vec::new();
        if symbol.is_some() {
            let arguments = 0..self.parameters.arguments.len();
            marker += &format!(" place={{}} layouts={}", vec!["{}"; arguments.len()].join(","));
            numbers.push(quote!(<#kernel as ::dynpar_device::HostKernel>::PLACE.0));
            numbers.extend(
                arguments.map(|nth| quote!(::dynpar_device::__private::argument_layout::<#kernel>(#nth).0)),
            );
        }
        quote! {
            ::dynpar_device::__entry! {
                symbol: [#symbol],
                generics: [#(#parameters),*],
                where: [#(#predicates),*],
                turbofish: [#(#turbofish),*],
                kernel: #kernel,
                marker: [#marker #(, #numbers)*]
            }
        }
    }

    fn symbol(&self, instance: Option<&Instance>) -> String {
        let signature = &self.function.sig;
        self.origin.symbol(&self.name, &quote!(#signature #instance).to_string())
    }

    fn host_impl(&self, instance: Option<&Instance>) -> TokenStream {
        let ident = &self.function.sig.ident;
        let symbol = self.symbol(instance);
        // Evaluating `INFO` here reports oversized arguments at the definition, not at a launch.
        quote! {
            #[automatically_derived]
            unsafe impl ::dynpar_device::HostKernel for #ident #instance {
                const SYMBOL: &'static str = #symbol;

                const PLACE: ::dynpar_device::abi::Fingerprint = ::dynpar_device::abi::Fingerprint::EMPTY
                    .text(::core::module_path!())
                    .number(::core::line!() as usize)
                    .number(::core::column!() as usize);
            }

            const _: &::dynpar_device::abi::KernelInfo = <#ident #instance as ::dynpar_device::Kernel>::INFO;
        }
    }

    fn instance(&self, instance: &Instance) -> Result<TokenStream> {
        let (name, wanted) = (&self.name, self.generics.params.len());
        if !self.is_generic() {
            let message =
                format!("`{name}` is not generic, so the host can launch it as it is: remove `instances`");
            return Err(Error::new_spanned(instance, message));
        }
        if instance.args.len() != wanted {
            let message =
                format!("give one argument for each generic parameter of `{name}`, which has {wanted}");
            return Err(Error::new_spanned(instance, message));
        }
        let host_impl = self.host_impl(Some(instance));
        let entry = self.entry(Some(instance));
        Ok(quote! {
            #host_impl

            const _: () = {
                #[allow(dead_code)]
                fn instance() -> ::dynpar_device::abi::Entry {
                    #entry
                }
            };
        })
    }
}
