"""Messages, laboratories, insurers, audits and the periodic jobs."""

import datetime as dt

from sqlalchemy import Date, cast, delete, func, select, update

from benchmarks.index_advice.clinic import models as m
from benchmarks.index_advice.clinic.common import a_clinic, a_doctor, a_patient, midnight
from benchmarks.index_advice.clinic.models import (
    Access,
    Appointment,
    Claim,
    LabResult,
    Message,
    Slot,
)
from benchmarks.index_advice.seeded import DAY, md5


def send_messages(chance, session):
    due = select(Message).where(Message.state == "pending", Message.send_at <= chance.now())
    due = due.order_by(Message.send_at, Message.id).limit(4).with_for_update(skip_locked=True)
    for message in session.scalars(due).all():
        message.state, message.provider_id = "sent", md5(message.id)


def delivery_receipt(chance, session):
    sent = update(Message).filter_by(provider_id=md5(chance.recent(m.MESSAGES)))
    return sent.values(state="delivered" if chance.random() < 0.95 else "bounced")


def receive_results(chance, session):
    """A laboratory may send a report twice."""
    accession = f"L{md5(chance.random())[:10]}"
    if session.scalar(select(LabResult.id).filter_by(accession=accession).limit(1)):
        return
    report = {"patient_id": a_patient(chance), "ordered_by": a_doctor(chance)}
    report |= {"accession": accession, "taken_at": chance.now() - DAY}
    for test in sorted({chance.skewed(m.TESTS) for _ in range(5)}):
        value = chance.randrange(200)
        session.add(LabResult(**report, test=f"test-{test}", value=value, is_abnormal=value > 180))


def submit_claims(chance, session):
    drafts = select(Claim).filter_by(payer=f"payer-{chance.skewed(m.PAYERS)}", status="draft")
    for claim in session.scalars(drafts.order_by(Claim.id).limit(8).with_for_update()).all():
        claim.status, claim.submitted_at = "submitted", chance.now()
        claim.exchange = {"reference": md5(claim.appointment_id)[:16]}


def remittance(chance, session):
    reference = {"reference": md5(m.PAST_VISITS - chance.randrange(8_000))[:16]}
    claim = session.scalar(select(Claim).where(Claim.exchange.contains(reference)))
    if not claim or claim.status != "submitted":
        return
    if chance.random() < 0.9:
        claim.status = "paid"
    else:
        claim.status, claim.exchange = "denied", reference | {"denial": "not_covered"}
        claim.appointment.patient.balance += claim.amount


def denied_claims(chance, session):
    denied = select(Claim, Appointment).join(Claim.appointment).where(Claim.status == "denied")
    denied = denied.where(Appointment.clinic_id == a_clinic(chance))
    return denied.order_by(Claim.submitted_at.desc()).limit(25)


def owed_by_insurers(chance, session):
    late = func.sum(Claim.amount).filter(Claim.submitted_at < chance.now() - 14 * DAY)
    owed = select(Claim.payer, func.sum(Claim.amount), late).where(Claim.status == "submitted")
    return owed.group_by(Claim.payer)


def owed_by_patients(chance, session):
    owing = select(m.Patient).where(m.Patient.balance > 0, m.Patient.deleted_at.is_(None))
    return owing.order_by(m.Patient.balance.desc()).limit(50)


def missed_visits(chance, session):
    day, now = cast(Appointment.starts_at, Date), chance.now()
    counts = select(day, func.count(), func.count().filter(Appointment.status == "missed"))
    counts = counts.where(Appointment.starts_at.between(now - 30 * DAY, now))
    return counts.where(Appointment.clinic_id == a_clinic(chance)).group_by(day).order_by(day)


def sync_calendar(chance, session):
    changed = select(Appointment).filter_by(doctor_id=a_doctor(chance))
    changed = changed.where(Appointment.updated_at > chance.now() - DAY / 24)
    return changed.order_by(Appointment.updated_at).limit(100)


def who_saw_this_record(chance, session):
    seen = select(Access).filter_by(patient_id=a_patient(chance))
    return seen.order_by(Access.at.desc()).limit(50)


def emergency_accesses(chance, session):
    lately = select(Access).where(Access.at > chance.now() - 14 * DAY)
    return lately.where(Access.context.has_key("emergency")).order_by(Access.at)


def release_holds(chance, session):
    lapsed = update(Slot).where(Slot.status == "held", Slot.held_until < chance.now())
    return lapsed.values(status="free", held_until=None)


def mark_missed(chance, session):
    late = Appointment.starts_at < chance.now() - dt.timedelta(hours=2)
    missed = update(Appointment).where(Appointment.status == "booked", late)
    return missed.values(status="missed", updated_at=chance.now())


def roll_the_diary(chance, session):
    """Open a new day for a doctor, and forget their slots of over a week ago."""
    doctor_id, today = chance.randint(1, m.DOCTORS), midnight(chance)
    last = session.scalar(select(func.max(Slot.starts_at)).filter_by(doctor_id=doctor_id))
    starts = (last + DAY - dt.timedelta(hours=n) for n in range(8))
    session.add_all(Slot(doctor_id=doctor_id, starts_at=at) for at in starts)
    return delete(Slot).where(Slot.doctor_id == doctor_id, Slot.starts_at < today - 7 * DAY)


def purge_messages(chance, session):
    old = Message.send_at < chance.now() - 67 * DAY
    return delete(Message).where(old, Message.state != "pending")


CALLS = {
    send_messages: 50,
    delivery_receipt: 60,
    receive_results: 40,
    submit_claims: 8,
    remittance: 35,
    denied_claims: 5,
    owed_by_insurers: 3,
    owed_by_patients: 3,
    missed_visits: 3,
    sync_calendar: 25,
    who_saw_this_record: 4,
    emergency_accesses: 2,
    release_holds: 12,
    mark_missed: 3,
    roll_the_diary: 4,
    purge_messages: 1,
}
