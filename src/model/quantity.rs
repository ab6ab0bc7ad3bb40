//! Kubernetes quantities, exactly.
//!
//! Kubernetes' side of this is in
//! <https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/apimachinery/pkg/api/resource/quantity.go>.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Neg, Sub};

const UNIT: i128 = 1_000_000_000;
/// Kubernetes caps a quantity at the largest `int64`. Sums of such values cannot overflow an `i128`.
const LARGEST: i128 = i64::MAX as i128 * UNIT;
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// An amount, in billionths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(pub(super) i128);

impl Quantity {
    pub const ZERO: Self = Self(0);

    #[inline]
    pub fn whole(count: i64) -> Self {
        Self(i128::from(count) * UNIT)
    }

    /// Follows the API server: what is finer than `1n` rounds up, and what is too large is capped.
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        match Self::parse_usual(text.as_bytes()) {
            Some((quantity, [])) => Some(quantity),
            _ => Self::parse_any(text),
        }
    }

    /// A shortcut for a whole number with an everyday suffix. It also returns the rest of the text.
    #[inline(always)]
    pub fn parse_usual(text: &[u8]) -> Option<(Self, &[u8])> {
        let (mut digits, mut rest) = (0_i64, text);
        while let [digit @ b'0'..=b'9', after @ ..] = rest {
            (digits, rest) = (digits.checked_mul(10)?.checked_add(i64::from(digit - b'0'))?, after);
        }
        let (factor, rest) = match rest {
            _ if rest.len() == text.len() => return None,
            [b'm', rest @ ..] => return Some((Self(i128::from(digits) * (UNIT / 1000)), rest)),
            [b'K', b'i', rest @ ..] => (1 << 10, rest),
            [b'M', b'i', rest @ ..] => (1 << 20, rest),
            [b'G', b'i', rest @ ..] => (1 << 30, rest),
            [b'T', b'i', rest @ ..] => (1 << 40, rest),
            [b'k', rest @ ..] => (1_000, rest),
            [b'M', rest @ ..] => (1_000_000, rest),
            [b'G', rest @ ..] => (1_000_000_000, rest),
            _ => (1, rest),
        };
        Some((Self::whole(digits.checked_mul(factor)?), rest))
    }

    fn parse_any(text: &str) -> Option<Self> {
        let (negative, text) = match text.strip_prefix('-') {
            Some(rest) => (true, rest),
            None => (false, text.strip_prefix('+').unwrap_or(text)),
        };
        let end = text.bytes().position(|byte| !byte.is_ascii_digit() && byte != b'.').unwrap_or(text.len());
        let (digits, exponent) = mantissa(&text[..end])?;
        let (factor, power) = suffix(&text[end..])?;
        let nanos = scale(digits.saturating_mul(factor), exponent.saturating_add(power).saturating_add(9)).min(LARGEST);
        Some(Self(if negative { -nanos } else { nanos }))
    }

    pub fn is_positive(self) -> bool {
        self.0 > 0
    }

    /// This is `None` unless it is a whole number that is not negative.
    pub fn as_count(self) -> Option<usize> {
        usize::try_from(self.0 / UNIT).ok().filter(|_| self.0 % UNIT == 0)
    }

    /// Metrics need this, and cannot be exact.
    pub fn as_float(self) -> f64 {
        (self.0 / UNIT) as f64 + (self.0 % UNIT) as f64 / UNIT as f64
    }

    pub fn rounded_up_to_whole(self) -> Self {
        Self(self.0 + (UNIT - self.0.rem_euclid(UNIT)) % UNIT)
    }

    pub fn times(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(i128::from(factor)).clamp(-LARGEST, LARGEST))
    }

    /// The ratio is taken to thousandths.
    pub fn scaled_by(self, ratio: Self) -> Self {
        Self((self.0.saturating_mul(ratio.0 / (UNIT / 1000)) / 1000).clamp(-LARGEST, LARGEST))
    }

    /// The result is rounded down to thousandths, the finest that a quota holds. `None` if the divisor is not positive.
    pub fn divided_by(self, divisor: Self) -> Option<Self> {
        divisor.is_positive().then(|| Self(self.0.saturating_mul(1000) / divisor.0 * (UNIT / 1000)))
    }

    /// The shortest exact spelling of an amount of `resource`. Only bytes get binary suffixes.
    pub fn spelled_for(self, resource: &str) -> String {
        let decimal = self.to_string();
        let is_bytes = resource.ends_with("memory") || resource.ends_with("storage") || resource.contains("hugepages-");
        if !is_bytes || self.0 == 0 || self.0 % UNIT != 0 {
            return decimal;
        }
        let bytes = self.0 / UNIT;
        let power = (bytes.trailing_zeros() as usize / 10).min(BINARY.len() - 1);
        let binary = format!("{}{}", bytes >> (10 * power), BINARY[power]);
        if binary.len() <= decimal.len() { binary } else { decimal }
    }
}

/// The significant digits, and the power of ten that they stand for.
fn mantissa(number: &str) -> Option<(i128, i32)> {
    const PRECISION: i128 = 10_i128.pow(30);
    let (mut digits, mut exponent, mut in_fraction) = (0_i128, 0_i32, false);
    for byte in number.bytes() {
        match byte {
            b'.' if in_fraction => return None,
            b'.' => in_fraction = true,
            _ if digits >= PRECISION => exponent += i32::from(!in_fraction),
            _ => (digits, exponent) = (digits * 10 + i128::from(byte - b'0'), exponent - i32::from(in_fraction)),
        }
    }
    (number.len() > usize::from(in_fraction)).then_some((digits, exponent))
}

/// A factor and a power of ten.
fn suffix(text: &str) -> Option<(i128, i32)> {
    if let Some(power) = BINARY.iter().position(|suffix| *suffix == text) {
        return Some((1 << (10 * power), 0));
    }
    if let Some(step) = DECIMAL.iter().position(|suffix| *suffix == text) {
        return Some((1, step as i32 * 3 - 9));
    }
    Some((1, text.strip_prefix(['e', 'E'])?.parse().ok()?))
}

fn scale(digits: i128, power: i32) -> i128 {
    let factor = 10_i128.checked_pow(power.unsigned_abs()).unwrap_or(i128::MAX);
    if power >= 0 { digits.saturating_mul(factor) } else { digits / factor + i128::from(digits % factor != 0) }
}

impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 {
            return out.write_str("0");
        }
        let (mut value, mut step) = (self.0, 0);
        while value % 1000 == 0 && step + 1 < DECIMAL.len() {
            (value, step) = (value / 1000, step + 1);
        }
        write!(out, "{value}{}", DECIMAL[step])
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Neg for Quantity {
    type Output = Self;

    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn parse(text: &str) -> Quantity {
        Quantity::parse(text).unwrap()
    }

    #[test]
    fn spellings_of_one_value_are_equal() {
        let pairs = [
            ("1.", "1"),
            (".5", "500m"),
            ("1E3", "1k"),
            ("1e-3", "1m"),
            ("1E", "1000P"),
            ("0.5Ti", "512Gi"),
            ("+1Ki", "1024"),
            ("0.1n", "1n"),
            ("1e999999999", "9223372036854775807"),
            ("0e999999999", "0"),
        ];
        for (one, other) in pairs {
            assert_eq!(parse(one), parse(other), "{one}");
        }
    }

    #[test]
    fn what_kubernetes_refuses_is_refused() {
        for text in ["", ".", "1K", "1.2.3", "Gi", "1 Gi", "1e", "--1", "1gi", "1é"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }

    #[test]
    fn only_bytes_get_binary_suffixes() {
        assert_eq!(parse("-278Gi").spelled_for("requests.storage"), "-278Gi");
        assert_eq!(parse("20G").spelled_for("requests.storage"), "20G");
        assert_eq!(parse("1024").spelled_for("pods"), "1024");
        assert_eq!(parse("1.5").spelled_for("requests.cpu"), "1500m");
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn quantities_round_trip(digits in -8000_i128..8000, twos in 0_u32..26, tens in 0_u32..16) {
            let quantity = Quantity(digits * 2_i128.pow(twos) * 10_i128.pow(tens));
            for resource in ["cpu", "memory"] {
                prop_assert_eq!(Quantity::parse(&quantity.spelled_for(resource)), Some(quantity));
            }
        }

        #[test]
        fn the_shortcut_changes_nothing(text in "[0-9]{0,20}(m|[KMGT]i|[kMG]|e3)?") {
            prop_assert_eq!(Quantity::parse(&text), Quantity::parse_any(&text));
        }

        #[test]
        fn whatever_parses_is_in_range(text in "[-+]?[0-9.]{0,60}([eE][-+]?[0-9]{0,12}|[KMGTPE]i?|.)?") {
            prop_assert!(Quantity::parse(&text).is_none_or(|quantity| quantity.0.abs() <= LARGEST));
        }
    }
}
