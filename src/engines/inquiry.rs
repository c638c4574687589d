//! Asks one engine about the containers that a scan needs, in as few runs of its CLI as possible.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use itertools::Itertools;
use serde::de::DeserializeOwned;

use super::answer::{Inspected, InspectedImage, RunSettings};
use super::call::Call;
use super::response::Response;
use crate::config::Rules;
use crate::model::{Container, ContainerId, Engine, marker};

/// The containers to ask an engine about.
#[derive(Default)]
pub struct WantedContainers {
    /// The IDs and names of containers.
    pub references: Vec<String>,
    /// Whether every container that `wrap` has labelled is wanted too.
    pub wrapped: bool,
    /// Whether their `run` commands are needed, which may take an `image inspect`. Only that command shows what a
    /// container with no container client runs.
    pub commands: bool,
}

/// An engine's answer about the wanted containers.
#[derive(Default)]
pub struct InspectResult {
    /// The containers that are running.
    pub containers: Vec<Container>,
    /// The containers that exist and are not running.
    pub ended: Vec<ContainerId>,
    /// The CLI's error message, which may tell why a container is in neither list.
    pub complaint: String,
}

/// Inspects the wanted containers. `read_timeout` is for all runs of the CLI together.
pub fn ask(
    engine: &Arc<Engine>,
    wanted: &WantedContainers,
    read_timeout: Duration,
    rules: &Rules,
) -> Result<InspectResult> {
    let inquiry = Inquiry { engine, read_timeout, deadline: Instant::now() + read_timeout };
    let mut references = wanted.references.clone();
    if wanted.wrapped {
        let filter = format!("--filter=label={}", marker::LABEL);
        let listed = parse_container_ids(&inquiry.call(&["ps", "--quiet", "--no-trunc", &filter], &[])?)?;
        references.extend(listed.iter().map(|id| id.as_str().to_owned()));
    }
    let (inspected, complaint) = inquiry.inspect::<Inspected>("container", references.iter())?;
    let (running, ended): (Vec<_>, Vec<_>) = inspected.into_iter().partition(Inspected::is_running);
    let needs_image = |found: &Inspected| wanted.commands && found.needs_image();
    let images =
        inquiry.images(running.iter().filter(|found| needs_image(found)).map(|found| &found.image))?;
    let no_defaults = RunSettings::default();
    let mut containers = Vec::new();
    for found in running.into_iter().unique_by(|found| found.id.clone()) {
        let mut image = images.get(&found.image);
        // A rebuild can drop the image of a running container. Its whole command then counts as given to `run`.
        if image.is_none() && needs_image(&found) {
            image = Some(&no_defaults);
        }
        containers.push(found.into_container(image, engine, rules));
    }
    Ok(InspectResult { containers, ended: ended.into_iter().map(|found| found.id).collect(), complaint })
}

/// Parses the output of `ps --quiet --no-trunc`.
pub fn parse_container_ids(response: &Response) -> Result<Vec<ContainerId>> {
    ensure!(response.has_succeeded, "{}", response.complaint);
    response
        .output
        .lines()
        .map(ContainerId::parse)
        .collect::<Option<_>>()
        .context("its answer is no list of IDs")
}

/// Several runs of one engine's CLI that share a deadline.
struct Inquiry<'a> {
    engine: &'a Engine,
    read_timeout: Duration,
    deadline: Instant,
}

impl Inquiry<'_> {
    fn call(&self, subcommand: &[&str], operands: &[&str]) -> Result<Response> {
        let response = Call::start(self.engine, subcommand, operands)?.response_by(self.deadline)?;
        response
            .with_context(|| format!("no answer within {}", humantime::format_duration(self.read_timeout)))
    }

    /// Runs `OBJECT inspect`, and returns the descriptions and the CLI's error message.
    ///
    /// The CLI fails if any of the objects has gone meanwhile, and still describes the others.
    fn inspect<'a, T: DeserializeOwned>(
        &self,
        object: &str,
        references: impl Iterator<Item = &'a String>,
    ) -> Result<(Vec<T>, String)> {
        let references = references.map(String::as_str).unique().collect_vec();
        if references.is_empty() {
            return Ok((Vec::new(), String::new()));
        }
        let response = self.call(&[object, "inspect"], &references)?;
        ensure!(response.has_succeeded || !response.output.trim_ascii().is_empty(), "{}", response.complaint);
        // The parser's own message may quote a container's secret.
        let found = serde_json::from_slice(&response.output)
            .ok()
            .context("its answer is not what `inspect` prints")?;
        Ok((found, response.complaint))
    }

    /// Returns what each image runs by default, by the image's ID.
    fn images<'a>(&self, ids: impl Iterator<Item = &'a String>) -> Result<HashMap<String, RunSettings>> {
        let (images, _) = self.inspect::<InspectedImage>("image", ids)?;
        Ok(images.into_iter().map(|image| (image.id, image.config.unwrap_or_default())).collect())
    }
}
