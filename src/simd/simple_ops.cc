#include "simd/simple_ops.h"

#include <algorithm>
#include <cmath>

namespace muzero {
namespace {

/// Calls visit(input pixel, tap, output pixel) for every tap of every window that is inside.
template <class Visit>
void slide_window(const Node& node, const Shape& shape, int rows, const float* in, float* out,
                  float start, const Visit& visit) {
  for (int row = 0; row < rows; ++row, in += shape.size()) {
    for (int pixel = 0; pixel < node.shape.pixels(); ++pixel, out += node.shape.channels) {
      std::fill_n(out, node.shape.channels, start);
      const int top = pixel / node.shape.width * node.stride - node.padding;
      const int left = pixel % node.shape.width * node.stride - node.padding;
      for (int y = std::max(top, 0); y < std::min(top + node.kernel, shape.height); ++y) {
        for (int x = std::max(left, 0); x < std::min(left + node.kernel, shape.width); ++x) {
          visit(in + (y * shape.width + x) * shape.channels, (y - top) * node.kernel + x - left,
                out);
        }
      }
    }
  }
}

void run_window(const Node& node, const Shape& shape, int rows, const float* in, float* out) {
  const int channels = shape.channels;
  if (node.op == Op::max_pool) {
    slide_window(node, shape, rows, in, out, -INFINITY,
                 [&](const float* from, int, float* __restrict to) {
                   for (int c = 0; c < channels; ++c) to[c] = std::max(to[c], from[c]);
                 });
  } else if (node.op == Op::avg_pool) {
    const float share = 1 / static_cast<float>(node.kernel * node.kernel);
    slide_window(node, shape, rows, in, out, 0, [&](const float* from, int, float* __restrict to) {
      for (int c = 0; c < channels; ++c) to[c] += share * from[c];
    });
  } else {
    slide_window(node, shape, rows, in, out, 0, [&](const float* from, int tap, float* to) {
      std::copy_n(from, channels, to + tap * channels);
    });
  }
}

void write_actions(const Graph& graph, const Node& node, const GraphInput& input, float* out) {
  const int latent_channels = graph.input_shape(node).channels;
  for (int row = 0; row < input.rows; ++row) {
    for (int pixel = 0; pixel < node.shape.pixels(); ++pixel, out += node.shape.channels) {
      if (node.encoding != ActionEncoding::one_hot) {
        out[latent_channels] =
            action_plane(node.encoding, graph.actions, input.actions[row], pixel);
      } else {
        std::fill(out + latent_channels, out + node.shape.channels, 0.0F);
        out[latent_channels + input.actions[row]] = 1;
      }
    }
  }
}

void write_vectors(const Graph& graph, const Node& node, const GraphInput& input, float* out) {
  const int latent_channels = graph.input_shape(node).channels;
  const ptrdiff_t size = node.shape.channels - latent_channels;
  for (ptrdiff_t pixel = 0; pixel < static_cast<ptrdiff_t>(input.rows) * node.shape.pixels();
       ++pixel) {
    std::copy_n(input.vectors + pixel / node.shape.pixels() * size, size,
                out + pixel * node.shape.channels + latent_channels);
  }
}

void run_lstm(const Node& node, int rows, const float* gates, const float* cells, float* out) {
  const auto sigmoid = [](float x) { return 1 / (1 + std::exp(-x)); };
  const ptrdiff_t size = node.shape.channels;
  for (int row = 0; row < rows; ++row, gates += 4 * size, cells += size, out += size) {
    for (ptrdiff_t i = 0; i < size; ++i) {
      out[i] = node.op == Op::lstm_output ? sigmoid(gates[3 * size + i]) * std::tanh(cells[i])
                                          : sigmoid(gates[size + i]) * cells[i] +
                                                sigmoid(gates[i]) * std::tanh(gates[2 * size + i]);
    }
  }
}

}  // namespace

void run_simple_op(const Kernels& kernels, const Graph& graph, const Node& node,
                   const GraphInput& input, std::span<const float* const> values,
                   const float* scale, const float* shift, float* out) {
  const int rows = input.rows;
  const int size = node.shape.size();
  const int channels = node.shape.channels;
  const size_t count = static_cast<size_t>(rows) * size;
  const float* in = node.inputs.empty() ? input.values : values[node.inputs[0]];
  switch (node.op) {
    case Op::input:
      for (ptrdiff_t row = 0; row < rows; ++row) {
        std::copy_n(in + row * graph.input_size + node.row_offset, size, out + row * size);
      }
      break;
    case Op::with_action:
      (node.encoding == ActionEncoding::vector ? write_vectors : write_actions)(graph, node, input,
                                                                                out);
      [[fallthrough]];
    case Op::concat:
      for (size_t part = 0; part < node.inputs.size(); ++part) {
        for_each_piece(graph, node, part, rows, [&](ptrdiff_t to, ptrdiff_t from, int length) {
          std::copy_n(values[node.inputs[part]] + from, length, out + to);
        });
      }
      break;
    case Op::lstm_cell:
    case Op::lstm_output:
      run_lstm(node, rows, in, values[node.inputs[1]], out);
      break;
    case Op::batch_norm:
      for (size_t at = 0; at < count; at += channels) {
        for (int c = 0; c < channels; ++c) out[at + c] = in[at + c] * scale[c] + shift[c];
      }
      break;
    case Op::layer_norm:
      kernels.layer_norm({rows, size, channels, scale, shift}, in, out);
      break;
    case Op::rescale:
      kernels.rescale(rows, size, in, out);
      break;
    case Op::max_pool:
    case Op::avg_pool:
    case Op::space_to_depth:
      run_window(node, graph.input_shape(node), rows, in, out);
      break;
    case Op::add:
      std::transform(in, in + count, values[node.inputs[1]], out, std::plus());
      break;
    case Op::identity:
      std::copy_n(in, count, out);
      break;
    case Op::dense:
    case Op::conv:
      break;
  }
  kernels.activate(node.activation, node.slope, count, out);
}

}  // namespace muzero
