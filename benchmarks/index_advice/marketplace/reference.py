"""The marketplace's reference set, picked by a model from its statements before any advice."""

BUDGET = 42_000_000

_FOR_SALE = "WHERE deleted_at IS NULL AND status = 'active'"

# view_count, stock, updated_at and last_login are in no index, so that their updates stay HOT.
REFERENCE = [
    "app_user (upper(email::text))",
    f"app_listing (category_id, published_at DESC, id DESC) {_FOR_SALE}",
    f"app_listing (category_id, price, id) {_FOR_SALE}",
    f"app_listing (shop_id, published_at DESC, id DESC) {_FOR_SALE}",
    f"app_listing (published_at DESC, id DESC) {_FOR_SALE}",
    "app_listing (featured_until) WHERE featured_until IS NOT NULL",
    f"app_listing USING gin (search_vector) {_FOR_SALE}",
    f"app_listing USING gin (attributes jsonb_path_ops) {_FOR_SALE}",
    "app_listing (sku)",
    "app_listing (id) WHERE status = 'in_review'",
    "app_listing (deleted_at) WHERE deleted_at IS NOT NULL",
    "app_favourite (user_id, created_at)",
    "app_cart (token)",
    "app_order (shop_id, placed_at) INCLUDE (status, total)",
    "app_order (buyer_id, placed_at)",
    "app_order (shop_id, status, placed_at) WHERE status IN ('paid', 'disputed')",
    "app_order (placed_at) WHERE status = 'unpaid'",
    "app_order ((payment -> 'intent'))",
    "app_order (number)",
    "app_review (listing_id, created_at) INCLUDE (rating, id) WHERE deleted_at IS NULL",
    "app_review (created_at) WHERE is_flagged AND deleted_at IS NULL",
    "app_ledgerentry (shop_id) INCLUDE (amount, created_at) WHERE paid_out_at IS NULL",
    "app_task (priority DESC, run_after) WHERE status = 'ready'",
    "app_task (status) WHERE status IN ('ready', 'failed')",
    "app_visit (user_id, visited_at) INCLUDE (listing_id) WHERE user_id IS NOT NULL",
    "app_visit (shop_id, visited_at) INCLUDE (source)",
    "app_visit USING brin (visited_at) WITH (pages_per_range = 32)",
]
