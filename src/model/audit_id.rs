//! An event's `auditID`.

use std::fmt;

use super::Text;

const DASHES: [usize; 4] = [8, 13, 18, 23];

/// Every live object keeps a few, so the usual kind is packed to need no allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AuditId {
    Uuid(u64, u64),
    /// Clients may choose their own.
    Other(Text),
}

impl AuditId {
    /// This is `None` unless it is a UUID as the API server spells them.
    pub fn uuid(text: &[u8]) -> Option<Self> {
        let text: &[u8; 36] = text.try_into().ok()?;
        let mut digits = [0; 32];
        for (to, from, length) in [(0, 0, 8), (8, 9, 4), (12, 14, 4), (16, 19, 4), (20, 24, 12)] {
            digits[to..][..length].copy_from_slice(&text[from..][..length]);
        }
        // With no early exit and no table, these become a few vector instructions.
        let is_digit = |byte: &u8| byte.is_ascii_digit() | (b'a'..=b'f').contains(byte);
        let is_uuid = digits.iter().fold(true, |all, byte| all & is_digit(byte));
        let value = |digit: u16| (digit & 0x0f0f) + 9 * (digit >> 6 & 0x0101);
        let mut bytes = [0; 16];
        for (byte, pair) in bytes.iter_mut().zip(digits.as_chunks().0) {
            let pair = value(u16::from_le_bytes(*pair));
            *byte = (pair << 4 | pair >> 8) as u8;
        }
        let number = u128::from_be_bytes(bytes);
        (is_uuid && DASHES.iter().all(|place| text[*place] == b'-'))
            .then_some(Self::Uuid((number >> 64) as u64, number as u64))
    }
}

impl From<&str> for AuditId {
    fn from(text: &str) -> Self {
        Self::uuid(text.as_bytes()).unwrap_or_else(|| Self::Other(text.into()))
    }
}

impl fmt::Display for AuditId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uuid(high, low) => {
                let mut text = format!("{high:016x}{low:016x}");
                DASHES.iter().for_each(|place| text.insert(*place, '-'));
                out.write_str(&text)
            }
            Self::Other(text) => out.write_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_shown_as_it_was_logged() {
        let uuid = "07fee1ac-c500-46ef-0381-7460093f9a9a";
        assert!(AuditId::uuid(uuid.as_bytes()).is_some());
        for text in [uuid, &uuid.to_uppercase(), &uuid.replace('-', "0"), &uuid.replace('9', "g"), &uuid[1..], "é"] {
            assert_eq!(AuditId::from(text).to_string(), text);
        }
    }
}
