//! Many short lists of indices in one allocation: the compressed sparse row format.

use std::ops::Index;

pub struct IndexLists {
    offsets: Vec<usize>,
    indices: Vec<u32>,
}

impl IndexLists {
    /// Builds `list_count` lists from (list, index) pairs. Each list keeps the order of its pairs.
    pub fn from_pairs(list_count: usize, pairs: impl Iterator<Item = (usize, u32)> + Clone) -> Self {
        // While the lists are filled, `offsets[list + 1]` advances from the list's start to its end.
        let mut offsets = vec![0; list_count + 2];
        pairs.clone().for_each(|(list, _)| offsets[list + 2] += 1);
        (1..offsets.len()).for_each(|list| offsets[list] += offsets[list - 1]);
        let mut indices = vec![0; offsets[list_count + 1]];
        for (list, index) in pairs {
            indices[offsets[list + 1]] = index;
            offsets[list + 1] += 1;
        }
        Self { offsets, indices }
    }
}

impl Index<usize> for IndexLists {
    type Output = [u32];

    fn index(&self, list: usize) -> &[u32] {
        &self.indices[self.offsets[list]..self.offsets[list + 1]]
    }
}
