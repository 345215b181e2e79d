//! From a request to a solution, on the calling thread.

use std::panic::{AssertUnwindSafe, catch_unwind};

use inducta_common::cancellation::Cancellation;
use inducta_solver::Simulation;
use inducta_study::{SolveOutput, SolveRequest};

use crate::error::EngineError;

/// Solves requests one at a time. It reuses the last simulation for a request that differs only in the coils' drives,
/// as all of a DB2 do. A solution has the same bits with and without that reuse.
#[derive(Default)]
pub struct Engine {
    last_simulation: Option<Simulation>,
}

impl Engine {
    pub fn solve_request(
        &mut self,
        request: &SolveRequest,
        cancellation: &Cancellation,
    ) -> Result<SolveOutput, EngineError> {
        // A panic drops the simulation that was in use, so the engine stays consistent.
        catch_unwind(AssertUnwindSafe(|| self.run_simulation(request, cancellation))).unwrap_or_else(|payload| {
            let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            Err(EngineError::Panic(message.unwrap_or("no message").to_owned()))
        })
    }

    fn run_simulation(
        &mut self,
        request: &SolveRequest,
        cancellation: &Cancellation,
    ) -> Result<SolveOutput, EngineError> {
        let device = request.build_device()?;
        let reusable = self
            .last_simulation
            .take()
            .and_then(|mut simulation| simulation.try_update_drives(&device, request.accuracy).then_some(simulation));
        let mut simulation = match reusable {
            Some(simulation) => simulation,
            None => Simulation::new(device, request.accuracy, cancellation)?,
        };
        let mut output = if request.with_fields {
            let (solution, fields) = simulation.solve_with_fields(cancellation)?;
            SolveOutput { solution, fields: Some(fields) }
        } else {
            simulation.solve_steady_state(cancellation)?.into()
        };
        output.solution.variables = request.study.to_variable_map(&request.variables);
        self.last_simulation = simulation.is_reusable().then_some(simulation);
        Ok(output)
    }
}
