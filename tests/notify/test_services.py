import json
import shutil
import ssl
import subprocess
import traceback

import pytest

from tests.notify.doubles import ROUTING_KEY, PagerDutyDouble, SlackDouble, WebhookDouble
from ueba.errors import InputError, OptionError
from ueba.notify import Finding, PagerDuty, Slack, Webhook
from ueba.notify.notifier import RejectedError, UnavailableError

ROW = {
    "ueba_id": "f1",
    "user": "ann",
    "_time": "1767225600.000",
    "ueba_score": "0.91",
    "ueba_severity": "high",
    "ueba_reason": "Used USB storage 6 times; never before in 112 days.",
    "ueba_model": "daily:3",
}
LINK = "https://splunk.example/triage?a=1&b=2"
TOKEN = "secret-token"
SERVICES = {
    SlackDouble: Slack,
    PagerDutyDouble: lambda url: PagerDuty(ROUTING_KEY, url),
    WebhookDouble: lambda url: Webhook(url, TOKEN),
}


def finding(link=LINK, **changes):
    return Finding.from_row({**ROW, **changes}, link)


@pytest.fixture(params=SERVICES)
def service(request):
    with request.param() as double:
        yield double, SERVICES[request.param](double.url)


def test_a_message_carries_the_user_the_reason_and_the_link(service):
    double, notifier = service
    notifier.send(finding())
    text = json.dumps(double.received).replace("&amp;", "&")
    assert all(part in text for part in ("ann", ROW["ueba_reason"], LINK))


@pytest.mark.parametrize("text", ["&" * 10**6, "\U0001f600" * 10**6, "a\r\nb\x00\ud800"], ids=["&", "emoji", "control"])
def test_any_text_fits_the_services_limits(service, text):
    double, notifier = service
    notifier.send(
        finding(link=LINK + text[:5000], user=text, ueba_reason=text, ueba_technique=text, ueba_id=text[:300])
    )
    assert len(double.received) == 1


def test_an_alert_with_no_reason_or_link_is_still_valid(service):
    double, notifier = service
    notifier.send(finding(link=None, ueba_reason=None))
    assert len(double.received) == 1


@pytest.mark.parametrize(
    ("status", "kind"),
    [(400, RejectedError), *((status, UnavailableError) for status in (403, 404, 410, 429, 500, 503, None))],
)
def test_failures_are_sorted_by_whether_to_retry_and_keep_secrets(service, status, kind):
    double, notifier = service
    double.fail_next(status)
    with pytest.raises(kind) as raised:
        notifier.send(finding())
    told = "".join(traceback.format_exception(kind, raised.value, raised.tb)) + repr(notifier)
    assert not any(secret in told for secret in (TOKEN, ROUTING_KEY, "secret-part"))


def test_slack_gets_names_as_text():
    hostile = "<!channel> *x* <https://evil.example|click> @here"
    message = Slack("https://slack.example/x").payload(finding(f"{LINK}|><!here>", user=hostile, ueba_reason=hostile))
    assert json.dumps(message).count("<") == json.dumps(message).count(">") == 1
    *others, link = message["blocks"]
    assert "mrkdwn" not in json.dumps(others)
    assert link["text"]["verbatim"] and link["text"]["text"].count("|") == 1
    assert message["mrkdwn"] is False


def test_a_webhook_gets_its_token_and_a_key_to_spot_repeats():
    with WebhookDouble() as double:
        Webhook(double.url, TOKEN).send(finding(ueba_id="a\r\nX-Injected: 1"))
    (headers,) = double.headers
    assert headers["Authorization"] == f"Bearer {TOKEN}"
    assert headers["Idempotency-Key"] == "a%0D%0AX-Injected:%201"


def test_a_redirect_is_not_followed():
    with WebhookDouble() as double, WebhookDouble() as elsewhere:
        double.fail_next(302, headers={"Location": elsewhere.url})
        with pytest.raises(UnavailableError, match="302"):
            Webhook(double.url, TOKEN).send(finding())
    assert elsewhere.requests == 0


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_certificates_are_verified(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    request = (
        "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with WebhookDouble(tls) as double:
        with pytest.raises(UnavailableError, match=r"self.signed"):
            Webhook(double.url).send(finding())
        Webhook(double.url, ca_file=str(tmp_path / "cert")).send(finding())
    assert len(double.received) == 1


@pytest.mark.parametrize(
    "build",
    [
        lambda: Slack("http://slack.example/hush"),
        lambda: Slack("file:///hush"),
        lambda: Slack("https://slack.example:port/hush"),
        lambda: Slack("https://slack.example/hush hush"),
        lambda: Webhook("https://user:hush@soar.example/"),
        lambda: Webhook("https://soar.example/", "hush\nhush"),
        lambda: Webhook("https://soar.example/hush", min_score=85),
        lambda: PagerDuty("hush"),
    ],
)
def test_unsafe_settings_are_refused_without_being_quoted(build):
    with pytest.raises(OptionError) as raised:
        build()
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize("change", [{"ueba_id": ""}, {"ueba_score": "high"}, {"ueba_score": "nan"}, {"_time": "1e99"}])
def test_a_row_that_is_no_alert_is_refused_by_field(change):
    with pytest.raises(InputError, match=next(iter(change))):
        finding(**change)
