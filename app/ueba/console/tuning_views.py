"""The verdicts that stand, and tuning rules."""

from __future__ import annotations

import time

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ueba.alerts.cases import removed_in
from ueba.alerts.listing import removed_by
from ueba.alerts.rules import Rule, Rules
from ueba.alerts.verdicts import Feedback
from ueba.console.case_views import BOTH
from ueba.console.queue import Queue
from ueba.console.visit import PER_PAGE, Page, status_of, values_of, visit
from ueba.errors import UebaError
from ueba.events.pseudonyms import PSEUDONYM
from ueba.options import RULE
from ueba.privacy import row_value

blueprint = Blueprint("tuning", __name__)


@blueprint.route("/verdicts", methods=BOTH)
def verdicts() -> ResponseReturnValue:
    if request.method == "POST":
        visit.undo(request.form.get("id", ""))
        flash("The verdict was taken back.")
        return redirect(url_for(".verdicts"), 303)
    cases = {case.id for case in visit.loaded.queue.cases}
    return render_template("verdicts.html", page=Page(Feedback(visit.store).verdicts()[::-1]), cases=cases)


@blueprint.route("/rules", methods=BOTH)
def rules() -> ResponseReturnValue:
    """A rule is saved only from the page that shows what it would have removed."""
    saved, action, trial, problem, status = Rules(visit.store), request.form.get("action"), None, None, 200
    if request.method == "POST":
        try:
            if action == "remove":
                saved.remove(request.form.get("id", ""), visit.analyst)
            elif action == "save":
                saved.save(_typed_rule())
            else:
                removed = Queue(removed_by(rule := _typed_rule(), visit.loaded.queue.rows))
                trial = {"rule": rule, "count": len(removed), "alerts": removed.worst(PER_PAGE)}
            if not trial:
                flash("The rule is removed." if action == "remove" else "The rule is saved, for the next scoring on.")
                return redirect(url_for(".rules"), 303)
        except UebaError as error:
            problem, status = str(error), status_of(error)
    facts = {"rules": saved.all(), "removed": removed_in(visit.store), "now": time.time()}
    return render_template("rules.html", trial=trial, problem=problem, **facts), status


def _typed_rule() -> Rule:
    settings = values_of(RULE, request.form)
    if settings["user"]:
        settings["user"] = visit.user_named(settings["user"])
    if (typed := settings["value"]) and visit.loaded.masking.on and not PSEUDONYM.search(typed):
        settings["value"] = row_value(visit.store, typed)
        if PSEUDONYM.search(settings["value"]):
            visit.require_right_to_reveal("look masked values up by their real text")
    return Rule.of_options(settings, visit.analyst)
