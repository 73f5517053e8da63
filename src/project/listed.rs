//! The further projects that `projects:` lists, and those that they list in turn.

use std::path::Path;

use anyhow::Result;

use super::open::{CONFIG_NAME, Project};
use crate::experiment::problem::Problem;

const MOST_PROJECTS: usize = 100;

/// Without `project` itself, in the order in which they are listed.
pub fn listed_projects(project: &Project) -> Result<Vec<Project>> {
    let mut found = Vec::new();
    add_listed(&mut vec![project.clone()], &mut found)?;
    Ok(found)
}

/// `chain` leads from the job's own project to the one whose list is read.
fn add_listed(chain: &mut Vec<Project>, found: &mut Vec<Project>) -> Result<()> {
    let Some(lister) = chain.last().cloned() else { return Ok(()) };
    for entry in &lister.config.projects {
        let refuse = |fault: &str, help: &str| {
            let (file, entry) = (lister.config_path.display(), entry.display());
            Err(Problem::input(format!("{file}: projects: `{entry}` {fault}")).help(help).into())
        };
        let path = lister.locate(entry);
        let config_path = if path.is_dir() { path.join(CONFIG_NAME) } else { path.clone() };
        if !path.exists() {
            let help = format!("a path in this list starts at {}", lister.root.display());
            return refuse("does not exist", &help);
        } else if !config_path.exists() {
            return refuse(&format!("has no {CONFIG_NAME}"), "run `loopgauge init` there");
        }
        let listed = Project::open(&config_path)?;
        if let Some(start) = chain.iter().position(|other| other.root == listed.root) {
            let names: Vec<_> = chain[start..].iter().chain([&listed]).map(Project::name).collect();
            let circle = format!("closes a circle: {}", names.join(" lists "));
            return refuse(&circle, "list the others in one project only, and run the job there");
        } else if found.iter().any(|other| other.root == listed.root) {
            return refuse(
                "is listed twice",
                "list it once, here or in a project that this one lists",
            );
        } else if found.len() == MOST_PROJECTS {
            return refuse(&format!("is over the limit of {MOST_PROJECTS} projects"), "list fewer");
        }
        found.push(listed.clone());
        chain.push(listed);
        add_listed(chain, found)?;
        chain.pop();
    }
    Ok(())
}

/// Says which project a problem is with. `root` is its folder.
pub fn in_project(root: &Path, error: anyhow::Error) -> anyhow::Error {
    let place = format!("in the project at {}", root.display());
    match error.downcast::<Problem>() {
        Ok(problem) => {
            Problem { message: format!("{place}: {}", problem.message), ..problem }.into()
        }
        Err(error) => error.context(place),
    }
}
