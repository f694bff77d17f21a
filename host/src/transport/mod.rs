//! How clients reach the host. `mcp` is the protocol, and `stdio` and `http` carry it.

pub mod control;
pub mod http;
pub mod mcp;
pub mod socket;
mod stdio;
mod transfer;
