"""The forum's reference set, picked by a model from its statements before any advice."""

BUDGET = 50_000_000

_LIVE = "WHERE deleted_at IS NULL"

# view_count, like_count, karma, last_seen_at and a mark's read_at are in no index, so that their
# updates stay HOT. A reply's update of bumped_at does not, which every list of topics repays.
REFERENCE = [
    "app_member (upper(username::text) text_pattern_ops)",
    "app_member (upper(email::text))",
    "app_member (suspended_until) WHERE suspended_until IS NOT NULL",
    "app_member ((preferences -> 'digest_hour'), (preferences -> 'digest'))",
    "app_follow (followed_id, created_at) INCLUDE (follower_id)",
    "app_topic (slug)",
    f"app_topic (bumped_at) {_LIVE}",
    f"app_topic (board_id, is_pinned, bumped_at) {_LIVE}",
    f"app_topic (created_at) {_LIVE}",
    f"app_topic USING gin (tags) {_LIVE}",
    f"app_topic USING gin (upper(title::text) gin_trgm_ops) {_LIVE}",
    "app_post (author_id, created_at)",
    f"app_post (topic_id, created_at) {_LIVE}",
    "app_post USING gin (to_tsvector('english', coalesce(body, '')))",
    "app_post USING gin (extra jsonb_path_ops)",
    "app_post (created_at) WHERE state = 'held'",
    "app_post (ip)",
    "app_post (deleted_at) WHERE deleted_at IS NOT NULL",
    "app_post USING brin (created_at) WITH (pages_per_range = 32)",
    "app_reaction (member_id, created_at)",
    "app_readmark (member_id) WHERE is_watching",
    "app_notification (recipient_id, created_at)",
    "app_notification (recipient_id, created_at) WHERE read_at IS NULL",
    "app_notification ((data -> 'post'))",
    "app_flag (created_at) WHERE resolved_at IS NULL",
    "app_staffaction (target_id, target_type)",
    "app_backgroundjob (queue, run_at) WHERE finished_at IS NULL",
    "app_feeditem (owner_id, created_at)",
]
