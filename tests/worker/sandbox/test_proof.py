import dataclasses

import pytest

from sequester.errors import Unavailable
from sequester_worker.sandbox import confinement, images, proof
from sequester_worker.sandbox.proof import prove


def weaken(monkeypatch, change):
    """As an engine would that ignored a part of the request."""
    request = confinement.request

    def weakened(*arguments):
        made = request(*arguments)
        change(made, made["HostConfig"])
        return made

    monkeypatch.setattr(confinement, "request", weakened)


def mount(config, target):
    return next(each for each in config["Mounts"] if each["Target"] == target)


def test_sandbox_holds_and_the_probe_is_loaded_once(bench, monkeypatch):
    prove(bench.host, bench.store)
    monkeypatch.setattr(images, "load", lambda *_: pytest.fail("the probe was loaded again"))
    prove(bench.host, bench.store)


FAULTS = {
    "it runs as root; it cannot write to /output": lambda request, _: request.update(User="0:0"),
    "it has capabilities": lambda _, config: config.update(CapDrop=[]),
    "it can gain privileges": lambda _, config: config.update(SecurityOpt=[]),
    "/ is not read-only": lambda _, config: config.update(ReadonlyRootfs=False),
    "/input/ is not read-only": lambda _, config: mount(config, "/input").update(ReadOnly=False),
    "it does not see its input": lambda _, config: config["Mounts"].remove(mount(config, "/input")),
    "it cannot write to /output": lambda _, config: mount(config, "/output").update(ReadOnly=True),
    "its limit on memory is not in force; its limit on swap is not in force": (
        lambda _, config: config.update(Memory=0, MemorySwap=0)
    ),
    "its limit on processes is not in force": lambda _, config: config.update(PidsLimit=0),
    "its limit on CPU is not in force": lambda _, config: config.update(NanoCpus=0),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_named(bench, monkeypatch, fault):
    weaken(monkeypatch, FAULTS[fault])
    with pytest.raises(Unavailable) as raised:
        prove(bench.host, bench.store)
    assert f"no container is run: {fault}. " in str(raised.value)


def test_network_interface_is_found(bench, monkeypatch, tmp_path):
    # The tests' engine has no network to give, so the probe is shown another namespace's list.
    (tmp_path / "dev").write_text("Inter-| Receive\n face |bytes\n    lo: 0 0\n tunl0: 0 0\n  eth0: 0 0\n")
    (tmp_path / "dev").chmod(0o644)
    monkeypatch.setattr(proof, "NETWORK", "/etc/hosts")
    weaken(monkeypatch, lambda _, config: mount(config, "/etc/hosts").update(Source=str(tmp_path / "dev")))
    with pytest.raises(Unavailable, match=r"not loopback alone \(eth0, lo\)"):
        prove(bench.host, bench.store)


def test_runtime_that_the_engine_lacks_is_a_refusal(bench):
    with pytest.raises(Unavailable, match="gvisor"):
        prove(dataclasses.replace(bench.host, runtime="gvisor"), bench.store)
