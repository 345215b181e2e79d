//! Fields as a VTK unstructured grid, for ParaView: x is r and y is z, in metres.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use inducta_common::fields::{Fields, Part, SupplyFields};
use maud::{Markup, PreEscaped, html};

use crate::svg::replace_control_characters;

const VTK_TRIANGLE: u8 = 5;

/// Returns the contents of a `.vtu` file.
pub fn render_vtu(fields: &Fields) -> String {
    let cell_count = fields.triangles.len();
    let encode_part_ids = |part_index: fn(Part) -> Option<u32>| {
        fields.parts.iter().flat_map(move |&part| part_index(part).map_or(0, |index| index + 1).to_le_bytes())
    };
    let body_ids = encode_part_ids(|part| if let Part::Body(index) = part { Some(index) } else { None });
    let coil_ids = encode_part_ids(|part| if let Part::Coil(index) = part { Some(index) } else { None });
    let connectivity = fields.triangles.iter().flatten().flat_map(|index| index.to_le_bytes());
    let offsets = (1..=cell_count as u32).flat_map(|cell_number| (3 * cell_number).to_le_bytes());
    let active_scalars = if fields.temperature_c.is_empty() { "heat_density" } else { "temperature_c" };
    let document = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian" header_type="UInt64" {
            UnstructuredGrid {
                Piece NumberOfPoints=(fields.points.len()) NumberOfCells=(cell_count) {
                    PointData Scalars=(active_scalars) {
                        (render_scalars("temperature_c", fields.temperature_c.iter().copied()))
                        (render_scalars("heat_density", fields.heat_density.iter().copied()))
                        @for supply in &fields.supplies { (render_supply_arrays(supply)) }
                    }
                    CellData {
                        (render_data_array("body", "UInt32", 1, body_ids))
                        (render_data_array("coil", "UInt32", 1, coil_ids))
                    }
                    Points { (render_vectors("points", fields.points.iter().copied())) }
                    Cells {
                        (render_data_array("connectivity", "UInt32", 1, connectivity))
                        (render_data_array("offsets", "UInt32", 1, offsets))
                        (render_data_array("types", "UInt8", 1, std::iter::repeat_n(VTK_TRIANGLE, cell_count)))
                    }
                }
            }
        }
        "\n"
    };
    document.into_string()
}

fn render_supply_arrays(supply: &SupplyFields) -> Markup {
    let array_name = |field: &str| format!("{field}_{}", replace_control_characters(&supply.name));
    let flux_density =
        |component: usize| supply.b_r.iter().zip(&supply.b_z).map(move |(r, z)| [r[component], z[component]]);
    html! {
        (render_scalars(&array_name("A_real"), supply.potential.iter().map(|phasor| phasor[0])))
        (render_scalars(&array_name("A_imag"), supply.potential.iter().map(|phasor| phasor[1])))
        (render_vectors(&array_name("B_real"), flux_density(0)))
        (render_vectors(&array_name("B_imag"), flux_density(1)))
        (render_scalars(&array_name("B_rms"), compute_rms_flux_density(supply)))
        (render_scalars(&array_name("heat_density"), supply.heat_density.iter().copied()))
        (render_scalars(&array_name("temperature_c"), supply.temperature_alone_c.iter().copied()))
    }
}

/// Yields the RMS flux density at each point, in tesla.
pub fn compute_rms_flux_density(supply: &SupplyFields) -> impl Iterator<Item = f32> {
    supply
        .b_r
        .iter()
        .zip(&supply.b_z)
        .map(|(r, z)| r.iter().chain(z).map(|component| component * component).sum::<f32>().sqrt())
}

/// Renders a scalar array, or nothing if `values` is empty.
fn render_scalars(name: &str, values: impl Iterator<Item = f32>) -> Markup {
    let mut bytes = values.flat_map(f32::to_le_bytes).peekable();
    html! { @if bytes.peek().is_some() { (render_data_array(name, "Float32", 1, bytes)) } }
}

fn render_vectors(name: &str, values: impl Iterator<Item = [f32; 2]>) -> Markup {
    render_data_array(name, "Float32", 3, values.flat_map(|[r, z]| [r, z, 0.0]).flat_map(f32::to_le_bytes))
}

/// Renders an array in VTK's inline binary format: the byte count, then the bytes, base64-encoded together.
fn render_data_array(name: &str, data_type: &str, component_count: usize, bytes: impl Iterator<Item = u8>) -> Markup {
    const HEADER_SIZE: usize = size_of::<u64>();
    let mut block = vec![0; HEADER_SIZE];
    block.extend(bytes);
    let byte_count = (block.len() - HEADER_SIZE) as u64;
    block[..HEADER_SIZE].copy_from_slice(&byte_count.to_le_bytes());
    let vector_size = (component_count > 1).then_some(component_count);
    html! {
        "\n"
        DataArray type=(data_type) Name=(name) NumberOfComponents=[vector_size] format="binary" {
            (PreEscaped(STANDARD.encode(block)))
        }
    }
}
