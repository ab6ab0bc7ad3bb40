//! The state topic: each partition's latest checkpoint, in chunks that fit a broker's default limit on a message.
//!
//! A chunk's key is `GROUP/TOPIC/PARTITION/SLOT/INDEX`. Checkpoints alternate between two slots, so compaction clears
//! old ones away, and one that is cut short never overwrites the one that stands.
//!
//! Joined, the chunks are a MessagePack list of each cluster's name and size, and then their snapshots.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::{DeliveryResult, Header, Headers, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer, ProducerContext};
use rdkafka::util::Timeout;
use rdkafka::{ClientContext, Message, Offset, TopicPartitionList};
use xxhash_rust::xxh3::xxh3_64;

use super::client::{self, Consumer, Context, lock};
use super::partition::Partition;
use super::{Failure, KafkaContext, REQUEST_TIMEOUT};
use crate::model::Text;
use crate::model::schema::{CheckpointIndex, Location};
use crate::serve::cluster_name;
use crate::serve::state::FORMAT_VERSION;

const CHUNK_BYTES: usize = 512 << 10;
/// It tells a checkpoint's chunks from those of a former owner that has yet to notice.
const CHECKSUM_HEADER: &str = "checksum";
const TOPIC_SETTINGS: [(&str, &str); 3] =
    [("cleanup.policy", "compact"), ("min.compaction.lag.ms", "600000"), ("segment.ms", "3600000")];
const BROKER_DEFAULT: i32 = -1;

/// Each cluster's snapshot.
pub type Checkpoint = Vec<(Text, Vec<u8>)>;

pub struct CheckpointTopic {
    topic: String,
    group: String,
    partitions: u64,
    writer: BaseProducer<Deliveries>,
    reader: Consumer,
}

/// The offset that each chunk got.
#[derive(Default)]
struct Deliveries(Mutex<Vec<KafkaResult<i64>>>);

impl CheckpointTopic {
    /// Makes the topic if it is missing.
    pub fn open(kafka: &KafkaContext, topic: &str) -> Result<Self, Failure> {
        let reader: Consumer = client::create(&kafka.options, Context::default())?;
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        let partitions = loop {
            match count_partitions(&reader, topic)? {
                Some(count @ 1..) => break count as u64,
                _ if Instant::now() >= deadline || kafka.is_stopping() => {
                    return Err(Failure::Passing(format!("no broker describes the state topic {topic}")));
                }
                Some(0) => create_topic(kafka, topic)?,
                None => {}
            }
        };
        let writer = client::create(&kafka.options, Deliveries::default())?;
        Ok(Self { topic: topic.to_owned(), group: kafka.options.group.clone(), partitions, writer, reader })
    }

    /// The clients' callbacks would otherwise pile up.
    pub fn poll(&self) {
        self.writer.poll(Duration::from_millis(1));
        self.reader.poll(Duration::from_millis(1));
    }

    pub fn write(
        &self,
        of: &Partition,
        checkpoint: &Checkpoint,
        standing: Option<&Location>,
    ) -> Result<Location, Failure> {
        let step = || Failure::of(format!("write to the state topic {}", self.topic));
        let bytes = join(checkpoint);
        let (checksum, slot) = (xxh3_64(&bytes), standing.map_or(0, |standing| standing.slot ^ 1));
        let partition = (xxh3_64(of.to_string().as_bytes()) % self.partitions) as i32;
        let (prefix, label) = (self.prefix(of, slot), checksum.to_string());
        lock(&self.writer.context().0).clear();
        let sent = bytes.chunks(CHUNK_BYTES).enumerate().try_for_each(|(index, chunk)| {
            let headers = OwnedHeaders::new().insert(Header { key: CHECKSUM_HEADER, value: Some(&label) });
            let key = format!("{prefix}{index}");
            let record = BaseRecord::to(&self.topic).partition(partition).key(&key).headers(headers).payload(chunk);
            self.writer.send(record).map_err(|(error, _)| error)
        });
        // Each message has a timeout of its own.
        self.writer.flush(Timeout::Never).and(sent).map_err(step())?;
        let offsets: Vec<_> = lock(&self.writer.context().0).drain(..).collect::<Result<_, _>>().map_err(step())?;
        let chunks = bytes.len().div_ceil(CHUNK_BYTES);
        let offset = offsets.iter().min().copied().filter(|first| *first >= 0 && offsets.len() == chunks);
        let offset =
            offset.ok_or_else(|| Failure::Passing("the state topic did not confirm every chunk".to_owned()))?;
        Ok(Location { format: FORMAT_VERSION, partition, offset, slot, chunks, checksum })
    }

    /// This is `None` if it is no longer there, whole.
    pub fn read(&self, of: &Partition, location: &Location) -> Result<Option<Checkpoint>, Failure> {
        if location.format > FORMAT_VERSION {
            return Err(Failure::Refused(format!(
                "the checkpoint of {of} has format {}, and this release reads only up to {FORMAT_VERSION}; upgrade kubelimbo",
                location.format
            )));
        } else if u64::try_from(location.partition).is_ok_and(|number| number >= self.partitions) {
            return Ok(None);
        }
        let step = || Failure::of(format!("read the state topic {}", self.topic));
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.topic, location.partition, Offset::Offset(location.offset)).map_err(step())?;
        self.reader.assign(&list).map_err(step())?;
        let chunks = self.collect(&self.prefix(of, location.slot), location);
        self.reader.unassign().map_err(step())?;
        let bytes = chunks?.into_values().collect::<Vec<_>>().concat();
        if xxh3_64(&bytes) != location.checksum {
            return Ok(None);
        }
        split(&bytes).map(Some).ok_or_else(|| {
            Failure::Refused(format!(
                "the checkpoint of {of} is incompatible with this release; run the release that wrote it"
            ))
        })
    }

    fn collect(&self, prefix: &str, location: &Location) -> Result<BTreeMap<usize, Vec<u8>>, Failure> {
        let (mut chunks, label, mut last_heard) = (BTreeMap::new(), location.checksum.to_string(), Instant::now());
        let index_of = |message: &rdkafka::message::BorrowedMessage<'_>| {
            let is_label = |it: Header<'_, &[u8]>| it.key == CHECKSUM_HEADER && it.value == Some(label.as_bytes());
            message.headers()?.iter().any(is_label).then_some(())?;
            str::from_utf8(message.key()?).ok()?.strip_prefix(prefix)?.parse().ok()
        };
        while chunks.len() < location.chunks {
            match self.reader.poll(Duration::from_millis(100)) {
                Some(Ok(message)) => {
                    chunks.extend(index_of(&message).zip(message.payload()).map(|(index, it)| (index, it.to_vec())));
                    last_heard = Instant::now();
                }
                Some(Err(KafkaError::PartitionEOF(_))) => break,
                _ if last_heard.elapsed() < 3 * REQUEST_TIMEOUT => self.reader.context().check()?,
                _ => return Err(Failure::Passing(format!("the state topic {} does not answer", self.topic))),
            }
        }
        Ok(chunks)
    }

    fn prefix(&self, of: &Partition, slot: u8) -> String {
        format!("{}/{of}/{slot}/", self.group)
    }
}

/// 0 if the topic does not exist, and `None` if that is not known yet.
fn count_partitions(client: &Consumer, topic: &str) -> Result<Option<usize>, Failure> {
    let metadata = client.fetch_metadata(Some(topic), Duration::from_secs(2));
    client.poll(Duration::from_millis(100));
    client.context().check()?;
    let Some(found) = metadata.as_ref().ok().and_then(|metadata| metadata.topics().first()) else { return Ok(None) };
    match found.error().map(RDKafkaErrorCode::from) {
        None => Ok(Some(found.partitions().len())),
        Some(RDKafkaErrorCode::UnknownTopicOrPartition) => Ok(Some(0)),
        Some(code) if client::is_refusal(code) => Err(Failure::Refused(format!("state topic {topic}: {code}"))),
        Some(_) => Ok(None),
    }
}

fn create_topic(kafka: &KafkaContext, topic: &str) -> Result<(), Failure> {
    let admin: AdminClient<Context> = client::create(&kafka.options, Context::default())?;
    let new = NewTopic::new(topic, BROKER_DEFAULT, TopicReplication::Fixed(BROKER_DEFAULT));
    let new = TOPIC_SETTINGS.into_iter().fold(new, |new, (name, value)| new.set(name, value));
    let results = kafka
        .runtime
        .block_on(admin.create_topics([&new], &AdminOptions::new().request_timeout(Some(REQUEST_TIMEOUT))));
    match results.map_err(Failure::of(format_args!("create the state topic {topic}")))?.pop() {
        Some(Err((_, code))) if code != RDKafkaErrorCode::TopicAlreadyExists => Err(Failure::Refused(format!(
            "the state topic {topic} is missing, and cannot be created: {code}. Create it with cleanup.policy=compact"
        ))),
        _ => Ok(()),
    }
}

fn join(checkpoint: &Checkpoint) -> Vec<u8> {
    let sizes: CheckpointIndex = checkpoint.iter().map(|(name, snapshot)| (name.to_string(), snapshot.len())).collect();
    let mut bytes = rmp_serde::to_vec(&sizes).unwrap_or_default();
    checkpoint.iter().for_each(|(_, snapshot)| bytes.extend_from_slice(snapshot));
    bytes
}

fn split(mut bytes: &[u8]) -> Option<Checkpoint> {
    let sizes: CheckpointIndex = crate::model::message_pack::read(&mut bytes).ok()?;
    sizes.into_iter().map(|(name, size)| Some((cluster_name(&name).ok()?, bytes.split_off(..size)?.to_vec()))).collect()
}

impl ClientContext for Deliveries {}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        lock(&self.0).push(result.as_ref().map(Message::offset).map_err(|(error, _)| error.clone()));
    }
}
