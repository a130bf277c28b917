//! Writing the run files of W&B and SwanLab, from the wire format up. The contract suite and the fuzz targets share this file.

pub const BLOCK: usize = 32 << 10;

fn varint(number: usize) -> Vec<u8> {
    if number < 128 { vec![number as u8] } else { [vec![number as u8 | 128], varint(number >> 7)].concat() }
}

/// A length-delimited field.
pub fn field(number: usize, body: &[u8]) -> Vec<u8> {
    [&varint(number << 3 | 2), &varint(body.len()), body].concat()
}

/// A history record of these items, each a path of keys and JSON text.
pub fn history(items: &[(&[&str], String)]) -> Vec<u8> {
    let item = |(path, json): &(&[&str], String)| {
        let keys = path.iter().flat_map(|key| field(2, key.as_bytes()));
        field(1, &keys.chain(field(16, json.as_bytes())).collect::<Vec<_>>())
    };
    field(2, &items.iter().flat_map(item).collect::<Vec<_>>())
}

/// W&B's file of these records, and where each of them ends.
pub fn run_file(records: impl IntoIterator<Item = Vec<u8>>) -> (Vec<u8>, Vec<usize>) {
    framed(b":W&B\xE1\xBE\0", records)
}

/// A record of SwanLab with one value of the metric `key`.
pub fn scalar(key: &[u8], step: usize, value: f64) -> Vec<u8> {
    let value = field(5, &[&[1 << 3 | 1][..], &value.to_le_bytes()].concat());
    field(13, &[field(1, key), vec![2 << 3], varint(step), field(4, &[1 << 3, 7]), value].concat())
}

/// SwanLab's file of these records.
pub fn swanlab_file(records: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    framed(b":SWL\xD6\xE1\x02", records).0
}

fn framed(header: &[u8], records: impl IntoIterator<Item = Vec<u8>>) -> (Vec<u8>, Vec<usize>) {
    let (mut file, mut ends) = (header.to_vec(), Vec::new());
    for record in records {
        let (mut rest, mut is_first) = (&record[..], true);
        while is_first || !rest.is_empty() {
            if BLOCK - file.len() % BLOCK < 7 {
                file.resize(file.len().next_multiple_of(BLOCK), 0);
            }
            let payload = rest.split_off(..rest.len().min(BLOCK - file.len() % BLOCK - 7)).unwrap();
            let part = match (std::mem::take(&mut is_first), rest.is_empty()) {
                (true, true) => 1,
                (true, false) => 2,
                (false, false) => 3,
                (false, true) => 4,
            };
            let checked = [&[part], payload].concat();
            file.extend(crc32fast::hash(&checked).to_le_bytes());
            file.extend((payload.len() as u16).to_le_bytes());
            file.extend(checked);
        }
        ends.push(file.len());
    }
    (file, ends)
}
