//! serde_json is the reference: `read` compares with it whenever it accepts the text.

use proptest::prelude::*;
use serde_json::Value;

use super::JsonError;
use super::reference::read;
use crate::testing::seeded;

fn values() -> impl Strategy<Value = Value> {
    let text = || r#"[\\"{}\[\],: a\né😀]{0,40}"#;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(6, 80, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((prop_oneof![text(), "a{0,2}|b|c"], inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn valid_json_reads_as_in_serde_json(value in values()) {
        prop_assert_eq!(read(&value.to_string()), Ok(value.clone()));
        prop_assert_eq!(read(&format!("{value:#}")), Ok(value));
    }

    #[test]
    fn every_cut_is_noticed(value in values(), cut in any::<prop::sample::Index>()) {
        let text = Value::from_iter([("key", value)]).to_string();
        prop_assert!(read(&text[..text.floor_char_boundary(cut.index(text.len()))]).is_err());
    }

    #[test]
    fn noise_is_refused_only_if_serde_json_refuses_it(text in r#"[\\"{}\[\],: 1né]{0,150}"#) {
        prop_assert!(read(&text).is_ok() || serde_json::from_str::<Value>(&text).is_err());
    }
}

#[test]
fn escapes_and_empty_containers_are_read_at_every_place_in_a_stretch() {
    for (padding, run) in (0..270).flat_map(|padding| [0, 1, 2, 3, 31, 32, 64, 128].map(|run| (padding, run))) {
        let (space, backslashes) = (" ".repeat(padding), r"\\".repeat(run));
        let text = format!(r#"[{space}[{{}},[],[[]]],"{backslashes}\"]",{{"{backslashes}":{{}}}}]"#);
        assert_eq!(read(&text), Ok(serde_json::from_str(&text).unwrap()));
    }
}

#[test]
fn the_usual_order_of_keys_changes_no_answer() {
    let members = [r#""aa":{}"#, r#""a":"1\n""#, r#""b":["]"]"#, r#""":12"#, r#""c": "3Gi""#];
    for order in 0..members.len().pow(4) {
        let chosen = (0..4).map(|place| members[order / members.len().pow(place) % members.len()]);
        let text = format!("{{{}}}", chosen.collect::<Vec<_>>().join(","));
        assert_eq!(read(&text), Ok(serde_json::from_str(&text).unwrap()));
    }
}

#[test]
fn containers_end_in_the_right_place_at_every_depth() {
    for depth in 100..127 {
        let text = "[[1],".repeat(depth) + "2" + &",{}]".repeat(depth);
        assert_eq!(read(&text), Ok(serde_json::from_str(&text).unwrap()));
    }
    assert_eq!(read("[1]]["), Err(JsonError::Syntax(4)));
    assert_eq!(read(&"[".repeat(256)), Err(JsonError::Unfinished));
}

#[test]
fn bad_syntax_is_placed() {
    assert_eq!(read(r#"{"a" 1}"#), Err(JsonError::Syntax(6)));
    assert_eq!(read(r#"{"a":1} x"#), Err(JsonError::Syntax(9)));
    assert_eq!(read(r#"{"a":nope}"#), Err(JsonError::Syntax(6)));
}

#[test]
fn the_depth_limit_is_exact() {
    for padding in 0..64 {
        let nested = |depth| " ".repeat(padding) + &"[".repeat(depth) + &"]".repeat(depth);
        assert!(read(&nested(256)).is_ok());
        assert_eq!(read(&nested(257)), Err(JsonError::TooDeep(256)));
    }
}
