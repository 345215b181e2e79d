//! Quadrature rules on the reference cells.

use inducta_common::quadrature::compute_gauss_rule;

use super::basis::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QuadratureRule {
    /// The number of Gauss-Legendre points along u and v. A triangle is a square with its top side collapsed (the Duffy
    /// transformation).
    TensorProduct([usize; 2]),
    /// A symmetric triangle rule with the degree of exactness of the n × n tensor product, and a third fewer points.
    Symmetric(usize),
}

/// A symmetry orbit: a weight and two barycentric coordinates. Every permutation of the coordinates is a point.
type Orbit = (f64, f64, f64);

const THIRD: f64 = 1.0 / 3.0;
/// The rules of degrees 4 to 12 by Dunavant, Int. J. Numer. Meth. Engng 21 (1985).
const DUNAVANT_RULES: [(usize, &[Orbit]); 5] = [
    (
        3,
        &[
            (0.223_381_589_678_011, 0.445_948_490_915_965, 0.445_948_490_915_965),
            (0.109_951_743_655_322, 0.091_576_213_509_771, 0.091_576_213_509_771),
        ],
    ),
    (
        4,
        &[
            (0.116_786_275_726_379, 0.249_286_745_170_910, 0.249_286_745_170_910),
            (0.050_844_906_370_207, 0.063_089_014_491_502, 0.063_089_014_491_502),
            (0.082_851_075_618_374, 0.053_145_049_844_817, 0.310_352_451_033_784),
        ],
    ),
    (
        5,
        &[
            (0.144_315_607_677_787, THIRD, THIRD),
            (0.095_091_634_267_285, 0.459_292_588_292_723, 0.459_292_588_292_723),
            (0.103_217_370_534_718, 0.170_569_307_751_760, 0.170_569_307_751_760),
            (0.032_458_497_623_198, 0.050_547_228_317_031, 0.050_547_228_317_031),
            (0.027_230_314_174_435, 0.008_394_777_409_958, 0.263_112_829_634_638),
        ],
    ),
    (
        6,
        &[
            (0.090_817_990_382_754, THIRD, THIRD),
            (0.036_725_957_756_467, 0.485_577_633_383_657, 0.485_577_633_383_657),
            (0.045_321_059_435_528, 0.109_481_575_485_037, 0.109_481_575_485_037),
            (0.072_757_916_845_420, 0.141_707_219_414_880, 0.307_939_838_764_121),
            (0.028_327_242_531_057, 0.025_003_534_762_686, 0.246_672_560_639_903),
            (0.009_421_666_963_733, 0.009_540_815_400_299, 0.066_803_251_012_200),
        ],
    ),
    (
        7,
        &[
            (0.025_731_066_440_455, 0.488_217_389_773_805, 0.488_217_389_773_805),
            (0.043_692_544_538_038, 0.439_724_392_294_460, 0.439_724_392_294_460),
            (0.062_858_224_217_885, 0.271_210_385_012_116, 0.271_210_385_012_116),
            (0.034_796_112_930_709, 0.127_576_145_541_586, 0.127_576_145_541_586),
            (0.006_166_261_051_559, 0.021_317_350_453_210, 0.021_317_350_453_210),
            (0.040_371_557_766_381, 0.115_343_494_534_698, 0.275_713_269_685_514),
            (0.022_356_773_202_303, 0.022_838_332_222_257, 0.281_325_580_989_940),
            (0.017_316_231_108_659, 0.025_734_050_548_330, 0.116_251_915_907_597),
        ],
    ),
];

impl QuadratureRule {
    /// Returns the rule with the fewest points that is as exact as the tensor product of `point_counts`.
    pub fn select_smallest(cell: Cell, point_counts: [usize; 2]) -> Self {
        let has_symmetric_rule =
            cell == Cell::Triangle && DUNAVANT_RULES.iter().any(|&(point_count, _)| point_count == point_counts[0]);
        if has_symmetric_rule { Self::Symmetric(point_counts[0]) } else { Self::TensorProduct(point_counts) }
    }

    /// Returns the rule's points in `cell`, with their weights.
    pub fn compute_points(self, cell: Cell) -> Vec<([f64; 2], f64)> {
        match self {
            Self::TensorProduct([u_count, v_count]) => {
                let u_rule: Vec<_> = compute_gauss_rule(u_count).collect();
                let v_rule = if cell == Cell::Line { vec![(0.0, 1.0)] } else { compute_gauss_rule(v_count).collect() };
                let row = |&(v, v_weight): &(f64, f64)| {
                    let width = if cell == Cell::Triangle { 1.0 - v } else { 1.0 };
                    u_rule.iter().map(move |(u, u_weight)| ([u * width, v], u_weight * v_weight * width))
                };
                v_rule.iter().flat_map(row).collect()
            }
            Self::Symmetric(requested_count) => {
                let orbits = DUNAVANT_RULES
                    .iter()
                    .filter(|&&(point_count, _)| point_count == requested_count)
                    .flat_map(|&(_, orbits)| orbits);
                let expand_orbit = |&(weight, a, b): &Orbit| {
                    let c = 1.0 - a - b;
                    let permutation_count = match a {
                        THIRD => 1,
                        _ if a == b => 3,
                        _ => 6,
                    };
                    let permutations = [[a, b], [b, c], [c, a], [b, a], [c, b], [a, c]];
                    permutations.into_iter().take(permutation_count).map(move |point| (point, weight / 2.0))
                };
                orbits.flat_map(expand_orbit).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integrates_degree_2n_minus_2_exactly_on_triangle() {
        let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
        let rules = |n: usize| {
            [QuadratureRule::TensorProduct([n; 2]), QuadratureRule::select_smallest(Cell::Triangle, [n; 2])]
                .map(|rule| (n as i32, rule))
        };
        for (n, rule) in (2..=13).flat_map(rules) {
            let points = rule.compute_points(Cell::Triangle);
            for a in 0..=2 * n - 2 {
                let b = 2 * n - 2 - a;
                let terms = points.iter().map(|([u, v], w)| w * u.powi(a) * v.powi(b));
                let expected = factorial(a) * factorial(b) / factorial(a + b + 2);
                assert!((terms.sum::<f64>() / expected - 1.0).abs() < 1e-12, "{rule:?}: u^{a} v^{b}");
            }
        }
    }
}
