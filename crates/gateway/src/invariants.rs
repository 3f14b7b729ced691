//! What holds for any stream of a model. `scripts/fuzz streams` searches further.

use serde_json::{Value, json};

use crate::cloud::bedrock;
use crate::cloud::event_stream::Frames;
use crate::dialect::{Chat, Event, Fields, Gemini, Messages, Protocol, Responses};
use crate::sse::{self, Splitter};
use crate::transcript::Said;

/// Panics if `input`, as a stream of any protocol, breaks a rule.
pub fn streams(input: &[u8]) {
    let (size, whole) = (1 + input.len() % 13, usize::MAX);
    let sent = events(input, whole);
    assert_eq!(events(input, size), sent, "where the network splits events means nothing");
    let text = String::from_utf8_lossy(input);
    assert_eq!(sent.concat().trim_end(), text.trim_end(), "a client gets what was sent");

    let request = Fields::from_iter([("stream_options".into(), json!({"include_usage": true}))]);
    for protocol in [&Messages as &dyn Protocol, &Chat, &Responses::Create, &Gemini] {
        let Some(first) = reply(protocol, &request, &sent) else { continue };
        let (usage, said) = (protocol.usage(&first), Said::of(&first));
        let replay = protocol.as_stream(&request, &first);
        let Some(second) = reply(protocol, &request, &events(replay.as_bytes(), whole)) else {
            continue;
        };
        assert_eq!(protocol.usage(&second), usage, "a replay states the same usage");
        assert_eq!(Said::of(&second).map(|it| it.text), said.map(|it| it.text), "and words");
    }

    let framed: Vec<u8> = input.split(|byte| *byte == 0xff).flat_map(frame).collect();
    for stream in [input, &framed] {
        assert_eq!(payloads(stream, size), payloads(stream, whole), "nor where it splits frames");
    }
}

fn events(stream: &[u8], size: usize) -> Vec<String> {
    let (mut splitter, mut events) = (Splitter::default(), Vec::new());
    for piece in stream.chunks(size) {
        splitter.push(piece);
        events.extend(std::iter::from_fn(|| splitter.next_event()));
    }
    splitter.end();
    events.extend(std::iter::from_fn(|| splitter.next_event()));
    events
}

fn reply(protocol: &dyn Protocol, request: &Fields, events: &[String]) -> Option<Value> {
    let mut assembler = protocol.assembler(request);
    for data in events.iter().filter_map(|event| sse::data(event)) {
        if let Event::Last = assembler.take(&data).ok()? {
            break;
        }
    }
    assembler.finish()
}

/// A frame with the right checksums, whose headers are what comes before the first `{`.
fn frame(body: &[u8]) -> Vec<u8> {
    let headers = body.iter().take_while(|byte| **byte != b'{').count();
    let mut frame = [body.len() + 16, headers].map(|it| (it as u32).to_be_bytes()).concat();
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame.extend(body);
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame
}

/// What each frame holds, with `None` for the first that is damaged.
fn payloads(stream: &[u8], size: usize) -> Vec<Option<String>> {
    let (mut frames, mut found) = (Frames::default(), Vec::new());
    for piece in stream.chunks(size) {
        frames.push(piece);
        while let Some(frame) = frames.next_frame().transpose() {
            match frame.ok().as_ref().and_then(bedrock::payload) {
                Some(bedrock::Payload::Event(text) | bedrock::Payload::Exception(_, text)) => {
                    found.push(Some(text));
                }
                None => return [found, vec![None]].concat(),
            }
        }
    }
    found
}

#[test]
fn hold_for_changed_streams() {
    provost_testkit::try_mutants("streams", 100, streams);
}
