//! Searches that start where the last one ended. A pass asks nearly in order, and a whole search misses the cache.

/// Equals `items.partition_point(is_before)`, at a cost that grows with the distance from `near`.
#[inline]
pub fn partition_near<T>(items: &[T], near: usize, is_before: impl Fn(&T) -> bool) -> usize {
    let (mut low, mut high, mut step) = (near.min(items.len()), near.min(items.len()), 1);
    while low > 0 && !is_before(&items[low - 1]) {
        (high, low, step) = (low - 1, low.saturating_sub(step), 2 * step);
    }
    while high < items.len() && is_before(&items[high]) {
        (low, high, step) = (high + 1, (high + step).min(items.len()), 2 * step);
    }
    low + items[low..high].partition_point(is_before)
}

#[derive(Clone, Copy, Default)]
pub struct Cursor(usize);

impl Cursor {
    #[inline]
    pub fn seek<T>(&mut self, items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
        self.0 = partition_near(items, self.0, is_before);
        self.0
    }

    /// The items whose key lies in a range, from a list in order of keys.
    #[inline]
    pub fn within<'a, T, K: Ord>(
        &mut self,
        items: &'a [T],
        keys: std::ops::Range<K>,
        key: impl Fn(&T) -> K,
    ) -> &'a [T] {
        let from = &items[self.seek(items, |item| key(item) < keys.start)..];
        &from[..partition_near(from, 0, |item| key(item) < keys.end)]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_equals_a_whole_search_from_anywhere() {
        for length in 0..40 {
            let items: Vec<usize> = (0..length).collect();
            for (near, wanted) in (0..length + 2).flat_map(|near| (0..=length).map(move |wanted| (near, wanted))) {
                assert_eq!(super::partition_near(&items, near, |&item| item < wanted), wanted);
            }
        }
    }
}
