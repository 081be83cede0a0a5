//! The failures of one `Device`'s launches that nobody has been told of.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::lock;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Unreported {
    errors: Mutex<BTreeMap<Receipt, Error>>,
    added: AtomicU64,
}

/// Stands for one of them. Later ones are greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Receipt(u64);

impl Unreported {
    pub(super) fn add(&self, error: Error) -> Receipt {
        let receipt = Receipt(self.added.fetch_add(1, Relaxed));
        lock(&self.errors).insert(receipt, error);
        receipt
    }

    pub(super) fn holds(&self, receipt: Option<Receipt>) -> bool {
        receipt.is_some_and(|receipt| lock(&self.errors).contains_key(&receipt))
    }

    /// For a failure that is being reported in another way.
    pub(super) fn withdraw(&self, receipt: Receipt) {
        lock(&self.errors).remove(&receipt);
    }

    pub fn take(&self) -> Result<()> {
        let mut errors: Vec<_> = std::mem::take(&mut *lock(&self.errors)).into_values().collect();
        match errors.len() {
            0 => Ok(()),
            1 => Err(errors.remove(0)),
            _ => Err(Error::Several(errors)),
        }
    }
}

impl Drop for Unreported {
    fn drop(&mut self) {
        if let Err(error) = self.take() {
            eprintln!("dynpar: a launch that nobody waited for failed: {error}");
        }
    }
}
