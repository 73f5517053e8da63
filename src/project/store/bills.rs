//! One row for each request.

use anyhow::Result;
use rusqlite::Connection;

use super::connection::{Json, Store};
use crate::experiment::bill::{Bill, Tokens};
use crate::experiment::id::{AccountId, AttemptId};
use crate::experiment::money::Usd;
use crate::provider::meter::BillStore;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spend {
    /// Includes `unsettled`, so it never understates.
    pub total: Usd,
    pub unsettled: Usd,
}

impl BillStore for Store {
    fn record(&self, bill: &Bill) -> Result<()> {
        record(&self.connection(), bill)
    }
}

pub(super) fn record(connection: &Connection, bill: &Bill) -> Result<()> {
    let sql = "INSERT INTO bills VALUES (?1, ?2, ?3, ?4 ->> '$.purpose', ?4 ->> '$.model', ?5, ?6, ?4)
               ON CONFLICT DO UPDATE SET reserved = ?5, settled = ?6, bill = ?4, model = excluded.model";
    let attempt = bill.attempt.as_ref().map(AttemptId::as_str);
    let amounts = (bill.reserved.nanos(), bill.settled.map(Usd::nanos));
    let row = (bill.id.as_str(), bill.account.as_str(), attempt, Json(bill), amounts.0, amounts.1);
    connection.prepare_cached(sql)?.execute(row)?;
    Ok(())
}

impl Store {
    pub fn spend(&self, account: &AccountId) -> Result<Spend> {
        let sql = "SELECT coalesce(sum(coalesce(settled, reserved)), 0),
                          coalesce(sum(reserved) FILTER (WHERE settled IS NULL), 0)
                   FROM bills WHERE account = ?1";
        Ok(self.connection().query_row(sql, [account.as_str()], |row| {
            Ok(Spend {
                total: Usd::from_nanos(row.get(0)?),
                unsettled: Usd::from_nanos(row.get(1)?),
            })
        })?)
    }

    /// The tokens of a model's latest requests in attempts.
    pub fn tokens_of(&self, model: &str) -> Result<Tokens> {
        let connection = self.connection();
        let mut query = connection.prepare(
            "SELECT bill FROM bills WHERE model = ?1 AND purpose = 'agent' AND attempt IS NOT NULL
             ORDER BY rowid DESC LIMIT 5000",
        )?;
        let tokens = query.query_map([model], |row| Ok(row.get::<_, Json<Bill>>(0)?.0.tokens()))?;
        Ok(tokens.sum::<Result<_, _>>()?)
    }

    /// In the order in which they were sent.
    pub fn bills(&self, attempt: &AttemptId) -> Result<Vec<Bill>> {
        let connection = self.connection();
        let mut query = connection
            .prepare_cached("SELECT bill FROM bills WHERE attempt = ?1 ORDER BY rowid")?;
        let bills =
            query.query_map([attempt.as_str()], |row| Ok(row.get::<_, Json<Bill>>(0)?.0))?;
        Ok(bills.collect::<Result<_, _>>()?)
    }
}
