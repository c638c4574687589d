//! Asks one engine about all of its containers that matter, in as few calls as can tell.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use itertools::Itertools;
use serde::de::DeserializeOwned;

use super::answer::{Inspected, InspectedImage, Start};
use super::call::{Call, Response};
use crate::config::Rules;
use crate::model::{Container, ContainerId, Engine, marker};

#[derive(Default)]
pub struct Wanted {
    /// IDs and names.
    pub references: Vec<String>,
    /// Those that `wrap` has labelled are wanted too.
    pub wrapped: bool,
    /// Some may have no client, and so have to be known by their own settings.
    pub commands: bool,
}

#[derive(Default)]
pub struct Testimony {
    /// Those that run.
    pub containers: Vec<Container>,
    /// Those that do not.
    pub ended: Vec<ContainerId>,
    /// Why some may be missing.
    pub complaint: String,
}

/// `patience` is for all calls together.
pub fn ask(engine: &Arc<Engine>, wanted: &Wanted, patience: Duration, rules: &Rules) -> Result<Testimony> {
    let inquiry = Inquiry { engine, patience, deadline: Instant::now() + patience };
    let mut references = wanted.references.clone();
    if wanted.wrapped {
        let filter = format!("--filter=label={}", marker::LABEL);
        let listed = ids_in(&inquiry.call(&["ps", "--quiet", "--no-trunc", &filter], &[])?)?;
        references.extend(listed.iter().map(|id| id.as_str().to_owned()));
    }
    let (inspected, complaint) = inquiry.inspect::<Inspected>("container", references.iter())?;
    let (running, ended): (Vec<_>, Vec<_>) = inspected.into_iter().partition(Inspected::is_running);
    let needs_image = |one: &Inspected| wanted.commands && one.needs_image();
    let images = inquiry.images(running.iter().filter(|one| needs_image(one)).map(|one| &one.image))?;
    let (mut containers, blank) = (Vec::new(), Start::default());
    for one in running.into_iter().unique_by(|one| one.id.clone()) {
        // A rebuild can drop the image of a running container. All that it runs then counts as given to it.
        let image = images.get(&one.image).or(needs_image(&one).then_some(&blank));
        containers.push(one.container(image, engine, rules));
    }
    Ok(Testimony { containers, ended: ended.into_iter().map(|one| one.id).collect(), complaint })
}

/// What `ps --quiet --no-trunc` has printed.
pub fn ids_in(response: &Response) -> Result<Vec<ContainerId>> {
    ensure!(response.has_succeeded, "{}", response.complaint);
    response
        .output
        .lines()
        .map(ContainerId::parse)
        .collect::<Option<_>>()
        .context("its answer is no list of IDs")
}

struct Inquiry<'a> {
    engine: &'a Engine,
    patience: Duration,
    deadline: Instant,
}

impl Inquiry<'_> {
    fn call(&self, subcommand: &[&str], operands: &[&str]) -> Result<Response> {
        let response = Call::start(self.engine, subcommand, operands)?.response_by(self.deadline)?;
        response.with_context(|| format!("no answer within {}", humantime::format_duration(self.patience)))
    }

    /// The CLI fails if any one of them has gone meanwhile, and still describes the others.
    fn inspect<'a, T: DeserializeOwned>(
        &self,
        what: &str,
        references: impl Iterator<Item = &'a String>,
    ) -> Result<(Vec<T>, String)> {
        let references = references.map(String::as_str).unique().collect_vec();
        if references.is_empty() {
            return Ok(Default::default());
        }
        let response = self.call(&[what, "inspect"], &references)?;
        ensure!(response.has_succeeded || !response.output.trim_ascii().is_empty(), "{}", response.complaint);
        // The parser's own message may quote a container's secret.
        let found = serde_json::from_slice(&response.output)
            .ok()
            .context("its answer is not what `inspect` prints")?;
        Ok((found, response.complaint))
    }

    fn images<'a>(&self, ids: impl Iterator<Item = &'a String>) -> Result<HashMap<String, Start>> {
        let (images, _) = self.inspect::<InspectedImage>("image", ids)?;
        Ok(images.into_iter().map(|image| (image.id, image.config.unwrap_or_default())).collect())
    }
}
