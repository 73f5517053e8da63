//! Jobs, and their status.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::connection::{Json, Store};
use crate::experiment::id::{AccountId, JobId};
use crate::experiment::money::Usd;
use crate::experiment::problem::Problem;
use crate::project::lock::Lock;
use crate::project::plan::{Conclusion, Plan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobStatus {
    Running,
    Completed,
    Cancelled,
    Interrupted,
    Failed,
}

impl JobStatus {
    const ALL: [Self; 5] =
        [Self::Running, Self::Completed, Self::Cancelled, Self::Interrupted, Self::Failed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub id: JobId,
    pub created_at: String,
    pub status: JobStatus,
    pub budget: Usd,
    pub error: Option<String>,
    pub conclusion: Option<Conclusion>,
}

impl Job {
    pub fn account(&self) -> AccountId {
        self.id.as_str().into()
    }
}

pub fn no_job() -> Problem {
    Problem::input("this project has no job yet").help("run `loopgauge optimize`")
}

impl Store {
    /// The caller holds the job's lock.
    pub fn add_job(&self, id: &JobId, budget: Usd, plan: &Plan) -> Result<()> {
        let mut connection = self.connection();
        let transaction = connection.transaction()?;
        transaction.execute(
            "INSERT INTO jobs (id, created_at, status, budget) VALUES (?1, ?2, 'running', ?3)",
            (id.as_str(), format!("{:.0}", Timestamp::now()), budget.nanos()),
        )?;
        transaction.execute("INSERT INTO plans VALUES (?1, ?2)", (id.as_str(), Json(plan)))?;
        Ok(transaction.commit()?)
    }

    /// Draws number the plan's tasks and arms, so after the first draw those must stay.
    pub fn set_plan(&self, id: &JobId, plan: &Plan) -> Result<()> {
        let sql = "UPDATE plans SET plan = ?2 WHERE job = ?1";
        self.connection().execute(sql, (id.as_str(), Json(plan)))?;
        Ok(())
    }

    /// A job that has drawn anything stays.
    pub fn remove_job(&self, id: &JobId) -> Result<()> {
        let mut connection = self.connection();
        let transaction = connection.transaction()?;
        if transaction.prepare("SELECT 1 FROM draws WHERE job = ?1")?.exists([id.as_str()])? {
            return Ok(());
        }
        transaction.execute("DELETE FROM plans WHERE job = ?1", [id.as_str()])?;
        transaction.execute("DELETE FROM jobs WHERE id = ?1", [id.as_str()])?;
        Ok(transaction.commit()?)
    }

    /// The caller holds the job's lock, so any claim of the job's is a dead one.
    pub fn reopen_job(&self, id: &JobId, budget: Usd) -> Result<()> {
        let connection = self.connection();
        connection.execute("DELETE FROM claims WHERE job = ?1", [id.as_str()])?;
        connection.execute(
            "UPDATE jobs SET status = 'running', budget = ?2, cancel_requested = 0, error = NULL, conclusion = NULL
             WHERE id = ?1",
            (id.as_str(), budget.nanos()),
        )?;
        Ok(())
    }

    pub fn end_job(
        &self,
        id: &JobId,
        status: JobStatus,
        error: Option<&str>,
        conclusion: Option<&Conclusion>,
    ) -> Result<()> {
        let sql = "UPDATE jobs SET status = ?2, error = ?3, conclusion = ?4 WHERE id = ?1";
        self.connection()
            .execute(sql, (id.as_str(), status.name(), error, conclusion.map(Json)))?;
        Ok(())
    }

    pub fn request_cancel(&self, id: &JobId) -> Result<()> {
        self.connection()
            .execute("UPDATE jobs SET cancel_requested = 1 WHERE id = ?1", [id.as_str()])?;
        Ok(())
    }

    pub fn cancel_requested(&self, id: &JobId) -> Result<bool> {
        let sql = "SELECT cancel_requested FROM jobs WHERE id = ?1";
        Ok(self.connection().query_row(sql, [id.as_str()], |row| row.get(0))?)
    }

    pub fn is_live(&self, id: &JobId) -> bool {
        Lock::is_held(&self.state.lock(id))
    }

    /// The latest first.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        let connection = self.connection();
        let sql = "SELECT id, created_at, status, budget, error, conclusion FROM jobs ORDER BY rowid DESC";
        let mut query = connection.prepare(sql)?;
        let jobs = query.query_map([], |row| {
            let (id, stored): (JobId, String) = (row.get::<_, String>(0)?.into(), row.get(2)?);
            let status = JobStatus::ALL.into_iter().find(|status| status.name() == stored);
            Ok(Job {
                // A job that was killed had no time to say so.
                status: status
                    .filter(|status| *status != JobStatus::Running || self.is_live(&id))
                    .unwrap_or(JobStatus::Interrupted),
                id,
                created_at: row.get(1)?,
                budget: Usd::from_nanos(row.get(3)?),
                error: row.get(4)?,
                conclusion: row.get::<_, Option<Json<_>>>(5)?.map(|conclusion| conclusion.0),
            })
        })?;
        Ok(jobs.collect::<Result<_, _>>()?)
    }

    /// The job whose id starts with `prefix`, or else the latest.
    pub fn job(&self, prefix: Option<&str>) -> Result<Job> {
        let mut jobs = self.jobs()?.into_iter();
        let Some(prefix) = prefix.map(str::to_lowercase) else {
            return Ok(jobs.next().ok_or_else(no_job)?);
        };
        let mut matching = jobs.filter(|job| job.id.as_str().starts_with(&prefix));
        let message = match (matching.next(), matching.next()) {
            (Some(job), None) => return Ok(job),
            (None, _) => format!("no job's id starts with `{prefix}`"),
            (Some(one), Some(other)) => {
                format!("`{prefix}` could be job {} or {}", one.id, other.id)
            }
        };
        Err(Problem::input(message).help("`loopgauge jobs` lists them").into())
    }

    pub fn is_synthetic(&self, id: &JobId) -> Result<bool> {
        let sql = "SELECT plan ->> '$.synthetic' FROM plans WHERE job = ?1";
        Ok(self.connection().query_row(sql, [id.as_str()], |row| row.get(0))?)
    }

    /// Every cap that a job's reuse keys have stated.
    pub fn stated_caps(&self) -> Result<Vec<Usd>> {
        let connection = self.connection();
        let sql = "SELECT DISTINCT plan -> '$.attemptCapUsd' FROM plans ORDER BY 1";
        let mut query = connection.prepare(sql)?;
        let caps = query.query_map([], |row| Ok(row.get::<_, Json<Usd>>(0)?.0))?;
        Ok(caps.collect::<Result<_, _>>()?)
    }

    pub fn plan(&self, id: &JobId) -> Result<Plan> {
        let sql = "SELECT plan FROM plans WHERE job = ?1";
        Ok(self.connection().query_row(sql, [id.as_str()], |row| row.get::<_, Json<Plan>>(0))?.0)
    }
}
