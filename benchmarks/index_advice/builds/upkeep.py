"""The scheduler, the monitoring and the jobs that clean up."""

import datetime as dt

from sqlalchemy import delete, func, select, update

from benchmarks.index_advice.builds import models as m, runners
from benchmarks.index_advice.builds.models import Artifact, CacheEntry, Job, Pipeline, Project
from benchmarks.index_advice.seeded import DAY, md5

HOUR = dt.timedelta(hours=1)


def start_nightly(chance, session):
    due = select(Project).where(Project.next_nightly_at <= chance.now())
    due = due.where(Project.deleted_at.is_(None)).order_by(Project.next_nightly_at).limit(2)
    for project in session.scalars(due.with_for_update(skip_locked=True)).all():
        project.next_nightly_at += DAY
        runners.start(chance, session, project.id, None, md5(chance.random()))


def requeue_lost_jobs(chance, session):
    lost = update(Job).where(Job.status == "running", Job.heartbeat_at < chance.now() - HOUR)
    return lost.values(status="queued", runner_id=None, started_at=None)


def queue_depth(chance, session):
    depth = select(Job.labels, func.count(), func.min(Job.queued_at))
    return depth.where(Job.status == "queued").group_by(Job.labels)


def throughput(chance, session):
    lately = Job.finished_at > chance.now() - HOUR
    return select(Job.status, func.count()).where(lately).group_by(Job.status)


def expire_artifacts(chance, session):
    expired = select(Artifact.id).where(Artifact.expires_at < chance.now())
    batch = expired.where(Artifact.deleted_at.is_(None)).order_by(Artifact.expires_at, Artifact.id)
    return update(Artifact).where(Artifact.id.in_(batch.limit(20))).values(deleted_at=chance.now())


def evict_caches(chance, session):
    """Keep a project's most recently used entries, up to its quota."""
    newer = func.sum(CacheEntry.size).over(order_by=(CacheEntry.used_at.desc(), CacheEntry.id))
    sizes = select(CacheEntry.id, newer.label("total"))
    sizes = sizes.filter_by(project_id=chance.randint(1, m.PROJECTS)).subquery()
    over_quota = select(sizes.c.id).where(sizes.c.total > 10**9)
    return delete(CacheEntry).where(CacheEntry.id.in_(over_quota))


def delete_old_pipelines(chance, session):
    old = select(Pipeline.id).where(Pipeline.created_at < chance.now() - 179 * DAY)
    return delete(Pipeline).where(Pipeline.id.in_(old.order_by(Pipeline.created_at).limit(5)))


def remove_silent_runner(chance, session):
    silent = select(m.Runner).where(m.Runner.contacted_at < chance.now() - 30 * DAY)
    if runner := session.scalar(silent.order_by(m.Runner.contacted_at).limit(1)):
        session.delete(runner)


CALLS = {
    start_nightly: 4,
    requeue_lost_jobs: 6,
    queue_depth: 10,
    throughput: 4,
    expire_artifacts: 3,
    evict_caches: 6,
    delete_old_pipelines: 2,
    remove_silent_runner: 1,
}
