//! How numbers are written.

/// Three significant digits, or all those before the point.
pub fn number(value: f64) -> String {
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).clamp(0.0, 4.0) } else { 0.0 };
    format!("{value:.*}", decimals as usize)
}

pub fn time(ms: f64) -> String {
    if ms < 0.1 { format!("{} µs", number(1e3 * ms)) } else { format!("{} ms", number(ms)) }
}

pub fn factor(ratio: f64) -> String {
    format!("{}×", number(ratio))
}

/// With a comma between thousands.
pub fn count(count: u64) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", self::count(count / 1000), count % 1000)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits() {
        assert_eq!([0.0, 0.8666, 1.0, 19.84, 1234.4].map(number), ["0", "0.867", "1.00", "19.8", "1234"]);
        assert_eq!([0.0123, 4.5].map(time), ["12.3 µs", "4.50 ms"]);
        assert_eq!([999, 1_002_030].map(count), ["999", "1,002,030"]);
    }
}
