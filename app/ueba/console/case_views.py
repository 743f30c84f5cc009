"""The queue, a case and the work on it, and the manager's summary."""

from __future__ import annotations

from collections.abc import Mapping

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from ueba.alerts.casework import Casework
from ueba.alerts.casework_options import CLOSED, FILTERS, IN_PROGRESS, STATUSES
from ueba.alerts.listing import Listed, matching
from ueba.alerts.summary import summarise
from ueba.alerts.verdicts import Feedback
from ueba.arrays.columns import texts
from ueba.console.figures import tables_of
from ueba.console.pages import rendered
from ueba.console.queue import people
from ueba.console.report import CaseFile, case_files
from ueba.console.sources import KEEP_DAYS
from ueba.console.timelines import case_days
from ueba.console.visit import Page, Unknown, status_of, values_of, visit
from ueba.errors import InputError, UebaError
from ueba.options import DAY, Option, whole_number

blueprint = Blueprint("cases", __name__)
BOTH = ["GET", "POST"]
DAYS = Option("days", whole_number(1, 3660), "Only the cases of the rows' last days.")
_REMEMBERED = ("view", "search", "severity", "status", "owner", "page")


@blueprint.route("/", methods=BOTH)
def queue() -> ResponseReturnValue:
    # A cookie holds 4 KB.
    session["queue"] = {name: request.args[name][:100] for name in _REMEMBERED if request.args.get(name)}
    views = _views(request.args)
    page = Page(views.get(request.args.get("view", ""), views["active"]))
    leads = visit.queue.at([case.lead for case in page.items])
    return render_template(
        "queue.html",
        page=page,
        lines=[(case, lead, people(case, lead)) for case, lead in zip(page.items, leads)],
        counts={name: len(cases) for name, cases in views.items()},
        owners=_owners(),
    )


@blueprint.route("/findings/<id>", methods=BOTH)
def finding(id: str) -> ResponseReturnValue:
    """Where the links in findings and notifications lead."""
    place = texts(visit.queue.rows, "ueba_id").index(id).as_py()
    for each in visit.queue.cases:
        if place in each.rows:
            return case(each.id)
    raise Unknown(
        f"There is no such finding here; a service keeps them for {KEEP_DAYS} days, so look for it in Graylog."
    )


@blueprint.route("/cases/<id>", methods=BOTH)
@blueprint.route("/cases/<id>/<any(timeline):tab>", methods=BOTH)
def case(id: str, tab: str = "story") -> ResponseReturnValue:
    found, problem, status = _case(id), None, 200
    if request.method == "POST":
        try:
            flash(_act(found, request.form))
            return redirect(url_for(".case", id=id), 303)
        except UebaError as error:  # The page comes back with what was typed.
            problem, status, tab = str(error), status_of(error), "story"
    later = [each for each in _views(session.get("queue", {}))["active"] if each.id != id]
    page = render_template(
        "case.html",
        file=_file(found),
        tab=tab,
        latest=visit.queue.at([found.latest])[0],
        timeline=case_days(found) if tab == "timeline" else None,
        following=next((each for each in later if each.score <= found.score), later[0] if later else None),
        owners=_owners(),
        statuses=STATUSES,
        problem=problem,
    )
    return page, status


@blueprint.route("/cases/<id>/export", methods=BOTH)
def export(id: str) -> ResponseReturnValue:
    page = rendered("ticket.html", file=_file(_case(id)))
    return page, {"Content-Disposition": f"attachment; filename=case-{''.join(filter(str.isalnum, id))}.html"}


@blueprint.route("/summary", methods=BOTH)
def summary() -> ResponseReturnValue:
    days = values_of([DAYS], request.args)["days"]
    since = visit.desk.now(visit.loaded) - days * DAY if days else -float("inf")
    figures = summarise(visit.queue.rows, [each for each in visit.queue.cases if each.time > since])
    return render_template("summary.html", tables=tables_of(figures), days=days)


def _act(case: Listed, form: Mapping[str, str]) -> str:
    """Only what the analyst altered is sent on, so that a page left open does not undo a colleague's change."""
    action, notes = form.get("action", ""), form.get("notes", "").strip()
    altered = {
        name: form[name] for name in ("status", "owner") if name in form and form[name] != form.get(f"{name}_was")
    }
    if action == "save":
        done = "Saved."
    elif action == "take":
        altered, done = {"status": IN_PROGRESS, **altered, "owner": visit.analyst}, "The case is yours."
    elif action == "undo":
        visit.undo(form.get("verdict_was", ""))
        done = "The verdict was taken back."
    else:
        # The alert that was on the page, since one that came later has not been judged.
        alerts = visit.queue.at([case.latest, *case.alerts])
        alert = next((each for each in alerts if each.text("ueba_id") == form.get("alert_was")), alerts[0])
        seen = {**alert.row, "_time": alert.time, "ueba_change": form.get("change_was") or alert.text("ueba_change")}
        Feedback(visit.store).give(seen, action, visit.analyst, notes)
        visit.log("info", "Verdict.", finding=alert.text("ueba_id"), verdict=action, who=visit.analyst)
        altered.pop("status", None)
        notes, done = "", "The verdict is recorded."
    if altered or notes or action == "save":
        Casework(visit.store).update(case.id, visit.analyst, **altered, notes=notes)
    return done


def _views(fields: Mapping[str, str]) -> dict[str, list[Listed]]:
    cases = matching(visit.queue.cases, **values_of(FILTERS, fields))
    active = [case for case in cases if case.state.status != CLOSED]
    return {
        "active": active,
        "mine": matching(active, owner=visit.analyst),
        "unowned": matching(active, owner=""),
        "closed": matching(cases, status=CLOSED),
        "all": cases,
    }


def _case(id: str) -> Listed:
    try:
        return visit.queue.case(id)
    except InputError:
        raise Unknown("There is no such case here; look for it in the queue, under All.") from None


def _file(case: Listed) -> CaseFile:
    scored, history = visit.desk.history(visit.loaded, visit.queue.at([case.lead])[0].user)
    return next(case_files(visit.queue, [case], history, visit.desk.site().declared, scored))


def _owners() -> list[str]:
    return sorted({visit.analyst, *(case.state.owner for case in visit.queue.cases)} - {""}, key=str.casefold)
