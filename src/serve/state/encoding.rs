//! The bytes of a snapshot and of a journal's frame. Each begins with a line that gives its format, except in format 1.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use super::{FORMAT_VERSION, v1};
use crate::model::schema::{JournalEntry, Record, Section};
use crate::model::{Incompatible, message_pack};

const BUFFER_BYTES: usize = 256 << 10;
const HEADER_PREFIX: &str = "kubelimbo ";
const MAX_HEADER_BYTES: u64 = 32;
/// This is MessagePack's nil. It ends a section, and a second one ends the snapshot.
const END: [u8; 1] = [0xc0];

/// State that is saved and loaded a record at a time.
pub trait Snapshot {
    fn save(&self, put: &mut dyn FnMut(Record));
    fn load(&mut self, record: Record) -> Result<(), Incompatible>;
}

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("it is damaged ({0})")]
    Damaged(#[from] io::Error),
    #[error("it is incompatible with this release ({0}); run the release that wrote it")]
    Incompatible(#[from] Incompatible),
}

pub fn header() -> String {
    format!("{HEADER_PREFIX}{FORMAT_VERSION}\n")
}

pub fn encode<W: Write>(state: &impl Snapshot, sink: W) -> io::Result<W> {
    let mut compressor = zstd::Encoder::new(sink, 1)?;
    compressor.include_checksum(true)?;
    let mut plain = BufWriter::with_capacity(BUFFER_BYTES, compressor);
    let (mut section, mut written) = (None, plain.write_all(header().as_bytes()));
    state.save(&mut |record| {
        if written.is_ok() {
            written = write_record(&mut plain, &mut section, &record);
        }
    });
    written?;
    if section.is_some() {
        plain.write_all(&END)?;
    }
    plain.write_all(&END)?;
    plain.into_inner().map_err(io::IntoInnerError::into_error)?.finish()
}

fn write_record(output: &mut impl Write, open: &mut Option<Section<'static>>, record: &Record) -> io::Result<()> {
    let section = record.section();
    if *open != Some(section) {
        if open.replace(section).is_some() {
            output.write_all(&END)?;
        }
        rmp_serde::encode::write(output, &section).map_err(io::Error::other)?;
    }
    rmp_serde::encode::write_named(output, record).map_err(io::Error::other)
}

/// Loads a snapshot of any known format into `state`.
pub fn decode(mut input: impl Read + Seek, state: &mut impl Snapshot) -> Result<(), DecodeError> {
    // The checksum is at the end. Once it has passed, whatever cannot be read was written that way.
    zstd::stream::copy_decode(&mut input, io::sink())?;
    input.rewind()?;
    let mut plain = BufReader::with_capacity(BUFFER_BYTES, zstd::Decoder::new(input)?);
    match read_format(&mut plain)? {
        1 => v1::read_snapshot(&mut plain, &mut |record| state.load(record))?,
        2..=FORMAT_VERSION => read_sections(&mut plain, state)?,
        other => return Err(Incompatible::unknown("format", other).into()),
    }
    if plain.fill_buf()?.is_empty() { Ok(()) } else { Err(Incompatible("more follows its end".to_owned()).into()) }
}

fn read_sections(plain: &mut dyn Read, state: &mut impl Snapshot) -> Result<(), Incompatible> {
    let mut input = message_pack::Reader::new(plain);
    while let Some((name, version)) = serde::Deserialize::deserialize(&mut input).map_err(unreadable)? {
        let name: String = name;
        let in_section = |error| Incompatible(format!("section `{name}`, version {version}: {error}"));
        while let Some(record) = Record::next_in((&name, version), &mut input).map_err(in_section)? {
            state.load(record)?;
        }
    }
    Ok(())
}

/// Hands over the entries of a frame whose checksum has passed, and gives their size before compression.
pub fn decode_entries(
    mut payload: &[u8],
    apply: &mut impl FnMut(JournalEntry) -> Result<(), Incompatible>,
) -> Result<u64, Incompatible> {
    let read: fn(&mut dyn Read) -> Result<JournalEntry, Incompatible> = match read_format(&mut payload)? {
        1 => v1::read_entry,
        2..=FORMAT_VERSION => |input| message_pack::read(input).map_err(unreadable),
        other => return Err(Incompatible::unknown("format", other)),
    };
    let plain = zstd::decode_all(payload).map_err(unreadable)?;
    let mut entries = &plain[..];
    while !entries.is_empty() {
        apply(read(&mut entries)?)?;
    }
    Ok(plain.len() as u64)
}

/// Format 1 begins with a MessagePack map or a zstd frame, and neither can begin as the header does.
fn read_format(input: &mut impl BufRead) -> Result<u32, Incompatible> {
    if input.fill_buf().map_err(unreadable)?.first() != HEADER_PREFIX.as_bytes().first() {
        return Ok(1);
    }
    let mut line = String::new();
    input.take(MAX_HEADER_BYTES).read_line(&mut line).map_err(unreadable)?;
    let version = line.strip_prefix(HEADER_PREFIX).and_then(|version| version.trim_end().parse().ok());
    version.ok_or_else(|| Incompatible::unknown("header", line.escape_debug()))
}

pub(super) fn unreadable(error: impl ToString) -> Incompatible {
    Incompatible(error.to_string())
}
