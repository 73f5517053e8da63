//! Takes attempts from another project's store, so that nobody pays for them twice.

use anyhow::Result;

use super::attempts::insert;
use super::bills;
use super::connection::{Json, Store};
use crate::experiment::attempt::Attempt;
use crate::project::attempt_files::AttemptFiles;
use crate::system::files;

impl Store {
    /// Those whose keys start with `their_prefix`, with their bills, grades and files. They stay
    /// on the account of the job that paid for them.
    pub fn copy_attempts(&self, from: &Store, their_prefix: &str, our_prefix: &str) -> Result<()> {
        for (account, key, attempt) in from.paid_attempts(their_prefix)? {
            let id = attempt.id.as_str();
            let is_known = self
                .connection()
                .prepare_cached("SELECT 1 FROM attempts WHERE id = ?1")?
                .exists([id])?;
            if is_known || !AttemptFiles::of(&from.state, &attempt.id).has_patch() {
                continue;
            }
            let folder = self.state.attempt(&attempt.id);
            files::remove(&folder)?;
            files::copy(&from.state.attempt(&attempt.id), &folder)?;
            let paid = from.bills(&attempt.id)?;
            let grades = from.grades(id)?;
            let mut connection = self.connection();
            let transaction = connection.transaction()?;
            insert(
                &transaction,
                &account,
                Some(&key.replacen(their_prefix, our_prefix, 1)),
                &attempt,
            )?;
            paid.iter().try_for_each(|bill| bills::record(&transaction, bill))?;
            for (checks_key, grade) in grades {
                transaction
                    .execute("INSERT INTO grades VALUES (?1, ?2, ?3)", (id, checks_key, grade))?;
            }
            transaction.commit()?;
        }
        Ok(())
    }

    /// Each with its account and its key.
    fn paid_attempts(&self, prefix: &str) -> Result<Vec<(String, String, Attempt)>> {
        let connection = self.connection();
        let mut query = connection.prepare_cached(
            "SELECT account, reuse_key, attempt FROM attempts
             WHERE reuse_key > ?1 AND reuse_key < ?1 || '~' AND ending IN ('finished', 'over-limit')
             ORDER BY rowid",
        )?;
        let rows = query.query_map([prefix], |row| {
            Ok((row.get(0)?, row.get(1)?, row.get::<_, Json<Attempt>>(2)?.0))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// As they are stored, each after the key of its checks.
    fn grades(&self, attempt: &str) -> Result<Vec<(String, String)>> {
        let connection = self.connection();
        let mut query =
            connection.prepare_cached("SELECT checks_key, grade FROM grades WHERE attempt = ?1")?;
        Ok(query.query_map([attempt], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }
}
