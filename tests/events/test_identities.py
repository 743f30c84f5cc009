import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.events.support import NOON, features, normalise, said, table, users_of
from ueba.errors import InputError
from ueba.events.names import is_built_in
from ueba.events.normalise import Normaliser
from ueba.events.site import Site
from ueba.notes import Notes

CORP = Site(domains=["corp.example"])
names = st.from_regex(r"[a-z0-9éßø][a-z0-9.'éßø_]{0,8}", fullmatch=True).filter(lambda name: not is_built_in(name))


def people(*rows, **options):
    return Site(people=table(rows), **options)


def mail(sender, recipient):
    return {"_time": NOON, "src_user": sender, "recipient": recipient}


@given(st.lists(names, min_size=1, max_size=5, unique=True))
def test_spellings_in_our_domain_join_and_all_others_stay_apart(locals_):
    ours = ["{}", " {} ", "CORP\\{}", "corp.example\\{}", "{}@Corp.Example", "AzureAD\\{}@corp.example", "-\n{}"]
    assert users_of([form.format(name) for name in locals_ for form in ours], CORP) == [
        name for name in locals_ for _ in ours
    ]
    others = [form.format(name) for name in locals_ for form in ("lab\\{}", "{}@corp.other", "{}@sub.corp.example")]
    assert users_of(others, CORP) == others


@given(
    st.lists(
        st.tuples(names, st.sampled_from(["{}", "corp\\{}", "lab\\{}", "{}@corp.example"])), min_size=1, max_size=6
    ),
    st.randoms(),
)
def test_what_is_learned_ignores_order_and_never_joins_different_names(accounts, random):
    written = [form.format(name) for name, form in accounts]
    resolved = dict(zip(written, users_of(written)))
    shuffled = random.sample(written, len(written))
    assert dict(zip(shuffled, users_of(shuffled))) == resolved
    assert len(set(resolved.values())) >= len({name for name, _ in accounts})
    for name, _ in accounts:
        assert resolved.get(f"corp\\{name}", 1) != resolved.get(f"lab\\{name}", 2)


def test_a_name_is_text_whatever_it_looks_like():
    written = ["007", "7", "1e5", "NULL", "NaN", "true", "None", "N/A", "2026-03-04", "unknown", "=1+1"]
    assert users_of(written) == [name.lower() for name in written]


def test_accents_are_one_name_however_they_are_composed():
    assert users_of(["JOSÉ", "jose\u0301", "jose"]) == ["josé", "josé", "jose"]


def test_machines_and_built_in_accounts_are_not_people():
    written = [
        "WS1$",
        "CORP\\ws2$",
        "ws3$@CORP.EXAMPLE",
        "NT AUTHORITY\\SYSTEM",
        "NT-AUTORITÄT\\Netzwerkdienst",
        "DWM-3",
    ]
    assert users_of([*written, "ANONYMOUS LOGON", "S-1-5-18", "system@corp.example"]) == ["system@corp.example"]


def test_a_listed_service_account_is_kept_though_it_looks_like_a_machine():
    site = people({"user": "sql$", "type": "Service"})
    assert users_of(["CORP\\SQL$", "CORP\\WS1$"], site) == ["sql$"]
    assert site.describe(["sql$"])["type"].to_pylist() == ["service"]


def test_hosts_can_be_entities():
    accounts = [("SYSTEM", "ws1.corp.example"), ("CORP\\WS1$", "dc1"), ("SYSTEM", "ws2"), ("ann", "ws1")]
    events = table([{"_time": NOON, "user": user, "activity": "logon", "dest": dest} for user, dest in accounts])
    rows = features([events], Site(entities="all"))
    assert [(row["user"], row["group"], row["num_logins"]) for row in rows if row["user"] != "ann"] == [
        ("ws1$", "Hosts", 2),
        ("ws2$", "Hosts", 1),
    ]


def test_failed_logons_cannot_choose_our_domain():
    spray = [{"_time": NOON, "user": f"evil\\u{n}", "activity": "logon", "action": "failure"} for n in range(5)]
    events = normalise([table([*spray, {"_time": NOON, "user": "corp\\ann", "activity": "logon"}])])
    assert [event["user"] for event in events][-2:] == ["evil\\u4", "ann"]


def test_addresses_stay_whole_unless_people_also_go_by_the_short_form():
    addresses = ["ann@corp.example", "bo@corp.example"]
    assert users_of(addresses) == addresses
    assert users_of([*addresses, "ann", "bo"]) == ["ann", "bo"] * 2
    notes = Notes()
    assert users_of(["ann@partner.example", "ann"], notes=notes) == ["ann@partner.example", "ann"]
    assert "kept apart" in said(notes)


def test_learned_domains_can_be_kept_for_runs_too_small_to_learn_them():
    normaliser = Normaliser(Site(), Notes())
    normaliser(table([{"_time": NOON, "user": name} for name in ("corp\\ann", "bo@corp.example", "lab\\ann")]))
    normaliser.finish()
    assert normaliser.domains == ["corp", "corp.example"]
    assert users_of(["lab\\ann"], Site().with_domains(normaliser.domains)) == ["lab\\ann"]


def test_a_sid_takes_the_name_that_another_event_gives_it():
    sid = "S-1-5-21-7-8-9-1105"
    script = {"_time": NOON, "EventCode": 4104, "UserID": sid}
    logon = {
        "_time": NOON,
        "EventCode": 4624,
        "TargetUserName": "ann",
        "TargetDomainName": "CORP",
        "TargetUserSid": sid,
    }
    rows = features([table([script]), table([logon])])
    assert [(row["user"], row["4104_events"], row["num_logins"]) for row in rows] == [("ann", 1, 1)]


def test_mail_models_only_the_busiest_domain_when_none_is_given():
    messages = [mail("ann@corp.example", "x@shop.example"), mail("y@home.example", "bo@corp.example")]
    assert [(event["user"], event["activity"]) for event in normalise([table(messages)])] == [
        ("ann@corp.example", "email_sent"),
        ("bo@corp.example", "email_received"),
    ]
    assert len(normalise([table(messages)], Site(domains=["CORP"]))) == 2


def test_many_outside_recipients_do_not_make_their_domain_ours():
    site = people({"user": "ann"}, {"user": "bo"}, {"user": "cy"})
    messages = [
        mail("ann@corp.example", "bo@web.example;cy@web.example;di@web.example"),
        mail("x@shop.example", "bo@corp.example"),
    ]
    assert [(event["user"], event["activity"]) for event in normalise([table(messages)], site)] == [
        ("ann", "email_sent"),
        ("bo", "email_received"),
    ]


def test_what_is_learned_ignores_batch_borders():
    rows = [
        {"_time": NOON, "user": user, "action": action} for user, action in (("ann", "ok"), ("corp\\bo", "failure"))
    ]
    assert normalise([table(rows)]) == normalise([table([row]) for row in rows])


def test_a_domain_given_twice_counts_once():
    event = {"_time": NOON, "EventID": 4100, "Domain": "CORP", "ContextInfo": "  User = CORP\\ann"}
    assert normalise([table([event])], CORP)[0]["user"] == "ann"


def test_domains_that_exclude_all_mail_are_a_warning():
    notes = Notes()
    normalise([table([mail("ann@acme.example", "x@shop.example")])], CORP, notes)
    assert any(note.warning and "mail domain" in note.cause for note in notes)


def test_enterprise_securitys_identity_lookup():
    site = people(
        {"identity": "ALee|CORP\\alee|S-1-5-21-1-2-3-4", "email": "ann.lee@corp.example", "bunit": "Sales",
         "priority": "High", "category": "contractor", "startDate": "01/31/2024 09:00", "endDate": "03/02/2026 00:00"}
    )  # fmt: skip
    assert set(users_of(["alee", "Ann.Lee@corp.example", "corp\\ALEE", "S-1-5-21-1-2-3-4"], site)) == {"alee"}
    assert site.describe(["alee", "stranger"]).to_pylist() == [
        {"group": "Sales", "tz": None, "type": "contractor", "priority": "high",
         "start_date": 1_706_691_600, "end_date": 1_772_409_600},
        dict.fromkeys(["group", "tz", "type", "priority", "start_date", "end_date"]),
    ]  # fmt: skip


def test_a_directory_export():
    site = people(
        {"SamAccountName": "alee", "UserPrincipalName": "alee@corp.example", "proxyAddresses": "SMTP:ann@corp.example",
         "Department": "Sales", "whenCreated": "20240131090000.0Z", "accountExpires": "9223372036854775807"},
        {"SamAccountName": "ann", "UserPrincipalName": "ann2@corp.example", "accountExpires": "134168832000000000"},
    )  # fmt: skip
    assert users_of(["ann@corp.example", "CORP\\ann", "CORP\\new", "LAB\\alee"], site) == [
        "alee",
        "ann",
        "new",
        "lab\\alee",
    ]
    details = site.describe(["alee", "ann"]).to_pydict()
    assert (details["start_date"], details["end_date"]) == ([1_706_691_600, None], [None, 1_772_409_600])


def test_one_short_name_in_two_domains_is_two_people():
    site = people(
        {"sAMAccountName": "jdoe", "userPrincipalName": "jdoe@corp.example", "department": "Sales"},
        {"sAMAccountName": "jdoe", "userPrincipalName": "jdoe@lab.example", "department": "Research"},
    )
    users = users_of(["jdoe@corp.example", "jdoe@lab.example", "jdoe"], site)
    assert site.describe(users)["group"].to_pylist() == ["Sales", "Research", None]


def test_an_alias_that_two_people_claim_is_neithers():
    site, notes = people({"user": "ann", "aliases": "admin"}, {"user": "bo", "aliases": "admin;ann"}), Notes()
    assert users_of(["admin", "ann"], site, notes) == ["admin", "ann"]
    assert "several people claim" in said(notes)


def test_a_name_with_a_comma_claims_neither_half():
    site = people({"user": "Smith, John", "aliases": "jsmith, js1"})
    assert users_of(["john", "smith", "js1"], site) == ["john", "smith", "smith, john"]


def test_a_group_is_one_whatever_its_case_and_spacing():
    written = ["IT support", "it support", "IT\u00a0support", None, "Sales"]
    site = people(*({"user": f"u{n}", "group": group} for n, group in enumerate(written)))
    assert site.describe([f"u{n}" for n in range(5)])["group"].to_pylist() == [*["IT support"] * 3, None, "Sales"]


def test_a_rehire_has_the_latest_dates():
    site = people(
        {"user": "ann", "start_date": "2020-01-06", "end_date": "2021-05-28"},
        {"user": "ann", "start_date": "2026-03-02"},
    )
    assert site.describe(["ann"]).select(["start_date", "end_date"]).to_pylist() == [
        {"start_date": 1_772_409_600, "end_date": None}
    ]


def test_unreadable_details_are_reported_and_left_out():
    site = people({"user": "ann", "tz": "europe/paris", "end_date": "soon"}, {"user": "bo", "tz": "../Mars"})
    assert site.describe(["ann", "bo"])["tz"].to_pylist() == ["Europe/Paris", None]
    assert "'soon'" in said(site.notes)
    assert "'../Mars'" in said(site.notes)


def test_a_people_table_without_users_is_refused():
    with pytest.raises(InputError, match=r"no column user \(it has who, team\)"):
        people({"who": "ann", "team": "Sales"})
