"""machina's reference set, model-picked from its statements, plans and trial replays."""

BUDGET = 40_000_000

# It was picked before any advice. Over half of what remains is the search in the text of posts, and
# the check for unread topics, which scans the marks on topics even if an index covers them.
REFERENCE = [
    # A forum's page, and the counts and sums that follow each post.
    "forum_conversation_topic (forum_id, type, last_post_on) INCLUDE (approved, posts_count)",
    # The check for unread topics reads a whole forum, and joins need no more than its ids.
    "forum_conversation_topic (forum_id, id) INCLUDE (last_post_on)",
    # A member's latest posts.
    "forum_conversation_post (poster_id, created) INCLUDE (topic_id)",
    # The first, the last and the number of a topic's posts.
    "forum_conversation_post (topic_id, created) INCLUDE (approved)",
    # The moderators' queue.
    "forum_conversation_post (created) INCLUDE (topic_id) WHERE NOT approved",
    # The search for topics. The same on the text of posts would take twice the budget.
    "forum_conversation_topic USING gin (upper(subject::text) gin_trgm_ops)",
    # The search for members.
    "auth_user USING gin (upper(username::text) gin_trgm_ops, upper(email::text) gin_trgm_ops,"
    " upper(first_name::text) gin_trgm_ops, upper(last_name::text) gin_trgm_ops)",
]
