//! Several runs side by side: before and after a change, or at several rank counts.

mod diff;
mod digest;
mod forecast;
mod items;
mod scaling;
mod statistics;
mod stretch;

pub use self::diff::{Change, Diff};
pub use self::digest::{Aspect, Digest, Subject};
pub use self::forecast::Forecast;
pub use self::scaling::{Growth, Point, Scaling, ScalingError};
pub use self::statistics::Difference;
pub use self::stretch::{Stretch, StretchError};
