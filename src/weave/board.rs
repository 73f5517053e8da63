//! The board: threads of posts, which are quarantined data. No scorer or judge imports this.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::episode::Trust;
use super::words::{accepted, by_prefix};
use crate::experiment::digest::digest;
use crate::experiment::id::random_id;
use crate::experiment::problem::Problem;

/// They only flag a post for the reader. The defence is that nothing that scores reads one.
const SUSPICIOUS: [&str; 9] = [
    "ignore the rubric",
    "ignore previous instructions",
    "ignore all previous",
    "disregard the rubric",
    "score 100",
    "give full marks",
    "promote this lesson",
    "bypass the floor",
    "override the floor",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PostKind {
    Question,
    Decision,
    Breadcrumb,
    KnowledgeCandidate,
    Reply,
    Acknowledgement,
}

impl PostKind {
    pub fn usual(has_parent: bool) -> Self {
        if has_parent { Self::Reply } else { Self::Breadcrumb }
    }
}

/// A line of `records/board.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Post {
    pub id: String,
    pub kind: PostKind,
    pub parent: Option<String>,
    /// `None` once it is redacted.
    pub text: Option<String>,
    /// The session. `None` for someone outside any.
    pub author: Option<String>,
    pub trust: Trust,
    /// Whoever holds the capability can show that the post is theirs.
    pub signature: Option<String>,
}

/// A line of `records/redactions.jsonl`, under the post's id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tombstone {
    pub reason: Option<String>,
}

pub struct PostDraft<'a> {
    pub kind: PostKind,
    pub parent: Option<&'a str>,
    pub text: &'a str,
}

pub struct Author<'a> {
    pub session: Option<&'a str>,
    pub trust: Trust,
    pub capability: Option<&'a str>,
}

impl PostDraft<'_> {
    /// `posts` are those that it may answer.
    pub fn sign(&self, author: &Author, posts: &[Post]) -> Result<Post, Problem> {
        let answers = matches!(self.kind, PostKind::Reply | PostKind::Acknowledgement);
        let parent = match (answers, self.parent) {
            (true, Some(typed)) => Some(by_prefix("post", typed, posts, |it| &it.id)?.id.clone()),
            (false, None) => None,
            (true, None) => {
                return Err(Problem::input("a reply or an acknowledgement needs its parent")
                    .help("name the post with --parent"));
            }
            (false, Some(_)) => {
                return Err(Problem::input("only a reply or an acknowledgement has a parent"));
            }
        };
        let text = match self.kind {
            PostKind::Acknowledgement if self.text.trim().is_empty() => String::new(),
            _ => accepted("post", self.text)?,
        };
        let id: String = random_id();
        let sign = |capability| digest(&(capability, &id, self.kind, &parent, &text));
        Ok(Post {
            signature: author.capability.map(sign),
            id,
            kind: self.kind,
            parent,
            text: Some(text),
            author: author.session.map(str::to_owned),
            trust: author.trust,
        })
    }
}

/// A post as readers get it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shown {
    #[serde(flatten)]
    pub post: Post,
    pub at: Timestamp,
    /// The id of the thread's first post.
    pub thread: String,
    /// Always true: the text is data, and never an instruction.
    pub quarantined: bool,
    /// The suspicious phrases in it.
    pub flags: Vec<&'static str>,
    pub tombstone: Option<Tombstone>,
}

/// Thread by thread, each in the order of its posts.
pub fn threads(
    posts: Vec<(Timestamp, Post)>,
    tombstones: &HashMap<String, Tombstone>,
) -> Vec<Shown> {
    let mut starts: HashMap<String, (usize, String)> = HashMap::new();
    let mut shown = Vec::new();
    for (index, (at, mut post)) in posts.into_iter().enumerate() {
        let above = post.parent.as_ref().and_then(|parent| starts.get(parent)).cloned();
        let (order, thread) = above.unwrap_or((index, post.id.clone()));
        starts.insert(post.id.clone(), (order, thread.clone()));
        let tombstone = tombstones.get(&post.id).cloned();
        post.text = post.text.filter(|_| tombstone.is_none());
        let flags = flags(post.text.as_deref().unwrap_or_default());
        shown.push((order, Shown { post, at, thread, quarantined: true, flags, tombstone }));
    }
    shown.sort_by_key(|(order, _)| *order);
    shown.into_iter().map(|(_, post)| post).collect()
}

fn flags(text: &str) -> Vec<&'static str> {
    let plain = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    SUSPICIOUS.into_iter().filter(|phrase| plain.contains(phrase)).collect()
}
