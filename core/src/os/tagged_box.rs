//! A boxed trait object that remembers its type, so that a hot path can inline the likely one. `Any`
//! alone will not do: asking it for the type is a virtual call too.

use std::any::{Any, TypeId};
use std::ops::{Deref, DerefMut};

pub struct TaggedBox<T: ?Sized> {
    value: Box<T>,
    type_id: TypeId,
}

impl<T: ?Sized + Any> TaggedBox<T> {
    /// For a `dyn Trait` where `Trait: Any`. With any other trait, no downcast succeeds.
    #[inline]
    pub fn new(value: Box<T>) -> Self {
        Self { type_id: T::type_id(&value), value }
    }

    #[inline(always)]
    pub fn downcast_ref<U: Any>(&self) -> Option<&U> {
        // SAFETY: the value is a `U`. Nothing replaces the box, and a value's type cannot change.
        self.is::<U>().then(|| unsafe { &*(&raw const *self.value).cast() })
    }

    #[inline(always)]
    pub fn downcast_mut<U: Any>(&mut self) -> Option<&mut U> {
        // SAFETY: as above.
        self.is::<U>().then(|| unsafe { &mut *(&raw mut *self.value).cast() })
    }

    #[inline(always)]
    fn is<U: Any>(&self) -> bool {
        self.type_id == TypeId::of::<U>()
    }
}

impl<T: ?Sized> Deref for TaggedBox<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: ?Sized> DerefMut for TaggedBox<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    trait Shape: Any {}
    impl Shape for u32 {}

    #[test]
    fn only_the_type_inside_is_found() {
        let mut tagged = TaggedBox::<dyn Shape>::new(Box::new(7_u32));
        *tagged.downcast_mut::<u32>().unwrap() += 1;
        assert_eq!(tagged.downcast_ref::<u32>(), Some(&8));
        assert!(tagged.downcast_ref::<i32>().is_none());
        assert!(tagged.downcast_mut::<Box<dyn Shape>>().is_none());
    }
}
