//! The rules for a kernel's signature.

use quote::ToTokens;
use syn::{Error, FnArg, PatType, Result, ReturnType, Signature, Type};

const MAX_ARGUMENTS: usize = 16;

/// A kernel's parameters.
pub struct Parameters<'a> {
    pub scope: Option<&'a PatType>,
    pub arguments: Vec<&'a PatType>,
}

impl<'a> Parameters<'a> {
    /// Refuses a signature that no launch could call.
    pub fn of(signature: &'a Signature) -> Result<Self> {
        check_qualifiers(signature)?;
        let mut parameters = Self { scope: None, arguments: Vec::new() };
        for (position, input) in signature.inputs.iter().enumerate() {
            let FnArg::Typed(parameter) = input else {
                return refuse(input, "a kernel takes no `self`: make it a free function");
            };
            if let Some(attribute) = parameter.attrs.first() {
                return refuse(attribute, "a kernel's parameter takes no attribute: put it on the function");
            }
            check_type(&parameter.ty)?;
            if !is_scope(&parameter.ty) {
                parameters.arguments.push(parameter);
            } else if position == 0 {
                parameters.scope = Some(parameter);
            } else {
                return refuse(
                    parameter,
                    "a kernel takes one `Scope`, as its first parameter: move it there",
                );
            }
        }
        if let Some(extra) = parameters.arguments.get(MAX_ARGUMENTS) {
            return refuse(
                extra,
                "a kernel takes 16 arguments at most: group some in a `repr(C)` struct that derives `KernelArg`",
            );
        }
        Ok(parameters)
    }
}

fn refuse<T>(tokens: impl ToTokens, message: &str) -> Result<T> {
    Err(Error::new_spanned(tokens, message))
}

fn check_qualifiers(signature: &Signature) -> Result<()> {
    if let Some(token) = signature.asyncness {
        refuse(token, "a kernel cannot be `async`: remove it, since every launch is asynchronous already")
    } else if let Some(token) = signature.unsafety {
        refuse(
            token,
            "a kernel cannot be `unsafe`, since launching it is safe: use `unsafe` blocks inside it",
        )
    } else if let Some(token) = signature.constness {
        refuse(token, "a kernel cannot be `const`: remove it")
    } else if let Some(abi) = &signature.abi {
        refuse(abi, "`#[kernel]` chooses the ABI: remove `extern`")
    } else if let Some(variadic) = &signature.variadic {
        refuse(variadic, "a kernel cannot be variadic: name each argument")
    } else if let Some(lifetime) = signature.generics.lifetimes().next() {
        refuse(
            lifetime,
            "a kernel borrows nothing, so it has no lifetimes: take a `Slice<T>` or a `SliceMut<T>`",
        )
    } else if let ReturnType::Type(..) = signature.output {
        refuse(&signature.output, "a kernel returns nothing: write its result to a `SliceMut<T>` argument")
    } else {
        Ok(())
    }
}

fn check_type(ty: &Type) -> Result<()> {
    match ty {
        Type::Reference(reference) if is_scope(&reference.elem) => {
            refuse(ty, "a kernel takes its `Scope` by value: remove the `&`")
        }
        Type::Reference(_) => refuse(
            ty,
            "a kernel cannot take a reference: pass the value, or a `Slice<T>` or `SliceMut<T>` of a buffer",
        ),
        Type::ImplTrait(_) => refuse(
            ty,
            "a kernel cannot take `impl Trait`: name the type, as in `fn name<T: Trait>(value: T)`",
        ),
        Type::Array(array) => check_type(&array.elem),
        Type::Group(group) => check_type(&group.elem),
        Type::Paren(paren) => check_type(&paren.elem),
        _ => Ok(()),
    }
}

fn is_scope(ty: &Type) -> bool {
    match ty {
        Type::Path(ty) => ty.path.segments.last().is_some_and(|last| last.ident == "Scope"),
        Type::Group(group) => is_scope(&group.elem),
        _ => false,
    }
}
