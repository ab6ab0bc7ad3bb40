//! Quantities by resource name, like Kubernetes' `ResourceList`.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Quantity, Text};

/// Up to this length, looking at every name is quicker than halving.
const SHORT: usize = 32;

type Pair = (Text, Quantity);

/// The amounts are sorted by name. Such lists are short, so vectors are smaller and faster than a map. Clones share them
/// until one changes.
#[derive(Clone, Debug, Default)]
pub struct Amounts(Option<Arc<List>>);

/// The names are apart from the values, so that a quota's usage can share those of its limits. That saves
/// 1% of a replay's instructions, and 4% of its memory.
#[derive(Clone, Debug, Default)]
struct List {
    names: Arc<Vec<Text>>,
    values: Vec<Quantity>,
}

impl Amounts {
    /// The same names with other values. It is `None` unless there is one for each name.
    pub fn with_values(&self, values: Vec<Quantity>) -> Option<Self> {
        let list = self.0.as_ref().filter(|list| list.values.len() == values.len())?;
        Some(Self(Some(Arc::new(List { names: list.names.clone(), values }))))
    }

    pub fn get(&self, name: &str) -> Option<Quantity> {
        let List { names, values } = self.0.as_deref()?;
        let index = match names.len() {
            ..=SHORT => names.iter().position(|known| known == name),
            _ => names.binary_search_by(|known| known.as_str().cmp(name)).ok(),
        };
        index.map(|index| values[index])
    }

    pub fn get_or_zero(&self, name: &str) -> Quantity {
        self.get(name).unwrap_or_default()
    }

    /// Yields each name and amount, with what `other` has under that name.
    pub fn beside<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a Text, Quantity, Option<Quantity>)> {
        let mut in_turn = self.has_names_of(other).then(|| other.slices().1.iter().copied());
        self.iter()
            .map(move |(name, amount)| (name, amount, in_turn.as_mut().map_or_else(|| other.get(name), Iterator::next)))
    }

    pub fn has_names_of(&self, other: &Self) -> bool {
        let (own, others) = (self.slices().0, other.slices().0);
        std::ptr::eq(own, others) || own == others
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, Quantity)> {
        let (names, values) = self.slices();
        names.iter().zip(values.iter().copied())
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &Text> {
        self.slices().0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.slices().1.is_empty()
    }

    pub fn set(&mut self, name: &Text, amount: Quantity) {
        *self.slot(name) = amount;
    }

    pub fn add(&mut self, name: &Text, amount: Quantity) {
        let slot = self.slot(name);
        *slot = *slot + amount;
    }

    pub fn add_all(&mut self, other: &Self) {
        if self.is_empty() { self.clone_from(other) } else { self.merge(other, |own, other| own + other) }
    }

    pub fn subtract_all(&mut self, other: &Self) {
        self.merge(other, |own, other| own - other);
    }

    /// Keeps the larger amount of each resource.
    pub fn raise_to(&mut self, other: &Self) {
        if self.is_empty() && other.iter().all(|(_, amount)| amount >= Quantity::ZERO) {
            self.clone_from(other);
        } else {
            self.merge(other, Quantity::max);
        }
    }

    pub fn positive(self) -> Self {
        self.iter().filter(|(_, amount)| amount.is_positive()).map(|(name, amount)| (name.clone(), amount)).collect()
    }

    #[inline]
    fn slices(&self) -> (&[Text], &[Quantity]) {
        self.0.as_deref().map_or((&[], &[]), |list| (&list.names, &list.values))
    }

    fn list_mut(&mut self) -> &mut List {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    /// Walks both lists once. A name that this one lacks starts at zero.
    fn merge(&mut self, other: &Self, combine: impl Fn(Quantity, Quantity) -> Quantity) {
        if other.is_empty() {
            return;
        }
        let (list, mut index) = (self.list_mut(), 0);
        for (name, amount) in other.iter() {
            index += list.names[index..].iter().take_while(|known| *known != name && *known < name).count();
            if list.names.get(index) != Some(name) {
                list.insert(index, name);
            }
            list.values[index] = combine(list.values[index], amount);
            index += 1;
        }
    }

    fn slot(&mut self, name: &Text) -> &mut Quantity {
        let list = self.list_mut();
        let index = list.names.binary_search(name).unwrap_or_else(|index| {
            list.insert(index, name);
            index
        });
        &mut list.values[index]
    }
}

impl List {
    fn insert(&mut self, index: usize, name: &Text) {
        let names = Arc::make_mut(&mut self.names);
        // A list is seldom added to, and every namespace keeps a few.
        names.reserve_exact(1);
        names.insert(index, name.clone());
        self.values.reserve_exact(1);
        self.values.insert(index, Quantity::ZERO);
    }
}

impl PartialEq for Amounts {
    fn eq(&self, other: &Self) -> bool {
        let (own, others) = (self.slices().1, other.slices().1);
        std::ptr::eq(own, others) || (own == others && self.has_names_of(other))
    }
}

impl Eq for Amounts {}

/// Lists with the same quantities under other names are too rare to hash the names for.
impl Hash for Amounts {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.iter().for_each(|(_, amount)| amount.hash(hasher));
    }
}

impl From<Vec<Pair>> for Amounts {
    fn from(mut pairs: Vec<Pair>) -> Self {
        if pairs.is_empty() {
            return Self(None);
        }
        if !pairs.is_sorted_by(|one, other| one.0 < other.0) {
            pairs.sort_by(|one, other| one.0.cmp(&other.0));
            pairs.dedup_by(|one, other| one.0 == other.0);
        }
        let values = pairs.iter().map(|(_, amount)| *amount).collect();
        let mut names = Vec::with_capacity(pairs.len());
        names.extend(pairs.into_iter().map(|(name, _)| name));
        Self(Some(Arc::new(List { names: Arc::new(names), values })))
    }
}

impl FromIterator<Pair> for Amounts {
    fn from_iter<I: IntoIterator<Item = Pair>>(pairs: I) -> Self {
        Vec::from_iter(pairs).into()
    }
}

/// It reads as `pods=4, requests.cpu=2`.
impl fmt::Display for Amounts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.iter().map(|(name, amount)| format!("{name}={}", amount.spelled_for(name))).collect();
        out.write_str(&parts.join(", "))
    }
}

/// It reads what is serialized, except for negative amounts, which nobody can ask for.
impl<'de> Deserialize<'de> for Amounts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let pair = |(name, text): (Text, String)| {
            let amount = Quantity::parse(&text).filter(|amount| *amount >= Quantity::ZERO);
            Ok((name, amount.ok_or_else(|| de::Error::custom("expected a quantity of zero or more"))?))
        };
        std::collections::BTreeMap::deserialize(deserializer)?.into_iter().map(pair).collect()
    }
}

impl Serialize for Amounts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(name, amount)| (name, amount.spelled_for(name))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(pairs: &[(&str, i64)]) -> Amounts {
        pairs.iter().map(|(name, count)| (Text::new(name), Quantity::whole(*count))).collect()
    }

    #[test]
    fn lists_that_share_names_change_apart() {
        let limits = list(&[("cpu", 4), ("pods", 9)]);
        let mut used = limits.with_values(vec![Quantity::whole(1), Quantity::whole(2)]).unwrap();
        used.add_all(&list(&[("memory", 3), ("pods", 1)]));
        assert_eq!(used, list(&[("cpu", 1), ("memory", 3), ("pods", 3)]));
        assert_eq!(limits, list(&[("cpu", 4), ("pods", 9)]));
        assert_ne!(limits, list(&[("cpu", 4), ("secrets", 9)]));
        assert_eq!(limits.with_values(vec![Quantity::ZERO]), None);
    }

    #[test]
    fn amounts_are_set_beside_those_of_their_own_name() {
        let limits = list(&[("cpu", 4), ("pods", 9)]);
        let counts = |other: Amounts| -> Vec<_> { limits.beside(&other).map(|(.., it)| it?.as_count()).collect() };
        assert_eq!(counts(list(&[("cpu", 1), ("pods", 2)])), [Some(1), Some(2)]);
        assert_eq!(counts(list(&[("pods", 2), ("secrets", 3)])), [None, Some(2)]);
        assert_eq!(counts(Amounts::default()), [None, None]);
    }
}
