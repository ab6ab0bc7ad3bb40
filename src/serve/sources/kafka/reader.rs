//! Reads one partition, a message ahead, so that partitions can be merged by time.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::sync::Arc;

use rdkafka::Message;
use rdkafka::consumer::Consumer as _;
use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::error::{KafkaError, KafkaResult};

use super::client::{Consumer, Context};
use super::compaction::is_compacted;
use super::message::{DecodedMessage, Decoder};
use super::partition::{OffsetLoss, Partition};
use super::{Failure, KafkaContext, REQUEST_TIMEOUT};
use crate::audit::plain;
use crate::engine::MAX_UNCONFIRMED_JUMP;
use crate::model::Time;

/// Where the broker will not say whether a topic is compacted, a longer hole is taken to be more than markers.
const MAX_MARKERS: i64 = 16;
/// Messages are decoded together until they reach this size, or until there are [`plain::GROUP`] of them.
const BYTES_PER_RUN: usize = 2 << 20;

pub struct Reader {
    partition: Partition,
    consumer: Arc<Consumer>,
    queue: PartitionQueue<Context>,
    /// This is `None` when starting from the oldest.
    expected: Option<i64>,
    has_read: bool,
    head: Option<(Time, DecodedMessage)>,
    /// The rest of a run of messages, and the error that ended it.
    run: VecDeque<KafkaResult<DecodedMessage>>,
    /// At most two messages wait here to be placed in time.
    fetched: VecDeque<DecodedMessage>,
    last_time: Option<Time>,
    /// The offsets wanted and found, until an event tells when that was.
    skip: Option<(i64, i64)>,
    /// The broker is asked at the first hole.
    is_compacted: OnceCell<Option<bool>>,
    /// The partition's beginning had expired before it was first read, and no event has been taken yet.
    starts_late: bool,
    /// Nothing more is in the partition, as opposed to nothing having been fetched yet.
    pub is_at_end: bool,
}

impl Reader {
    /// This must come before the partition is assigned. A new message wakes the calling thread.
    pub fn new(consumer: &Arc<Consumer>, partition: Partition, start: Option<i64>) -> Result<Self, Failure> {
        let queue = consumer.split_partition_queue(&partition.topic, partition.number);
        let mut queue = queue.ok_or_else(|| Failure::Passing(format!("cannot open {partition}")))?;
        let thread = std::thread::current();
        queue.set_nonempty_callback(move || thread.unpark());
        Ok(Self {
            partition,
            consumer: consumer.clone(),
            queue,
            expected: start,
            has_read: false,
            head: None,
            run: VecDeque::new(),
            fetched: VecDeque::new(),
            last_time: None,
            skip: None,
            is_compacted: OnceCell::new(),
            starts_late: false,
            is_at_end: false,
        })
    }

    /// Where the next message belongs in time, if it has been fetched.
    pub fn peek(&mut self, decoder: &mut Decoder<'_>) -> Option<Time> {
        if self.head.is_none() {
            let place = self.place(decoder)?;
            let decoded = self.fetched.pop_front()?;
            self.arrive_at(decoded.offset, decoder.kafka);
            self.last_time = decoded.time().map(|_| place).or(self.last_time);
            self.head = Some((place, decoded));
        }
        self.head.as_ref().map(|(time, _)| *time)
    }

    /// The time of a fetched message, if it has one, or `None` if there is no such message yet.
    fn fetch(&mut self, index: usize, decoder: &mut Decoder<'_>) -> Option<Option<Time>> {
        while self.fetched.len() <= index {
            if self.run.is_empty() {
                self.decode_run(decoder);
            }
            match self.run.pop_front()? {
                Ok(message) => {
                    self.starts_late |=
                        self.expected.is_none() && self.fetched.is_empty() && !self.is_at_end && message.offset > 0;
                    self.fetched.push_back(message);
                    self.is_at_end = false;
                }
                // The context has reported any other error, and librdkafka tries again.
                Err(error) => self.is_at_end |= matches!(error, KafkaError::PartitionEOF(_)),
            }
        }
        Some(self.fetched[index].time())
    }

    /// Decodes what librdkafka has at hand, and waits for nothing.
    fn decode_run(&mut self, decoder: &mut Decoder<'_>) {
        let (mut messages, mut bytes, mut end) = (Vec::new(), 0, None);
        while bytes < BYTES_PER_RUN && messages.len() < plain::GROUP && end.is_none() {
            match self.queue.poll(std::time::Duration::ZERO) {
                Some(Ok(message)) => {
                    bytes += message.payload().map_or(0, <[u8]>::len);
                    messages.push(message);
                }
                Some(Err(error)) => end = Some(Err(error)),
                None => break,
            }
        }
        self.run.extend(decoder.decode_all(&messages).into_iter().map(Ok).chain(end));
    }

    /// The next message, and what was lost before it.
    pub fn take(&mut self) -> Option<(DecodedMessage, Option<OffsetLoss>)> {
        let (_, decoded) = self.head.take()?;
        self.starts_late &= decoded.time().is_none();
        let loss = decoded.time().and_then(|until| {
            self.skip.take().map(|(wanted, found)| OffsetLoss {
                partition: self.partition.clone(),
                wanted,
                found,
                until,
                is_compacted: self.is_compacted.get() == Some(&Some(true)),
            })
        });
        Some((decoded, loss))
    }

    /// An offset must not pass a loss that has yet to be recorded.
    pub fn is_hiding_loss(&self) -> bool {
        self.skip.is_some()
    }

    /// If events are missing just before the next message, its time.
    pub fn gap_until(&self) -> Option<Time> {
        self.head.as_ref().filter(|_| self.starts_late || self.skip.is_some())?.1.time()
    }

    fn arrive_at(&mut self, offset: i64, kafka: &KafkaContext) {
        let is_lost = |wanted: &i64| {
            offset < *wanted || self.has_expired(*wanted, offset) || self.was_compacted(offset - wanted, kafka)
        };
        if let Some(wanted) = self.expected.filter(is_lost) {
            self.skip = Some((self.skip.map_or(wanted, |(earlier, _)| earlier), offset));
        }
        (self.expected, self.has_read) = (Some(offset + 1), true);
    }

    fn was_compacted(&self, missing: i64, kafka: &KafkaContext) -> bool {
        missing > 0
            && self
                .is_compacted
                .get_or_init(|| is_compacted(kafka, &self.partition.topic))
                .unwrap_or(missing > MAX_MARKERS)
    }

    /// Transactions and compaction leave holes too, so the broker is asked. The marker after each transaction is too
    /// common for that.
    fn has_expired(&self, wanted: i64, found: i64) -> bool {
        let Partition { topic, number } = &self.partition;
        found > wanted + i64::from(self.has_read)
            && !self
                .consumer
                .fetch_watermarks(topic, *number, REQUEST_TIMEOUT)
                .is_ok_and(|(oldest, _)| oldest <= wanted)
    }

    /// A stray timestamp would keep its whole partition waiting. The message after it tells one from a long silence.
    fn place(&mut self, decoder: &mut Decoder<'_>) -> Option<Time> {
        let Some(time) = self.fetch(0, decoder)? else { return Some(self.last_time.unwrap_or(Time::MIN)) };
        if self.last_time.is_some_and(|last| time - last <= MAX_UNCONFIRMED_JUMP) {
            return Some(time);
        }
        let next = self.fetch(1, decoder).or(self.is_at_end.then_some(None))?;
        Some(next.filter(|next| time - *next > MAX_UNCONFIRMED_JUMP).unwrap_or(time))
    }
}
