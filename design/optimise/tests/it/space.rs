use inducta_optimise::{Axis, Scale, SearchSpace};

use crate::fixture::assert_near;

#[test]
fn maps_free_variables_to_unit_hypercube() {
    let axes = vec![Axis::new(2, 10.0, 1000.0, Scale::Logarithmic), Axis::new(0, -1.0, 3.0, Scale::Linear)];
    let space = SearchSpace::new(vec![0.0, 7.0, 0.0], axes, |_| true);
    assert_near(&space.normalise_point(&[0.0, 7.0, 100.0]), &[0.5, 0.25], 1e-15);
    assert_near(&space.denormalise_point(&[0.5, 0.25]), &[0.0, 7.0, 100.0], 1e-12);
    assert_eq!(space.normalise_point(&[-5.0, 7.0, 2000.0]), [1.0, 0.0]);
    assert_eq!(space.denormalise_point(&[1.0, 0.0]), [-1.0, 7.0, 1000.0]);
}
