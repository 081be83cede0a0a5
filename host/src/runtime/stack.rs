//! The size of each thread's stack, which all modules of a context share.

use super::{DeviceState, lock};
use crate::backend::{DeviceLimit, MAX_STACK_BYTES, StackNeed};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Stack {
    /// The most that any module has needed without recursing.
    least: u32,
    /// Whether the user has set a size, which then takes the place of the allowance for recursion.
    is_chosen: bool,
}

impl DeviceState {
    /// Enlarges the stack for a module that has just been loaded.
    pub fn provide_stack(&self, need: StackNeed) -> Result<()> {
        let mut stack = lock(&self.stack);
        let present = self.driver.stack_bytes()?;
        let raise = |bytes: u32| match bytes.min(MAX_STACK_BYTES) {
            bytes if bytes > present => self.set_limit(DeviceLimit::StackBytes(bytes)),
            _ => Ok(()),
        };
        // A GPU that is short of memory goes without the allowance.
        let goes_without = stack.is_chosen
            || match raise(need.allowed) {
                Err(refusal @ Error::NotRecordable { .. }) => return Err(refusal),
                raised => raised.is_err(),
            };
        if goes_without {
            raise(need.least).map_err(|error| Error::Limit {
                name: "stack size",
                value: need.least.into(),
                problem: format!(
                    "the module's kernels need that much for every resident thread; free device memory, or keep \
                     less on their stacks ({error})"
                ),
            })?;
        }
        stack.least = stack.least.max(need.least.min(MAX_STACK_BYTES));
        Ok(())
    }

    pub fn choose_stack(&self, bytes: u32) -> Result<()> {
        let mut stack = lock(&self.stack);
        self.set_limit(DeviceLimit::StackBytes(bytes.max(stack.least)))?;
        stack.is_chosen = true;
        Ok(())
    }
}
