"""What doctors read and write."""

from sqlalchemy import func, select, update
from sqlalchemy.orm import joinedload, selectinload

from benchmarks.index_advice.clinic import models as m
from benchmarks.index_advice.clinic.common import a_doctor, a_patient, log_access, midnight
from benchmarks.index_advice.clinic.models import (
    Appointment,
    LabResult,
    Note,
    Patient,
    Prescription,
)
from benchmarks.index_advice.seeded import DAY, word

NOTES = select(Note).where(Note.deleted_at.is_(None))


def current_prescriptions(chance):
    current = Prescription.stopped_at.is_(None), Prescription.ends_on >= chance.now().date()
    return select(Prescription).where(*current)


def my_week(chance, session):
    start = midnight(chance)
    week = select(Appointment).filter_by(doctor_id=a_doctor(chance))
    week = week.where(Appointment.starts_at.between(start, start + 7 * DAY))
    return week.where(Appointment.status != "cancelled").order_by(Appointment.starts_at)


def open_chart(chance, session):
    patient = session.scalar(select(Patient).filter_by(record_number=f"R{a_patient(chance):07}"))
    notes = NOTES.filter_by(patient_id=patient.id).options(joinedload(Note.author))
    session.scalars(notes.order_by(Note.written_at.desc()).limit(10)).all()
    session.scalars(current_prescriptions(chance).filter_by(patient_id=patient.id)).all()
    latest = select(LabResult).filter_by(patient_id=patient.id).distinct(LabResult.test)
    session.scalars(latest.order_by(LabResult.test, LabResult.taken_at.desc())).all()
    log_access(chance, session, patient.id, "chart")


def plot_a_test(chance, session):
    patient_id, test = a_patient(chance), f"test-{chance.skewed(m.TESTS)}"
    log_access(chance, session, patient_id, "results")
    values = select(LabResult.taken_at, LabResult.value).filter_by(patient_id=patient_id, test=test)
    return values.order_by(LabResult.taken_at)


def consult(chance, session):
    waiting = select(Appointment).filter_by(doctor_id=a_doctor(chance), status="arrived")
    waiting = waiting.order_by(Appointment.arrived_at, Appointment.id).limit(1)
    if not (visit := session.scalar(waiting.with_for_update())):
        return
    patient, now = visit.patient, chance.now()
    note = Note(
        appointment_id=visit.id,
        patient_id=patient.id,
        author_id=visit.doctor_id,
        body=chance.words(6, m.WORDS),
        diagnoses=[f"D{chance.skewed(m.DIAGNOSES)}"],
        written_at=now,
    )
    session.add(note)
    # The editor saves a draft as the doctor types.
    for _ in range(2):
        session.flush()
        note.body += f" {chance.words(4, m.WORDS)}"
    visit.status, visit.updated_at, patient.last_visit_at = "seen", now, now
    if payer := patient.insurance.get("payer"):
        session.add(m.Claim(appointment_id=visit.id, payer=payer, amount=80))
    else:
        patient.balance += 80


def prescribe(chance, session):
    what = {"patient_id": a_patient(chance), "drug": word(chance.skewed(m.DRUGS))}
    earlier = update(Prescription).filter_by(**what, stopped_at=None)
    session.execute(earlier.values(stopped_at=chance.now(), renewal_asked_at=None))
    ends_on = chance.now().date() + 90 * DAY
    session.add(
        Prescription(**what, prescriber_id=a_doctor(chance), repeats_left=2, ends_on=ends_on)
    )
    log_access(chance, session, what["patient_id"], "prescribe")


def inbox_counts(chance, session):
    me, count = a_doctor(chance), select(func.count())
    waiting = (
        count.where(Note.author_id == me, Note.signed_at.is_(None), Note.deleted_at.is_(None)),
        count.where(LabResult.ordered_by == me, LabResult.reviewed_at.is_(None)),
        count.where(Prescription.prescriber_id == me, Prescription.renewal_asked_at.is_not(None)),
    )
    return select(*(each.scalar_subquery() for each in waiting))


def sign_a_note(chance, session):
    unsigned = NOTES.filter_by(author_id=a_doctor(chance), signed_at=None)
    if note := session.scalar(unsigned.order_by(Note.written_at, Note.id).limit(1)):
        note.signed_at = chance.now()
        log_access(chance, session, note.patient_id, "note")


def review_results(chance, session):
    new = select(LabResult).filter_by(ordered_by=a_doctor(chance), reviewed_at=None)
    new = new.order_by(LabResult.is_abnormal.desc(), LabResult.taken_at, LabResult.id).limit(20)
    for result in session.scalars(new.options(selectinload(LabResult.patient))).all()[:3]:
        result.reviewed_at = chance.now()
        log_access(chance, session, result.patient_id, "results")


def search_my_notes(chance, session):
    typed = func.websearch_to_tsquery("english", word(chance.randint(10, m.WORDS)))
    found = NOTES.where(Note.words.bool_op("@@")(typed))
    colleagues = select(m.Doctor.id).filter_by(clinic_id=chance.skewed(m.CLINICS))
    found = found.where(Note.author_id.in_(colleagues)).options(joinedload(Note.patient))
    return found.order_by(func.ts_rank(Note.words, typed).desc()).limit(20)


def due_for_a_check(chance, session):
    """Patients with one of some conditions who have not been in lately and have no booking."""
    codes = [f"D{chance.randint(5, m.DIAGNOSES)}" for _ in range(2)]
    diagnosed = NOTES.with_only_columns(Note.patient_id).where(Note.diagnoses.overlap(codes))
    booked = select(Appointment).filter_by(patient_id=Patient.id, status="booked").exists()
    due = select(Patient).where(Patient.id.in_(diagnosed), ~booked, Patient.deleted_at.is_(None))
    return due.where(Patient.last_visit_at < chance.now() - 90 * DAY).order_by(Patient.family_name)


def who_takes_a_drug(chance, session):
    taking = current_prescriptions(chance).filter_by(drug=word(chance.randint(1, m.DRUGS)))
    return taking.options(joinedload(Prescription.patient))


CALLS = {
    my_week: 30,
    open_chart: 90,
    plot_a_test: 15,
    consult: 60,
    prescribe: 35,
    inbox_counts: 45,
    sign_a_note: 40,
    review_results: 25,
    search_my_notes: 8,
    due_for_a_check: 3,
    who_takes_a_drug: 2,
}
