//! Jobs on a cluster, and jobs under faults.

mod faults;
mod ray;
