//! Which SDK a compiled program was built on, from Go's build info or .NET's `.deps.json`.
//!
//! An MCP SDK is a weak witness, since clients are built on it too: it counts only beside another sign.

use std::fs::File;
use std::path::Path;

use bstr::ByteSlice;
use object::elf::FileHeader64;
use object::pe::{ImageDosHeader, ImageNtHeaders64};
use object::read::elf::{FileHeader, SectionHeader};
use object::read::pe::ImageNtHeaders;
use object::{Endianness, ReadCache, ReadRef};
use serde_json::Value;

use super::cache::FileFormat;
use super::manifest::sdk_among;
use super::own_files::OwnFiles;
use crate::model::Platform;

/// A Go binary has a few dozen sections. This limit and the next bound what a damaged file can make us read.
const MAX_SECTIONS: u32 = 256;
const LARGEST_BUILD_INFO: u64 = 1 << 20;

/// The SDK among the modules of a Go binary. Its build info has a line `dep<TAB>MODULE<TAB>VERSION…` for each.
pub fn go_sdk(real_path: &Path, files: &OwnFiles<'_>) -> Option<String> {
    let sdk = files.parse_binary(real_path, FileFormat::GoBinary, |binary| {
        let file = &ReadCache::new(&binary.file);
        let info =
            if Platform::NATIVE.is_windows() { build_info_in_pe(file) } else { build_info_in_elf(file) };
        let lines = info.unwrap_or_default().lines();
        let modules =
            lines.filter_map(|line| line.strip_prefix(b"dep\t")?.split_str("\t").next()?.to_str().ok());
        Ok(sdk_among(modules, files.rules))
    })?;
    sdk.as_ref().clone()
}

/// Returns the `.go.buildinfo` section. It reads only that and the headers, since the binary may be huge.
fn build_info_in_elf<'a>(file: &'a ReadCache<&File>) -> Option<&'a [u8]> {
    let header = FileHeader64::<Endianness>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    if header.shnum(endian, file).ok()? > MAX_SECTIONS {
        return None;
    }
    let (_, section) = header.sections(endian, file).ok()?.section_by_name(endian, b".go.buildinfo")?;
    if section.sh_size(endian) > LARGEST_BUILD_INFO {
        return None;
    }
    section.data(endian, file).ok()
}

/// As `build_info_in_elf`, for a Windows executable. There the build info is the start of the data section.
fn build_info_in_pe<'a>(file: &'a ReadCache<&File>) -> Option<&'a [u8]> {
    const MAGIC: &[u8] = b"\xff Go buildinf:";
    let mut offset = ImageDosHeader::parse(file).ok()?.nt_headers_offset().into();
    let (header, _) = ImageNtHeaders64::parse(file, &mut offset).ok()?;
    let sections = header.sections(file, offset).ok()?;
    let (start, size) = sections.iter().find(|section| section.raw_name() == b".data")?.pe_file_range();
    let data = file.read_bytes_at(start.into(), u64::from(size).min(LARGEST_BUILD_INFO)).ok()?;
    Some(&data[data.find(MAGIC)?..])
}

/// The SDK among the libraries of a .NET program. `real_path` is its `.dll`, or the executable beside that.
pub fn dotnet_sdk(real_path: &Path, files: &mut OwnFiles<'_>) -> Option<String> {
    let extension = real_path.extension().unwrap_or_default();
    let deps =
        if extension == "dll" || (Platform::NATIVE.is_windows() && extension.eq_ignore_ascii_case("exe")) {
            real_path.with_extension("deps.json")
        } else {
            real_path.with_added_extension("deps.json")
        };
    let deps = files.resolve_in(deps.parent()?, deps.file_name()?)?;
    let rules = files.rules;
    let sdk = files.parse_text(&deps, FileFormat::DotnetDeps, |text| {
        let json: Value = serde_json::from_str(text)?;
        // Each key is NAME/VERSION.
        let libraries = json["libraries"].as_object().into_iter().flat_map(|libraries| libraries.keys());
        Ok(sdk_among(libraries.filter_map(|library| library.split('/').next()), rules))
    })?;
    sdk.as_ref().clone()
}
