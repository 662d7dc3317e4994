"""The clinics' tables."""

import datetime as dt
from decimal import Decimal
from typing import Annotated, ClassVar

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, TSVECTOR
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

# As many as rows.sql loads.
CLINICS, DOCTORS, PATIENTS, PAST_VISITS, MESSAGES = 20, 200, 40_000, 80_000, 30_000
SURNAMES, DRUGS, DIAGNOSES, TESTS, PAYERS, WORDS = 6_000, 400, 900, 30, 12, 8_000

Id = Annotated[int, mapped_column(primary_key=True, autoincrement=True)]
ClinicId = Annotated[int, mapped_column(sa.ForeignKey("clinics.id"))]
DoctorId = Annotated[int, mapped_column(sa.ForeignKey("doctors.id"))]
PatientId = Annotated[int, mapped_column(sa.ForeignKey("patients.id"))]
AppointmentId = Annotated[int, mapped_column(sa.ForeignKey("appointments.id"))]


class Model(DeclarativeBase):
    type_annotation_map: ClassVar = {
        dt.datetime: sa.DateTime(timezone=True),
        Decimal: sa.Numeric(10, 2),
        dict: JSONB,
        list[str]: ARRAY(sa.Text),
    }


class Clinic(Model):
    __tablename__ = "clinics"
    id: Mapped[Id]
    name: Mapped[str]


class Doctor(Model):
    __tablename__ = "doctors"
    id: Mapped[Id]
    clinic_id: Mapped[ClinicId]
    name: Mapped[str]
    specialty: Mapped[str]


class Patient(Model):
    __tablename__ = "patients"
    id: Mapped[Id]
    record_number: Mapped[str] = mapped_column(sa.String(12), unique=True)
    doctor_id: Mapped[DoctorId]
    family_name: Mapped[str] = mapped_column(index=True)
    given_name: Mapped[str]
    born_on: Mapped[dt.date]
    email: Mapped[str | None]
    phone: Mapped[str]
    address: Mapped[str]
    insurance: Mapped[dict]
    balance: Mapped[Decimal] = mapped_column(default=0)
    last_visit_at: Mapped[dt.datetime | None]
    deleted_at: Mapped[dt.datetime | None]


class Slot(Model):
    __tablename__ = "slots"
    __table_args__ = (sa.UniqueConstraint("doctor_id", "starts_at"),)
    id: Mapped[Id]
    doctor_id: Mapped[DoctorId]
    starts_at: Mapped[dt.datetime]
    status: Mapped[str] = mapped_column(default="free")
    held_until: Mapped[dt.datetime | None]

    doctor: Mapped[Doctor] = relationship()


class Appointment(Model):
    __tablename__ = "appointments"
    id: Mapped[Id]
    code: Mapped[str] = mapped_column(sa.String(10))
    clinic_id: Mapped[ClinicId]
    doctor_id: Mapped[DoctorId]
    patient_id: Mapped[PatientId] = mapped_column(index=True)
    slot_id: Mapped[int | None] = mapped_column(sa.ForeignKey("slots.id", ondelete="SET NULL"))
    starts_at: Mapped[dt.datetime] = mapped_column(index=True)
    status: Mapped[str] = mapped_column(default="booked")
    reason: Mapped[str]
    confirmed_at: Mapped[dt.datetime | None]
    arrived_at: Mapped[dt.datetime | None]
    updated_at: Mapped[dt.datetime]

    doctor: Mapped[Doctor] = relationship()
    patient: Mapped[Patient] = relationship()
    slot: Mapped[Slot | None] = relationship()
    claims: Mapped[list["Claim"]] = relationship(back_populates="appointment")


class Note(Model):
    __tablename__ = "notes"
    id: Mapped[Id]
    appointment_id: Mapped[AppointmentId] = mapped_column(unique=True)
    patient_id: Mapped[PatientId]
    author_id: Mapped[DoctorId]
    body: Mapped[str]
    words: Mapped[str] = mapped_column(
        TSVECTOR, sa.Computed("to_tsvector('english', body)", persisted=True), deferred=True
    )
    diagnoses: Mapped[list[str]]
    written_at: Mapped[dt.datetime]
    signed_at: Mapped[dt.datetime | None]
    deleted_at: Mapped[dt.datetime | None]

    author: Mapped[Doctor] = relationship()
    patient: Mapped[Patient] = relationship()


class Prescription(Model):
    __tablename__ = "prescriptions"
    id: Mapped[Id]
    patient_id: Mapped[PatientId]
    prescriber_id: Mapped[DoctorId]
    drug: Mapped[str]
    repeats_left: Mapped[int]
    ends_on: Mapped[dt.date]
    renewal_asked_at: Mapped[dt.datetime | None]
    stopped_at: Mapped[dt.datetime | None]

    patient: Mapped[Patient] = relationship()


class LabResult(Model):
    __tablename__ = "lab_results"
    id: Mapped[Id]
    patient_id: Mapped[PatientId] = mapped_column(index=True)
    ordered_by: Mapped[DoctorId]
    accession: Mapped[str]
    test: Mapped[str]
    value: Mapped[Decimal]
    is_abnormal: Mapped[bool]
    taken_at: Mapped[dt.datetime]
    reviewed_at: Mapped[dt.datetime | None]

    patient: Mapped[Patient] = relationship()


class Claim(Model):
    __tablename__ = "claims"
    id: Mapped[Id]
    appointment_id: Mapped[AppointmentId]
    payer: Mapped[str]
    status: Mapped[str] = mapped_column(default="draft")
    amount: Mapped[Decimal]
    exchange: Mapped[dict] = mapped_column(default=dict)
    submitted_at: Mapped[dt.datetime | None]

    appointment: Mapped[Appointment] = relationship(back_populates="claims")


class Message(Model):
    """The queue of texts and emails. A reminder waits in it until the day before its visit."""

    __tablename__ = "messages"
    id: Mapped[Id]
    appointment_id: Mapped[AppointmentId]
    template: Mapped[str]
    state: Mapped[str] = mapped_column(default="pending")
    provider_id: Mapped[str | None]
    send_at: Mapped[dt.datetime]


class Access(Model):
    """Who looked at whose record. It outlives both, so it has no foreign keys."""

    __tablename__ = "access_log"
    __table_args__ = ({"postgresql_partition_by": "RANGE (at)"},)
    id: Mapped[Id] = mapped_column(sa.BigInteger)
    at: Mapped[dt.datetime] = mapped_column(primary_key=True)
    user_id: Mapped[int]
    patient_id: Mapped[int]
    page: Mapped[str]
    context: Mapped[dict]
