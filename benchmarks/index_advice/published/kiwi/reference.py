"""Kiwi's reference set, model-picked from its statements and plans before any advice."""

BUDGET = 40_000_000

# The history tables get nothing: they take the most writes and few reads. Much of what remains is
# look-ups in tiny tables, such as users and permissions.
REFERENCE = [
    # The dashboard reads this whole in place of the table. With run_id first, the planner probes
    # it once for each open run, which takes more buffers than no index.
    "testruns_testexecution (assignee_id, run_id)",
    # Progress bars and charts.
    "testruns_testexecution (run_id) INCLUDE (id, case_id, status_id, stop_date)",
    "testruns_testrun (plan_id) INCLUDE (id)",
    "testcases_testcase (category_id, is_automated) INCLUDE (case_status_id, priority_id)",
    # The search pages.
    "testcases_testcase USING gin (upper(summary::text) gin_trgm_ops)",
    "testcases_testcase USING gin (upper(text) gin_trgm_ops)",
    "testcases_testcase USING brin (create_date) WITH (pages_per_range = 8)",
    "testruns_testrun USING gin (upper(summary) gin_trgm_ops)",
    "testplans_testplan USING gin (upper(name::text) gin_trgm_ops)",
    "bugs_bug USING gin (upper(summary::text) gin_trgm_ops)",
    "bugs_bug (assignee_id) WHERE status",
    # A plan's page walks the tree of all plans, whose rows are wide.
    "testplans_testplan (parent_id) INCLUDE (id)",
    # Joins and counts that need no more of a plan than its key.
    "testplans_testplan (product_id) INCLUDE (id)",
    "testplans_testplan (author_id) INCLUDE (id, is_active)",
    # The tags and components beside each row of a list.
    "testcases_testcasetag (case_id) INCLUDE (tag_id)",
    "testcases_testcasecomponent (case_id) INCLUDE (component_id)",
    "testruns_testruntag (run_id) INCLUDE (tag_id)",
]
