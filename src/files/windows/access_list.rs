//! Reads a file's owner, and creates a file with another file's access list (DACL), so that a replaced config stays as
//! private as it was.

use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::MetadataExt;
use std::os::windows::io::FromRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{
    ERROR_INSUFFICIENT_BUFFER, ERROR_INVALID_FUNCTION, ERROR_INVALID_OWNER, ERROR_NOT_SUPPORTED,
    GENERIC_WRITE, INVALID_HANDLE_VALUE,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetFileSecurityW, OWNER_SECURITY_INFORMATION, SECURITY_ATTRIBUTES,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateFileW, FILE_ATTRIBUTE_ENCRYPTED, FILE_ATTRIBUTE_HIDDEN,
    FILE_ATTRIBUTE_NOT_CONTENT_INDEXED,
};

use crate::model::Uid;

/// The attributes that a user may have given a file, and that its replacement keeps.
const KEPT_ATTRIBUTES: u32 =
    FILE_ATTRIBUTE_ENCRYPTED | FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED;

/// Creates `path` with the access list and attributes of `model`, and with its owner if the caller may assign that.
/// Both files are in one folder.
pub fn create_like(path: &Path, model: &Path) -> io::Result<File> {
    let attributes = model.metadata()?.file_attributes() & KEPT_ATTRIBUTES;
    // These calls take a path of over 260 characters only in the form that `canonicalize` gives.
    let model = model.canonicalize()?;
    let path = wide(&model.with_file_name(path.file_name().unwrap_or_default()));
    let model = wide(&model);
    let create_with = |parts| create(&path, security_descriptor(&model, parts)?, attributes);
    match create_with(OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION) {
        Err(error) if code(&error) == Some(ERROR_INVALID_OWNER) => create_with(DACL_SECURITY_INFORMATION),
        created => created,
    }
}

/// Returns the last number of the SID of the person who owns the file. `None` if the system or the administrators own
/// it, and if that cannot be read.
pub fn owning_person(path: &Path) -> Option<Uid> {
    let descriptor = security_descriptor(&wide(path), OWNER_SECURITY_INFORMATION).ok()??;
    let bytes: Vec<u8> = descriptor.iter().flat_map(|word| word.to_le_bytes()).collect();
    person_in(&bytes)
}

/// Decodes the owner in a self-relative security descriptor, which has the offset of that SID at byte 4.
fn person_in(descriptor: &[u8]) -> Option<Uid> {
    let number_at = |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let sid = descriptor.get(number_at(descriptor, 4)? as usize..)?;
    // The accounts of a machine or a domain start with S-1-5-21, and those of Entra ID with S-1-12-1.
    let ([1, count, 0, 0, 0, 0, 0, 5, 21, 0, 0, 0, ..] | [1, count, 0, 0, 0, 0, 0, 12, 1, 0, 0, 0, ..]) =
        *sid
    else {
        return None;
    };
    // A SID is 8 bytes of header and then `count` numbers of 4 bytes. This is the last of them.
    number_at(sid, 4 + 4 * usize::from(count))
}

/// Reads these parts of a file's security descriptor, into a buffer that is aligned for one. `None` on a file system
/// that has none.
fn security_descriptor(path: &[u16], parts: u32) -> io::Result<Option<Vec<u64>>> {
    let mut buffer: Vec<u64> = Vec::new();
    loop {
        let size = size_of_val(buffer.as_slice()) as u32;
        let mut needed = 0;
        // SAFETY: the path ends in NUL, and the buffer has `size` bytes.
        #[allow(unsafe_code)]
        if unsafe { GetFileSecurityW(path.as_ptr(), parts, buffer.as_mut_ptr().cast(), size, &mut needed) }
            != 0
        {
            return Ok(Some(buffer).filter(|buffer| !buffer.is_empty()));
        }
        let error = io::Error::last_os_error();
        match code(&error) {
            Some(ERROR_INSUFFICIENT_BUFFER) if needed > size => buffer.resize(needed.div_ceil(8) as usize, 0),
            Some(ERROR_NOT_SUPPORTED | ERROR_INVALID_FUNCTION) => return Ok(None),
            _ => return Err(error),
        }
    }
}

fn create(path: &[u16], mut descriptor: Option<Vec<u64>>, attributes: u32) -> io::Result<File> {
    let security = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.as_mut().map_or(null_mut(), |buffer| buffer.as_mut_ptr().cast()),
        bInheritHandle: 0,
    };
    // SAFETY: the path ends in NUL, and the descriptor is one that Windows wrote. Nothing else owns the new handle.
    #[allow(unsafe_code)]
    unsafe {
        let handle =
            CreateFileW(path.as_ptr(), GENERIC_WRITE, 0, &security, CREATE_NEW, attributes, null_mut());
        if handle == INVALID_HANDLE_VALUE {
            return Err(io::Error::last_os_error());
        }
        Ok(File::from_raw_handle(handle))
    }
}

fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}

fn code(error: &io::Error) -> Option<u32> {
    error.raw_os_error().map(i32::cast_unsigned)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A security descriptor whose list inherits nothing, and lets everyone read and delete the file, but not write it.
    fn read_only_for_everyone() -> Vec<u64> {
        let header = [1, 0, 0x04, 0x90, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 20, 0, 0, 0];
        let list = [2, 0, 28, 0, 1, 0, 0, 0];
        let entry = [0, 0, 20, 0, 0x89, 0, 0x13, 0];
        let everyone = [1, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0];
        let bytes = [&header[..], &list, &entry, &everyone].concat();
        bytes.as_chunks().0.iter().map(|&chunk| u64::from_le_bytes(chunk)).collect()
    }

    #[test]
    fn only_an_account_is_a_person() {
        let owned_by = |numbers: &[u32]| {
            let start = [1, 0, 0, 0x80, 8, 0, 0, 0, 1, numbers.len() as u8, 0, 0, 0, 0, 0, 5];
            person_in(
                &start
                    .into_iter()
                    .chain(numbers.iter().flat_map(|number| number.to_le_bytes()))
                    .collect::<Vec<_>>(),
            )
        };
        assert_eq!(owned_by(&[21, 7, 8, 9, 1001]), Some(1001));
        assert_eq!(owned_by(&[32, 544]), None);
    }

    #[test]
    fn the_new_file_has_the_models_access_list_and_not_its_folders() {
        let folder = tempfile::tempdir().unwrap();
        let [model, new, usual] = ["model", "new", "usual"].map(|name| folder.path().join(name));
        create(&wide(&model), Some(read_only_for_everyone()), 0).unwrap();
        create_like(&new, &model).unwrap();
        File::create(&usual).unwrap();
        let list = |path: &Path| security_descriptor(&wide(path), DACL_SECURITY_INFORMATION).unwrap();
        assert_eq!(list(&new), list(&model));
        assert_ne!(list(&new), list(&usual));
    }
}
