"""The part of the SDK that runs only as WebAssembly, on componentize-py's bindings."""
