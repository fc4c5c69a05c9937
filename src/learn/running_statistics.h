#pragma once

#include "model/model_spec.h"

namespace muzero {

/// Whether the model has standardised inputs or adaptive supports.
bool has_running_statistics(const ModelSpec& spec);
/// Whether the model standardises its observations by running statistics.
bool standardizes_inputs(const ModelSpec& spec);

/// Moves the statistics of standardised inputs and adaptive supports towards those of a batch.
/// `earlier_batches` counts the batches so far. Batch norm's statistics are left alone.
void update_running_statistics(const ModelSpec& spec, const Batch& batch, int64_t earlier_batches,
                               std::span<float> statistics);

}  // namespace muzero
