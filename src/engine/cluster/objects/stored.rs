//! How objects are stored. The indexes and each namespace's usage are rebuilt as the objects are loaded.

use super::namespace_departures::{NamespaceDeparture, NamespaceDepartures};
use super::object::{Appearance, Extras, Finalizer, Object, Origin};
use super::tombstones::{Tombstone, Tombstones};
use super::with_finalizers::Filing;
use super::{Changes, IndexEntries, NamespaceState, Objects};
use crate::model::schema::{self, Record};
use crate::model::{Detail, Incompatible, Stored, stored, term};

stored! {
    struct Object {
        key,
        uid,
        version,
        first,
        last_write,
        last_seen,
        presumed_gone,
        finalizers,
        owners,
        detail,
        deletion,
        extras,
    }
}
stored! {
    struct Extras {
        unseen_edit,
        failures,
        stripped,
        follows,
        renewed,
        relations,
        last_exit,
        scaled_down,
        unmounted,
        scaled_up,
        last_edit,
    }
}
impl Stored for Appearance {
    type Saved = (Option<u64>, Option<u64>);

    fn save(&self) -> Self::Saved {
        (self.last_version_without, self.first_version_with)
    }

    fn load((last_version_without, first_version_with): Self::Saved) -> Result<Self, Incompatible> {
        Ok(Self { last_version_without, first_version_with })
    }
}

stored! { struct Finalizer { name, in_spec, origin, appeared, presumed } }
stored! { enum Origin { WithObject, Added { by, request, certain }, Unknown } }
stored! { struct NamespaceDepartures { deleted, left } }
stored! { struct NamespaceDeparture { group, member, at, uncounted_since } }
stored! { struct Changes { objects, namespaces } }

impl Objects {
    pub fn save(&self, put: &mut dyn FnMut(Record)) {
        let Self {
            all,
            namespaces,
            spread: _,
            links: _,
            with_finalizers: _,
            kinds,
            departures,
            known_cleanups,
            changes,
            now,
        } = self;
        put(Record::Inventory(schema::Inventory {
            kinds: kinds.save(),
            departures: departures.save(),
            known_cleanups: known_cleanups.save(),
            changes: changes.save(),
            now: now.save(),
        }));
        for (name, NamespaceState { members: _, usage, created, last_change }) in namespaces {
            put(Record::Namespace(schema::NamespaceState {
                name: name.save(),
                usage: usage.save(),
                created: created.save(),
                last_change: last_change.save(),
            }));
        }
        for object in all.values() {
            put(Record::Object(object.save()));
        }
    }

    pub fn load_inventory(&mut self, saved: schema::Inventory) -> Result<(), Incompatible> {
        let schema::Inventory { kinds, departures, known_cleanups, changes, now } = saved;
        self.kinds = Stored::load(kinds)?;
        self.departures = Stored::load(departures)?;
        self.known_cleanups = Stored::load(known_cleanups)?;
        self.changes = Stored::load(changes)?;
        self.now = Stored::load(now)?;
        Ok(())
    }

    pub fn load_namespace(&mut self, saved: schema::NamespaceState) -> Result<(), Incompatible> {
        let schema::NamespaceState { name, usage, created, last_change } = saved;
        let namespace = self.open_namespace(&name);
        namespace.created = Stored::load(created)?;
        namespace.last_change = Stored::load(last_change)?;
        namespace.usage.load(usage)
    }

    /// Unlike [`Self::insert`], this notes no change.
    pub fn load_object(&mut self, saved: schema::Object) -> Result<(), Incompatible> {
        let mut object = Box::<Object>::load(saved)?;
        self.share_again(&mut object);
        let (key, IndexEntries { entry, links, filing, .. }) = (object.key.clone(), IndexEntries::of(&object));
        self.add_member(&key);
        self.open_namespace(&key.namespace).usage.replace(&key.resource, None, entry.as_ref());
        self.relink(&key, &[], &links, None);
        self.with_finalizers.refile(&key, Filing::default(), filing);
        self.all.insert(key, object);
        Ok(())
    }

    /// Saving makes a copy of all that objects shared.
    fn share_again(&self, object: &mut Object) {
        if object.last_write == object.first {
            object.last_write = object.first.clone();
        }
        if let Some(Detail::Pod(pod)) = &mut object.detail {
            pod.node = term(&pod.node);
            self.share_with_siblings(pod);
        }
    }
}

impl Tombstones {
    pub fn save(&self, put: &mut dyn FnMut(Record)) {
        let Self { by_uid, oldest_first } = self;
        for (uid, at) in oldest_first {
            let current = by_uid.get(uid).filter(|tombstone| tombstone.at == *at);
            put(Record::Tombstone(schema::Tombstone {
                uid: uid.save(),
                at: at.save(),
                last_version: current.and_then(|tombstone| tombstone.last_version),
                is_superseded: current.is_none(),
            }));
        }
    }

    pub fn load(&mut self, saved: schema::Tombstone) -> Result<(), Incompatible> {
        let schema::Tombstone { uid, at, last_version, is_superseded } = saved;
        let (uid, at) = Stored::load((uid, at))?;
        self.oldest_first.push_back((uid, at));
        if !is_superseded {
            self.by_uid.insert(uid, Tombstone { at, last_version });
        }
        Ok(())
    }
}
