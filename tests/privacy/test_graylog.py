import json

import pytest

from tests.graylog.company import flags, once
from tests.notify.doubles import WebhookDouble
from tests.privacy.company import ALIAS, NAMES, UNTIL, events
from tests.privacy.search import names_in, traces_in
from ueba.evaluation.days import between
from ueba.options import DAY
from ueba.privacy import row_name
from ueba.store.locations import default_store


@pytest.mark.parametrize("level", ["window", "event"])
@pytest.mark.parametrize("mask", [True, False])
def test_the_service_masks_by_its_settings_and_goes_on_after_an_erasure(
    run, ueba, graylog, gelf_input, capsys, monkeypatch, tmp_path, level, mask
):
    (tmp_path / "ueba.toml").write_text(f'mask = {str(mask).lower()}\npeople = "people.csv"\n')
    table, store, config = events().set_column(0, "_time", events()["_time"].cast("f8")), default_store(), "ueba.toml"
    graylog.add(between(table, end=UNTIL + 5 * DAY))
    training = f"--until {UNTIL} --level {level} --detectors profile --budget 20"
    printed = run(f"graylog train --config {config} --url {graylog.url} --model m {training}")
    with WebhookDouble() as hook:
        monkeypatch.setenv("UEBA_WEBHOOK_URL", hook.url)
        assert once(graylog, gelf_input, "--config", config) == 0
        outputs = [json.dumps(gelf_input.messages), str(hook.received)]
        assert all(row_name(store, "annika") in text for text in outputs)
        assert bool(names_in(" ".join([*outputs, printed, *capsys.readouterr()]), NAMES)) != mask
        assert bool(traces_in(store, NAMES, with_key=False)) != mask

        hers = ["annika", ALIAS, row_name(store, "annika")]
        run("erase annika --yes --people people.csv")
        assert not traces_in(store, hers)
        gelf_input.messages.clear()
        graylog.add(between(table, UNTIL + 5 * DAY))
        assert once(graylog, gelf_input, "--config", config) == 0
        assert row_name(store, "bogdan") in {message["_user"] for message in gelf_input.messages}
        assert not traces_in(store, hers) and not names_in(json.dumps(gelf_input.messages), hers)
        if mask:
            graylog.add([{"_time": UNTIL + 6 * DAY, "user": "carmen", "activity": "logon"}])
            status, _, err = ueba("graylog run --once", *flags(graylog, gelf_input))
            assert status == 1 and "add --mask" in err and not traces_in(store, NAMES, with_key=False)
