//! The discretised device that both fields share: its media, mesh and quadrature rules.

use std::sync::Arc;

use inducta_common::cancellation::Cancellation;
use inducta_common::device::{Device, Material};

use crate::element::quadrature::QuadratureRule;
use crate::element::reference::ReferenceElement;
use crate::error::{SolveError, check_cancellation};
use crate::medium::{Media, Region};
use crate::mesh::{Element, Mesh, generate_mesh};
use crate::resolution::Resolution;
use crate::ventilation::Ventilation;

/// The operators of a larger mesh would hold too much memory, during refinement and between solves.
const MAX_CACHEABLE_ELEMENTS: usize = 2_000;

#[derive(Clone)]
pub struct Model {
    pub device: Device,
    pub resolution: Resolution,
    pub media: Media,
    pub mesh: Arc<Mesh>,
    pub ventilation: Arc<Ventilation>,
    /// The level that the polynomial orders have.
    pub level: usize,
    /// It lags behind `level` if refinement found the view factors accurate enough.
    pub view_factor_level: usize,
    /// Whether a later solve may reuse its operators: they are small, and the same for all drives.
    pub is_cacheable: bool,
}

impl Model {
    /// Generates the mesh.
    pub fn new(device: Device, resolution: Resolution, cancellation: &Cancellation) -> Result<Self, SolveError> {
        let media = Media::new(&device);
        let mesh = Arc::new(generate_mesh(&device, &media, &resolution, cancellation)?);
        check_cancellation(cancellation)?;
        let ventilation = Arc::new(Ventilation::new(&device, &media)?);
        let (level, is_cacheable) = (resolution.level, mesh.elements.len() <= MAX_CACHEABLE_ELEMENTS);
        Ok(Self { device, resolution, media, mesh, ventilation, level, view_factor_level: level, is_cacheable })
    }

    /// Returns the model with the same elements at another level. The view factors' level changes by as much.
    pub fn with_level(&self, level: usize) -> Self {
        let mut model = Self { level, view_factor_level: self.view_factor_level + level - self.level, ..self.clone() };
        if level != self.level {
            for element in &mut Arc::make_mut(&mut model.mesh).elements {
                element.order = element.order.map(|order| (order + level).saturating_sub(self.level).max(1));
            }
        }
        model
    }

    /// The polynomial order of the temperature.
    pub fn heat_order(&self) -> usize {
        self.level + 4
    }

    /// A level below the initial one is only compared with, so its iteration may stop earlier.
    pub fn newton_tolerance(&self) -> f64 {
        self.resolution.newton_tolerance * if self.level < self.resolution.level { 4.0 } else { 1.0 }
    }

    pub fn get_material(&self, region: Region) -> Option<&Material> {
        self.media.get(region).material_index.map(|material_index| &self.device.materials[material_index])
    }

    pub fn get_magnetic_reference(&self, element: &Element) -> Arc<ReferenceElement> {
        let point_counts = if self.is_coupling_element(element) {
            [self.heat_order() + 1; 2]
        } else {
            element.order.map(|order| order + 1)
        };
        ReferenceElement::get_cached(element.basis(), self.select_quadrature_rule(element, point_counts))
    }

    /// Returns a rule that is as accurate as `point_counts` Gauss points along u and v.
    pub fn select_quadrature_rule(&self, element: &Element, point_counts: [usize; 2]) -> QuadratureRule {
        // In a narrow gap beside an arc the integrands are far from polynomial, and need more points.
        if element.mapping.has_arc() {
            QuadratureRule::TensorProduct(point_counts)
        } else {
            QuadratureRule::select_smallest(element.mapping.cell, point_counts)
        }
    }

    /// Whether the two fields exchange Joule heat and temperature in `element`, so that they need the same rule.
    fn is_coupling_element(&self, element: &Element) -> bool {
        let medium = self.media.get(element.region);
        medium.heated && medium.is_magnetic()
    }
}
