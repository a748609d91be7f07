#pragma once

#include "compiler/schedules/linalg/team.hpp"

// Householder's reflectors, with LAPACK's conventions and signs. A reflector is `I - tau * v * v^H`, where the first
// element of `v` is 1. The elements must have been scaled so that the sums of their squares do not overflow.

namespace tenure::schedules::linalg {

/// The reflector whose adjoint takes a vector to `beta` times the first unit vector.
struct Reflector {
  /// Takes the vector's first element, and the sum of the squares of the others.
  Reflector(const Value& first, const Value& other_squares);

  /// It is real.
  Value beta;
  Value tau;
  /// The vector's other elements times this are those of `v`.
  Value factor;
};

/// Leaves R on and above the diagonal, and below it the `v` of one reflector for each element of `taus`.
void factor_qr(const Team& team, const Matrix& a, const Matrix& taus);

/// Writes the first columns of the product of those reflectors to `q`.
void form_q(const Team& team, const Matrix& reflectors, const Matrix& taus, const Matrix& q);

}  // namespace tenure::schedules::linalg
