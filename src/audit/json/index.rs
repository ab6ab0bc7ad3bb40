//! The passes over a record's bytes, which note where its strings and brackets are.
//!
//! The first pass reduces each byte to bits. The second works on those, so one vector covers 256 bytes. Against one
//! pass that does its sums for every 64 bytes, this takes 40% fewer instructions.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i64x4, u8x32, u64x4};

use super::nesting::{Nesting, STRETCH_BYTES, Stretch};
use super::{Document, JsonError};

/// A position has 32 bits, and the largest stands for no value.
pub const MAX_BYTES: usize = u32::MAX as usize - 1;

/// One bit for each byte of a stretch.
type Bits = [u8; STRETCH_BYTES / 8];

/// Indexes records, reusing its memory.
pub struct Scanner {
    level: Level,
    max_depth: u32,
    stretches: Vec<Stretch>,
    /// These are set for each backslash, and each quote that opens or closes a string.
    stops: Vec<Bits>,
}

impl Scanner {
    pub fn new(max_depth: u32) -> Self {
        Self::at_level(Level::new(), max_depth)
    }

    pub(super) fn at_level(level: Level, max_depth: u32) -> Self {
        Self { level, max_depth, stretches: Vec::new(), stops: Vec::new() }
    }

    /// Returns a scanner for a document inside a string of the one that this has scanned. It allocates nothing until it
    /// is used.
    pub fn another(&self) -> Self {
        Self::at_level(self.level, self.max_depth)
    }

    pub fn scan<'a>(&'a mut self, text: &'a str) -> Result<Document<'a>, JsonError> {
        self.room(stretches_for(text)).scan(text)
    }

    /// Indexes several records, whose documents can then be read side by side.
    pub fn scan_all<'a>(&'a mut self, texts: &[&'a str]) -> Vec<Result<Document<'a>, JsonError>> {
        let mut room = self.room(texts.iter().copied().map(stretches_for).sum());
        texts.iter().map(|text| room.scan(text)).collect()
    }

    fn room(&mut self, count: usize) -> Room<'_> {
        if self.stretches.len() < count {
            self.stretches.resize(count, Stretch::default());
            self.stops.resize(count, Bits::default());
        }
        let Self { level, max_depth, stretches, stops } = self;
        Room { level: *level, max_depth: *max_depth, stretches, stops }
    }
}

/// One is spare, so that eight bytes of stops can be read from anywhere in the text.
fn stretches_for(text: &str) -> usize {
    text.len().div_ceil(STRETCH_BYTES) + 1
}

/// The part of a scanner's memory that no document has taken yet.
struct Room<'a> {
    level: Level,
    max_depth: u32,
    stretches: &'a mut [Stretch],
    stops: &'a mut [Bits],
}

impl<'a> Room<'a> {
    #[inline]
    fn scan(&mut self, text: &'a str) -> Result<Document<'a>, JsonError> {
        if text.len() > MAX_BYTES {
            return Err(JsonError::TooLong);
        }
        let count = stretches_for(text);
        let (stretches, stops) = (take(&mut self.stretches, count - 1), take(&mut self.stops, count));
        let end = dispatch!(self.level, simd => {
            mark(simd, text.as_bytes(), stretches, stops);
            nest(simd, stretches, stops)
        });
        stops[count - 1] = Bits::default();
        let nesting = Nesting::new(stretches, end.highest_floor);
        if nesting.exceeds(self.max_depth) {
            return Err(JsonError::TooDeep(self.max_depth));
        }
        if end.is_in_string || nesting.is_left_open(end.is_nested) {
            return Err(JsonError::Unfinished);
        }
        Ok(Document::new(text, nesting, stops.as_flattened()))
    }
}

fn take<'a, T>(rest: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    let taken;
    (taken, *rest) = std::mem::take(rest).split_at_mut(count);
    taken
}

/// Notes every quote, backslash and bracket. The backslashes wait for [`nest`] in each stretch's floors.
#[inline(always)]
fn mark<S: Simd>(simd: S, bytes: &[u8], stretches: &mut [Stretch], stops: &mut [Bits]) {
    let (chunks, rest) = bytes.as_chunks();
    for ((chunk, stretch), quotes) in chunks.iter().zip(&mut *stretches).zip(&mut *stops) {
        mark_stretch(simd, chunk, stretch, quotes);
    }
    if let Some(stretch) = stretches.get_mut(chunks.len()) {
        let mut padded = [b' '; STRETCH_BYTES];
        padded[..rest.len()].copy_from_slice(rest);
        mark_stretch(simd, &padded, stretch, &mut stops[chunks.len()]);
    }
}

#[inline(always)]
fn mark_stretch<S: Simd>(simd: S, chunk: &[u8; STRETCH_BYTES], stretch: &mut Stretch, quotes: &mut Bits) {
    #[inline(always)]
    fn note<S: Simd>(simd: S, bytes: S::u8s, wanted: u8, bits: &mut Bits, start: usize) {
        let mask = bytes.simd_eq(S::u8s::splat(simd, wanted)).to_bitmask();
        // `copy_from_slice` would be a call to `memcpy` in a build with no link-time optimisation.
        match S::u8s::LEN {
            16 => bits.as_chunks_mut().0[start / 16] = (mask as u16).to_le_bytes(),
            32 => bits.as_chunks_mut().0[start / 32] = (mask as u32).to_le_bytes(),
            _ => bits.as_chunks_mut().0[start / 64] = mask.to_le_bytes(),
        }
    }
    for number in 0..STRETCH_BYTES / S::u8s::LEN {
        let start = number * S::u8s::LEN;
        let bytes = S::u8s::from_slice(simd, &chunk[start..start + S::u8s::LEN]);
        note(simd, bytes, b'"', quotes, start);
        note(simd, bytes, b'\\', &mut stretch.floors, start);
        // Square and curly brackets differ in this one bit.
        let folded = bytes | S::u8s::splat(simd, 0x20);
        note(simd, folded, b'{', &mut stretch.opens, start);
        note(simd, folded, b'}', &mut stretch.closes, start);
    }
}

/// Returns the bytes that a backslash escapes. `before` has the last stretch's backslashes that escape something.
#[inline(always)]
fn escaped<S: Simd>(simd: S, backslashes: u64x4<S>, before: &mut u64x4<S>) -> u64x4<S> {
    let (mut escaping, carried) = (backslashes, *before);
    let mut escaped = escaping << 1 | carried.slide::<3>(escaping) >> 63;
    if !(escaped & backslashes).simd_eq(u64x4::splat(simd, 0)).all_true() {
        std::hint::cold_path();
        escaping = u64x4::from_slice(simd, &unescaped(backslashes.to_array(), top_bits(simd, carried) >> 3 == 1));
        escaped = escaping << 1 | carried.slide::<3>(escaping) >> 63;
    }
    *before = escaping;
    escaped
}

/// Keeps the first backslash of each run, and then every second one.
#[inline(always)]
fn unescaped(mut words: [u64; 4], mut is_escaped: bool) -> [u64; 4] {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    for word in &mut words {
        let runs = *word & !u64::from(is_escaped);
        // Adding its first bit to a run clears it, which leaves only the runs that start at an even place.
        let even_runs = runs & runs.wrapping_add(runs & !(runs << 1) & !EVEN);
        *word = runs & (even_runs ^ !EVEN);
        is_escaped = *word >> 63 == 1;
    }
    words
}

/// How a text ends.
struct End {
    is_in_string: bool,
    /// The depth is not 0, or a multiple of 256.
    is_nested: bool,
    highest_floor: u8,
}

/// Drops the quotes that are escaped and the brackets that are in strings, and works out the depths and the floors.
#[inline(always)]
fn nest<S: Simd>(simd: S, stretches: &mut [Stretch], stops: &mut [Bits]) -> End {
    let [mut depth, mut highest_floor] = [u8x32::splat(simd, 0); 2];
    let [mut was_in_string, mut last_backslashes] = [u64x4::splat(simd, 0); 2];
    for (stretch, stops) in stretches.iter_mut().zip(stops) {
        let backslashes: u64x4<S> = u8x32::from_slice(simd, &stretch.floors).bitcast();
        let quotes: u64x4<S> = u8x32::from_slice(simd, stops).bitcast();
        let quotes = quotes & !escaped(simd, backslashes, &mut last_backslashes);
        (quotes | backslashes).bitcast::<u8x32<S>>().store_slice(stops);
        let outside: u8x32<S> = (!in_strings(simd, quotes, &mut was_in_string)).bitcast();
        let opens = u8x32::from_slice(simd, &stretch.opens) & outside;
        let closes = u8x32::from_slice(simd, &stretch.closes) & outside;
        let rises = opens.count_ones() - closes.count_ones();
        let after = depth + running_sums(simd, rises);
        // Taking away the opening brackets borrows from the first closing one after each, which only undoes it.
        let falls = (closes & (closes - opens)).count_ones();
        let (depths, floors) = (after - rises, after - rises - falls);
        opens.store_slice(&mut stretch.opens);
        closes.store_slice(&mut stretch.closes);
        depths.store_slice(&mut stretch.depths);
        floors.store_slice(&mut stretch.floors);
        let ends: u64x4<S> = after.swizzle_dyn_within_blocks(u8x32::splat(simd, 15)).bitcast();
        (depth, highest_floor) = (u64x4::splat(simd, ends[3]).bitcast(), highest_floor.max(floors));
    }
    let is_nested = !depth.simd_eq(u8x32::splat(simd, 0)).all_true();
    End { is_in_string: top_bits(simd, was_in_string) != 0, is_nested, highest_floor: highest_floor.reduce_max() }
}

/// The top bit of each lane. Reading a lane itself would have the compiler copy it out for every stretch.
#[inline(always)]
fn top_bits<S: Simd>(simd: S, lanes: u64x4<S>) -> u64 {
    lanes.bitcast::<i64x4<S>>().simd_lt(i64x4::splat(simd, 0)).to_bitmask()
}

/// Each bit says whether an odd number of quotes come up to and including it. `carried` has that for the last bit, in
/// all of its own.
#[inline(always)]
fn in_strings<S: Simd>(simd: S, mut bits: u64x4<S>, carried: &mut u64x4<S>) -> u64x4<S> {
    bits ^= bits << 1;
    bits ^= bits << 2;
    bits ^= bits << 4;
    bits ^= bits << 8;
    bits ^= bits << 16;
    bits ^= bits << 32;
    let zero = u64x4::splat(simd, 0);
    let own = zero - (bits >> 63);
    let pairs = own ^ zero.slide::<3>(own);
    let all = pairs ^ zero.slide::<2>(pairs) ^ *carried;
    *carried = u64x4::splat(simd, all[3]);
    bits ^ all ^ own
}

/// Each byte is the sum of those up to and including it.
#[inline(always)]
fn running_sums<S: Simd>(simd: S, mut sums: u8x32<S>) -> u8x32<S> {
    let zero = u8x32::splat(simd, 0);
    sums += zero.slide_within_blocks::<15>(sums);
    sums += zero.slide_within_blocks::<14>(sums);
    sums += zero.slide_within_blocks::<12>(sums);
    sums += zero.slide_within_blocks::<8>(sums);
    sums + zero.slide::<16>(sums.swizzle_dyn_within_blocks(u8x32::splat(simd, 15)))
}
