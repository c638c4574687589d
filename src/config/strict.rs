//! Reads TOML into a struct, with errors that give the line and never quote a value, which may be secret.
//!
//! mcpreap's own config is read this way. Such an error is a `Refusal`: a line and a reason.

use std::fmt::Display;

use itertools::Itertools;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::files::{Refusal, hint_for_line, line_at};

/// Parses the text into a `T`.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Refusal> {
    let table = DeTable::parse(text).map_err(|error| {
        let line = error.span().map(|span| line_at(text, span.start));
        let hint = line.and_then(|line| hint_for_line(text, line));
        Refusal { line, why: [error.message()].into_iter().chain(hint).join("; ") }
    })?;
    T::deserialize(Node { text, value: Spanned::new(0..0, DeValue::Table(table.into_inner())) })
}

/// Reads a string, or a number as its text.
pub fn scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(text) => Ok(text),
        serde_json::Value::Number(number) => Ok(number.to_string()),
        _ => Err(de::Error::custom("expected a string or a number")),
    }
}

impl de::Error for Refusal {
    fn custom<T: Display>(why: T) -> Self {
        Self::new(why.to_string())
    }

    fn invalid_type(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::new(format!("expected {expected}"))
    }

    fn invalid_value(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::invalid_type(found, expected)
    }
}

/// One TOML value as a serde deserializer, whose errors are `Refusal`s with that value's line.
struct Node<'a> {
    /// The whole file.
    text: &'a str,
    value: Spanned<DeValue<'a>>,
}

impl<'de> Deserializer<'de> for Node<'de> {
    type Error = Refusal;

    fn deserialize_any<V: de::Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        let text = self.text;
        let offset = self.value.span().start;
        let node = |value: Spanned<DeValue<'de>>| Node { text, value };
        let result = match self.value.into_inner() {
            DeValue::String(string) => visitor.visit_str(&string),
            DeValue::Boolean(boolean) => visitor.visit_bool(boolean),
            DeValue::Integer(integer) => match i64::from_str_radix(integer.as_str(), integer.radix()) {
                Ok(integer) => visitor.visit_i64(integer),
                Err(_) => Err(Refusal::new("the number is too large")),
            },
            DeValue::Float(float) => visitor.visit_f64(float.as_str().parse().unwrap_or(f64::NAN)),
            DeValue::Datetime(_) => Err(Refusal::new("no key takes a date")),
            DeValue::Array(items) => visitor.visit_seq(SeqDeserializer::new(items.into_iter().map(node))),
            DeValue::Table(table) => {
                visitor.visit_map(MapDeserializer::new(table.into_iter().map(|(key, value)| {
                    (node(Spanned::new(key.span(), DeValue::String(key.into_inner()))), node(value))
                })))
            }
        };
        result.map_err(|refusal| Refusal { line: refusal.line.or(Some(line_at(text, offset))), ..refusal })
    }

    fn deserialize_option<V: de::Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_some(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Refusal> for Node<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
