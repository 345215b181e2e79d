//! The mechanism behind the registry in `results.rs`: one entry yields a struct field and its description.

use crate::device::Device;

/// How a result is labelled, and which parts of a device have it.
#[derive(Clone, Copy, Debug)]
pub struct ResultInfo {
    /// The heading in tables, without the unit.
    pub label: &'static str,
    /// `°C`, an SI unit that takes a prefix, or empty for a ratio.
    pub unit: &'static str,
    /// Whether the part with this index has the result, and so whether constraints and exports offer it.
    pub is_defined: fn(&Device, usize) -> bool,
    pub visibility: Visibility,
    /// Tables sort by this, and then by the registry's order.
    pub table_position: u8,
    pub is_shown_as_percent: bool,
    /// Tables indent it below the total that it is a term of.
    pub is_indented: bool,
}

/// When tables show a result that is defined.
#[derive(Clone, Copy, Debug)]
pub enum Visibility {
    Always,
    IfNonzero,
    If(fn(&Device) -> bool),
}

impl ResultInfo {
    pub const fn new(label: &'static str, unit: &'static str) -> Self {
        Self {
            label,
            unit,
            is_defined: |_, _| true,
            visibility: Visibility::Always,
            table_position: u8::MAX,
            is_shown_as_percent: false,
            is_indented: false,
        }
    }

    pub const fn defined_if(self, is_defined: fn(&Device, usize) -> bool) -> Self {
        Self { is_defined, ..self }
    }

    pub const fn shown_if(self, is_shown: fn(&Device) -> bool) -> Self {
        Self { visibility: Visibility::If(is_shown), ..self }
    }

    pub const fn shown_if_nonzero(self) -> Self {
        Self { visibility: Visibility::IfNonzero, ..self }
    }

    pub const fn shown_as_percent(self) -> Self {
        Self { is_shown_as_percent: true, ..self }
    }

    pub const fn indented(self) -> Self {
        Self { is_indented: true, ..self }
    }

    pub const fn at_position(self, table_position: u8) -> Self {
        Self { table_position, ..self }
    }
}

/// One entry of the registry.
#[derive(Debug)]
pub struct ResultDefinition<Group> {
    /// The field's name, which is its key in JSON, constraints, exports and gRPC.
    pub key: &'static str,
    pub info: ResultInfo,
    pub get: fn(&Group) -> Option<f64>,
    pub set: fn(&mut Group, f64),
}

/// A struct whose fields are the results of one kind of part.
pub trait ResultGroup: Default + 'static {
    const DEFINITIONS: &'static [ResultDefinition<Self>];

    /// Sets every result to `get_value` of its index in [`Self::DEFINITIONS`].
    fn from_fn(get_value: impl Fn(usize) -> f64) -> Self {
        let mut group = Self::default();
        for (index, definition) in Self::DEFINITIONS.iter().enumerate() {
            (definition.set)(&mut group, get_value(index));
        }
        group
    }

    /// The key and value of each result that is present.
    fn iter_values(&self) -> impl Iterator<Item = (&'static str, f64)> {
        Self::DEFINITIONS.iter().filter_map(|definition| Some((definition.key, (definition.get)(self)?)))
    }

    fn is_finite(&self) -> bool {
        self.iter_values().all(|(_, value)| value.is_finite())
    }
}

pub(crate) fn is_absent(value: &(impl Copy + Into<Option<f64>>)) -> bool {
    (*value).into().is_none()
}

/// Defines structs of `f64` and `Option<f64>` fields, and implements [`ResultGroup`] for each.
macro_rules! define_result_groups {
    ($(
        $(#[$group_attribute:meta])*
        pub struct $group:ident { $($(#[$attribute:meta])* $key:ident: $type:ty = $info:expr,)* }
    )*) => {$(
        $(#[$group_attribute])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct $group {$(
            $(#[$attribute])*
            #[serde(skip_serializing_if = "crate::result_group::is_absent")]
            pub $key: $type,
        )*}

        impl $crate::result_group::ResultGroup for $group {
            const DEFINITIONS: &'static [$crate::result_group::ResultDefinition<Self>] = &[$(
                $crate::result_group::ResultDefinition {
                    key: stringify!($key),
                    info: $info,
                    get: |group| group.$key.into(),
                    set: |group, value| group.$key = value.into(),
                },
            )*];
        }
    )*};
}

pub(crate) use define_result_groups;
