//! The byte range of each value in a JSON, TOML or YAML text, so that `setup` can edit one value and keep all other
//! bytes.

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

/// One value of a document, with the range of bytes in which it is written.
pub struct SpanTree {
    pub span: Range<usize>,
    pub structure: Structure,
}

/// The kind of a value, and what is in it.
pub enum Structure {
    /// A string's value. A number or a boolean may have an empty one.
    Scalar(String),
    List(Vec<Rc<SpanTree>>),
    Map(Vec<Pair>),
    /// A YAML alias, and the value that it stands for.
    Alias(Rc<SpanTree>),
    /// A YAML scalar that has a tag or is a block. Its span leaves out a part of it, so it cannot be edited.
    Opaque,
}

/// One key of a map, and its value.
pub struct Pair {
    pub key: String,
    pub key_span: Range<usize>,
    pub value: Rc<SpanTree>,
}

impl SpanTree {
    /// Parses a text that `document::parse` has accepted, which bounds its depth. Returns `None` for a syntax that
    /// cannot be edited.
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

    fn new(span: Range<usize>, structure: Structure) -> Rc<Self> {
        Rc::new(Self { span, structure })
    }

    /// Returns the target if this node is a YAML alias, and otherwise the node itself.
    pub fn resolved(&self) -> &Self {
        if let Structure::Alias(target) = &self.structure { target } else { self }
    }

    pub fn items(&self) -> Option<&[Rc<Self>]> {
        if let Structure::List(items) = &self.resolved().structure { Some(items) } else { None }
    }

    pub fn scalar(&self) -> Option<&str> {
        if let Structure::Scalar(text) = &self.resolved().structure { Some(text) } else { None }
    }

    /// Returns the map in whose text this key is written, and the key's pair. It is another map if `<<` merged it in.
    pub fn pair(&self, key: &str) -> Option<(&Self, &Pair)> {
        if let Some(pair) = self.resolved().written_pair(key) {
            return Some((self.resolved(), pair));
        }
        let merged = &self.resolved().written_pair(MERGE_KEY)?.value;
        merged.items().unwrap_or(std::slice::from_ref(merged)).iter().find_map(|map| map.pair(key))
    }

    /// The last pair with this key that is written in this very map.
    fn written_pair(&self, key: &str) -> Option<&Pair> {
        let Structure::Map(pairs) = &self.structure else { return None };
        pairs.iter().rfind(|pair| pair.key == key)
    }

    /// The value at a key path, through any aliases and merges.
    pub fn at(&self, key_path: &[String]) -> Option<&Self> {
        key_path.iter().try_fold(self, |node, step| match node.items() {
            Some(items) => Some(&**items.get(step.parse::<usize>().ok()?)?),
            None => Some(&*node.pair(step)?.1.value),
        })
    }

    /// Whether the value is written at this key path, and does not come from an alias or a merge.
    pub fn is_written_at(&self, key_path: &[String]) -> bool {
        let Some((step, below)) = key_path.split_first() else {
            return !matches!(self.structure, Structure::Alias(_));
        };
        let inner = match &self.structure {
            Structure::List(items) => step.parse().ok().and_then(|index: usize| items.get(index)),
            _ => self.written_pair(step).map(|pair| &pair.value),
        };
        inner.is_some_and(|inner| inner.is_written_at(below))
    }
}

fn json(value: &JsonValue<'_>) -> Rc<SpanTree> {
    let pair = |property: &jsonc_parser::ast::ObjectProp<'_>| Pair {
        key: property.name.as_str().to_owned(),
        key_span: property.name.start()..property.name.end(),
        value: json(&property.value),
    };
    let structure = match value {
        JsonValue::Object(object) => Structure::Map(object.properties.iter().map(pair).collect()),
        JsonValue::Array(array) => Structure::List(array.elements.iter().map(json).collect()),
        JsonValue::StringLit(string) => Structure::Scalar(string.value.to_string()),
        _ => Structure::Scalar(String::new()),
    };
    SpanTree::new(value.start()..value.end(), structure)
}

fn toml_table(table: &DeTable<'_>) -> Structure {
    let pairs = table.iter().map(|(key, value)| Pair {
        key: key.get_ref().to_string(),
        key_span: key.span(),
        value: toml_value(value),
    });
    Structure::Map(pairs.collect())
}

fn toml_value(value: &Spanned<DeValue<'_>>) -> Rc<SpanTree> {
    let structure = match value.get_ref() {
        DeValue::Table(table) => toml_table(table),
        DeValue::Array(items) => Structure::List(items.iter().map(toml_value).collect()),
        other => Structure::Scalar(other.as_str().unwrap_or_default().to_owned()),
    };
    SpanTree::new(value.span(), structure)
}

/// A YAML list or map whose end has not come yet.
struct Unclosed {
    start: usize,
    anchor: usize,
    style: StructureStyle,
    children: Vec<Rc<SpanTree>>,
}

/// Builds the tree of the first YAML document from the parser's events.
fn yaml(text: &str) -> Option<Rc<SpanTree>> {
    let mut open = Vec::<Unclosed>::new();
    let mut anchors = HashMap::<usize, Rc<SpanTree>>::new();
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
                (0, SpanTree::new(span.byte_range()?, Structure::Alias(anchors.get(&anchor_id)?.clone())))
            }
            YamlEvent::Scalar { value, style, anchor_id, tag, .. } => {
                let is_opaque = tag.is_some()
                    || matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. });
                let structure =
                    if is_opaque { Structure::Opaque } else { Structure::Scalar(value.into_owned()) };
                (anchor_id, SpanTree::new(span.byte_range()?, structure))
            }
            _ => continue,
        };
        // A node without an anchor has the id 0, to which no alias refers.
        anchors.insert(anchor, node.clone());
        let Some(parent) = open.last_mut() else { return Some(node) };
        parent.children.push(node);
    }
    None
}

impl Unclosed {
    /// Returns the anchor's number and the finished node.
    fn close(
        self,
        reported_end: usize,
        structure: fn(Vec<Rc<SpanTree>>) -> Structure,
    ) -> (usize, Rc<SpanTree>) {
        let mut end = reported_end;
        // The parser reports a block as ending where the next token starts, so its last child gives the real end.
        if self.style == StructureStyle::Block
            && let Some(last) = self.children.last()
        {
            end = last.span.end;
        }
        (self.anchor, SpanTree::new(self.start..end, structure(self.children)))
    }
}

fn yaml_map(children: Vec<Rc<SpanTree>>) -> Structure {
    let pairs = children.into_iter().tuples().map(|(key, value): (Rc<SpanTree>, _)| Pair {
        key: key.scalar().unwrap_or_default().to_owned(),
        key_span: key.span.clone(),
        value,
    });
    Structure::Map(pairs.collect())
}
