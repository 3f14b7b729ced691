//! Settles which pages a run writes, and shares them out among its tasks.

use std::collections::{BTreeMap, BTreeSet};

use provost_core::contract::Level;
use provost_core::error::did_you_mean;
use provost_core::id::{TaskId, TreeId};
use provost_core::lane::{Forbidden, Lane};
use provost_core::plan::{Plan, Size, Task};
use provost_core::scope::Scope;
use provost_core::writing::Writing;
use provost_core::{Error, Result};
use provost_formats::templates::{BRIEF, Topic};
use provost_gates::kept::{Page, Role};
use provost_workspace::Store;
use serde::Serialize;

use super::owners;
use super::survey::{Survey, folder_of, name_of};

/// So many subsystems fit one agent's window and its limit of steps.
const SUBSYSTEMS_A_TASK: usize = 5;
const LARGEST_PAGE: usize = 1 << 20;

/// Which docs a user asks for.
#[derive(Debug, Clone, Default)]
pub struct DocsOrder {
    /// The folders whose READMEs are written, from the top; with none, the root and each subsystem.
    pub folders: Vec<String>,
    /// Which pages under `docs/`.
    pub pages: Hierarchy,
    /// The owner in new meta files, if not the one that the repository names.
    pub owner: Option<String>,
    /// The user's own words for the agent.
    pub note: String,
}

/// A choice of the pages under `docs/`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Hierarchy {
    /// Those for which the code gives a reason.
    #[default]
    Fitting,
    /// Every one.
    All,
    /// READMEs alone.
    None,
}

/// What there is to write.
#[derive(Debug, Clone, Serialize)]
pub struct Commission {
    /// The files that will change.
    pub files: Vec<Drafted>,
    /// What is left alone, and why.
    pub notes: Vec<String>,
    /// The work; `None` if all is up to date.
    #[serde(skip)]
    pub job: Option<DocsJob>,
}

/// A file that will change.
#[derive(Debug, Clone, Serialize)]
pub struct Drafted {
    /// From the top of the repository.
    pub path: String,
    /// Whether the base lacks it.
    pub is_new: bool,
    /// How many passages an agent is asked for.
    pub requests: usize,
    /// The draft.
    pub text: String,
}

/// The work of a run that writes docs.
#[derive(Debug, Clone)]
pub struct DocsJob {
    pub(crate) plan: Plan,
    pub(crate) writing: Writing,
}

impl Commission {
    /// What `order` comes to on `tree`, for tasks in `lane`.
    pub(crate) fn new(
        store: &Store,
        tree: &TreeId,
        lane: &Lane,
        order: &DocsOrder,
    ) -> Result<Self> {
        let hidden = Forbidden::new(&lane.forbidden);
        let survey = Survey::of(store, tree, &hidden)?;
        let mut pages = chosen(&survey, order)?;
        let saved = store.read_all(tree, pages.iter().map(String::as_str))?;
        let (charter, mut notes) = (survey.contracts.charter(), Vec::new());
        pages.retain(|page| {
            let files = [Some(page.clone()), survey.new_meta(page)];
            let is_banned = files.iter().flatten().any(|path| {
                hidden.covers(path.as_ref())
                    || charter.rule(path).is_some_and(|it| it.level == Level::Forbidden)
            });
            let why = is_banned.then(|| "agents may not write there".to_owned());
            let why = why.or_else(|| obstacle(&survey, page, saved.get(page)));
            notes.extend(why.iter().map(|why| format!("{page} is left out: {why}")));
            why.is_none()
        });

        let mut writing = particulars(store, tree, &pages, order)?;
        let survey = survey.expecting(&pages, writing.clone());
        let (mut files, mut work) = (Vec::new(), Vec::new());
        for page in pages {
            let old = saved.get(&page).map_or(&[][..], Vec::as_slice);
            let before = provost_formats::Source::new(&page, old)?;
            for block in Page::new(before.text()).blocks.iter().filter(|it| it.is_edited) {
                let line = block.lines.start + 1;
                notes.push(format!(
                    "{page}:{line}: these facts were edited, so they stay as they are"
                ));
            }
            let drafts = survey.draft(&page, old)?.into_iter().map(|(path, text)| {
                let requests = Page::new(&text).positions(Role::Request).count();
                Drafted { is_new: !saved.contains_key(&path), path, requests, text }
            });
            let is_due = |it: &Drafted| it.is_new || it.requests > 0 || it.text.as_bytes() != old;
            let drafts: Vec<_> = drafts.filter(is_due).collect();
            if !drafts.is_empty() {
                let is_top = survey.facts(&page).folder.is_empty();
                work.push(Piece {
                    page,
                    is_top,
                    files: drafts.iter().map(|it| it.path.clone()).collect(),
                });
                files.extend(drafts);
            }
        }
        let tasks = share_out(work, lane, &mut writing)?;
        let plan = (!tasks.is_empty()).then(|| Plan::new(tasks, &[lane.name.as_str()])).transpose();
        let plan = plan.map_err(|mut flaws| flaws.remove(0).error)?;
        let job = plan.map(|plan| DocsJob { plan: plan.with_context(&order.note), writing });
        Ok(Self { files, notes, job })
    }
}

/// A page, with the files that change for it.
struct Piece {
    page: String,
    /// Whether it speaks of the whole repository, and so links to the others.
    is_top: bool,
    files: Vec<String>,
}

fn chosen(survey: &Survey, order: &DocsOrder) -> Result<Vec<String>> {
    let mut pages = Vec::new();
    if order.folders.is_empty() {
        pages.push(survey.readme_of(""));
        pages.extend(survey.subsystems.values().cloned());
    }
    for folder in &order.folders {
        let mut paths = survey.paths.iter();
        if !folder.is_empty() && !paths.any(|path| path.starts_with(&format!("{folder}/"))) {
            let folders: BTreeSet<_> = survey.paths.iter().map(|path| folder_of(path)).collect();
            let known = folders.into_iter().map(|it| if it.is_empty() { "." } else { it });
            return Err(Error::input(format!("the base has no folder `{folder}`"))
                .hint(did_you_mean(folder, known)));
        }
        pages.push(survey.readme_of(folder));
    }
    let fits = |topic: &Topic| {
        let facts = survey.facts(&topic.path);
        let has_reason = |names: &Vec<String>| names.iter().any(|it| facts.named(it).is_some());
        topic.when.as_ref().is_none_or(has_reason)
    };
    for topic in survey.templates.pages.iter().filter(|_| order.pages != Hierarchy::None) {
        let new = (order.pages == Hierarchy::All || fits(topic)).then_some(topic.path.as_str());
        pages.extend(survey.place_of(topic).or(new).map(str::to_owned));
    }
    let mut seen = BTreeSet::new();
    pages.retain(|page| seen.insert(page.clone()));
    Ok(pages)
}

/// Why writing `page` would harm what is there.
fn obstacle(survey: &Survey, page: &str, saved: Option<&Vec<u8>>) -> Option<String> {
    let stem = |path: &str| path.rsplit_once('.').map_or(path, |(stem, _)| stem).to_lowercase();
    let is_text = |path: &str| {
        [".rst", ".adoc", ".txt", ".mdx", ".markdown"].iter().any(|it| path.ends_with(it))
    };
    let is_other_form =
        |it: &&String| is_text(it) && stem(it) == stem(page) || it.to_lowercase() == stem(page);
    let mut above = page.match_indices('/').map(|(at, _)| &page[..at]);
    let Some(saved) = saved else {
        return if survey.paths.contains(page) {
            Some("it is a link".to_owned())
        } else if let Some(file) = above.find(|folder| survey.paths.contains(*folder)) {
            Some(format!("{file} is no folder"))
        } else {
            survey.paths.iter().find(is_other_form).map(|other| format!("it would hide {other}"))
        };
    };
    if saved.len() > LARGEST_PAGE {
        return Some("it is larger than 1 MiB".to_owned());
    }
    // What is put after a fence or a comment that never ends would be swallowed by it.
    let probe = format!("{}\n\n# End\n", provost_formats::Source::new(page, saved).ok()?.text());
    let probe = Page::new(&probe);
    if probe.lines.last().is_some_and(|it| it.role != Role::Text) {
        return Some("a code block or a comment in it is never closed".to_owned());
    }
    let is_markdown = [".md", ".markdown"].iter().any(|it| page.to_lowercase().ends_with(it));
    (!is_markdown).then(|| "it is not Markdown".to_owned())
}

/// What new files say that the tree's code does not.
fn particulars(
    store: &Store,
    tree: &TreeId,
    pages: &[String],
    order: &DocsOrder,
) -> Result<Writing> {
    let files = store.read_all(tree, owners::PLACES)?;
    let rules = owners::PLACES.iter().find_map(|place| Some((place, files.get(*place)?)));
    let rules = rules.map(|(path, bytes)| provost_formats::Source::new(path, bytes)).transpose()?;
    let user = Some(store.repository().identity()).filter(|it| !it.is_fallback()).map(|it| it.name);
    let owner = |page: &String| {
        let listed = || owners::of(folder_of(page), rules.as_ref()?.text());
        Some((page.clone(), order.owner.clone().or_else(listed).or_else(|| user.clone())?))
    };
    Ok(Writing {
        pages: BTreeMap::new(),
        owners: pages.iter().filter_map(owner).collect(),
        project: name_of(&store.repository().root().to_string_lossy()).to_owned(),
        date: jiff::ZonedDateTime::now().date().to_string(),
    })
}

/// Subsystems side by side, and the pages that link to them last. A small project is one task.
fn share_out(work: Vec<Piece>, lane: &Lane, writing: &mut Writing) -> Result<Vec<Task>> {
    let is_small = work.iter().filter(|it| !it.is_top).count() <= SUBSYSTEMS_A_TASK;
    let (last, first): (Vec<_>, Vec<_>) = work.iter().partition(|it| is_small || it.is_top);
    let mut task = |id: String, subject: &str, pieces: &[&Piece]| -> Result<Task> {
        let files: Vec<_> = pieces.iter().flat_map(|it| it.files.iter().cloned()).collect();
        let scope = Scope::try_from(files.iter().map(|it| literal(it)).collect::<Vec<_>>())?;
        let listed: Vec<_> = files.iter().map(|it| format!("- {it}")).collect();
        let goal =
            format!("Document {subject}.\n\n{}", BRIEF.replace("{files}", &listed.join("\n")));
        let task = Task::new(TaskId::new(id), goal, lane.name.clone(), scope);
        writing.pages.insert(task.id.clone(), pieces.iter().map(|it| it.page.clone()).collect());
        Ok(Task { size: if pieces.len() > 2 { Size::Large } else { Size::Medium }, ..task })
    };
    let subject = |pieces: &[&Piece]| match pieces.iter().any(|it| it.is_top) {
        true => "the project".to_owned(),
        false => crate::start::few_of(&Vec::from_iter(
            pieces.iter().map(|it| folder_of(&it.page).to_owned()),
        )),
    };
    let mut tasks = Vec::new();
    for (at, pieces) in first.chunks(SUBSYSTEMS_A_TASK).enumerate() {
        tasks.push(task(format!("subsystems-{}", at + 1), &subject(pieces), pieces)?);
    }
    if !last.is_empty() {
        let deps = tasks.iter().map(|it| it.id.clone()).collect();
        tasks.push(Task { deps, ..task("docs".to_owned(), &subject(&last), &last)? });
    }
    Ok(tasks)
}

/// A glob for `path` alone.
fn literal(path: &str) -> String {
    let escape = |it: char| if "*?[]{}".contains(it) { format!("[{it}]") } else { it.to_string() };
    path.chars().map(escape).collect()
}
