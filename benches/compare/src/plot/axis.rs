//! A logarithmic axis.

/// Past this, only the powers of ten have room for a label.
const WIDE_RANGE: f64 = 1000.0;

pub struct Axis {
    /// Round values that enclose the data, in ascending order.
    pub ticks: Vec<f64>,
    /// Where the first and the last are drawn.
    ends: [f64; 2],
}

impl Axis {
    pub fn around(values: impl Iterator<Item = f64>, ends: [f64; 2]) -> Self {
        let values: Vec<_> = values.map(|value| value.clamp(1e-6, 1e6)).collect();
        let [least, most] =
            [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap_or(1.0));
        let digits: &[u8] = if most / least > WIDE_RANGE { &[1] } else { &[1, 2, 5] };
        let decades = (-7..=7).flat_map(|power| digits.iter().map(move |digit| format!("{digit}e{power}")));
        let round: Vec<f64> = decades.filter_map(|text| text.parse().ok()).collect();
        let first = round.partition_point(|&tick| tick < least).saturating_sub(1);
        let last = round.partition_point(|&tick| tick <= most);
        Self { ticks: round[first..=last].to_vec(), ends }
    }

    pub fn place(&self, value: f64) -> f64 {
        let (low, high) = (self.ticks[0], self.ticks[self.ticks.len() - 1]);
        self.ends[0] + (self.ends[1] - self.ends[0]) * (value / low).ln() / (high / low).ln()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_enclose_the_data() {
        let axis = Axis::around([0.15, 7.0].into_iter(), [0.0, 200.0]);
        assert_eq!(axis.ticks, [0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0]);
        assert_eq!(axis.place(1.0).round(), 100.0);
        assert_eq!(Axis::around([0.3, 400.0].into_iter(), [0.0, 1.0]).ticks, [0.1, 1.0, 10.0, 100.0, 1000.0]);
        assert_eq!(Axis::around([].into_iter(), [0.0, 1.0]).ticks, [0.5, 1.0, 2.0]);
    }
}
