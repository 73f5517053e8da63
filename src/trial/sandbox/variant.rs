//! Lays today's context files and a variant of them over the tree, and takes them off again
//! before the patch is made.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::workspace::{PATCH_BYTES, Workspace};
use crate::experiment::arm::Arm;
use crate::experiment::context::{ContextFile, TodaysContext};
use crate::system::git::{LINK_MODE, TreeListing, amend_start};
use crate::trial::order::TrialConfig;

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
    pub fn lay(workspace: &Workspace, arm: &Arm, config: &TrialConfig) -> Result<Self> {
        let today = config.today.as_ref();
        let outdated = today.map(|today| outdated(&workspace.listing, today)).unwrap_or_default();
        if arm.context.is_none() && outdated.is_empty() {
            return Ok(Self::default());
        }
        let context = arm.context.clone().unwrap_or_default();
        let tree = workspace.tree();
        let attic = tempfile::tempdir_in(&workspace.layout.private)?;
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
        // A folder's files go before it does, and come back after it.
        outdated.keys().rev().try_for_each(|path| displace(path))?;
        for (path, file) in outdated.iter().filter_map(|(path, file)| Some((path, (*file)?))) {
            let content = BASE64_STANDARD.decode(&file.base64)?;
            match file.mode {
                LINK_MODE => symlink(OsStr::from_bytes(&content), tree.clear(path)?)?,
                mode => tree.write(path, &content, mode & 0o100 != 0)?,
            }
        }
        context.remove.iter().try_for_each(|path| displace(&from_top(path)))?;
        for (path, text) in &context.replace {
            displace(&from_top(path))?;
            tree.write(&from_top(path), text.as_bytes(), false)?;
        }
        if let Some(text) = &context.append {
            // `CLAUDE.md` is often a link to `AGENTS.md`.
            let named = from_top(config.instruction_file(arm));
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
        let tree = workspace.layout.tree();
        let written = laid
            .iter()
            .copied()
            .filter(|path| tree.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir()));
        // Git drops these by itself, when it adds the link that took their folder's place.
        let beyond_link =
            |path: &Path| path.ancestors().skip(1).any(|it| tree.join(it).is_symlink());
        amend_start(
            &tree,
            &tracked.chain(written).filter(|path| !beyond_link(path)).collect::<Vec<_>>(),
        )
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

/// The paths at which the base differs from today's context, each with today's file if it has one.
fn outdated<'a>(
    base: &'a TreeListing,
    today: &'a TodaysContext,
) -> BTreeMap<&'a Path, Option<&'a ContextFile>> {
    let gone =
        base.files.keys().filter(|path| today.covers(path) && !today.files.contains_key(*path));
    let mut outdated: BTreeMap<_, _> = gone.map(|path| (path.as_path(), None)).collect();
    for (path, file) in &today.files {
        if base.files.get(path).is_none_or(|it| (it.mode, &it.object) != (file.mode, &file.object))
        {
            let in_the_way = path.ancestors().skip(1).filter(|it| base.files.contains_key(*it));
            outdated
                .extend(in_the_way.map(|path| (path, None)).chain([(path.as_path(), Some(file))]));
        }
    }
    outdated
}
