//! What [`println!`](crate::println) expands to.
//!
//! `core::fmt` needs calls through pointers and kilobytes of stack, so the usual values are printed without it.

use core::fmt;

use crate::{math, sys};

/// The most bytes of a line, with its newline and the zero after it.
const CAPACITY: usize = 256;

/// What stands after the colon in a pair of braces.
#[derive(Clone, Copy)]
pub struct Spec {
    pub width: u32,
    pub zeros: bool,
    pub precision: Option<u32>,
    pub hex: bool,
}

pub struct Line {
    bytes: [u8; CAPACITY],
    len: usize,
}

impl Default for Line {
    fn default() -> Self {
        Self { bytes: [0; CAPACITY], len: 0 }
    }
}

impl Line {
    fn byte(&mut self, byte: u8) {
        if self.len < CAPACITY - 2 {
            self.bytes[self.len] = byte;
            self.len += 1;
        }
    }

    #[inline(never)]
    pub fn text(&mut self, text: &str) {
        sys::mark_cold();
        text.bytes().for_each(|byte| self.byte(byte));
    }

    #[inline(never)]
    fn digits(&mut self, value: u64, radix: u64, at_least: u32) {
        sys::mark_cold();
        let len = value.checked_ilog(radix).map_or(1, |log| log + 1);
        (len..at_least).for_each(|_| self.byte(b'0'));
        for place in (0..len).rev() {
            let digit = (value / radix.pow(place) % radix) as u8;
            self.byte(if digit < 10 { b'0' + digit } else { b'a' + digit - 10 });
        }
    }

    /// Right-aligns the number that `write` adds.
    fn number(&mut self, negative: bool, spec: Spec, write: impl FnOnce(&mut Self)) {
        let start = self.len;
        self.text(if negative { "-" } else { "" });
        write(self);
        let from = if spec.zeros { start + usize::from(negative) } else { start };
        while self.len < (start + spec.width as usize).min(CAPACITY - 2) {
            for at in (from..self.len).rev() {
                self.bytes[(at + 1) % CAPACITY] = self.bytes[at % CAPACITY];
            }
            self.bytes[from % CAPACITY] = if spec.zeros { b'0' } else { b' ' };
            self.len += 1;
        }
    }

    /// Without a precision, six decimals at most. Very large and small numbers get an exponent.
    #[inline(never)]
    fn float(&mut self, value: f64, spec: Spec) {
        sys::mark_cold();
        self.number(value.is_sign_negative() && !value.is_nan(), spec, |line| {
            let (mut value, mut exponent) = (value.abs(), 0_i32);
            if !value.is_finite() {
                return line.text(if value.is_nan() { "NaN" } else { "inf" });
            }
            if value >= 1e18 || (value > 0.0 && value < 1e-4 && spec.precision.is_none()) {
                while !(1.0..10.0).contains(&value) {
                    (value, exponent) =
                        if value < 1.0 { (value * 10.0, exponent - 1) } else { (value / 10.0, exponent + 1) };
                }
            }
            let mut decimals = spec.precision.unwrap_or(6).min(18);
            let scale = 10_u64.pow(decimals);
            let rounded = ((value - math::floor(value)) * scale as f64 + 0.5) as u64;
            line.digits(value as u64 + rounded / scale, 10, 1);
            let mut fraction = rounded % scale;
            while spec.precision.is_none() && decimals > 0 && fraction.is_multiple_of(10) {
                (fraction, decimals) = (fraction / 10, decimals - 1);
            }
            if decimals > 0 {
                line.byte(b'.');
                line.digits(fraction, 10, decimals);
            }
            if exponent != 0 {
                line.text(if exponent < 0 { "e-" } else { "e" });
                line.digits(exponent.unsigned_abs().into(), 10, 1);
            }
        });
    }

    #[inline(never)]
    fn integer(&mut self, negative: bool, magnitude: u64, spec: Spec) {
        sys::mark_cold();
        self.number(negative, spec, |line| line.digits(magnitude, if spec.hex { 16 } else { 10 }, 1));
    }

    /// A value whose formatting fails ends there.
    #[inline(never)]
    pub fn format(&mut self, arguments: fmt::Arguments) {
        _ = fmt::write(self, arguments);
    }

    pub fn finish(&mut self) {
        let len = self.len.min(CAPACITY - 2);
        (self.bytes[len], self.bytes[len + 1]) = (b'\n', 0);
        sys::print(&self.bytes[..len + 2]);
    }
}

impl fmt::Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| self.byte(byte));
        Ok(())
    }
}

/// Its `print` is the inherent one if `T` is [`Print`], and else that of [`Unknown`].
pub struct Value<'a, T: ?Sized>(pub &'a T);

impl<T: Print> Value<'_, T> {
    /// Leaves nothing for `core::fmt`.
    #[inline(always)]
    pub fn print(self, line: &mut Line, spec: Spec) -> Option<u8> {
        self.0.print(line, spec);
        None
    }
}

pub trait Unknown<'a, T: ?Sized> {
    /// Gives the value back, for `core::fmt`.
    fn print(self, line: &mut Line, spec: Spec) -> Option<&'a T>;
}

impl<'a, T: ?Sized> Unknown<'a, T> for Value<'a, T> {
    #[inline(always)]
    fn print(self, _: &mut Line, _: Spec) -> Option<&'a T> {
        Some(self.0)
    }
}

/// What is printed without `core::fmt`.
pub trait Print {
    fn print(&self, line: &mut Line, spec: Spec);
}

macro_rules! prints {
    ($($($ty:ty),* => |$value:ident, $line:ident, $spec:ident| $body:expr;)*) => {$($(
        impl Print for $ty {
            #[allow(clippy::unnecessary_cast)]
            fn print(&self, $line: &mut Line, $spec: Spec) {
                let $value = *self;
                $body
            }
        }
    )*)*};
}
prints! {
    u8, u16, u32, u64, usize => |value, line, spec| line.integer(false, value as u64, spec);
    i8, i16, i32, i64, isize => |value, line, spec| if spec.hex {
        value.cast_unsigned().print(line, spec);
    } else {
        line.integer(value < 0, value.unsigned_abs() as u64, spec);
    };
    f32, f64 => |value, line, spec| line.float(value as f64, spec);
    bool => |value, line, spec| (if value { "true" } else { "false" }).print(line, spec);
    char => |value, line, spec| (&*value.encode_utf8(&mut [0; 4])).print(line, spec);
    &str => |value, line, spec| {
        line.text(value);
        let characters = value.bytes().filter(|byte| byte & 0xc0 != 0x80).count();
        (characters..spec.width as usize).for_each(|_| line.byte(b' '));
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: Spec = Spec { width: 0, zeros: false, precision: None, hex: false };

    fn printed(value: impl Print, spec: Spec) -> String {
        let mut line = Line::default();
        value.print(&mut line, spec);
        String::from_utf8(line.bytes[..line.len].to_vec()).unwrap()
    }

    #[test]
    fn integers_print_as_in_std() {
        for value in [0, 7, -7, 255, i64::MAX, i64::MIN] {
            assert_eq!(printed(value, PLAIN), format!("{value}"));
            assert_eq!(printed(value, Spec { width: 6, ..PLAIN }), format!("{value:6}"));
            assert_eq!(printed(value, Spec { width: 6, zeros: true, ..PLAIN }), format!("{value:06}"));
            assert_eq!(printed(value, Spec { hex: true, ..PLAIN }), format!("{value:x}"));
        }
    }

    #[test]
    fn floats_print_as_in_std() {
        for value in [0.0, 1.0, -2.75, 0.1, 1234.0625, 0.9996, f64::INFINITY, f64::NAN] {
            assert_eq!(printed(value, PLAIN), format!("{value}"));
            assert_eq!(
                printed(value, Spec { width: 9, precision: Some(2), ..PLAIN }),
                format!("{value:9.2}")
            );
        }
        assert_eq!(printed(2.5e30, PLAIN), "2.5e30");
        assert_eq!(printed(-1.25e-9_f32, PLAIN), "-1.25e-9");
    }

    #[test]
    fn text_is_padded_and_a_long_line_is_cut() {
        assert_eq!(printed('é', Spec { width: 3, ..PLAIN }), "é  ");
        assert_eq!(printed(true, PLAIN), "true");
        assert_eq!(printed(1, Spec { width: 1000, ..PLAIN }).len(), CAPACITY - 2);
    }
}
