pub mod control;
pub mod effects;
pub mod model;
