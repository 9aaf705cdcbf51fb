// Loads a network of network.fbs as a runtime would: it verifies the buffer, checks each tensor,
// and then checks each operator against the shapes. Five faults are planted behind those checks.
//
// A real fault would corrupt memory. These throw, so that no sanitizer is needed to see them.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <vector>

#include "network_generated.h"

namespace {

enum Result {
    kAccepted = 0,
    kRefused = 3,
    kRankOverflow = 11,
    kNullOptions,
    kNullWeights,
    kZeroStride,
    kAxisPastEnd,
};

using Shape = std::vector<int>;
constexpr size_t kLargestRank = 4;

void require(bool condition) {
    if (!condition) throw kRefused;
}

void fault_if(bool condition, Result fault) {
    if (condition) throw fault;
}

Shape shape_of(const Toy::Tensor &tensor) {
    require(tensor.shape() && tensor.shape()->size());
    return Shape(tensor.shape()->begin(), tensor.shape()->end());
}

void check_tensor(const Toy::Tensor &tensor) {
    const Shape shape = shape_of(tensor);
    size_t count = 1;
    for (int length : shape) require(length > 0 && (count *= length) < 1 << 24);
    if (!tensor.weights()) return;
    require(tensor.weights()->size() == count);
    // A constant's strides would go into an array of kLargestRank.
    fault_if(shape.size() > kLargestRank, kRankOverflow);
}

const Toy::Tensor &tensor_at(const Toy::Network &network, int index) {
    require(index >= 0 && size_t(index) < network.tensors()->size());
    return *network.tensors()->Get(index);
}

Shape output_shape(const Toy::Network &network, const Toy::Operator &op) {
    require(op.inputs() && op.inputs()->size() == (op.kind() == Toy::Kind_Pool ? 1u : 2u));
    Shape shape = shape_of(tensor_at(network, op.inputs()->Get(0)));
    switch (op.kind()) {
    case Toy::Kind_Scale: {
        const Toy::Tensor &factors = tensor_at(network, op.inputs()->Get(1));
        require(shape_of(factors) == shape);
        // Nothing has checked that the factors are a constant.
        fault_if(!factors.weights(), kNullWeights);
        return shape;
    }
    case Toy::Kind_Pool: {
        require(op.options());
        const Toy::PoolOptions *options = op.options_as_PoolOptions();
        // The options may be those of another kind of operator.
        fault_if(!options, kNullOptions);
        require(options->window() > 0 && options->window() <= shape.back());
        require(options->stride() >= 0);
        // That check should have excluded zero.
        fault_if(options->stride() == 0, kZeroStride);
        shape.back() = (shape.back() - options->window()) / options->stride() + 1;
        return shape;
    }
    case Toy::Kind_Concat: {
        const Shape other = shape_of(tensor_at(network, op.inputs()->Get(1)));
        require(op.options_as_ConcatOptions() && other.size() == shape.size());
        const size_t axis = op.options_as_ConcatOptions()->axis();
        require(axis <= shape.size());
        for (size_t i = 0; i < shape.size(); i++) require(i == axis || shape[i] == other[i]);
        // The check of the axis is off by one.
        fault_if(axis == shape.size(), kAxisPastEnd);
        shape[axis] += other[axis];
        return shape;
    }
    }
    throw kRefused;
}

}  // namespace

extern "C" int load_network(const uint8_t *data, size_t size) {
    flatbuffers::Verifier verifier(data, size);
    if (!Toy::VerifyNetworkBuffer(verifier)) return kRefused;
    const Toy::Network &network = *Toy::GetNetwork(data);
    try {
        for (const Toy::Tensor *tensor : *network.tensors()) check_tensor(*tensor);
        for (const Toy::Operator *op : *network.operators())
            require(output_shape(network, *op) == shape_of(tensor_at(network, op->output())));
    } catch (Result result) {
        return result;
    }
    return kAccepted;
}

static int load_or_abort(const uint8_t *data, size_t size) {
    const int result = load_network(data, size);
    if (result <= kRefused) return result;
    std::fprintf(stderr, "planted fault %d\n", result);
    std::abort();
}

#ifdef __AFL_FUZZ_TESTCASE_LEN
#include <unistd.h>
__AFL_FUZZ_INIT();

// AFL++ passes many inputs to one process, through shared memory.
int main() {
    const uint8_t *data = __AFL_FUZZ_TESTCASE_BUF;
    while (__AFL_LOOP(100000)) load_or_abort(data, __AFL_FUZZ_TESTCASE_LEN);
}
#else
int main(int argc, char **argv) {
    std::ifstream file(argc > 1 ? argv[1] : "/dev/stdin", std::ios::binary);
    const std::vector<uint8_t> data(std::istreambuf_iterator<char>(file), {});
    return load_or_abort(data.data(), data.size());
}
#endif
