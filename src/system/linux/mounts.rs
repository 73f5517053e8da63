//! Builds a file system that holds only what a view shows. The steps are planned beforehand,
//! because they are taken in a forked child, which must not allocate.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null;
use std::{fs, io};

use libc::{MS_BIND, MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_PRIVATE, MS_REC, c_ulong};

use crate::system::access_policy::{AccessPolicy, Right};
use crate::system::supervisor::checked;

const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
/// The machine's root user may write to these without any capability.
const KERNEL_SETTINGS: [&str; 5] =
    ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs"];

#[derive(Debug)]
pub enum MountStep {
    Folder(CString),
    File(CString),
    Link { at: CString, target: CString },
    Mount { source: CString, at: CString, flags: c_ulong },
    Fresh { kind: &'static CStr, at: CString, flags: c_ulong, options: &'static CStr },
    ReadOnly { at: CString, recursive: bool },
    Pivot(CString),
}

pub fn c_path(path: impl AsRef<Path>) -> CString {
    CString::new(path.as_ref().as_os_str().as_bytes()).unwrap_or_default()
}

/// `user` and `group` are the ids that programs have inside.
pub fn plan(policy: &AccessPolicy, user: u32, group: u32) -> io::Result<Vec<MountStep>> {
    let root = policy.staging.join("root");
    fs::create_dir_all(&root)?;
    let mut plan = MountPlan { root, steps: Vec::new(), made: BTreeSet::new(), seal: Vec::new() };
    plan.steps.push(MountStep::Mount {
        source: c_path(""),
        at: c"/".into(),
        flags: MS_REC | MS_PRIVATE,
    });
    plan.empty_folder(Path::new("/"));
    let (whole, parts): (Vec<_>, Vec<_>) =
        policy.view.rules().partition(|(path, _)| path.parent().is_none());
    whole.into_iter().for_each(|(path, right)| plan.show(path, path, right));
    plan.add_system_folders();
    for (path, right) in parts {
        match right {
            Right::Hidden if path.is_dir() => plan.empty_folder(path),
            Right::Hidden => plan.show(Path::new("/dev/null"), path, Right::Read),
            _ => plan.show(path, path, right),
        }
    }
    policy.view.hidden_links().for_each(|(link, target)| plan.link(link, target));
    let accounts = Path::new("/etc/passwd");
    if policy.view.right(accounts) == Right::Read && accounts.is_file() {
        // PostgreSQL and others look their user up, and Java finds its home folder that way.
        let ours = format!("sandbox:x:{user}:{group}::{}:/bin/sh\n", policy.home.display());
        let copy = policy.staging.join("passwd");
        fs::write(&copy, [ours.into_bytes(), fs::read(accounts)?].concat())?;
        plan.show(&copy, accounts, Right::Read);
    }
    let MountPlan { root, mut steps, seal, .. } = plan;
    steps.extend(seal.into_iter().map(|at| MountStep::ReadOnly { at, recursive: false }));
    steps.push(MountStep::Pivot(c_path(root)));
    Ok(steps)
}

struct MountPlan {
    root: PathBuf,
    steps: Vec<MountStep>,
    made: BTreeSet<PathBuf>,
    /// Folders that become read-only once all that lies below them is in place.
    seal: Vec<CString>,
}

impl MountPlan {
    fn inside(&self, path: &Path) -> CString {
        c_path(self.root.join(path.strip_prefix("/").unwrap_or(path)))
    }

    fn folders(&mut self, path: &Path) {
        if let Some(parent) = path.parent()
            && self.made.insert(path.into())
        {
            self.folders(parent);
            self.steps.push(MountStep::Folder(self.inside(path)));
        }
    }

    fn fresh(&mut self, kind: &'static CStr, path: &Path, flags: c_ulong, options: &'static CStr) {
        self.folders(path);
        self.steps.push(MountStep::Fresh { kind, at: self.inside(path), flags, options });
    }

    fn empty_folder(&mut self, path: &Path) {
        self.fresh(c"tmpfs", path, MS_NOSUID, c"mode=755");
        self.seal.push(self.inside(path));
    }

    fn show(&mut self, source: &Path, path: &Path, right: Right) {
        let at = self.inside(path);
        if source.is_dir() {
            self.folders(path);
        } else {
            self.folders(path.parent().unwrap_or(path));
            self.steps.push(MountStep::File(at.clone()));
        }
        let flags = MS_BIND | MS_REC;
        self.steps.push(MountStep::Mount { source: c_path(source), at: at.clone(), flags });
        if right != Right::Write {
            self.steps.push(MountStep::ReadOnly { at, recursive: true });
        }
    }

    fn link(&mut self, link: &Path, target: &Path) {
        self.folders(link.parent().unwrap_or(link));
        self.steps.push(MountStep::Link { at: self.inside(link), target: c_path(target) });
    }

    fn add_system_folders(&mut self) {
        self.empty_folder(Path::new("/dev"));
        for device in DEVICES.map(Path::new).into_iter().filter(|device| device.exists()) {
            self.show(device, device, Right::Read);
        }
        for (link, target) in DEVICE_LINKS {
            self.link(Path::new(link), Path::new(target));
        }
        self.fresh(c"devpts", Path::new("/dev/pts"), MS_NOSUID, c"newinstance,ptmxmode=666");
        for scratch in ["/tmp", "/var/tmp", "/dev/shm"] {
            self.fresh(c"tmpfs", Path::new(scratch), MS_NOSUID | MS_NODEV, c"mode=1777");
        }
        self.fresh(c"proc", Path::new("/proc"), MS_NOSUID | MS_NODEV | MS_NOEXEC, c"");
        for settings in KERNEL_SETTINGS.map(Path::new).into_iter().filter(|path| path.exists()) {
            let at = self.inside(settings);
            self.steps.push(MountStep::Mount {
                source: at.clone(),
                at: at.clone(),
                flags: MS_BIND,
            });
            self.steps.push(MountStep::ReadOnly { at, recursive: false });
        }
    }
}

impl MountStep {
    /// # Safety
    /// Only in a child that has a mount namespace of its own.
    pub unsafe fn take(&self) -> io::Result<()> {
        // SAFETY: every pointer is to a string or struct that outlives its call.
        unsafe {
            match self {
                // These may exist already. If one is missing, the mount that needs it fails.
                Self::Folder(at) => _ = libc::mkdir(at.as_ptr(), 0o755),
                Self::File(at) => _ = libc::mknod(at.as_ptr(), libc::S_IFREG | 0o644, 0),
                Self::Link { at, target } => _ = libc::symlink(target.as_ptr(), at.as_ptr()),
                Self::Mount { source, at, flags } => {
                    checked(libc::mount(source.as_ptr(), at.as_ptr(), null(), *flags, null()))?;
                }
                Self::Fresh { kind, at, flags, options } => {
                    let kind = kind.as_ptr();
                    let options = options.as_ptr().cast();
                    checked(libc::mount(kind, at.as_ptr(), kind, *flags, options))?;
                }
                Self::ReadOnly { at, recursive } => {
                    let attr_set = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID;
                    let change = libc::mount_attr { attr_set, ..std::mem::zeroed() };
                    checked(libc::syscall(
                        libc::SYS_mount_setattr,
                        libc::AT_FDCWD,
                        at.as_ptr(),
                        if *recursive { libc::AT_RECURSIVE } else { 0 },
                        &raw const change,
                        size_of_val(&change),
                    ))?;
                }
                Self::Pivot(root) => {
                    let here = c".".as_ptr();
                    checked(libc::chdir(root.as_ptr()))?;
                    checked(libc::syscall(libc::SYS_pivot_root, here, here))?;
                    checked(libc::umount2(here, libc::MNT_DETACH))?;
                }
            }
        }
        Ok(())
    }
}
