//! Splits an element at cuts on its sides. The children inherit its mapping, so they follow its curved sides.

use inducta_common::geometry::Point;

use super::topology::Element;

/// A new vertex on a side of an element.
#[derive(Clone, Copy)]
pub struct Cut {
    pub vertex: u32,
    pub position: Point,
    /// From 0 to 1 along the side.
    pub parameter: f64,
}

impl Cut {
    pub fn new(element: &Element, side: usize, parameter: f64, vertex: u32) -> Self {
        let mut position = element.mapping.map_point(element.mapping.reference_point_on_side(side, parameter));
        // Rounding must not move a vertex off the axis.
        let ends = element.side_corners(side).map(|corner| element.mapping.corners[corner]);
        if ends.iter().all(|end| end.r == 0.0) && position.r < 1e-12 * ends[0].distance(ends[1]) {
            position.r = 0.0;
        }
        Self { vertex, position, parameter }
    }

    /// The same cut, on the side of the adjacent element.
    pub fn reversed(self) -> Self {
        Self { parameter: 1.0 - self.parameter, ..self }
    }
}

pub struct Child {
    pub element: Element,
    /// Its corners in the parent's reference cell. A triangle leaves the last unused.
    pub reference_corners: [[f64; 2]; 4],
}

/// A child's corner: its vertex, its position, and its reference coordinates in the parent.
type Corner = (u32, Point, [f64; 2]);

/// Returns the children of `element`, or none if no side has a cut.
///
/// A quad must have one, two opposite or four cuts. With one, it loses the triangle at a vertex for which `is_isolated`
/// holds. With four, `add_vertex` supplies the vertex at its centre.
pub fn split_element(
    element: &Element,
    cuts: [Option<Cut>; 4],
    is_isolated: impl Fn(u32) -> bool,
    add_vertex: impl FnOnce() -> u32,
) -> Vec<Child> {
    let (mapping, side_count) = (&element.mapping, element.mapping.side_count());
    // Corners are numbered from a cut side, preferably one that follows an uncut side.
    let cut_sides = (0..side_count).filter(|&side| cuts[side].is_some());
    let Some(first_side) = cut_sides.min_by_key(|side| cuts[(side + side_count - 1) % side_count].is_some()) else {
        return Vec::new();
    };
    let sides = [0, 1, 2, 3].map(|offset| (first_side + offset) % side_count);
    let [a, b, c, d] = sides.map(|k| (element.vertices[k], mapping.corners[k], mapping.cell.corners()[k]));
    let to_corner = |side: usize| {
        cuts[side].map(|cut| (cut.vertex, cut.position, mapping.reference_point_on_side(side, cut.parameter)))
    };
    let children: Vec<Vec<Corner>> = match (side_count, sides.map(to_corner)) {
        (4, [Some(ab), Some(bc), Some(cd), Some(da)]) => {
            let centre = [(ab.2[0] + cd.2[0]) / 2.0, (bc.2[1] + da.2[1]) / 2.0];
            let m = (add_vertex(), mapping.map_point(centre), centre);
            vec![vec![a, ab, m, da], vec![ab, b, bc, m], vec![m, bc, c, cd], vec![da, m, cd, d]]
        }
        (4, [Some(ab), None, Some(cd), None]) => vec![vec![a, ab, cd, d], vec![ab, b, c, cd]],
        (4, [Some(ab), None, None, None]) if is_isolated(a.0) => vec![vec![a, ab, d], vec![ab, b, c, d]],
        (4, [Some(ab), None, None, None]) => vec![vec![a, ab, c, d], vec![ab, b, c]],
        (3, [Some(ab), Some(bc), Some(ca), _]) => {
            vec![vec![a, ab, ca], vec![b, bc, ab], vec![c, ca, bc], vec![ab, bc, ca]]
        }
        (3, [Some(ab), Some(bc), None, _]) => vec![vec![b, bc, ab], vec![a, ab, bc, c]],
        (3, [Some(ab), None, None, _]) => vec![vec![a, ab, c], vec![ab, b, c]],
        _ => unreachable!("a quad has one, two opposite or four cuts"),
    };
    let order = [0, 1].map(|direction| element.order[(first_side + direction) % 2]);
    let build_child = |corners: Vec<Corner>| {
        let corner = |index: usize| corners[index.min(corners.len() - 1)];
        let (vertices, reference_corners) = ([0, 1, 2, 3].map(|k| corner(k).0), [0, 1, 2, 3].map(|k| corner(k).2));
        let mut child_mapping = mapping.restrict_to(&reference_corners[..corners.len()]);
        // Adjacent elements must agree on their vertices to the last bit.
        child_mapping.corners.iter_mut().zip(&corners).for_each(|(position, corner)| *position = corner.1);
        let element = Element::new(child_mapping, &vertices[..corners.len()], element.region, order);
        Child { element, reference_corners }
    };
    children.into_iter().map(build_child).collect()
}
