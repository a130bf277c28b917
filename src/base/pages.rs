//! Asking the system for memory many pages at a time.
//!
//! Fresh memory arrives by one fault for each page that is touched. For a large frame those faults cost as much as
//! parsing, and threads contend for the same locks in them. One call for many pages takes about half the time.

/// Less is likely to be memory that the allocator has used before.
const WORTH_A_CALL: usize = 32 << 10;

/// Zeros that are about to be overwritten.
pub fn zeroed(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    if len >= 32 * WORTH_A_CALL {
        advise(&mut bytes, Advice::Populate);
    }
    bytes
}

/// Makes the memory resident that `values` has spare, up to a length of `len`. This is a hint, and changes no value.
#[inline]
pub fn prepare<T>(values: &mut Vec<T>, len: usize) {
    let count = len.min(values.capacity()).saturating_sub(values.len());
    if count * size_of::<T>() >= WORTH_A_CALL {
        advise(&mut values.spare_capacity_mut()[..count], Advice::Populate);
    }
}

/// Asks for large pages behind what `bytes` has spare, as NumPy does for its arrays. One fault then brings 2 MiB.
pub fn prefer_large(bytes: &mut Vec<u8>) {
    advise(bytes.spare_capacity_mut(), Advice::LargePages);
}

/// As [`Vec::resize`], for a length that may be far off.
#[inline]
pub fn fill<T: Copy>(values: &mut Vec<T>, len: usize, value: T) {
    values.reserve(len.saturating_sub(values.len()));
    prepare(values, len);
    values.resize(len, value);
}

enum Advice {
    Populate,
    LargePages,
}

#[cfg(target_os = "linux")]
fn advise<T>(spare: &mut [T], advice: Advice) {
    let advice = match advice {
        Advice::Populate => libc::MADV_POPULATE_WRITE,
        Advice::LargePages => libc::MADV_HUGEPAGE,
    };
    // SAFETY: asking for the size of a page has no preconditions.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let start = spare.as_mut_ptr().cast::<libc::c_void>();
    let before = start.addr() % page;
    // SAFETY: every page in the range holds some of `spare`, and the call leaves their content as it is. A kernel before
    // 5.14 refuses it, and then the pages come by faults.
    unsafe { libc::madvise(start.wrapping_byte_sub(before), before + size_of_val(spare), advice) };
}

#[cfg(not(target_os = "linux"))]
fn advise<T>(_: &mut [T], _: Advice) {}
