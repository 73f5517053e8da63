//! Who works in a repository, where, and what was taken back. Each is empty if git can't tell.

use super::checkout::Checkout;
use super::command::{Git, records};
use crate::experiment::text::lossy;

/// Outside a repository too.
pub fn user_email(folder: &std::path::Path) -> Option<String> {
    Git::reading(folder).args(["config", "user.email"]).line().ok().filter(|it| !it.is_empty())
}

impl Checkout {
    pub fn user_email(&self) -> Option<String> {
        user_email(&self.top)
    }

    pub fn branch(&self) -> Option<String> {
        self.answer(&["symbolic-ref", "--short", "HEAD"])
    }

    pub fn first_commit(&self) -> Option<String> {
        self.answer(&["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"])
    }

    /// Of the commits up to HEAD that say that they revert another.
    pub fn revert_messages(&self) -> Vec<String> {
        let format = ["rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%B%x00"];
        let wanted = [
            "--basic-regexp",
            "--grep=This reverts commit ",
            "--grep=^Revert \"",
            "--grep=^Reverts .*#",
        ];
        let listed = Git::reading(&self.top).args(format).args(wanted).args(["HEAD", "--"]).run();
        let listed = listed.unwrap_or_default();
        let messages = records(&listed).map(|it| lossy(it).trim().to_owned());
        messages.filter(|message| !message.is_empty()).collect()
    }

    fn answer(&self, arguments: &[&str]) -> Option<String> {
        Git::reading(&self.top).args(arguments).line().ok().filter(|line| !line.is_empty())
    }
}
