//! Reads a process's access token, which gives the process's user and whether it is elevated.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::sync::OnceLock;

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Security::{GetTokenInformation, TOKEN_QUERY, TokenElevation, TokenUser};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::query::{Answer, checked};
use crate::model::Uid;
use crate::os::windows::kernel::Owner;

/// Room for a `TOKEN_USER` and the longest security identifier.
const ANSWER_SIZE: u32 = 128;

/// What mcpreap needs of a token.
struct Token {
    /// The user's security identifier: a header of 8 bytes, and then numbers of 4.
    user: Vec<u8>,
    is_elevated: bool,
}

/// Returns this user's security identifier in its usual spelling.
pub fn own_sid() -> Option<String> {
    let ([revision, _count, authority @ ..], numbers) = own()?.user.split_first_chunk::<8>()?;
    let authority = authority.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let numbers = numbers.as_chunks().0.iter().map(|&number| format!("-{}", u32::from_le_bytes(number)));
    Some(format!("S-{revision}-{authority}{}", String::from_iter(numbers)))
}

/// Returns the last number of this user's security identifier, which stands in for a UID. It is never 0, so nobody is
/// taken for root.
pub fn own_uid() -> Uid {
    own().and_then(|own| own.user.last_chunk().copied()).map_or(Uid::MAX, Uid::from_le_bytes)
}

/// Returns this process's token.
fn own() -> Option<&'static Token> {
    static OWN: OnceLock<Option<Token>> = OnceLock::new();
    // SAFETY: the call only returns a constant.
    OWN.get_or_init(|| read(unsafe { GetCurrentProcess() }).ok()).as_ref()
}

pub fn owner(process: &OwnedHandle) -> Owner {
    let (Some(own), Ok(token)) = (own(), read(process.as_raw_handle())) else { return Owner::Other };
    if token.user != own.user {
        return Owner::Other;
    }
    if token.is_elevated && !own.is_elevated { Owner::Elevated } else { Owner::Own }
}

fn read(process: HANDLE) -> io::Result<Token> {
    let mut handle = std::ptr::null_mut();
    // SAFETY: the call writes one handle, which nothing else closes.
    let token = unsafe {
        checked(OpenProcessToken(process, TOKEN_QUERY, &mut handle))?;
        OwnedHandle::from_raw_handle(handle)
    };
    let user = information(&token, TokenUser, ANSWER_SIZE)?;
    // `TOKEN_USER` begins with the identifier's address, which lies in the same buffer.
    let start = (user.u64(0)? as usize).wrapping_sub(user.0.as_ptr().addr());
    let [_revision, numbers] = user.array(start)?;
    Ok(Token {
        user: user.bytes(start, 8 + 4 * usize::from(numbers))?.to_vec(),
        is_elevated: information(&token, TokenElevation, 4)?.u32(0)? != 0,
    })
}

fn information(token: &OwnedHandle, class: i32, size: u32) -> io::Result<Answer> {
    let mut buffer = vec![0; size as usize];
    // SAFETY: the buffer has the size that the call is told.
    checked(unsafe {
        GetTokenInformation(token.as_raw_handle(), class, buffer.as_mut_ptr().cast(), size, &mut 0)
    })?;
    Ok(Answer(buffer))
}
