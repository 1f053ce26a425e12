//! Making lock and semaphore objects in one namespace.

use std::rc::Rc;

use super::{LockHandle, LockProvider, LockSpec};
use crate::Result;
use crate::capability::Support;

#[derive(Clone)]
pub struct LockFactory {
    provider: Option<Rc<dyn LockProvider>>,
    support: Support,
}

impl LockFactory {
    pub fn new(provider: Option<Rc<dyn LockProvider>>, support: Support) -> Self {
        Self { provider, support }
    }

    pub fn open(&self, spec: LockSpec) -> Result<Rc<LockHandle>> {
        let raw = self.provider_for(&spec)?.raw_lock(&spec)?;
        Ok(LockHandle::new(spec, raw, self.support))
    }

    /// As in [`LockProvider::best_effort_lock`].
    pub fn open_best_effort(&self, spec: LockSpec) -> Result<Rc<LockHandle>> {
        let raw = self.provider_for(&spec)?.best_effort_lock(&spec)?;
        Ok(LockHandle::new(spec, raw, self.support))
    }

    fn provider_for(&self, spec: &LockSpec) -> Result<Rc<dyn LockProvider>> {
        spec.check(&self.support)?;
        self.support.grant(spec.kind.capability(), self.provider.clone())
    }
}
