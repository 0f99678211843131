//! Where messages come from and go to. On shared memory this decides the result, since a transfer is a copy between caches.

use memmap2::MmapMut;
use rankscope_abi::Traffic;

const PAGE: usize = 4096;
/// Taken for the last-level cache where the system names a smaller one, or none.
const LEAST_CACHE_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Temperature {
    /// The same unchanged data goes out every time.
    Warm,
    /// What has just come in goes out again.
    Echoed,
    /// Each message uses memory that has left the caches.
    Cold,
}

impl Temperature {
    pub const ALL: [Self; 3] = [Self::Warm, Self::Echoed, Self::Cold];

    pub fn name(self) -> &'static str {
        match self {
            Self::Warm => "warm",
            Self::Echoed => "echoed",
            Self::Cold => "cold",
        }
    }
}

pub struct Buffers {
    temperature: Temperature,
    /// Plain pages, as `malloc` gives a program. Our allocator's huge ones make large copies a fifth faster.
    pools: [MmapMut; 2],
    offset: usize,
}

impl Buffers {
    pub fn new(temperature: Temperature, largest_bytes: usize, ranks_on_host: usize) -> Self {
        // SAFETY: `sysconf` only reads a setting.
        let cache = usize::try_from(unsafe { libc::sysconf(libc::_SC_LEVEL3_CACHE_SIZE) }).unwrap_or(0);
        let spare = if temperature == Temperature::Cold { cache.max(LEAST_CACHE_BYTES) / ranks_on_host } else { 0 };
        let pool = |()| {
            let mut pool = MmapMut::map_anon(largest_bytes + spare + PAGE).expect("there is memory for the buffers");
            // Not zeros, which would all lie on one page. As floats these are about 0.75.
            pool.fill(0x3f);
            pool
        };
        Self { temperature, pools: [(); 2].map(pool), offset: 0 }
    }

    /// What to send from and receive into, for one call.
    #[inline]
    pub fn next(&mut self, bytes: usize, traffic: Traffic) -> (&[u8], &mut [u8]) {
        let mut at = 0;
        let is_echoed = self.temperature == Temperature::Echoed && !matches!(traffic, Traffic::SendTo(_));
        if self.temperature == Temperature::Cold {
            at = if self.offset + bytes + PAGE > self.pools[0].len() { 0 } else { self.offset };
            self.offset = at + (bytes + 1).next_multiple_of(PAGE);
        } else if is_echoed && !matches!(traffic, Traffic::ReceiveFrom(_)) {
            // Only a call that also sends needs a second buffer.
            self.pools.swap(0, 1);
        }
        let [first, second] = self.pools.each_mut().map(|pool| &mut pool[at..at + bytes]);
        if is_echoed { (second, first) } else { (first, second) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The addresses of a send, a receive and another send.
    fn addresses(temperature: Temperature) -> [usize; 3] {
        let mut buffers = Buffers::new(temperature, 100, 64);
        [Traffic::SendTo(1), Traffic::ReceiveFrom(1), Traffic::SendTo(1)].map(|traffic| {
            let (from, to) = buffers.next(100, traffic);
            if traffic == Traffic::ReceiveFrom(1) { to.as_ptr().addr() } else { from.as_ptr().addr() }
        })
    }

    #[test]
    fn each_temperature_sends_the_data_that_it_names() {
        let [warm, echoed, cold] = Temperature::ALL.map(addresses);
        assert!(warm[2] == warm[0] && warm[2] != warm[1]);
        assert_eq!(echoed, [echoed[0]; 3]);
        assert_eq!(cold[2], cold[0] + 2 * PAGE);
    }
}
