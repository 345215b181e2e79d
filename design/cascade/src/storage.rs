//! Serialisation of networks in the safetensors format. docs/queries.md describes the tensors.

use inducta_optimise::Scale;
use inducta_study::Study;
use ndarray::{Array, Array1, ArrayView, Dimension, IxDyn};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use crate::controller::Controller;
use crate::designer::Designer;
use crate::error::Error;
use crate::network::{Layer, Network};
use crate::surrogate::Surrogate;

const FORMAT_VERSION: u64 = 1;
/// The only metadata key, whose value is JSON. Multiple keys would be written in a nondeterministic order.
const METADATA_KEY: &str = "inducta";

pub struct ArchiveWriter<'a> {
    study: &'a Study,
    metadata: Value,
    tensors: Vec<(String, Vec<usize>, Vec<u8>)>,
}

impl<'a> ArchiveWriter<'a> {
    pub fn new(study: &'a Study) -> Self {
        let metadata = json!({
            "format": FORMAT_VERSION,
            "study": study.name,
            "variables": study.variables.iter().map(|variable| &variable.name).collect::<Vec<_>>(),
            "length_unit": study.length_unit.to_string(),
            "constraints": study.constraints.iter().map(|constraint| &constraint.expression).collect::<Vec<_>>(),
            "networks": {},
        });
        let mut writer = Self { study, metadata, tensors: Vec::new() };
        writer.write_tensor("positions".into(), Array1::from(study.profile_positions()).view());
        writer
    }

    pub fn with_designer(mut self, designer: &Designer) -> Self {
        let predicted = self.study.design.as_ref().map_or(&[][..], |design| &design.predicted_indices);
        self.write_inverse_network("design", &designer.network, predicted);
        self.write_tensor("design.means".into(), (&designer.means).into());
        self.write_surrogate("surrogate", &designer.surrogate);
        self
    }

    pub fn with_controller(mut self, name: &str, controller: &Controller) -> Self {
        self.write_inverse_network(name, &controller.network, &controller.surrogate.variable_indices);
        self.metadata["networks"][name]["some_samples_failed"] = controller.has_invalid_points.into();
        self.write_surrogate(&format!("{name}_surrogate"), &controller.surrogate);
        self
    }

    pub fn finish(self) -> Vec<u8> {
        let views = self.tensors.iter().map(|(name, shape, bytes)| {
            (name, TensorView::new(Dtype::F64, shape.clone(), bytes).expect("the shape matches the byte count"))
        });
        let header_metadata = [(METADATA_KEY.to_owned(), self.metadata.to_string())].into();
        safetensors::serialize(views, Some(header_metadata)).expect("the header is within the safetensors size limit")
    }

    fn list_variable_names(&self, variable_indices: &[usize]) -> Value {
        variable_indices.iter().map(|&index| self.study.variables[index].name.as_str()).collect()
    }

    fn write_inverse_network(&mut self, name: &str, network: &Network, variable_indices: &[usize]) {
        self.metadata["networks"][name] =
            json!({ "inputs": "temperature_c", "outputs": self.list_variable_names(variable_indices) });
        self.write_network(name, network);
    }

    fn write_surrogate(&mut self, name: &str, surrogate: &Surrogate) {
        self.metadata["networks"][name] =
            json!({ "inputs": self.list_variable_names(&surrogate.variable_indices), "outputs": "temperature_c" });
        self.write_network(name, &surrogate.network);
        self.write_layer(&format!("{name}.expansion"), &surrogate.reconstruction);
        self.write_tensor(format!("{name}.anchors"), surrogate.start_points.view());
    }

    fn write_network(&mut self, name: &str, network: &Network) {
        self.metadata["networks"][name]["layers"] = network.layer_sizes().into();
        for (key, scales) in [("log_inputs", &network.input_scales), ("log_outputs", &network.output_scales)] {
            let flags: Array1<f64> = scales.iter().map(|&scale| f64::from(scale == Scale::Logarithmic)).collect();
            self.write_tensor(format!("{name}.{key}"), flags.view());
        }
        network
            .layers
            .iter()
            .enumerate()
            .for_each(|(index, layer)| self.write_layer(&format!("{name}.{index}"), layer));
    }

    fn write_layer(&mut self, name: &str, layer: &Layer) {
        self.write_tensor(format!("{name}.weight"), layer.weight.view());
        self.write_tensor(format!("{name}.bias"), layer.bias.view());
    }

    fn write_tensor<D: Dimension>(&mut self, name: String, values: ArrayView<f64, D>) {
        self.tensors.push((
            name,
            values.shape().to_vec(),
            values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        ));
    }
}

/// Reads networks that were trained on `study`. Every shape is validated, so that a corrupt file gives an error.
pub struct Archive<'a> {
    study: &'a Study,
    metadata: Value,
    tensors: SafeTensors<'a>,
}

fn archive_error(cause: impl ToString) -> Error {
    Error::Archive(cause.to_string())
}

fn check_shape<T>(name: &str, is_valid_shape: bool, value: T) -> Result<T, Error> {
    if is_valid_shape {
        Ok(value)
    } else {
        Err(archive_error(format!("the shape of `{name}` does not match the study")))
    }
}

impl<'a> Archive<'a> {
    pub fn open(study: &'a Study, bytes: &'a [u8]) -> Result<Self, Error> {
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(archive_error)?;
        let text = header.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let text = text.ok_or_else(|| archive_error("no `inducta` metadata key"))?;
        let metadata: Value = text.parse().map_err(archive_error)?;
        if metadata["format"] != FORMAT_VERSION {
            return Err(archive_error(format!(
                "unsupported format version {}, expected {FORMAT_VERSION}",
                metadata["format"]
            )));
        }
        Ok(Self { study, metadata, tensors: SafeTensors::deserialize(bytes).map_err(archive_error)? })
    }

    pub fn read_designer(&self) -> Result<Designer, Error> {
        let design = self.study.design.as_ref().ok_or(Error::MissingSection("design"))?;
        let means: Array1<f64> = self.read_tensor("design.means")?;
        Ok(Designer {
            network: self.read_network(
                "design",
                self.study.profile_positions().len(),
                design.predicted_indices.len(),
            )?,
            means: check_shape("design.means", means.len() == self.study.variables.len(), means.to_vec())?,
            surrogate: self.read_surrogate("surrogate", (0..self.study.variables.len()).collect())?,
        })
    }

    pub fn read_controller(&self, name: &str) -> Result<Controller, Error> {
        let variable_indices = &self.study.control.as_ref().ok_or(Error::MissingSection("control"))?.predicted_indices;
        let network = self.read_network(name, self.study.profile_positions().len(), variable_indices.len())?;
        let surrogate = self.read_surrogate(&format!("{name}_surrogate"), variable_indices.clone())?;
        Ok(Controller::new(network, surrogate, self.metadata["networks"][name]["some_samples_failed"] == true))
    }

    fn read_surrogate(&self, name: &str, variable_indices: Vec<usize>) -> Result<Surrogate, Error> {
        let expansion = self.read_layer(&format!("{name}.expansion"))?;
        let (component_count, point_count) = expansion.weight.dim();
        let network =
            self.read_network(name, variable_indices.len(), component_count + self.study.constraints.len())?;
        let start_points: ndarray::Array2<f64> = self.read_tensor(&format!("{name}.anchors"))?;
        let is_valid_shape =
            point_count == self.study.profile_positions().len() && start_points.ncols() == self.study.variables.len();
        check_shape(
            name,
            is_valid_shape,
            Surrogate { variable_indices, network, reconstruction: expansion, start_points },
        )
    }

    fn read_network(&self, name: &str, input_count: usize, output_count: usize) -> Result<Network, Error> {
        let read_scales = |key: &str| {
            let flags: Array1<f64> = self.read_tensor(&format!("{name}.{key}"))?;
            let to_scale = |&flag: &f64| if flag == 0.0 { Scale::Linear } else { Scale::Logarithmic };
            Ok::<Vec<_>, Error>(flags.iter().map(to_scale).collect())
        };
        let layer_count = self.metadata["networks"][name]["layers"].as_array().map_or(0, Vec::len).max(2) - 1;
        let layers =
            (0..layer_count).map(|index| self.read_layer(&format!("{name}.{index}"))).collect::<Result<_, _>>()?;
        let network =
            Network { input_scales: read_scales("log_inputs")?, layers, output_scales: read_scales("log_outputs")? };
        let sizes = network.layer_sizes();
        let layers_are_compatible =
            network.layers.iter().zip(&sizes).all(|(layer, &size)| layer.weight.nrows() == size);
        check_shape(
            name,
            layers_are_compatible
                && [sizes[0], sizes[layer_count], network.output_scales.len()]
                    == [input_count, output_count, output_count],
            network,
        )
    }

    fn read_layer(&self, name: &str) -> Result<Layer, Error> {
        let layer = Layer {
            weight: self.read_tensor(&format!("{name}.weight"))?,
            bias: self.read_tensor(&format!("{name}.bias"))?,
        };
        check_shape(name, layer.weight.ncols() == layer.bias.len(), layer)
    }

    fn read_tensor<D: Dimension>(&self, name: &str) -> Result<Array<f64, D>, Error> {
        let view = self.tensors.tensor(name).map_err(archive_error)?;
        let values: Vec<_> = view.data().as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect();
        let values = check_shape(name, view.dtype() == Dtype::F64 && !values.is_empty(), values)?;
        Array::from_shape_vec(IxDyn(view.shape()), values).and_then(Array::into_dimensionality).map_err(archive_error)
    }
}
