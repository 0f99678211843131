//! The figures. Each is laid out once as a `sketch`, which plotters draws as SVG or PNG.

mod balance;
mod functions;
mod machine;
mod matrix;
mod memory;
mod plot;
mod sketch;

use anyhow::{Result, bail};
use rankscope_analysis::Summary;

pub use self::balance::balance;
pub use self::functions::functions;
pub use self::machine::machine;
pub use self::matrix::{Measure, matrix_of};
pub(crate) use self::memory::memory;
use self::sketch::Sketch;

const WIDTH_PX: i32 = 570;

pub struct Figure {
    pub title: &'static str,
    pub caption: String,
    /// `None` if there is nothing to draw, as the caption then says.
    pub svg: Option<String>,
    sketch: Option<Sketch>,
}

impl Figure {
    fn new(title: &'static str, caption: impl Into<String>, sketch: Option<Sketch>) -> Result<Self> {
        Ok(Self { title, caption: caption.into(), svg: sketch.as_ref().map(Sketch::svg).transpose()?, sketch })
    }

    fn drawn(&self) -> Result<&Sketch> {
        let Some(sketch) = &self.sketch else { bail!("there is nothing to draw. {}", self.caption) };
        Ok(sketch)
    }

    pub fn svg_file(&self) -> Result<Vec<u8>> {
        Ok(self.drawn()?.svg()?.into_bytes())
    }

    pub fn png_file(&self) -> Result<Vec<u8>> {
        self.drawn()?.png()
    }
}

pub fn matrix(summary: &Summary) -> Result<Figure> {
    matrix_of(summary, Measure::Bytes)
}
