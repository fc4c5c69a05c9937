"""What `explain` makes of traces with an accelerator, written as PyTorch's profiler writes them."""

import pytest
from conftest import report, run
from test_profile_commands import rules, trace
from test_profile_reading import FIXTURES, complete_event


def launch(ts, dur=10):
    return complete_event("cudaLaunchKernel", ts, dur, cat="cuda_runtime")


def kernel(ts, dur, **more):
    return complete_event("gemm", ts, dur, **{"cat": "kernel", "pid": 0, "tid": 7, **more})


def explained(*arguments):
    [profile] = report("profile", "explain", *arguments)["profiles"]
    return profile["devices"], profile["findings"]


def host_microseconds(device):
    times = {name: round(1e6 * seconds) for name, seconds in device["host_seconds"].items()}
    return {name: time for name, time in times.items() if time}


def test_an_idle_device_is_found_despite_a_slow_first_launch():
    events = [launch(0, 90_000), kernel(90_000, 100)]
    for ts in range(90_500, 100_000, 500):
        events += [launch(ts), kernel(ts + 10, 100)]
    span = complete_event("PyTorch Profiler (0)", 0, 100_000, cat="Trace", pid="Spans")
    label = {"ph": "M", "name": "process_labels", "pid": 0, "args": {"labels": "GPU 0"}}
    [device], [finding, wrapper] = explained(trace(*events, span, label))
    assert (finding["rule"], wrapper["rule"]) == ("device_idle", "wrapper")
    assert device["name"] == "process 0, GPU 0"
    assert device["idle_share"] == pytest.approx(0.98)
    assert device["active_idle_share"] == pytest.approx(1 - 2000 / 9610)
    assert host_microseconds(device) == {"warm_up": 90_000, "runtime_calls": 190, "other": 7810}
    assert finding["title"] == "The device is idle for 98% of the trace"
    assert finding["seconds"] == pytest.approx(0.008)
    assert "without them it is idle for 80%" in finding["evidence"]
    assert "accelerator" not in finding["remedy"]


@pytest.mark.parametrize(
    ("name", "category"),
    [("cudaLaunchKernel", "cuda_runtime"), ("hipMemcpy", "cuda_runtime"), ("aten::mm", "cpu_op")],
)
def test_a_slow_first_call_does_not_make_a_busy_device_idle(name, category):
    events = [complete_event(name, 0, 90_000, cat=category)]
    for ts in range(90_000, 100_000, 500):
        events += [complete_event(name, ts, 10, cat=category), kernel(ts + 10, 490)]
    assert rules(trace(*events)) == ["device_warm_up"]


def test_a_call_that_is_slow_at_every_step_is_not_warm_up():
    events = []
    for ts in range(0, 50_000, 10_000):
        events += [
            complete_event("cudaMalloc", ts, 9000, cat="cuda_runtime"),
            kernel(ts + 9000, 1000),
        ]
    [device], [finding] = explained(trace(*events))
    assert host_microseconds(device) == {"runtime_calls": 45_000}
    assert "100% runtime calls (led by cudaMalloc" in finding["evidence"]


def test_idle_time_is_attributed_to_host_activities():
    events = []
    for ts in range(0, 5000, 1000):
        events += [
            complete_event("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", ts, 600),
            complete_event("aten::stack", ts + 100, 400, cat="cpu_op"),
            complete_event("aten::mm", ts + 600, 100, cat="cpu_op"),
            launch(ts + 680, 20),
            complete_event("cudaStreamSynchronize", ts + 700, 300, cat="cuda_runtime"),
            kernel(ts + 700, 250),
        ]
    [device], findings = explained(trace(*events))
    assert host_microseconds(device) == {
        "data_loading": 3000,
        "operators": 400,
        "runtime_calls": 100,
        "copies_and_synchronisation": 250,
    }
    assert findings[0]["remedy"].startswith("Load the next batch")


def test_overlapping_streams_count_once_and_markers_are_not_work():
    file = trace(
        launch(0),
        kernel(100, 300),
        kernel(300, 200, tid=8, cat="gpu_memcpy"),
        kernel(0, 1000, cat="gpu_user_annotation"),
        kernel(500, 500, tid=9, cat="cuda_sync"),
        kernel(0, 10, pid=1, cat="Kernel"),
    )
    devices, [finding] = explained(file)
    assert [device["idle_share"] for device in devices] == pytest.approx([0.6, 0.99])
    assert "60%" in finding["title"]
    merged, _ = explained(file, file, "--merge")
    assert [device["idle_share"] for device in merged] == pytest.approx([0.6, 0.6, 0.99, 0.99])


def test_a_busy_device_is_the_bottleneck():
    file = trace(
        *[event for ts in range(0, 5000, 500) for event in (launch(ts), kernel(ts + 10, 490))]
    )
    _, [finding] = explained(file)
    assert finding["remedy"].startswith("The device is the bottleneck")
    assert "is idle for 100 µs of 5.0 ms (2%)" in run("profile", "explain", file).stdout


def test_one_final_wait_is_not_reported_as_synchronisation():
    reads = [complete_event("aten::item", ts, 1, cat="cpu_op") for ts in range(100)]
    wait = complete_event("cudaDeviceSynchronize", 100, 9900, cat="cuda_runtime")
    assert rules(trace(*reads, wait, kernel(0, 10_000))) == []


def test_jax_streams_are_recognised_by_name():
    names = [
        {"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "/device:GPU:0"}},
        {"ph": "M", "name": "thread_name", "pid": 0, "tid": 7, "args": {"name": "Stream #7"}},
        {"ph": "M", "name": "thread_name", "pid": 0, "tid": 8, "args": {"name": "XLA Modules"}},
    ]
    events = [
        complete_event("step", 0, 1000),
        kernel(0, 100, cat=""),
        complete_event("jit_step", 0, 900, pid=0, tid=8),
    ]
    [device], _ = explained(trace(*names, *events))
    assert device["idle_share"] == pytest.approx(0.9)


def test_a_trace_of_the_host_alone_has_no_devices():
    assert explained(FIXTURES / "torch_mlp.pt.trace.json")[0] == []
