"""Users by risk, one user with their plots and timeline, the watchlist, and revealing a masked name."""

from __future__ import annotations

import time

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ueba.alerts.watch import Watchlist
from ueba.arrays.columns import texts
from ueba.console.case_views import BOTH
from ueba.console.history import HistoryPlots
from ueba.console.queue import people
from ueba.console.timelines import user_days
from ueba.console.visit import Page, Unknown, status_of, values_of, visit
from ueba.errors import UebaError
from ueba.evaluation.ranking import rank_by_risk
from ueba.notes import Notes
from ueba.privacy import reveal
from ueba.timeline.options import WATCH
from ueba.timeline.scope import is_known

blueprint = Blueprint("users", __name__)


@blueprint.route("/users", methods=BOTH)
def ranking() -> ResponseReturnValue:
    at = visit.desk.now(visit.loaded)
    return render_template("users.html", page=Page(rank_by_risk(visit.queue.rows, at).to_pylist()), at=at)


# A name may hold a slash, or be two dots, so it is no part of the path.
@blueprint.route("/user", methods=BOTH)
@blueprint.route("/user/<any(timeline):tab>", methods=BOTH)
def user(tab: str = "overview") -> ResponseReturnValue:
    name = _known(visit.user_named(typed := request.args.get("name", "")))
    if name != typed:
        return redirect(url_for(".user", name=name))
    revealed, problem, status = None, None, 200
    if request.method == "POST":
        try:
            visit.require_right_to_reveal("reveal names")
            revealed = reveal(visit.store, name, visit.analyst, request.form.get("why", ""))
        except UebaError as error:
            problem, status = str(error), status_of(error)
    cases = [case for case in visit.queue.cases if name in case.users]
    leads = visit.queue.at([case.lead for case in cases])
    alerts = [alert for case in cases for alert in visit.queue.at(case.alerts) if alert.user == name]
    scored, history = visit.desk.history(visit.loaded, name)
    risks = rank_by_risk(scored, visit.desk.now(visit.loaded))["risk"].to_pylist()
    page = render_template(
        "user.html",
        name=name,
        tab=tab,
        group=next(iter(texts(scored, "group").drop_null().to_pylist()), ""),
        risk=sum(risks),
        watched=[
            entry for entry in Watchlist(visit.store).entries() if entry.user == name and entry.expires > time.time()
        ],
        lines=[(case, lead, people(case, lead)) for case, lead in zip(cases, leads)],
        charts=HistoryPlots(scored, history, [name]).of(name, sorted(alerts, key=lambda alert: -alert.time)),
        timeline=user_days(name) if tab == "timeline" else None,
        revealed=revealed,
        problem=problem,
    )
    return page, status


@blueprint.route("/watchlist", methods=BOTH)
def watchlist() -> ResponseReturnValue:
    watched, form, problem, status = Watchlist(visit.store), request.form, None, 200
    if request.method == "POST":
        try:
            name = visit.user_named(form.get("user", ""))
            if form.get("action") == "remove":
                flash(f"Removed {watched.remove(name, visit.analyst).user} from the watchlist.")
            else:
                flash(f"Watching {watched.add(_known(name), who=visit.analyst, **values_of(WATCH, form)).user}.")
            return redirect(url_for(".watchlist"), 303)
        except UebaError as error:
            problem, status = str(error), status_of(error)
    return render_template("watchlist.html", entries=watched.entries(), now=time.time(), problem=problem), status


def _known(user: str) -> str:
    if visit.loaded.has(user) or visit.desk.site().directory.lists(user) or is_known(visit.desk.engine(Notes()), user):
        return user
    raise Unknown("No row or model here knows that user; check the name, as alerts spell it.")
