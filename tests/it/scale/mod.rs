//! Jobs on a cluster, jobs under faults, and parsers under garbled input.

mod faults;
mod parsers;
mod ray;
