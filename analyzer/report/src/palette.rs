//! The colours that the page, the figures and the timeline share. The activities' hues are Okabe and Ito's,
//! which colour-blind readers can tell apart.

use plotters::style::RGBColor;

#[derive(Clone, Copy)]
pub struct Colour {
    /// Of its CSS variable and class.
    pub name: &'static str,
    light: u32,
    dark: u32,
}

const fn colour(name: &'static str, light: u32, dark: u32) -> Colour {
    Colour { name, light, dark }
}

pub const INK: Colour = colour("ink", 0x1C2430, 0xE4E8EE);
pub const FAINT: Colour = colour("faint", 0x5D6877, 0x9AA5B4);
pub const RULE: Colour = colour("rule", 0xE1E5EA, 0x2D343E);
pub const WAITING: Colour = colour("waiting", 0xE69F00, 0xE3A32B);
pub const STUCK: Colour = colour("stuck", 0xB23C00, 0xF07F5A);
pub const POINT_TO_POINT: Colour = colour("point-to-point", 0x0072B2, 0x56B4E9);
pub const COLLECTIVE: Colour = colour("collective", 0x009E73, 0x1FA67F);
pub const FILES: Colour = colour("files", 0xCC79A7, 0xE0A3C6);
pub const OTHER_MPI: Colour = colour("other-mpi", 0x4A5361, 0x7C8696);
pub const TRACER: Colour = colour("tracer", 0xF0E442, 0xCFC63A);
pub const COMPUTING: Colour = colour("computing", 0xD5DDE7, 0x364150);
// The other states outside MPI are tints, which recede as computing does and can carry a label in ink.
pub const SLEEP: Colour = colour("sleep", 0xBFB0EC, 0x5B4B9A);
pub const LOCK: Colour = colour("lock", 0xF0A79B, 0x93463B);
pub const CHILD: Colour = colour("child", 0xA5DBB4, 0x2F6640);
pub const KERNEL: Colour = colour("kernel", 0xC4AE80, 0x75602F);
pub const QUEUED: Colour = colour("queued", 0x8FD3E3, 0x1F6672);
pub const UNKNOWN: Colour = colour("unknown", 0xEBE6DC, 0x403C36);

/// Of one rank against the others.
const DIFFERENCES: [Colour; 4] = [
    colour("much-less", 0x8DBEE4, 0x27608F),
    colour("less", 0xBBD7EE, 0x2E4D6B),
    colour("more", 0xF7C9B0, 0x6E4636),
    colour("much-more", 0xF0926B, 0xA84A26),
];

/// From little to much.
pub const AMOUNTS: [Colour; 5] = [
    colour("amount-1", 0xCFE3F2, 0x22405A),
    colour("amount-2", 0x94C2E2, 0x2A6189),
    colour("amount-3", 0x539CCB, 0x3A88BA),
    colour("amount-4", 0x1A72AE, 0x68B2E0),
    colour("amount-5", 0x0A4674, 0xB4DDF7),
];

impl Colour {
    /// Figures are drawn in the light colours, so that they also stand alone.
    pub fn in_figure(self) -> RGBColor {
        let [_, red, green, blue] = self.light.to_be_bytes();
        RGBColor(red, green, blue)
    }
}

/// A variable and a class for each colour, and rules that repaint the figures in the reader's scheme.
pub fn css() -> String {
    let named = [INK, FAINT, RULE, WAITING, STUCK, POINT_TO_POINT, COLLECTIVE, FILES, OTHER_MPI, TRACER, COMPUTING];
    let rules = |Colour { name, light, dark }| {
        format!(
            ":root {{ --{name}: #{light:06X}; }}\n\
             @media (prefers-color-scheme: dark) {{ :root {{ --{name}: #{dark:06X}; }} }}\n\
             .{name} {{ --colour: var(--{name}); }}\n\
             [fill='#{light:06X}'] {{ fill: var(--{name}); }}\n\
             [stroke='#{light:06X}'] {{ stroke: var(--{name}); }}\n"
        )
    };
    let states = [SLEEP, LOCK, CHILD, KERNEL, QUEUED, UNKNOWN];
    named.into_iter().chain(states).chain(DIFFERENCES).chain(AMOUNTS).map(rules).collect()
}
