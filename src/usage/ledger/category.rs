//! The activities that tokens are spent on.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    SysPrompt,
    TaskBrief,
    CodeRead,
    CodeEdit,
    LapRead,
    DocMaintenance,
    TestExec,
    SearchNav,
    ReasoningOut,
    HarnessOverhead,
    /// The judge, which is no part of a run's total.
    ScoringExternal,
    /// What the meter or the agent counted, and the transcript doesn't show.
    #[serde(other)]
    Remainder,
}

impl Category {
    /// Those that every ledger lists, even at zero.
    pub const USUAL: [Self; 10] = [
        Self::SysPrompt,
        Self::TaskBrief,
        Self::CodeRead,
        Self::CodeEdit,
        Self::LapRead,
        Self::DocMaintenance,
        Self::TestExec,
        Self::SearchNav,
        Self::ReasoningOut,
        Self::HarnessOverhead,
    ];

    /// For readers. `name` is the JSON's.
    pub fn label(self) -> &'static str {
        match self {
            Self::SysPrompt => "system prompt",
            Self::TaskBrief => "the request",
            Self::CodeRead => "reading code",
            Self::CodeEdit => "editing code",
            Self::LapRead => "reading docs",
            Self::DocMaintenance => "editing docs",
            Self::TestExec => "running tests",
            Self::SearchNav => "searching",
            Self::ReasoningOut => "thinking and replies",
            Self::HarnessOverhead => "the agent's overhead",
            Self::ScoringExternal => "the judge",
            Self::Remainder => "unexplained",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::SysPrompt => "sys_prompt",
            Self::TaskBrief => "task_brief",
            Self::CodeRead => "code_read",
            Self::CodeEdit => "code_edit",
            Self::LapRead => "lap_read",
            Self::DocMaintenance => "doc_maintenance",
            Self::TestExec => "test_exec",
            Self::SearchNav => "search_nav",
            Self::ReasoningOut => "reasoning_out",
            Self::HarnessOverhead => "harness_overhead",
            Self::ScoringExternal => "scoring_external",
            Self::Remainder => "remainder",
        }
    }
}
