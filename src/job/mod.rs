//! Does what the user asked.

pub mod analyze;
pub mod baselines;
pub mod candidates;
pub mod catalog;
pub mod control;
pub mod demo;
pub mod dispatch;
pub mod environment;
pub mod init;
pub mod lineup;
pub mod optimize;
pub mod orders;
pub mod outlook;
pub mod pace;
pub mod proposal;
pub mod replay;
pub mod run;
pub mod worker;
