//! HMAC-SHA256 signatures, as Standard Webhooks, Slack and GitHub write them.

use axum::http::HeaderMap;
use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use jiff::Timestamp;
use provost_formats::serve::Scheme;
use ring::hmac;

pub(super) const STANDARD_ID: &str = "webhook-id";

/// How many seconds a signed time may be off, either way.
const TOLERANCE: u64 = 5 * 60;

pub(super) struct Secret(hmac::Key);

/// Why a delivery is not believed.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    Signature,
    /// It is signed, but not now.
    Time,
}

/// Where a scheme puts things.
struct Layout {
    signature: &'static str,
    version: &'static str,
    time: Option<&'static str>,
}

impl Layout {
    fn of(scheme: Scheme) -> Self {
        let (signature, version, time) = match scheme {
            Scheme::Standard => ("webhook-signature", "v1,", Some("webhook-timestamp")),
            Scheme::Slack => ("x-slack-signature", "v0=", Some("x-slack-request-timestamp")),
            Scheme::Github => ("x-hub-signature-256", "sha256=", None),
        };
        Self { signature, version, time }
    }
}

impl Secret {
    /// Standard Webhooks writes a secret as `whsec_` and base64. Any other is taken as it is.
    pub(super) fn new(scheme: Scheme, text: &str) -> Option<Self> {
        let bytes = match text.strip_prefix("whsec_").filter(|_| scheme == Scheme::Standard) {
            Some(encoded) => BASE64_STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok()?,
            None => text.into(),
        };
        (!bytes.is_empty()).then(|| Self(hmac::Key::new(hmac::HMAC_SHA256, &bytes)))
    }

    /// The headers that sign `body`, as the message `id` that is sent `now`.
    pub(super) fn sign(
        &self,
        scheme: Scheme,
        id: &str,
        now: Timestamp,
        body: &[u8],
    ) -> Vec<(&'static str, String)> {
        let (layout, time) = (Layout::of(scheme), now.as_second().to_string());
        let tag = hmac::sign(&self.0, &content(scheme, id, &time, body));
        let tag = match scheme {
            Scheme::Standard => BASE64_STANDARD.encode(tag),
            Scheme::Slack | Scheme::Github => hex::encode(tag),
        };
        let signature = format!("{}{tag}", layout.version);
        let mut headers = vec![(STANDARD_ID, id.to_owned()), (layout.signature, signature)];
        headers.extend(layout.time.map(|name| (name, time)));
        headers
    }
}

/// Checks that one of `secrets` signed `body` about `now`. Tags are compared in constant time.
pub(super) fn verify(
    scheme: Scheme,
    secrets: &[Secret],
    headers: &HeaderMap,
    body: &[u8],
    now: Timestamp,
) -> Result<(), Doubt> {
    /// A sender that is changing its secret signs with each. More would only cost time.
    const MOST_TAGS: usize = 8;

    let layout = Layout::of(scheme);
    let header = |name| headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let (id, time) = (header(STANDARD_ID), layout.time.map(header));
    let content = content(scheme, id, time.unwrap_or_default(), body);
    let decode = |tag: &str| match scheme {
        Scheme::Standard => BASE64_STANDARD.decode(tag).ok(),
        Scheme::Slack | Scheme::Github => hex::decode(tag).ok(),
    };
    let tags = header(layout.signature).split_ascii_whitespace();
    let mut tags = tags.filter_map(|it| decode(it.strip_prefix(layout.version)?)).take(MOST_TAGS);
    let is_signed =
        tags.any(|tag| secrets.iter().any(|key| hmac::verify(&key.0, &content, &tag).is_ok()));
    if !is_signed || (scheme == Scheme::Standard && id.is_empty()) {
        return Err(Doubt::Signature);
    }
    let is_fresh = |time: &str| {
        time.parse::<i64>().is_ok_and(|time| time.abs_diff(now.as_second()) <= TOLERANCE)
    };
    time.is_none_or(is_fresh).then_some(()).ok_or(Doubt::Time)
}

fn content(scheme: Scheme, id: &str, time: &str, body: &[u8]) -> Vec<u8> {
    let head = match scheme {
        Scheme::Standard => format!("{id}.{time}."),
        Scheme::Slack => format!("v0:{time}:"),
        Scheme::Github => String::new(),
    };
    [head.as_bytes(), body].concat()
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;

    const ID: &str = "msg_p5jXN8AQM9LWM0D4loKWxJek";

    /// The example that each scheme's makers publish: secret, time, body and signature.
    const EXAMPLES: [(Scheme, &str, i64, &str, &str); 3] = [
        (
            Scheme::Standard,
            concat!("whsec", "_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"),
            1_614_265_330,
            r#"{"test": 2432232314}"#,
            "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
        ),
        (
            Scheme::Slack,
            "8f742231b10e8888abcd99yyyzzz85a5",
            1_531_420_618,
            "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow\
             &channel_id=G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner\
             &command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com\
             %2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN\
             &trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
            "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503",
        ),
        (
            Scheme::Github,
            "It's a Secret to Everybody",
            0,
            "Hello, World!",
            "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17",
        ),
    ];

    #[test]
    fn published_examples_hold_and_nothing_near_them() {
        for (scheme, secret, time, body, signature) in EXAMPLES {
            let at = |offset: i64| Timestamp::from_second(time + offset).unwrap();
            let secrets = ["another", secret].map(|it| Secret::new(scheme, it).unwrap());
            let signed = secrets[1].sign(scheme, ID, at(0), body.as_bytes());
            assert_eq!(signed[1].1, signature);
            let pairs = signed.iter().map(|it| (it.0.parse().unwrap(), it.1.parse().unwrap()));
            let headers: HeaderMap = pairs.collect();
            let check = |headers: &HeaderMap, body: &str, offset| {
                verify(scheme, &secrets, headers, body.as_bytes(), at(offset))
            };
            let with = |name: &'static str, value: &str| {
                let mut headers = headers.clone();
                headers.insert(name, value.parse().unwrap());
                check(&headers, body, 0)
            };

            assert_eq!([-300, 300].map(|it| check(&headers, body, it)), [Ok(()), Ok(())]);
            assert_eq!(check(&headers, &format!("{body} "), 0), Err(Doubt::Signature));
            assert_eq!(check(&HeaderMap::new(), body, 0), Err(Doubt::Signature));
            assert!(verify(scheme, &secrets[..1], &headers, body.as_bytes(), at(0)).is_err());
            let layout = Layout::of(scheme);
            for cut in 0..signature.len() {
                assert_eq!(with(layout.signature, &signature[..cut]), Err(Doubt::Signature));
            }
            assert_eq!(with(layout.signature, &format!("v1a,AAAA {signature}")), Ok(()));
            if let Some(name) = layout.time {
                assert_eq!(with(name, &(time + 1).to_string()), Err(Doubt::Signature));
                assert_eq!(check(&headers, body, 301), Err(Doubt::Time));
                assert_eq!(check(&headers, body, -301), Err(Doubt::Time));
            }
        }
    }
}
