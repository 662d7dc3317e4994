"""The front desk, and the portal where patients book for themselves."""

import datetime as dt

from sqlalchemy import func, or_, select, update
from sqlalchemy.orm import contains_eager, joinedload, selectinload

from benchmarks.index_advice.clinic import models as m
from benchmarks.index_advice.clinic.common import (
    a_clinic,
    a_doctor,
    a_patient,
    log_access,
    midnight,
)
from benchmarks.index_advice.clinic.models import Appointment, Doctor, Message, Patient, Slot
from benchmarks.index_advice.seeded import DAY, md5, word

PATIENTS = select(Patient).where(Patient.deleted_at.is_(None))


def find_by_name(chance, session):
    typed = word(chance.skewed(m.SURNAMES))[:4]
    found = PATIENTS.where(func.lower(Patient.family_name).like(f"{typed}%"))
    return found.order_by(Patient.family_name, Patient.given_name).limit(20)


def find_by_anything(chance, session):
    typed = f"%{word(-a_patient(chance))[:6]}%"
    return PATIENTS.where(or_(Patient.address.ilike(typed), Patient.email.ilike(typed))).limit(20)


def who_is_calling(chance, session):
    return PATIENTS.where(Patient.phone == f"+1555{a_patient(chance) // 2:07}")


def register(chance, session):
    name = word(chance.skewed(m.SURNAMES)).title()
    born_on = dt.date(1935, 1, 1) + chance.randrange(32_000) * DAY
    cover = {"payer": f"payer-{chance.skewed(m.PAYERS)}", "member": md5(chance.random())[:12]}
    same_person = (Patient.family_name == name) & (Patient.born_on == born_on)
    same_cover = Patient.insurance["member"].astext == cover["member"]
    if not session.scalar(select(PATIENTS.where(same_person | same_cover).exists())):
        patient = Patient(
            record_number=f"N{chance.randrange(10**10)}",
            doctor_id=a_doctor(chance),
            family_name=name,
            given_name=word(chance.skewed(500)).title(),
            born_on=born_on,
            phone=f"+1556{chance.randrange(10**7):07}",
            address=f"{chance.skewed(200)} {chance.words(1, m.WORDS).title()} Street",
            insurance=cover,
        )
        session.add(patient)


def day_sheet(chance, session):
    day = midnight(chance) + (chance.skewed(7) - 1) * DAY
    sheet = select(Appointment).where(
        Appointment.clinic_id == a_clinic(chance),
        Appointment.starts_at >= day,
        Appointment.starts_at < day + DAY,
        Appointment.status != "cancelled",
    )
    sheet = sheet.options(selectinload(Appointment.patient), joinedload(Appointment.doctor))
    session.scalars(sheet.order_by(Appointment.starts_at, Appointment.id)).all()


def waiting_room(chance, session):
    waiting = select(Appointment).filter_by(clinic_id=a_clinic(chance), status="arrived")
    return waiting.options(joinedload(Appointment.patient)).order_by(Appointment.arrived_at)


def check_in(chance, session):
    expected = select(Appointment).filter_by(doctor_id=a_doctor(chance), status="booked")
    expected = expected.where(Appointment.starts_at < midnight(chance) + DAY)
    if visit := session.scalar(expected.order_by(Appointment.starts_at, Appointment.id).limit(1)):
        visit.status = "arrived"
        visit.arrived_at = visit.updated_at = chance.now()
        log_access(chance, session, visit.patient_id, "check_in")


def first_free(chance, session):
    free = select(Slot).join(Slot.doctor).options(contains_eager(Slot.doctor))
    free = free.where(Slot.status == "free", Slot.starts_at > chance.now())
    if chance.random() < 0.7:
        free = free.where(Doctor.clinic_id == a_clinic(chance))
    else:
        free = free.where(Doctor.specialty == chance.choice(["skin", "children", "heart"]))
    return free.order_by(Slot.starts_at, Slot.id).limit(10)


def book(chance, session):
    """The slot is held while the patient fills in the form, and some never finish it."""
    patient_id, wanted = a_patient(chance), chance.now() + chance.skewed(20) * DAY
    free = select(Slot).filter_by(doctor_id=a_doctor(chance), status="free")
    free = free.where(Slot.starts_at >= wanted).order_by(Slot.starts_at).limit(1)
    if not (slot := session.scalar(free.with_for_update(skip_locked=True))):
        return
    slot.status, slot.held_until = "held", chance.now() + dt.timedelta(minutes=3)
    session.commit()
    if chance.random() < 0.15:
        return
    visit = Appointment(
        code=md5(chance.random())[:8].upper(),
        clinic_id=slot.doctor.clinic_id,
        doctor_id=slot.doctor_id,
        patient_id=patient_id,
        slot_id=slot.id,
        starts_at=slot.starts_at,
        reason=chance.words(3, m.WORDS),
        updated_at=chance.now(),
    )
    slot.status, slot.held_until = "booked", None
    session.add(visit)
    session.flush()
    for template, at in (("booked", chance.now()), ("reminder", slot.starts_at - DAY)):
        session.add(Message(appointment_id=visit.id, template=template, send_at=at))


def by_code(chance, session):
    """The appointment that a link in a message leads to."""
    code = md5(m.PAST_VISITS + chance.randint(1, 6_000))[:8].upper()
    return session.scalar(select(Appointment).filter_by(code=code, status="booked"))


def confirm(chance, session):
    if visit := by_code(chance, session):
        visit.confirmed_at = visit.updated_at = chance.now()


def cancel(chance, session):
    if visit := by_code(chance, session):
        visit.slot.status = "free"
        visit.status, visit.slot, visit.updated_at = "cancelled", None, chance.now()
        unsent = update(Message).filter_by(appointment_id=visit.id, state="pending")
        session.execute(unsent.values(state="withdrawn"))


def portal_home(chance, session):
    n = a_patient(chance)
    me = PATIENTS.where(func.lower(Patient.email) == f"{word(-n)}{n}@example.com")
    if patient := session.scalar(me):
        visits = select(Appointment).filter_by(patient_id=patient.id)
        visits = visits.options(selectinload(Appointment.claims), joinedload(Appointment.doctor))
        session.scalars(visits.order_by(Appointment.starts_at.desc()).limit(10)).all()


def ask_for_renewal(chance, session):
    mine = update(m.Prescription).filter_by(patient_id=a_patient(chance), stopped_at=None)
    return mine.filter_by(repeats_left=0).values(renewal_asked_at=chance.now())


CALLS = {
    find_by_name: 45,
    find_by_anything: 8,
    who_is_calling: 30,
    register: 12,
    day_sheet: 30,
    waiting_room: 50,
    check_in: 60,
    first_free: 45,
    book: 80,
    confirm: 35,
    cancel: 14,
    portal_home: 35,
    ask_for_renewal: 10,
}
