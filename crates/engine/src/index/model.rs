//! The model for search by meaning: where it is, and its download.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use provost_core::id::Digest;
use provost_core::{Doing, Error, Result};
use provost_index::store::Index;
use provost_index::vectors::{Model, Vectors};

use crate::Engine;
use crate::home::{make_private, replace};

const HUB: &str = "https://huggingface.co";
const NAME: &str = "sentence-transformers/all-MiniLM-L6-v2";
const REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";

/// The small one comes first, so a wrong server is found out early.
const FILES: [Pinned; 2] = [
    Pinned {
        name: "vocab.txt",
        bytes: 231_508,
        sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
    },
    Pinned {
        name: "model.safetensors",
        bytes: 90_868_376,
        sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    },
];

const VARIABLE: &str = "PROVOST_EMBEDDING_MODEL";

#[derive(Debug, Clone, Copy)]
struct Pinned {
    name: &'static str,
    bytes: usize,
    sha256: &'static str,
}

/// The files of the model that this machine lacks.
#[derive(Debug)]
pub struct ModelDownload {
    hub: String,
    folder: PathBuf,
    files: Vec<Pinned>,
    is_forbidden: bool,
}

impl Engine {
    /// The vectors of `index`, or `None` while there is no model. This never downloads.
    pub fn vectors(&self, index: &Index) -> Result<Option<Vectors>> {
        self.embedding_model()?.map(|model| Vectors::open(index.folder(), model)).transpose()
    }

    /// The model in the folder that the user names, or else the downloaded one, if it is there.
    pub fn embedding_model(&self) -> Result<Option<Model>> {
        let Some(folder) = self.named_model()? else {
            // A damaged download is as good as none, and the next build replaces it.
            return Ok(Model::load(&self.downloaded_model()?).ok());
        };
        Model::load(&folder).map(Some).map_err(|error| {
            error.hint(format!(
                "{VARIABLE}, or else `embedding_model` in config.toml, must name a folder with the \
                 model.safetensors and vocab.txt of {NAME}"
            ))
        })
    }

    /// What has to be downloaded for there to be a model. This checks the hash of what is there.
    pub fn model_download(&self) -> Result<Option<ModelDownload>> {
        if self.named_model()?.is_some() {
            return Ok(None);
        }
        let folder = self.downloaded_model()?;
        let files: Vec<_> = FILES.into_iter().filter(|file| !file.is_in(&folder)).collect();
        let hub = self.variable("HF_ENDPOINT").unwrap_or(HUB).trim_end_matches('/').to_owned();
        let is_forbidden = (self.variable("HF_HUB_OFFLINE"))
            .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()));
        Ok((!files.is_empty()).then_some(ModelDownload { hub, folder, files, is_forbidden }))
    }

    /// A repository has no say in this, trusted or not.
    fn named_model(&self) -> Result<Option<PathBuf>> {
        if let Some(folder) = self.variable(VARIABLE) {
            return Ok(Some(folder.into()));
        }
        let named = self.users_settings()?.embedding_model;
        Ok(named.map(|folder| match (folder.strip_prefix("~"), self.variable("HOME")) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => self.home.config_file().with_file_name("").join(folder),
        }))
    }

    fn downloaded_model(&self) -> Result<PathBuf> {
        Ok(self.home.data()?.join("models").join(format!("all-MiniLM-L6-v2-{}", &REVISION[..8])))
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

impl ModelDownload {
    /// The model's name on the hub.
    pub fn name(&self) -> &'static str {
        NAME
    }

    /// The server, without any credentials in its address.
    pub fn host(&self) -> &str {
        let address = self.hub.split_once("://").map_or(&*self.hub, |(_, rest)| rest);
        let address = address.rsplit_once('@').map_or(address, |(_, rest)| rest);
        address.split(['/', '?']).next().unwrap_or(address)
    }

    /// Where the files will be.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// How much there is to download.
    pub fn bytes(&self) -> usize {
        self.files.iter().map(|file| file.bytes).sum()
    }

    /// Fails if the user has ruled downloads out.
    pub fn check_allowed(&self) -> Result<()> {
        if self.is_forbidden {
            return Err(advised(Error::input("HF_HUB_OFFLINE forbids downloading the model")));
        }
        Ok(())
    }

    /// Downloads the files. Each appears whole and checked, or not at all.
    pub async fn run(&self, progress: impl Fn(usize)) -> Result<()> {
        self.check_allowed()?;
        make_private(&self.folder)?;
        // A second build waits here, and then finds the files there.
        let turn = File::open(&self.folder).and_then(|folder| folder.lock().map(|()| folder));
        let _turn = turn.doing(format_args!("lock {}", self.folder.display()))?;
        let mut done = 0;
        for file in &self.files {
            if !file.is_in(&self.folder) {
                self.fetch(file, |bytes| progress(done + bytes)).await.map_err(advised)?;
            }
            done += file.bytes;
        }
        Ok(())
    }

    async fn fetch(&self, file: &Pinned, progress: impl Fn(usize)) -> Result<()> {
        let path = self.folder.join(file.name);
        // What is there is damaged, and must not be used should the download fail.
        let _ = fs::remove_file(&path);
        let url = format!("{}/{NAME}/resolve/{REVISION}/{}", self.hub, file.name);
        let bytes =
            provost_gateway::download_showing(&url, file.bytes + (1 << 20), progress).await?;
        if !file.matches(&bytes) {
            let (host, name) = (self.host(), file.name);
            return Err(Error::machine(format!("the {name} from {host} has the wrong SHA-256")));
        }
        replace(&path, &bytes).doing(format_args!("write {}", path.display()))
    }
}

impl Pinned {
    fn is_in(&self, folder: &Path) -> bool {
        fs::read(folder.join(self.name)).is_ok_and(|bytes| self.matches(&bytes))
    }

    fn matches(&self, bytes: &[u8]) -> bool {
        Digest::of(bytes).as_str() == self.sha256
    }
}

fn advised(error: Error) -> Error {
    error.hint(format!(
        "run `provost index build` again once online, or set HF_ENDPOINT to a mirror or {VARIABLE} \
         to a folder with the model"
    ))
}
