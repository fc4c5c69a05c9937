# Compiles a target's files in batches, so that they read and instantiate large headers such as
# JSON's only once. Private names must then differ between its files. The code that searches and
# learns is left out, so that what is inlined there does not depend on a file's neighbours.
function(muzero_unity)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ${MUZERO_UNITY} UNITY_BUILD_BATCH_SIZE 12)
endfunction()
