"""The clinics' reference set, picked by a model from its statements before any advice."""

BUDGET = 40_000_000

_LIVE = "WHERE deleted_at IS NULL"

# A patient's last_visit_at and balance are in no index, so that their updates stay HOT. Confirming
# an appointment does not, which the polling of calendars repays.
REFERENCE = [
    f"patients (lower(family_name) text_pattern_ops) {_LIVE}",
    "patients (lower(email))",
    "patients (phone)",
    "patients ((insurance ->> 'member'))",
    f"patients USING gin (address gin_trgm_ops, email gin_trgm_ops) {_LIVE}",
    "slots (starts_at, id) INCLUDE (doctor_id) WHERE status = 'free'",
    "slots (held_until) WHERE status = 'held'",
    "appointments (code) WHERE status = 'booked'",
    "appointments (starts_at) WHERE status = 'booked'",
    "appointments (clinic_id, starts_at)",
    "appointments (doctor_id, starts_at)",
    "appointments (doctor_id, updated_at)",
    "appointments (clinic_id, doctor_id) WHERE status = 'arrived'",
    "appointments (slot_id) WHERE slot_id IS NOT NULL",
    f"notes (patient_id, written_at) {_LIVE}",
    f"notes (author_id, written_at, id) {_LIVE} AND signed_at IS NULL",
    f"notes USING gin (words) {_LIVE}",
    f"notes USING gin (diagnoses) {_LIVE}",
    "prescriptions (patient_id) WHERE stopped_at IS NULL",
    "prescriptions (prescriber_id) WHERE renewal_asked_at IS NOT NULL",
    "prescriptions (drug, ends_on) WHERE stopped_at IS NULL",
    "lab_results (accession)",
    "lab_results (ordered_by, is_abnormal DESC, taken_at, id) WHERE reviewed_at IS NULL",
    "claims (appointment_id)",
    "claims (payer, id) WHERE status = 'draft'",
    "claims (status, submitted_at) WHERE status IN ('submitted', 'denied')",
    "claims USING gin (exchange jsonb_path_ops)",
    "messages (send_at, id) WHERE state = 'pending'",
    "messages (appointment_id) WHERE state = 'pending'",
    "messages (provider_id) WHERE provider_id IS NOT NULL",
    "access_log (patient_id)",
    "access_log (at) WHERE context ? 'emergency'",
]
