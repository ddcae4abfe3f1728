//! Snapshots that are checked or moved without becoming a filter.

use std::fs::File;
use std::path::PathBuf;

use magnus::{Error, Object, RModule, RString, Ruby, function};

use super::gvl;
use crate::error::At;
use crate::storage::snapshot::{self, Format};
use crate::storage::{Place, file};

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("check_snapshot", function!(check_snapshot, 1))?;
    native.define_singleton_method("check_file", function!(check_file, 1))?;
    native.define_singleton_method("classic_file?", function!(is_classic, 1))?;
    native.define_singleton_method("journalled?", function!(is_journalled, 1))?;
    native.define_singleton_method("adopt_file", function!(adopt_file, 2))
}

fn check_snapshot(ruby: &Ruby, string: RString) -> Result<(), Error> {
    gvl::read_string(ruby, string, |bytes| snapshot::verify_checksum(bytes, bytes.len() as u64))
}

fn check_file(ruby: &Ruby, path: PathBuf) -> Result<(), Error> {
    gvl::release(ruby, || file::verify_checksum(&path).map(drop))
}

fn is_classic(path: PathBuf) -> Result<bool, Error> {
    Ok(File::open(&path).and_then(Format::of).at(&path)? == Format::Classic)
}

fn is_journalled(path: PathBuf) -> Result<bool, Error> {
    let place = Place::new(&path)?;
    Ok(!place.journals()?.is_empty() || place.is_dropped()?)
}

fn adopt_file(ruby: &Ruby, temporary: PathBuf, path: PathBuf) -> Result<(), Error> {
    gvl::release(ruby, || file::adopt(&temporary, &path))
}
