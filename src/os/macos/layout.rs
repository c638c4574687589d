//! The kernel's structs and constants, the same on both 64-bit architectures.
//!
//! Each record lists only the fields that are read: `Name = c_struct[size] { field: type = c_field @ offset }`.
//! A test writes them out as tests/macos/layout.c, which compiles only if the headers agree.

use super::record::{Record, constants, records};

records! {
    BsdInfo = proc_bsdinfo[136] in libc {
        flags: u32 = pbi_flags @ 0,
        status: u32 = pbi_status @ 4,
        pid: i32 = pbi_pid @ 12,
        parent: i32 = pbi_ppid @ 16,
        effective_uid: u32 = pbi_uid @ 20,
        real_uid: u32 = pbi_ruid @ 28,
        name: [u8; 16] = pbi_comm @ 48,
        group: i32 = pbi_pgid @ 100,
        terminal: i32 = e_tdev @ 108,
        start_seconds: u64 = pbi_start_tvsec @ 120,
        start_micros: u64 = pbi_start_tvusec @ 128,
    }
    KinfoProc = kinfo_proc[648] {
        start_seconds: u64 = kp_proc.p_un.__p_starttime.tv_sec @ 0,
        start_micros: u32 = kp_proc.p_un.__p_starttime.tv_usec @ 8,
        status: u8 = kp_proc.p_stat @ 36,
        pid: i32 = kp_proc.p_pid @ 40,
        parent_before_tracing: i32 = kp_proc.p_oppid @ 44,
        name: [u8; 17] = kp_proc.p_comm @ 243,
        real_uid: u32 = kp_eproc.e_pcred.p_ruid @ 392,
        effective_uid: u32 = kp_eproc.e_ucred.cr_uid @ 420,
        parent: i32 = kp_eproc.e_ppid @ 560,
        group: i32 = kp_eproc.e_pgid @ 564,
        terminal: i32 = kp_eproc.e_tdev @ 572,
    }
    // The same C struct as `KinfoProc`, read for its users and groups.
    Rights = kinfo_proc[648] {
        flags: u32 = kp_proc.p_flag @ 32,
        real_uid: u32 = kp_eproc.e_pcred.p_ruid @ 392,
        saved_uid: u32 = kp_eproc.e_pcred.p_svuid @ 396,
        real_gid: u32 = kp_eproc.e_pcred.p_rgid @ 400,
        saved_gid: u32 = kp_eproc.e_pcred.p_svgid @ 404,
        effective_uid: u32 = kp_eproc.e_ucred.cr_uid @ 420,
        group_count: u16 = kp_eproc.e_ucred.cr_ngroups @ 424,
        groups: [u8; 64] = kp_eproc.e_ucred.cr_groups @ 428,
    }
    // The serials: see `Serials` in os/system.rs.
    UniqueInfo = proc_uniqidentifierinfo[56] {
        own: u64 = p_uniqueid @ 16,
        parent: u64 = p_puniqueid @ 24,
        version: u32 = p_idversion @ 32,
        // 0 before macOS 15.4.
        first_parents_version: u32 = p_orig_ppidversion @ 36,
    }
    // The working directory.
    FolderInfo = proc_vnodepathinfo[2352] in libc {
        path: [u8; 1024] = pvi_cdir.vip_path @ 152,
    }
    UsageInfo = rusage_info_v0[96] in libc {
        user_ticks: u64 = ri_user_time @ 16,
        system_ticks: u64 = ri_system_time @ 24,
        footprint: u64 = ri_phys_footprint @ 72,
    }
    ThreadInfo = proc_threadinfo[112] in libc {
        name: [u8; 64] = pth_name @ 48,
    }
    BootTime = timeval[16] in libc {
        seconds: u64 = tv_sec @ 0,
    }
    DescriptorInfo = proc_fdinfo[8] in libc {
        number: i32 = proc_fd @ 0,
        kind: u32 = proc_fdtype @ 4,
    }
    FileInfo = vnode_fdinfowithpath[1200] {
        mode: u16 = pvip.vip_vi.vi_stat.vst_mode @ 28,
        path: [u8; 1024] = pvip.vip_path @ 176,
    }
    PipeInfo = pipe_fdinfo[184] {
        open_flags: u32 = pfi.fi_openflags @ 0,
        handle: u64 = pipeinfo.pipe_handle @ 160,
        peer: u64 = pipeinfo.pipe_peerhandle @ 168,
        status: u32 = pipeinfo.pipe_status @ 176,
    }
    SocketInfo = socket_fdinfo[792] {
        handle: u64 = psi.soi_so @ 160,
        style: i32 = psi.soi_type @ 176,
        family: i32 = psi.soi_family @ 184,
        options: u16 = psi.soi_options @ 188,
        state: u16 = psi.soi_state @ 192,
        queued: u16 = psi.soi_qlen @ 194,
        kind: i32 = psi.soi_kind @ 256,
    }
    // The same C struct as `SocketInfo`, for a `kind` of SOCKINFO_UN.
    UnixInfo = socket_fdinfo[792] {
        peer: u64 = psi.soi_proto.pri_un.unsi_conn_so @ 264,
        path: [u8; 104] = psi.soi_proto.pri_un.unsi_addr.ua_sun.sun_path @ 282,
        peers_path: [u8; 104] = psi.soi_proto.pri_un.unsi_caddr.ua_sun.sun_path @ 537,
    }
    // The same again, for SOCKINFO_TCP. SOCKINFO_IN has all but `state`.
    InternetInfo = socket_fdinfo[792] {
        remote_port: u32 = psi.soi_proto.pri_tcp.tcpsi_ini.insi_fport @ 264,
        local_port: u32 = psi.soi_proto.pri_tcp.tcpsi_ini.insi_lport @ 268,
        versions: u8 = psi.soi_proto.pri_tcp.tcpsi_ini.insi_vflag @ 288,
        remote_address: [u8; 16] = psi.soi_proto.pri_tcp.tcpsi_ini.insi_faddr @ 296,
        local_address: [u8; 16] = psi.soi_proto.pri_tcp.tcpsi_ini.insi_laddr @ 312,
        state: i32 = psi.soi_proto.pri_tcp.tcpsi_state @ 344,
    }
}

constants! {
    PROC_ALL_PIDS: u32 = 1;
    PROC_PIDLISTFDS: i32 = 1;
    PROC_PIDTBSDINFO: i32 = 3;
    PROC_PIDTHREADINFO: i32 = 5;
    PROC_PIDLISTTHREADS: i32 = 6;
    PROC_PIDVNODEPATHINFO: i32 = 9;
    PROC_PIDUNIQIDENTIFIERINFO: i32 = 17;
    PROC_PIDFDVNODEPATHINFO: i32 = 2;
    PROC_PIDFDSOCKETINFO: i32 = 3;
    PROC_PIDFDPIPEINFO: i32 = 6;
    PROC_PIDPATHINFO_MAXSIZE: usize = 4096;
    RUSAGE_INFO_V0: i32 = 0;

    CTL_KERN: i32 = 1;
    KERN_PROC: i32 = 14;
    KERN_PROC_PID: i32 = 1;
    KERN_BOOTTIME: i32 = 21;
    KERN_PROCARGS2: i32 = 49;
    CTL_HW: i32 = 6;
    HW_TB_FREQ: i32 = 23;

    PROC_FLAG_TRACED: u32 = 2;
    P_SUGID: u32 = 0x100;
    SSTOP: u32 = 4;
    SZOMB: u32 = 5;
    NODEV: i32 = -1;

    PROX_FDTYPE_VNODE: u32 = 1;
    PROX_FDTYPE_SOCKET: u32 = 2;
    PROX_FDTYPE_PIPE: u32 = 6;
    S_IFMT: u16 = 0o170_000;
    S_IFIFO: u16 = 0o010_000;
    S_IFCHR: u16 = 0o020_000;
    FREAD: u32 = 1;
    FWRITE: u32 = 2;
    PIPE_EOF: u32 = 0x80;

    AF_UNIX: i32 = 1;
    SOCK_STREAM: i32 = 1;
    SO_ACCEPTCONN: u16 = 2;
    SOCKINFO_IN: i32 = 1;
    SOCKINFO_TCP: i32 = 2;
    SOCKINFO_UN: i32 = 3;
    SOI_S_ISCONNECTED: u16 = 0x2;
    SOI_S_CANTSENDMORE: u16 = 0x10;
    SOI_S_CANTRCVMORE: u16 = 0x20;
    SOI_S_ISDISCONNECTED: u16 = 0x2000;
    INI_IPV4: u8 = 1;
    TSI_S_LISTEN: i32 = 1;
    TSI_S_SYN_RECEIVED: i32 = 3;
    TSI_S_ESTABLISHED: i32 = 4;
    TSI_S__CLOSE_WAIT: i32 = 5;
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    const PREAMBLE: &str = "\
// Written by packaging/generate from src/os/macos/layout.rs. It compiles only if the headers agree.

#include <libproc.h>
#include <stddef.h>
#include <sys/fcntl.h>
#include <sys/sysctl.h>

#define CHECK(condition) _Static_assert(condition, #condition)
#define FIELD(type, field, offset, size) \\
    (offsetof(struct type, field) == offset && sizeof(((struct type *)0)->field) == size)
";
    const PRIVATE: &str = "\
// The SDK lacks these. They are in xnu's bsd/sys/proc_info_private.h and bsd/sys/pipe.h.
#ifdef WITH_XNU_HEADERS
";

    #[test]
    fn the_committed_assertions_are_current() {
        let is_private =
            |line: &String| ["uniqid", "UNIQID", "PIPE_EOF"].iter().any(|name| line.contains(name));
        let conditions = record_conditions().into_iter().chain(constant_conditions()).unique();
        let (private, public): (Vec<_>, Vec<_>) =
            conditions.map(|condition| format!("CHECK({condition});\n")).partition(is_private);
        let generated = format!("{PREAMBLE}\n{}\n{PRIVATE}{}#endif\n", public.concat(), private.concat());
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/macos/layout.c");
        if std::env::var_os("MCPREAP_WRITE_LAYOUT").is_some() {
            std::fs::write(path, &generated).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == generated,
            "it has drifted: run packaging/generate"
        );
    }
}
