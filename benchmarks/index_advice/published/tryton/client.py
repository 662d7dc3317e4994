"""Makes the JSON-RPC calls of Tryton's own client, from the server's own windows and views."""

import base64
import functools
import json
import os

import psycopg
from psycopg.rows import namedtuple_row
from startup import DATABASE, PASSWORD
from trytond.protocols.jsonrpc import JSONDecoder, JSONEncoder
from trytond.pyson import PYSONDecoder
from werkzeug.test import Client

PAGE, ON_SCREEN = 1000, 20
LISTS = ("one2many", "many2many")

# People know their own customers and papers. Those are looked up on a connection that leaves no
# trace in the statistics or the log, so that the workload holds Tryton's statements alone.
UNSEEN = "-c pg_stat_statements.track=none -c log_min_duration_statement=-1"
aside = psycopg.connect(
    os.environ["DATABASE_URL"], options=UNSEEN, autocommit=True, row_factory=namedtuple_row
)


def look_up(query, *values):
    return aside.execute(query, values).fetchall()


class User:
    def __init__(self, app, login):
        self._client, self._headers, self.context = Client(app), {}, {}
        self._view = functools.cache(self._view)
        key, session, _ = self._send("common.db.login", login, {"password": PASSWORD})
        token = base64.b64encode(f"{login}:{key}:{session}".encode()).decode()
        self._headers = {"Authorization": f"Session {token}"}
        self.context = self.call("res.user", "get_preferences", True)

    def call(self, model, method, *arguments, **context):
        return self._send(f"model.{model}.{method}", *arguments, self.context | context)

    def wizard(self, name, model, key, *steps):
        """Each step is a state, and the forms that were filled in before it."""
        session = self._send(f"wizard.{name}.create", self.context)[0]
        context = self.context | {"active_model": model, "active_id": key, "active_ids": [key]}
        for state, forms in steps:
            self._send(f"wizard.{name}.execute", session, forms, state, context)
        self._send(f"wizard.{name}.delete", session, self.context)

    def window(self, action, tab=None, *search, of=(None, None), **context):
        """Open a list from the menu, or one that is related to the record `of`."""
        query = "SELECT db_id FROM ir_model_data WHERE module = %s AND fs_id = %s"
        [(key,)] = look_up(query, *action.split("."))
        parts = ("domain", "context", "order", "search_value")
        fields = ["res_model", "views", "domains", *(f"pyson_{part}" for part in parts)]
        [window] = self.call("ir.action.act_window", "read", [key], fields)
        active = {"active_model": of[0], "active_id": of[1], "active_ids": [of[1]]}
        decode = PYSONDecoder(self.context | active | {"context": self.context}).decode
        domain, given, order, preset = (decode(window[f"pyson_{part}"]) for part in parts)
        model, context = window["res_model"], given | context
        domain = [domain, list(search) or preset]
        tabs = {name: [*domain, decode(own)] for name, own, _ in window["domains"]}
        keys = self.call(model, "search", tabs[tab] if tab else domain, 0, PAGE, order, **context)
        view = next((view for view, kind in window["views"] if kind == "tree"), None)
        self.show(model, keys, view, **context)
        for name, _, counted in window["domains"]:
            if counted:
                self.call(model, "search_count", tabs[name], 0, PAGE, **context)
        return keys

    def show(self, model, keys, view=None, **context):
        if keys:
            columns = self._columns(self._view(model, view, "tree"))
            self.call(model, "read", keys[:ON_SCREEN], columns, **context)

    def form(self, model, key, *lists):
        """Open a record. The client reads a list in it only when its page is shown."""
        fields = self._view(model, None, "form")
        [record] = self.call(model, "read", [key], [*self._columns(fields), *lists])
        self.call(model, "resources", key)
        for name in lists:
            self.show(fields[name]["relation"], record[name])
        return record

    def complete(self, model, text, *domain):
        """What the client offers while a name is typed into a field."""
        return self.call(model, "autocomplete", text, list(domain), 10, None)

    def _view(self, model, view, kind):
        return self.call(model, "fields_view_get", view, kind)["fields"]

    @staticmethod
    def _columns(fields):
        plain = sorted(n for n, field in fields.items() if field["type"] not in (*LISTS, "binary"))
        links = [name for name in plain if fields[name]["type"] in ("many2one", "reference")]
        return [*plain, *(f"{name}.rec_name" for name in links), "rec_name"]

    def _send(self, method, *parameters):
        body = json.dumps({"id": 1, "method": method, "params": parameters}, cls=JSONEncoder)
        response = self._client.post(
            f"/{DATABASE}/rpc/", data=body, content_type="application/json", headers=self._headers
        )
        if response.status_code != 200 or "error" in response.json:
            raise SystemExit(f"{method} answered {response.status}: {response.text}")
        return json.loads(response.text, object_hook=JSONDecoder())["result"]
