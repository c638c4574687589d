//! Where each value of a document stands in its text, in one shape for every syntax.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use jsonc_parser::ast::Value as JsonValue;
use jsonc_parser::common::Ranged;
use serde_saphyr::granit_parser::{Event as YamlEvent, Parser, ScalarStyle, StructureStyle};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::hosts::document::{self, Syntax};
use crate::hosts::json::without_lone_surrogates;

const MERGE_KEY: &str = "<<";

pub struct Outline {
    pub span: Range<usize>,
    pub shape: Structure,
}

pub enum Structure {
    Scalar(String),
    List(Vec<Rc<Outline>>),
    Map(Vec<Pair>),
    Alias(Rc<Outline>),
    /// A YAML scalar that has a tag or is a block. Its span leaves out a part of it.
    Opaque,
}

pub struct Pair {
    pub key: String,
    pub key_span: Range<usize>,
    pub value: Rc<Outline>,
}

impl Outline {
    /// For text that `document::parse` has accepted, which bounds its depth.
    pub fn parse(text: &str, syntax: Syntax) -> Option<Rc<Self>> {
        match syntax {
            Syntax::Json => {
                let text = without_lone_surrogates(text.into());
                let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default());
                Some(json(&parsed.ok()?.value?))
            }
            Syntax::Toml => Some(Self::new(0..0, toml_table(DeTable::parse(text).ok()?.get_ref()))),
            Syntax::Yaml => yaml(text),
            Syntax::FrontMatter => yaml(document::front_matter(text)),
            Syntax::Crushrc | Syntax::Unknown => None,
        }
    }

    fn new(span: Range<usize>, shape: Structure) -> Rc<Self> {
        Rc::new(Self { span, shape })
    }

    /// What an alias stands for, and any other node itself.
    pub fn resolved(&self) -> &Self {
        if let Structure::Alias(target) = &self.shape { target } else { self }
    }

    pub fn items(&self) -> Option<&[Rc<Self>]> {
        if let Structure::List(items) = &self.resolved().shape { Some(items) } else { None }
    }

    pub fn scalar(&self) -> Option<&str> {
        if let Structure::Scalar(text) = &self.resolved().shape { Some(text) } else { None }
    }

    /// The pair with this key, and the map in whose text it stands. That is another map if `<<` merged it in.
    pub fn pair(&self, key: &str) -> Option<(&Self, &Pair)> {
        if let Some(own) = self.resolved().own_pair(key) {
            return Some((self.resolved(), own));
        }
        let merged = &self.resolved().own_pair(MERGE_KEY)?.value;
        merged.items().unwrap_or(std::slice::from_ref(merged)).iter().find_map(|map| map.pair(key))
    }

    fn own_pair(&self, key: &str) -> Option<&Pair> {
        let Structure::Map(pairs) = &self.shape else { return None };
        pairs.iter().rfind(|pair| pair.key == key)
    }

    pub fn at(&self, address: &[String]) -> Option<&Self> {
        address.iter().try_fold(self, |node, step| match node.items() {
            Some(items) => Some(&**items.get(step.parse::<usize>().ok()?)?),
            None => Some(&*node.pair(step)?.1.value),
        })
    }

    /// Whether the value is written at this address, and does not come from an alias or a merge.
    pub fn is_written_at(&self, address: &[String]) -> bool {
        let Some((step, below)) = address.split_first() else {
            return !matches!(self.shape, Structure::Alias(_));
        };
        let inner = match &self.shape {
            Structure::List(items) => step.parse().ok().and_then(|index: usize| items.get(index)),
            _ => self.own_pair(step).map(|pair| &pair.value),
        };
        inner.is_some_and(|inner| inner.is_written_at(below))
    }
}

fn json(value: &JsonValue<'_>) -> Rc<Outline> {
    let pair = |property: &jsonc_parser::ast::ObjectProp<'_>| Pair {
        key: property.name.as_str().to_owned(),
        key_span: property.name.start()..property.name.end(),
        value: json(&property.value),
    };
    let shape = match value {
        JsonValue::Object(object) => Structure::Map(object.properties.iter().map(pair).collect()),
        JsonValue::Array(array) => Structure::List(array.elements.iter().map(json).collect()),
        JsonValue::StringLit(string) => Structure::Scalar(string.value.to_string()),
        _ => Structure::Scalar(String::new()),
    };
    Outline::new(value.start()..value.end(), shape)
}

fn toml_table(table: &DeTable<'_>) -> Structure {
    let pairs = table.iter().map(|(key, value)| Pair {
        key: key.get_ref().to_string(),
        key_span: key.span(),
        value: toml_value(value),
    });
    Structure::Map(pairs.collect())
}

fn toml_value(value: &Spanned<DeValue<'_>>) -> Rc<Outline> {
    let shape = match value.get_ref() {
        DeValue::Table(table) => toml_table(table),
        DeValue::Array(items) => Structure::List(items.iter().map(toml_value).collect()),
        other => Structure::Scalar(other.as_str().unwrap_or_default().to_owned()),
    };
    Outline::new(value.span(), shape)
}

/// A YAML list or map whose end has not come yet.
struct Unclosed {
    start: usize,
    anchor: usize,
    style: StructureStyle,
    children: Vec<Rc<Outline>>,
}

fn yaml(text: &str) -> Option<Rc<Outline>> {
    let (mut open, mut anchors) = (Vec::<Unclosed>::new(), HashMap::<usize, Rc<Outline>>::new());
    for event in Parser::new_from_str(text) {
        let (event, span) = event.ok()?;
        let (anchor, node) = match event {
            YamlEvent::SequenceStart { style, anchor_id, .. }
            | YamlEvent::MappingStart { style, anchor_id, .. } => {
                open.push(Unclosed {
                    start: span.start.byte_offset()?,
                    anchor: anchor_id,
                    style,
                    children: Vec::new(),
                });
                continue;
            }
            YamlEvent::SequenceEnd { .. } => open.pop()?.close(span.end.byte_offset()?, Structure::List),
            YamlEvent::MappingEnd { .. } => open.pop()?.close(span.end.byte_offset()?, yaml_map),
            YamlEvent::Alias { anchor_id, .. } => {
                (0, Outline::new(span.byte_range()?, Structure::Alias(anchors.get(&anchor_id)?.clone())))
            }
            YamlEvent::Scalar { value, style, anchor_id, tag, .. } => {
                let is_opaque = tag.is_some()
                    || matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. });
                let shape = if is_opaque { Structure::Opaque } else { Structure::Scalar(value.into_owned()) };
                (anchor_id, Outline::new(span.byte_range()?, shape))
            }
            _ => continue,
        };
        // What has no anchor has the number 0, which no alias names.
        anchors.insert(anchor, node.clone());
        let Some(parent) = open.last_mut() else { return Some(node) };
        parent.children.push(node);
    }
    None
}

impl Unclosed {
    /// The end of a block is reported at the token after it.
    fn close(self, reported_end: usize, shape: fn(Vec<Rc<Outline>>) -> Structure) -> (usize, Rc<Outline>) {
        let last = self.children.last().filter(|_| self.style == StructureStyle::Block);
        let end = last.map_or(reported_end, |last| last.span.end);
        (self.anchor, Outline::new(self.start..end, shape(self.children)))
    }
}

fn yaml_map(children: Vec<Rc<Outline>>) -> Structure {
    let pairs = children.into_iter().tuples().map(|(key, value): (Rc<Outline>, _)| Pair {
        key: key.scalar().unwrap_or_default().to_owned(),
        key_span: key.span.clone(),
        value,
    });
    Structure::Map(pairs.collect())
}
