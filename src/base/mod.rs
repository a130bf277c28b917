//! What every other layer needs, and which itself knows nothing of files or logs.

pub mod clock;
pub mod duration;
pub mod error;
pub mod kind;
pub mod limits;
pub mod natural;
pub mod notes;
pub mod pages;
pub mod parallel;
pub mod pattern;
pub mod secrets;
pub mod template;
pub mod thin;
pub mod words;
