//! A page of a headline and tables, for results that have no timeline.

use anyhow::Result;
use askama::Template;
use rankscope_core::summary::Sheet;
use rankscope_core::yardstick::Yardstick;

use crate::assets::Assets;
use crate::figures::{self, Figure};

#[derive(Template)]
#[template(path = "sheet_page.html")]
struct SheetPage<'a> {
    assets: Assets,
    headline: &'a str,
    notes: &'a [String],
    figures: &'a [Figure],
    sheets: &'a [Sheet],
}

pub fn sheet_page(headline: &str, notes: &[String], sheets: &[Sheet]) -> Result<String> {
    Ok(SheetPage { assets: Assets::new()?, headline, notes, figures: &[], sheets }.render()?)
}

pub fn machine_page(yardstick: &Yardstick) -> Result<String> {
    let (headline, notes, sheets) = (&yardstick.headline(), &yardstick.conclusions(), &yardstick.sheets(false));
    Ok(SheetPage { assets: Assets::new()?, headline, notes, figures: &figures::machine(yardstick)?, sheets }
        .render()?)
}
