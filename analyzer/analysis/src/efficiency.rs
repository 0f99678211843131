//! The POP centre's efficiencies.

use rankscope_model::Ns;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Efficiency {
    pub parallel: f64,
    pub load_balance: f64,
    pub communication: f64,
    pub serialisation: f64,
    pub transfer: f64,
}

impl Efficiency {
    /// From each rank's time outside MPI, the time on an instant network, and the measured time.
    pub fn new(useful: &[Ns], ideal: Ns, measured: Ns) -> Option<Self> {
        let most = useful.iter().copied().max().filter(|&most| most > Ns::ZERO)?;
        let mean = useful.iter().map(|&time| time.as_f64()).sum::<f64>() / useful.len() as f64;
        let measured = measured.max(most);
        let (most, ideal, measured) = (most.as_f64(), ideal.clamp(most, measured).as_f64(), measured.as_f64());
        Some(Self {
            parallel: mean / measured,
            load_balance: mean / most,
            communication: most / measured,
            serialisation: most / ideal,
            transfer: ideal / measured,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worked_example() {
        let found =
            Efficiency::new(&[4_605_570, 2 * 4_234_199 - 4_605_570].map(Ns), Ns(8_514_002), Ns(13_792_879)).unwrap();
        let figures = [found.load_balance, found.serialisation, found.transfer, found.parallel];
        assert_eq!(figures.map(|figure| format!("{figure:.4}")), ["0.9194", "0.5409", "0.6173", "0.3070"]);
    }
}
