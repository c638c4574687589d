//! A stand-in for schtasks.exe on a German Windows. It refuses what that refuses to a user who is no administrator.

#![allow(unsafe_code, reason = "it starts the task without handles, and runs before main")]

use std::fs;
use std::path::Path;
use std::ptr::null;

use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CreateProcessW, PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOW,
};

use crate::support::is_wine;

/// The file beside the stand-in that holds the registered task, in UTF-8.
pub const TASK: &str = "task.xml";
/// While this file is beside the stand-in, every change is denied.
pub const DENIAL: &str = "denial";
const DENIED: &str = "Zugriff verweigert";

#[used]
#[unsafe(link_section = ".CRT$XCU")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        let program = std::env::current_exe().unwrap();
        if !program.ends_with("schtasks.exe") {
            return;
        }
        let result = play(program.parent().unwrap());
        std::process::exit(result.inspect_err(|why| eprintln!("FEHLER: {why}")).is_err().into());
    }
    before_main
};

pub fn install(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    fs::copy(std::env::current_exe().unwrap(), folder.join("schtasks.exe")).unwrap();
}

fn play(folder: &Path) -> Result<(), &'static str> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let [action, "/TN", name, options @ ..] = args.as_slice() else { return Err("Ungültige Syntax") };
    let file = folder.join(TASK);
    let task = fs::read_to_string(&file).map_err(|_| "Das System kann die angegebene Datei nicht finden");
    match (*action, options) {
        ("/Query", ["/XML"]) => println!("{}", task?.replace(|letter: char| !letter.is_ascii(), "?")),
        ("/Create" | "/Delete", _) if folder.join(DENIAL).exists() => return Err(DENIED),
        ("/Create", ["/XML", xml, "/F"]) => {
            fs::write(file, checked_task(&fs::read(xml).unwrap(), name)?).unwrap()
        }
        ("/Delete", ["/F"]) => task.map(|_| fs::remove_file(file).unwrap())?,
        ("/Run", []) => run(&task?),
        _ => return Err("Ungültige Syntax"),
    }
    Ok(())
}

fn checked_task(bytes: &[u8], name: &str) -> Result<String, &'static str> {
    let units = bytes.strip_prefix(b"\xff\xfe").ok_or("Die Codierung kann nicht gewechselt werden")?;
    let units: Vec<u16> = units.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit)).collect();
    let xml = String::from_utf16(&units).unwrap();
    let has_stray_ampersand = xml
        .split('&')
        .skip(1)
        .any(|rest| !["amp;", "lt;", "gt;", "#"].iter().any(|entity| rest.starts_with(entity)));
    if !xml.starts_with(r#"<?xml version="1.0" encoding="UTF-16"?>"#) || has_stray_ampersand {
        return Err("Die Aufgaben-XML ist fehlerhaft");
    }
    let user = element(element(&xml, "LogonTrigger"), "UserId");
    // Another user's task would have any name that does not tell whose it is.
    let is_own = user.starts_with("S-1-") && name.ends_with(user);
    if !is_own
        || element(&xml, "LogonType") != "InteractiveToken"
        || element(&xml, "RunLevel") != "LeastPrivilege"
    {
        return Err(DENIED);
    }
    Ok(xml)
}

/// The text of the first element with this name, which is empty if there is none.
fn element<'a>(xml: &'a str, name: &str) -> &'a str {
    let rest = xml.split_once(&format!("<{name}>")).unwrap_or_default().1;
    rest.split_once(&format!("</{name}>")).unwrap_or_default().0
}

/// Starts the task's command with no handles, as Task Scheduler does. Like that, it does not tell of a failure.
fn run(xml: &str) {
    let program = element(xml, "Command").replace("%SystemRoot%", &std::env::var("SystemRoot").unwrap());
    let arguments = element(xml, "Arguments").replace("&amp;", "&");
    // Wine's conhost starts no command, and Wine passes the standard handles on unless it is given others.
    let (line, flags, startup_flags) = if is_wine() {
        (arguments.strip_prefix("--headless ").unwrap().to_owned(), CREATE_NO_WINDOW, STARTF_USESTDHANDLES)
    } else {
        (format!("{program} {arguments}"), 0, 0)
    };
    let mut line: Vec<u16> = line.encode_utf16().chain([0]).collect();
    let startup =
        STARTUPINFOW { cb: size_of::<STARTUPINFOW>() as u32, dwFlags: startup_flags, ..Default::default() };
    let mut started = PROCESS_INFORMATION::default();
    // SAFETY: the line ends in NUL, and both structures are the ones that the call takes.
    unsafe {
        CreateProcessW(
            null(),
            line.as_mut_ptr(),
            null(),
            null(),
            0,
            flags,
            null(),
            null(),
            &startup,
            &mut started,
        )
    };
}
