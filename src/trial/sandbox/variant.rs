//! Lays a context variant over the tree, and takes it off again before the patch is made.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::workspace::{PATCH_BYTES, Workspace};
use crate::experiment::arm::{AgentKind, Arm, Provider};
use crate::system::git::amend_start;

/// The file at the project's root that the arm's agent reads its instructions from.
pub fn instruction_file(arm: &Arm) -> &'static str {
    match (arm.agent, arm.provider) {
        (AgentKind::ClaudeCode, _) | (AgentKind::Api, Provider::Anthropic) => "CLAUDE.md",
        _ => "AGENTS.md",
    }
}

/// Paths are from the top of the tree.
#[derive(Default)]
pub struct Variant {
    /// What was at each path, moved out of the way. In the order laid.
    displaced: Vec<(PathBuf, Option<PathBuf>)>,
    /// The text at the end of a file whose other lines the agent may change as usual.
    appended: Option<(PathBuf, String)>,
    attic: Option<tempfile::TempDir>,
}

impl Variant {
    pub fn lay(workspace: &Workspace, arm: &Arm) -> Result<Self> {
        let Some(context) = &arm.context else { return Ok(Self::default()) };
        let (tree, attic) = (workspace.tree(), tempfile::tempdir_in(&workspace.layout.private)?);
        let from_top = |path: &str| -> PathBuf {
            let path = workspace.layout.prefix.join(path);
            path.components().filter(|part| *part != std::path::Component::CurDir).collect()
        };
        let mut variant = Self::default();
        let mut displace = |path: &Path| -> Result<()> {
            let aside = attic.path().join(variant.displaced.len().to_string());
            let place = tree.locate(path).filter(|place| place.symlink_metadata().is_ok());
            let moved = place.map(|place| fs::rename(place, &aside).map(|()| aside)).transpose()?;
            variant.displaced.push((path.into(), moved));
            Ok(())
        };
        context.remove.iter().try_for_each(|path| displace(&from_top(path)))?;
        for (path, text) in &context.replace {
            displace(&from_top(path))?;
            tree.write(&from_top(path), text.as_bytes(), false)?;
        }
        if let Some(text) = &context.append {
            // `CLAUDE.md` is often a link to `AGENTS.md`.
            let named = from_top(instruction_file(arm));
            let real = tree.0.join(&named).canonicalize().ok();
            let path = real.and_then(|it| Some(it.strip_prefix(&tree.0).ok()?.to_owned()));
            let path = path.unwrap_or(named);
            let before = tree.read(&path, PATCH_BYTES);
            if before.is_none() {
                displace(&path)?;
            }
            let added =
                format!("{}{}\n", if before.is_some() { "\n" } else { "" }, text.trim_end());
            tree.write(&path, &[before.unwrap_or_default(), added.clone().into()].concat(), false)?;
            variant.appended = Some((path, added));
        }
        variant.commit(workspace)?;
        Ok(Self { attic: Some(attic), ..variant })
    }

    /// So that the agent's `git status` is clean, and its `git checkout` keeps the variant.
    fn commit(&self, workspace: &Workspace) -> Result<()> {
        let laid =
            self.displaced.iter().map(|it| &it.0).chain(self.appended.iter().map(|it| &it.0));
        let laid: Vec<_> = laid.collect();
        let tracked = workspace.listing.files.keys();
        let tracked = tracked.filter(|file| laid.iter().any(|path| file.starts_with(path)));
        let written =
            laid.iter().copied().filter(|path| workspace.layout.tree().join(path).is_file());
        amend_start(&workspace.layout.tree(), &tracked.chain(written).collect::<Vec<_>>())
    }

    /// The agent's changes to removed and replaced files are lost with them.
    pub fn lift(self, workspace: &Workspace) -> Result<()> {
        let tree = workspace.tree();
        if let Some((path, added)) = &self.appended
            && let Some(mut text) = tree.read(path, PATCH_BYTES)
            && let Some(start) = memchr::memmem::rfind(&text, added.as_bytes())
        {
            text.drain(start..start + added.len());
            let entry = workspace.listing.files.get(path);
            tree.write(path, &text, entry.is_some_and(|entry| entry.mode & 0o100 != 0))?;
        }
        for (path, aside) in self.displaced.iter().rev() {
            match aside {
                Some(aside) => fs::rename(aside, tree.clear(path)?)?,
                None => tree.remove(path)?,
            }
        }
        drop(self.attic);
        Ok(())
    }
}
