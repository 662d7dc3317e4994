# The store, with hypopg so that it can also be the target of an index search.
FROM postgres:17-bookworm AS postgres
RUN apt-get update \
    && apt-get install --yes --no-install-recommends "postgresql-$PG_MAJOR-hypopg" \
    && rm -rf /var/lib/apt/lists/*

# Workers, Flower and every other `unseat` command.
FROM python:3.12-slim-bookworm AS unseat
# The patch scorer needs git.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 unseat \
    && install --directory --owner unseat /var/lib/unseat /scorers
COPY pyproject.toml constraints.txt README.md /opt/unseat/
COPY src /opt/unseat/src
COPY orchestrator /opt/unseat/orchestrator
COPY tasks /opt/unseat/tasks
COPY workers /opt/unseat/workers
RUN pip install --no-cache-dir --constraint /opt/unseat/constraints.txt "/opt/unseat[models]"
# What the user's scorers import, such as "numpy scikit-learn".
ARG PACKAGES=""
RUN if [ -n "$PACKAGES" ]; then pip install --no-cache-dir $PACKAGES; fi
ENV PYTHONUNBUFFERED=1
USER unseat
WORKDIR /scorers
CMD ["unseat", "worker"]
