//! The value types of a study file, each with its source span.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer};

use crate::error::{InputError, Span};
use crate::expression::Expression;
use crate::limits;

#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

pub type Number = Spanned<Expression>;
pub type Name = Spanned<Label>;

impl<T> Spanned<T> {
    pub fn build_error(&self, cause: impl Into<String>) -> InputError {
        InputError::new(cause).with_span(&self.span)
    }
}

impl<T> Deref for Spanned<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        toml::Spanned::deserialize(deserializer)
            .map(|spanned| Self { span: spanned.span(), value: spanned.into_inner() })
    }
}

impl<T: JsonSchema> JsonSchema for Spanned<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// One line of text.
#[derive(Clone, Debug, serde::Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct Label(String);

impl TryFrom<String> for Label {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().is_empty()
            || text.chars().count() > limits::MAX_NAME_CHARACTERS
            || text.contains(char::is_control)
        {
            return Err(format!("a name is one line of 1 to {} characters", limits::MAX_NAME_CHARACTERS));
        }
        Ok(Self(text))
    }
}

impl Name {
    pub fn as_str(&self) -> &str {
        &self.value.0
    }

    /// Returns this name's index in `known_names`. `kind` (such as "body") is the noun for the error message.
    pub fn find_index<'a>(
        &self,
        kind: &str,
        known_names: impl Iterator<Item = &'a Name> + Clone,
    ) -> Result<usize, InputError> {
        let build_unknown_error = || {
            InputError::unknown_name(kind, self.as_str(), known_names.clone().map(Name::as_str)).with_span(&self.span)
        };
        known_names.clone().position(|candidate| candidate == self).ok_or_else(build_unknown_error)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self.as_str()
    }
}

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Expression;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a number, or an expression in quotes")
            }

            fn visit_i64<E>(self, value: i64) -> Result<Expression, E> {
                Ok(Expression::from_number(value as f64))
            }

            fn visit_f64<E>(self, value: f64) -> Result<Expression, E> {
                Ok(Expression::from_number(value))
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Expression, E> {
                Expression::parse(text).map_err(|error| E::custom(error.format_with_hint()))
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}

impl JsonSchema for Expression {
    fn schema_name() -> Cow<'static, str> {
        "Number".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["number", "string"],
            "description": "A number, or an expression such as \"60 - wall\".",
        })
    }
}

/// Two numbers: a point as [r, z], or an interval.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "Vec<Number>")]
pub struct Pair(pub [Number; 2]);

impl TryFrom<Vec<Number>> for Pair {
    type Error = String;
    fn try_from(numbers: Vec<Number>) -> Result<Self, String> {
        numbers.try_into().map(Self).map_err(|numbers: Vec<_>| {
            format!(
                "expected two numbers, found {}; write a point as [r, z], and an interval as [from, to]",
                numbers.len()
            )
        })
    }
}

impl JsonSchema for Pair {
    fn schema_name() -> Cow<'static, str> {
        "Pair".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        <[Number; 2]>::json_schema(generator)
    }
}

/// A value with a short form and a table form. Unlike an untagged enum, it keeps the errors of the form that is used.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub enum Either<P, T> {
    Plain(Spanned<P>),
    Table(Spanned<T>),
}

impl<P, T> Either<P, T> {
    pub fn span(&self) -> &Span {
        match self {
            Self::Plain(plain) => &plain.span,
            Self::Table(table) => &table.span,
        }
    }
}

impl<'de, P: Deserialize<'de>, T: Deserialize<'de>> Deserialize<'de> for Either<P, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, span } = Spanned::deserialize(deserializer)?;
        Ok(match value {
            Form::Plain(value) => Self::Plain(Spanned { value, span }),
            Form::Table(value) => Self::Table(Spanned { value, span }),
        })
    }
}

enum Form<P, T> {
    Plain(P),
    Table(T),
}

impl<'de, P: Deserialize<'de>, T: Deserialize<'de>> Deserialize<'de> for Form<P, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor(PhantomData))
    }
}

struct FormVisitor<P, T>(PhantomData<(P, T)>);

impl<'de, P: Deserialize<'de>, T: Deserialize<'de>> de::Visitor<'de> for FormVisitor<P, T> {
    type Value = Form<P, T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("numbers or a table")
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
        P::deserialize(value.into_deserializer()).map(Form::Plain)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Self::Value, E> {
        P::deserialize(value.into_deserializer()).map(Form::Plain)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        P::deserialize(text.into_deserializer()).map(Form::Plain)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        P::deserialize(SeqAccessDeserializer::new(items)).map(Form::Plain)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(entries)).map(Form::Table)
    }
}

/// Returns the key that is present among the mutually exclusive `keys`, if any. Fails if several are present.
fn select_at_most_one<T, const N: usize>(
    span: &Span,
    owner: impl fmt::Display,
    keys: [(&'static str, Option<T>); N],
) -> Result<Option<(&'static str, T)>, InputError> {
    let mut present_keys = keys.into_iter().filter_map(|(key, value)| Some((key, value?)));
    match (present_keys.next(), present_keys.next()) {
        (Some((first_key, _)), Some((second_key, _))) => {
            Err(InputError::new(format!("{owner} has both `{first_key}` and `{second_key}`"))
                .with_span(span)
                .with_hint("keep one of them"))
        }
        (selected, _) => Ok(selected),
    }
}

pub fn select_exactly_one<T, const N: usize>(
    span: &Span,
    owner: impl fmt::Display,
    keys: [(&'static str, Option<T>); N],
) -> Result<(&'static str, T), InputError> {
    let names = keys.each_ref().map(|(key, _)| *key);
    select_at_most_one(span, &owner, keys)?.ok_or_else(|| {
        InputError::new(format!("{owner} has none of `{}`", names.join("`, `"))).with_span(span).with_hint("add one")
    })
}
