//! The native format: a header, a table of layers, their arrays, and a checksum.

use std::io::Read;

use bytes::{Buf, BufMut};
use xxhash_rust::xxh3::xxh3_64;

use super::{CHECKSUM_BYTES, Decoder, Format, Notes, Snapshot};
use crate::error::ensure;
use crate::filter::{Budget, Classic, Filter, Lines, Plan, Shape};
use crate::{Error, Result};

/// Never a power of two, as the first field of a classic file is.
pub const MAGIC: [u8; 8] = *b"\x89BLOOM\r\n";
const VERSION: u16 = 1;
const FIXED: u16 = 1;
const XXH3: u8 = 1;
const MD6: u8 = 2;
const ENTRY_BYTES: usize = 24;

pub fn header(filter: &Filter, notes: &Notes) -> Vec<u8> {
    let mut out = MAGIC.to_vec();
    out.put_u16_le(VERSION);
    out.put_u16_le(FIXED);
    out.put_u32_le(1);
    out.put_u64_le(filter.plan().seed);
    out.put_u64_le(0);
    notes.put(&mut out);
    put_entry(&filter.plan().shape, &mut out);
    out.put_u64_le(xxh3_64(&out));
    out
}

/// Reads on from after the magic. Returns the checksum too.
pub fn read(decoder: &mut Decoder<impl Read>, budget: &Budget) -> Result<(Snapshot, u64)> {
    let version = u16::from_le_bytes(decoder.bytes()?);
    ensure!(
        version == VERSION,
        Corrupt,
        "the snapshot has format version {version}; it is damaged, or needs a newer release"
    );
    let mut fields = &decoder.bytes::<22>()?[..];
    let (kind, layers, seed) = (fields.get_u16_le(), fields.get_u32_le(), fields.get_u64_le());
    ensure!((kind, layers) == (FIXED, 1), Corrupt, "no filter has kind {kind} and {layers} layers");
    let (notes, entry) = (decoder.bytes()?, decoder.bytes()?);
    decoder.verify("header")?;
    let (notes, shape) = (Notes::parse(notes)?, parse_entry(entry)?);
    decoder.expect_left(shape.bytes() + CHECKSUM_BYTES)?;

    let filter = Filter::new(Plan { shape, seed, asked: notes.asked }, budget)?;
    decoder.array(filter.layer())?;
    let checksum = decoder.verify("snapshot")?;
    Ok((Snapshot { filter, format: Format::Native, custody: notes.custody }, checksum))
}

fn put_entry(shape: &Shape, out: &mut Vec<u8>) {
    let (size, scheme, region_lines, key_lines) = match shape {
        Shape::Lines(lines) => (lines.regions(), XXH3, lines.region_lines(), lines.key_lines()),
        Shape::Classic(classic) => (classic.bits(), MD6, 0, 0),
    };
    out.put_u64_le(0);
    out.put_u64_le(size);
    out.put_slice(&[scheme, shape.hashes(), region_lines, key_lines, 0, 0, 0, 0]);
}

fn parse_entry(entry: [u8; ENTRY_BYTES]) -> Result<Shape> {
    let size = (&entry[8..]).get_u64_le();
    match entry[16..20] {
        [XXH3, hashes, region_lines, key_lines] => {
            Lines::new(size, region_lines, key_lines, hashes).map(Shape::Lines)
        }
        [MD6, hashes, 0, 0] => Classic::new(size, hashes).map(Shape::Classic),
        _ => Err(Error::Corrupt("the snapshot names an unknown scheme".into())),
    }
}
