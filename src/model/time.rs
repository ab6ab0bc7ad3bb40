//! Event time. Nothing here reads the wall clock.

use std::cell::Cell;
use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const MICROS: i64 = 1_000_000;

/// An instant, in microseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub(super) i64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration(pub(super) i64);

impl Time {
    pub const MIN: Self = Self(i64::MIN);

    pub fn from_millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1000))
    }

    /// Parses an HTTP `Date` header.
    pub fn from_http_date(text: &str) -> Option<Self> {
        Some(Self(jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?.as_microsecond()))
    }

    /// Parses only `2026-12-25T09:41:02.123456Z`, with or without the fraction. Every event has two of these.
    #[inline]
    pub fn from_kubernetes(text: &[u8]) -> Option<Self> {
        thread_local! {
            static LAST_MINUTE: Cell<([u8; 16], i64)> = const { Cell::new((*b"1970-01-01T00:00", 0)) };
        }
        let (minute, rest) = text.split_first_chunk::<16>()?;
        let micros = eight_digits(match *rest {
            [b':', tens @ ..=b'5', ones, b'Z'] => [tens, ones, b'0', b'0', b'0', b'0', b'0', b'0'],
            [b':', tens @ ..=b'5', ones, b'.', a, b, c, d, e, f, b'Z'] => [tens, ones, a, b, c, d, e, f],
            _ => return None,
        })?;
        if LAST_MINUTE.get().0 != *minute {
            LAST_MINUTE.set((*minute, start_of_minute(minute)?));
        }
        Some(Self(LAST_MINUTE.get().1 + micros))
    }

    pub fn micros(self) -> i64 {
        self.0
    }

    /// This instant if it is a whole second, else the next one that is.
    pub fn whole_second_up(self) -> Self {
        Self(self.0.saturating_add((MICROS - self.0.rem_euclid(MICROS)) % MICROS))
    }

    /// The first multiple of `period` that is later than this instant.
    pub fn next_multiple(self, period: Duration) -> Self {
        self + Duration(period.0 - self.0.rem_euclid(period.0))
    }

    /// The first whole second that is later than this instant.
    pub fn next_second(self) -> Self {
        self.next_multiple(Duration(MICROS))
    }

    /// Spells it for people, as `2026-12-25T09:36:24Z`. It is one word, which `--at` accepts.
    pub fn brief(self) -> String {
        self.timestamp().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
    }

    fn timestamp(self) -> jiff::Timestamp {
        let bound = if self.0 < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
        jiff::Timestamp::from_microsecond(self.0).unwrap_or(bound)
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(time) = Self::from_kubernetes(text.as_bytes()) {
            return Ok(time);
        }
        match text.parse::<jiff::Timestamp>() {
            Ok(timestamp) => Ok(Self(timestamp.as_microsecond())),
            Err(_) => Err("expected a time with its zone, such as 2026-12-25T09:41:00Z".to_owned()),
        }
    }
}

/// Adds up neighbouring digits, then pairs and then fours, each in one step.
#[inline(always)]
fn eight_digits(text: [u8; 8]) -> Option<i64> {
    const EACH: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(text) ^ (EACH * 0x30);
    if (digits | digits.wrapping_add(EACH * 6)) & (EACH * 0xf0) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some(i64::from(fours as u32) * 10_000 + i64::from((fours >> 32) as u32))
}

#[cold]
fn start_of_minute(minute: &[u8; 16]) -> Option<i64> {
    const SHAPE: &[u8; 16] = b"0000-00-00T00:00";
    let fits = |(byte, shape): (&u8, &u8)| if *shape == b'0' { byte.is_ascii_digit() } else { byte == shape };
    let text = str::from_utf8(minute).ok().filter(|_| minute.iter().zip(SHAPE).all(fits))?;
    let start = jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok()?;
    // The last minute that a timestamp can have is not whole.
    start.checked_add(jiff::SignedDuration::from_mins(1)).ok().map(|_| start.as_microsecond())
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.6}", self.timestamp())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.0))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.0))
    }
}

impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration(self.0.saturating_sub(earlier.0))
    }
}

impl Duration {
    pub const ZERO: Self = Self(0);

    pub const fn millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1_000))
    }

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(MICROS))
    }

    pub fn as_seconds(self) -> f64 {
        self.0 as f64 / MICROS as f64
    }

    pub const fn minutes(minutes: i64) -> Self {
        Self::seconds(minutes * 60)
    }
}

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let length = match text {
            "0" => Ok(jiff::SignedDuration::ZERO),
            _ => {
                text.parse::<jiff::Span>().and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()))
            }
        };
        match length.map(|length| i64::try_from(length.as_micros())) {
            Ok(Ok(micros)) if micros >= 0 => Ok(Self(micros)),
            _ => Err(format!("{text:?} is not a duration such as 40s, 15m, 1h30m or 7d")),
        }
    }
}

/// The two largest units, as kubectl shows an age.
impl fmt::Display for Duration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.0.max(0) / MICROS;
        let parts = [(total / 86_400, 'd'), (total / 3600 % 24, 'h'), (total / 60 % 60, 'm'), (total % 60, 's')];
        if total == 0 {
            return out.write_str("0s");
        }
        let largest = parts.iter().skip_while(|(count, _)| *count == 0).take(2);
        largest.filter(|(count, _)| *count > 0).try_for_each(|(count, unit)| write!(out, "{count}{unit}"))
    }
}

impl<'de> Deserialize<'de> for Duration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_shown_in_utc_with_microseconds() {
        let time: Time = "2026-12-25T10:41:02+01:00".parse().unwrap();
        assert_eq!(time.to_string(), "2026-12-25T09:41:02.000000Z");
        assert!("2026-12-25 09:41".parse::<Time>().is_err());
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn the_shortcut_agrees_with_jiff(
            text in r"2[01][0-9]{2}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-6][0-9]:[0-6][0-9a](\.[0-9]{5,7})?Z"
        ) {
            let expected = text.parse::<jiff::Timestamp>().ok().map(|it| Time(it.as_microsecond()));
            proptest::prop_assert_eq!(text.parse().ok(), expected);
        }
    }

    #[test]
    fn rounding_keeps_a_whole_second() {
        assert_eq!(Time(2 * MICROS).whole_second_up(), Time(2 * MICROS));
        assert_eq!(Time(2 * MICROS + 1).whole_second_up(), Time(3 * MICROS));
        assert_eq!(Time(2 * MICROS).next_second(), Time(3 * MICROS));
    }

    #[test]
    fn durations_read_and_print_as_in_kubectl() {
        for text in ["0s", "40s", "15m", "1m5s", "1h30m", "7d"] {
            assert_eq!(text.parse::<Duration>().unwrap().to_string(), text);
        }
        for text in ["", "15", "-1m", "soon", "1 month"] {
            assert!(text.parse::<Duration>().is_err(), "{text}");
        }
    }
}
