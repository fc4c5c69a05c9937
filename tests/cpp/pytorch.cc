#include "pytorch.h"

#ifdef MUZERO_PACKAGE_DIR
#include <Python.h>
#endif

namespace muzero {

bool start_pytorch() {
#ifdef MUZERO_PACKAGE_DIR
  if (has_torch_backend()) return true;
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  config.install_signal_handlers = 0;
  PyConfig_SetBytesString(&config, &config.program_name, MUZERO_PYTHON);
  PyConfig_SetBytesString(&config, &config.pythonpath_env, MUZERO_PACKAGE_DIR);
  const PyStatus status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status) != 0 || PyRun_SimpleString("import muzero") != 0)
    throw Error("the tests cannot import the Python package");
  PyEval_SaveThread();  // the back end takes the GIL when it needs it
  return true;
#else
  return false;
#endif
}

}  // namespace muzero
