//! Two changes to WASI's file system.

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::filesystem::WasiFilesystemView;
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorType, DirectoryEntryStream, ErrorCode, HostDescriptor,
    HostDirectoryEntryStream, OpenFlags, PathFlags,
};

use crate::instance::State;

/// The version that wasmtime-wasi defines, which serves every 0.2 guest.
const INTERFACE: &str = "wasi:filesystem/types@0.2.12";

type OpenAt = (Resource<Descriptor>, PathFlags, String, OpenFlags, DescriptorFlags);

pub fn amend(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut types = linker.allow_shadowing(true).instance(INTERFACE)?;
    // Opening a pipe or a device can block a thread for good, beyond the reach of any time limit.
    types.func_wrap_async(
        "[method]descriptor.open-at",
        |mut store: StoreContextMut<State>, (folder, lookup, path, how, flags): OpenAt| {
            Box::new(async move {
                let mut files = store.data_mut().filesystem();
                let found =
                    files.stat_at(Resource::new_borrow(folder.rep()), lookup, path.clone()).await;
                if found.is_ok_and(|it| {
                    !matches!(
                        it.type_,
                        DescriptorType::RegularFile
                            | DescriptorType::Directory
                            | DescriptorType::SymbolicLink
                    )
                }) {
                    return Ok((Err(ErrorCode::Unsupported),));
                }
                for_guest(files.open_at(folder, lookup, path, how, flags).await)
            })
        },
    )?;
    // A name that is not UTF-8 is left out. As an error, it would end the guest's whole listing.
    types.func_wrap_async(
        "[method]directory-entry-stream.read-directory-entry",
        |mut store: StoreContextMut<State>, (entries,): (Resource<DirectoryEntryStream>,)| {
            Box::new(async move {
                loop {
                    let entry = store
                        .data_mut()
                        .filesystem()
                        .read_directory_entry(Resource::new_borrow(entries.rep()))
                        .await;
                    match for_guest(entry)? {
                        (Err(ErrorCode::IllegalByteSequence),) => {}
                        entry => return Ok(entry),
                    }
                }
            })
        },
    )
}

fn for_guest<T>(result: FsResult<T>) -> wasmtime::Result<(Result<T, ErrorCode>,)> {
    Ok((match result {
        Ok(value) => Ok(value),
        Err(error) => Err(error.downcast()?),
    },))
}
