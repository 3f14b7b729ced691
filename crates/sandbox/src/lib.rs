//! Internal to Provost: confines and records a process tree.
//!
//! A [`Sandbox`] runs the current binary a second time, as a single-threaded *init*. The init makes
//! the namespaces, builds the root, becomes pid 1, and starts and traces commands on request. So
//! no `fork` or `waitpid` happens beside the async runtime.
//!
//! A binary that starts sandboxes calls [`serve_if_init`] first thing in `main`. A test binary,
//! whose `main` is libtest's, has `provost_sandbox::serve_in_tests!();` at its top level instead.

mod apparmor;
mod captured;
mod command;
mod diagnosis;
mod host;
#[allow(unsafe_code)]
mod init;
mod link;
mod plan;
mod probe;
mod sandbox;
mod scratch;
mod wire;

pub use apparmor::apparmor_profile;
pub use captured::Captured;
pub use command::{Command, Finished, Limit};
pub use host::Host;
pub use init::{landlock_abi, serve_if_init};
pub use probe::{caveat, probe};
pub use sandbox::{Pty, Sandbox, Spec, knock, ports_in_use};
pub use scratch::remove_scratch;

/// Calls [`serve_if_init`] before `main`, for a binary whose `main` is libtest's.
#[macro_export]
macro_rules! serve_in_tests {
    () => {
        #[allow(unsafe_code)]
        const _: () = {
            extern "C" fn serve() {
                $crate::serve_if_init();
            }
            #[used]
            #[unsafe(link_section = ".init_array")]
            static SERVE: extern "C" fn() = serve;
        };
    };
}
