//! End-to-end tests of the binary.

mod analyze;
mod anonymizing;
mod browser;
mod builds;
mod changes;
mod contracts;
mod directories;
mod exports;
mod files;
mod findings;
mod fuzzed;
mod git;
mod installation;
mod loop_changes;
mod manual;
mod patches;
mod project;
mod proofs;
mod publishing;
mod reading;
mod refactorings;
mod review;
mod support;
mod transfers;
mod view;
