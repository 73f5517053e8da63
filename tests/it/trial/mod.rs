//! Sandboxes, agents and grading.
