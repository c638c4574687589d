//! What a compiled program was built from: Go's build info, and .NET's `.deps.json`.

use std::fs::File;
use std::path::Path;

use bstr::ByteSlice;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, ReadCache};

use super::own_files::OwnFiles;

const MAX_SECTIONS: u32 = 256;
const LARGEST_BUILD_INFO: u64 = 1 << 20;

/// Only the headers and the one section are read.
pub fn go_modules(binary: File) -> Option<Vec<String>> {
    let file = &ReadCache::new(binary);
    let header = FileHeader64::<Endianness>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    (header.shnum(endian, file).ok()? <= MAX_SECTIONS).then_some(())?;
    let (_, section) = header.sections(endian, file).ok()?.section_by_name(endian, b".go.buildinfo")?;
    (section.sh_size(endian) <= LARGEST_BUILD_INFO).then_some(())?;
    let modules = section
        .data(endian, file)
        .ok()?
        .lines()
        .filter_map(|line| line.strip_prefix(b"dep\t")?.split_str("\t").next());
    Some(modules.map(|module| module.to_str_lossy().into_owned()).collect())
}

/// `program` is a `.dll`, or the executable beside it.
pub fn dotnet_libraries(program: &Path, files: &mut OwnFiles<'_>) -> Option<Vec<String>> {
    let is_dll = program.extension().is_some_and(|extension| extension == "dll");
    let path =
        if is_dll { program.with_extension("deps.json") } else { program.with_added_extension("deps.json") };
    let json = files.json(&path)?;
    Some(
        json["libraries"]
            .as_object()?
            .keys()
            .filter_map(|library| library.split('/').next())
            .map(str::to_owned)
            .collect(),
    )
}
