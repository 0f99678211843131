//! A pack, with the journals and ranks in it, is refused or read soundly.

#![no_main]

use rankscope_format::folder;
use rankscope_format::store::Store;
use rankscope_fuzz::{check, expand_zeros};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(store) = Store::of_pack(expand_zeros(input)) else { return };
    let _ = store.read_optional(folder::NAMES);
    for rank in store.ranks().expect("a pack's ranks are known once it is open") {
        store.read_rank_files(rank).iter().for_each(check::rank);
        store.open_rank_trace(rank).iter().for_each(|file| check::index(&**file));
    }
});
