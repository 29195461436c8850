"""The page's routes. A POST does the work, and names the next page in its `Location` header."""

import tempfile
from collections.abc import AsyncIterator, Callable
from pathlib import Path, PurePath
from urllib.parse import parse_qsl, quote, unquote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from evenhand import datasets
from evenhand.exceptions import InputError
from evenhand.io.sheet_cache import use_sheet_cache
from evenhand.pay.result import PayResult
from evenhand.progress import listen_to_progress
from evenhand.reporting.renderers.formats import render_document
from evenhand.web import pages, steps
from evenhand.web.jobs import DEFAULT_JOB_NAME, JOBS
from evenhand.web.messages import format_error
from evenhand.web.reproduction import POLICY_FILENAME, format_policy
from evenhand.web.uploads import Report, RequestTooLargeError, Upload, UploadStore, store_file

_MAX_FORM_BYTES = 1_000_000
_DEMO_SETTINGS = datasets.DEMO_SETTINGS | {
    "pay": {"groups": ["sex"], "controls": ["department", "grade", "tenure_years"]}
}
_SUBMIT_HANDLERS = {"columns": steps.submit_columns, "values": steps.submit_values}


def create_app(store: UploadStore) -> Starlette:
    """Create the application, which keeps its files in `store`."""
    app = Starlette(
        routes=[
            Route("/", _show_start_page),
            Route("/page.css", _get_stylesheet),
            Route("/page.js", _get_script),
            Route("/upload", _receive_upload, methods=["POST"]),
            Route("/demo/{name}", _create_demo_upload, methods=["POST"]),
            Route("/{upload_id}/progress", _get_progress),
            Route("/{upload_id}/remove", _remove_upload, methods=["POST"]),
            Route("/{upload_id}/join", _receive_joined_file, methods=["POST"]),
            Route("/{upload_id}/data.csv", _download_demo_data),
            Route("/{upload_id}/{page}", _show_form, methods=["GET"]),
            Route("/{upload_id}/{page}", _submit_form, methods=["POST"]),
            Route("/{upload_id}/report/", _show_report),
            Route("/{upload_id}/report/{filename}", _download_report),
        ],
        exception_handlers=dict.fromkeys(
            (404, InputError, ClientDisconnect, Exception), _handle_error
        ),
    )
    app.state.store = store
    return app


def _show_start_page(request: Request) -> Response:
    is_removed = "removed" in request.query_params
    return pages.render_page(request, "start", jobs=JOBS, is_removed=is_removed)


def _get_stylesheet(_: Request) -> Response:
    return Response(pages.render_stylesheet(), media_type="text/css")


def _get_script(_: Request) -> Response:
    return Response(pages.render_script(), media_type="text/javascript")


async def _receive_upload(request: Request) -> Response:
    store = _get_store(request)
    job_name = request.query_params.get("job", DEFAULT_JOB_NAME)
    if job_name not in JOBS:
        raise HTTPException(404)
    upload = await store.add_upload(*_stream_file(request), job_name)
    try:
        return await _run_step(request, upload, steps.open_upload)
    except BaseException as error:
        store.remove_upload(upload)
        if isinstance(error, InputError):
            error.add_prefix(f"{upload.filename} cannot be used as it is. ")
        raise


async def _receive_joined_file(request: Request) -> Response:
    upload = _get_upload(request)
    file = await store_file(upload.path.parent, *_stream_file(request))
    try:
        return await _run_step(request, upload, lambda copy: steps.set_joined_file(copy, file))
    except BaseException as error:
        file.path.unlink(missing_ok=True)
        if isinstance(error, InputError):
            error.add_prefix(f"{file.filename} cannot be used as it is. ")
        raise


def _stream_file(request: Request) -> tuple[str, AsyncIterator[bytes]]:
    store = _get_store(request)
    filename = unquote(request.headers.get("x-file-name", ""))
    return filename, _stream_body(request, store.max_bytes, store.size_limit_message)


async def _create_demo_upload(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _DEMO_SETTINGS:
        raise HTTPException(404)

    async def generate_csv() -> AsyncIterator[bytes]:
        yield getattr(datasets, name)().write_csv().encode()

    upload = await _get_store(request).add_upload(f"made-up-{name}.csv", generate_csv(), name)
    settings = _DEMO_SETTINGS[name]
    return await _run_step(request, upload, lambda copy: steps.open_demo(copy, settings))


async def _show_form(request: Request) -> Response:
    upload = _get_upload(request)
    page = _get_form_page(request)
    async with upload.lock:
        if page == "values" and upload.plan is None:
            return RedirectResponse("columns", 303)
        form = await run_in_threadpool(steps.build_form, upload, page)
        return pages.render_page(
            request, page, upload=upload, form=form, file_error_key=steps.FILE_ERROR_KEY
        )


async def _submit_form(request: Request) -> Response:
    upload = _get_upload(request)
    submit = _SUBMIT_HANDLERS[_get_form_page(request)]
    chunks = _stream_body(request, _MAX_FORM_BYTES, "These answers are too long.")
    body = b"".join([chunk async for chunk in chunks]).decode(errors="replace")
    form_data = parse_qsl(body, keep_blank_values=True)
    action = dict(form_data).get("action", "")
    return await _run_step(request, upload, lambda copy: submit(copy, form_data, action))


async def _run_step(request: Request, upload: Upload, step: Callable[[Upload], str]) -> Response:
    """Run `step` on a copy of `upload`, which other tabs may be showing."""
    async with upload.lock:
        if not upload.path.exists():  # Another tab removed it meanwhile.
            raise HTTPException(404)
        copy = _get_store(request).copy_upload(upload)
        upload.progress_text = "Working"
        with (
            listen_to_progress(lambda text: setattr(upload, "progress_text", text)),
            use_sheet_cache(upload.sheet_cache),
        ):
            next_page = await run_in_threadpool(step, copy)
    return _build_location_response(request, f"{copy.id}/{next_page}")


async def _get_progress(request: Request) -> Response:
    return PlainTextResponse(_get_upload(request).progress_text)


async def _remove_upload(request: Request) -> Response:
    upload = _get_upload(request)
    async with upload.lock:
        _get_store(request).remove_upload(upload)
    return _build_location_response(request, "?removed")


def _show_report(request: Request) -> Response:
    upload = _get_upload(request)
    return pages.render_report_page(request, upload, _get_report(upload))


def _download_report(request: Request) -> Response:
    upload = _get_upload(request)
    report = _get_report(upload)
    filename = request.path_params["filename"]
    if filename == POLICY_FILENAME:
        return _build_attachment(format_policy(report.settings).encode(), filename)
    if filename not in pages.list_downloads(report):
        raise HTTPException(404)
    if isinstance(report.result, PayResult) and filename == pages.RAISES_FILENAME:
        with tempfile.TemporaryDirectory() as directory:
            content = report.result.save_adjustments(Path(directory, filename)).read_bytes()
    elif filename == pages.RECORD_FILENAME:
        content = report.result.to_json().encode()
    else:
        content = render_document(report.document, PurePath(filename).suffix)
    return _build_attachment(content, f"{PurePath(upload.filename).stem}-{filename}")


def _download_demo_data(request: Request) -> Response:
    """Serve a demo's rows, which reproducing it requires. A user's file is never served."""
    upload = _get_upload(request)
    if not upload.is_demo:
        raise HTTPException(404)
    return _build_attachment(upload.path.read_bytes(), upload.filename)


def _handle_error(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            status_code = 404
            message = "There is nothing at this address. The file may have been removed."
        case InputError():
            status_code = 413 if isinstance(error, RequestTooLargeError) else 400
            message = format_error(error)
        case ClientDisconnect():
            return Response(status_code=400)
        case _:
            status_code = 500
            message = "Evenhand met a fault of its own. The window that it runs in says where."
    if request.method == "POST":
        return PlainTextResponse(message, status_code)
    return pages.render_page(request, "error", status_code, message=message)


async def _stream_body(request: Request, max_bytes: int, message: str) -> AsyncIterator[bytes]:
    """Yield the body, and raise RequestTooLargeError(`message`) once it exceeds `max_bytes`."""
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise RequestTooLargeError(message)
    byte_count = 0
    async for chunk in request.stream():
        byte_count += len(chunk)
        if byte_count > max_bytes:
            raise RequestTooLargeError(message)
        yield chunk


def _get_store(request: Request) -> UploadStore:
    store: UploadStore = request.app.state.store
    return store


def _get_upload(request: Request) -> Upload:
    upload = _get_store(request).get_upload(request.path_params["upload_id"])
    if upload is None:
        raise HTTPException(404)
    return upload


def _get_form_page(request: Request) -> str:
    page: str = request.path_params["page"]
    if page not in _SUBMIT_HANDLERS:
        raise HTTPException(404)
    return page


def _get_report(upload: Upload) -> Report:
    if upload.report is None:
        raise HTTPException(404)
    return upload.report


def _build_location_response(request: Request, path: str) -> Response:
    return Response(headers={"location": f"{request.scope['root_path']}/{path}"})


def _build_attachment(content: bytes, filename: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(filename, safe='')}"
    headers = {"content-disposition": disposition}
    return Response(content, media_type="application/octet-stream", headers=headers)
