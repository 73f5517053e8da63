//! Does what the user asked.

pub mod analyze;
pub mod background;
pub mod candidates;
pub mod catalog;
pub mod context;
pub mod control;
pub mod demo;
pub mod dispatch;
pub mod doctor;
pub mod environment;
pub mod init;
pub mod lineup;
pub mod metering;
pub mod mining;
pub mod observing;
mod opening;
pub mod optimize;
pub mod orders;
pub mod outlook;
pub mod pace;
pub mod proposal;
pub mod ray;
pub mod replay;
pub mod run;
pub mod task_list;
pub mod venue;
pub mod worker;
