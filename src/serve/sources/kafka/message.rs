//! What one message comes to, and which cluster it is for.

use std::io::{self, Cursor, Read};
use std::str::FromStr;

use rdkafka::Message;
use rdkafka::message::Headers;

use super::KafkaContext;
use crate::audit::Batch;
use crate::audit::{self, Line, RecordError, Scanner, Shortfall, plain};
use crate::model::{Text, Time};
use crate::serve::cluster_name;
use crate::serve::sources::{Group, RouteError, Router};

#[derive(Clone, Debug)]
pub enum Naming {
    Topic,
    Key,
    Header(String),
}

/// Why some of a message's records are skipped.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Record(RecordError),
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("it is larger than {0} bytes (--max-body-size)")]
    Oversized(usize),
    #[error("it is a partial export: {0}")]
    Partial(Shortfall),
    #[error("what --kafka-cluster-from points at is no name: {0}")]
    BadName(&'static str),
    #[error("a fleet's partition may hold {0} clusters")]
    FullPartition(usize),
    #[error(transparent)]
    Route(RouteError),
}

#[derive(Default)]
pub struct DecodedMessage {
    pub offset: i64,
    /// What the topic, key or header names.
    pub cluster: Option<Text>,
    pub groups: Vec<Group>,
    pub malformed: u64,
    /// Why the first of those was.
    pub fault: Option<Fault>,
}

pub struct Decoder<'a> {
    pub kafka: &'a KafkaContext,
    scanner: Scanner,
}

impl FromStr for Naming {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.strip_prefix("header:")) {
            ("topic", _) => Ok(Self::Topic),
            ("key", _) => Ok(Self::Key),
            (_, Some(name)) if !name.is_empty() => Ok(Self::Header(name.to_owned())),
            _ => Err("expected topic, key or header:NAME"),
        }
    }
}

impl Naming {
    fn name_in<'m>(&self, message: &'m impl Message) -> Option<&'m [u8]> {
        match self {
            Self::Topic => Some(message.topic().as_bytes()),
            Self::Key => message.key(),
            Self::Header(name) => message.headers()?.iter().filter(|header| header.key == name).last()?.value,
        }
    }
}

impl DecodedMessage {
    /// The time of its first event.
    pub fn time(&self) -> Option<Time> {
        self.groups.first().and_then(|group| group.observations.first()).map(|first| first.at)
    }
}

impl<'a> Decoder<'a> {
    pub fn new(kafka: &'a KafkaContext) -> Self {
        Self { kafka, scanner: Scanner::new(kafka.server.limits.depth) }
    }

    /// Decodes the messages in order, on this thread. Sharing them between threads takes a tenth more CPU.
    pub fn decode_all(&mut self, messages: &[impl Message]) -> Vec<DecodedMessage> {
        let payloads: Vec<_> = messages.iter().map(|message| message.payload().unwrap_or_default()).collect();
        let events = plain::of_records(&payloads, &mut self.scanner, self.kafka.server.limits);
        let decoded = messages.iter().zip(payloads).zip(events).map(|((message, payload), event)| {
            let batch = event.map_or_else(|| self.batch(payload), |event| Ok(event.into()));
            self.route(message, batch)
        });
        decoded.collect()
    }

    fn route(&self, message: &impl Message, batch: Result<Batch, Fault>) -> DecodedMessage {
        let mut decoded = DecodedMessage { offset: message.offset(), ..DecodedMessage::default() };
        let mut batch = batch.unwrap_or_else(|fault| {
            (decoded.malformed, decoded.fault) = (1, Some(fault));
            Batch::default()
        });
        decoded.malformed += batch.malformed;
        decoded.fault = batch.faults.first().map(|(_, fault)| Fault::Record(fault.clone())).or(decoded.fault);
        if let Some(shortfall) = batch.extent.shortfall {
            decoded.malformed += 1;
            decoded.fault = Some(Fault::Partial(shortfall));
        }
        match self.cluster_of(message) {
            Ok(cluster) => (decoded.groups, decoded.cluster) = (Router::split(&mut batch, cluster.as_ref()), cluster),
            Err(fault) => {
                decoded.malformed += batch.observations.len() as u64;
                decoded.fault = Some(fault);
            }
        }
        decoded
    }

    fn cluster_of(&self, message: &impl Message) -> Result<Option<Text>, Fault> {
        let naming = self.kafka.options.naming.as_ref();
        let name = naming.and_then(|naming| naming.name_in(message)).filter(|name| !name.is_empty());
        let name = name.map(|name| cluster_name(&String::from_utf8_lossy(name))).transpose();
        name.map_err(Fault::BadName)
    }

    /// Nearly always it is one sound document. If not, it is read as a file would be.
    fn batch(&mut self, payload: &[u8]) -> Result<Batch, Fault> {
        let (limits, most) = (self.kafka.server.limits, self.kafka.server.max_body_bytes);
        let mut batch = Batch::default();
        batch.add(Line::Whole(payload), &mut self.scanner, limits);
        if !batch.observations.is_empty()
            || batch.faults.iter().all(|(_, fault)| matches!(fault, RecordError::NotAnEvent))
        {
            return Ok(batch);
        }
        let mut unpacked = Vec::new();
        audit::unpack(Box::new(Cursor::new(payload.to_vec())))
            .and_then(|(_, stream)| stream.take(most as u64 + 1).read_to_end(&mut unpacked))?;
        if unpacked.len() > most {
            return Err(Fault::Oversized(most));
        }
        let pieces = Batch::of_pieces(unpacked, &mut self.scanner, limits)?;
        // Noise has as many lines as it happens to, and is still one bad message.
        Ok(if pieces.observations.is_empty() && pieces.malformed > 0 { batch } else { pieces })
    }
}
