//! The listening socket of a coordinator or of the probes.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

/// Large, because all workers reconnect within a second or two of a restart.
const CONNECTION_BACKLOG: i32 = 4096;

/// `[::]` accepts IPv4 as well as IPv6, and only IPv4 on a system without IPv6.
pub fn bind_listener(address: SocketAddr) -> io::Result<TcpListener> {
    let is_dual_stack = address.is_ipv6() && address.ip().is_unspecified();
    let socket = match Socket::new(Domain::for_address(address), Type::STREAM, None) {
        Err(_) if is_dual_stack => return bind_listener((Ipv4Addr::UNSPECIFIED, address.port()).into()),
        socket => socket?,
    };
    if is_dual_stack {
        socket.set_only_v6(false)?;
    }
    // SO_REUSEADDR lets a restart rebind the port immediately. On Windows it would allow binding a port that is in use.
    socket.set_reuse_address(cfg!(unix))?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(CONNECTION_BACKLOG)?;
    TcpListener::from_std(socket.into())
}
