# Compiles a target's files in batches, so that they read and instantiate large headers such as
# JSON's only once. Private names must then differ between its files. The search, the SIMD back
# end and the replay are left out, so that their inlining does not depend on a batch.
function(muzero_unity)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ${MUZERO_UNITY} UNITY_BUILD_BATCH_SIZE 12)
endfunction()

# For targets with no inner loops, which then compile in about half the time.
function(muzero_optimize_lightly)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()
