// Written by packaging/generate from src/os/macos/layout.rs. It compiles only if the headers agree.

#include <libproc.h>
#include <stddef.h>
#include <sys/fcntl.h>
#include <sys/sysctl.h>

#define CHECK(condition) _Static_assert(condition, #condition)
#define FIELD(type, field, offset, size) \
    (offsetof(struct type, field) == offset && sizeof(((struct type *)0)->field) == size)

CHECK(sizeof(struct proc_bsdinfo) == 136);
CHECK(FIELD(proc_bsdinfo, pbi_flags, 0, 4));
CHECK(FIELD(proc_bsdinfo, pbi_status, 4, 4));
CHECK(FIELD(proc_bsdinfo, pbi_pid, 12, 4));
CHECK(FIELD(proc_bsdinfo, pbi_ppid, 16, 4));
CHECK(FIELD(proc_bsdinfo, pbi_uid, 20, 4));
CHECK(FIELD(proc_bsdinfo, pbi_ruid, 28, 4));
CHECK(FIELD(proc_bsdinfo, pbi_comm, 48, 16));
CHECK(FIELD(proc_bsdinfo, pbi_pgid, 100, 4));
CHECK(FIELD(proc_bsdinfo, e_tdev, 108, 4));
CHECK(FIELD(proc_bsdinfo, pbi_start_tvsec, 120, 8));
CHECK(FIELD(proc_bsdinfo, pbi_start_tvusec, 128, 8));
CHECK(sizeof(struct kinfo_proc) == 648);
CHECK(FIELD(kinfo_proc, kp_proc.p_un.__p_starttime.tv_sec, 0, 8));
CHECK(FIELD(kinfo_proc, kp_proc.p_un.__p_starttime.tv_usec, 8, 4));
CHECK(FIELD(kinfo_proc, kp_proc.p_stat, 36, 1));
CHECK(FIELD(kinfo_proc, kp_proc.p_pid, 40, 4));
CHECK(FIELD(kinfo_proc, kp_proc.p_oppid, 44, 4));
CHECK(FIELD(kinfo_proc, kp_proc.p_comm, 243, 17));
CHECK(FIELD(kinfo_proc, kp_eproc.e_pcred.p_ruid, 392, 4));
CHECK(FIELD(kinfo_proc, kp_eproc.e_ucred.cr_uid, 420, 4));
CHECK(FIELD(kinfo_proc, kp_eproc.e_ppid, 560, 4));
CHECK(FIELD(kinfo_proc, kp_eproc.e_pgid, 564, 4));
CHECK(FIELD(kinfo_proc, kp_eproc.e_tdev, 572, 4));
CHECK(FIELD(kinfo_proc, kp_proc.p_flag, 32, 4));
CHECK(FIELD(kinfo_proc, kp_eproc.e_pcred.p_svuid, 396, 4));
CHECK(FIELD(kinfo_proc, kp_eproc.e_pcred.p_rgid, 400, 4));
CHECK(FIELD(kinfo_proc, kp_eproc.e_pcred.p_svgid, 404, 4));
CHECK(FIELD(kinfo_proc, kp_eproc.e_ucred.cr_ngroups, 424, 2));
CHECK(FIELD(kinfo_proc, kp_eproc.e_ucred.cr_groups, 428, 64));
CHECK(sizeof(struct proc_vnodepathinfo) == 2352);
CHECK(FIELD(proc_vnodepathinfo, pvi_cdir.vip_path, 152, 1024));
CHECK(sizeof(struct rusage_info_v0) == 96);
CHECK(FIELD(rusage_info_v0, ri_user_time, 16, 8));
CHECK(FIELD(rusage_info_v0, ri_system_time, 24, 8));
CHECK(FIELD(rusage_info_v0, ri_phys_footprint, 72, 8));
CHECK(sizeof(struct proc_threadinfo) == 112);
CHECK(FIELD(proc_threadinfo, pth_name, 48, 64));
CHECK(sizeof(struct timeval) == 16);
CHECK(FIELD(timeval, tv_sec, 0, 8));
CHECK(sizeof(struct proc_fdinfo) == 8);
CHECK(FIELD(proc_fdinfo, proc_fd, 0, 4));
CHECK(FIELD(proc_fdinfo, proc_fdtype, 4, 4));
CHECK(sizeof(struct vnode_fdinfowithpath) == 1200);
CHECK(FIELD(vnode_fdinfowithpath, pvip.vip_vi.vi_stat.vst_mode, 28, 2));
CHECK(FIELD(vnode_fdinfowithpath, pvip.vip_path, 176, 1024));
CHECK(sizeof(struct pipe_fdinfo) == 184);
CHECK(FIELD(pipe_fdinfo, pfi.fi_openflags, 0, 4));
CHECK(FIELD(pipe_fdinfo, pipeinfo.pipe_handle, 160, 8));
CHECK(FIELD(pipe_fdinfo, pipeinfo.pipe_peerhandle, 168, 8));
CHECK(FIELD(pipe_fdinfo, pipeinfo.pipe_status, 176, 4));
CHECK(sizeof(struct socket_fdinfo) == 792);
CHECK(FIELD(socket_fdinfo, psi.soi_so, 160, 8));
CHECK(FIELD(socket_fdinfo, psi.soi_type, 176, 4));
CHECK(FIELD(socket_fdinfo, psi.soi_family, 184, 4));
CHECK(FIELD(socket_fdinfo, psi.soi_options, 188, 2));
CHECK(FIELD(socket_fdinfo, psi.soi_state, 192, 2));
CHECK(FIELD(socket_fdinfo, psi.soi_qlen, 194, 2));
CHECK(FIELD(socket_fdinfo, psi.soi_kind, 256, 4));
CHECK(FIELD(socket_fdinfo, psi.soi_proto.pri_un.unsi_conn_so, 264, 8));
CHECK(FIELD(socket_fdinfo, psi.soi_proto.pri_un.unsi_addr.ua_sun.sun_path, 282, 104));
CHECK(FIELD(socket_fdinfo, psi.soi_proto.pri_un.unsi_caddr.ua_sun.sun_path, 537, 104));
CHECK(FIELD(socket_fdinfo, psi.soi_proto.pri_tcp.tcpsi_ini.insi_fport, 264, 4));
CHECK(FIELD(socket_fdinfo, psi.soi_proto.pri_tcp.tcpsi_ini.insi_lport, 268, 4));
CHECK(FIELD(socket_fdinfo, psi.soi_proto.pri_tcp.tcpsi_ini.insi_vflag, 288, 1));
CHECK(FIELD(socket_fdinfo, psi.soi_proto.pri_tcp.tcpsi_ini.insi_faddr, 296, 16));
CHECK(FIELD(socket_fdinfo, psi.soi_proto.pri_tcp.tcpsi_ini.insi_laddr, 312, 16));
CHECK(FIELD(socket_fdinfo, psi.soi_proto.pri_tcp.tcpsi_state, 344, 4));
CHECK(PROC_ALL_PIDS == 1);
CHECK(PROC_PIDLISTFDS == 1);
CHECK(PROC_PIDTBSDINFO == 3);
CHECK(PROC_PIDTHREADINFO == 5);
CHECK(PROC_PIDLISTTHREADS == 6);
CHECK(PROC_PIDVNODEPATHINFO == 9);
CHECK(PROC_PIDFDVNODEPATHINFO == 2);
CHECK(PROC_PIDFDSOCKETINFO == 3);
CHECK(PROC_PIDFDPIPEINFO == 6);
CHECK(PROC_PIDPATHINFO_MAXSIZE == 4096);
CHECK(RUSAGE_INFO_V0 == 0);
CHECK(CTL_KERN == 1);
CHECK(KERN_PROC == 14);
CHECK(KERN_PROC_PID == 1);
CHECK(KERN_BOOTTIME == 21);
CHECK(KERN_PROCARGS2 == 49);
CHECK(CTL_HW == 6);
CHECK(HW_TB_FREQ == 23);
CHECK(PROC_FLAG_TRACED == 2);
CHECK(P_SUGID == 256);
CHECK(SSTOP == 4);
CHECK(SZOMB == 5);
CHECK(NODEV == -1);
CHECK(PROX_FDTYPE_VNODE == 1);
CHECK(PROX_FDTYPE_SOCKET == 2);
CHECK(PROX_FDTYPE_PIPE == 6);
CHECK(S_IFMT == 61440);
CHECK(S_IFIFO == 4096);
CHECK(S_IFCHR == 8192);
CHECK(FREAD == 1);
CHECK(FWRITE == 2);
CHECK(AF_UNIX == 1);
CHECK(SOCK_STREAM == 1);
CHECK(SO_ACCEPTCONN == 2);
CHECK(SOCKINFO_IN == 1);
CHECK(SOCKINFO_TCP == 2);
CHECK(SOCKINFO_UN == 3);
CHECK(SOI_S_ISCONNECTED == 2);
CHECK(SOI_S_CANTSENDMORE == 16);
CHECK(SOI_S_CANTRCVMORE == 32);
CHECK(SOI_S_ISDISCONNECTED == 8192);
CHECK(INI_IPV4 == 1);
CHECK(TSI_S_LISTEN == 1);
CHECK(TSI_S_SYN_RECEIVED == 3);
CHECK(TSI_S_ESTABLISHED == 4);
CHECK(TSI_S__CLOSE_WAIT == 5);

// The SDK lacks these. They are in xnu's bsd/sys/proc_info_private.h and bsd/sys/pipe.h.
#ifdef WITH_XNU_HEADERS
CHECK(sizeof(struct proc_uniqidentifierinfo) == 56);
CHECK(FIELD(proc_uniqidentifierinfo, p_uniqueid, 16, 8));
CHECK(FIELD(proc_uniqidentifierinfo, p_puniqueid, 24, 8));
CHECK(FIELD(proc_uniqidentifierinfo, p_idversion, 32, 4));
CHECK(FIELD(proc_uniqidentifierinfo, p_orig_ppidversion, 36, 4));
CHECK(PROC_PIDUNIQIDENTIFIERINFO == 17);
CHECK(PIPE_EOF == 128);
#endif
