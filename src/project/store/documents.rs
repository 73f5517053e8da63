//! Versioned documents, by kind and key.

use anyhow::Result;
use rusqlite::OptionalExtension;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::{Json, Store};

impl Store {
    pub fn document<T: DeserializeOwned>(&self, kind: &str, key: &str) -> Result<Option<T>> {
        let sql = "SELECT document FROM documents WHERE kind = ?1 AND key = ?2";
        let found = self.connection().query_row(sql, (kind, key), |row| row.get::<_, Json<T>>(0));
        Ok(found.optional()?.map(|document| document.0))
    }

    pub fn put_document(&self, kind: &str, key: &str, document: &impl Serialize) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO documents VALUES (?1, ?2, ?3)";
        self.connection().execute(sql, (kind, key, Json(document)))?;
        Ok(())
    }
}
