//! Reading each agent's transcripts.

mod counting;
mod damage;
