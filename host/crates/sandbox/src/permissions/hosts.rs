//! Host names, and which addresses need naming.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use serde::Deserialize;

/// `api.example`, `*.example`, `*` or an address, each with an optional port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    name: String,
    port: Option<u16>,
}

impl HostPattern {
    pub fn is_wildcard(&self) -> bool {
        self.name.starts_with('*')
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.name)
    }

    /// Whether it is exactly this host.
    pub fn is(&self, name: &str, port: u16) -> bool {
        self.has_port(port) && self.name == normal(name)
    }

    /// Loopback's names stand for each other here; the address is checked afterwards.
    pub fn covers(&self, name: &str, port: u16) -> bool {
        self.has_port(port) && self.covers_name(&normal(name))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        other.port.is_none_or(|port| self.has_port(port))
            && (self.covers_name(&other.name) || other.covers_name(&self.name))
    }

    pub fn names(&self, address: SocketAddr) -> bool {
        let ip = address.ip().to_canonical();
        self.has_port(address.port())
            && (address_in(&self.name) == Some(ip)
                || (self.name == "localhost" && ip.is_loopback()))
    }

    fn has_port(&self, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
    }

    fn covers_name(&self, name: &str) -> bool {
        match self.name.strip_prefix('*') {
            Some(suffix) => name.ends_with(suffix),
            None => self.name == name || (self.is_loopback() && is_loopback(name)),
        }
    }
}

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "expected a host without scheme or path, such as \"api.example\", \"*.example:8443\" or \"*\"";
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if address_in(text).is_none() => {
                (name, Some(port.parse().map_err(|_| FORM)?))
            }
            _ => (text, None),
        };
        let name = normal(name);
        let is_label = |label: &str| {
            !label.is_empty()
                && label.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
        };
        let is_valid = name == "*"
            || address_in(&name).is_some()
            || name.strip_prefix("*.").unwrap_or(&name).split('.').all(is_label);
        if is_valid { Ok(Self { name, port }) } else { Err(FORM) }
    }
}

impl TryFrom<String> for HostPattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

fn normal(name: &str) -> String {
    let name = name.strip_suffix('.').unwrap_or(name);
    match address_in(name) {
        Some(IpAddr::V6(ip)) => format!("[{ip}]"),
        Some(ip) => ip.to_string(),
        None => name.to_ascii_lowercase(),
    }
}

fn address_in(name: &str) -> Option<IpAddr> {
    let bare = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(name);
    bare.parse::<IpAddr>().ok().map(|ip| ip.to_canonical())
}

fn is_loopback(name: &str) -> bool {
    name == "localhost" || address_in(name).is_some_and(|ip| ip.is_loopback())
}

/// Whether the address is an ordinary one on the internet. The standard library's `is_global` is
/// not stable.
pub fn is_public(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        IpAddr::V4(ip) => is_public_v4(ip),
        IpAddr::V6(ip) => is_public_v6(ip),
    }
}

fn is_public_v4(ip: Ipv4Addr) -> bool {
    // "This network", carrier NAT, protocol assignments, benchmarking, multicast and reserved.
    let is_special = matches!(
        ip.octets(),
        [0, ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18..20, ..] | [(224..), ..]
    );
    !(is_special
        || ip.is_private()
        || ip.is_loopback()
        || ip.is_link_local()
        || ip.is_documentation())
}

fn is_public_v6(ip: Ipv6Addr) -> bool {
    let inner = |high: u16, low: u16| {
        is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
    };
    match ip.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => inner(high, low),
        // Protocol assignments such as Teredo, and documentation.
        [0x2001, ..0x200 | 0xdb8, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}
