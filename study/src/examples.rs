//! The studies that are bundled with the program.

use crate::Study;

#[derive(Clone, Copy, Debug)]
pub struct Example {
    pub name: &'static str,
    pub text: &'static str,
}

pub const SUSCEPTOR: Example = Example { name: "susceptor", text: include_str!("../studies/susceptor.toml") };
pub const CRUCIBLE: Example = Example { name: "crucible", text: include_str!("../studies/crucible.toml") };
pub const FURNACE: Example = Example { name: "furnace", text: include_str!("../studies/furnace.toml") };
pub const WAFER: Example = Example { name: "wafer", text: include_str!("../studies/wafer.toml") };

/// The first is the default.
pub const ALL: &[Example] = &[SUSCEPTOR, CRUCIBLE, FURNACE, WAFER];

impl Example {
    pub fn parse_study(&self) -> Study {
        Study::parse(&format!("{}.toml", self.name), self.text).expect("a bundled study is valid")
    }
}
