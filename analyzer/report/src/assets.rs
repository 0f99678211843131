//! The page's one style sheet and one script, and the policy that lets nothing else load or run.

use std::collections::BTreeMap;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::palette;

macro_rules! modules {
    ($($name:literal),*) => { [$((concat!("./", $name, ".js"), include_str!(concat!("../viewer/", $name, ".js")))),*] };
}

const MODULES: &[(&str, &str)] = &modules![
    "address", "blocks", "chunk", "controls", "describe", "finder", "guide", "main", "overlay", "overview", "painter",
    "panel", "pen", "raster", "rows", "scene", "source", "spans", "toolbar", "units", "viewer", "viewport", "bins",
    "charts", "markup", "ordering", "saving", "tab", "table", "views", "flame", "icicle", "stacks", "states"
];

const STYLES: [&str; 3] = [
    include_str!("../templates/report.css"),
    include_str!("../templates/views.css"),
    include_str!("../templates/flame.css"),
];

pub struct Assets {
    pub style: String,
    pub script: String,
    pub policy: String,
}

impl Assets {
    pub fn new() -> Result<Self> {
        let style = as_parsed(&(palette::css() + &STYLES.concat()));
        let sources = serde_json::to_string(&BTreeMap::from_iter(MODULES.iter().copied()))?.replace('<', "\\u003c");
        let script = as_parsed(&format!("{}\nload({sources});\n", include_str!("../viewer/loader.js")));
        // Only a script can make a `blob:` address, and only the hashed one runs.
        let policy = format!(
            "default-src 'none'; script-src '{}' blob:; style-src '{}'; img-src blob:; base-uri 'none'; form-action 'none'",
            hash(&script),
            hash(&style)
        );
        Ok(Self { style, script, policy })
    }
}

/// Browsers hash text after turning CRLF, which a checkout may have, into LF.
fn as_parsed(text: &str) -> String {
    text.replace("\r\n", "\n")
}

fn hash(text: &str) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(text)))
}
