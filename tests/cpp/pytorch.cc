#include "pytorch.h"

#include "core/files.h"
#include "core/text.h"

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

bool shares_pytorch_results() { return std::getenv("MUZERO_PYTORCH_RESULTS") != nullptr; }

Tensors from_pytorch(const std::function<Tensors()>& compute) {
  const char* folder = std::getenv("MUZERO_PYTORCH_RESULTS");
  if (folder == nullptr) return compute();
  // A test's name ends with that of its kernels, which differs between processors and is left out.
  const std::string test = testing::UnitTest::GetInstance()->current_test_info()->name();
  static std::map<std::string, int> calls;
  const Path file =
      Path(folder) / fmt::format("{}-{}", test.substr(0, test.find('/')), calls[test]++);
  if (!std::filesystem::exists(file)) {
    ByteWriter writer;
    for (const std::vector<float>& tensor : compute()) writer(tensor);
    write_atomically(file, writer.bytes());
  }
  const std::string bytes = read_file(file);
  Tensors tensors;
  for (ByteReader reader(bytes); !reader.at_end();) reader(tensors.emplace_back());
  return tensors;
}

}  // namespace muzero
