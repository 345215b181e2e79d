//! Input size limits. Each is far above practical use, and docs/study.md lists them all.

pub const MAX_STUDY_BYTES: usize = 1 << 20;
/// The maximum size of a target or point file.
pub const MAX_SHEET_BYTES: usize = 64 << 20;
pub const MAX_SHEET_ROWS: usize = 1_100_000;
pub const MAX_NAME_CHARACTERS: usize = 200;
pub const MAX_EXPRESSION_CHARACTERS: usize = 1_000;
/// The maximum nesting depth of parentheses, unary signs and powers.
pub const MAX_EXPRESSION_DEPTH: usize = 64;
pub const MAX_VARIABLES: usize = 100;
pub const MAX_PARAMETERS: usize = 1_000;
pub const MAX_MATERIALS: usize = 500;
pub const MAX_BODIES: usize = 500;
/// The total over all bodies and their holes.
pub const MAX_EDGES: usize = 10_000;
/// Per body.
pub const MAX_HOLES: usize = 200;
pub const MAX_COILS: usize = 100;
/// The total of solid turns over all coils.
pub const MAX_TURNS: usize = 5_000;
pub const MAX_CONTACTS: usize = 1_000;
pub const MAX_SURFACES: usize = 1_000;
pub const MAX_PROBES: usize = 1_000;
pub const MAX_CONSTRAINTS: usize = 100;
pub const MAX_PROFILE_POINTS: usize = 10_000;
pub const MAX_SAMPLES: usize = 10_000_000;
/// The maximum of a database's sample count times the variable count.
pub const MAX_SAMPLED_VALUES: usize = 100_000_000;
pub const MAX_HIDDEN_LAYERS: usize = 8;
pub const MAX_LAYER_WIDTH: usize = 1_024;
/// The maximum magnitude of a coordinate or size.
pub const MAX_LENGTH_M: f64 = 1e4;
