//! Contour lines of a field that is linear on each triangle (marching triangles).

use std::collections::BTreeMap;

use crate::svg::Pixel;

/// Returns the contours at odd multiples of `spacing / 2`, which avoids regions where the field is zero. All
/// `triangles` must have the same winding order.
pub fn trace_contours(triangles: impl Iterator<Item = ([Pixel; 3], [f64; 3])>, spacing: f64) -> Vec<Vec<Pixel>> {
    // Triangles of adjacent elements share no point indices, so segments are joined by their quantised end points.
    let endpoint_key = |level: i64, pixel: Pixel| (level, pixel.map(|x| (x * 16.0).round() as i64));
    let mut segments: BTreeMap<_, Vec<[Pixel; 2]>> = BTreeMap::new();
    for (corners, values) in triangles {
        let values = values.map(|value| value / spacing - 0.5);
        let (min, max) = (values[0].min(values[1]).min(values[2]), values[0].max(values[1]).max(values[2]));
        for level in min.floor() as i64 + 1..=max.floor() as i64 {
            // Each segment runs from the edge on which the field rises to the one on which it falls.
            let mut endpoints = [[0.0; 2]; 2];
            for (from, to) in [(0, 1), (1, 2), (2, 0)] {
                let is_above = [from, to].map(|corner| values[corner] >= level as f64);
                if is_above[0] != is_above[1] {
                    let fraction = (level as f64 - values[from]) / (values[to] - values[from]);
                    endpoints[usize::from(is_above[0])] =
                        [0, 1].map(|axis| corners[from][axis] + fraction * (corners[to][axis] - corners[from][axis]));
                }
            }
            if endpoint_key(level, endpoints[0]) != endpoint_key(level, endpoints[1]) {
                segments.entry(endpoint_key(level, endpoints[0])).or_default().push(endpoints);
            }
        }
    }
    let mut lines: BTreeMap<_, Vec<Vec<Pixel>>> = BTreeMap::new();
    while let Some(start_key) = segments.keys().next().copied() {
        let (mut line, mut next_key) = (Vec::new(), start_key);
        while let Some([from, to]) = pop_entry(&mut segments, next_key) {
            line.extend(line.is_empty().then_some(from));
            line.push(to);
            next_key = endpoint_key(start_key.0, to);
        }
        line.extend(pop_entry(&mut lines, next_key).into_iter().flatten());
        lines.entry(start_key).or_default().push(line);
    }
    lines.into_values().flatten().collect()
}

fn pop_entry<K: Ord, V>(map: &mut BTreeMap<K, Vec<V>>, key: K) -> Option<V> {
    let values = map.get_mut(&key)?;
    let value = values.pop();
    if values.is_empty() {
        map.remove(&key);
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traces_closed_circles_on_cone() {
        let squares = (-20..20).flat_map(|x| (-20..20).map(move |y| (f64::from(x), f64::from(y))));
        let triangles = squares.flat_map(|(x, y)| {
            [[[x, y], [x + 1.0, y], [x + 1.0, y + 1.0]], [[x, y], [x + 1.0, y + 1.0], [x, y + 1.0]]]
        });
        let cone = triangles.map(|corners| (corners, corners.map(|[x, y]| x.hypot(y).min(19.0))));
        let lines = trace_contours(cone, 8.3);
        assert_eq!(lines.len(), 2);
        for (line, radius) in lines.iter().zip([4.15, 12.45]) {
            assert!(line.iter().all(|[x, y]| (x.hypot(*y) - radius).abs() < 0.07));
            let (first, last) = (line[0], line[line.len() - 1]);
            assert!((first[0] - last[0]).hypot(first[1] - last[1]) < 0.1);
        }
    }
}
