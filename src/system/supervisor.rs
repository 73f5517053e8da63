//! A forked copy of this process that stands between us and a program, and ends the program's
//! whole tree when its lifeline closes. The kernel closes that line when we die, however we die.
//!
//! All of this runs between `fork` and `exec` in a process that had threads, so it never
//! allocates or locks.

use std::io;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::ptr::{null, null_mut};

use libc::{c_int, pid_t};

/// Where a supervisor keeps its lifeline.
pub const LIFELINE: RawFd = 0;

pub fn checked<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Returns the mask that was in force.
pub fn block_signals() -> libc::sigset_t {
    // SAFETY: both sets are valid for writing.
    unsafe {
        let (mut all, mut before) = (zeroed(), zeroed());
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &all, &mut before);
        before
    }
}

/// Closes every descriptor from `first` on.
///
/// # Safety
/// Only for a forked child that never returns to the code that owns them.
pub unsafe fn close_from(first: RawFd) {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, first, c_int::MAX, 0) == 0 {
            return;
        }
        for descriptor in first..libc::getdtablesize().min(1 << 16) {
            libc::close(descriptor);
        }
    }
}

/// Forks. The parent becomes the supervisor, and the child returns to run the program.
///
/// # Safety
/// Only between `fork` and `exec`.
pub unsafe fn split(lifeline: BorrowedFd) -> io::Result<()> {
    // SAFETY: plain system calls, in a process with one thread.
    unsafe {
        let mask = block_signals();
        checked(libc::setsid())?;
        #[cfg(target_os = "linux")]
        {
            // Our memory holds the API key, and orphans must come to us, not to init.
            checked(libc::prctl(libc::PR_SET_DUMPABLE, 0))?;
            checked(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1))?;
        }
        let program = checked(libc::fork())?;
        if program != 0 {
            libc::dup2(lifeline.as_raw_fd(), LIFELINE);
            close_from(LIFELINE + 1);
            watch(program);
            end_tree();
        }
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::sigprocmask(libc::SIG_SETMASK, &mask, null_mut());
    }
    Ok(())
}

/// Reports the program's wait status on the lifeline, and returns when the line closes.
unsafe fn watch(program: pid_t) {
    extern "C" fn wake(_: c_int) {}
    // SAFETY: every pointer is to a local.
    unsafe {
        libc::signal(libc::SIGCHLD, wake as extern "C" fn(c_int) as libc::sighandler_t);
        let mut all_but_children = zeroed();
        libc::sigfillset(&mut all_but_children);
        libc::sigdelset(&mut all_but_children, libc::SIGCHLD);
        let mut has_failed = false;
        loop {
            let mut status: c_int = 0;
            let ended = libc::waitpid(-1, &mut status, libc::WNOHANG);
            if ended == program {
                libc::write(LIFELINE, (&raw const status).cast(), size_of::<c_int>());
                has_failed = status != 0;
            }
            if ended > 0 {
                continue;
            } else if ended < 0 && has_failed {
                // After a failed `exec`, `spawn` waits for us while it holds the lifeline.
                return;
            }
            let mut line = zeroed();
            libc::FD_SET(LIFELINE, &mut line);
            let none = null_mut();
            if libc::pselect(LIFELINE + 1, &mut line, none, none, null(), &all_but_children) > 0 {
                return;
            }
        }
    }
}

/// Each killed child's own children become ours, so repeating reaches every descendant.
unsafe fn end_tree() -> ! {
    // SAFETY: plain system calls.
    unsafe {
        #[cfg(target_os = "macos")]
        kill_descendants(libc::getpid(), 32);
        #[cfg(target_os = "linux")]
        while kill_children() {
            libc::waitpid(-1, null_mut(), 0);
            while libc::waitpid(-1, null_mut(), libc::WNOHANG) > 0 {}
        }
        // Where the kernel lists no children, the group that we lead is all that we can find.
        let group = libc::getpid();
        if group > 1 {
            libc::killpg(group, libc::SIGKILL);
        }
        libc::_exit(0)
    }
}

/// macOS hands orphans to launchd, so each process is stopped until its children are found.
#[cfg(target_os = "macos")]
unsafe fn kill_descendants(parent: pid_t, levels: u8) {
    let mut children: [pid_t; 512] = [0; 512];
    // SAFETY: the buffer is as long as we say. A stopped parent reaps nothing, so no id is reused.
    unsafe {
        let size = size_of_val(&children) as c_int;
        libc::proc_listchildpids(parent, children.as_mut_ptr().cast(), size);
        for child in children.into_iter().filter(|child| *child > 1) {
            libc::kill(child, libc::SIGSTOP);
            if levels > 0 {
                kill_descendants(child, levels - 1);
            }
            // A shell's background jobs stay in its group, even once they are orphans.
            libc::killpg(child, libc::SIGKILL);
            libc::kill(child, libc::SIGKILL);
        }
    }
}

/// Whether any was signalled.
#[cfg(target_os = "linux")]
unsafe fn kill_children() -> bool {
    let mut list = [0_u8; 4096];
    // SAFETY: the buffer is as long as we say. An id can't be reused before we reap it.
    unsafe {
        let file = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
        let length = libc::read(file, list.as_mut_ptr().cast(), list.len());
        libc::close(file);
        let (mut any, mut child): (bool, pid_t) = (false, 0);
        for &byte in list.iter().take(length.max(0) as usize) {
            if byte.is_ascii_digit() {
                child = child * 10 + pid_t::from(byte - b'0');
            } else {
                any |= child > 1 && libc::kill(child, libc::SIGKILL) == 0;
                child = 0;
            }
        }
        any
    }
}
