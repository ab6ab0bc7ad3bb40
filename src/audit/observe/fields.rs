//! Reads the fields that a product's file names.

use super::detail::Body;
use crate::audit::Json;
use crate::model::settings::Pattern;
use crate::products::Condition;

pub fn at<'a>(body: &Body<'a>, path: &str) -> Json<'a> {
    let (start, path) = start(body, path);
    path.split('.').fold(start, |parent, key| parent.get(key))
}

/// Gives `visit` every value at a path that may lead through lists, or end in one. It may be given absent values.
pub fn each<'a>(body: &Body<'a>, path: &str, visit: &mut dyn FnMut(Json<'a>)) {
    let (start, path) = start(body, path);
    each_within(start, path, visit);
}

/// Returns the part of the body that has been found already, and the rest of the path.
fn start<'a, 'p>(body: &Body<'a>, path: &'p str) -> (Json<'a>, &'p str) {
    let in_spec = path.strip_prefix("spec.").map(|rest| (body.spec, rest));
    in_spec.or_else(|| path.strip_prefix("status.").map(|rest| (body.status, rest))).unwrap_or((body.whole, path))
}

fn each_within<'a>(value: Json<'a>, path: &str, visit: &mut dyn FnMut(Json<'a>)) {
    if value.is_array() {
        // A list of lists is not entered, so the depth is that of the path.
        value.items().filter(|item| !item.is_array()).for_each(|item| each_within(item, path, visit));
    } else if path.is_empty() {
        visit(value);
    } else if !value.is_object() {
        visit(value.absent());
    } else {
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        each_within(value.get(key), rest, visit);
    }
}

pub fn holds(condition: &Condition, body: &Body<'_>) -> bool {
    condition.0.iter().all(|(path, patterns)| {
        let mut is_met = false;
        each(body, path, &mut |value| is_met |= patterns.iter().any(|pattern| matches(pattern, value)));
        is_met
    })
}

fn matches(pattern: &Pattern, value: Json<'_>) -> bool {
    if value.is_string() || !value.exists() { pattern.matches(&value.str()) } else { pattern.matches(value.raw()) }
}
