//! SHA-256 digests of files. A large file's is remembered, since a Python plugin and its code take
//! longer to read than everything else at a start.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use data_encoding::HEXLOWER;
use sha2::{Digest as _, Sha256};

pub type Digest = [u8; 32];

/// A smaller file is read as fast as a note about it.
const WORTH_A_NOTE: u64 = 128 << 10;

pub fn of_bytes(bytes: &[u8]) -> Digest {
    Sha256::digest(bytes).into()
}

/// Notes go into `dir`. One holds until the file's change time moves, which no writer can prevent.
pub fn of_file(path: &Path, dir: &Path) -> io::Result<Digest> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.len() < WORTH_A_NOTE {
        return read(&file, &metadata);
    }
    let name = HEXLOWER.encode(&of_bytes(path.as_os_str().as_encoded_bytes()));
    let (note, stamp) = (dir.join(name).with_extension("digest"), stamp_of(&metadata));
    let noted = fs::read(&note).ok().and_then(|it| it.strip_prefix(&*stamp)?.try_into().ok());
    if let Some(digest) = noted {
        return Ok(digest);
    }
    let is_settled = is_settled(&metadata);
    let digest = read(&file, &metadata)?;
    // Synced, so that a crash cannot leave a note about bytes that never reached the disk.
    if is_settled && file.sync_data().is_ok() {
        let _ = fs::write(note, [&*stamp, &digest].concat());
    }
    Ok(digest)
}

fn read(file: &File, metadata: &Metadata) -> io::Result<Digest> {
    let mut reader = BufReader::with_capacity(64 << 10, file.take(metadata.len()));
    let mut hasher = Sha256::new();
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hasher.finalize().into());
        }
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
}

fn stamp_of(it: &Metadata) -> Vec<u8> {
    format!("{:?}", (it.dev(), it.ino(), it.len(), it.ctime(), it.ctime_nsec())).into()
}

/// Two writes within one tick of the file system's clock get the same time.
fn is_settled(it: &Metadata) -> bool {
    let tick = Duration::from_millis(if it.ctime_nsec() == 0 { 2000 } else { 50 });
    let changed = UNIX_EPOCH + Duration::new(it.ctime().unsigned_abs(), it.ctime_nsec() as u32);
    changed.elapsed().is_ok_and(|age| age > tick)
}
