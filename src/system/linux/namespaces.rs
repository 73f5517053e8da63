//! User, mount, PID, IPC and network namespaces, held open by a forked init. The init is
//! their process 1, so when it ends the kernel ends everything in them.

use std::ffi::CStr;
use std::io::{self, Read};
use std::mem::zeroed;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use libc::c_int;
use rustix::fs::{Mode, OFlags, open};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};
use tokio::task::JoinSet;

use super::descriptors;
use super::mounts::{self, MountStep, c_path};
use crate::system::access_policy::{AccessPolicy, Network};
use crate::system::relay::RELAY;
use crate::system::supervisor::{LIFELINE, block_signals, checked, close_from};

/// Who root is inside. Any id but 0 loses all capabilities at `exec`.
const ORDINARY_ID: u32 = 1000;
/// In the order in which they are entered. The last is left out where the network is open.
const KINDS: [(&CStr, c_int); 5] = [
    (c"/proc/self/ns/user", libc::CLONE_NEWUSER),
    (c"/proc/self/ns/mnt", libc::CLONE_NEWNS),
    (c"/proc/self/ns/pid", libc::CLONE_NEWPID),
    (c"/proc/self/ns/ipc", libc::CLONE_NEWIPC),
    (c"/proc/self/ns/net", libc::CLONE_NEWNET),
];

pub struct Namespaces {
    handles: Arc<[OwnedFd]>,
    lifeline: UnixStream,
    init: Child,
    _forwarders: JoinSet<()>,
}

impl Namespaces {
    pub fn create(policy: &AccessPolicy) -> Result<Self> {
        let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
        let (user, group) = (user.as_raw(), group.as_raw());
        let inner = |id| if id == 0 { ORDINARY_ID } else { id };
        let (kinds, ports) = match &policy.network {
            Network::Open => (&KINDS[..KINDS.len() - 1], None),
            Network::Ports(ports) => (&KINDS[..], Some(ports.clone())),
        };
        let (lifeline, theirs) = UnixStream::pair()?;
        let steps = Arc::new(mounts::plan(policy, inner(user), inner(group))?);
        let init = NamespaceInit {
            kinds,
            user_map: format!("{} {user} 1", inner(user)),
            group_map: format!("{} {group} 1", inner(group)),
            steps: steps.clone(),
            ports: ports.clone(),
            lifeline: theirs,
        };
        // The init never gets as far as `exec`, so the program's name doesn't matter.
        let mut command = Command::new("/");
        // SAFETY: `NamespaceInit::run` is written for this place.
        let spawned = unsafe { command.pre_exec(move || init.run()) }.spawn();
        let init = spawned.map_err(|error| match failed_step(&lifeline, &steps) {
            Some(step) => anyhow!("{step:?}: {error}"),
            None => error.into(),
        })?;
        let handles = kinds.iter().map(|_| descriptors::receive(&lifeline));
        let handles = handles.collect::<io::Result<_>>()?;
        let mut forwarders = JoinSet::new();
        let _on_relay = RELAY.enter();
        for port in ports.unwrap_or_default() {
            let listener = TcpListener::from_std(descriptors::receive(&lifeline)?.into())?;
            forwarders.spawn(forward(listener, port));
        }
        Ok(Self { handles, lifeline, init, _forwarders: forwarders })
    }

    pub fn enter(&self, command: &mut Command, folder: &Path) {
        let handles = self.handles.clone();
        let folder = c_path(folder);
        // SAFETY: plain system calls, which neither allocate nor lock.
        unsafe {
            command.pre_exec(move || {
                checked(libc::prctl(libc::PR_SET_DUMPABLE, 0))?;
                for handle in handles.iter() {
                    checked(libc::setns(handle.as_raw_fd(), 0))?;
                }
                checked(libc::chdir(folder.as_ptr()))?;
                checked(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))?;
                fork_inside()
            });
        }
    }

    /// Returns once every process inside is gone.
    pub async fn close(mut self) {
        _ = self.lifeline.shutdown(std::net::Shutdown::Both);
        _ = self.init.wait().await;
        // Whoever lets go of a mount namespace last waits for the kernel to take it apart.
        tokio::task::spawn_blocking(move || drop(self.handles));
    }
}

fn failed_step<'a>(mut lifeline: &UnixStream, steps: &'a [MountStep]) -> Option<&'a MountStep> {
    let mut index = [0; size_of::<usize>()];
    lifeline.set_nonblocking(true).and_then(|()| lifeline.read_exact(&mut index)).ok()?;
    steps.get(usize::from_ne_bytes(index))
}

/// Joins each connection made inside to the same port of this machine.
async fn forward(listener: TcpListener, port: u16) {
    let outside: [SocketAddr; 2] =
        [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
    let mut connections = JoinSet::<io::Result<_>>::new();
    loop {
        let Ok((mut inner, _)) = listener.accept().await else {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        connections.spawn(async move {
            let mut outer = TcpStream::connect(&outside[..]).await?;
            inner.set_nodelay(true).and(outer.set_nodelay(true))?;
            tokio::io::copy_bidirectional(&mut inner, &mut outer).await
        });
    }
}

/// Only children belong to a new PID namespace. The child returns, and the parent waits for it.
unsafe fn fork_inside() -> io::Result<()> {
    // SAFETY: plain system calls, in a process with one thread.
    unsafe {
        let mask = block_signals();
        let child = checked(libc::fork())?;
        if child != 0 {
            close_from(0);
            libc::waitpid(child, null_mut(), 0);
            libc::_exit(0);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &mask, null_mut());
    }
    Ok(())
}

/// All that the init needs, made beforehand since it must not allocate.
struct NamespaceInit {
    kinds: &'static [(&'static CStr, c_int)],
    user_map: String,
    group_map: String,
    steps: Arc<Vec<MountStep>>,
    ports: Option<Vec<u16>>,
    lifeline: UnixStream,
}

impl NamespaceInit {
    /// Returns only to report an error.
    unsafe fn run(&self) -> io::Result<()> {
        // SAFETY: plain system calls, in a forked child with one thread.
        unsafe {
            block_signals();
            checked(libc::setsid())?;
            checked(libc::unshare(self.kinds.iter().fold(0, |all, (_, flag)| all | flag)))?;
            write_file(c"/proc/self/setgroups", "deny")?;
            write_file(c"/proc/self/uid_map", &self.user_map)?;
            write_file(c"/proc/self/gid_map", &self.group_map)?;
            fork_inside()?;
            for (index, step) in self.steps.iter().enumerate() {
                step.take().inspect_err(|_| {
                    _ = rustix::io::write(&self.lifeline, &index.to_ne_bytes());
                })?;
            }
            for (path, _) in self.kinds {
                descriptors::send(&self.lifeline, open(*path, OFlags::RDONLY, Mode::empty())?)?;
            }
            if let Some(ports) = &self.ports {
                raise_loopback()?;
                for &port in ports {
                    descriptors::send(&self.lifeline, listen(port)?)?;
                }
            }
            // This copy of our memory holds the API key.
            checked(libc::prctl(libc::PR_SET_DUMPABLE, 0))?;
            libc::signal(libc::SIGCHLD, libc::SIG_IGN);
            libc::dup2(self.lifeline.as_raw_fd(), LIFELINE);
            close_from(LIFELINE + 1);
            libc::read(LIFELINE, [0_u8].as_mut_ptr().cast(), 1);
            libc::_exit(0)
        }
    }
}

fn write_file(path: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(open(path, OFlags::WRONLY, Mode::empty())?, text.as_bytes())?;
    Ok(())
}

fn raise_loopback() -> io::Result<()> {
    let socket = net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: the request is a zeroed struct of the type that the call expects.
    unsafe {
        let mut request: libc::ifreq = zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}

fn listen(port: u16) -> io::Result<OwnedFd> {
    let socket =
        net::socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::NONBLOCK, None)?;
    net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))?;
    net::listen(&socket, 128)?;
    Ok(socket)
}
