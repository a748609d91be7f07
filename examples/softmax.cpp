// The softmax of each row of a float32 matrix: softmax LOGITS.npy OUTPUT.npy [DEVICE]

#include <iostream>
#include <span>
#include <tenure/tenure.hpp>
#include <vector>

namespace tn = tenure;

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    std::cerr << "usage: softmax LOGITS.npy OUTPUT.npy [DEVICE]\n";
    return 2;
  }
  try {
    const tn::Device device = argc == 4 ? tn::Device(argv[3]) : tn::default_device();
    const tn::Tensor x = tn::load(argv[1], {.device = device});

    // Nothing runs until `save` needs the values.
    const tn::Tensor e = tn::exp(x - tn::max(x, {.axis = 1, .keepdims = true}));
    tn::save(argv[2], e / tn::sum(e, {.axis = 1, .keepdims = true}));

    // To the host, and back. T must be the tensor's dtype.
    const std::vector<float> first_row = e[0].to_vector<float>();
    const tn::Tensor w = tn::asarray(std::span(first_row), {1, x.shape()[1]});
    const tn::Tensor part = w.index({0, tn::slice(0, 10), tn::newaxis});
    std::cout << part << '\n';
    return 0;
  } catch (const tn::Error& error) {
    std::cerr << "softmax: " << error.what() << '\n';
    return 2;
  }
}
