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

/// A date that is further than this from the last one, and the time since, is doubted until others agree with it.
const MAX_DRIFT: model::Duration = model::Duration::seconds(10);
const BEATS_TO_BELIEVE: u32 = 3;
const PERIOD_IN_DOUBT: Duration = Duration::from_secs(1);
/// After a longer silence, a watch may be open at our end alone.
const LONG_SILENCE: Duration = Duration::from_secs(15);
/// So it may after a leap of the clock, as when a laptop wakes.
const LONG_LEAP: model::Duration = model::Duration::minutes(2);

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
    /// How often the watches may have been cut off unnoticed.
    breaks: u64,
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
        self.latest.borrow().beat.map(Beat::time_now)
    }

    pub fn error(&self) -> Option<String> {
        let pulse = self.latest.borrow();
        let is_silent = pulse.beat.is_some_and(|beat| beat.answered.elapsed() >= MAX_AGE);
        pulse.error.clone().or_else(|| is_silent.then(|| "it does not answer".to_owned()))
    }

    pub fn last_outage(&self) -> Option<Outage> {
        self.latest.borrow().last_outage
    }

    pub fn breaks(&self) -> u64 {
        self.latest.borrow().breaks
    }
}

impl Beat {
    fn time_now(self) -> Time {
        self.at + model::Duration::seconds(self.answered.elapsed().as_secs().cast_signed())
    }

    fn agrees_with(self, at: Time) -> bool {
        (self.time_now() - at).max(at - self.time_now()) <= MAX_DRIFT
    }
}

impl Pulse {
    fn note(&mut self, beat: Beat) {
        let has_failed = self.error.take().is_some();
        if let Some(before) = self.beat.replace(beat) {
            let silence = before.answered.elapsed();
            let is_break = silence > LONG_SILENCE || beat.at - before.time_now() > LONG_LEAP;
            if has_failed || is_break || silence >= MAX_AGE {
                self.last_outage = Some(Outage { from: before.at, to: beat.at });
            }
            self.breaks += u64::from(is_break);
        }
    }
}

async fn keep_asking(api: Api, sender: watch::Sender<Pulse>) {
    let (mut pulse, mut unready_since) = (Pulse::default(), None);
    // The latest doubted answer, and how many in a row have agreed with it.
    let mut doubted: Option<(Beat, u32)> = None;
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
                let beat = Beat { asked, answered: Instant::now(), at };
                let agreeing =
                    doubted.take().filter(|(other, _)| other.agrees_with(at)).map_or(1, |(_, count)| count + 1);
                if agreeing >= BEATS_TO_BELIEVE || pulse.beat.is_none_or(|before| before.agrees_with(at)) {
                    pulse.note(beat);
                } else {
                    doubted = Some((beat, agreeing));
                }
            }
        }
        sender.send_replace(pulse.clone());
        let pause = match (&pulse.error, doubted) {
            (_, Some(_)) => PERIOD_IN_DOUBT,
            (Some(_), None) => PERIOD_IN_OUTAGE,
            (None, None) => PERIOD,
        };
        sleep(pause).await;
    }
}
