"""Access control, size limits and cleanup, against a server that the test starts on loopback."""

import http.client
import re
import signal
import socket
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from evenhand import cli
from tests.web.driver import (
    APPLICANTS_CSV,
    DECISION_ANSWERS,
    FAULTY_AUDIT_SCRIPT,
    PageClient,
    start_server,
    wait_until,
)


def open_connection(server):
    return http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=30)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the kernel's table of sockets")
def test_server_listens_on_loopback_only(server):
    port = f"{urlsplit(server.url).port:04X}"
    tables = [path for path in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")) if path.exists()]
    rows = [line.split() for path in tables for line in path.read_text().splitlines()]
    local_addresses = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(port)]
    assert local_addresses == [f"0100007F:{port}"]


def test_guard_requires_token_in_every_url(server, client):
    token = urlsplit(server.url).path.strip("/")
    assert len(token) >= 32
    report_url = str(
        client.upload_file(APPLICANTS_CSV).submit_form().submit_form(DECISION_ANSWERS).url
    )
    for url in (server.url, server.url + "page.js", report_url, report_url + "record.json"):
        assert client.http.get(url).status_code == 200
        for invalid_prefix in ("/", f"/{token[:-1]}/", f"/{token}x/", "/é/"):
            assert client.http.get(url.replace(f"/{token}/", invalid_prefix)).status_code == 403
    assert client.http.post(f"{server.origin}/upload", content=APPLICANTS_CSV).status_code == 403
    assert not client.http.cookies  # Other ports of this machine would receive them.


def test_guard_rejects_foreign_host(server, client):
    port = urlsplit(server.url).port
    del client.http.headers["origin"]
    status_by_host = {f"localhost:{port}": 200, f"other.invalid:{port}": 403, "127.0.0.1": 403}
    for host, status in status_by_host.items():
        assert client.http.get(server.url, headers={"host": host}).status_code == status


@pytest.mark.parametrize("origin", [None, "null", "http://other.invalid", "http://127.0.0.1:1"])
def test_guard_rejects_foreign_origin(server, client, origin):
    del client.http.headers["origin"]
    headers = {"origin": origin} if origin else {}
    initial_files = server.list_files()
    response = client.http.post(server.url + "upload", content=APPLICANTS_CSV, headers=headers)
    assert (response.status_code, server.list_files()) == (403, initial_files)
    assert client.http.get(server.url, headers=headers).status_code == (403 if origin else 200)


def test_guard_sets_security_headers_on_every_response(server, client):
    responses = [
        client.upload_file(APPLICANTS_CSV).response,
        client.submit_form().submit_form(DECISION_ANSWERS).response,
    ]
    responses += [client.download_file("report.html")]
    responses += map(client.http.get, (server.url, server.url + "none", server.origin))
    for response in responses:
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert not re.search(r"unsafe|\*|http", policy)
        assert response.headers["cache-control"] == "no-store"
        assert response.headers["referrer-policy"] == "same-origin"
        assert response.headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize("is_declared", [True, False])
def test_upload_over_limit_is_rejected_before_body_ends(server, is_declared):
    initial_files = server.list_files()
    connection = open_connection(server)
    connection.putrequest("POST", urlsplit(server.url).path + "upload")
    connection.putheader("origin", server.origin)
    connection.putheader(
        *("content-length", 10**12) if is_declared else ("transfer-encoding", "chunked")
    )
    connection.endheaders()
    if not is_declared:
        connection.send(b"%x\r\n%s\r\n" % (2_000_001, b"a" * 2_000_001))  # No last chunk follows.
    response = connection.getresponse()
    assert response.status == 413
    assert b"limit of 2 MB" in response.read()
    assert server.list_files() == initial_files
    connection.close()


def test_upload_is_removed_on_client_disconnect(server):
    initial_files = server.list_files()
    connection = open_connection(server)
    headers = {"origin": server.origin, "content-length": "1000000"}
    connection.request("POST", urlsplit(server.url).path + "upload", APPLICANTS_CSV, headers)
    wait_until(lambda: server.list_files() != initial_files)
    connection.close()
    wait_until(lambda: server.list_files() == initial_files)


def test_form_over_size_limit_is_rejected(client):
    client.upload_file(APPLICANTS_CSV)
    assert client.http.post(client.url, content=b"a" * 1_000_001).status_code == 413


def test_routes_ignore_client_supplied_paths(server, client, tmp_path):
    outside = tmp_path / "outside.csv"
    outside.write_text("race,status\nElsewhere,Hired\n")
    for name in (str(outside), "../../outside.csv", "..\\outside.csv", "outside.csv\r\n"):
        client.upload_file(APPLICANTS_CSV, name).submit_form()
        assert "Elsewhere" not in client.html
    assert outside.read_text() == "race,status\nElsewhere,Hired\n"
    assert not any("outside" in str(path) for path in server.temp_directory.rglob("*"))

    client.submit_form(DECISION_ANSWERS)
    client.post_request(
        client.url.join("../values"), data={"policy": str(outside), "out": "x.html"}
    )
    download = client.download_file("record.json")
    assert download.headers["content-disposition"].endswith("''outside-record.json")
    for url in (f"{client.url.path}..%2Foutside.csv", client.url.path + "page.css"):
        assert client.http.get(server.origin + url).status_code == 404
    assert client.http.get(client.url.join("../data.csv")).status_code == 404
    assert client.http.post(server.url + "demo/_generator").status_code == 404


def test_uploads_are_isolated_between_clients(server, client):
    client.upload_file(APPLICANTS_CSV, "same.csv").submit_form()
    other_client = PageClient(server)
    pages = [other_client.open_url(server.url).html]
    pages += [other_client.upload_file(APPLICANTS_CSV.replace(b"Black", b"Asian"), "same.csv").html]
    pages += [other_client.submit_form().html, other_client.submit_form(DECISION_ANSWERS).html]
    upload_id = client.url.path.split("/")[2]
    assert len(upload_id) >= 20
    assert not any("Black" in page or upload_id in page for page in pages)
    assert client.follow_link("values")["Hired"].selected == []
    assert "Asian" not in client.submit_form(DECISION_ANSWERS).html


def test_remove_route_deletes_upload(server, client):
    initial_files = server.list_files()
    report_url = client.upload_file(APPLICANTS_CSV).submit_form().submit_form(DECISION_ANSWERS).url
    assert "has removed its copy" in client.post_request(report_url.join("../remove")).html
    assert server.list_files() == initial_files
    assert client.http.get(report_url).status_code == 404


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(
    "signal_name",
    ["SIGTERM", *(pytest.param(n, marks=pytest.mark.slow) for n in ("SIGINT", "SIGHUP"))],
)
def test_server_directory_is_private_and_removed_on_exit(server, tmp_path, signal_name):
    with start_server(tmp_path) as own_server:
        assert urlsplit(own_server.url).path != urlsplit(server.url).path
        PageClient(own_server).upload_file(APPLICANTS_CSV)
        (directory,) = tmp_path.iterdir()
        assert stat.S_IMODE(directory.stat().st_mode) == 0o700
        assert len(own_server.list_files()) == 1
        own_server.process.send_signal(getattr(signal, signal_name))
        assert own_server.process.wait(30) == 0
        assert "Traceback" not in own_server.process.stderr.read()
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_server_logs_no_data_and_reports_progress_and_stops_during_audit(tmp_path):
    with (
        start_server(tmp_path, program=("-c", FAULTY_AUDIT_SCRIPT)) as own_server,
        ThreadPoolExecutor() as pool,
    ):
        client = PageClient(own_server).upload_file(APPLICANTS_CSV, "secret.csv").submit_form()
        with pytest.raises(AssertionError, match="a fault of its own"):
            client.submit_form({"Hired": "Bad", "Rejected": "Good"})
        pool.submit(client.submit_form, DECISION_ANSWERS)
        wait_until(
            lambda: (
                PageClient(own_server).http.get(client.url.join("progress")).text
                == "Counting slowly"
            )
        )
        assert len(own_server.list_files()) == 2
        own_server.process.send_signal(signal.SIGINT)
        own_server.process.send_signal(signal.SIGINT)
        log = "".join(own_server.process.communicate(timeout=30))
    assert not list(tmp_path.iterdir())
    assert "KeyError" in log
    assert not re.search("White|Black|Rejected|secret", log)
    assert urlsplit(own_server.url).path not in log


def test_serve_reports_port_in_use(capsys):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        port = occupied_socket.getsockname()[1]
        assert cli.main(["serve", "--no-browser", "--port", str(port)]) == 2
    assert f"Port {port} is already in use" in capsys.readouterr().err


def test_serve_names_missing_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "evenhand.web.server", raising=False)
    assert cli.main(["serve", "--no-browser"]) == 2
    assert "'web' extra" in capsys.readouterr().err
