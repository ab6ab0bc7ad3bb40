//! A long list in a format 1 snapshot. That is one value, so nothing in it can be loaded until all of it is read.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::Migrate;
use crate::model::{Incompatible, message_pack};
use crate::serve::state::encoding::unreadable;

/// Each item is migrated and encoded again as it is read. As values, which share nothing, they would take several
/// times the memory of the running server.
pub struct Packed<T> {
    bytes: Vec<u8>,
    item: PhantomData<T>,
}

impl<T: Migrate<To: DeserializeOwned>> Packed<T> {
    pub fn drain(self, mut take: impl FnMut(T::To) -> Result<(), Incompatible>) -> Result<(), Incompatible> {
        let mut rest = &self.bytes[..];
        while !rest.is_empty() {
            take(message_pack::read(&mut rest).map_err(unreadable)?)?;
        }
        Ok(())
    }
}

impl<'de, T: Deserialize<'de> + Migrate<To: Serialize>> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self { bytes: Vec::new(), item: PhantomData })
    }
}

impl<'de, T: Deserialize<'de> + Migrate<To: Serialize>> Visitor<'de> for Packed<T> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<T>()? {
            rmp_serde::encode::write(&mut self.bytes, &item.migrate()).map_err(A::Error::custom)?;
        }
        Ok(self)
    }
}
