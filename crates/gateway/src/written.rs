//! A request's conversation as the ledger has it, so that the bulk of a call is written out only
//! once, and a call that waits holds it only once.

use bytes::Bytes;
use serde_json::Value;

use crate::dialect::Fields;

/// One field of a request, in JSON.
pub(crate) struct Written {
    pub(crate) name: &'static str,
    pub(crate) json: Bytes,
}

impl Written {
    /// Frees the field's value, and leaves its place in `request` for [`body`] to fill.
    pub(crate) fn replacing(self, request: &mut Fields) -> Self {
        request.get_mut(self.name).map(Value::take);
        self
    }
}

/// `request` in JSON, with `written` in its place.
pub(crate) fn body(request: &Fields, written: Option<&Written>) -> Bytes {
    let mut json = Vec::with_capacity(written.map_or(0, |it| it.json.len()) + 1024);
    json.push(b'{');
    for (place, (name, value)) in request.iter().enumerate() {
        json.extend((place > 0).then_some(b','));
        write(&mut json, name);
        json.push(b':');
        match written.filter(|written| written.name == name) {
            Some(written) => json.extend_from_slice(&written.json),
            None => write(&mut json, value),
        }
    }
    json.push(b'}');
    json.into()
}

fn write(json: &mut Vec<u8>, value: &impl serde::Serialize) {
    serde_json::to_writer(json, value).expect("JSON can be written to memory");
}
