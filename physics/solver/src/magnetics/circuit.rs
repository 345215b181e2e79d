//! The circuit equations: computes the coil currents from the drives and the impedance matrix.
//!
//! The coils of one supply have the voltages V = Z I. Each drive prescribes its coil's I, its V, or the phase of I and
//! the power Re(V I*).

use inducta_common::device::{Device, Drive};
use inducta_sparse::solve_dense;
use num_complex::Complex64;

use super::problem::MagneticProblem;
use crate::error::SolveError;

/// Returns every coil's current. `hold_amplitudes` has the RMS currents of the `hold` drives, by coil index.
pub fn compute_currents(
    device: &Device,
    magnetics: &MagneticProblem,
    hold_amplitudes: &[f64],
) -> Result<Vec<Complex64>, SolveError> {
    let mut all_currents = vec![Complex64::ZERO; device.coils.len()];
    for supply in 0..device.supplies.len() {
        let coils: Vec<usize> = magnetics.iter_supply_coils(supply).collect();
        let drive = |&coil: &usize| match device.coils[coil].drive {
            Drive::Hold { .. } => Drive::Current(hold_amplitudes[coil]),
            Drive::Power(0.0) => Drive::Current(0.0),
            other => other,
        };
        let impedance_row =
            |&coil: &usize| coils.iter().map(|&source_coil| magnetics.compute_impedance(coil, source_coil)).collect();
        let circuit = Circuit {
            drives: coils.iter().map(drive).collect(),
            phases: coils.iter().map(|&coil| Complex64::cis(device.coils[coil].phase)).collect(),
            impedances: coils.iter().map(impedance_row).collect(),
        };
        let supply_currents = circuit.solve_currents().ok_or_else(|| {
            let power_driven_coil = coils.iter().find(|coil| matches!(drive(coil), Drive::Power(_)));
            let reason = "no current gives that power: nothing absorbs it, or a phase-locked coil dominates".into();
            power_driven_coil.map_or(SolveError::Singular, |&coil| SolveError::InfeasibleDrive {
                coil: device.coils[coil].name.clone(),
                reason,
            })
        })?;
        coils.iter().zip(supply_currents).for_each(|(&coil, current)| all_currents[coil] = current);
    }
    Ok(all_currents)
}

/// The coils of one supply.
struct Circuit {
    drives: Vec<Drive>,
    phases: Vec<Complex64>,
    impedances: Vec<Vec<Complex64>>,
}

impl Circuit {
    /// Newton's method, starting from the currents without mutual coupling. Only power drives are nonlinear.
    fn solve_currents(&self) -> Option<Vec<Complex64>> {
        let uncoupled_current = |(coil, drive): (usize, &Drive)| match (*drive, self.impedances[coil][coil]) {
            (Drive::Voltage(voltage_v), impedance) => self.phases[coil] * voltage_v / impedance,
            (Drive::Power(power_w), impedance) => self.phases[coil] * (power_w / impedance.re).sqrt(),
            (Drive::Current(current_a), _) => self.phases[coil] * current_a,
            (Drive::Hold { .. }, _) => Complex64::ZERO,
        };
        let mut currents: Vec<Complex64> = self.drives.iter().enumerate().map(uncoupled_current).collect();
        if currents.len() == 1 || self.drives.iter().all(|drive| matches!(drive, Drive::Current(_))) {
            return currents.iter().all(|current| current.is_finite()).then_some(currents);
        }
        self.refine_initial_currents(&mut currents);
        for _ in 0..60 {
            let scale = currents.iter().map(|current| current.norm()).fold(f64::MIN_POSITIVE.sqrt(), f64::max);
            // The residuals are quadratic, so central differences give the exact Jacobian.
            let jacobian_column = |dof: usize| {
                let [forward, backward] = [scale, -scale].map(|step| {
                    let mut perturbed = currents.clone();
                    perturbed[dof / 2] += if dof.is_multiple_of(2) { step.into() } else { Complex64::I * step };
                    self.compute_residuals(&perturbed)
                });
                forward.iter().zip(backward).map(|(forward, backward)| (forward - backward) / (2.0 * scale)).collect()
            };
            let jacobian: Vec<Vec<f64>> = (0..2 * currents.len()).map(jacobian_column).collect();
            let step = solve_dense(|row, column| jacobian[column][row], &self.compute_residuals(&currents))?;
            currents
                .iter_mut()
                .zip(step.chunks(2))
                .for_each(|(current, step)| *current -= Complex64::new(step[0], step[1]));
            if step.iter().all(|step| step.abs() < 1e-10 * scale) {
                let is_in_phase = |coil: usize| (currents[coil] / self.phases[coil]).re > 0.0;
                let in_phase =
                    (0..currents.len()).all(|coil| !matches!(self.drives[coil], Drive::Power(_)) || is_in_phase(coil));
                return in_phase.then_some(currents);
            }
        }
        None
    }

    /// Out-of-phase coils can exchange more power than they dissipate, and Newton's method may then converge to a
    /// reversed current. These Gauss-Seidel sweeps replace each amplitude by its geometric mean with the positive root
    /// of its power equation.
    fn refine_initial_currents(&self, currents: &mut [Complex64]) {
        let rows = self.eliminate_voltage_driven_coils();
        for (coil, drive) in std::iter::repeat_n(self.drives.iter().enumerate(), 40).flatten() {
            let (row, phase, coil_count) = (&rows[coil], self.phases[coil], currents.len());
            let mutual_voltages = (0..coil_count)
                .filter(|&source_coil| source_coil != coil)
                .map(|source_coil| row[source_coil] * currents[source_coil]);
            let induced_voltage = row[coil_count] + mutual_voltages.sum::<Complex64>();
            currents[coil] = match *drive {
                Drive::Voltage(_) => -induced_voltage / row[coil],
                Drive::Power(power_w) => {
                    let in_phase = (induced_voltage / phase).re;
                    let amplitude =
                        2.0 * power_w / (in_phase + (in_phase.powi(2) + 4.0 * row[coil].re * power_w).sqrt());
                    phase * (amplitude * currents[coil].norm()).sqrt()
                }
                _ => continue,
            };
        }
    }

    /// Returns one row per coil for its voltage minus any prescribed voltage: a coefficient for each current, then a
    /// constant. Gauss-Jordan elimination removes the current of each voltage-driven coil from all other rows.
    fn eliminate_voltage_driven_coils(&self) -> Vec<Vec<Complex64>> {
        let prescribed_voltage =
            |coil: usize| if let Drive::Voltage(voltage_v) = self.drives[coil] { Some(voltage_v) } else { None };
        let coils = 0..self.drives.len();
        let row = |coil: usize| {
            [&self.impedances[coil][..], &[-self.phases[coil] * prescribed_voltage(coil).unwrap_or(0.0)]].concat()
        };
        let mut rows: Vec<_> = coils.clone().map(row).collect();
        for pivot in coils.clone().filter(|&coil| prescribed_voltage(coil).is_some()) {
            let pivot_row = rows[pivot].clone();
            for row_index in coils.clone().filter(|&row_index| row_index != pivot) {
                let factor = rows[row_index][pivot] / pivot_row[pivot];
                rows[row_index]
                    .iter_mut()
                    .zip(&pivot_row)
                    .for_each(|(entry, pivot_entry)| *entry -= factor * pivot_entry);
            }
        }
        rows
    }

    /// Returns two real residuals per coil, which are zero when its drive equation is satisfied.
    fn compute_residuals(&self, currents: &[Complex64]) -> Vec<f64> {
        let residual = |(coil, drive): (usize, &Drive)| {
            let (current, phase) = (currents[coil], self.phases[coil]);
            let voltage: Complex64 = self.impedances[coil].iter().zip(currents).map(|(z, i)| z * i).sum();
            match *drive {
                Drive::Voltage(voltage_v) => voltage - phase * voltage_v,
                Drive::Power(power_w) => Complex64::new((voltage * current.conj()).re - power_w, (current / phase).im),
                Drive::Current(current_a) => current - phase * current_a,
                Drive::Hold { .. } => current,
            }
        };
        self.drives.iter().enumerate().map(residual).flat_map(|residual| [residual.re, residual.im]).collect()
    }
}
