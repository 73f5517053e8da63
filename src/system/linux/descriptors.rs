//! Hands file descriptors from one process to another over a Unix socket.

use std::io;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use crate::system::supervisor::checked;

const LENGTH: u32 = size_of::<RawFd>() as u32;

/// Calls `transfer` with a message of one byte that has room for one descriptor.
fn with_message<T>(transfer: impl FnOnce(&mut libc::msghdr) -> T) -> T {
    let (mut byte, mut control) = (0_u8, [0_u64; 4]);
    let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: all zeros is an empty header, and the macro only does arithmetic.
    let (mut message, space) = unsafe { (zeroed::<libc::msghdr>(), libc::CMSG_SPACE(LENGTH)) };
    message.msg_iov = &mut data;
    message.msg_iovlen = 1;
    message.msg_control = control.as_mut_ptr().cast();
    message.msg_controllen = space as _;
    transfer(&mut message)
}

/// Safe between `fork` and `exec`.
pub fn send(socket: RawFd, descriptor: RawFd) -> io::Result<()> {
    // SAFETY: the control buffer has room for the header and the descriptor.
    with_message(|message| unsafe {
        let header = libc::CMSG_FIRSTHDR(message);
        (*header).cmsg_level = libc::SOL_SOCKET;
        (*header).cmsg_type = libc::SCM_RIGHTS;
        (*header).cmsg_len = libc::CMSG_LEN(LENGTH) as _;
        libc::CMSG_DATA(header).cast::<RawFd>().write_unaligned(descriptor);
        checked(libc::sendmsg(socket, message, libc::MSG_DONTWAIT)).map(drop)
    })
}

pub fn receive(socket: &UnixStream) -> io::Result<OwnedFd> {
    // SAFETY: the kernel fills the control buffer, and the descriptor in it is new and ours.
    with_message(|message| unsafe {
        let flags = libc::MSG_CMSG_CLOEXEC | libc::MSG_DONTWAIT;
        checked(libc::recvmsg(socket.as_raw_fd(), message, flags))?;
        let header = libc::CMSG_FIRSTHDR(message);
        if header.is_null() {
            return Err(io::Error::other("no descriptor came; too many files may be open"));
        }
        Ok(OwnedFd::from_raw_fd(libc::CMSG_DATA(header).cast::<RawFd>().read_unaligned()))
    })
}
