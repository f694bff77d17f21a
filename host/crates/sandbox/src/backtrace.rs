//! Where a guest was when it trapped.

use wasmtime::WasmBacktrace;

/// The innermost ones. Reporting a panic takes about ten.
pub const MAX_FRAMES: usize = 40;
const FRAMES_SHOWN: usize = 12;
const MAX_NAME: usize = 200;

/// Parts of the names of functions that only report a fault.
const MACHINERY: [&str; 7] = [
    "abort",
    "panic",
    "rust_begin_unwind",
    "short_backtrace",
    "_failed",
    "signature_mismatch",
    "rust_oom",
];

/// Lines to add to a message; none for a build without names.
pub fn of(error: &wasmtime::Error) -> String {
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    let mut names: Vec<_> = frames
        .iter()
        .filter_map(|frame| frame.func_name())
        .map(|name| format!("{:#}", rustc_demangle::demangle(name)))
        .skip_while(|name| is_machinery(name))
        .take_while(|name| !name.starts_with("pegboard_sdk::dispatch"))
        .collect();
    // A recursion would fill the list.
    names.dedup();
    names.iter().take(FRAMES_SHOWN).map(|name| format!("\n    at {name:.MAX_NAME$}")).collect()
}

fn is_machinery(name: &str) -> bool {
    let is_runtime = !name.contains("::")
        || ["std::", "core::", "alloc::", "__rustc", "panic_"]
            .iter()
            .any(|it| name.starts_with(it));
    is_runtime && MACHINERY.iter().any(|part| name.contains(part))
}
