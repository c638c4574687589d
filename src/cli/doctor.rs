//! The `doctor` command: runs every check and prints the findings.

use anyhow::Result;

use super::args::Global;
use super::context::OpenBackend;
use super::reply::Reply;
use crate::doctor::{Diagnosis, Platform, Severity};
use crate::model::Exit;
use crate::os::Backend;
use crate::report::Style;
use crate::report::doctor;
use crate::report::json::{self, doctor::DoctorJson};

pub fn run(global: &Global, style: &Style, backends: OpenBackend<'_>) -> Result<Reply> {
    let backend = global.backend();
    // If the native back end fails to open, that is a finding. If another `--backend` fails to, that is bad usage.
    let system = if backend == Backend::NATIVE { backends(backend) } else { Ok(backends(backend)?) };
    let diagnosis = Diagnosis::make(&global.sources()?, system)?;
    let platform = Platform::new(backend);
    let output = if global.json {
        json::pretty(&DoctorJson::new(&diagnosis, &platform, style))?
    } else if global.quiet {
        doctor::problems(&diagnosis, style)
    } else {
        doctor::text(&diagnosis, &platform, style)
    };
    let exit = if diagnosis.count(Severity::Problem) == 0 { Exit::Done } else { Exit::Incomplete };
    Ok(Reply { exit, ..output.into() })
}
