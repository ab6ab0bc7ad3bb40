//! Asks the API server every few seconds whether it is ready. A quiet watch shows neither that, nor the time.

use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::kube_api::Api;
use crate::model::{self, Time};

const PERIOD: Duration = Duration::from_secs(5);
const PERIOD_IN_OUTAGE: Duration = Duration::from_secs(2);
/// A question that is still open by then may never be answered.
const MAX_AGE: Duration = Duration::from_secs(12);
/// No API server takes so long to start. One of its checks fails, and reads may work all the same.
const MAX_START: Duration = Duration::from_secs(120);

pub struct Heartbeat {
    latest: watch::Receiver<Pulse>,
    /// Dropping the set stops the task.
    _task: JoinSet<()>,
}

#[derive(Clone, Default)]
struct Pulse {
    /// The last good answer.
    beat: Option<Beat>,
    /// Why the last question has had none.
    error: Option<String>,
    last_outage: Option<Outage>,
}

#[derive(Clone, Copy)]
struct Beat {
    asked: Instant,
    answered: Instant,
    at: Time,
}

/// A stretch in which the API server was not ready, by its own clock.
#[derive(Clone, Copy)]
pub struct Outage {
    pub from: Time,
    pub to: Time,
}

impl Heartbeat {
    pub fn start(api: Api) -> Self {
        let ((sender, latest), mut task) = (watch::channel(Pulse::default()), JoinSet::new());
        task.spawn(keep_asking(api, sender));
        Self { latest, _task: task }
    }

    /// When the API server was last asked and found ready. It is `None` if it may not be now.
    pub fn ready_at(&self) -> Option<Instant> {
        let pulse = self.latest.borrow();
        pulse.beat.filter(|beat| pulse.error.is_none() && beat.answered.elapsed() < MAX_AGE).map(|beat| beat.asked)
    }

    /// The API server's time, to the second.
    pub fn time(&self) -> Option<Time> {
        let beat = self.latest.borrow().beat?;
        Some(beat.at + model::Duration::seconds(beat.answered.elapsed().as_secs().cast_signed()))
    }

    pub fn error(&self) -> Option<String> {
        let pulse = self.latest.borrow();
        let is_silent = pulse.beat.is_some_and(|beat| beat.answered.elapsed() >= MAX_AGE);
        pulse.error.clone().or_else(|| is_silent.then(|| "it does not answer".to_owned()))
    }

    pub fn last_outage(&self) -> Option<Outage> {
        self.latest.borrow().last_outage
    }
}

async fn keep_asking(api: Api, sender: watch::Sender<Pulse>) {
    let (mut pulse, mut unready_since) = (Pulse::default(), None);
    loop {
        let asked = Instant::now();
        let answer = api.heartbeat().await;
        unready_since = matches!(answer, Ok((_, false))).then(|| unready_since.unwrap_or(asked));
        match answer {
            Err(error) => pulse.error = Some(error.to_string()),
            Ok(_) if unready_since.is_some_and(|since| since.elapsed() < MAX_START) => {
                pulse.error = Some("it is not ready".to_owned());
            }
            Ok((at, _)) => {
                let has_failed = pulse.error.take().is_some();
                if let Some(before) = pulse.beat.filter(|before| has_failed || before.answered.elapsed() >= MAX_AGE) {
                    pulse.last_outage = Some(Outage { from: before.at, to: at });
                }
                pulse.beat = Some(Beat { asked, answered: Instant::now(), at });
            }
        }
        sender.send_replace(pulse.clone());
        sleep(if pulse.error.is_some() { PERIOD_IN_OUTAGE } else { PERIOD }).await;
    }
}
