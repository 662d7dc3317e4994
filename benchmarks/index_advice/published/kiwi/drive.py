"""A busy hour: testers work through their runs, CI jobs report results, and leads look at charts.

python drive.py SEED

No script of a page runs here, so each page is followed by the calls that its script makes.
"""

import datetime as dt
import functools
import random
import sys

from aside import look_up
from django.test import Client
from django_site import expect
from mix import in_random_order
from startup import NOW, PASSWORD, start

SEED = int(sys.argv[1])
chance = random.Random(SEED)
clock = start(SEED)
CONFIRMED, PASSED, FAILED = 2, 4, 5


# Read once, so that the choices cannot depend on a plan.
RUNS = look_up(
    """SELECT r.id, plan_id AS plan, p.name, product_id AS product, product_version_id AS version,
           r.build_id AS build, r.default_tester_id AS tester, bool_or(is_automated) AS automated,
           array_agg(e.id ORDER BY e.id) AS executions, array_agg(c.id ORDER BY e.id) AS cases,
           array_agg(c.summary ORDER BY e.id) AS summaries
       FROM testruns_testrun r JOIN testplans_testplan p ON p.id = plan_id
       JOIN testruns_testexecution e ON run_id = r.id JOIN testcases_testcase c ON c.id = case_id
       WHERE r.start_date > %s AND is_active GROUP BY r.id, p.id HAVING count(*) > 4
       ORDER BY r.id""",
    NOW - dt.timedelta(days=30),
)
MANUAL = [run for run in RUNS if not run.automated]
AUTOMATED = [run for run in RUNS if run.automated]
TAGS = [tag.name for tag in look_up("SELECT name FROM management_tag ORDER BY id LIMIT 900")]
BUGS = look_up("SELECT id, assignee_id, summary FROM bugs_bug ORDER BY id DESC LIMIT 500")


def now():
    return f"{dt.datetime.now(dt.UTC):%Y-%m-%d %H:%M:%S}"


def days_ago(days):
    return f"{NOW - dt.timedelta(days=days):%Y-%m-%d} 00:00:00"


def keyword(run):
    return chance.choice(chance.choice(run.summaries).split()[1:])


def sentence(run, words):
    return " ".join(keyword(run) for _ in range(words))


def feature(run):
    return run.name.split()[2]


def ids(rows):
    return sorted({row["id"] for row in rows})


class Browser:
    def __init__(self):
        self._client = Client()

    def get(self, path, **query):
        self._check(self._client.get(path, query, secure=True), path, 200)

    def post(self, path, **form):
        self._check(self._client.post(path, form, secure=True), path, 302)

    def call(self, method, *params):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        response = self._client.post("/json-rpc/", body, "application/json", secure=True)
        self._check(response, method, 200)
        if "error" in response.json():
            raise SystemExit(f"{method} answered {response.json()['error']}")
        return response.json()["result"]

    def _check(self, response, path, status):
        clock.shift(dt.timedelta(seconds=2))
        expect(response, path, status)


@functools.cache
def logged_in(user):
    browser = Browser()
    browser.post("/accounts/login/", username=f"user{user}", password=PASSWORD)
    return browser


def at_work():
    """A recent manual run, and the browser of its tester."""
    run = chance.choice(MANUAL)
    return run, logged_in(run.tester)


def open_the_dashboard():
    at_work()[1].get("/")


def fill_rows(browser, run, path, key):
    """The run's page asks the same for all its rows, and for one that has changed."""
    browser.call("TestExecution.get_links", {f"execution{path}": key})
    browser.call("TestExecution.properties", {f"execution{path}": key})
    browser.call("Component.filter", {f"cases__executions{path}": key})
    browser.call("Tag.filter", {f"case__executions{path}": key})
    browser.call("TestCase.filter", {f"executions{path}": key})
    browser.call("TestCase.filter", {"plan": run.plan})


def open_a_run():
    run, browser = at_work()
    browser.get(f"/runs/{run.id}/")
    browser.call("Tag.filter", {"run": run.id})
    browser.call("TestRun.properties", {"run": run.id})
    browser.call("TestExecutionStatus.filter", {})
    rows = browser.call("TestExecution.filter", {"run_id": run.id})
    fill_rows(browser, run, "__run", run.id)
    return run, browser, sorted(rows, key=lambda row: row["id"])


def work_through_a_run():
    run, browser, rows = open_a_run()
    for row in chance.sample(rows, 3):
        execution = row["id"]
        browser.call("TestCase.history", row["case"], {"history_id": row["case_text_version"]})
        browser.call("TestExecution.get_comments", execution)
        browser.call("TestExecution.get_links", {"execution_id": execution})
        browser.call("TestCase.list_attachments", row["case"])
        browser.call("TestExecution.history", execution)
        status = PASSED if chance.random() < 0.75 else FAILED
        browser.call("TestExecution.update", execution, {"status": status, "stop_date": now()})
        if status == FAILED:
            browser.call("TestExecution.add_comment", execution, sentence(run, 12))
            url = f"https://ci.example.org/logs/{execution}"
            browser.call(
                "TestExecution.add_link", {"execution": execution, "name": "Log", "url": url}
            )
        fill_rows(browser, run, "", execution)
    if chance.random() < 0.3:
        browser.call("TestRun.update", run.id, {"stop_date": now()})


def start_a_run():
    run, browser = at_work()
    browser.get(f"/runs/from-plan/{run.plan}/")
    browser.call("Build.filter", {"version__plans": run.plan, "is_active": True})
    address = f"user{run.tester}@example.org"
    form = {"plan": run.plan, "build": run.build, "case": run.cases[:12], "matrix_type": "full"}
    browser.post("/runs/new/", summary=run.name, manager=address, default_tester=address, **form)


def report_from_ci():
    """A plugin of a test runner knows names alone, so it looks up each thing or creates it."""
    old = chance.choice(AUTOMATED)
    call = logged_in(old.tester).call
    call("Product.filter", {"name": f"Product {old.product}"})
    call("Version.filter", {"product": old.product})
    build = {"name": f"ci{chance.getrandbits(32)}", "version": old.version}
    call("Build.filter", build)
    values = {"build": call("Build.create", build)["id"], "plan": old.plan, "manager": old.tester}
    call("TestPlan.filter", {"name": old.name, "product": old.product})
    run = call("TestRun.create", values | {"summary": old.name, "start_date": now()})["id"]
    for summary in [*old.summaries[:9], f"Check {sentence(old, 6)}"]:
        found = call("TestCase.filter", {"summary": summary, "category__product": old.product})
        case = ids(found)[0] if found else create_a_case(call, old, summary)
        [execution] = ids(call("TestRun.add_case", run, case))
        status = PASSED if chance.random() < 0.9 else FAILED
        call("TestExecution.update", execution, {"status": status, "stop_date": now()})
        if status == FAILED:
            call("TestExecution.add_comment", execution, sentence(old, 25))
    call("TestRun.update", run, {"stop_date": now()})


def create_a_case(call, run, summary):
    values = {"category": run.product, "priority": 3, "case_status": CONFIRMED}
    case = call("TestCase.create", values | {"summary": summary, "is_automated": True})["id"]
    call("TestPlan.add_case", run.plan, case)
    return case


def open_a_plan():
    run, browser = at_work()
    browser.get(f"/plan/{run.plan}/plan")
    browser.call("Tag.filter", {"plan": run.plan})
    browser.call("TestCase.sortkeys", {"plan": run.plan})
    browser.call("TestCase.filter", {"plan": run.plan})
    case = chance.choice(run.cases)
    browser.call("TestCase.list_attachments", case)
    browser.call("Component.filter", {"cases": case})
    browser.call("Tag.filter", {"case": case})
    browser.call("TestCase.comments", case)


def add_a_case_to_a_plan():
    run, browser = at_work()
    found = browser.call("TestCase.filter", {"summary__icontains": keyword(chance.choice(MANUAL))})
    case = chance.choice(ids(found))
    browser.call("TestPlan.add_case", run.plan, case)
    browser.call("TestPlan.update_case_order", run.plan, case, 5)


def open_a_case():
    run = chance.choice(RUNS)
    browser, case = at_work()[1], chance.choice(run.cases)
    browser.get(f"/case/{case}/")
    browser.call("Tag.filter", {"case": case})
    browser.call("TestCase.properties", {"case": case})
    browser.call("Component.filter", {"cases": case})
    browser.call("TestPlan.filter", {"cases": case})
    browser.call("TestExecution.get_links", {"execution__case": case, "is_defect": True})


def edit_a_case():
    run, browser = at_work()
    case, tag = chance.choice(run.cases), chance.choice(TAGS)
    browser.call("TestCase.update", case, {"text": sentence(run, 60)})
    browser.call("Tag.filter", {"name__icontains": tag[:5]})
    browser.call("TestCase.add_tag", case, tag)
    browser.call("TestCase.add_comment", case, sentence(run, 10))


def search_cases(by):
    run, browser = at_work()
    query = {
        "summary": {"summary__icontains": keyword(run)},
        "text": {"text__icontains": keyword(run), "category__product": run.product},
        "tag": {"tag__name__in": [chance.choice(TAGS)]},
        "date": {"create_date__gte": days_ago(chance.randint(2, 7))},
    }[by]
    if cases := ids(browser.call("TestCase.filter", query)):
        browser.call("Tag.filter", {"case__in": cases})
        browser.call("Component.filter", {"cases__in": cases})


def search_runs(by):
    run, browser = at_work()
    query = {
        "summary": {"summary__icontains": feature(run), "stop_date__isnull": False},
        "product": {"plan__product": run.product, "stop_date__isnull": True},
        "tester": {
            "default_tester__username__startswith": f"user{run.tester}",
            "stop_date__isnull": True,
        },
    }[by]
    if runs := browser.call("TestRun.filter", query):
        browser.call("Tag.filter", {"run__in": ids(runs)})
        browser.call("Product.filter", {"plan__in": sorted({row["plan"] for row in runs})})


def search_plans():
    run, browser = at_work()
    query = chance.choice([{"name__icontains": feature(run)}, {"product": run.product}])
    plans = browser.call("TestPlan.filter", query | {"is_active": True})
    browser.call("Tag.filter", {"plan__in": ids(plans)})


def search_bugs():
    run, browser = at_work()
    by_text = {"summary__icontains": chance.choice(BUGS).summary.split()[-1]}
    mine = {"assignee__username__startswith": f"user{run.tester}"}
    query = chance.choice([by_text, mine, {"product": run.product}])
    browser.call("Bug.filter", query | {"status": True})


def file_a_bug():
    run, browser = at_work()
    form = {"product": run.product, "version": run.version, "build": run.build, "severity": 3}
    text = {"summary": sentence(run, 6), "text": sentence(run, 40)}
    browser.post("/bugs/new/", reporter=run.tester, **form, **text)


def answer_a_bug():
    bug = chance.choice(BUGS)
    browser = logged_in(bug.assignee_id)
    browser.get(f"/bugs/{bug.id}/")
    action = chance.choice(["", "close"])
    browser.post("/bugs/comment/", bug=bug.id, text=bug.summary, action=action)


def look_at_a_chart(method):
    run, browser = at_work()
    query = {"run__plan__product__in": [run.product], "stop_date__gte": days_ago(14)}
    if method == "status_matrix":
        query = {"run__plan__product__in": [run.product], "run__plan__in": [run.plan]}
    elif method == "breakdown":
        query = {"category__product_id__in": [run.product]}
    browser.call(f"Testing.{method}", query)


# An action, its arguments, and how often it happens.
CALLS = [
    (open_the_dashboard, 20),
    (open_a_run, 8),
    (work_through_a_run, 10),
    (start_a_run, 3),
    (report_from_ci, 6),
    (open_a_plan, 8),
    (add_a_case_to_a_plan, 8),
    (open_a_case, 12),
    (edit_a_case, 8),
    (search_cases, "summary", 8),
    (search_cases, "text", 4),
    (search_cases, "tag", 3),
    (search_cases, "date", 3),
    (search_runs, "summary", 5),
    (search_runs, "product", 4),
    (search_runs, "tester", 4),
    (search_plans, 6),
    (search_bugs, 12),
    (file_a_bug, 5),
    (answer_a_bug, 8),
    (look_at_a_chart, "status_matrix", 3),
    (look_at_a_chart, "execution_trends", 2),
    (look_at_a_chart, "test_case_health", 2),
    (look_at_a_chart, "breakdown", 2),
]

if __name__ == "__main__":
    counts = ((call, count) for *call, count in CALLS)
    for action, *arguments in in_random_order(counts, chance):
        action(*arguments)
