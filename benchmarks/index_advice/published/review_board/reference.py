"""Review Board's reference set, model-picked from its plans and by trials, before any advice."""

BUDGET = 40_000_000

REFERENCE = [
    # Every dashboard and list goes through all open requests, which are few and far apart.
    # In order of time, the rows that have just changed are fetched from few pages.
    "reviews_reviewrequest (local_site_id, last_updated)"
    " INCLUDE (id, submitter_id, public, repository_id) WHERE status = 'P'",
    # Jobs that poll for what has changed.
    "reviews_reviewrequest (last_updated)",
    # The search field matches the start of a number or of a summary, so it needs both.
    "reviews_reviewrequest ((id::text) text_pattern_ops)",
    "reviews_reviewrequest (upper(summary::text) text_pattern_ops)",
    # The lists of users and groups count requests in any state.
    "reviews_reviewrequest (submitter_id, status) INCLUDE (id, public)",
    # What is addressed to a person or a group, and what a person has put away.
    "reviews_reviewrequest_target_groups (group_id, reviewrequest_id)",
    "reviews_reviewrequest_target_people (user_id, reviewrequest_id)",
    "accounts_reviewrequestvisit (user_id) INCLUDE (review_request_id) WHERE visibility <> 'V'",
    # Three counts for each row of a dashboard. To include `public` would make publishing dearer.
    "reviews_review (user_id, review_request_id)",
    # People are found by the start of any of their names.
    "auth_user (upper(username::text) text_pattern_ops)",
    "auth_user (upper(first_name::text) text_pattern_ops)",
    "auth_user (upper(last_name::text) text_pattern_ops)",
]
