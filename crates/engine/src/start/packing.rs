//! The terms on which a run would pack its first message, for showing a pack outside any run.

use std::path::Path;

use provost_core::Result;
use provost_core::id::ModelName;
use provost_core::mask::Masker;

use crate::Engine;

impl Engine {
    /// The most tokens of a pack for a run in `dir`, and the secrets that it would leave out.
    pub fn packing(
        &self,
        dir: &Path,
        model: Option<ModelName>,
        notices: &mut Vec<String>,
    ) -> Result<(u64, Masker)> {
        let settings = self.settings_at(dir, notices)?;
        let gateway = self.gateway(&settings)?;
        let model =
            model.or(settings.model.clone()).or_else(|| gateway.providers().default_model().ok());
        let listed = model.and_then(|model| gateway.price(&model).ok()?.context_limit);
        Ok((settings.window().room_for_pack(listed), self.masker_at(dir)))
    }
}
