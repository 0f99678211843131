//! Walks a list that is in order of rows alongside the rows, where a search for each would cost more than the export.

use rankscope_model::{Row, Rows, of_rows};

pub struct ByRow<'a, T> {
    rest: &'a [T],
    row_of: fn(&T) -> Row,
}

impl<'a, T> ByRow<'a, T> {
    pub fn starting_at(row: Row, items: &'a [T], row_of: fn(&T) -> Row) -> Self {
        Self { rest: of_rows(items, Rows::new(row, Row(u32::MAX)), row_of), row_of }
    }

    /// Ask for rows in rising order.
    #[inline]
    pub fn take(&mut self, row: Row) -> &'a [T] {
        let count = |items: &[T], until| items.iter().take_while(|item| (self.row_of)(item) < until).count();
        let from = &self.rest[count(self.rest, row)..];
        let (own, rest) = from.split_at(count(from, row + 1));
        self.rest = rest;
        own
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_equals_a_search_whichever_rows_are_skipped() {
        let items = [0, 0, 2, 3, 3, 3, 7, 9].map(Row);
        for (first, step) in [(0, 1), (1, 2), (3, 3), (10, 1)] {
            let mut walk = ByRow::starting_at(Row(first), &items, |&row| row);
            for row in (first..12).step_by(step).map(Row) {
                assert_eq!(walk.take(row), of_rows(&items, Rows::only(row), |&row| row));
            }
        }
    }
}
