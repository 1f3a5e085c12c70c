"""Certificates and proxies, for a model's endpoint and for the tools that speak HTTP."""

import os
import socket
from urllib.parse import urlsplit

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.model.client import Models
from handrail.core.model.probe import check_endpoints
from handrail.core.model.types import Misconfigured
from handrail.core.settings.schema import McpServer, Settings
from handrail.core.tools import web
from handrail.core.tools.mcp import list_mcp_tools
from tests.core.model.talk import HELLO
from tests.support.network import HOST, https_front, make_certificate, proxy


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: resolve("127.0.0.1", *a, **k))


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def urls(endpoint, certificate):
    port = urlsplit(endpoint.url).port
    with https_front(certificate, port) as front:
        yield {"http": f"http://{HOST}:{port}/v1", "https": f"https://{HOST}:{front}/v1"}


@pytest.fixture
def trusted(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))


async def answer(endpoint, url):
    endpoint.script(["Hi"])
    async with Models(endpoint.settings(endpoint=endpoint.address(url=url))) as models:
        return (await (await models.get("worker")).ask(HELLO)).text


async def complaint(endpoint, url, kind=Misconfigured):
    with pytest.raises(kind) as caught:
        await check_endpoints(endpoint.settings(endpoint=endpoint.address(url=url)), ["worker"])
    return str(caught.value)


async def test_an_untrusted_certificate_is_named_with_its_fix(endpoint, urls, workspace):
    with pytest.raises(Misconfigured) as asking:
        await answer(endpoint, urls["https"])
    with pytest.raises(HandrailError) as fetching:
        await web.fetch(urls["https"])
    listing = await list_mcp_tools(Settings(mcp={"a": McpServer(url=urls["https"])}), workspace)
    checking = await complaint(endpoint, urls["https"])
    for said in (checking, asking.value, fetching.value, listing.problems["a"]):
        assert "self-signed certificate" in str(said).replace("f s", "f-s")
        assert "SSL_CERT_FILE" in str(said)
    assert endpoint.visits == endpoint.requests == []


async def test_a_wrong_name_or_scheme_is_not_blamed_on_trust(endpoint, urls, trusted):
    other = await complaint(endpoint, urls["https"].replace(HOST, "127.0.0.1"))
    assert "the name that its certificate has" in other
    assert "begins with http://" in await complaint(endpoint, urls["http"].replace("p:", "ps:"))


@pytest.mark.parametrize(("scheme", "method"), [("http", "POST"), ("https", "CONNECT")])
async def test_a_proxy_carries_all_but_no_proxy_and_loopback(
    endpoint, urls, trusted, monkeypatch, scheme, method
):
    with proxy(login=b"Basic YWRhOnB3") as (address, asked):
        monkeypatch.setenv(f"{scheme.upper()}_PROXY", address.replace("//", "//ada:pw@"))
        assert (await answer(endpoint, urls[scheme]), asked[-1]) == ("Hi", method)
        asked.clear()
        assert "HTTP 404" in (await web.fetch(urls[scheme])).text
        assert len(asked) == 1
        assert await answer(endpoint, endpoint.url) == "Hi"
        assert "HTTP 404" in (await web.fetch(endpoint.url)).text
        monkeypatch.setenv("NO_PROXY", f"other.test, {HOST}")
        assert await answer(endpoint, urls[scheme]) == "Hi"
        assert len(asked) == 1


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_proxy_that_refuses_or_is_down_is_named(endpoint, urls, monkeypatch, scheme):
    variable = f"{scheme.upper()}_PROXY"
    with proxy(login=b"another") as (address, _):
        monkeypatch.setenv(variable, address.replace("//", "//ada:hunter2@"))
        refused = await complaint(endpoint, urls[scheme])
    down = await complaint(endpoint, urls[scheme], HandrailError)
    assert ("407" in refused, "connection refused" in down) == (True, True)
    for said in (refused, down):
        assert (variable in said, "hunter2" in said) == (True, False)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("SSL_CERT_FILE", "/no/such.pem"),
        ("SSL_CERT_FILE", __file__),
        ("HTTPS_PROXY", "http://ada:hunter2@127.0.0.1:port"),
        ("ALL_PROXY", "ftp://ada:hunter2@127.0.0.1:9"),
    ],
    ids=["no file", "no certificate", "no URL", "no proxy"],
)
async def test_an_unusable_variable_is_named(endpoint, urls, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(HandrailError) as fetching:
        await web.fetch(urls["https"])
    for said in (await complaint(endpoint, urls["https"]), str(fetching.value)):
        assert (variable in said, "hunter2" in said) == (True, False)
    assert await answer(endpoint, endpoint.url) == "Hi"
