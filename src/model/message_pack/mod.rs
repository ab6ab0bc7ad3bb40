//! Reads the MessagePack that `rmp_serde` writes for stored state.
//!
//! `rmp_serde`'s own reader offers every kind of value to every type. For the hundreds of stored types, that was a third
//! of all the code that a build had to optimise. This one offers a type only what it asks for, and all that is not
//! generic is compiled once, in [`tokens`].

#[cfg(test)]
mod tests;
mod tokens;

use std::io::Read;

use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

pub use self::tokens::{Error, Reader};
use self::tokens::{Fields, Token};

/// Reads one value, and no byte beyond it.
pub fn read<T: DeserializeOwned>(input: &mut dyn Read) -> Result<T, Error> {
    T::deserialize(&mut Reader::new(input))
}

/// Defines methods that hand one of the reader's values to one of the visitor's methods.
macro_rules! scalars {
    ($($($method:ident)|+ => $visit:ident($read:ident),)*) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.$read()?)
        }
    )+)*};
}

impl<'de> de::Deserializer<'de> for &mut Reader<'_> {
    type Error = Error;

    scalars! {
        deserialize_bool => visit_bool(boolean),
        deserialize_u8 | deserialize_u16 | deserialize_u32 | deserialize_u64 => visit_u64(unsigned),
        deserialize_i8 | deserialize_i16 | deserialize_i32 | deserialize_i64 => visit_i64(signed),
        deserialize_u128 => visit_u128(wide_unsigned),
        deserialize_i128 => visit_i128(wide_signed),
        deserialize_f32 | deserialize_f64 => visit_f64(float),
        deserialize_char | deserialize_str | deserialize_string | deserialize_identifier => visit_str(text),
        deserialize_bytes | deserialize_byte_buf => visit_bytes(bytes),
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(de::Error::custom("a stored type must say what it expects"))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.skip()?;
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.take_if(Token::Nil)? { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.unit()?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let mut items = Items { left: self.open_array()?, reader: self };
        let value = visitor.visit_seq(&mut items)?;
        items.reader.close(items.left).map(|()| value)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let mut items = Items { left: self.open_map()?, reader: self };
        let value = visitor.visit_map(&mut items)?;
        items.reader.close(items.left).map(|()| value)
    }

    /// A snapshot names a struct's fields, and a journal gives them in order.
    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        let Fields { count, are_named } = self.open_struct()?;
        let mut items = Items { left: count, reader: self };
        let value = if are_named { visitor.visit_map(&mut items) } else { visitor.visit_seq(&mut items) }?;
        items.reader.close(items.left).map(|()| value)
    }

    /// A variant is its name alone, or a map from its name to its content.
    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(Variant { has_content: self.take_if(Token::Map(1))?, reader: self })
    }
}

/// The rest of an array or a map.
struct Items<'a, 'r> {
    reader: &'a mut Reader<'r>,
    left: u32,
}

impl<'de> de::SeqAccess<'de> for Items<'_, '_> {
    type Error = Error;

    // It is compiled once for each type, and not for each field of that type.
    #[inline(never)]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.reader).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        self.left.try_into().ok()
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, '_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline(never)]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(&mut *self.reader)
    }
}

struct Variant<'a, 'r> {
    reader: &'a mut Reader<'r>,
    has_content: bool,
}

impl<'a, 'r> Variant<'a, 'r> {
    fn content(self) -> Result<&'a mut Reader<'r>, Error> {
        if self.has_content { Ok(self.reader) } else { Err(de::Error::custom("a variant lacks its content")) }
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'_, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self), Error> {
        Ok((seed.deserialize(&mut *self.reader)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        if self.has_content { self.reader.unit() } else { Ok(()) }
    }

    #[inline(never)]
    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Error> {
        seed.deserialize(self.content()?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_seq(self.content()?, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_struct(self.content()?, "", fields, visitor)
    }
}
