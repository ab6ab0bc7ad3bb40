//! A cluster as the records of a snapshot.

use super::{Cluster, Timer};
use crate::model::schema::{self, Record};
use crate::model::{Incompatible, Stored, stored};

stored! { enum Timer { StopCharging(it), Forget(it), Reconcile(it), Age(it) } }

impl Cluster {
    pub fn save(&self, put: &mut dyn FnMut(Record)) {
        let Self {
            objects,
            coverage,
            forced_removals,
            leaks,
            finished_deletions,
            just_finished: _,
            pinned_names: _,
            listings,
            survey: _,
            watch: _,
            occurrences: _,
            backdated,
            quota_controller,
            quota_drift,
            accounts,
            deleted_roots,
            controllers,
            tombstones,
            new_jobs,
            timers,
        } = self;
        put(Record::Cluster(schema::Cluster {
            listings: listings.save(),
            backdated: backdated.save(),
            deleted_roots: deleted_roots.save(),
            new_jobs: new_jobs.save(),
            timers: timers.save(),
            quota_controller: quota_controller.save(),
        }));
        put(Record::Coverage(coverage.save()));
        put(Record::Finalizers(schema::Finalizers {
            forced_removals: forced_removals.save(),
            leaks: leaks.save(),
            accounts: accounts.save(),
            controllers: controllers.save(),
        }));
        for deletion in finished_deletions {
            put(Record::FinishedDeletion(deletion.save()));
        }
        for (quota, drift) in quota_drift {
            put(Record::QuotaDrift((quota.save(), drift.save())));
        }
        tombstones.save(put);
        objects.save(put);
    }

    pub fn load(&mut self, record: Record) -> Result<(), Incompatible> {
        match record {
            Record::Cluster(schema::Cluster {
                listings,
                backdated,
                deleted_roots,
                new_jobs,
                timers,
                quota_controller,
            }) => {
                self.deleted_roots = Stored::load(deleted_roots)?;
                self.listings = Stored::load(listings)?;
                self.backdated = Stored::load(backdated)?;
                self.new_jobs = Stored::load(new_jobs)?;
                self.quota_controller = Stored::load(quota_controller)?;
                self.timers = Stored::load(timers)?;
            }
            Record::Coverage(saved) => self.coverage = Stored::load(saved)?,
            Record::Finalizers(schema::Finalizers { forced_removals, leaks, accounts, controllers }) => {
                self.forced_removals = Stored::load(forced_removals)?;
                self.leaks = Stored::load(leaks)?;
                self.accounts = Stored::load(accounts)?;
                self.controllers = Stored::load(controllers)?;
            }
            Record::FinishedDeletion(saved) => self.finished_deletions.push_back(Stored::load(saved)?),
            Record::QuotaDrift((quota, drift)) => {
                self.quota_drift.insert(Stored::load(quota)?, Stored::load(drift)?);
            }
            Record::Tombstone(saved) => self.tombstones.load(saved)?,
            Record::Inventory(saved) => self.objects.load_inventory(saved)?,
            Record::Namespace(saved) => self.objects.load_namespace(saved)?,
            Record::Object(saved) => self.objects.load_object(saved)?,
            Record::Watch(saved) => self.load_watch(saved)?,
            Record::Notes((key, notes)) => self.add_notes(Stored::load(key)?, Stored::load(notes)?),
            other => return Err(Incompatible::unknown("section", other.section().0)),
        }
        Ok(())
    }
}
