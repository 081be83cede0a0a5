//! What rustc expects of a C library. A GPU has none, and LLVM expands all but `memcmp` in place.

const DECLARATION: &str = ".extern .func  (.param .b32 func_retval0) memcmp\n";

const DEFINITION: &str = "\
.func (.param .b32 result) memcmp(.param .b64 left_start, .param .b64 right_start, .param .b64 length)
{
    .reg .pred %stop;
    .reg .b32 %difference, %left_byte, %right_byte;
    .reg .b64 %left, %right, %remaining;
    ld.param.b64 %left, [left_start];
    ld.param.b64 %right, [right_start];
    ld.param.b64 %remaining, [length];
    mov.b32 %difference, 0;
$next:
    setp.eq.b64 %stop, %remaining, 0;
    @%stop bra $done;
    ld.u8 %left_byte, [%left];
    ld.u8 %right_byte, [%right];
    sub.s32 %difference, %left_byte, %right_byte;
    add.s64 %left, %left, 1;
    add.s64 %right, %right, 1;
    sub.s64 %remaining, %remaining, 1;
    setp.ne.b32 %stop, %difference, 0;
    @!%stop bra $next;
$done:
    st.param.b32 [result], %difference;
    ret;
}";

/// Defines `memcmp`, which comparing slices calls, if the module declares it.
pub fn supply(mut ptx: String) -> String {
    if let Some(start) = ptx.find(DECLARATION)
        && let Some(length) = ptx[start..].find(';')
    {
        ptx.replace_range(start..=start + length, DEFINITION);
    }
    ptx
}
