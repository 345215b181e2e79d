//! Builds and validates the device that a study file defines at a point.

use crate::coils::{build_coils, check_skin_depths};
use crate::error::{InputError, check_count_limit};
use crate::faces;
use crate::file::{self, StudyFile};
use crate::frequencies::check_separations;
use crate::gaps::check_gaps;
use crate::ineffective_keys::collect_key_warnings;
use crate::limits;
use crate::materials::{build_material, build_property, check_magnetic_properties};
use crate::outlines::{RawShape, build_edge, snap_point_to_axis};
use crate::parts::{DeviceValidator, collect_parts};
use crate::scope::{Scope, ValueRange};
use crate::syntax::{Spanned, select_exactly_one};
use crate::table_outliers::collect_outlier_warnings;
use inducta_common::device::{
    Body, Conductor, Contact, Device, Probe, ProfileLine, Radiation, Surface, SurfaceCondition, Surroundings,
};
use inducta_common::geometry::{Bounds, COINCIDENCE_TOLERANCE, Edge, Shape};
use inducta_common::region::Region;

/// What a device is built for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// To read a study. This must accept all that release 0.1.0 did, or its stored campaigns would not open.
    Parse,
    /// To solve it. This also rejects a device whose solution would be wrong, and collects its warnings.
    Solve,
}

pub fn build_device(file: &StudyFile, scope: &Scope, purpose: Purpose) -> Result<Device, InputError> {
    let (mut device, raw_shapes) = build_device_without_bodies(file, scope)?;
    let (parts, part_bounds) = collect_parts(&device, &raw_shapes);
    if parts.is_empty() {
        return Err(InputError::new("the study describes no device").with_hint("add [[bodies]] or [[coils]]"));
    }
    let tolerance = COINCIDENCE_TOLERANCE * part_bounds.iter().copied().fold(Bounds::EMPTY, Bounds::union).size().abs();
    for (entry, raw_shape) in file.bodies.iter().zip(raw_shapes) {
        device.bodies.push(build_body(entry, raw_shape.into_shape(tolerance, scope)?, file, scope)?);
    }
    snap_to_axis(&mut device, tolerance);
    check_materials(file, &device)?;
    let regions = device.bodies.iter().map(|body| Region::new(&body.shape, tolerance)).collect();
    let part_bounds = part_bounds.into_iter().map(|bounds| bounds.expanded(tolerance)).collect();
    let validator = DeviceValidator { file, scope, device: &device, tolerance, parts, part_bounds, regions };
    validator.check_coils()?;
    let neighbours = validator.check_overlaps()?;
    let faces = faces::check_thermal_model(&validator, &neighbours)?;
    if purpose == Purpose::Solve {
        check_separations(file, scope)?;
        check_skin_depths(file, &device)?;
        let gap_warnings = check_gaps(&validator, &faces)?;
        device.warnings =
            [gap_warnings, collect_key_warnings(&validator, &faces), collect_outlier_warnings(&device)].concat();
    }
    Ok(device)
}

pub fn build_unchecked_device(file: &StudyFile, scope: &Scope) -> Result<Device, InputError> {
    let (mut device, raw_shapes) = build_device_without_bodies(file, scope)?;
    for (entry, raw_shape) in file.bodies.iter().zip(raw_shapes) {
        device.bodies.push(build_body(entry, raw_shape.into_unchecked_shape(), file, scope)?);
    }
    Ok(device)
}

fn build_device_without_bodies<'a>(
    file: &'a StudyFile,
    scope: &Scope,
) -> Result<(Device, Vec<RawShape<'a>>), InputError> {
    let materials: Vec<_> =
        file.materials.iter().map(|(name, entry)| build_material(name, entry, scope)).collect::<Result<_, _>>()?;
    let (mut raw_shapes, mut edge_count) = (Vec::new(), 0);
    for entry in &file.bodies {
        let raw_shape = RawShape::new(entry, scope)?;
        edge_count += raw_shape.outlines.iter().map(|(outline, _)| outline.edges.len()).sum::<usize>();
        check_count_limit(edge_count, limits::MAX_EDGES, "edges in the bodies")
            .map_err(|error| error.with_span(&entry.name.span))?;
        raw_shapes.push(raw_shape);
    }
    let (coils, supplies) = build_coils(file, &materials, scope)?;
    let surfaces: Vec<_> = file.surfaces.iter().map(|entry| build_surface(entry, scope)).collect::<Result<_, _>>()?;
    let probes = file
        .probes
        .iter()
        .map(|(name, coordinates)| Ok(Probe { name: name.to_string(), position: scope.evaluate_point(coordinates)? }));
    let device = Device {
        materials,
        bodies: Vec::with_capacity(raw_shapes.len()),
        contacts: file.contacts.iter().map(|entry| build_contact(entry, file, scope)).collect::<Result<_, _>>()?,
        coils,
        supplies,
        surroundings: build_surroundings(file, &surfaces, scope)?,
        surfaces,
        probes: probes.collect::<Result<_, InputError>>()?,
        profile: file.profile.as_ref().map(|entry| build_profile(entry, scope)).transpose()?,
        warnings: Vec::new(),
    };
    Ok((device, raw_shapes))
}

fn build_body(entry: &file::Body, shape: Shape, file: &StudyFile, scope: &Scope) -> Result<Body, InputError> {
    if let (Some(_), Some(source)) = (&entry.cooled_c, &entry.heat_source_w) {
        let cause = format!("body `{}` is cooled, so a heat source has no effect", entry.name);
        return Err(source.build_error(cause).with_hint("remove `cooled_c` or `heat_source_w`"));
    }
    Ok(Body {
        name: entry.name.to_string(),
        material_index: entry.material.find_index("material", file.materials.keys())?,
        shape,
        cooled_temperature_k: entry.cooled_c.as_ref().map(|number| scope.evaluate_temperature_k(number)).transpose()?,
        heat_source_w: scope
            .evaluate_optional(&entry.heat_source_w, "the heat source", ValueRange::Any)?
            .unwrap_or(0.0),
    })
}

fn build_contact(entry: &file::Contact, file: &StudyFile, scope: &Scope) -> Result<Contact, InputError> {
    let names = file.bodies.iter().map(|body| &body.name);
    match &entry.bodies[..] {
        [first, second] if first != second => Ok(Contact {
            body_indices: [first.find_index("body", names.clone())?, second.find_index("body", names)?],
            conductance: scope.evaluate_number(&entry.conductance, "the conductance", ValueRange::NonNegative)?,
        }),
        _ => Err(entry.bodies.build_error("a contact must name two different bodies")),
    }
}

fn build_surface(entry: &Spanned<file::Surface>, scope: &Scope) -> Result<Surface, InputError> {
    let convection = scope.evaluate_optional(&entry.convection, "the convection", ValueRange::NonNegative)?;
    let emissivity = entry
        .emissivity
        .as_ref()
        .map(|entry| build_property(entry, "the emissivity", ValueRange::UnitInterval, scope))
        .transpose()?;
    let evaluate_temperature_k =
        |number: &Option<_>| number.as_ref().map(|number| scope.evaluate_temperature_k(number)).transpose();
    let ambient_k = evaluate_temperature_k(&entry.ambient_c)?;
    let has_exchange = convection.is_some() || emissivity.is_some() || ambient_k.is_some();
    let temperature_k = evaluate_temperature_k(&entry.temperature_c)?;
    let heat_flux = scope.evaluate_optional(&entry.heat_flux, "the heat flux", ValueRange::Any)?;
    let conditions = [
        ("temperature_c", temperature_k.map(SurfaceCondition::Temperature)),
        ("heat_flux", heat_flux.map(SurfaceCondition::HeatFlux)),
        ("insulated", entry.insulated.then_some(SurfaceCondition::HeatFlux(0.0))),
        (
            "convection`/`emissivity`/`ambient_c",
            has_exchange.then_some(SurfaceCondition::Exchange { convection, emissivity, ambient_k }),
        ),
    ];
    let edge = build_edge(scope.evaluate_point(&entry.from)?, scope.evaluate_point(&entry.to)?, &entry.arc, scope)?;
    if edge.from == edge.to {
        return Err(entry.build_error("the surface has no length: `from` and `to` are the same point"));
    }
    Ok(Surface { edge, condition: select_exactly_one(&entry.span, "the surface", conditions)?.1 })
}

/// A thermal study without [surroundings] gets placeholder surroundings that no face exchanges heat with.
fn build_surroundings(
    file: &StudyFile,
    surfaces: &[Surface],
    scope: &Scope,
) -> Result<Option<Surroundings>, InputError> {
    if let Some(entry) = &file.surroundings {
        let convection =
            scope.evaluate_optional(&entry.convection, "the convection", ValueRange::NonNegative)?.unwrap_or(0.0);
        return Ok(Some(Surroundings {
            temperature_k: scope.evaluate_temperature_k(&entry.temperature_c)?,
            convection,
            radiation: entry.radiation,
        }));
    }
    let has_source = file.bodies.iter().any(|body| body.heat_source_w.is_some());
    let is_magnetic = !file.coils.is_empty() && file.profile.is_none() && file.probes.is_empty();
    if is_magnetic && surfaces.is_empty() && file.contacts.is_empty() && !has_source {
        return Ok(None);
    }
    let prescribed_temperatures = surfaces.iter().filter_map(|surface| match surface.condition {
        SurfaceCondition::Temperature(temperature_k) => Some(temperature_k),
        SurfaceCondition::Exchange { ambient_k, .. } => ambient_k,
        SurfaceCondition::HeatFlux(_) => None,
    });
    let has_exchange = surfaces.iter().any(|surface| matches!(surface.condition, SurfaceCondition::Exchange { .. }));
    Ok(Some(Surroundings {
        temperature_k: prescribed_temperatures.reduce(f64::min).unwrap_or(300.0),
        convection: 0.0,
        radiation: if has_exchange { Radiation::ViewFactors } else { Radiation::Ambient },
    }))
}

fn build_profile(entry: &Spanned<file::Profile>, scope: &Scope) -> Result<ProfileLine, InputError> {
    scope.evaluate_constant(&entry.points, "the number of points", ValueRange::Positive)?;
    let line = ProfileLine {
        from: scope.evaluate_point(&entry.from)?,
        to: scope.evaluate_point(&entry.to)?,
        point_count: scope.evaluate_count(&entry.points, "the number of points")?,
    };
    check_count_limit(line.point_count, limits::MAX_PROFILE_POINTS, "profile points")
        .map_err(|error| error.with_span(&entry.points.span))?;
    if line.point_count < 2 || line.from == line.to {
        return Err(entry
            .build_error("a profile needs distinct `from` and `to`, and `points` of at least 2")
            .with_hint("for one point, use [probes]"));
    }
    Ok(line)
}

fn snap_to_axis(device: &mut Device, tolerance: f64) {
    let windings = device.coils.iter_mut().filter_map(|coil| match &mut coil.conductor {
        Conductor::Stranded { bounds, .. } => Some(&mut bounds.min),
        Conductor::Solid { .. } => None,
    });
    let probes = device.probes.iter_mut().map(|probe| &mut probe.position);
    let surfaces = device.surfaces.iter_mut().flat_map(|Surface { edge: Edge { from, to, .. }, .. }| [from, to]);
    let profile = device.profile.iter_mut().flat_map(|ProfileLine { from, to, .. }| [from, to]);
    windings
        .chain(probes)
        .chain(surfaces)
        .chain(profile)
        .for_each(|point| *point = snap_point_to_axis(*point, tolerance));
}

/// Checks that each body's temperature is prescribed, can be solved for, or does not affect its properties.
fn check_materials(file: &StudyFile, device: &Device) -> Result<(), InputError> {
    for (body, entry) in device.bodies.iter().zip(&file.bodies) {
        let (material, name) = (&device.materials[body.material_index], &entry.name);
        let magnetic_properties = [&material.electrical_conductivity, &material.relative_permeability];
        if let Some(temperature_k) = body.cooled_temperature_k {
            check_magnetic_properties(material, &file.materials[body.material_index], temperature_k)?;
        } else if device.surroundings.is_some() && material.thermal_conductivity.is_none() {
            let cause = format!("body `{name}` has no thermal conductivity, and is not cooled");
            let hint = format!("give [materials.{}] a `thermal_conductivity`, or the body `cooled_c`", material.name);
            return Err(name.build_error(cause).with_hint(hint));
        } else if device.surroundings.is_none()
            && magnetic_properties.iter().any(|property| property.as_constant().is_none())
        {
            let cause = format!("`{}` depends on the temperature, and that of body `{name}` is unknown", material.name);
            return Err(name
                .build_error(cause)
                .with_hint("give the body `cooled_c`, or add [surroundings] to solve for it"));
        }
    }
    Ok(())
}
