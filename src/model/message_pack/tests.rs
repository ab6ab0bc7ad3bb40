//! Holds the reader to `rmp_serde`'s.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::read;
use crate::testing::seeded;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum Value {
    Unit,
    Wide(i128),
    Numbers(u8, i32, u64, i64),
    Named { text: String, is_set: Option<bool>, seconds: f64 },
    List(Vec<Value>),
    Table(BTreeMap<String, Value>),
}

fn value() -> impl Strategy<Value = Value> {
    let numbers = (any::<(u8, i32, u64, i64)>(), 0..64u32);
    let leaf = prop_oneof![
        Just(Value::Unit),
        any::<i128>().prop_map(Value::Wide),
        numbers.prop_map(|((tiny, small, large, signed), shift)| {
            Value::Numbers(tiny, small, large >> shift, signed >> shift)
        }),
        (".{0,300}", any::<Option<bool>>(), -1e9..1e9).prop_map(|(text, is_set, seconds)| Value::Named {
            text,
            is_set,
            seconds
        }),
    ];
    leaf.prop_recursive(3, 40, 20, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..20).prop_map(Value::List),
            prop::collection::btree_map("[a-z]{0,3}", inner, 0..20).prop_map(Value::Table),
        ]
    })
}

fn encodings(value: &Value) -> [Vec<u8>; 2] {
    [rmp_serde::to_vec(value).unwrap(), rmp_serde::to_vec_named(value).unwrap()]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn what_was_written_is_read_or_skipped_to_its_last_byte(value in value()) {
        for mut bytes in encodings(&value) {
            bytes.push(7);
            let (mut read_from, mut skipped_in) = (&bytes[..], &bytes[..]);
            prop_assert_eq!(&read::<Value>(&mut read_from).unwrap(), &value);
            read::<IgnoredAny>(&mut skipped_in).unwrap();
            prop_assert_eq!((read_from, skipped_in), (&[7][..], &[7][..]));
        }
    }

    #[test]
    fn damage_is_refused_or_read_as_the_library_reads_it(value in value(), place: prop::sample::Index, byte: u8) {
        for mut bytes in encodings(&value) {
            let place = place.index(bytes.len());
            prop_assert!(read::<Value>(&mut &bytes[..place]).is_err());
            bytes[place] = byte;
            if let Ok(ours) = read::<Value>(&mut &bytes[..]) {
                prop_assert_eq!(encodings(&ours), encodings(&rmp_serde::from_slice(&bytes).unwrap()));
            }
        }
    }
}

#[test]
fn long_values_are_read_whole() {
    let text = "x".repeat(200_000);
    let value =
        Value::List([vec![Value::Named { text, is_set: None, seconds: 0.0 }], vec![Value::Unit; 70_000]].concat());
    assert_eq!(read::<Value>(&mut &encodings(&value)[0][..]).unwrap(), value);
}

#[test]
fn endless_nesting_is_an_error() {
    let bytes = b"\x81\xa4List\x91".repeat(100_000);
    assert_eq!(read::<Value>(&mut &bytes[..]).unwrap_err().to_string(), "values are nested too deeply");
}
