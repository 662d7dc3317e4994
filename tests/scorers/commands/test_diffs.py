"""A diff is applied whole or refused, whether git wrote it or a model did."""

import difflib
import re
import shutil
import subprocess
import textwrap

import pytest
from hypothesis import given, settings, strategies as st

from support.sources import write
from unseat.scorers.commands.patching import diffs, patches
from unseat.scorers.commands.patching.diffs import PatchRejected
from unseat.scorers.commands.patching.hunks import patched
from unseat.scorers.commands.snapshots import read_tree
from unseat.scorers.commands.workspaces import CommandKeys, Workspace

CODE = "def f():\n    x = 1\n    return x\n\ndef g():\n    y = 2\n    return x\n"
WANTED = CODE.replace("    y = 2\n", "    y = 3\n    x = y\n")
NAMES = "--- a/m.py\n+++ b/m.py\n"
CHANGE = "-    y = 2\n+    y = 3\n+    x = y\n"


@pytest.fixture
def apply(tmp_path):
    def apply(candidate, files=None):
        write(tmp_path / "source", files or {"m.py": CODE})
        tree = patches.apply(candidate, Workspace(CommandKeys(), tmp_path))
        return {name: file.content.decode() for name, file in tree.items()}

    return apply


APPLIES = {
    "counts too low": f"{NAMES}@@ -5,2 +5,2 @@\n def g():\n{CHANGE}",
    "counts too high": f"{NAMES}@@ -5,9 +5,12 @@\n def g():\n{CHANGE}     return x\n",
    "no trailing context": f"{NAMES}@@ -5,2 +5,3 @@\n def g():\n{CHANGE}",
    "wrong line": f"{NAMES}@@ -40,2 +40,3 @@\n def g():\n{CHANGE}",
    "bare": f"{NAMES}@@\n def g():\n{CHANGE}",
    "dots": f"{NAMES}@@ ... @@\n{CHANGE}",
    "no hunk header": f"{NAMES} def g():\n{CHANGE}",
    "context without its space": f"{NAMES}@@ -3,4 +3,5 @@\n     return x\n\ndef g():\n{CHANGE}",
    "trailing spaces": f"{NAMES}@@\n def g():  \n{CHANGE}",
    "prose after": f"Fix:\n```diff\n{NAMES}@@\n{CHANGE}```\nThis:\n- sets y\n- sets x\n",
    "bullets after": f"{NAMES}@@ -6 +6,2 @@\n{CHANGE}\n- sets y\n",
    "flags after": f"```diff\n{NAMES}@@\n{CHANGE}```\nRun it with\n--verbose\n+ faster\n",
    "indented": textwrap.indent(f"{NAMES}@@\n def g():\n{CHANGE}", "   "),
    "a draft in reasoning": f"<think>\n{NAMES}@@\n-    x = 1\n</think>\n{NAMES}@@\n{CHANGE}",
    "signature": f"{NAMES}@@ -6 +6,2 @@\n{CHANGE}-- \n2.39.5\n",
    "hunks out of order": f"{NAMES}@@\n     y = 2\n+    x = y\n@@\n-    y = 2\n+    y = 3\n",
    "envelope": f"*** Begin Patch\n*** Update File: m.py\n@@ def g():\n{CHANGE}*** End Patch",
    "backup as the old name": f"--- m.py.orig\n+++ m.py\n@@\n{CHANGE}",
    "SWE-bench": {"instance_id": "a-1", "model_name_or_path": "m", "model_patch": NAMES + CHANGE},
}


@pytest.mark.parametrize("name", APPLIES)
def test_a_diff_with_one_place_is_applied_whole(apply, name):
    assert apply(APPLIES[name]) == {"m.py": WANTED}


def test_a_new_file_keeps_the_lines_beyond_its_count(apply):
    assert apply("--- /dev/null\n+++ b/n.py\n@@ -0,0 +1,2 @@\n+a\n+b\n+c\n")["n.py"] == "a\nb\nc\n"


def test_a_new_file_keeps_a_blank_line_that_has_no_mark(apply):
    assert apply("--- /dev/null\n+++ b/n.py\n@@ -0,0 +1,3 @@\n+a\n\n+c\n")["n.py"] == "a\n\nc\n"


def test_context_with_no_space_after_the_last_change_places_a_hunk(apply):
    text = apply(f"{NAMES}@@ -7,3 +7,3 @@\n-    return x\n+    return 0\n\ndef g():\n")["m.py"]
    assert text == CODE.replace("return x", "return 0", 1)


def test_headers_in_a_row_name_a_method_of_a_class(apply):
    code = "".join(f"class {name}:\n  def f():\n    pass\n" for name in "AB")
    text = apply(f"{NAMES}@@ class B:\n@@ def f():\n-    pass\n+    1\n", {"m.py": code})["m.py"]
    assert text == code.removesuffix("pass\n") + "1\n"


def test_a_prediction_with_no_patch_changes_nothing(apply):
    assert apply({"instance_id": "a-1", "model_patch": None}) == {"m.py": CODE}


@pytest.mark.parametrize(
    ("header", "line"), [("@@ -7 +7 @@", 7), ("@@ def f():", 3), ("@@ -3 +3 @@ def g():", 7)]
)
def test_a_header_chooses_among_equal_places(apply, header, line):
    text = apply(f"{NAMES}{header}\n-    return x\n+    return 0\n")["m.py"]
    assert [n for n, each in enumerate(text.split("\n"), 1) if each == "    return 0"] == [line]


def test_added_lines_take_the_files_line_endings(apply):
    files = {"m.py": CODE.replace("\n", "\r\n")}
    assert apply(f"{NAMES}@@\n{CHANGE}", files) == {"m.py": WANTED.replace("\n", "\r\n")}


@pytest.mark.parametrize(
    ("diff", "reason"),
    [
        (f"{NAMES}@@\n-    return x\n+    return 0\n", r"several lines \(3, 7\)"),
        (f"{NAMES}@@ -5 +5 @@\n-    return x\n+    return 0\n", "several lines"),
        (f"{NAMES}@@\n{CHANGE}@@\n-    z = 9\n", "hunk 2 does not match.*z = 9"),
        (f"{NAMES}@@ -6 +6,2 @@\n{CHANGE}... and so on\n+more\n", "does not match"),
        (f"```\n{NAMES}@@\n{CHANGE}```\nAlso:\n```\n-    x = 1\n```", "does not match"),
        (f"{NAMES}@@\n{CHANGE}@@\n{CHANGE}", "two hunks change line 6"),
        (NAMES + "@@\n def g():\n+    pass\n" * 2, "two hunks change line 6"),
        ("--- /dev/null\n+++ b/n.py\n@@ -0,0 +1,2 @@\n+a\nb\n", r"'b' has no \+"),
        (f"{NAMES}@@\n{CHANGE}And:\n  --- a/n.py\n  +++ b/n.py\n  +x\n", "no part of the diff"),
        (f"n.py\n<<<<<<< SEARCH\nx\n=======\n{NAMES}@@\n{CHANGE}", "SEARCH' begins an edit"),
        (f"*** Begin Patch\n*** Update File: m.py\n@@\n{CHANGE}", "cut off"),
        (f"{NAMES}@@\n+import os\n", "no context"),
        (f"{NAMES}@@\n def g():\n", "no change"),
        (f"@@\n-    x = 1\n{NAMES}@@\n{CHANGE}", "a hunk comes before"),
        (f"{NAMES}@@\n{CHANGE}--- a/n.py\n+++ b/n.py\n@@\n-x\n", "no file n.py"),
        ("--- /dev/null\n+++ b/m.py\n@@ -0,0 +1 @@\n+x\n", "already exists"),
        ("--- a/m.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-def f():\n", "does not list"),
        ("diff --git a/x b/x\nindex 1..2 100644\nBinary files a/x and b/x differ\n", "x"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_diff_that_could_apply_only_in_part_is_refused(apply, diff, reason):
    with pytest.raises(PatchRejected, match=f"does not apply: .*{reason}"):
        apply(diff)


BEFORE = {
    "edited.sql": "-- a\nselect 1;\n",
    "no end.txt": "a\nb",
    "crlf.txt": "a\r\nb\r\n",
    "gone.txt": "gone\n",
    "a/moved.txt": "".join(f"line {n}\n" for n in range(20)),
    "run.sh": "true\n",
}
AFTER = {
    "edited.sql": "++ b\nselect 1;\n",
    "no end.txt": "a\nb\nc",
    "crlf.txt": "a\r\nc\r\n",
    "b/möved.txt": BEFORE["a/moved.txt"] + "more\n",
    "run.sh": "true\n",
    "new/ünï.txt": "new\n",
}


@pytest.mark.parametrize(
    "command",
    [
        "git diff --cached --binary",
        "git diff --cached --binary --no-prefix -U0",
        "git -c diff.mnemonicPrefix=true diff --cached --binary",
        "git commit -qm 'Edit\n\n- much' && git format-patch -1 --stdout",
        "cd .. && diff -ruN -x .git source new || true",
    ],
)
def test_what_real_tools_write_gives_the_tree_that_it_was_made_from(tmp_path, command):
    def run(script):
        who = "git config user.name t; git config user.email t@example.com"
        return subprocess.check_output(f"git init -q; {who}; {script}", shell=True, cwd=new)

    new = tmp_path / "new"
    write(tmp_path / "source", BEFORE)
    write(new, BEFORE)
    run("git add -A && git commit -qm first && git rm -rq .")
    write(new, AFTER)
    if "-ruN" not in command:
        write(new, {"empty": "", "image.bin": b"\0\1\xff"})
        (new / "run.sh").chmod(0o755)
        (new / "link").symlink_to("run.sh")
    diff = run(f"git add -A; {command}").decode()
    shutil.rmtree(new / ".git")
    assert patches.apply(diff, Workspace(CommandKeys(), tmp_path)) == read_tree(new)


lines = st.lists(st.sampled_from(["a\n", "b\n", "\n", " c\n", "- d\n", "-\n", "+e\n", "@@\n"]))


@settings(max_examples=300)
@given(lines, lines, st.integers(0, 3), st.integers(0, 9))
def test_a_true_diff_applies_whatever_its_counts_say(old, new, context, count):
    diff = "".join(difflib.unified_diff(old, new, "a/f", "b/f", n=context))
    miscounted = re.sub(r"(?m)^(@@ -\S+ \+\d+)\S*", rf"\1,{count}", diff)
    for text in (diff, miscounted) if diff else ():
        [file] = diffs.parse(text)
        try:
            assert patched("".join(old), file.hunks, converted=False) == "".join(new)
        except PatchRejected:
            assert text != diff


TWINS = "top\n" + "a\nb\n" * 3
GROWS = f"{NAMES}@@ -1 +1,3 @@\n top\n+one\n+two\n"


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("@@ -4,2 +4,2 @@\n a\n-b\n+c\n", "fits at several lines"),
        ("@@ -5,0 +6 @@\n+c\n", "an earlier section moved its line"),
        (GROWS.removeprefix(NAMES), "two sections add the same lines"),
    ],
)
def test_a_second_section_whose_numbers_could_mean_two_places_is_refused(apply, second, cause):
    with pytest.raises(PatchRejected, match=cause):
        apply(GROWS + NAMES + second, {"m.py": TWINS})


@pytest.mark.parametrize(("line", "before"), [(2, 0), (8, 2)], ids=["as it was", "as it is"])
def test_a_second_section_applies_where_only_one_way_of_counting_fits(apply, line, before):
    diff = f"{GROWS}{NAMES}@@ -{line},2 +{line},2 @@\n a\n-b\n+c\n"
    wanted = "top\none\ntwo\n" + "a\nb\n" * before + "a\nc\n" + "a\nb\n" * (2 - before)
    assert apply(diff, {"m.py": TWINS}) == {"m.py": wanted}


def test_in_a_series_of_commits_each_counts_lines_as_the_last_left_them(apply):
    head = "diff --git a/m.py b/m.py\nindex {} 100644\n"
    diff = head.format("111..222") + GROWS + head.format("222..333")
    diff += f"{NAMES}@@ -4,2 +4,2 @@\n a\n-b\n+c\n"
    assert apply(diff, {"m.py": TWINS}) == {"m.py": "top\none\ntwo\na\nc\na\nb\na\nb\n"}


def test_the_message_of_a_later_commit_is_no_part_of_the_hunk_before_it(apply):
    head = f"From {'1' * 40} Mon Sep 17 00:00:00 2001\nSubject: Edit\n\n--fast is new.\n---\n"
    diff = f"{head}{GROWS}-- \n2.39.5\n\n{head}{NAMES}@@ -3 +3 @@\n-two\n+2\n"
    assert apply(diff, {"m.py": "top\n"}) == {"m.py": "top\none\n2\n"}
