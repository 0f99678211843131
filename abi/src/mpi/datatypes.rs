//! Taking a datatype apart.

use std::ffi::{CStr, c_int};

use super::Mpi;
use crate::abi::{Family, Handle};
use crate::loader;

/// The function that made a datatype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combiner {
    /// A duplicate, or a type with another extent.
    Same,
    Contiguous,
    Vector,
    Hvector,
    Indexed,
    Hindexed,
    IndexedBlock,
    HindexedBlock,
    Struct,
    Subarray {
        is_c_order: bool,
    },
    Other,
}

/// How a derived type was made.
pub struct Contents<'a> {
    pub combiner: Combiner,
    /// The constructor's arguments in their order, apart from its types.
    pub numbers: Vec<i64>,
    pub types: Vec<Handle>,
    mpi: &'a Mpi,
}

impl Drop for Contents<'_> {
    fn drop(&mut self) {
        let mpi = self.mpi;
        // Fortran's parameterised types have no parts, and may not be freed either.
        for mut part in self.types.iter().copied().filter(|&part| mpi.envelope(part).is_some_and(|it| it.types > 0)) {
            call!(mpi.Type_free(&raw mut part));
        }
    }
}

#[derive(Default)]
struct Envelope {
    integers: usize,
    addresses: usize,
    large_counts: usize,
    types: usize,
    combiner: c_int,
}

impl Mpi {
    fn envelope(&self, datatype: Handle) -> Option<Envelope> {
        let mut found = Envelope::default();
        let Envelope { integers, addresses, large_counts, types, combiner } = &mut found;
        let [integers, addresses, large_counts, types] =
            [integers, addresses, large_counts, types].map(std::ptr::from_mut);
        let combiner = std::ptr::from_mut(combiner);
        // The older call is an error, fatal by default, on a type that was made with large counts.
        match self.calls.Type_get_envelope_c {
            Some(_) => call!(self.Type_get_envelope_c(datatype, integers, addresses, large_counts, types, combiner))?,
            None => call!(self.Type_get_envelope(datatype, integers, addresses, types, combiner))?,
        }
        Some(found)
    }

    /// Predefined types are never freed, so their handles never come to mean another type.
    pub fn is_predefined(&self, datatype: Handle) -> bool {
        self.envelope(datatype).is_some_and(|envelope| envelope.combiner == self.abi.combiner_named)
    }

    /// Whether a handle that no call has accepted yet is that of a predefined type. It asks the MPI nothing.
    pub fn looks_predefined(&self, datatype: Handle) -> bool {
        datatype != self.abi.datatype_null
            && match self.family {
                Family::Mpich => datatype >> 16 == self.abi.byte >> 16,
                Family::Standard => datatype >> 8 == self.abi.byte >> 8,
                Family::OpenMpi => loader::symbol_at(datatype).is_some_and(|name| name.starts_with("ompi_mpi_")),
                Family::System => false,
            }
    }

    /// `None` for a type that has no parts.
    pub fn contents(&self, datatype: Handle) -> Option<Contents<'_>> {
        let Envelope { integers, addresses, large_counts, types, combiner } =
            self.envelope(datatype).filter(|envelope| envelope.types > 0)?;
        let (mut small, mut wide) = (vec![0 as c_int; integers], vec![0_i64; addresses + large_counts]);
        let mut handles = vec![0_usize; types];
        let (small_at, wide_at, handles_at) = (small.as_mut_ptr(), wide.as_mut_ptr(), handles.as_mut_ptr());
        match self.calls.Type_get_envelope_c {
            Some(_) => {
                let large_at = wide_at.wrapping_add(addresses);
                call!(self.Type_get_contents_c(
                    datatype,
                    integers,
                    addresses,
                    large_counts,
                    types,
                    small_at,
                    wide_at,
                    large_at,
                    handles_at
                ))?
            }
            None => call!(self.Type_get_contents(datatype, integers, addresses, types, small_at, wide_at, handles_at))?,
        }
        // SAFETY: the MPI has stored that many handles there.
        let types = (0..types).map(|index| unsafe { self.abi.handle_at(handles_at as usize, index) }).collect();
        let combiner = self.combiner(combiner, small.last().copied());
        let mut numbers = Vec::from_iter(small.into_iter().map(i64::from).chain(wide));
        // With large counts, a subarray's order comes second and not last.
        if large_counts > 0 && matches!(combiner, Combiner::Subarray { .. }) {
            numbers[1..].rotate_left(1);
        }
        Some(Contents { combiner, numbers, types, mpi: self })
    }

    fn combiner(&self, number: c_int, last_integer: Option<c_int>) -> Combiner {
        use Combiner::*;
        let subarray = |c_order| Subarray { is_c_order: last_integer == Some(c_order) };
        // Both lists begin with `MPI_COMBINER_NAMED`. The first has Fortran's forms of three constructors.
        #[rustfmt::skip]
        let native = |c_order| vec![
            Other, Same, Contiguous, Vector, Hvector, Hvector, Indexed, Hindexed, Hindexed, IndexedBlock, Struct, Struct,
            subarray(c_order), Other, Other, Other, Other, Same, HindexedBlock,
        ];
        #[rustfmt::skip]
        let standard = |c_order| vec![
            Other, Same, Contiguous, Vector, Hvector, Indexed, Hindexed, IndexedBlock, HindexedBlock, Struct,
            subarray(c_order), Other, Other, Other, Other, Same,
        ];
        let all = match self.family {
            Family::OpenMpi => native(0),
            Family::Mpich => native(56),
            Family::Standard => standard(12),
            Family::System => Vec::new(),
        };
        all.get((number - self.abi.combiner_named) as usize).copied().unwrap_or(Other)
    }

    pub fn type_name(&self, datatype: Handle) -> String {
        let (mut text, mut length) = ([0_u8; 512], 0);
        call!(self.Type_get_name(datatype, text.as_mut_ptr(), &raw mut length));
        CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into()
    }

    #[inline]
    pub fn type_size(&self, datatype: Handle) -> u64 {
        let (mut large, mut small) = (0i64, 0 as c_int);
        match call!(self.Type_size_x(datatype, &raw mut large)) {
            Some(()) => large.max(0) as u64,
            None => call!(self.Type_size(datatype, &raw mut small)).map_or(0, |()| small.max(0) as u64),
        }
    }

    /// The distance from one element to the next.
    pub fn extent(&self, datatype: Handle) -> Option<i64> {
        let (mut lower_bound, mut extent) = (0_i64, 0_i64);
        call!(self.Type_get_extent(datatype, &raw mut lower_bound, &raw mut extent)).map(|()| extent)
    }

    /// From the first byte of an element to its last.
    pub fn true_extent(&self, datatype: Handle) -> Option<u64> {
        let (mut lower_bound, mut extent) = (0_i64, 0_u64);
        call!(self.Type_get_true_extent(datatype, &raw mut lower_bound, &raw mut extent)).map(|()| extent)
    }

    /// Whether `count` elements of so many bytes each have gaps in or between them.
    pub fn has_gaps(&self, datatype: Handle, size: u64, count: u64) -> bool {
        self.true_extent(datatype).is_some_and(|extent| extent > size)
            || (count > 1 && self.extent(datatype).is_some_and(|extent| extent as u64 != size))
    }

    /// The handle of each predefined reduction operator, given by its name without `MPI_`, in MPICH's order.
    pub fn operators<const N: usize>(&self, names: [&str; N]) -> [Option<Handle>; N] {
        const STANDARD: [Handle; 14] =
            [0x23, 0x22, 0x21, 0x24, 0x30, 0x28, 0x31, 0x29, 0x32, 0x2a, 0x38, 0x39, 0x3c, 0x3d];
        std::array::from_fn(|index| match self.family {
            Family::OpenMpi => self.variable(&format!("ompi_mpi_op_{}", names[index].to_lowercase())),
            Family::Mpich => Some(0x5800_0001 + index),
            Family::Standard => STANDARD.get(index).copied(),
            Family::System => None,
        })
    }
}
