"""A pipeline's life: the push that starts it, and the runners that claim and finish its jobs."""

import uuid

from sqlalchemy import func, select, update
from sqlalchemy.dialects.postgresql import insert

from benchmarks.index_advice.builds import models as m
from benchmarks.index_advice.builds.models import CacheEntry, Job, Pipeline, Project, Runner
from benchmarks.index_advice.seeded import DAY, md5, word

UNFINISHED = ("blocked", "queued", "running")


def push(chance, session):
    repository = Project.settings["repository"].as_integer() == 900_000 + chance.popular(m.PROJECTS)
    project = session.scalar(select(Project.id).where(repository, Project.deleted_at.is_(None)))
    delivery = md5(-chance.recent(m.PIPELINES) if chance.random() < 0.05 else chance.random())
    earlier = select(Pipeline.id).where(Pipeline.trigger["delivery"].astext == delivery)
    if project and not session.scalar(earlier):
        request = 498 + chance.skewed(5) if chance.random() < 0.6 else None
        start(chance, session, project, request, delivery)


def start(chance, session, project, request, delivery):
    now, branch = chance.now(), f"feature/{word(request)}" if request else "main"
    trigger = {"event": "pull_request", "pull_request": request} if request else {"event": "push"}
    if request:
        outdated = update(Pipeline).filter_by(project_id=project, branch=branch, status="running")
        outdated = outdated.values(status="cancelled", finished_at=now).returning(Pipeline.id)
        if ids := sorted(session.scalars(outdated)):
            jobs = update(Job).where(Job.pipeline_id.in_(ids), Job.status.in_(UNFINISHED))
            session.execute(jobs.values(status="cancelled", finished_at=now))
    numbered = update(Project).filter_by(id=project).values(last_number=Project.last_number + 1)
    pipeline = Pipeline(
        project_id=project,
        author_id=chance.popular(m.ACCOUNTS),
        number=session.scalar(numbered.returning(Project.last_number)),
        branch=branch,
        sha=(md5(delivery) * 2)[:40],
        message=f"Fix {chance.words(4, m.WORDS)}",
        trigger=trigger | {"delivery": delivery},
        status="running",
        created_at=now,
    )
    shared = {"project_id": project, "labels": ["linux"], "priority": int(not request)}
    pipeline.jobs = [
        Job(name="build", stage=1, status="queued", queued_at=now, **shared),
        Job(name="test", stage=2, status="blocked", **shared),
        Job(name="deploy", stage=3, status="blocked", **shared),
    ]
    session.add(pipeline)


def claim(chance, session):
    token, now = uuid.UUID(md5(chance.popular(m.RUNNERS))), chance.now()
    if not (runner := session.scalar(select(Runner).filter_by(token=token))):
        return
    runner.contacted_at = now
    waiting = select(Job).where(Job.status == "queued", Job.labels.contained_by(runner.labels))
    first = waiting.order_by(Job.priority.desc(), Job.queued_at, Job.id).limit(1)
    if not (job := session.scalar(first.with_for_update(skip_locked=True))):
        return
    job.status, job.runner_id, job.started_at, job.heartbeat_at = "running", runner.id, now, now
    org = session.get(Project, job.project_id).org
    busy = select(func.count()).select_from(Job).join(Project)
    session.scalar(busy.where(Project.org_id == org.id, Job.status == "running"))
    quarantined = m.Case.quarantined_at.is_not(None)
    session.execute(select(m.Case.name).filter_by(project_id=job.project_id).where(quarantined))


def under_way(chance):
    """A job that was running when the rows were loaded."""
    pipeline = m.PIPELINES - chance.randrange(80, 200)
    return 3 * (pipeline - 1) + 1 + pipeline % 3


def append_log(chance, session):
    job, content = under_way(chance), chance.words(25, m.WORDS)
    alive = update(Job).filter_by(id=job, status="running").values(heartbeat_at=chance.now())
    if session.execute(alive).rowcount:
        chunk = insert(m.LogChunk).values(job_id=job, position=chance.randint(6, 99))
        session.execute(chunk.values(content=content).on_conflict_do_nothing())


def restore_cache(chance, session):
    entries = select(CacheEntry).filter_by(project_id=chance.popular(m.PROJECTS))
    prefix = f"{chance.choice(['npm', 'npm', 'pip', 'cargo'])}-linux-"
    entries = entries.where(CacheEntry.key.startswith(prefix))
    if entry := session.scalar(entries.order_by(CacheEntry.created_at.desc()).limit(1)):
        entry.used_at = chance.now()


def save_cache(chance, session):
    now, key = chance.now(), f"npm-linux-{md5(chance.skewed(3))}"
    entry = insert(CacheEntry).values(
        project_id=chance.popular(m.PROJECTS), key=key, size=10**7, created_at=now, used_at=now
    )
    return entry.on_conflict_do_update(
        index_elements=["project_id", "key"], set_={"size": entry.excluded.size, "used_at": now}
    )


def finish(chance, session):
    job = session.get(Job, under_way(chance), with_for_update=True)
    if job.status != "running":
        return
    now, has_passed = chance.now(), chance.random() < 0.85
    job.status, job.finished_at = "passed" if has_passed else "failed", now
    if not has_passed:
        job.failure = f"Error: {chance.words(6, m.WORDS)} exited with code 1"
    upload(chance, session, job)
    blocked = update(Job).filter_by(pipeline_id=job.pipeline_id, status="blocked")
    if has_passed:
        session.execute(
            blocked.filter_by(stage=job.stage + 1).values(status="queued", queued_at=now)
        )
    else:
        session.execute(blocked.values(status="cancelled", finished_at=now))
    ended = (
        update(Pipeline).filter_by(id=job.pipeline_id).values(status=job.status, finished_at=now)
    )
    session.execute(ended.where(~Pipeline.jobs.any(Job.status.in_(UNFINISHED))))
    used = insert(m.Usage).values(day=now.date(), project_id=job.project_id, seconds=300)
    total = {"seconds": m.Usage.seconds + used.excluded.seconds}
    session.execute(used.on_conflict_do_update(index_elements=["day", "project_id"], set_=total))


def upload(chance, session, job):
    if job.name == "build":
        key, expiry = uuid.UUID(md5(chance.random())), job.finished_at + 30 * DAY
        session.add(
            m.Artifact(id=key, job_id=job.id, path="dist.zip", size=10**6, expires_at=expiry)
        )
    if job.name == "test":
        cases = select(m.Case.id).filter_by(project_id=job.project_id).order_by(m.Case.id)
        session.add_all(
            m.Result(
                created_at=job.finished_at,
                job_id=job.id,
                case_id=case,
                outcome=job.status if chance.random() < 0.25 else "passed",
                milliseconds=chance.skewed(20_000),
            )
            for case in session.scalars(cases).all()
        )


CALLS = {push: 35, claim: 80, append_log: 300, restore_cache: 50, save_cache: 20, finish: 80}
