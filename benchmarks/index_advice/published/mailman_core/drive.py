"""A while on a list server: people use the web site, posts and bounces arrive, and tasks run.

python drive.py SEED
"""

import datetime as dt
import email
import functools
import gc
import pickle
import random
import sys
from base64 import b64encode
from pathlib import Path
from urllib.parse import urlencode

from aside import look_up
from falcon.testing import TestClient
from mailman.config import config
from mailman.email.message import Message
from mailman.interfaces.pending import IPendings
from mix import in_random_order, in_turn
from startup import API_LOGIN, started
from zope.component import getUtility

SEED = int(sys.argv[1])
chance = random.Random(SEED)

# Read once, so that the choices cannot depend on a plan. The largest list comes first.
LISTS = look_up(
    """SELECT id, list_id, list_name, mail_host, subscription_policy = 2 AS moderated
       FROM mailinglist ORDER BY id"""
)
PEOPLE = look_up(
    """SELECT email, u.display_name, replace(_user_id::text, '-', '') AS user_id
       FROM address a JOIN "user" u ON u.id = a.id WHERE a.id BETWEEN 3000 AND 9000 ORDER BY a.id"""
)
# A page of members costs the same on any list of a band, so another seed keeps the mix.
BANDS = [LISTS[3:6], LISTS[10:20], LISTS[30:60], LISTS[10:20], LISTS[100:300]]
SMALL = LISTS[300:]
HEADERS = {"Authorization": "Basic " + b64encode(":".join(API_LOGIN).encode()).decode()}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def some_list(name):
    return chance.choice(in_turn(name, BANDS))


def fresh_address():
    return f"new{chance.getrandbits(32):08x}@mail{chance.randint(1, 50)}.example.net"


@functools.cache
def untouched_members(mlist):
    members = look_up(
        """SELECT replace(_member_id::text, '-', '') AS id, email
           FROM member m JOIN address a ON a.id = coalesce(address_id, m.user_id)
           WHERE list_id = %s AND role = 1 AND moderation_action IS NULL
             AND total_warnings_sent = 0 AND a.id <= 50000 ORDER BY m.id""",
        mlist.list_id,
    )
    chance.shuffle(members)
    return members


def member_of(mlist):
    """Each is used once, so that no step meets one who has left."""
    return untouched_members(mlist).pop()


def call(method, path, **fields):
    clock.shift(dt.timedelta(milliseconds=chance.randint(500, 4500)))
    where = {"query_string" if method == "GET" else "body": urlencode(fields, doseq=True)}
    answer = client.simulate_request(method, f"/3.1/{path}", headers=HEADERS | FORM, **where)
    assert answer.status_code < 300, (method, path, fields, answer.text)
    return answer.json if answer.content else None


get, post, patch, delete = (functools.partial(call, m) for m in ("GET", "POST", "PATCH", "DELETE"))


def list_index():
    get("lists", advertised="true", count=10, page=chance.randint(1, 20))


def list_summary():
    mlist = some_list("summary")
    get(f"lists/{mlist.list_id}")
    for role in ("owner", "moderator"):
        get(f"lists/{mlist.list_id}/roster/{role}")
    get("members/find", list_id=mlist.list_id, subscriber=member_of(mlist).email, role="member")


def roster():
    role = in_turn("role", ["member", "member", "nonmember"])
    page = in_turn("page", [1, 1, 2, 3])
    get(f"lists/{some_list('roster').list_id}/roster/{role}", count=10, page=page)


def search_members():
    mlist = some_list("search")
    part = member_of(mlist).email.partition(".")[2][:5]
    get(
        "members/find",
        list_id=mlist.list_id,
        role="member",
        subscriber=f"*{part}*",
        count=10,
        page=1,
    )


def search_users():
    get("users/find", q=chance.choice(PEOPLE).display_name.split()[1], count=10, page=1)


def all_users():
    get("users", count=10, page=chance.randint(1, 30))
    get("owners")


def profile():
    person = chance.choice(PEOPLE)
    get(f"users/{person.email}")
    get(f"users/{person.user_id}/addresses")
    get(f"users/{person.user_id}/preferences")
    get("members/find", subscriber=in_turn("profile", [person.user_id, person.email]))


def change_preferences():
    member = member_of(some_list("preferences"))
    changes = [{"delivery_mode": "mime_digests"}, {"delivery_status": "by_user"}]
    get(f"members/{member.id}")
    patch(f"members/{member.id}/preferences", **in_turn("change", changes))


def moderate_member():
    patch(f"members/{member_of(some_list('moderate')).id}", moderation_action="hold")


def subscribe():
    mlist = some_list("subscribe")
    form = {"list_id": mlist.list_id, "subscriber": fresh_address(), "pre_verified": "true"}
    token = post("members", **form, display_name=chance.choice(PEOPLE).display_name)["token"]
    if action := in_turn("answer", ["accept", "accept", None, "accept", "discard"]):
        post(f"lists/{mlist.list_id}/requests/{token}", action=action)


def mass_subscribe():
    mlist = some_list("mass")
    at_once = dict.fromkeys(("pre_verified", "pre_confirmed", "pre_approved"), "true")
    for _ in range(4):
        post("members", list_id=mlist.list_id, subscriber=fresh_address(), **at_once)


def unsubscribe():
    mlist = some_list("unsubscribe")
    path = f"lists/{mlist.list_id}/member/{member_of(mlist).email}"
    delete(path, pre_confirmed="true", pre_approved="true")


def mass_remove():
    mlist = some_list("remove")
    emails = [member_of(mlist).email for _ in range(3)]
    delete(f"lists/{mlist.list_id}/roster/member", emails=emails)


def add_address():
    person, address = chance.choice(PEOPLE), fresh_address()
    post(f"users/{person.user_id}/addresses", email=address)
    post(f"addresses/{address}/verify")
    if in_turn("typo", [True, False]):
        delete(f"addresses/{address}")


def moderators_badges():
    path = f"lists/{some_list('badges').list_id}"
    get(f"{path}/held/count")
    get(f"{path}/requests/count", token_owner="moderator")


def subscription_requests():
    mlist = chance.choice([mlist for mlist in LISTS[100:] if mlist.moderated])
    get(f"lists/{mlist.list_id}/requests", token_owner="moderator")


def letter(sender, to, text="A question about the last release.\n", **more):
    headers = {"From": sender, "To": to, "Subject": f"Question {chance.getrandbits(16)}"}
    headers |= {"Message-ID": f"<{chance.getrandbits(128):032x}@example.net>"} | more
    source = "".join(f"{name}: {value}\n" for name, value in headers.items()) + f"\n{text}"
    message = email.message_from_string(source, Message)
    message.original_size = len(source)
    return message


def held_messages():
    mlist = chance.choice(LISTS[40:140])
    # Only the rows were loaded, and Mailman would forget a message whose file is missing.
    files = """SELECT message_id, path FROM _request JOIN message ON message_id = key
               WHERE mailing_list_id = %s ORDER BY _request.id LIMIT 5"""
    for stored in look_up(files, mlist.id):
        path = Path(config.MESSAGES_DIR, stored.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        message = letter(fresh_address(), address_of(mlist), **{"Message-ID": stored.message_id})
        path.write_bytes(pickle.dumps(message))
    get(f"lists/{mlist.list_id}/held", count=5, page=1)


def bans():
    path, address = f"lists/{some_list('bans').list_id}/bans", fresh_address()
    post(path, email=address)
    get(path, count=10, page=1)
    if in_turn("unban", [False, True]):
        delete(f"{path}/{address}")


def address_of(mlist, suffix=""):
    return f"{mlist.list_name}{suffix}@{mlist.mail_host}"


def work_off(queue):
    """One pass of a runner, which would log an error and set the message aside."""
    runners[queue]._one_iteration()
    assert not config.switchboards["shunt"].files, Path(config.LOG_DIR, "mailman.log").read_text()
    config.db.commit()


def deliver(queue, mlist, message, **about):
    clock.shift(dt.timedelta(seconds=1))
    config.switchboards[queue].enqueue(message, listid=mlist.list_id, **about)
    work_off(queue)


def member_posts():
    """To a small list, as Mailman makes several queries for each recipient."""
    mlist = chance.choice(SMALL)
    deliver("in", mlist, letter(member_of(mlist).email, address_of(mlist)), to_list=True)
    work_off("pipeline")


def stranger_posts():
    mlist = some_list("stranger")
    deliver("in", mlist, letter(fresh_address(), address_of(mlist)), to_list=True)
    if action := in_turn("verdict", ["discard", None, "reject", None]):
        newest = "SELECT max(id) AS id FROM _request WHERE mailing_list_id = %s"
        post(f"lists/{mlist.list_id}/held/{look_up(newest, mlist.id)[0].id}", action=action)


def write_to_owners():
    mlist = some_list("owners")
    message = letter(chance.choice(PEOPLE).email, address_of(mlist, "-owner"))
    deliver("in", mlist, message, to_owner=True)
    work_off("pipeline")


def bounces():
    mlist = some_list("bounces")
    for _ in range(3):
        address = member_of(mlist).email
        report = (
            "--part\nContent-Type: message/delivery-status\n\n"
            "Reporting-MTA: dns; relay.example.net\n\n"
            f"Final-Recipient: rfc822; {address}\nAction: failed\nStatus: 5.1.1\n\n--part--\n"
        )
        kind = {"Content-Type": "multipart/report; report-type=delivery-status; boundary=part"}
        message = letter("daemon@example.net", address_of(mlist, "-bounces"), report, **kind)
        # After each message, the runner also scores the new bounces and looks for warnings to send.
        deliver("bounces", mlist, message)


def hourly_tasks():
    """Without the search for orphans, which reads every pending request one by one."""
    getUtility(IPendings).evict()
    runners["task"]._evict_expired_bounce_events()
    runners["task"]._evict_cache()
    config.db.commit()


MIX = {
    list_index: 2,
    list_summary: 5,
    roster: 10,
    search_members: 5,
    search_users: 3,
    all_users: 1,
    profile: 8,
    change_preferences: 10,
    moderate_member: 3,
    subscribe: 10,
    mass_subscribe: 1,
    unsubscribe: 5,
    mass_remove: 2,
    add_address: 4,
    moderators_badges: 10,
    subscription_requests: 3,
    held_messages: 4,
    bans: 5,
    member_posts: 2,
    stranger_posts: 8,
    write_to_owners: 3,
    bounces: 2,
    hourly_tasks: 1,
}

if __name__ == "__main__":
    with started(SEED) as clock:
        # These read the configuration as they are imported.
        from mailman.rest.wsgiapp import make_application
        from mailman.utilities.modules import call_name

        api = make_application()
        # The test client reads the signature, which Mailman's decorator hides.
        client = TestClient(lambda environ, respond: api(environ, respond))
        runners = {
            name: call_name(getattr(config, f"runner.{name}")["class"], name)
            for name in ("in", "pipeline", "bounces", "task")
        }
        # Collections would drop objects from SQLAlchemy's identity map at varying moments.
        gc.disable()
        for step in in_random_order(MIX.items(), chance):
            step()
