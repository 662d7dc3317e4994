"""Draws that match rows.sql, and the access log that every page writes to."""

from benchmarks.index_advice.clinic import models as m


def a_patient(chance):
    return 1 + int(m.PATIENTS * chance.random() ** 1.6) * 7919 % m.PATIENTS


def a_doctor(chance):
    return 1 + int(m.DOCTORS * chance.random() ** 1.5)


def a_clinic(chance):
    return 1 + int(m.CLINICS * (a_doctor(chance) / (m.DOCTORS + 1)) ** 1.5)


def midnight(chance):
    return chance.now().replace(hour=0, minute=0, second=0, microsecond=0)


def log_access(chance, session, patient_id, page):
    who = {"user_id": a_doctor(chance), "context": {"device": f"desk-{chance.skewed(90)}"}}
    session.add(m.Access(at=chance.now(), patient_id=patient_id, page=page, **who))
