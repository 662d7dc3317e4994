"""The pages and the API that people use."""

from sqlalchemy import exists, func, select, true, tuple_, update
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.orm import aliased, contains_eager, joinedload, selectinload

from benchmarks.index_advice.builds import models as m
from benchmarks.index_advice.builds.models import Account, Case, Job, Pipeline, Project, Result
from benchmarks.index_advice.seeded import DAY, md5, word

NOT_DELETED = Project.deleted_at.is_(None)


def pipelines_of(chance):
    return select(Pipeline).where(Pipeline.project_id == chance.popular(m.PROJECTS))


def with_jobs(session, pipelines):
    loads = joinedload(Pipeline.author), selectinload(Pipeline.jobs)
    return session.scalars(pipelines.options(*loads)).all()


def sign_in(chance, session):
    n = chance.popular(m.ACCOUNTS)
    typed = f"{word(-n)}{n}@example.com"
    account = session.scalars(select(Account).where(func.lower(Account.email) == typed)).one()
    account.last_seen_at = chance.now()


def home(chance, session):
    """The account's projects, each with its last pipeline, and its own recent pipelines."""
    account = chance.popular(m.ACCOUNTS)
    is_member = exists().where(
        m.Membership.org_id == Project.org_id, m.Membership.account_id == account
    )
    newest = select(Pipeline).where(Pipeline.project_id == Project.id)
    last = aliased(Pipeline, newest.order_by(Pipeline.number.desc()).limit(1).lateral())
    projects = select(Project, last).outerjoin(last, true()).where(is_member, NOT_DELETED)
    session.execute(projects.order_by(Project.name).limit(15)).all()
    own = select(Pipeline).join(Pipeline.project).options(contains_eager(Pipeline.project))
    own = own.where(Pipeline.author_id == account, NOT_DELETED)
    return own.order_by(Pipeline.created_at.desc()).limit(10)


def pipeline_list(chance, session):
    pipelines = pipelines_of(chance)
    if chance.random() < 0.3:
        pipelines = pipelines.where(Pipeline.status == "failed")
    session.scalar(select(func.count()).select_from(pipelines.subquery()))
    page = pipelines.order_by(Pipeline.number.desc()).limit(20).offset(20 * (chance.skewed(3) - 1))
    with_jobs(session, page)


def branches(chance, session):
    lately = pipelines_of(chance).where(Pipeline.created_at > chance.now() - 14 * DAY)
    return lately.ext(distinct_on(Pipeline.branch)).order_by(Pipeline.branch, Pipeline.id.desc())


def badge(chance, session):
    done = pipelines_of(chance).filter_by(branch="main").where(Pipeline.finished_at.is_not(None))
    return done.with_only_columns(Pipeline.status).order_by(Pipeline.id.desc()).limit(1)


def pull_request(chance, session):
    wanted = Pipeline.trigger.contains({"pull_request": chance.recent(500)})
    with_jobs(session, pipelines_of(chance).where(wanted).order_by(Pipeline.id.desc()))


def commit(chance, session):
    short = md5(chance.recent(m.PIPELINES))[:8]
    return (
        select(Pipeline).options(joinedload(Pipeline.project)).where(Pipeline.sha.like(f"{short}%"))
    )


def search_commits(chance, session):
    typed = word(chance.randint(10, m.WORDS))[:6]
    found = select(Pipeline).join(Project).where(Pipeline.message.ilike(f"%{typed}%"), NOT_DELETED)
    found = found.where(Project.org_id == chance.popular(m.ORGS))
    return found.order_by(Pipeline.created_at.desc()).limit(20)


def similar_failures(chance, session):
    typed = func.plainto_tsquery("english", word(chance.randint(10, m.WORDS)))
    matches = func.to_tsvector("english", Job.failure).bool_op("@@")(typed)
    failed = select(Job).where(Job.status == "failed", matches)
    return failed.order_by(Job.finished_at.desc()).limit(10)


def job_page(chance, session):
    kept = Job.artifacts.and_(m.Artifact.deleted_at.is_(None))
    job = m.JOBS - 10_000 + chance.recent(10_000)
    if chance.random() < 0.4:
        broken = select(Job.id).filter_by(project_id=chance.popular(m.PROJECTS), status="failed")
        job = session.scalar(broken.order_by(Job.finished_at.desc(), Job.id).limit(1)) or job
    session.get(Job, job, options=[selectinload(kept)])
    session.scalars(select(m.LogChunk).filter_by(job_id=job).order_by(m.LogChunk.position)).all()
    failed = select(Case.name, Result.milliseconds).join(Result, Result.case_id == Case.id)
    return failed.where(Result.job_id == job, Result.outcome == "failed").order_by(Case.name)


def job_feed(chance, session):
    """The API's list of finished jobs, by keyset."""
    cursor = chance.now() - (chance.skewed(40) - 1) * DAY, m.JOBS
    jobs = select(Job).filter_by(project_id=chance.popular(m.PROJECTS))
    jobs = jobs.where(tuple_(Job.finished_at, Job.id) < cursor)
    return jobs.order_by(Job.finished_at.desc(), Job.id.desc()).limit(30)


def durations(chance, session):
    took = func.extract("epoch", Job.finished_at - Job.started_at)
    return (
        select(Job.name, func.count(), func.percentile_cont(0.95).within_group(took))
        .where(Job.project_id == chance.popular(m.PROJECTS), Job.status == "passed")
        .where(Job.finished_at > chance.now() - 30 * DAY)
        .group_by(Job.name)
    )


def flaky_tests(chance, session):
    failures = func.count().filter(Result.outcome == "failed")
    return (
        select(Case.name, failures.label("failures"), func.count())
        .join(Result, Result.case_id == Case.id)
        .where(Case.project_id == chance.popular(m.PROJECTS))
        .where(Result.created_at > chance.now() - 7 * DAY)
        .group_by(Case.id)
        .having(failures > 0)
        .order_by(failures.desc())
    )


def case_history(chance, session):
    case = chance.popular(m.PROJECTS) * m.TESTS_PER_PROJECT - chance.randrange(m.TESTS_PER_PROJECT)
    return select(Result).filter_by(case_id=case).order_by(Result.created_at.desc()).limit(30)


def billing(chance, session):
    return (
        select(Project.name, func.sum(m.Usage.seconds))
        .join(m.Usage)
        .where(Project.org_id == chance.popular(m.ORGS))
        .where(m.Usage.day >= (chance.now() - 30 * DAY).date())
        .group_by(Project.id)
    )


def members(chance, session):
    people = select(Account, m.Membership.role).join(m.Membership)
    people = people.where(m.Membership.org_id == chance.popular(m.ORGS))
    return people.order_by(Account.login).limit(50)


def runner_page(chance, session):
    jobs = select(Job).filter_by(runner_id=chance.popular(m.RUNNERS))
    return jobs.order_by(Job.id.desc()).limit(25)


def delete_project(chance, session):
    project = update(Project).filter_by(id=chance.randint(1, m.PROJECTS)).where(NOT_DELETED)
    return project.values(deleted_at=chance.now())


CALLS = {
    sign_in: 20,
    home: 25,
    pipeline_list: 40,
    branches: 10,
    badge: 60,
    pull_request: 20,
    commit: 12,
    search_commits: 6,
    similar_failures: 8,
    job_page: 45,
    job_feed: 15,
    durations: 5,
    flaky_tests: 6,
    case_history: 8,
    billing: 4,
    members: 4,
    runner_page: 4,
    delete_project: 1,
}
