//! Where each version of CPython keeps what a stack needs. The numbers are offsets in bytes, on 64-bit machines.

pub const OBJECT_TYPE: usize = 8;
/// Of a string or a bytes object.
pub const LENGTH: usize = 16;
pub const BYTES_DATA: usize = 32;
pub const STRING_STATE: usize = 32;

#[derive(Clone, Copy)]
pub struct Layout {
    pub minor_version: u32,
    /// In a thread's state.
    pub top_frame: usize,
    /// If that leads to a structure on the C stack first: the frame's place in there.
    pub then_at: Option<usize>,
    /// In a frame.
    pub previous: usize,
    pub code: usize,
    pub position: Position,
    /// Frames that only mark an entry from C have an owner of 3 or more.
    pub owner: Option<usize>,
    /// In a code object.
    pub name: usize,
    pub file: usize,
    pub first_line: usize,
    pub line_table: usize,
    /// Where the characters of an ASCII string start, and those of any other.
    pub characters: [usize; 2],
}

/// How a frame tells its current instruction.
#[derive(Clone, Copy)]
pub enum Position {
    Index {
        at: usize,
        unit_bytes: u32,
    },
    /// The instructions begin at `start` in the code object.
    Pointer {
        at: usize,
        start: usize,
    },
}

impl Layout {
    pub fn of(minor_version: u32) -> Option<Self> {
        let until_3_10 = |at, unit_bytes| Self {
            minor_version,
            top_frame: 24,
            then_at: None,
            previous: 24,
            code: 32,
            position: Position::Index { at, unit_bytes },
            owner: None,
            name: 112,
            file: 104,
            first_line: 40,
            line_table: 120,
            characters: [48, 72],
        };
        let from_3_12 = |top_frame, then_at, owner, start| Self {
            minor_version,
            top_frame,
            then_at,
            previous: 8,
            code: 0,
            position: Position::Pointer { at: 56, start },
            owner,
            name: 128,
            file: 112,
            first_line: 68,
            line_table: 136,
            characters: [40, 56],
        };
        Some(match minor_version {
            9 => until_3_10(104, 1),
            10 => until_3_10(96, 2),
            11 => Self {
                previous: 48,
                code: 32,
                first_line: 72,
                characters: [48, 72],
                ..from_3_12(56, Some(8), None, 184)
            },
            12 => from_3_12(56, Some(0), Some(70), 192),
            13 => from_3_12(72, None, Some(70), 200),
            14 => from_3_12(72, None, Some(74), 208),
            _ => return None,
        })
    }
}
