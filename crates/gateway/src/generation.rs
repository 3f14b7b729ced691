//! What a vendor's model takes, which its name tells by its generation.

/// A generation, such as 5.6.
type Generation = (u32, u32);

/// The first of OpenAI's models that use tools and reason at once only in Responses, and that take
/// an image at its full size.
const GPT_5_6: Generation = (5, 6);

/// Whether the name is that of one of OpenAI's own models.
pub(crate) fn is_by_openai(model: &str) -> bool {
    let series = model.strip_prefix("gpt-").or_else(|| model.strip_prefix('o'));
    series.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// Whether OpenAI refuses function tools for `model` in Chat Completions.
pub(crate) fn needs_responses(model: &str) -> bool {
    let has_no_chat = model.split('-').any(|word| ["codex", "pro"].contains(&word));
    is_by_openai(model) && has_no_chat || is_from_gpt_5_6_on(model)
}

pub(crate) fn is_from_gpt_5_6_on(model: &str) -> bool {
    gpt(model) >= Some(GPT_5_6)
}

/// Whether a temperature is sure not to be refused for the model's sake.
pub(crate) fn takes_temperature(model: &str) -> bool {
    match model.strip_prefix("claude-") {
        Some(rest) => first_in(rest).is_some_and(|it| it < (4, 7)),
        None => !is_by_openai(model) || gpt(model).is_some_and(|it| it < (5, 0)),
    }
}

/// The most tokens of an image, in either of OpenAI's protocols.
pub(crate) fn image_tokens(model: &str) -> u64 {
    match gpt(model) {
        // This model counts an image many times over, to make up for its low price.
        _ if model.contains("4o-mini") => 50_000,
        Some(generation) if generation < GPT_5_6 => 25_000,
        // 30,000 patches, at 1.2 tokens each.
        _ => 36_000,
    }
}

/// How many percent more OpenAI's priority tier costs.
pub(crate) fn priority_premium(model: &str) -> u64 {
    if gpt(model) == Some((5, 5)) { 150 } else { 100 }
}

fn gpt(model: &str) -> Option<Generation> {
    first_in(model.strip_prefix("gpt-").filter(|_| is_by_openai(model))?)
}

/// The first version in a name, as `5.6` or `4-7`. A date is none.
fn first_in(name: &str) -> Option<Generation> {
    let version = &name[name.find(|c: char| c.is_ascii_digit())?..];
    let mut numbers = version.split(|c: char| !c.is_ascii_digit());
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next().filter(|digits| digits.len() <= 2);
    Some((major, minor.and_then(|digits| digits.parse().ok()).unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_what_its_model_takes() {
        for (model, responses, temperature) in [
            ("gpt-4o-2024-08-06", false, true),
            ("gpt-4.1", false, true),
            ("gpt-5-2025-08-07", false, false),
            ("gpt-5.5", false, false),
            ("gpt-5.5-pro", true, false),
            ("gpt-5.3-codex", true, false),
            ("gpt-5.6-sol", true, false),
            ("gpt-6-luna", true, false),
            ("o3", false, false),
            ("o3-pro", true, false),
            ("gpt-oss-120b", false, true),
            ("gemini-3.1-pro-preview", false, true),
            ("claude-3-7-sonnet-latest", false, true),
            ("claude-opus-4-20250514", false, true),
            ("claude-sonnet-4-6", false, true),
            ("claude-opus-4-7", false, false),
            ("claude-sonnet-5", false, false),
            ("claude-mythos-preview", false, false),
        ] {
            let found = (needs_responses(model), takes_temperature(model));
            assert_eq!(found, (responses, temperature), "{model}");
        }
    }
}
