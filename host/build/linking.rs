//! Lays out the executable so that a process maps little of it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Groups of patterns, which `packaging/order.py` prints. The first two are what `stdio` runs, and
/// the second is its generic functions. A pattern that is out of date only matches nothing.
const HOT_FUNCTIONS: &str = include_str!("../hot-functions.txt");
/// The linker's inputs that `stdio` runs. The last ends with the shipped plugins.
const STDIO_INPUTS: [&str; 11] = [
    "*libclap_*:*",
    "*libstd-*:*",
    "*libcore-*:*",
    "*liballoc-*:*",
    "*mimalloc*:*",
    "*libanyhow-*:*",
    "*libsemver-*:*",
    "*libserde*:*",
    "*libitoa-*:*",
    "*/pegboard-*.o",
    "*libpegboard-*:*",
];

pub fn configure() -> io::Result<()> {
    if can_pack_relocations() {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    if env::var("PROFILE").is_ok_and(|it| it == "release") && uses_rusts_own_linker() {
        let path = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("order.ld");
        fs::write(&path, script())?;
        println!("cargo::rustc-link-arg-bins=-T{}", path.display());
    }
    Ok(())
}

/// Packed, they take a few pages instead of a megabyte that each process reads at launch. The
/// loader of glibc 2.36 is the first that knows them.
fn can_pack_relocations() -> bool {
    let version = output_of(Command::new("getconf").arg("GNU_LIBC_VERSION"));
    let minor = version.strip_prefix("glibc 2.").and_then(|it| it.split('.').next()?.parse().ok());
    env::var("HOST") == env::var("TARGET") && minor.is_some_and(|minor: u32| minor >= 36)
}

/// Others, such as mold, do not read the script.
fn uses_rusts_own_linker() -> bool {
    let var = |name| env::var(name).unwrap_or_default();
    let libdir = output_of(Command::new(var("RUSTC")).args(["--print", "target-libdir"]));
    var("TARGET") == "x86_64-unknown-linux-gnu"
        && var("RUSTC_LINKER").is_empty()
        && var("MOLD_PATH").is_empty()
        && !var("CARGO_ENCODED_RUSTFLAGS").contains("link")
        && Path::new(&libdir).with_file_name("bin").join("gcc-ld").is_dir()
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().map(|it| it.stdout).unwrap_or_default();
    String::from_utf8_lossy(&output).trim().to_owned()
}

/// The kernel maps a file in runs of 64 KiB or more, so scattered functions bring in most of it.
fn script() -> String {
    let sections = |group: &str, kinds: &[&str]| -> String {
        let of = |name| kinds.iter().map(move |kind| format!("{kind}.{name} "));
        group.lines().flat_map(of).collect()
    };
    let groups: Vec<_> = HOT_FUNCTIONS.split("\n\n").collect();
    let mut code = String::new();
    for (number, group) in groups.iter().enumerate() {
        let sections = sections(group, &[".text", ".text.unlikely", ".text.startup"]);
        let first = if number == 1 { &STDIO_INPUTS[..] } else { &[] };
        code.extend(first.iter().chain(&["*"]).map(|input| format!("{input}({sections})\n")));
    }
    let tables = sections(groups[0], &[".rodata"]);
    let constants = STDIO_INPUTS.map(|input| format!("{input}(.rodata*)\n")).concat();
    format!(
        "SECTIONS {{ .text.hot : {{ *(.plt) *crt*.o(.text) *libgcc.a:*(.text) *libcompiler_builtins*:*(.text*)\n\
         {code} }} }} INSERT BEFORE .text;\n\
         SECTIONS {{ .rodata.hot : {{ *(.rodata.cst* .rodata.str*) *({tables})\n\
         {constants} }} }} INSERT BEFORE .rodata;\n"
    )
}
