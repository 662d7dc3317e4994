"""machina's reference set, model-picked from its statements and plans before any advice."""

BUDGET = 40_000_000

REFERENCE = [
    # A forum's page, and the counts and sums that follow each post.
    "forum_conversation_topic (forum_id, type, last_post_on) INCLUDE (approved, posts_count)",
    # The check for unread topics joins these two in the order of the topics' ids.
    "forum_conversation_topic (forum_id, id) INCLUDE (last_post_on)",
    "forum_tracking_topicreadtrack (topic_id) INCLUDE (user_id, mark_time, id)",
    # A member's latest posts.
    "forum_conversation_post (poster_id, created) INCLUDE (topic_id)",
    # The first, the last and the number of a topic's posts.
    "forum_conversation_post (topic_id, created) INCLUDE (approved)",
    # The moderators' queue.
    "forum_conversation_post (created) INCLUDE (topic_id) WHERE NOT approved",
    # The search for topics. The same on the text of posts would take twice the budget.
    "forum_conversation_topic USING gin (upper(subject::text) gin_trgm_ops)",
]
