//! A pack gives back what was put in, or is refused.

use rankscope_format::index::Index;
use rankscope_format::record::{Record, Totals};
use rankscope_format::store::{PackWriter, Store, StoreError};
use rankscope_format::synthetic::Job;
use rankscope_format::{Function, RankFiles, Ticks, folder, frame};

fn job() -> Job {
    let mut job = Job::new(2);
    job.rank(0).call(Function::Send, 500..510).peer(1);
    job.rank(1).call(Function::Recv, 100..520).peer(0);
    job
}

fn packed(ranks: &[RankFiles]) -> Vec<u8> {
    let mut pack = PackWriter::new(Vec::new());
    ranks.iter().zip(0..).for_each(|(files, rank)| pack.add_rank(rank, files).unwrap());
    pack.add(folder::COMMAND, b"mpirun ./app").unwrap();
    pack.finish().unwrap()
}

fn unpacked(pack: Vec<u8>) -> Result<(Vec<RankFiles>, Vec<u8>), StoreError> {
    let store = Store::of_pack(pack)?;
    let ranks = store.ranks()?.into_iter().map(|rank| store.read_rank_files(rank)).collect::<Result<_, _>>()?;
    Ok((ranks, store.read_optional(folder::COMMAND)?))
}

#[test]
fn every_ending_comes_back() {
    let (closed, killed) = (job().finish(600).remove(0), job().kill().remove(0));
    let mut totals = Vec::new();
    frame::put_file_start(&mut totals);
    let by_site = (0..20_000).map(|site| (site, Default::default())).collect();
    frame::put_record(&mut totals, &Record::Totals(Totals { by_site, ..Totals::default() }));
    let ranks = [
        closed,
        RankFiles { is_behind: true, ..killed.clone() },
        RankFiles { totals, ..killed.clone() },
        RankFiles { totals: b"RANKSCOP\x01\0\0\0 and a frame of version 1".to_vec(), ..killed.clone() },
        killed,
    ];
    assert!(unpacked(packed(&ranks)).unwrap() == (ranks.to_vec(), b"mpirun ./app".to_vec()));
}

#[test]
fn a_block_is_read_in_place_through_the_index() {
    let store = Store::of_pack(packed(&job().finish(600))).unwrap();
    let file = store.open_rank_trace(1).unwrap();
    let index = Index::stored(&*file).unwrap().unwrap();
    assert_eq!(index.blocks[0].events(&*file).unwrap().start, [0, 100, 600].map(Ticks));
}

#[test]
fn a_pack_cut_anywhere_is_refused_on_opening() {
    let pack = packed(&job().finish(600));
    for length in 4..pack.len() {
        assert!(matches!(Store::of_pack(pack[..length].to_vec()), Err(StoreError::Damaged(_))), "{length} bytes");
    }
}

/// Zip repeats some fields and has others, such as dates, that mean nothing here.
#[test]
fn a_flipped_bit_anywhere_is_refused_or_changes_nothing() {
    let pack = packed(&job().finish(600));
    let whole = unpacked(pack.clone()).unwrap();
    for bit in 0..8 * pack.len() {
        let mut flipped = pack.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        match unpacked(flipped) {
            Ok(read) => assert!(read == whole, "bit {bit}"),
            Err(error) => assert!(!matches!(error, StoreError::Io(_)), "bit {bit}: {error}"),
        }
    }
}

#[test]
fn sizes_beyond_the_file_or_the_limit_are_refused_on_opening() {
    let pack = packed(&job().finish(600));
    let claiming = |bytes: u32| {
        let mut pack = pack.clone();
        // The two sizes in the last entry of zip's central directory.
        let at = pack.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap() + 20;
        pack[at..at + 8].copy_from_slice([bytes.to_le_bytes(); 2].as_flattened());
        Store::of_pack(pack).err().unwrap().to_string()
    };
    assert!(claiming(1 << 20).contains("more bytes than it has"));
    assert!(claiming(1 << 31).contains("command has 2147483648 bytes, and the limit is 1073741824"));
}

#[test]
fn a_newer_pack_and_another_zip_are_told_apart() {
    let pack = packed(&job().finish(600));
    let with = |comment: &[u8; 16]| {
        let at = pack.windows(16).rposition(|window| window == b"Rankscope pack 1").unwrap();
        Store::of_pack([&pack[..at], comment, &pack[at + 16..]].concat())
    };
    assert!(matches!(with(b"Rankscope pack 2"), Err(StoreError::Newer(2))));
    assert!(matches!(with(b"Holiday pictures"), Err(StoreError::Foreign)));
}

/// Past 65,535 entries, zip ends in records of another kind.
#[test]
fn a_pack_of_many_ranks_opens() {
    let ranks = vec![RankFiles { trace: vec![7], ..RankFiles::default() }; 70_000];
    assert!(unpacked(packed(&ranks)).unwrap().0 == ranks);
}
