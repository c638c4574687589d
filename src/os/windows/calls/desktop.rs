//! Lists the processes that have a window on this process's desktop. A hidden one counts, as an application in the
//! tray has no other.

use std::collections::HashSet;
use std::io;

use windows_sys::Win32::Foundation::{HWND, LPARAM, SetLastError};
use windows_sys::Win32::UI::WindowsAndMessaging::{
    EnumWindows, GW_OWNER, GetClassNameW, GetWindow, GetWindowThreadProcessId, IsWindowVisible,
};
use windows_sys::core::BOOL;

use super::query::checked;
use crate::model::Pid;

/// The classes of a console's window. Windows names the console's first process as its owner.
const CONSOLE_CLASSES: [&str; 3] = ["ConsoleWindowClass", "PseudoConsoleWindow", "WineConsoleClass"];

pub fn window_owners() -> io::Result<HashSet<Pid>> {
    let mut owners = HashSet::new();
    // SAFETY: `note_owner` is given the set, which outlives the call.
    let result = unsafe {
        SetLastError(0);
        checked(EnumWindows(Some(note_owner), (&raw mut owners).expose_provenance().cast_signed()))
    };
    match result {
        // On a desktop without windows, as a service's, the call fails and sets no error.
        Err(error) if error.raw_os_error() != Some(0) => Err(error),
        _ => Ok(owners),
    }
}

/// Adds the owner of a window to the `HashSet<Pid>` at `owners`.
unsafe extern "system" fn note_owner(window: HWND, owners: LPARAM) -> BOOL {
    let mut pid = 0;
    // SAFETY: the call takes any window, even one that has closed. `owners` is the set of `window_owners`.
    unsafe {
        if is_applications(window) && GetWindowThreadProcessId(window, &mut pid) != 0 {
            let owners = std::ptr::with_exposed_provenance_mut::<HashSet<Pid>>(owners.cast_unsigned());
            (*owners).insert(pid.cast_signed());
        }
    }
    1
}

/// Whether the window is visible, or is a hidden one that its program has made for itself. Windows gives every program
/// with a console a hidden window, and adds hidden windows that another window owns, such as one for input methods.
/// Neither kind counts.
fn is_applications(window: HWND) -> bool {
    let mut class = [0; 32];
    // SAFETY: the calls take any window, and the buffer has room for as many characters as the last is told.
    let (is_visible, owner, length) = unsafe {
        (
            IsWindowVisible(window),
            GetWindow(window, GW_OWNER),
            GetClassNameW(window, class.as_mut_ptr(), class.len() as i32),
        )
    };
    let class = String::from_utf16_lossy(class.get(..length as usize).unwrap_or_default());
    is_visible != 0 || (owner.is_null() && !CONSOLE_CLASSES.contains(&class.as_str()))
}
