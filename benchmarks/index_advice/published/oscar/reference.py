"""Oscar's reference set, model-picked from its statements and plans before any advice."""

BUDGET = 40_000_000


def _trigrams(*columns):
    return f"USING gin ({', '.join(f'upper({column}) gin_trgm_ops' for column in columns)})"


# The search of orders by name gets nothing: its OR spans three joined tables, and the planner
# passes over covering indexes on them. A prefix of an order's number saves too little to fit.
SEARCHED = ("structure", "upc", "title", "slug", "description", "meta_title", "meta_description")
REFERENCE = [
    # Logins, registrations and the staff's search by the start of an address.
    "auth_user (upper(email) text_pattern_ops)",
    f"auth_user {_trigrams('first_name', 'last_name')}",
    # The search box tries every text column, so one left out would bring back the scan.
    f"catalogue_product {_trigrams(*SEARCHED)}",
    # The staff's product search joins all products to their variants, up to six times a page.
    # The first repeats the primary key, and saves about 15% of the buffers that would remain.
    "catalogue_product (id) INCLUDE (parent_id, upc)",
    "catalogue_product (parent_id) INCLUDE (upc, title) WHERE parent_id IS NOT NULL",
    # The front page's count, and a category's products.
    "catalogue_product (is_public) WHERE parent_id IS NULL",
    "catalogue_productcategory (category_id, product_id)",
    # The search of orders by product.
    "order_line (upc)",
    "order_line (partner_sku)",
    "order_line (upper(title) text_pattern_ops)",
    # Work that waits. A change of status is no longer HOT: together they cost 6% more WAL records,
    # and save 3% of the buffers.
    "order_order (status, date_placed) WHERE status IN ('Pending', 'Being processed')",
    "customer_productalert (status, date_created) WHERE status IN ('Active', 'Unconfirmed')",
    # A product's reviews, the moderators' queue and their search.
    "reviews_productreview (product_id, delta_votes DESC, id) INCLUDE (score) WHERE status = 1",
    "reviews_productreview (date_created) WHERE status = 0",
    f"reviews_productreview {_trigrams('title', 'body')}",
    # The dashboard's totals and the reports. The two BRINs leave room for the search of reviews.
    "auth_user USING brin (date_joined) WITH (pages_per_range = 8)",
    "basket_basket USING brin (date_submitted) WITH (pages_per_range = 8)",
    "basket_basket (date_created) WHERE status = 'Open'",
    "order_order (user_id) INCLUDE (id)",
    "order_order (total_incl_tax)",
    "partner_stockalert (status, stockrecord_id)",
]
