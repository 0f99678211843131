//! The first finding names the right cause, where another is easily mistaken for it.

mod applications;
mod causes;
