//! A page of a headline and tables, for results that have no timeline.

use anyhow::Result;
use askama::Template;
use rankscope_analysis::machine_profile::MachineProfile;
use rankscope_present::TextTable;
use rankscope_present::machine_profile::{conclusions, headline, tables};

use crate::assets::Assets;
use crate::figures::{self, Figure};

#[derive(Template)]
#[template(path = "table_page.html")]
struct TablePage<'a> {
    assets: Assets,
    headline: &'a str,
    notes: &'a [String],
    figures: &'a [Figure],
    tables: &'a [TextTable],
}

pub fn table_page(headline: &str, notes: &[String], tables: &[TextTable]) -> Result<String> {
    Ok(TablePage { assets: Assets::new()?, headline, notes, figures: &[], tables }.render()?)
}

pub fn machine_page(machine: &MachineProfile) -> Result<String> {
    let (headline, notes, tables) = (&headline(machine), &conclusions(machine), &tables(machine, false));
    Ok(TablePage { assets: Assets::new()?, headline, notes, figures: &figures::machine(machine)?, tables }.render()?)
}
