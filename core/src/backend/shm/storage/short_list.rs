//! A list that usually has one item or two, and then allocates nothing.

use std::collections::VecDeque;

pub struct ShortList<T> {
    last: Option<T>,
    previous: Option<T>,
    earlier: VecDeque<T>,
}

impl<T: Copy> ShortList<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { last: None, previous: None, earlier: VecDeque::new() }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.last.is_none()
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if let Some(previous) = self.last.replace(item)
            && let Some(earlier) = self.previous.replace(previous)
        {
            self.earlier.push_back(earlier);
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        let previous = self.take_previous();
        std::mem::replace(&mut self.last, previous)
    }

    #[inline(always)]
    fn take_previous(&mut self) -> Option<T> {
        let previous = self.previous?;
        self.previous = self.earlier.pop_back();
        Some(previous)
    }

    #[inline(always)]
    pub fn any(&self, is_it: impl Fn(T) -> bool) -> bool {
        self.last.is_some_and(&is_it)
            || self.previous.is_some_and(|previous| {
                is_it(previous) || self.earlier.iter().rev().any(|it| is_it(*it))
            })
    }

    /// Quick for the latest items, and for the first.
    #[inline(always)]
    pub fn remove(&mut self, is_it: impl Fn(T) -> bool) -> Option<T> {
        if self.last.is_some_and(&is_it) {
            return self.pop();
        }
        std::hint::cold_path();
        if self.previous.is_some_and(&is_it) {
            return self.take_previous();
        }
        if self.earlier.front().is_some_and(|first| is_it(*first)) {
            return self.earlier.pop_front();
        }
        self.earlier.remove(self.earlier.iter().rposition(|it| is_it(*it))?)
    }
}
