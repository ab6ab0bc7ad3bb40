//! Reads a `ResourceList`: quantities by the name of a resource.

use crate::audit::Json;
use crate::audit::json::is_same;
use crate::model::{Amounts, Quantity, term};

/// What the API server would not accept as a quantity is left out.
pub fn amounts(list: Json<'_>) -> Amounts {
    let mut pairs = Vec::new();
    list.each_member(|name, value| pairs.extend(value.quantity().map(|amount| (term(name), amount))));
    pairs.into()
}

/// Reads a quota's `status.used`, and gives what [`amounts`] would. It is quicker if `used` has the same names as
/// `status.hard`, as it nearly always does. `limits` is what has been read from `hard`.
pub fn usage(used: Json<'_>, hard: Json<'_>, limits: &Amounts) -> Amounts {
    // The shortcut compares names with raw JSON, which is only right if they have no escapes.
    let is_plain = memchr::memchr(b'\\', hard.bytes()).is_none();
    let values = values_in_turn(used.bytes(), limits).filter(|_| is_plain);
    values.and_then(|values| limits.with_values(values)).unwrap_or_else(|| amounts(used))
}

/// Reads `{"NAME":"QUANTITY",...}`, if it has these names in this order, and no spaces.
fn values_in_turn(mut rest: &[u8], model: &Amounts) -> Option<Vec<Quantity>> {
    let (mut values, mut lead) = (Vec::with_capacity(model.names().len()), b"{\"");
    for name in model.names().map(|name| name.as_bytes()) {
        let (key, value) = rest.strip_prefix(lead)?.split_at_checked(name.len())?;
        let (amount, after) = Quantity::parse_usual(value.strip_prefix(b"\":\"")?)?;
        (rest, lead) = (after.strip_prefix(b"\"").filter(|_| is_same(key, name))?, b",\"");
        values.push(amount);
    }
    (rest == b"}").then_some(values)
}

/// Panics unless [`usage`] agrees with [`amounts`] on this status of a quota. It is for the tests and the fuzzer.
#[cfg(any(test, fuzzing))]
pub fn compare_usage(status: Json<'_>) {
    let [hard, used] = status.pick(["hard", "used"]);
    assert_eq!(usage(used, hard, &amounts(hard)), amounts(used));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::Scanner;

    #[test]
    fn the_shortcut_takes_a_usual_list() {
        let limits: Amounts = ["cpu", "pods"].map(|name| (name.into(), Quantity::ZERO)).into_iter().collect();
        let values = values_in_turn(br#"{"cpu":"2000m","pods":"1k"}"#, &limits);
        assert_eq!(values, Some(vec![Quantity::whole(2), Quantity::whole(1000)]));
    }

    #[test]
    fn usage_is_the_same_however_it_is_written() {
        let limits = [r#"{"a":"1","b":"2"}"#, r#"{"a":"1"}"#, r#"{"a\":\"3\",\"b":"2"}"#, "{}", "null"];
        let usages = [
            r#"{"a":"3","b":"4Mi"}"#,
            r#"{"b":"3","a":"4"}"#,
            r#"{"a":"3", "b":4}"#,
            r#"{"a":"3","b":"4.5"}"#,
            r#"{"a":"3","b":"4Mx"}"#,
            r#"{"a":"3","c":"4"}"#,
            r#"{"a":"3"}"#,
            "{}",
        ];
        for (hard, used) in limits.iter().flat_map(|hard| usages.map(|used| (hard, used))) {
            compare_usage(Scanner::new(4).scan(&format!(r#"{{"hard":{hard},"used":{used}}}"#)).unwrap().root());
        }
    }
}
