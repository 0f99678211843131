//! Boxes, lines and labels, kept as a list so that they can be drawn at any scale.

use anyhow::{Result, anyhow};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::WIDTH_PX;
use crate::palette::{self, Colour};

const FONT: &str = "sans-serif";
const SVG_FONT_SIZE: i32 = 15;
/// The font that we carry is wider than browsers' own.
const PNG_FONT_SIZE: i32 = 13;
/// Enough for print at the width of a page.
const PNG_SCALE: i32 = 4;

type Point = (i32, i32);

enum Mark {
    Box { corners: [Point; 2], is_filled: bool },
    Line(Vec<Point>),
    Text { text: String, at: Point, anchor: HPos, is_upright: bool },
}

pub struct Sketch {
    height_px: i32,
    marks: Vec<(Mark, Colour)>,
}

impl Sketch {
    pub fn new(height_px: i32) -> Self {
        Self { height_px, marks: Vec::new() }
    }

    pub fn fill(&mut self, corners: [Point; 2], colour: Colour) {
        self.marks.push((Mark::Box { corners, is_filled: true }, colour));
    }

    pub fn outline(&mut self, corners: [Point; 2]) {
        self.marks.push((Mark::Box { corners, is_filled: false }, palette::RULE));
    }

    pub fn line(&mut self, points: Vec<Point>, colour: Colour) {
        self.marks.push((Mark::Line(points), colour));
    }

    pub fn text(&mut self, text: &str, colour: Colour, anchor: HPos, at: Point) {
        self.marks.push((Mark::Text { text: text.into(), at, anchor, is_upright: true }, colour));
    }

    /// The name of a vertical axis.
    pub fn sideways(&mut self, text: &str, at: Point) {
        let mark = Mark::Text { text: text.into(), at, anchor: HPos::Center, is_upright: false };
        self.marks.push((mark, palette::FAINT));
    }

    /// A swatch with its meaning to the right.
    pub fn key(&mut self, (x, y): Point, colour: Colour, label: &str) {
        self.fill([(x, y - 6), (x + 11, y + 5)], colour);
        self.text(label, palette::FAINT, HPos::Left, (x + 17, y));
    }

    pub fn svg(&self) -> Result<String> {
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, self.size(1)).into_drawing_area(), 1, SVG_FONT_SIZE)?;
        Ok(svg)
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        register_font(FONT, FontStyle::Normal, dejavu::sans::regular()).map_err(|_| anyhow!("the font is damaged"))?;
        let (width, height) = self.size(PNG_SCALE);
        let mut pixels = vec![u8::MAX; (3 * width * height) as usize];
        let area = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
        self.draw(area, PNG_SCALE, PNG_FONT_SIZE)?;

        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        writer.finish()?;
        Ok(file)
    }

    fn size(&self, scale: i32) -> (u32, u32) {
        ((WIDTH_PX * scale) as u32, (self.height_px * scale) as u32)
    }

    fn draw<Backend>(&self, area: DrawingArea<Backend, Shift>, scale: i32, font_size: i32) -> Result<()>
    where
        Backend: DrawingBackend<ErrorType: 'static>,
    {
        let scaled = |(x, y): Point| (x * scale, y * scale);
        for (mark, colour) in &self.marks {
            let color = colour.in_figure();
            match *mark {
                Mark::Box { corners, is_filled } => {
                    let style = ShapeStyle { color: color.into(), filled: is_filled, stroke_width: scale as u32 };
                    area.draw(&Rectangle::new(corners.map(scaled), style))?;
                }
                Mark::Line(ref points) => {
                    let points: Vec<Point> = points.iter().copied().map(scaled).collect();
                    area.draw(&PathElement::new(points, color.stroke_width(2 * scale as u32)))?;
                }
                Mark::Text { ref text, at, anchor, is_upright } => {
                    let turn = if is_upright { FontTransform::None } else { FontTransform::Rotate270 };
                    let style = (FONT, font_size * scale).into_font().transform(turn).color(&color);
                    area.draw_text(text, &style.pos(Pos::new(anchor, VPos::Center)), scaled(at))?;
                }
            }
        }
        Ok(area.present()?)
    }
}
