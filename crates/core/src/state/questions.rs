//! A run's questions: which are open, and what the answers allow.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::id::{QuestionId, TaskId};
use crate::question::{Answer, Choice, Meaning, Question};

/// All the questions of one run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Questions {
    all: BTreeMap<QuestionId, Asked>,
    open: BTreeSet<QuestionId>,
    /// The question on each subject that is open, or whose answer still holds.
    standing: HashMap<String, QuestionId>,
    grants: BTreeSet<String>,
}

/// A question that was put.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    /// Its id.
    pub id: QuestionId,
    /// The task that raised it.
    pub task: Option<TaskId>,
    /// The question.
    pub question: Question,
    /// Its answer, once it has one.
    pub answer: Option<Answer>,
}

/// What the record says of a request that needs a person's word.
#[derive(Debug, Clone, Copy)]
pub enum Ruling<'a> {
    /// Nobody has been asked.
    Unasked,
    /// This question is about it.
    Open(QuestionId),
    /// An earlier answer covers it.
    Granted,
    /// It was answered.
    Answered(QuestionId, &'a Choice, &'a Answer),
}

impl Questions {
    /// The open questions, oldest first.
    pub fn unanswered(&self) -> impl Iterator<Item = &Asked> {
        self.open.iter().map(|id| &self.all[id])
    }

    /// Every question, oldest first.
    pub fn all(&self) -> impl Iterator<Item = &Asked> {
        self.all.values()
    }

    /// Whether this question still waits for an answer.
    pub fn is_open(&self, id: QuestionId) -> bool {
        self.open.contains(&id)
    }

    /// The id of the next question.
    pub fn next_id(&self) -> QuestionId {
        QuestionId(self.all.len() as u64 + 1)
    }

    /// What the record says of a request that would raise `question`.
    pub fn ruling(&self, question: &Question) -> Ruling<'_> {
        if question.grants().any(|grant| self.grants.contains(grant)) {
            return Ruling::Granted;
        }
        let Some(asked) = self.standing.get(&question.subject).map(|id| &self.all[id]) else {
            return Ruling::Unasked;
        };
        let answered = asked
            .answer
            .as_ref()
            .and_then(|answer| Some((asked.question.choice(answer.key)?, answer)));
        answered.map_or(Ruling::Open(asked.id), |(choice, answer)| {
            Ruling::Answered(asked.id, choice, answer)
        })
    }

    pub(super) fn open(&mut self, id: QuestionId, task: Option<TaskId>, question: &Question) {
        self.open.insert(id);
        self.standing.insert(question.subject.clone(), id);
        self.all.insert(id, Asked { id, task, question: question.clone(), answer: None });
    }

    /// Notes an answer to an open question, and returns the question's task and what it means.
    pub(super) fn answer(
        &mut self,
        id: QuestionId,
        answer: &Answer,
    ) -> Option<(Option<TaskId>, Meaning)> {
        let asked = self.all.get_mut(&id).filter(|_| self.open.contains(&id))?;
        let meaning = asked.question.choice(answer.key)?.means.clone();
        asked.answer = Some(answer.clone());
        let task = asked.task.clone();
        self.open.remove(&id);
        if let Meaning::Grant(grant) = &meaning {
            self.grants.insert(grant.clone());
            self.withdraw(|other| other.question.grants().any(|wanted| wanted == grant));
        }
        Some((task, meaning))
    }

    pub(super) fn use_up(&mut self, id: QuestionId) {
        if let Some(asked) = self.all.get(&id) {
            self.standing.remove(&asked.question.subject);
        }
    }

    /// Closes the open questions that have become `moot`.
    pub(super) fn withdraw(&mut self, moot: impl Fn(&Asked) -> bool) {
        let closed: Vec<_> =
            self.unanswered().filter(|asked| moot(asked)).map(|asked| asked.id).collect();
        for id in closed {
            self.open.remove(&id);
            self.use_up(id);
        }
    }
}
