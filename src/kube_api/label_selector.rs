//! Label selectors, as `kubectl -l` takes them.

use std::fmt;
use std::str::FromStr;

/// The default one matches everything.
#[derive(Clone, Default)]
pub struct LabelSelector {
    text: String,
    requirements: Vec<(String, Test)>,
}

#[derive(Clone)]
enum Test {
    Exists,
    IsAbsent,
    In(Vec<String>),
    /// An object without the label passes too.
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

impl FromStr for LabelSelector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut is_in_set = false;
        let terms = text.split(|letter| {
            is_in_set = letter == '(' || (is_in_set && letter != ')');
            letter == ',' && !is_in_set
        });
        let requirements = terms.map(|term| requirement(term.trim())).collect::<Option<_>>();
        let expected =
            "expected labels such as app=web, tier!=db, 'env in (dev,test)', app or '!app', with commas between";
        Ok(Self { text: text.to_owned(), requirements: requirements.ok_or(expected)? })
    }
}

fn requirement(term: &str) -> Option<(String, Test)> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    let (is_negated, term) = term.strip_prefix('!').map_or((false, term), |rest| (true, rest.trim_start()));
    let (key, rest) = term.split_at(term.find(|letter| !is_plain(letter) && letter != '/').unwrap_or(term.len()));
    let rest = rest.trim_start();
    let value = |text: &str| Some(text.trim().to_owned()).filter(|value| value.chars().all(is_plain));
    let set =
        |text: &str| text.trim().strip_prefix('(')?.strip_suffix(')')?.split(',').map(value).collect::<Option<_>>();
    let operator = ["!=", "==", "=", ">", "<", "notin", "in"].into_iter().find(|operator| rest.starts_with(operator));
    let operand = &rest[operator.map_or(0, str::len)..];
    let test = match (is_negated, operator) {
        (false, None) if rest.is_empty() => Test::Exists,
        (true, None) if rest.is_empty() => Test::IsAbsent,
        (false, Some("=" | "==")) => Test::In(vec![value(operand)?]),
        (false, Some("!=")) => Test::NotIn(vec![value(operand)?]),
        (false, Some("in")) => Test::In(set(operand)?),
        (false, Some("notin")) => Test::NotIn(set(operand)?),
        (false, Some(">")) => Test::Above(operand.trim().parse().ok()?),
        (false, Some("<")) => Test::Below(operand.trim().parse().ok()?),
        _ => return None,
    };
    (!key.is_empty()).then(|| (key.to_owned(), test))
}

impl LabelSelector {
    /// `label` gives the value that an object has for a key.
    pub fn matches(&self, label: impl Fn(&str) -> Option<String>) -> bool {
        self.requirements.iter().all(|(key, test)| {
            let value = label(key);
            let number = || value.as_ref()?.parse::<i64>().ok();
            match test {
                Test::Exists => value.is_some(),
                Test::IsAbsent => value.is_none(),
                Test::In(values) => value.as_ref().is_some_and(|value| values.contains(value)),
                Test::NotIn(values) => value.as_ref().is_none_or(|value| !values.contains(value)),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(selector: &str) -> Result<bool, &'static str> {
        let labels = [("app", "web"), ("example.com/rank", "3"), ("blank", "")];
        let label = |key: &str| labels.iter().find(|(known, _)| *known == key).map(|(_, value)| value.to_string());
        Ok(selector.parse::<LabelSelector>()?.matches(label))
    }

    #[test]
    fn every_operator_has_kubernetes_meaning() {
        let matching = "app=web;app == web;app!=db;tier!=db;app;!tier;app in (db, web),blank;tier notin (db);blank=;\
                        example.com/rank>2,example.com/rank<4";
        matching.split(';').for_each(|selector| assert_eq!(matches(selector), Ok(true), "{selector}"));
        let others =
            "app=db;app!=web;tier;!app;app=web,tier;app notin (a,web);tier in (db);tier=;app>1;example.com/rank>3";
        others.split(';').for_each(|selector| assert_eq!(matches(selector), Ok(false), "{selector}"));
    }

    #[test]
    fn a_mistake_is_refused_and_never_matches_everything() {
        for selector in
            ["", " ", "app=web,", "=web", "app web", "app in web", "app in (a", "!app=web", "a=b=c", "a>b", "é"]
        {
            assert!(matches(selector).is_err(), "{selector}");
        }
    }
}
