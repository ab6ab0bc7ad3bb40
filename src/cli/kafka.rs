//! The flags of `serve` for Kafka, and the properties that they come to.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};

use super::serve::positive;
use crate::model;
use crate::serve::Property;
use crate::serve::sources::Source;
#[cfg(feature = "kafka")]
use crate::serve::sources::kafka::{KafkaSource, Naming};

/// A build without Kafka has the flags too, so that it can say what is missing.
#[cfg(not(feature = "kafka"))]
type Naming = String;

/// There is no flag for it, since any user can read a process's arguments.
const PASSWORD_VARIABLE: &str = "KUBELIMBO_KAFKA_PASSWORD";

#[derive(Debug, thiserror::Error)]
pub enum KafkaFlagError {
    #[cfg(not(feature = "kafka"))]
    #[error(
        "this kubelimbo was built without Kafka; in its source folder, run \
         `cargo install --locked --path . --features kafka`, which needs make and perl"
    )]
    NotBuilt,
    #[error("--kafka-state-topic must not be a topic of audit events")]
    StateInAuditTopic,
    #[error("--kafka-username needs a password: give --kafka-password-file, or set {PASSWORD_VARIABLE}")]
    NoPassword,
}

#[derive(Args)]
#[command(next_help_heading = "Kafka")]
pub struct Kafka {
    /// Consume audit events from these brokers
    #[arg(long, env = "KUBELIMBO_KAFKA_BROKERS", value_name = "HOST:PORT,...", requires = "kafka_topic")]
    kafka_brokers: Option<String>,
    /// A topic to consume, from its oldest offset at first; repeatable
    #[arg(long, env = "KUBELIMBO_KAFKA_TOPIC", value_name = "NAME", requires = "kafka_brokers")]
    #[arg(value_delimiter = ',', value_parser = topic)]
    kafka_topic: Vec<String>,
    /// The consumer group
    #[arg(long, env = "KUBELIMBO_KAFKA_GROUP", value_name = "NAME", default_value = "kubelimbo")]
    kafka_group: String,
    /// What names a message's cluster: topic, key or header:NAME [default: its envelope, or else --cluster]
    #[arg(long, env = "KUBELIMBO_KAFKA_CLUSTER_FROM", value_name = "PLACE", requires = "kafka_brokers")]
    kafka_cluster_from: Option<Naming>,
    /// Share the clusters between the group's processes, moving their state through this compacted topic
    #[arg(long, env = "KUBELIMBO_KAFKA_STATE_TOPIC", value_name = "NAME", requires = "kafka_brokers", value_parser = topic)]
    #[arg(conflicts_with_all = ["webhook_listen", "follow", "baseline"])]
    kafka_state_topic: Option<String>,
    /// How often each partition's state is written there
    #[arg(long, env = "KUBELIMBO_KAFKA_CHECKPOINT_INTERVAL", value_name = "DURATION", default_value = "5m", value_parser = positive)]
    kafka_checkpoint_interval: Duration,
    /// Connect with TLS
    #[arg(long, env = "KUBELIMBO_KAFKA_TLS", value_parser = BoolishValueParser::new())]
    kafka_tls: bool,
    /// Connect with TLS, and trust this authority instead of the system's
    #[arg(long, env = "KUBELIMBO_KAFKA_CA", value_name = "FILE")]
    kafka_ca: Option<String>,
    /// Log in with SASL. Kerberos, OAuth and Amazon MSK's IAM are not supported
    #[arg(
        long,
        env = "KUBELIMBO_KAFKA_SASL_MECHANISM",
        value_name = "MECHANISM",
        requires = "kafka_username",
        ignore_case = true
    )]
    kafka_sasl_mechanism: Option<Mechanism>,
    /// The user to log in as
    #[arg(long, env = "KUBELIMBO_KAFKA_USERNAME", value_name = "NAME", requires = "kafka_sasl_mechanism")]
    kafka_username: Option<String>,
    /// A file that holds the password [default: the variable KUBELIMBO_KAFKA_PASSWORD]
    #[arg(long, env = "KUBELIMBO_KAFKA_PASSWORD_FILE", value_name = "FILE", requires = "kafka_username")]
    kafka_password_file: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mechanism {
    Plain,
    #[value(name = "scram-sha-256")]
    ScramSha256,
    #[value(name = "scram-sha-512")]
    ScramSha512,
}

impl Kafka {
    pub fn is_fleet(&self) -> bool {
        self.kafka_state_topic.is_some()
    }

    #[cfg(not(feature = "kafka"))]
    pub fn into_source(
        self,
        _: BTreeMap<String, Property>,
        _: model::Duration,
    ) -> Result<Option<Box<dyn Source>>, KafkaFlagError> {
        self.kafka_brokers.map_or(Ok(None), |_| Err(KafkaFlagError::NotBuilt))
    }

    /// `properties` are those of the config file.
    #[cfg(feature = "kafka")]
    pub fn into_source(
        mut self,
        mut properties: BTreeMap<String, Property>,
        source_timeout: model::Duration,
    ) -> Result<Option<Box<dyn Source>>, KafkaFlagError> {
        if self.kafka_brokers.is_none() {
            return Ok(None);
        } else if self.kafka_state_topic.as_ref().is_some_and(|topic| self.kafka_topic.contains(topic)) {
            return Err(KafkaFlagError::StateInAuditTopic);
        }
        self.add_to(&mut properties)?;
        self.kafka_topic.sort();
        self.kafka_topic.dedup();
        Ok(Some(Box::new(KafkaSource {
            topics: self.kafka_topic.into_iter().map(Into::into).collect(),
            group: self.kafka_group,
            properties,
            naming: self.kafka_cluster_from,
            state_topic: self.kafka_state_topic,
            checkpoint_interval: self.kafka_checkpoint_interval,
            claim_timeout: Duration::from_secs_f64(source_timeout.as_seconds()),
        })))
    }

    /// Flags win over the config file.
    fn add_to(&self, properties: &mut BTreeMap<String, Property>) -> Result<(), KafkaFlagError> {
        let mechanism = self.kafka_sasl_mechanism.and_then(|mechanism| mechanism.to_possible_value());
        let is_tls_in_file = properties
            .get("security.protocol")
            .is_some_and(|protocol| protocol.read().is_ok_and(|protocol| protocol.to_lowercase().ends_with("ssl")));
        let protocol = match (self.kafka_tls || self.kafka_ca.is_some(), mechanism.is_some()) {
            (true, false) => Some("ssl").filter(|_| !is_tls_in_file),
            (false, true) if !is_tls_in_file => Some("sasl_plaintext"),
            (_, true) => Some("sasl_ssl"),
            (false, false) => None,
        };
        let texts = [
            ("bootstrap.servers", self.kafka_brokers.clone()),
            ("security.protocol", protocol.map(str::to_owned)),
            ("ssl.ca.location", self.kafka_ca.clone()),
            ("sasl.mechanism", mechanism.map(|mechanism| mechanism.get_name().to_uppercase())),
            ("sasl.username", self.kafka_username.clone()),
        ];
        properties.extend(texts.into_iter().filter_map(|(name, text)| Some((name.to_owned(), Property::Text(text?)))));
        let in_variable =
            std::env::var_os(PASSWORD_VARIABLE).map(|_| Property::Variable { env: PASSWORD_VARIABLE.into() });
        let password = self.kafka_password_file.clone().map(|file| Property::File { file }).or(in_variable);
        properties.extend(password.map(|password| ("sasl.password".to_owned(), password)));
        if self.kafka_username.is_some() && !properties.contains_key("sasl.password") {
            return Err(KafkaFlagError::NoPassword);
        }
        Ok(())
    }
}

fn topic(text: &str) -> Result<String, &'static str> {
    let is_valid = (1..250).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_valid.then(|| text.to_owned()).ok_or("a topic's name is 1 to 249 letters, digits, '-', '_' or '.'")
}
