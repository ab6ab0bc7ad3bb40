//! Quantities by resource name, like Kubernetes' `ResourceList`.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Quantity, Text};

/// Up to this length, looking at every name is quicker than halving.
const SHORT: usize = 32;

type Pair = (Text, Quantity);

/// The amounts are sorted by name. Such lists are short, so a vector is smaller and faster than a map. Clones share it
/// until one changes.
#[derive(Clone, Debug, Default)]
pub struct Amounts(Option<Arc<Vec<Pair>>>);

impl Amounts {
    /// The names must be in order, and each must come once.
    pub fn of_sorted(pairs: Vec<Pair>) -> Self {
        debug_assert!(pairs.is_sorted_by(|one, other| one.0 < other.0));
        Self((!pairs.is_empty()).then(|| Arc::new(pairs)))
    }

    pub fn get(&self, name: &str) -> Option<Quantity> {
        let pairs = self.pairs();
        let index = match pairs.len() {
            ..=SHORT => pairs.iter().position(|(known, _)| known == name),
            _ => pairs.binary_search_by(|(known, _)| known.as_str().cmp(name)).ok(),
        };
        index.map(|index| pairs[index].1)
    }

    pub fn get_or_zero(&self, name: &str) -> Quantity {
        self.get(name).unwrap_or_default()
    }

    /// Looks names up like [`Self::get`], but at once if they are asked for in this list's own order.
    pub fn in_turn(&self) -> impl FnMut(&Text) -> Option<Quantity> {
        let mut rest = self.pairs();
        #[inline(always)]
        move |name| match rest {
            [(known, amount), later @ ..] if known == name => {
                rest = later;
                Some(*amount)
            }
            _ => self.get(name),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, Quantity)> {
        self.pairs().iter().map(|(name, amount)| (name, *amount))
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &Text> {
        self.pairs().iter().map(|(name, _)| name)
    }

    pub fn is_empty(&self) -> bool {
        self.pairs().is_empty()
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
        self.merge(other, Quantity::max);
    }

    pub fn positive(self) -> Self {
        self.pairs().iter().filter(|(_, amount)| amount.is_positive()).cloned().collect()
    }

    #[inline]
    pub fn pairs(&self) -> &[Pair] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    fn pairs_mut(&mut self) -> &mut Vec<Pair> {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    /// Walks both lists once. A name that this one lacks starts at zero.
    fn merge(&mut self, other: &Self, combine: impl Fn(Quantity, Quantity) -> Quantity) {
        if other.is_empty() {
            return;
        }
        let (pairs, mut index) = (self.pairs_mut(), 0);
        for (name, amount) in other.iter() {
            index += pairs[index..].iter().take_while(|(known, _)| known != name && known < name).count();
            if pairs.get(index).is_none_or(|(known, _)| known != name) {
                pairs.insert(index, (name.clone(), Quantity::ZERO));
            }
            pairs[index].1 = combine(pairs[index].1, amount);
            index += 1;
        }
    }

    fn slot(&mut self, name: &Text) -> &mut Quantity {
        let pairs = self.pairs_mut();
        let index = pairs.binary_search_by(|(known, _)| known.cmp(name)).unwrap_or_else(|index| {
            pairs.reserve_exact(1);
            pairs.insert(index, (name.clone(), Quantity::ZERO));
            index
        });
        &mut pairs[index].1
    }
}

impl PartialEq for Amounts {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.pairs(), other.pairs()) || self.pairs() == other.pairs()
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
        if !pairs.is_sorted_by(|one, other| one.0 < other.0) {
            pairs.sort_by(|one, other| one.0.cmp(&other.0));
            pairs.dedup_by(|one, other| one.0 == other.0);
        }
        Self::of_sorted(pairs)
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
