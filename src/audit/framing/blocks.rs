//! Cuts a stream into blocks of whole lines, which threads can decode apart.

use std::io::{self, Read};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::reframe::Record;
use crate::audit::Stream;

/// A block is small enough to stay in a core's cache between being read and being scanned.
const BLOCK_BYTES: usize = 256 << 10;
/// This much of an oversized line is kept, which is room for the count that a reframed line begins with.
const STUB_BYTES: usize = 24;

/// What the lines of a stream are.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Layout {
    /// The lines are those of the file.
    #[default]
    Lines,
    /// Each line is a JSON record that has been reframed.
    Documents,
    /// Each line is a YAML document that has been reframed.
    Yaml,
}

/// A source of blocks. Their boundaries depend only on the content, never on how the stream happened to deliver it.
pub struct Blocks {
    stream: Stream,
    head: Vec<u8>,
    max_line: usize,
    layout: Layout,
    /// The start of a line that the last block did not finish.
    carried: Vec<u8>,
    ended: bool,
}

/// A reusable buffer of whole lines.
#[derive(Default)]
pub struct Block {
    buffer: Vec<u8>,
    filled: usize,
    max_line: usize,
    layout: Layout,
    /// Whether the first line was too long, and its middle has been discarded.
    starts_oversized: bool,
}

pub enum Line<'a> {
    Whole(&'a [u8]),
    Yaml(&'a [u8]),
    Oversized,
}

impl Blocks {
    pub(super) fn new(stream: Stream, head: Vec<u8>, max_line: usize, layout: Layout) -> Self {
        Self { stream, head, max_line, layout, carried: Vec::new(), ended: false }
    }

    /// The first bytes of the content, for saying what a foreign file looks like.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Reads the next block. An error ends the stream, but the block still holds whatever came before it.
    pub fn fill(&mut self, block: &mut Block) -> io::Result<()> {
        block.restart(&self.carried, self.max_line);
        block.layout = self.layout;
        self.carried.clear();
        while !self.ended {
            let searched = block.filled;
            let result = block.read_more(&mut self.stream);
            self.ended = !matches!(result, Ok(BLOCK_BYTES));
            result?;
            if self.ended {
                break;
            }
            if let Some(newline) = memchr::memrchr(b'\n', &block.buffer[searched..block.filled]) {
                let end = searched + newline + 1;
                self.carried.extend_from_slice(&block.buffer[end..block.filled]);
                block.filled = end;
                break;
            }
            if block.filled > self.max_line.saturating_add(STUB_BYTES) {
                (block.filled, block.starts_oversized) = (STUB_BYTES, true);
            }
        }
        Ok(())
    }
}

impl Block {
    /// Yields each record, with the number of the file's lines between the start of the record before and its own.
    pub fn records(&self) -> impl Iterator<Item = (u64, Line<'_>)> {
        let bytes = &self.buffer[..self.filled];
        let is_unterminated = bytes.last().is_some_and(|last| *last != b'\n');
        let mut start = 0;
        newlines(bytes).chain(is_unterminated.then_some(bytes.len())).map(move |end| {
            let is_stub = start == 0 && self.starts_oversized;
            let line = &bytes[std::mem::replace(&mut start, end + 1)..end];
            let Record { lines, bytes: record } =
                if self.layout == Layout::Lines { Record { lines: 1, bytes: line } } else { Record::parse(line) };
            match self.layout {
                _ if is_stub || record.len() > self.max_line => (lines, Line::Oversized),
                Layout::Yaml => (lines, Line::Yaml(record)),
                Layout::Lines | Layout::Documents => (lines, Line::Whole(record)),
            }
        })
    }

    fn restart(&mut self, carried: &[u8], max_line: usize) {
        // One huge record should not pin its memory for the rest of the run.
        if self.buffer.len() > 16 * BLOCK_BYTES {
            self.buffer = Vec::new();
        }
        (self.filled, self.max_line, self.starts_oversized) = (0, max_line, false);
        self.spare(carried.len()).copy_from_slice(carried);
        self.filled = carried.len();
    }

    fn spare(&mut self, length: usize) -> &mut [u8] {
        if self.buffer.len() < self.filled + length {
            self.buffer.resize(self.filled + length, 0);
        }
        &mut self.buffer[self.filled..self.filled + length]
    }

    /// Reads `BLOCK_BYTES`, or fewer at the end of the stream.
    fn read_more(&mut self, stream: &mut impl Read) -> io::Result<usize> {
        let mut total = 0;
        while total < BLOCK_BYTES {
            match stream.read(self.spare(BLOCK_BYTES - total)) {
                Ok(0) => break,
                Ok(count) => (total, self.filled) = (total + count, self.filled + count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(total)
    }
}

fn newlines(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let (level, mut start) = (Level::new(), 0);
    std::iter::from_fn(move || {
        let rest = bytes.get(start..)?;
        let skipped = dispatch!(level, simd => length_without_newline(simd, rest));
        start += skipped + memchr::memchr(b'\n', &rest[skipped..])? + 1;
        Some(start - 1)
    })
}

/// Returns the length of a start that surely has no newline. JSON has hardly any byte as low, so the lowest of many
/// tells. For lines of 3 kB, this and `memchr` take 30% fewer instructions than `memchr` alone.
#[inline(always)]
fn length_without_newline<S: Simd>(simd: S, bytes: &[u8]) -> usize {
    let mut length = 0;
    for chunk in bytes.as_chunks::<256>().0 {
        let mut lowest = S::u8s::splat(simd, u8::MAX);
        for part in chunk.chunks_exact(S::u8s::LEN) {
            lowest = lowest.min(S::u8s::from_slice(simd, part));
        }
        if lowest.simd_le(S::u8s::splat(simd, b'\n')).any_true() {
            break;
        }
        length += chunk.len();
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The length of each line, or `None` for an oversized one.
    fn lengths(lines: &[usize], max_line: usize) -> Vec<Option<usize>> {
        let text = lines.iter().map(|length| "x".repeat(*length)).collect::<Vec<_>>().join("\n");
        let mut blocks = Blocks::new(Box::new(io::Cursor::new(text)), Vec::new(), max_line, Layout::Lines);
        let (mut block, mut found) = (Block::default(), Vec::new());
        while !blocks.has_ended() {
            blocks.fill(&mut block).unwrap();
            found.extend(
                block.records().map(|(_, line)| if let Line::Whole(bytes) = line { Some(bytes.len()) } else { None }),
            );
        }
        found
    }

    #[test]
    fn lines_survive_block_boundaries() {
        let lines = [10, BLOCK_BYTES - 12, 0, BLOCK_BYTES, 3 * BLOCK_BYTES + 1, 7];
        assert_eq!(lengths(&lines, usize::MAX), lines.map(Some));
    }

    #[test]
    fn an_oversized_line_costs_only_itself() {
        assert_eq!(lengths(&[5, 4 * BLOCK_BYTES, 100, 101, 5], 100), [Some(5), None, Some(100), None, Some(5)]);
        assert_eq!(lengths(&[2 * BLOCK_BYTES], 100), [None]);
    }
}
