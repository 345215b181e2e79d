//! A campaign's id. It is a digest of the campaign's definition, so it also verifies the stored one.

use sha2::{Digest, Sha256};

use crate::hex::encode_hex;

const ID_BYTES: usize = 6;

/// Hashes the study's content, `seed` and `sample_count`, but not comments, whitespace or file name.
/// The ids are persisted, so the hash must stay stable across releases.
pub fn compute_campaign_id(study_text: &str, seed: u64, sample_count: u32) -> Result<String, toml::de::Error> {
    let table: toml::Table = study_text.parse()?;
    let mut hasher = Sha256::new();
    hasher.update(seed.to_le_bytes());
    hasher.update(sample_count.to_le_bytes());
    hash_value(&table.into(), &mut hasher);
    Ok(encode_hex(&hasher.finalize()[..ID_BYTES]))
}

fn hash_value(value: &toml::Value, hasher: &mut Sha256) {
    use toml::Value;
    let mut hash_tagged = |tag: u8, number: u64| {
        hasher.update([tag]);
        hasher.update(number.to_le_bytes());
    };
    match value {
        Value::Integer(number) => hash_tagged(b'n', (*number as f64).to_bits()),
        Value::Float(number) => hash_tagged(b'n', number.to_bits()),
        Value::Boolean(flag) => hash_tagged(b'b', u64::from(*flag)),
        Value::Datetime(time) => hash_value(&time.to_string().into(), hasher),
        Value::String(text) => {
            hash_tagged(b's', text.len() as u64);
            hasher.update(text);
        }
        Value::Array(items) => {
            hash_tagged(b'a', items.len() as u64);
            items.iter().for_each(|item| hash_value(item, hasher));
        }
        // Key order is significant, because the order of the variables determines the samples.
        Value::Table(table) => {
            hash_tagged(b't', table.len() as u64);
            for (key, item) in table {
                hash_value(&key.as_str().into(), hasher);
                hash_value(item, hasher);
            }
        }
    }
}
