import json

import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from tests.events.support import NOON, normalise, said, table
from tests.store.loopback import LoopbackServer
from ueba.errors import InputError, OptionError, ServiceError
from ueba.events import misp
from ueba.events.site import Site
from ueba.notes import Notes
from ueba.store.locations import default_store

PARIS = {"lat": 48.85, "lon": 2.35, "country": "FR", "city": "Paris"}
KEY = "k" * 40


def context(site, *events):
    rows = normalise([table([{"_time": NOON, "user": "ann", "activity": "logon", **event} for event in events])], site)
    return [
        {name: row[name] for name in row.keys() - {"_time", "user", "activity", "src", "dest"} if row[name]}
        for row in rows
    ]


class Misp(LoopbackServer):
    """Filters and pages attributes as /attributes/restSearch does. Warning lists thin a page after it is cut."""

    status, counts_skipped = 200, True
    attributes = (
        {"type": "ip-src", "value": "203.0.113.0/25", "to_ids": True},
        *[{"type": "ip-dst", "value": "192.0.2.53", "to_ids": True, "listed": True}] * 5,
        {"type": "ip-dst|port", "value": "198.51.100.7|443", "to_ids": True},
        {"type": "domain|ip", "value": "bad.example|198.51.100.8", "to_ids": True},
        {"type": "ip-src", "value": "198.51.100.9", "to_ids": False},
        {"type": "text", "object_relation": "countrycode", "value": "AQ", "to_ids": True},
    )

    def answer(self, method, target, headers, body):
        if (method, target, headers["Authorization"]) != ("POST", "/attributes/restSearch", KEY):
            return 403, b"{}", {}
        query = json.loads(body)
        found = [
            attribute
            for attribute in self.attributes
            if attribute["to_ids"] == query["to_ids"]
            and all(attribute.get(name) in query[name] for name in query.keys() & {"type", "object_relation"})
        ]
        page = found[(query["page"] - 1) * query["limit"] :][: query["limit"]]
        kept = [attribute for attribute in page if not (attribute.get("listed") and query.get("enforceWarninglist"))]
        skipped = {"X-Skipped-Elements-Count": len(page) - len(kept)} if self.counts_skipped else {}
        return self.status, json.dumps({"response": {"Attribute": kept}}).encode(), {"Location": "/else", **skipped}


@pytest.mark.parametrize(
    "record",
    [
        {
            "country": {"iso_code": "FR"},
            "city": {"names": {"en": "Paris"}},
            "location": {"latitude": 48.85, "longitude": 2.35},
        },
        {"country_code": "FR", "city": "Paris", "latitude": 48.85, "longitude": 2.35},
    ],
    ids=["nested", "flat"],
)
def test_an_mmdb_file_places_addresses_that_events_do_not(record, tmp_path):
    writer = MMDBWriter()
    writer.insert_network(IPSet(["203.0.113.0/24"]), record)
    writer.to_db_file(str(tmp_path / "city.mmdb"))
    site = Site.from_files(geoip=str(tmp_path / "city.mmdb"))
    sydney = {"lat": -33.9, "lon": 151.2, "country": "AU"}
    sources = [
        {"src": "203.0.113.9"},
        {"src": "203.0.113.9", **sydney},
        {"src": "10.0.0.1"},
        {"src": "laptop"},
        {"src": "::1"},
    ]
    assert context(site, *sources) == [PARIS, sydney, {}, {}, {}]


def test_a_file_that_is_no_mmdb_is_refused(tmp_path):
    (tmp_path / "city.mmdb").write_text("network,city")
    with pytest.raises(InputError, match="as an MMDB file"):
        Site.from_files(geoip=str(tmp_path / "city.mmdb"))


def test_the_narrowest_network_places_an_address_and_a_vpn_exit_has_no_place():
    networks = [{"network": "10.0.0.0/8", **PARIS}, {"network": "10.9.0.1-10.9.0.6; 2001:db8::/32", "vpn": "Yes"}]
    virginia = {"lat": 38.9, "lon": -77.4, "country": "US"}
    events = [{"src": src, **virginia} for src in ("10.1.2.3", "10.9.0.6", "2001:DB8::1", "192.0.2.1")]
    assert context(Site(networks=table(networks)), *events) == [PARIS, {"vpn": True}, {"vpn": True}, virginia]


def test_sensitivity_by_name_wildcard_and_network():
    levels = {
        "Payroll": "5",
        "db.corp.example": "critical",
        "prod-*": "4.0",
        "prod-wiki": "2",
        "10.3.0.0/16": "3",
        "x": "9",
    }
    site = Site(sensitivity=table([{"system": name, "sensitivity": level} for name, level in levels.items()]))
    systems = {
        "payroll.corp.example": 5,
        "DB": 5,
        "db.lab.example": None,
        "prod-a": 4,
        "prod-wiki": 2,
        "10.3.1.1": 3,
        "x": None,
    }
    assert [row.get("sensitivity") for row in context(site, *({"dest": name} for name in systems))] == list(
        systems.values()
    )
    assert "'x: 9'" in said(site.notes)


def test_threats_from_a_lookup():
    site = Site(threats=table([{"indicator": name} for name in ("203.0.113[.]0/24", "Antarctica", "bad.example")]))
    rows = context(site, {"src": "203.0.113.9:443"}, {"country": "aq"}, {"src": "10.0.0.1", "country": "FR"})
    assert [row.get("threat") for row in rows] == [True, True, None]
    assert "'bad.example'" in said(site.notes)


@pytest.mark.parametrize("status", [500, 302, None])
def test_misp_gives_threats_and_its_last_list_serves_while_it_is_down(monkeypatch, status):
    monkeypatch.setenv("MISP_KEY", KEY)
    monkeypatch.setattr(misp, "PAGE_SIZE", 2)
    events = [
        *({"src": src} for src in ("203.0.113.9", "198.51.100.7", "198.51.100.8", "198.51.100.9")),
        {"country": "AQ"},
    ]
    with Misp() as server:
        fresh = Site.from_files(misp=server.address)
        server.status = status
        stale = Site.from_files(misp=server.address)
    for site in (fresh, stale):
        assert [row.get("threat") for row in context(site, *events)] == [True, True, True, None, True]
    assert not said(fresh.notes)
    assert "so its list of" in said(stale.notes)


@pytest.mark.parametrize("counts_skipped", [True, False], ids=["recent", "older"])
def test_misp_is_read_past_pages_that_warning_lists_empty(monkeypatch, counts_skipped):
    monkeypatch.setattr(misp, "PAGE_SIZE", 2)
    with Misp() as server:
        server.counts_skipped = counts_skipped
        found = misp.fetch_threats(server.address, KEY, default_store().records("settings"), Notes())
    assert found == ["198.51.100.7", "198.51.100.8", "203.0.113.0/25", "AQ"]


def test_misp_refusing_with_no_earlier_list_is_an_error(monkeypatch):
    monkeypatch.setenv("MISP_KEY", "wrong")
    with Misp() as server:
        with pytest.raises(ServiceError, match=r"HTTP 403.*no earlier list"):
            Site.from_files(misp=server.address)
        with pytest.raises(OptionError, match="no user name"):
            Site.from_files(misp=server.address.replace("//", "//admin@"))
