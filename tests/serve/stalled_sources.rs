//! Three API servers, one of which stalls just before the write that ends a deletion.

use serde_json::{Value, json};

use crate::support::objects::{CLEANUP, Object, widget};
use crate::support::{Log, Server, Site, User, event_list, take};

const STALLED: usize = 2;
/// It is deleted at the same time as the cart, and really is stuck.
const TRULY_STUCK: [&str; 1] = ["finalizer_pending widgets/shop/shelf"];

#[derive(Clone, Copy)]
enum Route {
    /// Each from its own address, with no lease in the log.
    Direct,
    /// From a load balancer's addresses in turn, which tell nothing.
    Balanced,
}

struct ControlPlane {
    route: Route,
    log: Log,
    unsent: [Vec<Value>; 3],
    posts: u8,
}

impl ControlPlane {
    /// Returns when the third server has stalled, with the cart's end among its unsent events.
    fn stalling(route: Route, server: &Server) -> Self {
        let mut it = Self { route, log: Log::new(), unsent: Default::default(), posts: 0 };
        let [cart, shelf] = ["cart", "shelf"].map(|name| it.log.create(User::PERSON, widget(name).held_by(CLEANUP)));
        it.log.delete(User::PERSON, &cart);
        it.log.delete(User::PERSON, &shelf);
        it.unsent[0] = take(&mut it.log);
        it.run(server, 10, 3);
        it.log.set_finalizers(User::OPERATOR, &cart, &[]);
        it.unsent[STALLED] = take(&mut it.log);
        it
    }

    /// All three serve requests, and the first `sending` post theirs every ten seconds.
    fn run(&mut self, server: &Server, seconds: usize, sending: usize) {
        for _ in (0..seconds).step_by(10) {
            self.log.skip(10);
            for number in 0..3 {
                let (user, name) = match self.route {
                    Route::Direct => (User::CONTROL_PLANE, "leader".to_owned()),
                    Route::Balanced => (User::ADMISSION, format!("apiserver-{number}")),
                };
                let lease = Object::new("coordination.k8s.io", "leases", "Lease", &name).in_namespace("kube-system");
                self.log.record(user, "update", &lease, 200);
                self.unsent[number].append(&mut self.log.events);
            }
            (0..sending).for_each(|number| self.post(server, number));
        }
    }

    fn post(&mut self, server: &Server, number: usize) {
        self.posts += 1;
        let host = match self.route {
            Route::Direct => number as u8,
            Route::Balanced => self.posts / 7,
        };
        server.webhook().on_host(1 + host).post("/audit", event_list(&std::mem::take(&mut self.unsent[number]))).ok();
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has several loopback addresses")]
fn findings_wait_for_a_stalled_source_even_across_a_restart() {
    for (route, name) in [(Route::Direct, "127.0.0.3"), (Route::Balanced, "apiserver-2")] {
        let (site, flags) = (Site::new(), ["--reorder-window", "20s"]);
        let server = site.serve(&flags);
        let mut control_plane = ControlPlane::stalling(route, &server);
        control_plane.run(&server, 100, 2);
        server.stop();

        let server = site.serve(&flags);
        control_plane.run(&server, 100, 2);
        server.report().assert_quiet();
        server.report().assert_blind_to(&format!("{name} is 3m20s behind"));
        assert!(server.metric("source_lag_seconds", &[name]) > Some(200.0));

        control_plane.run(&server, 10, 3);
        let report = server.report();
        assert_eq!(json!([report.open(), report.resolved()]), json!([TRULY_STUCK, []]));
        assert!(!report["blindSpots"].to_string().contains("behind"));
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has several loopback addresses")]
fn a_source_that_never_returns_is_a_gap_and_later_deletions_are_judged() {
    for route in [Route::Direct, Route::Balanced] {
        let site = Site::new();
        let server = site.serve(&["--reorder-window", "20s", "--source-timeout", "2m"]);
        let mut control_plane = ControlPlane::stalling(route, &server);
        control_plane.run(&server, 200, 2);
        server.report().assert_quiet();
        server.report().assert_blind_to("may have finished deleting in that time");

        let later = control_plane.log.create(User::PERSON, widget("later").held_by(CLEANUP));
        control_plane.log.delete(User::PERSON, &later);
        control_plane.unsent[0] = take(&mut control_plane.log);
        control_plane.run(&server, 80, 2);
        assert_eq!(server.report().open(), ["no_controller widgets/shop/later"]);
    }
}
