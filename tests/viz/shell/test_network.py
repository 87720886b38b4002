"""Which address the class is shown, from routing tables as each system prints them."""

import socket

import pytest

from attention_lab.viz.shell import network, sharing
from benchmarks import harness

LINUX = """Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT
wlp3s0\t00000000\t0101A8C0\t0003\t0\t0\t600\t00000000\t0\t0\t0
tun0\t00000000\t0100080A\t0003\t0\t0\t50\t00000000\t0\t0\t0
enp0s3\t0000140A\t00000000\t0001\t0\t0\t0\t0000FFFF\t0\t0\t0
"""
WINDOWS = """IPv4 Route Table
Network Destination        Netmask          Gateway       Interface  Metric
          0.0.0.0          0.0.0.0        10.20.0.1       10.20.0.7     50
          0.0.0.0          0.0.0.0      192.168.1.1    192.168.1.20     35
     192.168.56.0    255.255.255.0         On-link      192.168.56.1    281
Persistent Routes:
          0.0.0.0          0.0.0.0        10.20.0.1  Default
"""
MACOS = """Destination        Gateway            Flags               Netif Expire
default            192.168.1.1        UGScg                 en1
default            link#22            UCSIg           bridge100      !
"""
PHONE = "192.168.1.20"


@pytest.mark.parametrize(
    ("table", "adapters"),
    [
        (LINUX, {"10.20.0.7": "enp0s3", "10.8.0.2": "tun0", PHONE: "wlp3s0"}),
        (WINDOWS, {"192.168.56.1": "以太网 2", "10.20.0.7": "Ethernet", PHONE: "WLAN"}),
        (WINDOWS, {"192.168.56.1": "Ethernet 2", PHONE: "vEthernet (External)"}),
        (MACOS, {"192.168.64.1": "bridge100", "10.20.0.7": "en0", PHONE: "en1"}),
        ("", {"192.168.5.1": "VMware Network Adapter VMnet8", PHONE: "Wi-Fi"}),
        ("", {"192.168.56.1": "VirtualBox Host-Only Network", PHONE: "Wi-Fi"}),
    ],
)
def test_the_rooms_network_comes_first_and_the_others_can_be_picked(table, adapters):
    useless = {"127.0.0.1": "lo", "169.254.3.4": "Bluetooth"}
    ranked = network.ranked(useless | adapters, network.default_routes(table))
    assert ranked[0] == PHONE and sorted(ranked) == sorted(adapters)


def test_a_container_offers_no_address_of_its_own(monkeypatch):
    monkeypatch.setattr(network.Path, "exists", lambda path: path.name == ".dockerenv")
    assert network.own_addresses() == []


@pytest.mark.parametrize(
    ("typed", "link"),
    [
        (" 192.168.1.20 ", "http://192.168.1.20:8501"),
        ("teacher.local:80/", "http://teacher.local:80"),
        ("https://lab.example.org", "https://lab.example.org"),
        ("http://[fd00::1]:8600/attention", "http://[fd00::1]:8600"),
        ("my laptop", None),
        ("", None),
    ],
)
def test_a_typed_address_becomes_a_whole_link(typed, link):
    assert sharing.typed_link(typed, 8501) == link


def test_a_listener_moves_to_another_port_and_frees_the_old_one():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        old, new = listener.getsockname()[1], harness.free_port()
        network.move_listener(old, "127.0.0.1", new)
        assert listener.getsockname() == ("127.0.0.1", new)
        network.listen("127.0.0.1", old).close()
        with pytest.raises(OSError, match=f"cannot listen on .* port {new}"):
            network.listen("127.0.0.1", new)
