//! How deep each byte of a record is, and so where a container ends.
//!
//! A cell is eight bytes of text, whose bits fill one byte of the index. A stretch is 32 cells.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i8x32, u8x32};

pub const STRETCH_BYTES: usize = 256;
/// With floors below this, every depth fits seven bits.
const MAX_FLOOR: u8 = 112;
const EACH: u64 = u64::MAX / 255;

/// Each byte of an entry says how many bits of its number are set, up to and including that one.
static RUNNING_COUNTS: [[u8; 8]; 256] = {
    let (mut counts, mut bits) = ([[0; 8]; 256], 1_usize);
    while bits < 256 {
        let without_lowest = u64::from_le_bytes(counts[bits & (bits - 1)]);
        counts[bits] = (without_lowest + (EACH << (8 * bits.trailing_zeros()))).to_le_bytes();
        bits += 1;
    }
    counts
};

/// Each field has one byte for each cell.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Stretch {
    /// The brackets that are outside strings.
    pub opens: [u8; 32],
    pub closes: [u8; 32],
    /// The depth before the cell. It wraps around.
    pub depths: [u8; 32],
    /// A depth that the cell does not fall below, and does not rise more than eight above.
    pub floors: [u8; 32],
}

impl Stretch {
    /// The depth after one byte of a cell.
    #[inline(always)]
    fn depth_after(&self, cell: usize, byte: usize) -> u8 {
        let count = |brackets: &[u8; 32]| RUNNING_COUNTS[usize::from(brackets[cell])][byte];
        self.depths[cell] + count(&self.opens) - count(&self.closes)
    }

    /// The first byte of a cell that leaves the text below this depth.
    #[inline(always)]
    fn byte_below(&self, cell: usize, depth: u8) -> Option<usize> {
        let counts = |brackets: &[u8; 32]| u64::from_le_bytes(RUNNING_COUNTS[usize::from(brackets[cell])]);
        let (start, depth) = (u64::from(self.depths[cell]), u64::from(depth));
        let margins = EACH.wrapping_mul(start.wrapping_sub(depth)).wrapping_add(counts(&self.opens));
        let negative = margins.wrapping_sub(counts(&self.closes)) & (EACH * 0x80);
        (negative != 0).then(|| negative.trailing_zeros() as usize / 8)
    }

    /// A bit for each cell that may fall below this depth. It uses the vector instructions that every processor has,
    /// since choosing others costs more than they save.
    #[inline(always)]
    fn cells_below(&self, depth: u8) -> u32 {
        dispatch!(Level::baseline(), simd => {
            let floors: i8x32<_> = u8x32::from_slice(simd, &self.floors).bitcast();
            floors.simd_lt(i8x32::splat(simd, depth.cast_signed())).to_bitmask() as u32
        })
    }
}

#[derive(Clone, Copy)]
pub struct Nesting<'a> {
    stretches: &'a [Stretch],
    /// This is `None` if a depth may be negative or may not fit. Brackets then have to be counted one by one.
    ceiling: Option<u8>,
}

impl<'a> Nesting<'a> {
    #[inline]
    pub fn new(stretches: &'a [Stretch], highest_floor: u8) -> Self {
        Self { stretches, ceiling: (highest_floor < MAX_FLOOR).then(|| highest_floor + 8) }
    }

    #[inline]
    pub fn exceeds(&self, max_depth: u32) -> bool {
        self.ceiling.is_none_or(|ceiling| u32::from(ceiling) > max_depth)
            && self.counted_from(0).any(|(_, depth)| depth > i64::from(max_depth))
    }

    /// `is_nested` tells of the last depth, which may have wrapped around.
    #[inline]
    pub fn is_left_open(&self, is_nested: bool) -> bool {
        match self.ceiling {
            Some(_) => is_nested,
            None => self.counted_from(0).last().is_some_and(|(_, depth)| depth > 0),
        }
    }

    /// Returns the position just after the container that opens at `start`. It leaves the rare cases to
    /// [`Self::counted_end_of`], and so needs few registers.
    #[inline(always)]
    pub fn end_of(&self, start: usize) -> Option<usize> {
        self.ceiling?;
        let (mut number, cell, byte) = (start / STRETCH_BYTES, start / 8 % 32, start % 8);
        let mut stretch = self.stretches.get(number)?;
        let closes = u32::from(stretch.closes[cell]) >> byte;
        if closes != 0 {
            return (closes & 2 != 0).then_some(start + 2);
        }
        let inside = stretch.depth_after(cell, byte);
        let mut cells = stretch.cells_below(inside) & (!1 << cell);
        loop {
            while cells == 0 {
                number += 1;
                stretch = self.stretches.get(number)?;
                cells = stretch.cells_below(inside);
            }
            let cell = cells.trailing_zeros() as usize % 32;
            if let Some(byte) = stretch.byte_below(cell, inside) {
                return Some(number * STRETCH_BYTES + cell * 8 + byte + 1);
            }
            cells &= cells - 1;
        }
    }

    pub fn counted_end_of(&self, start: usize) -> Option<usize> {
        self.counted_from(start).find(|(_, depth)| *depth == 0).map(|(position, _)| position + 1)
    }

    /// Yields the position of each bracket from `start` on, and how much deeper than at `start` it leaves the text.
    fn counted_from(&self, start: usize) -> impl Iterator<Item = (usize, i64)> {
        let brackets = |cell: usize| {
            let stretch = &self.stretches[cell / 32];
            let (opens, closes) = (stretch.opens[cell % 32], stretch.closes[cell % 32]);
            let rise = move |bit: usize| i64::from(opens >> bit & 1) - i64::from(closes >> bit & 1);
            (0..if opens | closes == 0 { 0 } else { 8 }).map(move |bit| (cell * 8 + bit, rise(bit)))
        };
        let all = (start / 8..self.stretches.len() * 32).flat_map(brackets);
        all.filter(move |(position, rise)| *position >= start && *rise != 0).scan(0, |depth, (position, rise)| {
            *depth += rise;
            Some((position, *depth))
        })
    }
}
