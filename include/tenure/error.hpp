#pragma once

#include <stdexcept>

#pragma GCC visibility push(default)
namespace tenure {

/// The base of every error that Tenure throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A shape, an axis or another argument has a value that the operation does not accept.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// An axis is out of range.
class AxisError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// A matrix is singular or not positive definite, or has the wrong shape for a function of `linalg`.
class LinAlgError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// An operation is not defined for a dtype.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// An index is out of range.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// A scalar does not fit the dtype that it has to take.
class OverflowError : public Error {
 public:
  using Error::Error;
};

/// A device is missing or has failed, or the operands of one operation are on different devices.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A device has too little free memory.
class MemoryError : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written, or its content is not what its format demands.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A broken invariant: a bug in Tenure, never the caller's mistake.
class InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace tenure
#pragma GCC visibility pop
